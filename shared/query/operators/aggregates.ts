import Big from "big.js";
import { type SQL, sql } from "drizzle-orm";
import { call, factsOf, fixedText, integer, refuseType, unsupported } from "../tree/build.ts";
import type { Expr, Facts, Operator, Reducer } from "../tree/tree.ts";
import { has, NUMBERS } from "../tree/types.ts";
import { asDecimal, asFloat, mayOverflow } from "./casts.ts";
import { aNumber, commonFacts, oneOf, typed, unified } from "./coercion.ts";
import { intervalQuotient } from "./intervals.ts";
import {
  absolute,
  difference,
  exactQuotient,
  quotient,
  rootOfVariance,
  sizeOf,
  times,
} from "./numbers.ts";
import { throughExtremeKey } from "./storage.ts";
import { commas, define, fill, numberSql, optionOf } from "./table.ts";

/* Functions of many rows: aggregates, and those that look over a window. */

/** The most digits in a count of rows. A statement that met more rows would time out. */
const ROW_DIGITS = 10;
const COUNTED = { type: "bigint", digits: ROW_DIGITS, decimals: 0 } as const;
const anAmount = oneOf("a number", "decimal", ...NUMBERS, "interval");

function aggregate(name: string, more: Partial<Operator>): Operator {
  return define({ name, use: "measure", addsUp: true, fails: mayOverflow, ...more });
}

/** Defines an aggregate of one argument that SQL and steps may call. */
function callable(name: string, lower: (value: Expr, reduce: Reducer) => Expr): Partial<Operator> {
  return {
    ...{ functions: name, arity: [1, 1], over: "both" },
    lower: ({ args, reduce }) => lower(typed(args[0]), reduce),
  };
}

export const count: Operator = aggregate("count", {
  ...callable("count", countOf),
  arity: [0, 1],
  lower: ({ args, reduce }) => countOf(typed(args.at(0) ?? integer(1)), reduce),
  use: "count",
  fails: false,
  sql: "count({0})",
});

export const sum: Operator = aggregate("sum", { ...callable("sum", sumOf), sql: "sum({0})" });

/** An integer's square is taken as a decimal, which does not overflow. */
export const sumOfSquares = aggregate("sum_of_squares", { sql: "sum({0} * {0})" });

// Postgres's own mean is this very quotient.
define({ name: "avg", ...callable("avg", (value, reduce) => meanOf(value, reduce, quotient)) });

const EXTREMES = {
  min: extreme("min"),
  max: extreme("max"),
};

function extreme(name: "min" | "max"): Operator {
  const lower = callable(name, (value, reduce) => extremeOf(name, value, reduce));
  return aggregate(name, { ...lower, addsUp: false, fails: false, sql: `${name}({0})` });
}

const SPREADS = {
  stddev: spread("stddev", "stddev stddev_samp", "stddev_samp"),
  stddev_pop: spread("stddev_pop", "stddev_pop", "stddev_pop"),
  variance: spread("variance", "variance var_samp", "var_samp"),
  variance_pop: spread("variance_pop", "var_pop", "var_pop"),
};
type Spread = "stddev" | "stddev_pop" | "variance" | "variance_pop";

function spread(name: Spread, functions: string, standardName: string): Operator {
  const lower = callable(name, (value, reduce) => spreadOf(name, value, reduce));
  return aggregate(name, { ...lower, functions, sql: `${standardName}({0})` });
}

/**
 * How many places a row lies from its group's percentile. The one or two rows within a place of it
 * make the percentile, weighted by nearness.
 */
const distance = define({
  name: "distance_from_percentile",
  hasWindow: true,
  fails: false,
  sql([value, ...keys], node) {
    const group = sql`partition by ${commas([...keys, sql`${value} is null`])}`;
    const place = sql`row_number() over (${group} order by ${value}) * 1.0`;
    return sql`abs(${place} - 1 - ${numberSql(optionOf(node))} * (count(*) over (${group}) - 1))`;
  },
});

const prepare: Operator["prepare"] = (inputs, keys, option) =>
  call(distance, "decimal", [...inputs, ...keys], { option, digits: ROW_DIGITS, decimals: 13 });

