import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import type { Formula, Step, StepOrdering } from "../../plan/steps.ts";
import { lowerLiteral } from "../fields/formula.ts";
import { typed, widest } from "../operators/coercion.ts";
import { apply, findOperator, operatorNamed, requireCount } from "../operators/index.ts";
import { asBoolean, comparable, onlyIf } from "../operators/logic.ts";
import { sortKeys } from "../passes/sorting.ts";
import {
  aggregate,
  literal,
  refuseType,
  subquery,
  unsupported,
  type Window,
  windowed,
} from "../tree/build.ts";
import type { Expr, Operator, Reducer, Sort } from "../tree/tree.ts";
import { has, isInteger, NUMBERS, TIMES } from "../tree/types.ts";
import { leavesOf } from "../tree/walk.ts";
import type { GroupingSets } from "./grouping-sets.ts";
import { findField, type Names } from "./names.ts";

/** Where a formula stands, which decides what it may hold. */
export interface Setting {
  names: Names;
  allowsAggregates?: boolean;
  groups?: GroupingSets;
  /** What breaks the ties in a window's order. Without it, there may be no window. */
  ties?: () => Sort[];
}

/** The aggregates that take DISTINCT. */
const OF_DISTINCT = ["count", "sum", "avg", "min", "max"];

export function lowerFormula(formula: Formula, setting: Setting): Expr {
  const { field, value, fn, position, step, over, of = [] } = formula;
  const { names } = setting;
  if ([field, value, fn].filter((key) => key !== undefined).length !== 1 || position) {
    refuse("INVALID_ARGUMENTS", "A formula has one of field, value and fn.", "Give exactly one.");
  }
  if (field !== undefined) return lowerField(field, names);
  if (fn === undefined) return lowerLiteral(formula);
  if (over) return lowerWindow(operatorNamed(fn), formula, setting);
  if (isAggregate(fn)) return lowerAggregate(operatorNamed(fn), formula, setting);
  if (formula.distinct || formula.where)
    unsupported(`DISTINCT or FILTER on ${fn}`, "Leave it out.");
  const args = of.map((each) => lowerFormula(each, setting));
  if (fn === "grouping") return lowerGrouping(args, setting);
  if (step) return lowerSubquery(fn, args, step, names);
  return applied(operatorNamed(fn), args, names, formula.option);
}

function lowerGrouping(args: Expr[], { allowsAggregates, groups }: Setting): Expr {
  if (!allowsAggregates || !groups) {
    unsupported("grouping() here", "Use it in SELECT, HAVING or ORDER BY, beside GROUP BY.");
  }
  requireCount("grouping", args, 1, 31);
  return groups.rolledUp(args.map(groupKey));
}

function applied(op: Operator, args: Expr[], names: Names, option = "", reduce?: Reducer): Expr {
  const { zone, now } = names.context;
  const needsWindow = (): never => unsupported(`${op.name} without OVER`, "Add OVER (…).");
  return apply(op, args, { option, zone, now, reduce: reduce ?? needsWindow });
}

/**
 * After `USING (id)` of an integer and a decimal, `id` is a decimal. A typed NULL in `coalesce`
 * makes it so.
 */
function lowerField(name: string, names: Names): Expr {
  const { values, merged } = findField(name, names);
  const isFamily = [NUMBERS, TIMES].some((family) => merged.every((n) => family.includes(n.type)));
  const isWider = isFamily && !merged.every(isInteger) && widest(merged) !== widest(values);
  if (values[0] && values.length === 1 && !isWider) return values[0];
  const nulls = isWider ? merged.map(({ type }) => literal(type, null)) : [];
  return { ...applied(operatorNamed("coalesce"), [...values, ...nulls], names), name };
}

export function lowerCondition(formula: Formula, setting: Setting): Expr {
  return asBoolean(lowerFormula(formula, setting));
}

export function groupKey(value: Expr): Expr {
  return has(value, "equality") ? typed(value) : refuseType(value, "cannot be grouped");
}

/** As in Postgres, NULL is larger than every value. */
export function sortOf(value: Expr, { dir, nulls }: StepOrdering): Sort {
  const descending = dir === "desc";
  return { by: typed(value), descending, nullsFirst: nulls ? nulls === "first" : descending };
}

function isAggregate(fn = ""): boolean {
  const { over } = findOperator(fn) ?? {};
  return over === "groups" || over === "both";
}

export function hasAggregate({ fn, of = [], over, where }: Formula): boolean {
  if (!over && isAggregate(fn)) return true;
  const looked = [...(over?.per ?? []), ...(over?.order_by ?? []).map(({ by }) => by)];
  return [...of, ...looked, ...(where ? [where] : [])].some(hasAggregate);
}

