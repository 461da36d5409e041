import type { Engine } from "../../contract/lock.ts";
import { mayNotFitFloat } from "../operators/casts.ts";
import type { Expr, Rel } from "../tree/tree.ts";
import { expressionsOf, inputsOf, memoized } from "../tree/walk.ts";
import { isOneRow } from "./dependencies.ts";

/** Which parts of a tree can make one engine raise an error, whatever the rows hold. */
export interface Failure {
  /** The node itself, for arguments that have been computed. */
  at(expr: Expr): boolean;
  /** The node, or one under it. */
  in(expr: Expr): boolean;
  inRel(rel: Rel): boolean;
}

export const FAILURES: Record<Engine, Failure> = {
  postgres: failureOn("postgres"),
  mysql: failureOn("mysql"),
};

function failureOn(engine: Engine): Failure {
  const failure: Failure = {
    at(expr) {
      if (expr.kind === "subquery") {
        const { test, rel, args } = expr;
        if (test === "in" && overflowsFloat([...args, ...rel.columns])) return true;
        return failure.inRel(rel) || (test === "scalar" && !isOneRow(rel));
      }
      if (!("op" in expr)) return false;
      const { fails = true } = expr.op;
      const failsHere =
        typeof fails === "function" ? fails(expr) : fails === true || fails === engine;
      return failsHere || overflowsFloat(expr.args);
    },
    in: memoized((expr: Expr) => failure.at(expr) || expr.args.some(failure.in)),
    inRel: memoized(
      (rel: Rel) => expressionsOf(rel).some(failure.in) || inputsOf(rel).some(failure.inRel),
    ),
  };
  return failure;
}

function overflowsFloat(values: Expr[]): boolean {
  return values.some(({ type }) => type === "float") && values.some(mayNotFitFloat);
}
