import { parseSync } from "libpg-query";
import type { Filter, Plan } from "../../shared/plan/schema.ts";
import { Evaluator, fieldsIn, type Row, shapeOf } from "../plan/oracle/evaluate.ts";
import { type Boundary, SHAPES } from "../plan/oracle/world.ts";
import { TOTALS } from "./generate.ts";
import { type Sight, stepFrom, type Use } from "./sight.ts";

/* The uses of resources in a plan or a SELECT, and the question put to each use's own rows. */

/** A path is one use wherever it is named, and so is one kind of children under `over`. Each `has` is its own. */
class PlanUse implements Use {
  readonly fields = new Set<string>();
  /** These too must exist, as the inputs of a `derive` that nothing reads. */
  readonly named = new Set<string>();
  readonly next = new Map<string | Filter, PlanUse>();

  constructor(readonly table: string) {}

  follow(name: string, key: string | Filter = name) {
    const use = this.next.get(key) ?? new PlanUse(stepFrom(this.table, name).to);
    this.next.set(key, use);
    return use;
  }

  add(path: string | undefined, isUsed = true) {
    const [step = "", ...rest] = path?.split(/\.|::/) ?? [];
    if (shapeOf(this.table).links[step]) this.follow(step).add(rest.join("."), isUsed);
    else if (shapeOf(this.table).columns[step]) (isUsed ? this.fields : this.named).add(step);
  }

  get all(): PlanUse[] {
    return [this, ...[...this.next.values()].flatMap((use) => use.all)];
  }
}

export function usesOfPlan(plan: Plan) {
  const root = new PlanUse(plan.from.split(".")[1] ?? "");
  const add = (use: PlanUse, name: string | undefined) => {
    const derived = plan.derive?.find(({ as }) => as === name);
    for (const part of derived?.of ?? []) add(use, `${part}`);
    use.add(name);
  };
  const addFilters = (use: PlanUse, filters: Filter[] = []) => {
    for (const name of fieldsIn(filters)) add(use, name);
    for (const filter of filters) {
      if ("op" in filter || "any" in filter) continue;
      addFilters(use.follow("has" in filter ? filter.has : filter.has_no, filter), filter.where);
    }
  };
  for (const part of plan.derive?.flatMap(({ of }) => of) ?? []) root.add(`${part}`, false);
  addFilters(root, plan.where);
  for (const name of plan.select ?? []) add(root, name);
  for (const part of [plan.group_by, plan.order_by, plan.compare].flat()) add(root, part?.field);
  for (const { over, field, metric, where } of plan.measures ?? []) {
    const use = over ? root.follow(over) : root;
    if (metric) use.fields.add(metric);
    add(use, field);
    addFilters(use, where);
  }
  return root;
}

/** The interpreter of plans, in which each row knows the use that it was reached by. */
export class GrantedEvaluator extends Evaluator {
  private readonly ungranted: Evaluator;
  private readonly uses = new Map<Row, PlanUse>();
  private readonly seen = new Map<PlanUse, Row[]>();
  private filter: Filter | undefined;

  constructor(sight: Sight, plan: Plan, boundary: Boundary, now: number) {
    const root = usesOfPlan(plan);
    const measures = plan.measures?.map((each) =>
      each.metric ? { ...each, fn: "sum" as const, field: TOTALS[root.table] } : each,
    );
    super({}, { ...plan, measures }, boundary, now);
    this.ungranted = new Evaluator(sight.scoped, plan, boundary, now);
    for (const use of root.all) this.seen.set(use, sight.rows(use));
    this.data[root.table] = this.seenBy(root, sight.scoped[root.table] ?? []);
  }

  private seenBy(use: PlanUse | undefined, rows: Row[]) {
    if (!use) throw new Error("The interpreter went where the plan does not lead");
    const copies = rows.filter((row) => this.seen.get(use)?.includes(row)).map((r) => ({ ...r }));
    for (const row of copies) this.uses.set(row, use);
    return copies;
  }

  override parent(table: string, row: Row, name: string) {
    const found = this.ungranted.parent(table, row, name);
    const [seen] = this.seenBy(this.uses.get(row)?.next.get(name), found.row ? [found.row] : []);
    return { ...found, row: seen };
  }

  override children(table: string, row: Row, name: string, fields: string[]) {
    const found = this.ungranted.children(table, row, name, []);
    const use = this.uses.get(row)?.next.get(this.filter ?? name);
    this.filter = undefined;
    const isKept = (child: Row) => !fields.some((f) => this.isExcluded(found.table, child, f));
    return { ...found, rows: this.seenBy(use, found.rows).filter(isKept) };
  }

  override passes(table: string, row: Row, filters: Filter[] = []): boolean {
    return filters.every((filter) => {
      this.filter = "op" in filter || "any" in filter ? undefined : filter;
      return super.passes(table, row, [filter]);
    });
  }
}

