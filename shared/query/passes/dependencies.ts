import { columnOf } from "../../contract/model.ts";
import { column, outputsOf, selectAll } from "../tree/build.ts";
import { isTenantKey } from "../tree/grouping.ts";
import type { Expr, Leaf, Select, Table } from "../tree/tree.ts";
import {
  equalitiesOf,
  isFixed,
  isLeaf,
  keysOf,
  leavesOf,
  outerLeaves,
  unwrapped,
  windowParts,
} from "../tree/walk.ts";

/*
 * The functional dependencies of a select, with those of every table that it reads: from keys and
 * equalities, which values and rows determine which others. In `items i JOIN orders o ON o.id =
 * i.order_id`, the row i determines i.order_id, which equals o.id, which determines the row o.
 */

/** The name of a value, or of a table's row, in one place of the tree. */
export type Item = string;

/** A select in one place: a step that is read twice is two blocks. */
export interface Block {
  path: string;
  select: Select;
  rows: Item[];
  inner: Map<string, Block>;
  /** The block in whose FROM it stands. */
  outer?: Block;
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

export class Dependencies {
  /** For each item, the rules that wait for it. */
  private readonly rules = new Map<Item, { from: Set<Item>; to: Item[] }[]>();
  private readonly constants: Item[] = [];
  private readonly described = new Set<Item>();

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
      const key = outputsOf(alias, rel).slice(
        0,
        rel.kind === "series" && rel.isKeyed ? 1 : undefined,
      );
      this.add([...this.items(key, block), ...given], [row]);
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
}

/**
 * Stands for the fact that a lateral table found a row. Only then do its conditions hold of earlier
 * tables.
 */
export function matched(row: Item): Item {
  return `${row}?`;
}

/** The resource's row that a recursion's row stands for. It may be reached from several starts. */
export function reached(row: Item): Item {
  return `${row}!`;
}

/** The select in FROM that a column comes from, and its value there. */
export function sourceOf(leaf: Leaf, block: Block): [Block?, Expr?] {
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
