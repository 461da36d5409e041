import { refuse } from "../../base/errors.ts";
import { EVERY_USE, requireUse, requireVisible } from "../operand.ts";
import { aggregate, isAggregate, type Measuring, windowed } from "./aggregates.ts";
import { requireCount, resolveFunction } from "./functions.ts";
import { withoutAge, withoutMonths } from "./interval.ts";
import {
  factsOf,
  inOrder,
  literal,
  makeNode,
  refuseType,
  requirePlain,
  uniqueNodes,
  unsupported,
} from "./nodes.ts";
import type { Formula, Step, StepOrdering } from "./schema.ts";
import { findField, mergedTypes, type Names } from "./tables.ts";
import type { Facts, Node, Sort } from "./tree.ts";
import { alike, asBoolean, isInteger, literalOf, NUMBERS, TIMES, typed, widest } from "./types.ts";

/** Where a formula stands, which decides what it may hold. */
export interface Setting {
  names: Names;
  /** The block that aggregates belong to. Without it, there may be none. */
  block?: string;
  /** Without it, there may be no window. */
  ties?: () => Sort[];
}

export function resolveFormula(formula: Formula, setting: Setting): Node {
  const { field, value, fn, position, step, over } = formula;
  const { names } = setting;
  if ([field, value, fn].filter((key) => key !== undefined).length !== 1 || position) {
    refuse("INVALID_ARGUMENTS", "A formula has one of field, value and fn.", "Give exactly one.");
  }
  if (field !== undefined) return resolveField(field, names);
  if (fn === undefined) return literalOf(formula);

  if (over) {
    const { ties } = setting;
    if (!ties)
      unsupported("A window function here", "Compute it in a subquery, and use it outside.");
    const inner = { ...setting, ties: undefined };
    const per = (over.per ?? []).map((each) => groupKey(resolveFormula(each, inner)));
    const order = (over.order_by ?? []).map((each) => sortOf(resolveFormula(each.by, inner), each));
    return windowed(fn, measuringOf(formula, inner), { per, order, rows: over.rows, ties });
  }
  if (isAggregate(fn)) {
    if (!setting.block) unsupported(`${fn} here`, "Use HAVING, or compute it in a subquery.");
    const node = aggregate(fn, measuringOf(formula, { names }), setting.block);
    const { leaves } = node;
    // Postgres would take it over the rows of the outer query.
    if (leaves.length > 0 && !leaves.some(({ table }) => names.tables.includes(table))) {
      unsupported(`${fn} of only an outer query's fields`, "Move it to that query.");
    }
    return node;
  }
  if (formula.distinct || formula.where)
    unsupported(`DISTINCT or FILTER on ${fn}`, "Leave it out.");
  const of = (formula.of ?? []).map((each) => resolveFormula(each, setting));
  if (step) return subquery(fn, of, step, names);
  return resolveFunction(fn, of, formula.option ?? "", names.reading.now);
}

/** A name that USING merged has the widest type of its columns, which a NULL of each lends it. */
function resolveField(field: string, names: Names): Node {
  const leaves = findField(field, names);
  const types = mergedTypes(field, names).map((type) => literal(type, null));
  const isFamily = [NUMBERS, TIMES].some((family) => types.every((n) => family.includes(n.type)));
  const isWider = isFamily && !types.every(isInteger) && widest(types) !== widest(leaves);
  if (leaves[0] && leaves.length === 1 && !isWider) return leaves[0];
  return resolveFunction("coalesce", [...leaves, ...(isWider ? types : [])], "", names.reading.now);
}

export function resolveCondition(formula: Formula, setting: Setting): Node {
  const condition = requireUse(asBoolean(resolveFormula(formula, setting)), "filter");
  return condition.testable ? condition : requireVisible(condition, "a condition");
}

export function groupKey(node: Node): Node {
  if (node.type === "opaque") refuseType(node, "cannot be grouped");
  return requireUse(requirePlain(typed(node)), "group");
}

/** As in Postgres, NULL is larger than every value. */
export function sortOf(node: Node, { dir, nulls }: StepOrdering): Sort {
  const value = requirePlain(withoutAge(typed(node)));
  const by = inOrder(requireVisible(requireUse(value, "sort"), "sorted by"));
  const descending = dir === "desc";
  return { by, descending, nullsFirst: nulls ? nulls === "first" : descending };
}

export function hasAggregate({ fn, of = [], over, where }: Formula): boolean {
  if (!over && isAggregate(fn)) return true;
  const looked = [...(over?.per ?? []), ...(over?.order_by ?? []).map(({ by }) => by)];
  return [...of, ...looked, ...(where ? [where] : [])].some(hasAggregate);
}

function measuringOf({ of = [], where, distinct = false }: Formula, setting: Setting): Measuring {
  return {
    of: of.map((each) => resolveFormula(each, setting)),
    where: where && resolveCondition(where, setting),
    isDistinct: distinct,
  };
}

function subquery(fn: string, of: Node[], step: Step, outer: Names): Node {
  if (fn !== "exists" && fn !== "in" && fn !== "scalar") {
    unsupported(`A step under ${fn}`, "Use exists, in or scalar.");
  }
  requireCount(fn, of, Number(fn === "in"), Number(fn === "in"));
  const names: Names = { reading: outer.reading, tables: [], outer, borrowed: [] };
  const block = outer.reading.resolveBlock(step, names);
  const [output] = block.terms;
  if (!output || (fn !== "exists" && block.names.length !== 1)) {
    unsupported("A subquery of several columns here", "Select one, or use EXISTS.");
  }

  let facts: Facts = { name: "A subquery", type: "boolean", uses: EVERY_USE };
  let parts = of;
  if (fn === "scalar") facts = { ...factsOf(output), isRepeated: false };
  if (fn === "in") {
    parts = alike([...of, output].map((side) => requireVisible(side, "compared"))).slice(0, 1);
    facts.uses = resolveFunction("eq", [...parts, output], "", outer.reading.now).uses;
    parts = parts.map((part) => requirePlain(withoutMonths(part)));
  }
  const all = [...parts, ...uniqueNodes(names.borrowed)];
  return makeNode({ kind: "subquery", fn, block }, facts, all, block.alias);
}
