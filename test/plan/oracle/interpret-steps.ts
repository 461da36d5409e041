import type Decimal from "big.js";
import type { Formula, Step, StepOrdering, StepTable } from "../../../shared/plan/steps.ts";
import { Big, compareItems, divide, type Item, isNumber, shapeOf, sum } from "./evaluate.ts";
import type { Data } from "./world.ts";

/* What steps mean, by nested loops. True is 1, false is 0, and only integers are divided. */

/** Values by `table.field`. Those of a table that an outer join did not match are missing. */
type Row = Record<string, Item>;

interface Rows {
  names: string[];
  rows: Item[][];
}

/** A row, or a group with its first row, and all those that a window sees beside it. */
interface At {
  row: Row;
  group?: Row[];
  all?: At[];
}

const truth = (holds: boolean) => new Big(Number(holds));
const isTrue = (item: Item | undefined) => isNumber(item) && item.eq(1);
const keyOf = (items: Item[]) => JSON.stringify(items);
const unique = (rows: Item[][]) => [...new Map(rows.map((row) => [keyOf(row), row])).values()];

const OF_NUMBERS: Record<string, (a: Decimal, b: Decimal) => Item> = {
  add: (a, b) => a.plus(b),
  subtract: (a, b) => a.minus(b),
  multiply: (a, b) => a.times(b),
  divide: (a, b) => divide(a, b)?.round(0, 0).plus(0) ?? null,
  round: (a, b) => a.round(b.toNumber(), 1),
};

const SIGNS: Record<string, number[]> = { eq: [0], neq: [-1, 1], lt: [-1], gte: [0, 1] };

function any(items: Item[]) {
  return items.some(isTrue) ? truth(true) : items.includes(null) ? null : truth(false);
}

function apply(fn: string, of: Item[]): Item {
  const [a = null, b = null] = of;
  const not = (item: Item) => apply("not", [item]);
  if (fn === "null") return null;
  if (fn === "is_null") return truth(a === null);
  if (fn === "coalesce") return a ?? b;
  if (fn === "case") return isTrue(a) ? b : (of[2] ?? null);
  if (fn === "or") return any(of);
  if (fn === "and") return not(any(of.map(not)));
  if (fn === "in") return any(of.slice(1).map((other) => apply("eq", [a, other])));
  if (of.includes(null)) return null;
  if (fn === "not") return truth(!isTrue(a));
  if (fn === "length") return new Big(`${a}`.length);
  if (fn === "extract") return new Big(`${a}`.slice(0, 4));
  if (fn === "like") return truth(new RegExp(`^${`${b}`.replaceAll("%", ".*")}$`).test(`${a}`));
  if (SIGNS[fn]) return truth(SIGNS[fn].includes(compareItems(a, b)));
  if (OF_NUMBERS[fn] && isNumber(a) && isNumber(b)) return OF_NUMBERS[fn](a, b);
  throw new Error(`The interpreter has no ${fn}`);
}

function reduce({ fn, distinct }: Formula, items: Item[]): Item {
  const present = items.filter((item) => item !== null).sort(compareItems);
  const values = distinct ? unique(present.map((item) => [item])).flat() : present;
  if (fn === "count") return new Big(values.length);
  if (values.length === 0) return null;
  if (fn === "min" || fn === "max") return values.at(fn === "min" ? 0 : -1) ?? null;
  const total = sum(values.filter(isNumber));
  return fn === "sum" ? total : divide(total, new Big(values.length));
}

function compareBy(order: StepOrdering[], a: Item[], b: Item[]) {
  const signs = order.map(({ dir, nulls = dir === "desc" ? "first" : "last" }, index) => {
    const [x = null, y = null] = [a[index], b[index]];
    if (x !== null && y !== null) return compareItems(x, y) * (dir === "desc" ? -1 : 1);
    return (Number(x === null) - Number(y === null)) * (nulls === "last" ? 1 : -1);
  });
  return signs.find((sign) => sign !== 0) ?? 0;
}

