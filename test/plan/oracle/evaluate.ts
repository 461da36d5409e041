import BigBase from "big.js";
import type { Comparison, Filter, Measure, Plan } from "../../../shared/plan/schema.ts";
import { PLACES, STORED_IN } from "./columns.ts";
import { resembles } from "./resembles.ts";
import { addDays, dayOf, HOUR, instantAt, unitStart, wallTime, windowDays } from "./time.ts";
import { type Boundary, type Cell, type Data, SHAPES, type Shape } from "./world.ts";

/* What fields, filters and measures mean, one row at a time. */

export const Big = BigBase();
Big.DP = 40;

/** A number, a text or a date, an instant, or NULL. */
export type Item = BigBase | string | Date | null;
export type Row = Record<string, Cell>;

export const isNumber = (item: unknown): item is BigBase => item instanceof Big;
export const shapeOf = (table: string) => SHAPES[table] as Shape;

export function compareItems(a: Item, b: Item) {
  if (isNumber(a) && isNumber(b)) return a.cmp(b);
  const order = (item: Item) => {
    if (item instanceof Date) return item.getTime();
    return PLACES.has(`${a}`) && PLACES.has(`${b}`) ? Number(PLACES.get(`${item}`)) : `${item}`;
  };
  return order(a) < order(b) ? -1 : Number(order(a) > order(b));
}

export function childrenOf(table: string) {
  return Object.entries(SHAPES).flatMap(([child, { links }]) =>
    Object.values(links).flatMap(({ on, to, reverse }) =>
      to === table && reverse ? [{ name: reverse, table: child, on }] : [],
    ),
  );
}

export function sum(values: BigBase[]) {
  return values.reduce((total, value) => total.plus(value), new Big(0));
}

export function divide(a: Item | undefined, b: Item | undefined) {
  return isNumber(a) && isNumber(b) && !b.eq(0) ? a.div(b) : null;
}

export class Evaluator {
  readonly zone: string;
  readonly today: string;

  constructor(
    readonly data: Data,
    readonly plan: Plan,
    readonly boundary: Boundary,
    readonly now: number,
  ) {
    this.zone = plan.time_zone ?? boundary.zone;
    this.today = this.day(new Date(now));
  }

  day(time: Item) {
    return time instanceof Date ? dayOf(wallTime(time.getTime(), this.zone)) : `${time}`;
  }

  parent(table: string, row: Row, name: string) {
    const { on, to, exclude } = shapeOf(table).links[name] as Shape["links"][string];
    const { key } = shapeOf(to);
    const found = this.data[to]?.find((other) =>
      on.every((c, i) => row[c] === other[key[i] ?? ""]),
    );
    return { table: to, row: found, exclude };
  }

  /** The children that the links among these fields do not exclude. */
  children(table: string, row: Row, name: string, fields: string[]) {
    const child = childrenOf(table).find((each) => each.name === name);
    if (!child) throw new Error(`No children named ${name}`);
    const { key } = shapeOf(table);
    const rows = (this.data[child.table] ?? []).filter(
      (other) =>
        child.on.every((column, i) => other[column] === row[key[i] ?? ""]) &&
        fields.every((field) => !this.isExcluded(child.table, other, field)),
    );
    return { table: child.table, rows };
  }

  isExcluded(table: string, row: Row, path: string): boolean {
    const [step = "", ...rest] = path.split(".");
    if (rest.length === 0 || step === "facts") return false;
    const parent = this.parent(table, row, step);
    return parent.row
      ? this.isExcluded(parent.table, parent.row, rest.join("."))
      : !!parent.exclude;
  }

