import type { READ_CHECKS } from "../../database/failure.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import { aggregate, call, integer, literal } from "../tree/build.ts";
import type { Expr, Facts } from "../tree/tree.ts";
import { isExact, isInteger, type Type } from "../tree/types.ts";
import { ifItFits, MYSQL_DECIMALS, MYSQL_DIGITS } from "./casts.ts";
import { operatorNamed } from "./index.ts";
import { by, define } from "./table.ts";

/* What a recursion needs beyond any other query: columns of a fixed type, and a way to fail. */

/** One more than is allowed, so that a text which was cut shows as too long. */
const ROOM = PLAN_LIMITS.textLength + 1;

const CASTS: Partial<Record<Type, [postgres: string, mysql: string]>> = {
  text: [
    `(left(cast({0} as text), ${ROOM}) collate "default")`,
    `(cast(left({0}, ${ROOM}) as char(${ROOM}) character set utf8mb4) collate utf8mb4_0900_bin)`,
  ],
  float: ["cast({0} as double precision)", "({0} + 0e0)"],
  boolean: ["cast({0} as boolean)", "{0}"],
  uuid: ["cast({0} as uuid)", "{0}"],
  date: ["cast({0} as date)", "cast({0} as date)"],
  time: ["cast({0} as time)", "cast({0} as time(6))"],
  timestamp: ["cast({0} as timestamp)", "cast({0} as datetime(6))"],
  instant: ["cast({0} as timestamptz)", "cast({0} as datetime(6))"],
  interval: ["cast({0} as interval)", ifItFits(59, "cast({0} as decimal(65, 6))")],
};

/**
 * Postgres wants both sides of a recursion to have the very same types. MySQL takes each type from
 * the first side, and would cut a path to the length of the first name in it.
 */
const withFixedType = define({
  name: "with_fixed_type",
  use: "same",
  postgres: by((node) => {
    if (node.type === "array") return `cast({0} as ${node.storedAs?.native})`;
    return CASTS[node.type]?.[0] ?? `cast({0} as ${isInteger(node) ? "bigint" : "numeric"})`;
  }),
  mysql: by(({ type, decimals = Infinity }) => {
    const scale = Math.min(decimals, MYSQL_DECIMALS);
    const number = `cast({0} as decimal(${MYSQL_DIGITS}, ${scale}))`;
    return CASTS[type]?.[1] ?? ifItFits(MYSQL_DIGITS - scale, number);
  }),
  fails: ({ type }) => type === "interval" || !CASTS[type],
});

/** Undefined for a type that has no one widest form, such as an enum. */
export function inWidestForm(value: Expr, facts: Facts): Expr | undefined {
  const canCast = CASTS[facts.type] || isExact(facts) || facts.type === "array";
  return canCast ? call(withFixedType, facts.type, [value], facts) : undefined;
}

const oneDeeper = define({ name: "one_deeper", use: "plain", fails: false, sql: "({0} + 1)" });

export function nextLevel(depth: Expr): Expr {
  return call(oneDeeper, "int", [depth]);
}

/** A count that the grain pass leaves alone, since its job is to find rows that were met twice. */
const timesReached = define({
  name: "times_reached",
  use: "count",
  fails: false,
  sql: "count({0})",
});
export const TIMES_REACHED = aggregate(
  timesReached,
  { name: "count", type: "bigint", digits: 10, decimals: 0 },
  [integer(1)],
  {},
);

export type Check = keyof typeof READ_CHECKS;

/**
 * A failed check has the database parse its name as a number or UUID, so the database's error says
 * which it was.
 */
const raise = define({
  name: "raise",
  postgres: "(cast({0} as integer) is null)",
  mysql: "(uuid_to_bin({0}) is null)",
});

/** A condition that is true, or else ends the statement with the first of these faults that it finds. */
export function failingIf(faults: [isBroken: Expr, check: Check][]): Expr {
  const cases = faults.flatMap(([isBroken, check]) => [isBroken, literal("text", check)]);
  return call(raise, "boolean", [call(operatorNamed("case"), "text", cases)]);
}
