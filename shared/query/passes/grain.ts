import { refuse } from "../../base/errors.ts";
import { isCondition } from "../operators/logic.ts";
import type { Expr, Leaf, Node, Select, SetOperation, Table } from "../tree/tree.ts";
import {
  equalitiesOf,
  isCall,
  isFixed,
  keysOf,
  leavesOf,
  nodesOf,
  relsOf,
  windowParts,
} from "../tree/walk.ts";
import { type Block, Dependencies, type Item, matched, reached, sourceOf } from "./dependencies.ts";

/*
 * No row counts twice. A value is repeated if the row that it comes from does not determine the
 * row that is measured, as an order does not determine which of its items it was joined to.
 */

/** Where a measured value comes from. */
interface Provenance {
  leaf: Expr;
  table: Table;
  block: Block;
  /** What determines the value. */
  own: Item[];
  /** The rows that were joined before it. */
  earlier: Item[];
  /** It was repeated before it got here, in a side of a UNION. */
  verdict?: Verdict;
}

/** `parent`: a parent's value counts once for each child that it was joined after. */
type Verdict = "twice" | "parent";

/** Refuses a measure that would count a row twice, and gives a note for each of a parent's value. */
export function checkGrain(tree: Select): string[] {
  return relsOf(tree).flatMap((rel) => {
    if (rel.kind !== "select" || (rel.from.length === 1 && rel.from[0]?.rel.kind === "scan"))
      return [];
    const measures = nodesOf(rel.columns).filter(
      (node): node is Node<"aggregate" | "window"> =>
        (node.kind === "window" || (node.kind === "aggregate" && !node.isDistinct)) &&
        node.op.addsUp === true,
    );
    if (measures.length === 0) return [];
    const grain = new Grain();
    const block = grain.block(rel, "");
    return measures.flatMap((measure) => grain.check(measure, block) ?? []);
  });
}

class Grain extends Dependencies {
  /** A note, if the measure is of a parent's value or of subtotals. */
  check(measure: Node<"aggregate" | "window">, block: Block): string | undefined {
    const [value = measure] = measure.args;
    const isCount = measure.op.use === "count";
    const given = this.sameInGroup(measure, block);
    const sources = this.trace(value, block, isCount);
    const candidates = this.grains(block);
    const finest = candidates.findLast(([row]) => this.determine([...given, row], block.rows));
    // Without such a table, two kinds of children multiply each other.
    const isMultiplied = !finest && candidates.length > 0;
    const verdict = isMultiplied ? "twice" : this.judge(sources, given, block.rows);
    if (verdict === "twice") {
      const last = candidates.length === 2 ? candidates[1]?.[1].rel : undefined;
      const isExpanded = last?.kind === "series" && last.rows !== undefined;
      refuseTwice(measure.name, sources[0], candidates[0]?.[1], isExpanded);
    }
    if (!isCount && sources.some(({ table: { rel } }) => rel.kind === "set" && rel.hasSubtotals)) {
      return `${measure.name} reads subtotals too, so unless grouping() keeps the sets apart, a row counts once for each.`;
    }
    if (!verdict || isCount) return undefined;
    const rel = finest?.[1].rel;
    const rows = rel?.kind === "scan" ? `row of ${rel.resource.name}` : "joined row";
    return `${value.name} counts once for each ${rows}.`;
  }

  /** What is the same in all the rows that a measure takes together. */
  private sameInGroup(measure: Node<"aggregate" | "window">, block: Block): Item[] {
    if (measure.kind === "window") return this.items(windowParts(measure).per, block);
    const fixed = equalitiesOf(measure.args.slice(measure.inputs)).filter(([, b]) => isFixed(b));
    // In one lane of a plan, the children that are joined in another have no row.
    const isAbsent = ({ join, on }: Table): boolean =>
      join === "left" &&
      equalitiesOf(on).some(([a, b]) => fixed.some(([c, d]) => a.id === c.id && differ(b, d)));
    const { select, rows } = block;
    const absent = rows.filter((_, index) => select.from.slice(index, index + 1).some(isAbsent));
    return [...this.items([...keysOf(select), ...fixed.map(([a]) => a)], block), ...absent];
  }

  /** The candidates for the grain: tables that may have one row for each joined row. */
  private grains(block: Block): [Item, Table][] {
    return block.select.from.flatMap((table, index): [Item, Table][] => {
      if (isRecursive(table)) return [[reached(block.rows[index] ?? ""), table]];
      const inner = block.inner.get(table.alias);
      const within = inner && inner.select.groupBy === undefined ? this.grains(inner) : [];
      // Two summaries may be crossed on purpose, to make a grid.
      const isOwnGrain =
        within.filter(([, { rel }]) => rel.kind === "scan").length < 2 &&
        !within.some(([, each]) => isRecursive(each));
      return isOwnGrain ? [[block.rows[index] ?? "", table], ...within] : within;
    });
  }

  private judge(sources: Provenance[], given: Item[], rows: Item[]): Verdict | undefined {
    if (sources.length === 0) return undefined;
    const own = [...given, ...sources.flatMap((source) => source.own)];
    const carried = sources.map(({ verdict }) => verdict);
    const joinedBefore = [...own, ...sources.flatMap(({ earlier }) => earlier)];
    if (carried.includes("twice") || !this.determine(joinedBefore, rows)) return "twice";
    return carried.includes("parent") || !this.determine(own, rows) ? "parent" : undefined;
  }

