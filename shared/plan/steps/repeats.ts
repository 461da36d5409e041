import { refuse } from "../../base/errors.ts";
import { equalitiesOf, isTenantKey } from "./joins.ts";
import { leafId } from "./tables.ts";
import { isFixed, isLeaf, isResource, type Leaf, type Node, type Table } from "./tree.ts";
import { isInteger } from "./types.ts";

/** What follows from some values of a joined row: which other values, and which tables' rows. */
export interface Known {
  tables: Set<Table>;
  has(node: Node): boolean;
}

/** Works out where a step's joins repeat a row, from keys and the equalities between them. */
export class Repeats {
  private readonly equalities: [Node, Node][];

  constructor(
    private readonly tables: Table[],
    where: Node[],
  ) {
    const joining = tables.flatMap((table) => table.on.filter((node) => narrows(node, table)));
    this.equalities = equalitiesOf([...where, ...joining]);
  }

  given(values: Node[], rows: Table[] = []): Known {
    const ids = new Set(values.flatMap(idsFixedBy));
    const tables = new Set(rows);
    const has = (node: Node): boolean => {
      if (ids.has(node.id)) return true;
      if (isLeaf(node)) return tables.has(node.table) || !this.tables.includes(node.table);
      return node.kind !== "aggregate" && node.kind !== "window" && node.of.every(has);
    };
    for (let size = -1; size < ids.size + tables.size; ) {
      size = ids.size + tables.size;
      for (const sides of this.equalities) {
        if (sides.some(has)) for (const id of sides.flatMap(idsFixedBy)) ids.add(id);
      }
      for (const table of this.tables) if (isKeyed(table, ids)) tables.add(table);
    }
    return { tables, has };
  }

  isOneRow(known: Known): boolean {
    return known.tables.size === this.tables.length;
  }

  /**
   * Whether a value would count twice in a group: a later join repeats its row, or the joined rows
   * are not those of any one table. A value of a parent counts once for each child, as in a plan.
   */
  countsTwice(value: Node, keys: Node[]): boolean {
    const leaves = countedLeaves(value).filter(({ table }) => this.tables.includes(table));
    if (leaves.some(({ isRepeated }) => isRepeated)) return true;
    const fixes = (rows: Table[]): boolean => this.isOneRow(this.given(keys, rows));
    if (this.tables.length > 1 && !this.tables.some((table) => fixes([table]))) return true;
    const last = Math.max(...leaves.map(({ table }) => this.tables.indexOf(table)));
    return last >= 0 && !fixes(this.tables.slice(0, last + 1));
  }

  /** Refuses a measure that would count a row twice. Returns a note if it is of a parent's value. */
  check(fn: string, value: Node, keys: Node[]): string | undefined {
    const leaves = countedLeaves(value);
    if (this.countsTwice(value, keys)) this.refuseTwice(fn, leaves[0]);
    const own = leaves.map(({ table }) => table).filter((table) => this.tables.includes(table));
    if (fn === "count" || own.length === 0 || this.isOneRow(this.given(keys, own)))
      return undefined;
    return `${leaves[0]?.name} counts once for each joined row.`;
  }

  private refuseTwice(fn: string, leaf: Leaf | undefined): never {
    const [first] = this.tables.flatMap(({ source }) => (isResource(source) ? source : []));
    const resource = leaf?.origin?.table.resource ?? first;
    const [over] = [...(first?.children ?? [])].find(([, { from }]) => from === resource) ?? [];
    const name = leaf?.origin?.column.name ?? "";
    const field = resource?.fields.has(name) ? name : undefined;
    const measures = [{ fn: field ? fn : "count", field, over }];
    const plan = JSON.stringify({ from: (over ? first : resource)?.name, measures });
    refuse(
      "NOT_ALLOWED",
      `These joins repeat rows${leaf ? ` of ${leaf.table.name}` : ""}, so ${fn} would count a row twice.`,
      "Aggregate each table in its own subquery and join those, or use EXISTS or count(DISTINCT …)." +
        (resource ? ` In explore_data, "over" measures children apart; start from ${plan}.` : ""),
    );
  }
}

/** An outer join's condition on only the rows that it keeps anyway leaves out none of them. */
function narrows({ leaves }: Node, table: Table): boolean {
  const namesOwn = leaves.some((leaf) => leaf.table === table);
  const namesOthers = leaves.some((leaf) => leaf.table !== table);
  const { join } = table;
  return join === "inner" || ((namesOwn || join === "right") && (namesOthers || join === "left"));
}

/** A value, and whatever it is the one spelling of, as a date is of one time in a daily series. */
function idsFixedBy(node: Node): string[] {
  const [input, other] = node.of.filter((part) => !isFixed(part));
  const isOneToOne = node.kind === "call" && input && !other && keepsApart(node, input);
  return [node.id, ...(isOneToOne ? idsFixedBy(input) : [])];
}

function keepsApart(
  { operation, word = "", type, of }: Extract<Node, { kind: "call" }>,
  input: Node,
): boolean {
  const { apart } = input;
  if (/^(add|subtract|add_days|add_seconds|as_same)$/.test(operation)) return type !== "float";
  // A month after January 30 is a month after January 31.
  if (operation === "add_months") return input !== of[0] || apart === "month";
  if (operation === "multiply") {
    const isScaled = of.some(
      (part) => part.kind === "literal" && Math.abs(Number(part.value)) >= 1,
    );
    return isScaled && isInteger(input) && type !== "float";
  }
  const spellsMonth = operation === "to_char" && /YYYY/.test(word) && /MM|Mon/.test(word);
  const keepsDay = /^(as_date|start_of_day)$/.test(operation) || (spellsMonth && /DD/.test(word));
  if (keepsDay) return apart !== undefined;
  if (spellsMonth || operation === "start_of_month") return apart === "month";
  return operation === "as_timestamp";
}

function isKeyed(table: Table, ids: Set<string>): boolean {
  const { source } = table;
  const isKnown = (column: string | number): boolean => ids.has(leafId(table, column));
  return isResource(source)
    ? source.spec.primaryKey.every((key) => isKnown(key) || isTenantKey(source, key))
    : source.isUniqueBy([...source.names.keys()].filter(isKnown));
}

/** The columns whose values are added up. Those that only choose the rows are left out. */
function countedLeaves(node: Node): Leaf[] {
  if (isLeaf(node)) return [node];
  const isCase = node.kind === "call" && node.operation === "case";
  const isResult = (index: number): boolean => index % 2 === 1 || index === node.of.length - 1;
  return node.of.filter((_, index) => !isCase || isResult(index)).flatMap(countedLeaves);
}
