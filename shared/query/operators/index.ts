import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import { call, unsupported } from "../tree/build.ts";
import type { Expr, Operator, Request } from "../tree/tree.ts";
import "./aggregates.ts";
import "./containment.ts";
import "./series.ts";
import "./time.ts";
import { OPERATORS } from "./table.ts";

/*
 * The operator table, for the front ends. To add a function, `define` it in the file of its subject:
 * its entry holds its names, its signature, its use of a field, whether it can fail, and its SQL.
 */

const CALLABLE = new Map([...OPERATORS].filter(([, { arity }]) => arity));

/** The operators by the names of Postgres's functions. */
export const SQL_FUNCTIONS = new Map(
  [...CALLABLE.values()].flatMap((op) =>
    (op.functions?.split(" ") ?? []).map((fn) => [fn, op] as const),
  ),
);

/** The size of an integer that a plain function returns, such as a length or a position. */
const PLACE = { digits: 10, decimals: 0 };

export function findOperator(fn: string): Operator | undefined {
  return CALLABLE.get(fn);
}

export function operatorNamed(fn: string): Operator {
  return (
    findOperator(fn) ??
    unsupported(`The function ${quote(fn)}`, `Use one of ${choices(CALLABLE.keys(), fn)}.`)
  );
}

/** Checks a step's use of an operator, and gives its formula. */
export function apply(op: Operator, args: Expr[], context: Omit<Request, "args">): Expr {
  const { name, arity: [least, most] = [0, 0], takes = [], returns = "text" } = op;
  requireCount(name, args, least, most);
  if (op.lower) return op.lower({ ...context, args: args as Request["args"] });
  const checked = args.map((arg, index) => (takes[index] ?? takes.at(-1))?.(arg, name) ?? arg);
  return call(op, returns, checked, returns === "int" ? PLACE : {});
}

export function requireCount(fn: string, args: unknown[], least: number, most: number): void {
  if (args.length >= least && args.length <= most) return;
  const count = most === Infinity ? `${least} or more` : [...new Set([least, most])].join(" to ");
  const message = `${fn} with ${args.length} arguments is not supported.`;
  refuse("INVALID_ARGUMENTS", message, `Give ${count}.`);
}