  value(table: string, row: Row, path: string): Item {
    const derived = this.plan.derive?.find(({ as }) => as === path);
    if (derived) {
      const [a = null, b = null] = derived.of.map((part) => {
        if (typeof part === "number") return new Big(part);
        return part === "now" ? new Date(this.now) : this.value(table, row, part);
      });
      return a === null || b === null ? null : this.derive(derived.fn, a, b);
    }
    const [step = "", ...rest] = path.split(".");
    if (step === "facts" && rest.length > 0) return this.key(row.facts, rest.join("."));
    if (rest.length > 0) {
      const parent = this.parent(table, row, step);
      return parent.row ? this.value(parent.table, parent.row, rest.join(".")) : null;
    }
    const [cell = null, kind] = [row[path], shapeOf(table).columns[path]];
    if (cell === null) return null;
    if (kind === "timestamp")
      return new Date(path === "packed" ? instantAt(+cell, STORED_IN) : cell);
    return kind === "integer" || kind === "decimal" || kind === "float" ? new Big(cell) : `${cell}`;
  }

  /** A key of JSON is its text, unless its suffix names a type. */
  private key(facts: Cell | undefined, path: string): Item {
    const [keys = "", type] = path.split("::");
    const part = keys.split(".").reduce((value, key) => value?.[key], JSON.parse(`${facts}`));
    if (part === null || part === undefined) return null;
    if (type === "number") return new Big(part);
    if (type !== "timestamp") return typeof part === "string" ? part : JSON.stringify(part);
    const isDate = !part.includes(":");
    return new Date(isDate ? instantAt(Date.parse(part), this.boundary.zone) : part);
  }

  private derive(fn: string, a: Item, b: Item) {
    if (isNumber(a) && isNumber(b)) {
      return { add: a.plus(b), subtract: a.minus(b), multiply: a.times(b) }[fn] ?? divide(a, b);
    }
    const zone = typeof a === typeof b ? "UTC" : this.zone;
    const at = (time: Item) =>
      time instanceof Date ? +time : instantAt(Date.parse(`${time}`), zone);
    const unit = { days_between: 24 * HOUR, hours_between: HOUR }[fn] ?? 60_000;
    return new Big(at(b) - at(a)).div(unit);
  }

  /** No filter negates another, so unknown and false need not be told apart. */
  passes(table: string, row: Row, filters: Filter[] = []): boolean {
    const test = (filter: Comparison) => this.holds(filter, (name) => this.value(table, row, name));
    return filters.every((filter) => {
      if ("op" in filter) return test(filter);
      if ("any" in filter) return filter.any.some(test);
      const name = "has" in filter ? filter.has : filter.has_no;
      const children = this.children(table, row, name, fieldsIn(filter.where));
      const has = children.rows.some((child) => this.passes(children.table, child, filter.where));
      return has === "has" in filter;
    });
  }

