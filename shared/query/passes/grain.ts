import { refuse } from "../../base/errors.ts";
import { columnOf } from "../../contract/model.ts";
import { isCondition } from "../operators/logic.ts";
import { column, outputsOf, selectAll } from "../tree/build.ts";
import { isTenantKey } from "../tree/grouping.ts";
import type { Expr, Leaf, Node, Select, SetOperation, Table } from "../tree/tree.ts";
import {
  equalitiesOf,
  isCall,
  isFixed,
  isLeaf,
  keysOf,
  leavesOf,
  nodesOf,
  outerLeaves,
  relsOf,
  unwrapped,
  windowParts,
} from "../tree/walk.ts";

/*
 * No row counts twice. From keys and equalities, this works out which values and rows determine
 * which others: the functional dependencies of a select, with those of every table that it reads.
 * A value is repeated if the row that it comes from does not determine the row that is measured.
 */

/** The name of a value, or of a table's row, in one place of the tree. */
type Item = string;

/** A select in one place: a step that is read twice is two blocks. */
interface Block {
  path: string;
  select: Select;
  rows: Item[];
  inner: Map<string, Block>;
  /** The block in whose FROM it stands. */
  outer?: Block;
}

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
    const dependencies = new Dependencies();
    const block = dependencies.block(rel, "");
    return measures.flatMap((measure) => dependencies.check(measure, block) ?? []);
  });
}

/** Whether it gives one row at most, for each row of the queries around it. */
export function isOneRow(rel: Table["rel"]): boolean {
  if (rel.kind !== "select") return false;
  const dependencies = new Dependencies();
  return dependencies.determine([], dependencies.block(selectAll("one", rel), "").rows);
}

/** Whether a select that does not group has one row at most for each set of these values and rows. */
export function isKeyOf(select: Select, values: Expr[], aliases: string[] = []): boolean {
  const dependencies = new Dependencies();
  const block = dependencies.block(select, "");
  const given = [...dependencies.items(values, block), ...aliases.map((alias) => `/${alias}`)];
  return dependencies.determine(given, block.rows);
}

class Dependencies {
  /** For each item, the rules that wait for it. */
  private readonly rules = new Map<Item, { from: Set<Item>; to: Item[] }[]>();
  private readonly constants: Item[] = [];
  private readonly described = new Set<Item>();

