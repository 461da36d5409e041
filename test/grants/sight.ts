import { nativeOf, type Server } from "../plan/oracle/columns.ts";
import { DERIVED } from "../plan/oracle/derived.ts";
import { childrenOf, type Row, shapeOf } from "../plan/oracle/evaluate.ts";
import type { Random } from "../plan/oracle/random.ts";
import { type Data, randomData, SHAPES, visibleData } from "../plan/oracle/world.ts";
import {
  type Caller,
  type Comparison,
  type Condition,
  type Grant,
  type Grants,
  inputsOf,
} from "./generate.ts";

/* What grants mean, said again in the plainest way. It shares no code with the engine. */

/** One use of a resource in a question. */
export interface Use {
  table: string;
  /** Shown, filtered, sorted, grouped or measured. */
  fields: Set<string>;
}

/** What one caller, acme's ann, may see. */
export class Sight {
  /** Her rows before any grant, with derived fields as they are for her. */
  readonly scoped: Data;
  /** The rows that conditions read: the tenant's, whichever principal they belong to. */
  private readonly tenants: Data;
  private readonly tested = new Set<string>();

  constructor(
    private readonly data: Data,
    private readonly grants: Grants,
    private readonly caller: Caller,
  ) {
    const own = (table: string) => data[table]?.filter(({ org }) => org === "acme") ?? [];
    this.scoped = visibleData(data);
    this.tenants = { ...this.scoped, notes: own("notes"), replies: own("replies") };
    const accounts = this.rows({ table: "accounts", fields: new Set(["name"]) });
    const [, route] = DERIVED.parts?.route ?? [];
    for (const row of data.parts ?? []) {
      const account = accounts.find(({ id }) => id === row.account_id);
      row.route = route?.(row, account) ?? null;
    }
  }

  held(table: string) {
    const isHeld = ({ roles }: Grant) => !roles || roles.some((r) => this.caller.roles.includes(r));
    return this.grants[table]?.filter(isHeld) ?? [];
  }

  covering({ table, fields }: Use) {
    return this.held(table).filter((grant) => [...fields].every((f) => covers(grant, table, f)));
  }

  rows(use: Use) {
    const grants = this.covering(use);
    return (this.scoped[use.table] ?? []).filter((row) =>
      grants.some((grant) => this.meets(use.table, row, grant.where)),
    );
  }

  /** Whether no grant of hers covers the resource, or one of these fields. */
  isUnknown({ table, fields }: Use) {
    const lacks = (...names: string[]) =>
      this.covering({ table, fields: new Set(names) }).length === 0;
    return lacks() || [...fields].some((field) => lacks(field));
  }

  /** Whether its fields cost a use some grant, with no other that has every row. */
  isNarrowed(use: Use) {
    const left = this.covering(use);
    return left.length < this.held(use.table).length && left.every(({ where }) => where.length > 0);
  }

  /** The same data with other values in each cell that she may not see, but for keys and what conditions read. */
  withUnseenChanged(random: Random, server: Server): Data {
    const fresh = randomData(random);
    for (const table of Object.keys(SHAPES)) {
      for (const { where } of this.held(table)) this.noteTested(table, where);
    }
    const tables = Object.entries(SHAPES).map(([table, { key, links, columns }]) => {
      const keys = [...key, ...Object.values(links).flatMap(({ on }) => on)];
      const rows = this.data[table]?.map((row, index) => {
        const seen = this.fieldsSeen(table, row);
        const isRead = (column: string) =>
          this.tested.has(`${table}.${column}`) && this.tenants[table]?.includes(row);
        const changes = Object.entries(columns)
          .filter(([column]) => !keys.includes(column) && !seen.includes(column) && !isRead(column))
          .map(([column, kind]) => {
            const hostile = nativeOf(column, kind).hostile?.[Number(server === "mysql")];
            return [column, (random.chance(0.7) && hostile) || fresh[table]?.[index]?.[column]];
          });
        return { ...row, ...Object.fromEntries(changes) };
      });
      return [table, rows];
    });
    return Object.fromEntries(tables);
  }

  /** A derived field or a metric that is granted by name shows something of its inputs. */
  private fieldsSeen(table: string, row: Row) {
    if (!this.scoped[table]?.includes(row)) return [];
    return this.held(table)
      .filter(({ where }) => this.meets(table, row, where))
      .flatMap(({ fields }) => fields ?? Object.keys(shapeOf(table).columns))
      .flatMap((field) => [field, ...(inputsOf(table, field) ?? [])]);
  }

  private noteTested(table: string, conditions: Condition[]) {
    const endOf = (path: string[]) => path.reduce((from, step) => stepFrom(from, step).to, table);
    for (const each of conditions) {
      if ("has" in each) this.noteTested(endOf(each.has), each.where);
      if ("column" in each) this.tested.add(`${endOf(each.path)}.${each.column}`);
    }
  }

  private meets(table: string, row: Row, conditions: Condition[]): boolean {
    return conditions.every((condition) => {
      if ("canSee" in condition) {
        const { end, rows } = this.follow(table, row, [condition.canSee]);
        return rows.some(
          (parent) =>
            this.scoped[end]?.includes(parent) &&
            this.held(end).some(({ where }) => this.meets(end, parent, where)),
        );
      }
      const { end, rows } = this.follow(
        table,
        row,
        "has" in condition ? condition.has : condition.path,
      );
      return rows.some((other) =>
        "has" in condition
          ? this.meets(end, other, condition.where)
          : this.compares(end, other, condition),
      );
    });
  }

  private follow(table: string, row: Row, path: string[]) {
    let [end, rows] = [table, [row]];
    for (const step of path) {
      const { to, pairs } = stepFrom(end, step);
      const isLinked = (a: Row, b: Row) => pairs.every(([own, other]) => a[own] === b[other]);
      rows = (this.tenants[to] ?? []).filter((other) => rows.some((own) => isLinked(own, other)));
      end = to;
    }
    return { end, rows };
  }

  private compares(table: string, row: Row, { column, op, to }: Comparison) {
    const cell = row[column] ?? null;
    if (!to || cell === null) return op === (cell === null ? "IS NULL" : "IS NOT NULL");
    const given =
      to === "PRINCIPAL" ? "ann" : "fixed" in to ? to.fixed : this.caller.claims[to.binding];
    if (to !== "PRINCIPAL" && "binding" in to && Array.isArray(given) && op !== "IN") return false;
    const read = /integer|decimal/.test(`${shapeOf(table).columns[column]}`) ? Number : String;
    const own = read(cell);
    return [given ?? []]
      .flat()
      .map((value) => read(value))
      .filter((value) => !Number.isNaN(value))
      .some((v) => ({ "<>": own !== v, "<": own < v, ">=": own >= v })[op as string] ?? own === v);
  }
}

function covers(grant: Grant, table: string, field: string): boolean {
  if (!grant.fields || grant.fields.includes(field)) return true;
  const inputs = inputsOf(table, field)?.filter((input) => !input.includes("."));
  return inputs?.every((input) => covers(grant, table, input)) ?? false;
}

/** A relationship or a REVERSE, with the columns that are equal at this end and at that. */
export function stepFrom(table: string, name: string) {
  const up = shapeOf(table).links[name];
  if (up) return { to: up.to, pairs: zip(up.on, shapeOf(up.to).key) };
  const { table: to = "", on = [] } = childrenOf(table).find((each) => each.name === name) ?? {};
  return { to, pairs: zip(shapeOf(table).key, on) };
}

function zip(own: string[], others: string[]) {
  return own.map((column, index) => [column, others[index] ?? ""] as const);
}