function lowerAggregate(
  op: Operator,
  formula: Formula,
  { names, allowsAggregates }: Setting,
): Expr {
  const { of = [], distinct: isDistinct } = formula;
  if (!allowsAggregates) unsupported(`${op.name} here`, "Use HAVING, or compute it in a subquery.");
  if (isDistinct && !OF_DISTINCT.includes(op.name)) {
    unsupported(`${op.name} of DISTINCT values`, "Use a subquery.");
  }
  const args = of.map((each) => lowerFormula(each, { names }));
  if (isDistinct && args[0] && !has(args[0], "equality")) refuseType(args[0], "is not compared");
  const where = conjuncts(formula.where).map((each) => lowerCondition(each, { names }));
  const leaves = leavesOf([...args, ...where]);
  // Postgres would take it over the rows of the outer query.
  if (
    leaves.length > 0 &&
    !leaves.some((l) => names.sources.some(({ alias }) => alias === l.alias))
  ) {
    unsupported(`${op.name} of only an outer query's fields`, "Move it to that query.");
  }
  return applied(op, args, names, "", (each, facts, inputs, option) =>
    aggregate(each, facts, inputs, { where, isDistinct, option }),
  );
}

function lowerWindow(op: Operator, formula: Formula, { ties, ...setting }: Setting): Expr {
  const { of = [], over = {} } = formula;
  if (!ties) unsupported("A window function here", "Compute it in a subquery, and use it outside.");
  if (op.over !== "windows" && op.over !== "both") {
    unsupported(
      `${quote(op.name)} over a window`,
      "Use a ranking, lag, lead, or a plain aggregate.",
    );
  }
  if (formula.distinct) unsupported("DISTINCT over a window", "Group in a subquery first.");
  if (formula.where && op.over === "windows") {
    unsupported(`FILTER on ${op.name}`, "Filter in a subquery first.");
  }
  const per = (over.per ?? []).map((each) => groupKey(lowerFormula(each, setting)));
  const order = (over.order_by ?? []).map((each) => sortOf(lowerFormula(each.by, setting), each));
  const where = formula.where ? [lowerCondition(formula.where, setting)] : [];
  const window = completed(op, { per, order, rows: over.rows }, ties, setting.names);
  const args = of.map((each) => lowerFormula(each, setting));
  return applied(op, args, setting.names, "", (each, facts, inputs) =>
    windowed(
      each,
      facts,
      inputs.map((input) => onlyIf(where, input)),
      window,
    ),
  );
}

/** Where a result depends on which of several tied rows comes first, the ties are broken. */
export function completed(op: Operator, window: Window, ties: () => Sort[], names: Names): Window {
  const { per, order, rows } = window;
  if ((rows?.[0] ?? -Infinity) > (rows?.[1] ?? Infinity)) {
    unsupported("A frame that ends before it starts", "Swap its ends.");
  }
  if (op.name === "last_value" && !rows) {
    // The frame ends with the rows that tie with this one, so it is the last of those.
    const peers = [...per, ...order.map(({ by }) => groupKey(by))];
    return completed(op, { per: peers, order: [], rows: [null, null] }, ties, names);
  }
  const isByPlace = op.over === "both" ? rows !== undefined : !/rank|dist/.test(op.name);
  return {
    per,
    rows,
    order: sortKeys([...order, ...(isByPlace ? ties() : [])], names.context.shuffleKey),
  };
}

function lowerSubquery(fn: string, args: Expr[], step: Step, outer: Names): Expr {
  if (fn !== "exists" && fn !== "in" && fn !== "scalar") {
    unsupported(`A step under ${fn}`, "Use exists, in or scalar.");
  }
  requireCount(fn, args, Number(fn === "in"), Number(fn === "in"));
  const { context } = outer;
  // EXISTS shows nothing, so its `*` must not cost the rows of a grant that lacks some field.
  const { from, where, select, ...rest } = step;
  const isStar = fn === "exists" && select?.length === 1 && select[0]?.all === "*";
  const isPlain = Object.values(rest).every((value) => value === undefined);
  const asked = isStar && isPlain ? { from, where, select: [{ is: { fn: "true" } }] } : step;
  const { rel } = context.lowerSelect(asked, { context, sources: [], outer, isInFormula: true });
  if (fn !== "exists" && rel.columns.length !== 1) {
    unsupported("A subquery of several columns here", "Select one, or use EXISTS.");
  }
  if (fn !== "in") return subquery(fn, rel);
  const sides = comparable([...args, ...rel.columns], context.zone, false);
  return subquery(fn, { ...rel, columns: sides.slice(1) }, sides.slice(0, 1));
}

export function conjuncts(formula: Formula | undefined): Formula[] {
  return formula?.fn === "and" && formula.of?.length
    ? formula.of.flatMap(conjuncts)
    : [formula ?? []].flat();
}
