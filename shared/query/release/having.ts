import { assert, present } from "../../base/assert.ts";
import type { Value } from "../../base/value.ts";
import type { Query, Term } from "../tree/query.ts";
import type { Expr, Node } from "../tree/tree.ts";
import { shownType } from "../tree/types.ts";
import { leavesOf, nodesOf } from "../tree/walk.ts";
import { compareValues, type Row, shownValue } from "./row.ts";

/* A plan's `having`, where the Worker applies it. It tests the outputs as they will be shown. */

type Comparison = (first: number, second: number, all: number[]) => boolean;

/** By the signs with which a value compares to the others. */
const COMPARISONS: Record<string, Comparison> = {
  eq: (sign) => sign === 0,
  neq: (sign) => sign !== 0,
  lt: (sign) => sign < 0,
  lte: (sign) => sign <= 0,
  gt: (sign) => sign > 0,
  gte: (sign) => sign >= 0,
  in: (_, __, signs) => signs.includes(0),
  at_moment: (from, until) => from >= 0 && until < 0,
};

const MATCHES: Record<string, "includes" | "startsWith" | "endsWith"> = {
  text_contains: "includes",
  text_starts_with: "startsWith",
  text_ends_with: "endsWith",
};

/** The comparisons that only the database can decide, since they go by a type or collation of its own. */
export function collatedTests({ having, terms }: Query): Expr[] {
  const isCollated = (leaf: Expr): boolean =>
    leaf.kind === "output" &&
    ["text", "binary"].includes(shownType(leaf)) &&
    leaf.type !== "interval" &&
    !terms[leaf.index]?.labels;
  return nodesOf(having).filter(
    (node) =>
      node.kind === "call" && node.op.name in COMPARISONS && leavesOf([node]).every(isCollated),
  );
}

/** As in SQL, a condition may be unknown: null. */
export function evaluate(expr: Expr, row: Row, terms: Term[]): Value {
  if (expr.kind === "literal") return expr.value;
  if (expr.kind === "output") return shownValue(row, terms, expr.index);
  assert(expr.kind === "call", "no subquery among the filters on outputs");
  const values = expr.args.map((arg) => evaluate(arg, row, terms));
  const { name } = expr.op;
  if (name === "is_null") return values[0] === null;
  if (name === "and" || name === "or") {
    const decisive = name === "or";
    return values.includes(decisive) ? decisive : values.includes(null) ? null : !decisive;
  }
  return values.includes(null) ? null : (row.verdicts?.get(expr) ?? applied(expr, values));
}

function applied(
  { op, args, option = "" }: Node<"call">,
  [value = null, ...others]: Value[],
): Value {
  const subject = present(args[0], "a value to test");
  const [comparison, match] = [COMPARISONS[op.name], MATCHES[op.name]];
  if (comparison) {
    const signs = others.map((other) => compareValues(value, other, subject.type));
    return comparison(signs[0] ?? 0, signs[1] ?? 0, signs);
  }
  if (match) return `${value}`.toLowerCase()[match](option.toLowerCase());
  if (op.name === "not") return !value;
  if (subject.members && op.name.startsWith("enum_")) return subject.members.indexOf(`${value}`);
  // What is left converts a time, or else changes only the form of a value.
  return (
    (/^\d{4}-(?!00)\d\d-(?!00)\d\d(T|$)/.test(`${value}`) && op.fold?.([`${value}`], option)) ||
    value
  );
}