  /** The rows whose values are added up. Those that only choose among the values are left out. */
  private trace(value: Expr, block: Block, isCount: boolean): Provenance[] {
    const all = (parts: Expr[]): Provenance[] =>
      [...new Set(parts)].flatMap((part) => this.trace(part, block, isCount));
    const [table] = block.select.from;
    const perRow = (keys: Expr[]): Provenance[] =>
      table
        ? [{ leaf: value, table, block, own: this.items(keys, block), earlier: block.rows }]
        : [];
    switch (value.kind) {
      case "column":
      case "output":
        return this.traceLeaf(value, block, isCount);
      case "field": {
        // A derived field is its row's value, even one such as `case when paid then 1 else 0 end`.
        const sources = all(value.args);
        return sources.length > 0 ? sources : all(leavesOf([value]));
      }
      case "aggregate": {
        // An aggregate of what is the same throughout its group only passes that value on.
        const input = value.args.slice(0, 1);
        const keys = this.items(keysOf(block.select), block);
        const isPassedOn =
          value.op.use !== "count" && this.determine(keys, this.items(input, block));
        return isPassedOn ? all(input) : [];
      }
      case "window": {
        const { inputs, per, order } = windowParts(value);
        return order.length > 0 ? all(inputs.slice(0, 1)) : perRow(per);
      }
      case "subquery": {
        // Its value is the same for all the rows that give it the same columns.
        const outer = leavesOf([value]);
        const own = this.items(outer, block);
        return all(outer).map((each) => ({
          ...each,
          own,
          earlier: [...each.earlier, ...each.own],
        }));
      }
      default: {
        const { args } = value;
        return all(
          args.filter((_, index) => !isCall(value, "case") || !isCondition(index, args.length)),
        );
      }
    }
  }

  private traceLeaf(leaf: Leaf, block: Block, isCount: boolean): Provenance[] {
    const index = block.select.from.findIndex(({ alias }) => alias === leaf.alias);
    const table = block.select.from[index];
    if (!table) return block.outer ? this.traceLeaf(leaf, block.outer, isCount) : [];
    const earlier = block.rows.slice(0, index);
    const [inner, source] = sourceOf(leaf, block);
    // A count of a group's key counts the groups.
    const isTraced = inner && source && !(isCount && inner.select.groupBy !== undefined);
    const found = isTraced ? this.trace(source, inner, isCount) : [];
    if (inner && found.length > 0) {
      return found.map((each) => {
        // A lateral table may only pass on the value of a table before it.
        if (!each.block.path.startsWith(inner.path)) return each;
        const own = [...each.own, matched(inner.path)];
        return { ...each, own, earlier: [...earlier, ...each.earlier] };
      });
    }

    const own = block.rows.slice(index, index + 1);
    const { rel } = table;
    const isSet = rel.kind === "set" && leaf.kind === "output";
    const verdict = isSet ? this.inSet(rel, leaf.index, `${own}`, isCount) : undefined;
    // What one level hands to the next is the value of a row above, repeated for each below it.
    if (rel.kind === "last_level") {
      return [{ leaf, table, block, own: block.rows, earlier, verdict: "parent" }];
    }
    return [
      { leaf, table, block, own: isRecursive(table) ? own.map(reached) : own, earlier, verdict },
    ];
  }

  private inSet(
    set: SetOperation,
    index: number,
    path: string,
    isCount: boolean,
  ): Verdict | undefined {
    const keepsAll = set.operation === "union_all";
    const verdicts = (isCount && !keepsAll ? [] : set.sides).map((side, place) => {
      const block = this.block(side, `${path}:${place}`);
      const sources = side.columns
        .slice(index, index + 1)
        .flatMap((v) => this.trace(v, block, isCount));
      const level = block.rows.filter((_, each) => side.from[each]?.rel.kind === "last_level");
      return this.judge(sources, level, keepsAll ? block.rows : this.items(side.columns, block));
    });
    return verdicts.includes("twice") ? "twice" : verdicts.find(Boolean);
  }
}

function isRecursive({ rel }: Table): boolean {
  return rel.kind === "set" && rel.recursion !== undefined;
}

function differ(a: Expr, b: Expr): boolean {
  return [a, b].every(({ kind, type }) => kind === "literal" && type === "int") && a.id !== b.id;
}

function refuseTwice(
  fn: string,
  source: Provenance | undefined,
  table: Table | undefined,
  isExpanded: boolean,
): never {
  const first = table?.rel.kind === "scan" ? table.rel.resource : undefined;
  const { resource = first, column: { name = "" } = {} } = source?.leaf.origin ?? {};
  const [over] =
    [...(first?.children ?? [])].find(([, { from }]) => from === resource && from !== first) ?? [];
  const field = resource?.fields.has(name) ? name : undefined;
  const measures = [{ fn: field ? fn : "count", field, over }];
  const plan = JSON.stringify({ from: (over ? first : resource)?.name, measures });
  const message = `These joins repeat rows${source ? ` of ${source.table.name}` : ""}, so ${fn} would count a row twice.`;
  if (isExpanded) {
    const next =
      "A list may hold an item twice. Filter with EXISTS, or SELECT DISTINCT the row's key, the value and the item in a subquery, and group that by the item.";
    refuse("NOT_ALLOWED", message, next);
  }
  refuse(
    "NOT_ALLOWED",
    message,
    "Aggregate each table in its own subquery and join those, or use EXISTS or count(DISTINCT …)." +
      (resource ? ` In explore_data, "over" measures children apart; start from ${plan}.` : ""),
  );
}