  holds({ field, op, value, value_of }: Comparison, read: (name: string) => Item) {
    const isKeyAndNumber = /facts\.[nv]$/.test(field);
    const found = read(field);
    if (isKeyAndNumber && found !== null && !/^-?\d+$/.test(`${found}`)) return op === "neq";
    const item = isKeyAndNumber && found !== null ? new Big(`${found}`) : found;
    if (op === "is_null" || op === "not_null") return (item === null) === (op === "is_null");
    const other = value_of === undefined ? undefined : read(value_of);
    if (item === null || other === null) return false;
    const signs = [other ?? value].flat().map((each) => this.sign(item, each, op));
    const [sign = 0, second = 0] = signs;
    const text = `${value}`.toLowerCase();
    const results = {
      eq: () => sign === 0,
      neq: () => sign !== 0,
      lt: () => sign < 0,
      lte: () => sign <= 0,
      gt: () => sign > 0,
      gte: () => sign >= 0,
      in: () => signs.includes(0),
      not_in: () => !signs.includes(0),
      between: () => sign >= 0 && second <= 0,
      within: () => this.isWithin(item, `${value}`),
      includes: () =>
        [value].flat().every((each) => `${item}`.split(/[{}[\]",]/).includes(`${each}`)),
      contains: () => `${item}`.toLowerCase().includes(text),
      starts_with: () => `${item}`.toLowerCase().startsWith(text),
      ends_with: () => `${item}`.toLowerCase().endsWith(text),
      resembles: () => resembles(`${item}`, text),
    };
    return results[op]();
  }

  private sign(item: Item, other: unknown, op: string) {
    if (op === "within" || op === "includes") return 0;
    if (isNumber(item)) return item.cmp(isNumber(other) ? other : `${other}`);
    const [, ago] = /^(\d+) days ago$/.exec(`${other}`) ?? [];
    const written = ago ? addDays(this.today, -ago) : other === "today" ? this.today : other;
    const isInstant = other instanceof Date || /^now$|Z$/.test(`${other}`);
    const target = isInstant
      ? new Date(other === "now" ? this.now : (other as string))
      : `${written}`;
    if (item instanceof Date && target instanceof Date) return compareItems(item, target);
    return compareItems(this.day(item), this.day(target));
  }

  private isWithin(item: Item, name: string) {
    const day = this.day(item);
    const [, hours] = /^last_(\d+)_hours$/.exec(name) ?? [];
    if (hours) {
      const end = this.now - (wallTime(this.now, this.zone) % HOUR) + HOUR;
      return Number(item) >= end - Number(hours) * HOUR && Number(item) < end;
    }
    if (name.endsWith("_to_date")) {
      const hasCome = item instanceof Date ? +item <= this.now : day <= this.today;
      return hasCome && day >= unitStart(this.today, name.replace("_to_date", ""), this.boundary);
    }
    const [first, end] = windowDays(name, this.today, this.boundary);
    return day >= first && day < end;
  }

  measure(table: string, parents: Row[], { fn, field, over, where, p = 0.5 }: Measure): Item {
    const sharing = (this.plan.measures ?? []).filter((other) => other.over === over);
    const fields = sharing.flatMap((other) => [other.field ?? "", ...fieldsIn(other.where)]);
    const sets = over
      ? parents.map((row) => this.children(table, row, over, fields))
      : [{ table, rows: parents }];
    const all = sets.flatMap((set) =>
      set.rows
        .filter((row) => this.passes(set.table, row, where))
        .map((row) => (field ? this.value(set.table, row, field) : "a row")),
    );
    const values = all.filter((item) => item !== null).sort(compareItems);
    const numbers = values.filter(isNumber);
    const n = values.length;
    const mean = divide(sum(numbers), new Big(n));
    const spread = sum(numbers.map((value) => value.minus(mean ?? 0).pow(2)));
    const variance = n > 0 ? divide(spread, new Big(fn?.endsWith("_pop") ? n : n - 1)) : null;
    switch (fn) {
      case "count":
        return new Big(n);
      case "count_distinct":
        return new Big(
          values.filter((v, i) => i === 0 || compareItems(v, values[i - 1] ?? v)).length,
        );
      case "null_count":
        return new Big(all.length - n);
      case "completion_rate":
        return divide(new Big(n), new Big(all.length));
      case "sum":
        return sum(numbers);
      case "avg":
        return mean;
      case "min":
      case "max":
        return values.at(fn === "min" ? 0 : -1) ?? null;
      case "median":
      case "percentile": {
        const place = new Big(p).times(n - 1);
        const [low, high = low] = numbers.slice(Math.floor(place.toNumber()));
        return low && high ? low.plus(high.minus(low).times(place.mod(1))) : null;
      }
      default:
        return fn?.startsWith("stddev") ? (variance?.sqrt() ?? null) : variance;
    }
  }
}

/** The fields that these filters name on their own rows. */
export function fieldsIn(filters: Filter[] = []): string[] {
  return filters.flatMap((filter) => {
    if ("any" in filter) return fieldsIn(filter.any);
    return "op" in filter ? [filter.field, filter.value_of ?? ""] : [];
  });
}