interface SqlUse extends Use {
  alias: string;
  /** Where the table's name starts, in bytes. */
  location: number;
  isAliased: boolean;
  /** Its columns that spell a relationship. */
  joinedBy: Set<string>;
}

/** Each mention of a resource in FROM is a use. It takes the tree that Postgres's own parser gives. */
export function usesOfSql(sql: string) {
  const all: SqlUse[] = [];

  function columnOf(node, scope: SqlUse[]) {
    const names = node?.ColumnRef?.fields.map((part) => part.String?.sval) ?? [];
    const [column, alias] = names.toReversed();
    const use = scope.findLast((each) =>
      alias ? each.alias === alias : shapeOf(each.table).columns[column],
    );
    return use && { use, column };
  }

  /** The equalities that hold wherever a condition does, each as its two columns. */
  function equalities(node, scope: SqlUse[]) {
    const { boolop, args = [] } = node?.BoolExpr ?? {};
    const parts = args.map((arg) => equalities(arg, scope));
    if (boolop === "AND_EXPR") return parts.flat();
    if (boolop === "OR_EXPR")
      return parts.flat().filter(({ id }) => parts.every((own) => own.some((e) => e.id === id)));
    const { kind, name, lexpr, rexpr } = node?.A_Expr ?? {};
    const [a, b] = [columnOf(lexpr, scope), columnOf(rexpr, scope)];
    if (kind !== "AEXPR_OP" || name[0].String.sval !== "=" || !a || !b) return [];
    return [{ node, id: idOf(a.use, a.column, b.use, b.column) }];
  }

  /** Following a declared relationship needs no field. */
  function visitCondition(node, scope: SqlUse[]) {
    const found = equalities(node, scope);
    for (const child of scope) {
      for (const link of Object.keys(shapeOf(child.table).links)) {
        const { to, pairs } = stepFrom(child.table, link);
        for (const parent of scope.filter((use) => use.table === to && use !== child)) {
          const spelled = pairs.map(([column, key]) =>
            found.filter(({ id }) => id === idOf(child, column, parent, key)),
          );
          if (spelled.some((each) => each.length === 0)) continue;
          for (const { node: equality } of spelled.flat()) equality.isLink = true;
          for (const [column, key] of pairs) {
            child.joinedBy.add(column);
            parent.joinedBy.add(key);
          }
        }
      }
    }
    visit(node, scope);
  }

  function visitTable({ RangeVar: named, JoinExpr: join, ...rest }, scope: SqlUse[]) {
    if (join) {
      visitTable(join.larg, scope);
      visitTable(join.rarg, scope);
      visitCondition(join.quals, scope);
    } else if (SHAPES[named?.relname]) {
      const { relname: table, alias, location } = named;
      const use = { table, location, alias: alias?.aliasname ?? table, isAliased: !!alias };
      all.push({ ...use, fields: new Set(), joinedBy: new Set() });
      scope.push(...all.slice(-1));
    } else visit(rest, scope);
  }

  function visitSelect({ fromClause = [], whereClause, larg, rarg, withClause, ...rest }, outer) {
    const scope = [...outer];
    visit(withClause, outer);
    for (const side of [larg, rarg]) if (side) visitSelect(side, outer);
    for (const table of fromClause) visitTable(table, scope);
    visitCondition(whereClause, scope);
    visit(rest, scope);
  }

  function visit(node, scope: SqlUse[]) {
    if (typeof node !== "object" || node === null || node.isLink) return;
    const found = columnOf(node, scope);
    if (found) found.use.fields.add(found.column);
    else if (node.SelectStmt) visitSelect(node.SelectStmt, scope);
    else for (const part of Object.values(node)) visit(part, scope);
  }

  visit(parseSync(sql), []);
  return all;
}

function idOf(a: SqlUse, own: string, b: SqlUse, other: string) {
  return `${[`${a.location}.${own}`, `${b.location}.${other}`].sort()}`;
}

/** The SELECT with each use cut to its rows, for a Postgres that knows nothing of grants. */
export function withGrantedRows(sql: string, uses: SqlUse[], sight: Sight) {
  let text = Buffer.from(sql);
  for (const use of uses.toSorted((a, b) => b.location - a.location)) {
    const { table, location, isAliased } = use;
    const { key } = shapeOf(table);
    const keys = sight.rows(use).map((row) => `(${key.map((column) => row[column])})`);
    const where = keys.length > 0 ? `(${key}) in (${keys})` : "false";
    const rows = `(select * from ${table} where ${where} offset 0) ${isAliased ? "" : table}`;
    const [before, after] = [text.subarray(0, location), text.subarray(location + table.length)];
    text = Buffer.concat([before, Buffer.from(rows), after]);
  }
  return text.toString();
}