export function interpretSteps(data: Data, steps: Step[]): Item[][] {
  const earlier = new Map<string | undefined, Rows>();

  function value(formula: Formula, at: At): Item {
    const { field, fn, of = [], where, over, step } = formula;
    if (field) return at.row[field] ?? null;
    if (!fn) return typeof formula.value === "number" ? new Big(formula.value) : `${formula.value}`;
    const measured = (rows: At[]) => {
      const kept = rows.filter((each) => !where || isTrue(value(where, each)));
      const items = kept.map((each) => (of[0] ? value(of[0], each) : "a row"));
      return reduce(formula, items);
    };
    if (over) {
      const { per = [], order_by = [] } = over;
      const part = (each: At) => keyOf(per.map((key) => value(key, each)));
      const keys = (each: At) => order_by.map(({ by }) => value(by, each));
      const peers = (at.all ?? []).filter((each) => part(each) === part(at));
      const sign = (each: At) => compareBy(order_by, keys(each), keys(at));
      if (fn === "rank") return new Big(peers.filter((each) => sign(each) < 0).length + 1);
      return measured(peers.filter((each) => sign(each) <= 0));
    }
    if (/^(count|sum|avg|min|max)$/.test(fn))
      return measured((at.group ?? []).map((row) => ({ row })));
    const items = of.map((part) => value(part, at));
    if (!step) return apply(fn, items);
    const found = run(step, at.row).rows.map(([first = null]) => first);
    if (fn === "exists") return truth(found.length > 0);
    return fn === "in" ? apply("in", [...items, ...found]) : (found[0] ?? null);
  }

  function rowsOf({ name, as = name }: StepTable): Row[] {
    const step = earlier.get(name);
    const named = (entries: [string, Item][]) =>
      Object.fromEntries(entries.map(([column, item]) => [`${as}.${column}`, item]));
    if (step) return step.rows.map((row) => named(step.names.map((n, i) => [n, row[i] ?? null])));
    const columns = Object.entries(shapeOf(name).columns);
    return (data[name] ?? []).map((row) =>
      named(
        columns.map(([column, kind]) => {
          const cell = row[column] ?? null;
          const isNumeric = kind === "integer" || kind === "decimal";
          return [column, cell === null ? null : isNumeric ? new Big(cell) : `${cell}`];
        }),
      ),
    );
  }

  /** The equalities that `via` stands for. */
  function linked({ name, as, via }: StepTable, from: StepTable[]): Formula[] {
    if (!via) return [];
    const [alias, link = ""] = via.split(".");
    const other = from.find((table) => table.as === alias)?.name ?? "";
    const up = shapeOf(other).links[link];
    const { on = [], to = "" } =
      up ??
      Object.values(shapeOf(name).links).find((l) => l.reverse === link && l.to === other) ??
      {};
    const [child, parent] = up ? [alias, as] : [as, alias];
    return on.map((column, index) => ({
      fn: "eq",
      of: [{ field: `${child}.${column}` }, { field: `${parent}.${shapeOf(to).key[index]}` }],
    }));
  }

  function joined(from: StepTable[], outer: Row) {
    let rows = [outer];
    for (const table of from) {
      const on = { fn: "and", of: [...linked(table, from), ...(table.on ? [table.on] : [])] };
      const own = rowsOf(table);
      const matches = (a: Row, b: Row) => isTrue(value(on, { row: { ...a, ...b } }));
      const strangers =
        table.join === "right" ? own.filter((b) => !rows.some((a) => matches(a, b))) : [];
      rows = rows.flatMap((a) => {
        const found = own.filter((b) => matches(a, b)).map((b) => ({ ...a, ...b }));
        return found.length === 0 && table.join === "left" ? [a] : found;
      });
      rows.push(...strangers.map((b) => ({ ...outer, ...b })));
    }
    return rows;
  }

  function combined({ combine, from = [] }: Step): Rows {
    const [left, right] = from.map(({ name }) => earlier.get(name)) as [Rows, Rows];
    const isInRight = (row: Item[]) => right.rows.some((other) => keyOf(other) === keyOf(row));
    const rows = combine?.startsWith("union")
      ? [...left.rows, ...right.rows]
      : left.rows.filter((row) => isInRight(row) === (combine === "intersect"));
    return { names: left.names, rows: combine === "union_all" ? rows : unique(rows) };
  }

  /** A step that measures has a `group_by`, even if an empty one. It is sorted by all its outputs. */
  function run(step: Step, outer: Row = {}): Rows {
    if (step.combine) return combined(step);
    const { from = [], where, group_by, having, select = [], order_by = [], offset = 0 } = step;
    const rows = joined(from, outer).filter((row) => !where || isTrue(value(where, { row })));
    const groups = new Map<string, Row[]>(group_by?.length === 0 ? [[keyOf([]), []]] : []);
    for (const [index, row] of rows.entries()) {
      const key = group_by ? keyOf(group_by.map((each) => value(each, { row }))) : `${index}`;
      groups.set(key, [...(groups.get(key) ?? []), row]);
    }
    const all = [...groups.values()]
      .map((group): At => ({ row: group[0] ?? outer, group }))
      .filter((at) => !having || isTrue(value(having, at)));
    for (const at of all) at.all = all;
    const shown = all.map((at) => select.map(({ is = {} }) => value(is, at)));
    const sorted = (step.distinct ? unique(shown) : shown).sort((a, b) =>
      compareBy(order_by, a, b),
    );
    const names = select.map(({ as = "" }) => as);
    return { names, rows: sorted.slice(offset, offset + (step.limit ?? Infinity)) };
  }

  for (const step of steps) earlier.set(step.as, run(step));
  return earlier.get(undefined)?.rows ?? [];
}