/** A plan's percentile. No engine's own is exact for decimals. */
const exactPercentile = aggregate("exact_percentile", {
  prepare,
  sql: "sum(case when {1} < 1 then {0} * (1 - {1}) end)",
});

/** Postgres's `percentile_cont`, which computes in floats. */
const percentile: Operator = aggregate("percentile", {
  arity: [2, 2],
  over: "groups",
  lower({ args: [value, fraction], reduce }) {
    const p = new Big((NUMBERS.includes(fraction.type) && fixedText(fraction)) || -1);
    if (p.lt(0) || p.gt(1)) unsupported("That percentile", "Give a number from 0 to 1.");
    const facts = { name: "percentile", type: "float", unit: value.unit, quotient: true } as const;
    return reduce(percentile, facts, [asFloat(aNumber(value, facts.name))], p.toFixed());
  },
  prepare,
  sql(args, node) {
    const near = "case when {1} < 1 then {0} end";
    const weight = "mod({2} * (count({0}) - 1), 1)";
    const template = `(min(${near}) + (max(${near}) - min(${near})) * ${weight})`;
    return fill(template, [...args, numberSql(optionOf(node))]);
  },
});

for (const name of ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist"]) {
  const facts: Facts = /percent|dist/.test(name) ? { name, type: "float" } : { name, ...COUNTED };
  const op: Operator = define({
    ...{ name, functions: name, arity: [0, 0], over: "windows", fails: false },
    lower: ({ reduce }) => reduce(op, facts, []),
    sql: `${name}()`,
  });
}

const ntile: Operator = define({
  ...{ name: "ntile", functions: "ntile", arity: [1, 1], over: "windows", fails: false },
  lower: ({ args, reduce }) =>
    reduce(ntile, { name: "ntile", ...COUNTED, type: "int" }, [fixedCount("ntile", args[0], 1)]),
  sql: "ntile({0})",
});

for (const name of ["lag", "lead", "first_value", "last_value"]) {
  const op: Operator = define({
    ...{ name, functions: name, over: "windows", use: "plain", fails: false },
    arity: [1, name.endsWith("_value") ? 1 : 3],
    lower({ args, reduce, zone }) {
      const values = unified(
        args.filter((_, index) => index !== 1),
        zone,
      );
      const [value = args[0], ...otherwise] = values;
      if (!has(value, "equality")) refuseType(value, `does not fit ${name}`);
      const offset = args.slice(1, 2).map((each) => fixedCount(name, each, 0));
      return reduce(op, commonFacts(values), [value, ...offset, ...otherwise]);
    },
    sql: `${name}({*})`,
  });
}

/*
 * A plan's automatic bands, from 1 to n. Equal values always share one. The arguments are the
 * value, n, and a mark that is NULL in the rows which only repeat another.
 */
export const AUTO_BANDS = {
  equal_width: autoBand("equal_width", (value, bands) => {
    const [low, high] = [sql`min(${value}) over ()`, sql`max(${value}) over ()`];
    const band = floorSql(sql`(${value} - ${low}) * ${bands}`, sql`${high} - ${low}`);
    return sql`(case when ${value} = ${low} then 1 when ${value} = ${high} then ${bands} else ${band} + 1 end)`;
  }),
  // As NTILE does: bands of `size` rows, of which the first `larger` have one more.
  quantile: autoBand("quantile", (value, bands, mark) => {
    const counted = sql`count(case when ${value} is not null then ${mark} end)`;
    const below = sql`(${counted} over (order by ${value}) - ${counted} over (partition by ${value}))`;
    const size = floorSql(sql`${counted} over ()`, bands);
    const larger = sql`mod(${counted} over (), ${bands})`;
    return sql`(case when ${value} is null then null
      when ${below} < ${larger} * (${size} + 1) then ${floorSql(below, sql`${size} + 1`)} + 1
      else ${floorSql(sql`(${below} - ${larger})`, size)} + 1 end)`;
  }),
};

