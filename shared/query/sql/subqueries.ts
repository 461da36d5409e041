import type { FuncCall, Node, SelectStmt, SubLink } from "libpg-query";
import type { Formula, Step } from "../../plan/steps.ts";
import { unsupported } from "../tree/build.ts";
import { apply, binary, negatedIf, type Translator } from "./formulas.ts";
import { as, builtInName, names } from "./syntax.ts";

const OPPOSITES = new Map(Object.entries({ "<": ">=", "<=": ">", ">": "<=", ">=": "<" }));

export function subqueryOf(link: SubLink, translator: Translator): Formula {
  const { subLinkType, subselect, testexpr } = link;
  const step = (): Step => translator.subquery(subselect);
  if (subLinkType === "EXPR_SUBLINK") return { fn: "scalar", step: step() };
  if (subLinkType === "EXISTS_SUBLINK") return { fn: "exists", step: step() };

  const sign = names(link.operName).join(".") || "=";
  const isAll = subLinkType === "ALL_SUBLINK";
  const opposite = OPPOSITES.get(sign);
  if (opposite) {
    // `x > ANY (…)` is `NOT (x <= ALL (…))`.
    const all = beyondAll(translator.formula(testexpr), isAll ? sign : opposite, link, translator);
    return negatedIf(!isAll, all);
  }
  if (sign !== (isAll ? "<>" : "=") || !testexpr) {
    unsupported("That ANY, ALL or ARRAY of a subquery", "Use IN, EXISTS, or its min or max.");
  }
  return negatedIf(isAll, { fn: "in", of: [translator.formula(testexpr)], step: step() });
}

/** `ALL` is true if there are no rows, and NULL if no row fails the test but one is NULL. */
function beyondAll(value: Formula, sign: string, link: SubLink, translator: Translator): Formula {
  const from = [{ name: translator.earlier(link.subselect), columns: ["value"] }];
  const over = (is: Formula): Formula => ({ fn: "scalar", step: { from, select: [{ is }] } });
  const [each, rows] = [{ field: "value" }, apply("count")];
  const extreme = over(apply(sign.startsWith(">") ? "max" : "min", each));
  const hasNoNull = over(apply("case", apply("eq", apply("count", each), rows), apply("true")));
  const isEmpty = apply("not", { fn: "exists", step: { from, select: [{ is: each }] } });
  return apply("or", isEmpty, apply("and", binary(sign, value, extreme), hasNoNull));
}

/** A WHERE. Unknown counts as false there, so `(a, b) IN (SELECT …)` is an EXISTS. */
export function whereOf(node: Node, translator: Translator): Formula {
  const { boolop, args = [] } = as("BoolExpr", node) ?? {};
  if (boolop === "AND_EXPR") return apply("and", ...args.map((arg) => whereOf(arg, translator)));
  const { subLinkType, operName, testexpr, subselect } = as("SubLink", node) ?? {};
  const values = as("RowExpr", testexpr)?.args;
  if (!values || subLinkType !== "ANY_SUBLINK" || operName) return translator.formula(node);

  // Inside the EXISTS, these names must not hide one that the values use.
  const name = translator.earlier(subselect);
  const columns = values.map((_, index) => `${name} column ${index + 1}`);
  const pairs = values.map((value, index) =>
    apply("eq", { field: columns[index] }, translator.formula(value)),
  );
  const select = [{ is: apply("true") }];
  return {
    fn: "exists",
    step: { from: [{ name, columns }], where: apply("and", ...pairs), select },
  };
}

export function seriesCall(node: Node | undefined): FuncCall | undefined {
  const call = as("FuncCall", node);
  const { funcname, over, agg_filter, agg_distinct, agg_order } = call ?? {};
  const isPlain = !(over || agg_filter || agg_distinct || agg_order);
  return isPlain && builtInName(funcname) === "generate_series" ? call : undefined;
}

/**
 * `SELECT generate_series(…)::date FROM bounds` as a SELECT from that series, whose ends are
 * subqueries of the bounds. Any other SELECT stays as it is.
 */
export function withSeriesInFrom(select: SelectStmt): SelectStmt {
  const { targetList = [], fromClause, whereClause, groupClause, havingClause } = select;
  const target = targetList.length === 1 ? as("ResTarget", targetList[0]) : undefined;
  const [call, val] = seriesUnder(target?.val) ?? [];
  if (!call || groupClause || havingClause) return select;

  const ofRows = (val: Node): Node => {
    const SelectStmt = { targetList: [{ ResTarget: { val } }], fromClause, whereClause };
    return { SubLink: { subLinkType: "EXPR_SUBLINK", subselect: { SelectStmt } } };
  };
  const { args = [] } = call;
  if (fromClause ? !args.some(readsRows) : whereClause) return select;
  const ends = args.map((arg) => (fromClause && readsRows(arg) ? ofRows(arg) : arg));
  const functions = [{ List: { items: [{ FuncCall: { ...call, args: ends } }] } }];
  return {
    ...select,
    targetList: [{ ResTarget: { ...target, val } }],
    fromClause: [{ RangeFunction: { functions } }],
    whereClause: undefined,
  };
}

/** The series among casts, calls and operators of fixed values, and those with a column in its place. */
function seriesUnder(node: Node | undefined): [FuncCall, Node] | undefined {
  const series = seriesCall(node);
  if (series) return [series, { ColumnRef: { fields: [{ String: { sval: "generate_series" } }] } }];
  const [cast, call, operation] = [as("TypeCast", node), as("FuncCall", node), as("A_Expr", node)];
  const parts = (call?.over ? [] : call?.args) ?? [cast?.arg ?? operation?.lexpr, operation?.rexpr];
  for (const [place, part] of parts.entries()) {
    const [found, column] = (part && seriesUnder(part)) ?? [];
    if (!found || !column) continue;
    if (parts.some((other) => other !== part && readsRows(other))) return undefined;
    const [first, rexpr] = parts.with(place, column);
    if (cast) return [found, { TypeCast: { ...cast, arg: first } }];
    if (operation) return [found, { A_Expr: { ...operation, lexpr: first, rexpr } }];
    return [found, { FuncCall: { ...call, args: call?.args?.with(place, column) } }];
  }
  return undefined;
}

/** Whether an expression names a column, or counts or ranks rows, other than in a subquery. */
export function readsRows(node: unknown): boolean {
  return Object.entries(typeof node === "object" ? Object(node) : {}).some(
    ([key, part]) =>
      /^(ColumnRef|agg_star|over)$/.test(key) || (key !== "subselect" && readsRows(part)),
  );
}
