import type { Engine } from "../../contract/lock.ts";
import type { Derived, Expr, Select, Table } from "../tree/tree.ts";
import {
  hasWindow,
  isCut,
  isNullable,
  isRightOrFull,
  leavesOf,
  rewriter,
  sharedSteps,
  subqueriesIn,
} from "../tree/walk.ts";
import { FAILURES } from "./failure.ts";

/**
 * Moves each harmless condition on one derived table into that table, where it can use an index.
 * The database would do so itself, but not past a barrier.
 */
export function pushFilters(tree: Select, engine: Engine): Select {
  const shared = sharedSteps(tree);
  const isHarmless = (expr: Expr): boolean =>
    expr.kind !== "aggregate" && !FAILURES[engine].in(expr) && subqueriesIn([expr]).length === 0;

  /** The relation with a condition on its outputs inside it, if that changes none of its rows. */
  function within(rel: Derived, condition: Expr): Derived | undefined {
    if (rel.kind === "set" && !rel.recursion) {
      const sides = rel.sides.map((side) => within(side, condition));
      return sides.every((side) => side?.kind === "select") ? { ...rel, sides } : undefined;
    }
    if (rel.kind !== "select" || isCut(rel) || hasWindow(rel.columns)) return undefined;
    const sourceOf = (leaf: Expr): Expr | undefined =>
      leaf.kind === "output" ? rel.columns[leaf.index] : undefined;
    const fits = leavesOf([condition]).every((leaf) => {
      const source = sourceOf(leaf);
      return source?.type === leaf.type && isHarmless(source);
    });
    if (!fits) return undefined;
    return pushed({
      ...rel,
      where: [...rel.where, rewriter({ replace: sourceOf }).expr(condition)],
    });
  }

  function pushed(block: Select): Select {
    let { where } = block;
    const from = block.from.map((given): Table => {
      let { rel } = given;
      const stays = (condition: Expr): boolean => {
        if (rel.kind === "scan" || shared.has(rel.name)) return true;
        const leaves = leavesOf([condition]);
        const isOwn = leaves.length > 0 && leaves.every(({ alias }) => alias === given.alias);
        const narrowed = isOwn && isHarmless(condition) ? within(rel, condition) : undefined;
        rel = narrowed ?? rel;
        return !narrowed;
      };
      if (!isNullable(given, block.from)) where = where.filter(stays);
      const on = isRightOrFull(given) ? given.on : given.on.filter(stays);
      return { ...given, rel, on };
    });
    return { ...block, from, where };
  }

  return rewriter({ select: pushed }).select(tree);
}
