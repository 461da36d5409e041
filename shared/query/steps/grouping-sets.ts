import { refuse } from "../../base/errors.ts";
import { extremeOf } from "../operators/aggregates.ts";
import { FALSE } from "../operators/storage.ts";
import { define } from "../operators/table.ts";
import {
  aggregate,
  call,
  integer,
  literal,
  output,
  outputsOf,
  select,
  table,
} from "../tree/build.ts";
import { Grouping } from "../tree/grouping.ts";
import type { Expr, Select, Table } from "../tree/tree.ts";

/** A NULL of no type, which takes on that of the key in the first side of the union. */
const ROLLED_UP = call(define({ name: "rolled_up", fails: false, sql: "null" }), "unknown", []);

/** A spare aggregate, which turns a select with no key and no other aggregate into one row. */
const ONE_GROUP = extremeOf("min", integer(1), (op, facts, inputs) =>
  aggregate(op, facts, inputs, {}),
);

/**
 * A step's groups. Several grouping sets are a UNION ALL of one grouped select for each, since
 * MySQL has only ROLLUP, and since each set must pass the rule that no row counts twice.
 */
export class GroupingSets extends Grouping {
  /** The columns that identify a result row: its set's number, and the keys. */
  readonly identity: Expr[];
  /** For each set, the ids of its keys. */
  private readonly sets: Set<string>[];
  /** The columns that hold a fixed number for each set, by their places. */
  private readonly numbered = new Map<number, number[]>();

  constructor(alias: string, from: Table[], keys: Expr[], places = [keys.map((_, n) => n + 1)]) {
    const idAt = (place: number): string =>
      keys[place - 1]?.id ??
      refuse("INVALID_ARGUMENTS", `group_by has no key ${place}.`, "Count its keys from 1.");
    const sets = places.map((set) => new Set(set.map(idAt)));
    if (keys.some(({ id }) => !sets.some((set) => set.has(id)))) {
      refuse("INVALID_ARGUMENTS", "A key of group_by is in no grouping set.", "Leave it out.");
    }
    const common = keys.filter(({ id }) => sets.every((set) => set.has(id)));
    super(alias, from, keys, common);
    this.sets = sets;
    this.identity = [...(sets.length > 1 ? [this.bySet(sets.map((_, n) => n))] : []), ...this.keys];
  }

  /** SQL's `grouping`: a bit for each of these keys, which is set where a row is not grouped by it. */
  rolledUp(keys: Expr[]): Expr {
    const stranger = keys.find(({ id }) => !this.asked.has(id));
    if (stranger) {
      const message = `grouping() takes keys of GROUP BY, and ${stranger.name} is none.`;
      refuse("INVALID_ARGUMENTS", message, "Write it as GROUP BY does.");
    }
    const bits = this.sets.map((set) =>
      keys.reduce((n, { id }) => 2 * n + Number(!set.has(id)), 0),
    );
    return this.sets.length > 1 ? this.bySet(bits) : integer(0);
  }

  override table(where: Expr[]): Table {
    if (this.columns.length === 0) this.carry(ONE_GROUP);
    if (this.sets.length === 1) return super.table(where);
    const sides = this.sets.map((set, index) => this.side(set, index, where));
    if (this.sets[0]?.size !== this.keys.length) {
      // Postgres takes a union's types from its first sides, so one of no rows has every key.
      sides.unshift({ ...this.side(new Set(this.asked.keys()), 0, where), where: [FALSE] });
    }
    const columns = sides[0]?.columns.map((value, place) =>
      this.numbered.has(place) ? (this.columns[place] ?? value) : value,
    );
    return table(this.alias, {
      kind: "set",
      operation: "union_all",
      hasSubtotals: true,
      sides,
      columns: columns ?? [],
    });
  }

  private bySet(numbers: number[]): Expr {
    const known = [...this.numbered].find(([, others]) => `${others}` === `${numbers}`);
    const source = literal("int", null, { name: "grouping", digits: 10 });
    const place = known?.[0] ?? this.columns.push(source) - 1;
    this.numbered.set(place, numbers);
    return output(this.alias, place, source);
  }

  private side(set: Set<string>, index: number, where: Expr[]): Select {
    const isKept = (value: Expr, place: number): boolean =>
      place < this.keys.length ? set.has(value.id) : !this.numbered.has(place);
    const kept = this.columns.filter(isKept);
    const groups = select(this.from, kept.length > 0 ? kept : [ONE_GROUP], {
      where,
      groupBy: set.size,
    });
    const outputs = outputsOf("q", groups);
    const shown = this.columns.map((value, place) => {
      const number = this.numbered.get(place)?.[index];
      return number === undefined ? (outputs[kept.indexOf(value)] ?? ROLLED_UP) : integer(number);
    });
    return select([table("q", groups)], shown);
  }
}
