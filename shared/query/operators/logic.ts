import { type SQL, sql } from "drizzle-orm";
import { call, fixedText, integer, literal, refuseType } from "../tree/build.ts";
import { readInterval, secondsIn } from "../tree/interval.ts";
import type { Expr, Operator, Request, Spelling } from "../tree/tree.ts";
import { has, isInteger, TIMES } from "../tree/types.ts";
import { arraysAlike } from "./arrays.ts";
import { asFloat, asText } from "./casts.ts";
import { alike, commonFacts, intervalLiteral, oneOf, typed, unified, widest } from "./coercion.ts";
import { opened } from "./documents.ts";
import { besideLabels } from "./labels.ts";
import { enumPlace, FALSE, inOrder, TRUE } from "./storage.ts";
import { by, commas, define, fill, joinedBy } from "./table.ts";
import { instantAt, localDate, localTime } from "./zones.ts";

/* Conditions, comparisons, and choices between values. */

const MANY = Infinity;

define({ name: "null", arity: [0, 0], lower: () => literal("unknown", null) });
define({ name: "true", arity: [0, 0], lower: () => TRUE });
define({ name: "false", arity: [0, 0], lower: () => FALSE });

function connective(name: string, arity: [number, number], sql: Spelling): Operator {
  return define({ name, arity, takes: [asBoolean], returns: "boolean", fails: false, sql });
}

const and = connective("and", [1, MANY], joinedBy("and"));
const or = connective("or", [1, MANY], joinedBy("or"));
const not = connective("not", [1, 1], "(not {0})");

const isNullOp = define({
  name: "is_null",
  arity: [1, 1],
  takes: [(value) => typed(value)],
  returns: "boolean",
  use: "presence",
  fails: false,
  postgres: "({0} is null)",
  // In a WHERE, IS NULL is also true of the date 0000-00-00.
  mysql: by((_, { type }) => (TIMES.includes(type) ? "({0} <=> null)" : "({0} is null)")),
});

function comparison(name: string, more: Partial<Operator>): Operator {
  const op: Operator = define({
    name,
    arity: [2, 2],
    lower: ({ args, zone }) => compare(op, args, zone),
    fails: false,
    ...more,
  });
  return op;
}

export const RELATIONS = {
  eq: comparison("eq", { use: "equality", sql: "({0} = {1})" }),
  neq: comparison("neq", { use: "equality", sql: "({0} <> {1})" }),
  lt: comparison("lt", { sql: "({0} < {1})" }),
  lte: comparison("lte", { sql: "({0} <= {1})" }),
  gt: comparison("gt", { sql: "({0} > {1})" }),
  gte: comparison("gte", { sql: "({0} >= {1})" }),
};
export type Relation = keyof typeof RELATIONS;

export const among = comparison("in", {
  arity: [2, MANY],
  use: "equality",
  sql: ([subject, ...values]) => sql`(${subject} in (${commas(values)}))`,
});

comparison("same", {
  use: "equality",
  postgres: "({0} is not distinct from {1})",
  mysql: "({0} <=> {1})",
});

/** A plan's `eq` on a time, which holds from the start of a moment until the start of the next. */
export const atMoment = define({
  name: "at_moment",
  use: "equality",
  fails: false,
  sql: "({0} >= {1} and {0} < {2})",
});

/** Its arguments are conditions and results in turn, and last whatever holds otherwise. */
const choose = define({
  name: "case",
  arity: [2, MANY],
  lower({ args, zone }) {
    const isTest = (index: number): boolean => isCondition(index, args.length);
    const results = unified(
      args.filter((_, index) => !isTest(index)),
      zone,
    );
    const parts = args.flatMap((part, index) =>
      isTest(index) ? asBoolean(part) : (results[Math.floor(index / 2)] ?? []),
    );
    return choice(choose, parts, results);
  },
  use: (index, count) => (isCondition(index, count) ? "test" : "plain"),
  fails: false,
  sql(args) {
    const parts = args.map((arg, index) => {
      if (isCondition(index, args.length)) return sql`when ${arg}`;
      return index % 2 === 1 ? sql`then ${arg}` : sql`else ${arg}`;
    });
    return sql`(case ${sql.join(parts, sql` `)} end)`;
  },
});

const coalesce: Operator = define({
  name: "coalesce",
  arity: [1, MANY],
  lower: ({ args, zone }) => choice(coalesce, unified(args, zone)),
  use: "plain",
  fails: false,
  sql: "coalesce({*})",
});

for (const name of ["greatest", "least"]) {
  const op: Operator = define({
    name,
    // MySQL must spell all of the arguments once for each.
    arity: [1, 32],
    lower({ args, zone }) {
      const values = unified(args, zone);
      const odd = values.find((value) => !has(value, "extremes") || value.type === "enum");
      return odd ? refuseType(odd, "has no greatest or least") : choice(op, values);
    },
    fails: false,
    postgres: `${name}({*})`,
    // MySQL's own gives NULL if any value is.
    mysql(args): SQL {
      const values = [...args, ...args.slice(0, 1)].map((a) => fill("coalesce({*})", [a, ...args]));
      return fill(`${name}({*})`, values);
    },
  });
}

/** The result has the type that the first is compared as: only other families widen it. */
export const nullIf: Operator = define({
  name: "nullif",
  arity: [2, 2],
  lower({ args, zone }: Request) {
    const [first = args[0], second = args[1]] = alike(args, zone);
    if (TIMES.includes(first.type) || isCollection(first)) {
      // It is compared in the wider type, and keeps its own.
      const own = isCollection(first) ? first : typed(args[0], first.type, zone);
      return onlyIf([negated(coalesced(compare(RELATIONS.eq, args, zone), FALSE))], own);
    }
    const result = choice(nullIf, [first, second]);
    return isInteger(first) && isInteger(second) ? { ...result, type: first.type } : result;
  },
  fails: false,
  sql: "nullif({0}, {1})",
});

