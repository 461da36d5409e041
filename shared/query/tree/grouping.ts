import { refuse } from "../../base/errors.ts";
import type { Resource } from "../../contract/model.ts";
import { column, output, placeIn, select, table, unique } from "./build.ts";
import type { Expr, Leaf, Table } from "./tree.ts";
import { isLeaf, leavesOf, rewriter, unwrapped } from "./walk.ts";

export function isTenantKey({ spec }: Resource, name: string): boolean {
  return spec.tenant.mode === "key" && spec.tenant.column === name;
}

/** Builds a grouped table, and turns formulas over rows into formulas over its groups. */
export class Grouping {
  /** The keys that were asked for, as the groups give them. */
  readonly keys: Expr[];
  protected readonly columns: Expr[];
  protected readonly asked: Map<string, Expr>;
  private readonly askedLeaves: Set<string>;

  constructor(
    protected readonly alias: string,
    protected readonly from: Table[],
    keys: Expr[],
    /** The keys from which other values may follow. */
    fixed = keys,
  ) {
    this.columns = unique(keys);
    this.keys = this.columns.map((key, index) => output(alias, index, key, true));
    this.asked = new Map(this.keys.map((key, index) => [this.columns[index]?.id ?? "", key]));
    this.askedLeaves = new Set(fixed.map((key) => unwrapped(key).id));
  }

  /** A formula over the groups. Whatever it reads must be a key or stand in an aggregate. */
  readonly admit: (expr: Expr) => Expr = rewriter({
    replace: (expr) => {
      if (expr.kind === "aggregate") return this.carry(expr);
      return expr.kind === "subquery" ? this.withKeys(expr) : this.asKey(expr);
    },
  }).expr;

  /** Adds an aggregate, or a value that is the same in all rows of a group. */
  carry(expr: Expr): Expr {
    return output(this.alias, placeIn(this.columns, expr), expr);
  }

  /** Call it last, once every formula has been admitted. */
  table(where: Expr[], from = this.from): Table {
    const groups = select(from, this.columns, { where, groupBy: this.keys.length });
    return table(this.alias, groups);
  }

  /** A subquery's own aggregates stay where they are. */
  private withKeys(subquery: Expr): Expr {
    const key = this.asked.get(subquery.id);
    if (key) return key;
    const inner = rewriter({ replace: (expr) => this.asKey(expr) }).expr({ ...subquery, args: [] });
    return { ...inner, args: subquery.args.map(this.admit) };
  }

  private asKey(expr: Expr): Expr | undefined {
    if (expr.kind === "literal") return expr;
    const key = this.asked.get(expr.id);
    if (key || (expr.kind !== "field" && !isLeaf(expr))) return key;
    const own = leavesOf([expr]).filter(({ alias }) => this.from.some((t) => t.alias === alias));
    const loose = own.find((leaf) => !this.followsFromKeys(leaf));
    if (!loose) return own.length > 0 ? this.carry(expr) : expr;
    // A subquery's link brings in its tenant key, which the caller may not know by name.
    refuse(
      "INVALID_ARGUMENTS",
      `${expr.kind === "column" ? "A key" : expr.name} is neither grouped by nor inside an aggregate.`,
      "Add it to GROUP BY, or take its min or max.",
    );
  }

  private followsFromKeys({ id, alias }: Leaf): boolean {
    const rel = this.from.find((each) => each.alias === alias)?.rel;
    if (this.askedLeaves.has(id) || rel?.kind !== "scan") return this.askedLeaves.has(id);
    const { resource } = rel;
    return resource.spec.primaryKey.every(
      (key) => isTenantKey(resource, key) || this.askedLeaves.has(column(alias, resource, key).id),
    );
  }
}