  /** A note, if the measure is of a parent's value. */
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
    if (verdict === "twice") refuseTwice(measure.name, sources[0], candidates[0]?.[1]);
    if (!verdict || isCount) return undefined;
    const rel = finest?.[1].rel;
    const rows = rel?.kind === "scan" ? `row of ${rel.resource.name}` : "joined row";
    return `${value.name} counts once for each ${rows}.`;
  }

  determine(given: Item[], wanted: Item[]): boolean {
    const known = new Set([...this.constants, ...given]);
    const met = new Map<object, number>();
    for (const item of known) {
      for (const rule of this.rules.get(item) ?? []) {
        met.set(rule, (met.get(rule) ?? 0) + 1);
        if (met.get(rule) === rule.from.size) for (const each of rule.to) known.add(each);
      }
    }
    return wanted.every((item) => known.has(item));
  }

  block(select: Select, path: string, outer?: Block): Block {
    const rows = select.from.map(({ alias }) => `${path}/${alias}`);
    const block: Block = { path, select, rows, inner: new Map(), outer };
    for (const [index, table] of select.from.entries())
      this.addKeys(table, rows[index] ?? "", block);
    const joining = select.from.flatMap((table) => table.on.filter((on) => narrows(on, table)));
    for (const sides of equalitiesOf([...select.where, ...joining])) {
      this.equate(this.items(sides.slice(0, 1), block), this.items(sides.slice(1), block));
    }
    return block;
  }

  private addKeys({ alias, rel }: Table, row: Item, block: Block): void {
    if (rel.kind === "scan") {
      const { resource } = rel;
      // A unique index lets NULL repeat.
      const unique = resource.table.uniqueKeys.filter((names) =>
        names.every((name) => isTenantKey(resource, name) || !columnOf(resource, name).nullable),
      );
      for (const names of [resource.spec.primaryKey, ...unique]) {
        const key = names.flatMap((name) =>
          isTenantKey(resource, name) ? [] : column(alias, resource, name),
        );
        this.add(this.items(key, block), [row]);
      }
      return;
    }
    // A lateral table has rows of its own for each set of values that it is run with.
    const leaves = outerLeaves(rel);
    const given = this.items(leaves, block);
    this.add([row], [...given, matched(row)]);
    if (rel.kind === "select") {
      const inner = this.block(rel, row, block);
      block.inner.set(alias, inner);
      const own = rel.groupBy === undefined ? inner.rows : this.items(keysOf(rel), inner);
      this.equate([row], [...own, ...given]);
      if (rel.limit === 1) this.add(given, [row]);
    } else if (rel.kind === "set" && rel.recursion) {
      const columns = this.items(outputsOf(alias, rel), block);
      const at = (places: number[]): Item[] => places.flatMap((place) => columns[place] ?? []);
      for (const [from, to] of rel.recursion.dependencies) this.add(at(from), at(to));
      this.equate(at(rel.recursion.key), [reached(row)]);
      this.add(columns, [row]);
    } else if (rel.kind !== "set" || rel.operation !== "union_all") {
      // What a row's value is expanded to belongs to that row, like its children.
      const parents = leaves.map((leaf) => `${block.path}/${leaf.alias}`);
      if (rel.kind === "series") this.add([row], parents);
      this.add([...this.items(outputsOf(alias, rel), block), ...given], [row]);
    }
  }

  private add(from: Item[], to: Item[]): void {
    const rule = { from: new Set(from), to };
    if (from.length === 0) this.constants.push(...to);
    for (const item of rule.from) {
      const waiting = this.rules.get(item) ?? [];
      this.rules.set(item, waiting);
      waiting.push(rule);
    }
  }

  private equate(a: Item[], b: Item[]): void {
    this.add(a, b);
    this.add(b, a);
  }

  items(values: Expr[], block: Block): Item[] {
    return values.map((given) => {
      const value = unwrapped(given);
      const item = `${block.path}#${value.id}`;
      if (!this.described.has(item)) this.describe(value, item, block);
      return item;
    });
  }

  /** Adds what a value follows from, and what follows from it. */
  private describe(value: Expr, item: Item, block: Block): void {
    this.described.add(item);
    if (isLeaf(value) && block.outer && !block.rows.includes(`${block.path}/${value.alias}`)) {
      const outside = this.items([value], block.outer);
      this.add(outside, [item]);
      this.add([item, matched(block.path)], outside);
    } else if (isLeaf(value)) {
      // A column of a query around this one is in no row here, and so is constant.
      this.add(
        block.rows.filter((row) => row === `${block.path}/${value.alias}`),
        [item],
      );
      const [inner, source] = sourceOf(value, block);
      if (inner && source) this.equate([item], this.items([source], inner));
    } else if (value.kind === "window") {
      const place = [item, ...this.items(windowParts(value).per, block)];
      if (value.op.name === "row_number") this.add(place, block.rows);
    } else if (value.kind !== "aggregate") {
      this.add(this.items(value.kind === "subquery" ? leavesOf([value]) : value.args, block), [
        item,
      ]);
      const [input, other] = value.args.filter((arg) => !isFixed(arg));
      const isOneToOne =
        value.kind === "call" && input && !other && value.op.isOneToOne?.(input, value);
      if (isOneToOne) this.add([item], this.items([input], block));
    }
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

  /** The tables of which the joined rows could be the rows. */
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

/** That a lateral table has a row. Only then do its conditions hold of the tables before it. */
function matched(row: Item): Item {
  return `${row}?`;
}

/** The resource's row that a recursion's row stands for. It may be reached from several starts. */
function reached(row: Item): Item {
  return `${row}!`;
}

function isRecursive({ rel }: Table): boolean {
  return rel.kind === "set" && rel.recursion !== undefined;
}

function differ(a: Expr, b: Expr): boolean {
  return [a, b].every(({ kind, type }) => kind === "literal" && type === "int") && a.id !== b.id;
}

function sourceOf(leaf: Leaf, block: Block): [Block?, Expr?] {
  const inner = block.inner.get(leaf.alias);
  return [inner, leaf.kind === "output" ? inner?.select.columns[leaf.index] : undefined];
}

/** An outer join's condition on only the rows that it keeps anyway leaves out none of them. */
function narrows(condition: Expr, { alias, join }: Table): boolean {
  const leaves = leavesOf([condition]);
  const namesOwn = leaves.some((leaf) => leaf.alias === alias);
  const namesOthers = leaves.some((leaf) => leaf.alias !== alias);
  return join === "inner" || ((namesOwn || join === "right") && (namesOthers || join === "left"));
}

function refuseTwice(fn: string, source: Provenance | undefined, table: Table | undefined): never {
  const first = table?.rel.kind === "scan" ? table.rel.resource : undefined;
  const { resource = first, column: { name = "" } = {} } = source?.leaf.origin ?? {};
  const [over] =
    [...(first?.children ?? [])].find(([, { from }]) => from === resource && from !== first) ?? [];
  const field = resource?.fields.has(name) ? name : undefined;
  const measures = [{ fn: field ? fn : "count", field, over }];
  const plan = JSON.stringify({ from: (over ? first : resource)?.name, measures });
  refuse(
    "NOT_ALLOWED",
    `These joins repeat rows${source ? ` of ${source.table.name}` : ""}, so ${fn} would count a row twice.`,
    "Aggregate each table in its own subquery and join those, or use EXISTS or count(DISTINCT …)." +
      (resource ? ` In explore_data, "over" measures children apart; start from ${plan}.` : ""),
  );
}