/** A plan's band: the place of the first edge that a value lies below, or else the last place. */
export const band = define({
  name: "band",
  use: "plain",
  fails: false,
  sql([value, ...edges]) {
    const cases = edges.map(
      (edge, place) => sql`when ${value} < ${edge} then ${sql.raw(`${place}`)}`,
    );
    const rest = sql`when ${value} is not null then ${sql.raw(`${edges.length}`)}`;
    return sql`(case ${sql.join([...cases, rest], sql` `)} end)`;
  },
});

export function isCondition(index: number, count: number): boolean {
  return index % 2 === 0 && index < count - 1;
}

function choice(op: Operator, args: Expr[], results = args): Expr {
  const opaque = results.find(({ type }) => type === "opaque");
  if (opaque) refuseType(opaque, "is not computed with");
  // The result would be opened as the first, and a `json` may hold what no `jsonb` can.
  const [first, ...rest] = results.filter((each) => isCollection(each) && each.kind !== "literal");
  const odd =
    rest.find((each) => each.storedAs?.native !== first?.storedAs?.native) ??
    results.find((each) => first && each.storedAs?.elementType !== first.storedAs?.elementType);
  if (odd) refuseType(odd, `does not go with ${first?.name}`);
  const facts = commonFacts(results);
  return call(op, facts.type, args, facts);
}

/** MySQL has no boolean, and keeps true and false in a one-byte integer. */
export function asBoolean(value: Expr): Expr {
  const isByte = value.type === "int" && Number(value.origin?.column.range?.[1]) <= 255;
  if (isByte) return call(RELATIONS.neq, "boolean", [value, integer(0)]);
  return oneOf("a comparison", "boolean")(value, "a condition");
}

function isCollection({ type }: Expr): boolean {
  return type === "json" || type === "array";
}

export function compare(op: Operator, given: Expr[], zone: string): Expr {
  // MySQL's IN does not compare JSON as JSON.
  if (op.use === "equality" && op !== among && given.some(isCollection)) {
    const isJson = given.some(({ type }) => type === "json");
    const sides = isJson
      ? given.map((side) => opened(side, "=", "jsonb"))
      : arraysAlike(given, "=");
    return call(op, "boolean", sides);
  }
  return call(op, "boolean", comparable(given, zone, op.use !== "equality"));
}

/** Values in the forms in which the database compares them rightly. */
export function comparable(given: Expr[], zone: string, needsOrder: boolean): Expr[] {
  const odd = given.find((side) => !has(side, needsOrder ? "order" : "equality"));
  if (odd && has(odd, "equality")) refuseType(odd, "has no order", "Test it for equality.");
  if (odd) refuseType(odd, "is not compared", "Test it for NULL.");

  const isOf = (type: Expr["type"]): boolean => given.some((side) => side.type === type);
  const known = isOf("boolean")
    ? given.map(asBoolean)
    : besideDates(besideLabels(given, needsOrder), zone);
  const sides = alike(known, zone).map((side) => {
    // MySQL would turn a fixed float into the column's type, and not the column into a float.
    if (isOf("float") && side.type === "bigint") return asFloat(side);
    const interval = side.type === "interval" && readInterval(fixedText(side) ?? "");
    return interval ? intervalLiteral(`${secondsIn(interval).toFixed()} secs`) : side;
  });
  if (widest(sides) !== "enum") return sides;
  // Two enums with the same members may still be two types.
  const fields = sides.filter(({ kind }) => kind !== "literal");
  if (new Set(fields.map(({ storedAs }) => storedAs?.native)).size > 1) {
    return sides.map((side) => (needsOrder ? call(enumPlace, "int", [side]) : asText(side)));
  }
  return needsOrder ? sides.map(inOrder) : sides;
}

/**
 * Where only dates meet a fixed instant, it becomes a time on their own clocks, so that they keep
 * their index. Of such a time, all that matters is its day and whether it starts that day.
 */
function besideDates(sides: Expr[], zone: string): Expr[] {
  const isFixedInstant = (side: Expr): boolean => side.type === "instant" && !!fixedText(side);
  if (!sides.some(({ type }) => type === "date")) return sides;
  if (!sides.every((side) => side.type === "date" || isFixedInstant(side))) return sides;
  return sides.map((side) => {
    const day = localDate(side, zone);
    if (side.type === "date" || fixedText(instantAt(day, zone)) === fixedText(side)) return day;
    const noon = fixedText(localTime(day, zone))?.replace("T00", "T12");
    return noon ? literal("timestamp", noon) : side;
  });
}

export function allOf(conditions: Expr[]): Expr {
  return conditions.length > 1 ? call(and, "boolean", conditions) : (conditions[0] ?? TRUE);
}

export function anyOf(conditions: Expr[]): Expr {
  return conditions.length > 1 ? call(or, "boolean", conditions) : (conditions[0] ?? FALSE);
}

export function negated(condition: Expr): Expr {
  return call(not, "boolean", [condition]);
}

export function isNull(value: Expr): Expr {
  return call(isNullOp, "boolean", [value]);
}

export function equal(left: Expr, right: Expr): Expr {
  return call(RELATIONS.eq, "boolean", [left, right]);
}

export function coalesced(...values: Expr[]): Expr {
  return choice(coalesce, values);
}

/** The value where all the conditions hold, and elsewhere NULL. */
export function onlyIf(conditions: Expr[], value: Expr): Expr {
  if (conditions.length === 0) return value;
  return call(choose, value.type, [allOf(conditions), value], commonFacts([value]));
}