function autoBand(name: string, spell: (...args: (SQL | undefined)[]) => SQL): Operator {
  return define({
    name,
    use: "plain",
    hasWindow: true,
    fails: false,
    sql: (args) => spell(...args),
  });
}

/** Both engines take a quotient's decimals from its dividend, so that is given twenty more. */
function floorSql(dividend: SQL, divisor: SQL | undefined): SQL {
  return sql`floor(${dividend} * 1.00000000000000000000 / nullif(${divisor}, 0))`;
}

function fixedCount(fn: string, value: Expr, least: number): Expr {
  if (value.type === "int" && Number(fixedText(value)) >= least) return value;
  return unsupported(`${fn} with that count`, `Give a whole number of at least ${least}.`);
}

export function countOf(value: Expr, reduce: Reducer, name = "count"): Expr {
  return reduce(count, { name, ...COUNTED }, [value]);
}

export function sumOf(given: Expr, reduce: Reducer, name = "sum"): Expr {
  const value = anAmount(given, name);
  const { type: own, unit, quotient, decimals, storedAs } = value;
  const type = own === "int" ? "bigint" : own === "bigint" ? "whole" : own;
  const digits = sizeOf(value).digits + ROW_DIGITS;
  const facts: Facts = { name, type, unit, quotient, digits, decimals };
  return reduce(sum, type === "float" ? { ...facts, storedAs } : facts, [value]);
}

/** A float as a double, since Postgres would add up `real`s in four bytes. */
export function widened(value: Expr): Expr {
  return value.type === "float" ? asFloat(value) : value;
}

export function meanOf(given: Expr, reduce: Reducer, divide: typeof quotient): Expr {
  const value = widened(anAmount(given, "avg"));
  const [total, rows] = [sumOf(value, reduce, "avg"), countOf(value, reduce, "avg")];
  if (value.type === "interval") return intervalQuotient(total, rows);
  const mean = divide(value.type === "float" ? total : asDecimal(total), rows);
  return { ...mean, name: "avg", unit: value.unit, digits: value.digits };
}

export function extremeOf(name: "min" | "max", value: Expr, reduce: Reducer): Expr {
  if (!has(value, "extremes")) refuseType(value, `has no ${name}`, "Count it, or group by it.");
  return throughExtremeKey(value, (key) =>
    reduce(EXTREMES[name], { ...factsOf(key), name, origin: undefined, apart: undefined }, [key]),
  );
}

export function spreadOf(name: Spread, given: Expr, reduce: Reducer): Expr {
  const value = aNumber(given, name);
  const isRoot = name.startsWith("stddev");
  const unit = isRoot ? value.unit : undefined;
  if (value.type === "float") {
    return reduce(SPREADS[name], { name, type: "float", unit, quotient: true }, [asFloat(value)]);
  }
  // Not every engine's own variance is exact, and in decimals this one is.
  const exact = asDecimal(value);
  const { digits, decimals } = sizeOf(exact);
  const size = { digits: 2 * digits + ROW_DIGITS, decimals: 2 * decimals };
  const squares = reduce(sumOfSquares, { name, type: "decimal", ...size }, [exact]);
  const [total, rows] = [sumOf(exact, reduce, name), countOf(exact, reduce, name)];
  const pairs = times(rows, name.endsWith("_pop") ? rows : difference(rows, integer(1)));
  const variance = absolute(
    exactQuotient(difference(times(rows, squares), times(total, total)), pairs),
  );
  if (!isRoot) return { ...variance, name };
  return call(rootOfVariance, "decimal", [variance], { name, unit, digits: digits + 1 });
}

export function exactPercentileOf(given: Expr, p: number, reduce: Reducer): Expr {
  const value = aNumber(given, "percentile");
  const type = value.type === "float" ? "float" : "decimal";
  const facts = { name: "percentile", type, unit: value.unit, digits: value.digits } as const;
  const input = type === "float" ? asFloat(value) : asDecimal(value);
  const fraction = new Big(p).round(12).toFixed();
  return reduce(exactPercentile, { ...facts, quotient: value.quotient }, [input], fraction);
}
