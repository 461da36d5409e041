import Big from "big.js";
import { type SQL, sql } from "drizzle-orm";
import { call, fixedText, integer, literal, refuseType, unsupported } from "../tree/build.ts";
import type { Expr, Facts, Node, Operator, Spelling } from "../tree/tree.ts";
import { isExact, isInteger, type Type } from "../tree/types.ts";
import { isCall, unwrapped } from "../tree/walk.ts";
import { asDecimal, asFloat, MYSQL_DECIMALS, mayOverflow } from "./casts.ts";
import { alike, aNumber, oneOf, widest } from "./coercion.ts";
import { nullIf } from "./logic.ts";
import { by, define, fill, numberSql } from "./table.ts";

/* Arithmetic. Integers do not overflow, and division by zero is NULL. */

/** Any whole number of this many digits fits a bigint. */
const BIGINT_DIGITS = 18;
/** An exact quotient keeps twice the decimals that an answer shows. */
const EXACT_DECIMALS = 24;
const THIRTY_ZEROS = "0".repeat(MYSQL_DECIMALS);

type Size = Required<Pick<Facts, "digits" | "decimals">>;

export function sizeOf({ digits = Infinity, decimals = Infinity }: Facts): Size {
  return { digits, decimals };
}

/** Whole numbers are computed in a type with room for the result, and with a sign. */
function widened(postgres: string, mysql = postgres): Pick<Operator, "postgres" | "mysql"> {
  const spelling =
    (template: string, bigint: string, decimal: string): Spelling =>
    (args, node) => {
      if (!node.args.every((arg) => isExact(arg) && arg.type !== "decimal")) {
        return fill(template, args);
      }
      const fits = [node, ...node.args].every(
        (e) => isInteger(e) && sizeOf(e).digits <= BIGINT_DIGITS,
      );
      const wide = args.map((arg) => sql`cast(${arg} as ${sql.raw(fits ? bigint : decimal)})`);
      return fill(template, wide);
    };
  return {
    postgres: spelling(postgres, "bigint", "numeric"),
    mysql: spelling(mysql, "signed", "decimal(65, 0)"),
  };
}

const ARITHMETIC = { use: "plain", fails: mayOverflow } as const;

const plus = define({
  ...{ ...ARITHMETIC, name: "plus", ...widened("({0} + {1})") },
  isOneToOne: (_, { type }) => type !== "float",
  simplify: (node) =>
    asOneQuotient(node, (a, b, c, d) => [sum(times(a, d), times(c, b)), b ? times(b, d) : d]),
});

const minus = define({
  ...{ ...plus, name: "minus", ...widened("({0} - {1})") },
  simplify: (node) =>
    asOneQuotient(node, (a, b, c, d) => [
      difference(times(a, d), times(c, b)),
      b ? times(b, d) : d,
    ]),
});

const timesOp = define({
  ...{ ...ARITHMETIC, name: "times", ...widened("({0} * {1})") },
  isOneToOne: (input, { type, args }) =>
    type !== "float" &&
    isInteger(input) &&
    args.some((arg) => Math.abs(Number(fixedText(arg))) >= 1),
  simplify: (node) => asOneQuotient(node, (a, b, c, d) => [times(a, c), b ? times(b, d) : d]),
});

/** A plan's or a contract's `/`. Both engines take a quotient's decimals from its dividend. */
const exactQuotientOp = define({
  ...ARITHMETIC,
  name: "exact_quotient",
  simplify: (node) =>
    asOneQuotient(node, (a, b, c, d) => {
      const divisor = d && call(nullIf, d.type, [d, integer(0)], sizeOf(d));
      return [times(a, divisor), times(c, b)];
    }),
  sql: `round({0} * 1.${THIRTY_ZEROS} / nullif({1}, 0), ${EXACT_DECIMALS})`,
});

/** SQL's `/` of decimals, rounded where Postgres rounds it. MySQL would cut it off instead. */
const decimalQuotient = define({
  ...ARITHMETIC,
  name: "decimal_quotient",
  postgres: "({0} / nullif({1}, 0))",
  mysql: (args, node) =>
    fill(`round({0} * 1.${THIRTY_ZEROS} / nullif({1}, 0), {2})`, [...args, scaleSql(args, node)]),
});

const wholeQuotient = define({
  ...ARITHMETIC,
  name: "whole_quotient",
  fails: ({ args }) => args.some((arg) => sizeOf(arg).digits > BIGINT_DIGITS),
  ...widened("div({0}, nullif({1}, 0))", "({0} div nullif({1}, 0))"),
});

const floatQuotient = define({
  name: "float_quotient",
  use: "plain",
  sql: "({0} / nullif({1}, 0))",
});
const remainder = define({
  name: "remainder",
  fails: false,
  ...widened("mod({0}, nullif({1}, 0))"),
});
/** A product would turn a `real` into a double, and show its error. */
const floatNegative = define({
  name: "float_negative",
  use: "plain",
  fails: false,
  sql: "(- {0})",
});

const abs: Operator = define({
  name: "abs",
  functions: "abs",
  arity: [1, 1],
  lower: ({ args }) => absolute(aNumber(args[0], "abs")),
  fails: false,
  ...widened("abs({0})"),
});

const roundTo = define({ name: "round_to", fails: mayOverflow, sql: "round({0}, {1})" });
/** A plan's quotient as an answer shows it, which is also how it is filtered and sorted. */
export const roundAsShown = define({ ...roundTo, name: "round_as_shown", use: "plain" });
const truncTo = define({
  ...{ name: "trunc_to", fails: mayOverflow },
  ...{ postgres: "trunc({0}, {1})", mysql: "truncate({0}, {1})" },
});

for (const [name, functions, withDigits, mysql] of [
  ["round", "round", roundTo],
  ["trunc", "trunc", truncTo, "truncate({0}, 0)"],
  ["floor", "floor"],
  ["ceil", "ceil ceiling"],
  ["sign", "sign"],
] as const) {
  const op: Operator = define({
    name,
    functions,
    arity: [1, withDigits ? 2 : 1],
    lower({ args: [given, count] }) {
      const value = aNumber(given, name);
      if (count && withDigits) return rounded(withDigits, value, count);
      // Postgres rounds an integer as a float, unless it is told how many decimals to keep.
      if (isInteger(value) || value.type === "float") {
        return call(op, "float", [asFloat(value)], { unit: value.unit, quotient: false });
      }
      const size = { digits: sizeOf(value).digits + 1, decimals: 0 };
      return call(op, "whole", [value], { ...size, unit: value.unit, quotient: false });
    },
    fails: (node) => node.type !== "float" && mayOverflow(node),
    sql: `${name}({0})`,
    mysql,
  });
}

/** MySQL's `sqrt` gives a double. One step of Newton's method doubles its digits. */
const MYSQL_ROOT = "cast(sqrt({0}) as decimal(65, 20))";
export const rootOfVariance = define({
  name: "root_of_variance",
  use: "plain",
  fails: false,
  postgres: "sqrt({0})",
  mysql: `coalesce((${MYSQL_ROOT} + {0} / nullif(${MYSQL_ROOT}, 0)) / 2, ${MYSQL_ROOT})`,
});

for (const [name, functions, mysqlName = name] of [
  ["sqrt", "sqrt"],
  ["ln", "ln"],
  ["log", "log log10", "log10"],
  ["exp", "exp"],
  ["power", "power pow"],
] as const) {
  const count = name === "power" ? 2 : 1;
  const op: Operator = define({
    name,
    functions,
    construct: "roots, powers and logarithms of a decimal (cast it to float)",
    arity: [count, count],
    lower({ args }) {
      const sides = numbers(name, args);
      const type = widest(sides);
      if (isInteger({ type }) || type === "float") return call(op, "float", sides.map(asFloat));
      return call(op, "decimal", sides, { quotient: true, option: "a decimal" });
    },
    postgres: `${name}({*})`,
    mysql: by(({ type }) => type === "float" && `${mysqlName}({*})`),
  });
}

export function numbers(fn: string, args: Expr[]): Expr[] {
  return alike(args.map((arg) => (arg.type === "unknown" ? arg : aNumber(arg, fn)))).map((arg) =>
    aNumber(arg, fn),
  );
}

function combined(op: Operator, args: Expr[], facts: Partial<Facts>, type = widest(args)): Expr {
  return call(op, type, args, type === "float" ? { unit: facts.unit, quotient: false } : facts);
}

function additive(op: Operator, a: Expr, b: Expr): Expr {
  const [x, y] = [sizeOf(a), sizeOf(b)];
  return combined(op, [a, b], {
    digits: Math.max(x.digits, y.digits) + 1,
    decimals: Math.max(x.decimals, y.decimals),
    unit: a.unit === b.unit ? a.unit : undefined,
  });
}

export function sum(a: Expr, b: Expr): Expr {
  return additive(plus, a, b);
}

export function difference(a: Expr, b: Expr): Expr {
  return additive(minus, a, b);
}

/** The product, or the first factor alone if there is no second. */
export function times(a: Expr, b: Part): Expr {
  if (!b) return a;
  const [x, y] = [sizeOf(a), sizeOf(b)];
  const digits = Math.max(1, x.digits) + Math.max(1, y.digits);
  return combined(timesOp, [a, b], { digits, decimals: x.decimals + y.decimals });
}

function divided(op: Operator, type: Type, a: Expr, b: Expr, decimals: number): Expr {
  const digits = sizeOf(a).digits + sizeOf(b).decimals;
  return call(op, type, [a, b], { digits, decimals, quotient: decimals > 0 });
}

/** SQL's `/`, by which integers divide to an integer. */
export function quotient(a: Expr, b: Expr): Expr {
  const type = widest([a, b]);
  if (type === "float") return call(floatQuotient, type, [a, b], { quotient: true });
  if (isInteger({ type })) return divided(wholeQuotient, type, a, b, 0);
  return divided(decimalQuotient, "decimal", a, b, sizeOf(a).decimals + sizeOf(b).digits + 30);
}

export function exactQuotient(a: Expr, b: Expr): Expr {
  if (widest([a, b]) === "float") return quotient(a, b);
  return divided(exactQuotientOp, "decimal", a, b, EXACT_DECIMALS);
}

export function modulo(a: Expr, b: Expr): Expr {
  if (widest([a, b]) === "float") refuseType(a, "has no remainder with a float");
  const decimals = Math.max(sizeOf(a).decimals, sizeOf(b).decimals);
  return combined(remainder, [a, b], { digits: sizeOf(a).digits, decimals });
}

export function negative(value: Expr): Expr {
  const fixed = isExact(value) && fixedText(value);
  if (fixed)
    return literal(value.type, /^-|^[0.]+$/.test(fixed) ? fixed.replace("-", "") : `-${fixed}`);
  if (value.type !== "float") return times(value, integer(-1));
  return call(floatNegative, "float", [value], { storedAs: value.storedAs });
}

export function absolute(value: Expr): Expr {
  return call(abs, value.type, [value], { ...sizeOf(value), storedAs: value.storedAs });
}

export function rounded(op: Operator, value: Expr, count: Expr): Expr {
  const given = oneOf("a whole number", "int")(count, op.name);
  const decimals = given.kind === "literal" ? Number(given.value) : Infinity;
  if (Math.abs(decimals) > 20) {
    unsupported("Rounding with that second argument", "Use round(x, n), with a number up to 20.");
  }
  const size = { digits: sizeOf(value).digits + 1, decimals: Math.max(0, decimals) };
  const facts = { ...size, unit: value.unit, quotient: false };
  return call(op, "decimal", [asDecimal(value), given], facts);
}

type Part = Expr | undefined;

/**
 * Arithmetic on a/b and c/d as a single division, so that nothing is rounded before the end:
 * (1 / 3) * 3 is then 1, and not just below it.
 */
function asOneQuotient(
  { type, args }: Node<"call">,
  join: (a: Expr, b: Part, c: Expr, d: Part) => [Expr, Part],
): Expr | undefined {
  const [[a, b] = [], [c, d] = []] = args.map((arg) => {
    const inner = unwrapped(arg);
    return isCall(inner, exactQuotientOp.name) ? inner.args : [arg];
  });
  if (type !== "decimal" || !a || !c || !(b || d)) return undefined;
  const [dividend, divisor] = join(a, b, c, d);
  return divisor && exactQuotient(dividend, divisor);
}

/**
 * The decimals that Postgres gives a quotient: enough for 16 significant digits, counted in groups
 * of four from each number's first group, and no fewer than either number has.
 */
function scaleSql(args: SQL[], node: Expr): SQL {
  const [dividend, divisor] = node.args.map((arg, index) => magnitudeSql(arg, args[index]));
  const significant = sql`coalesce(16 - 4 * floor((${dividend} - ${divisor} - 1) / 10000), 0)`;
  const own = node.args.map((arg, index) => {
    const { decimals } = sizeOf(arg);
    if (decimals < MYSQL_DECIMALS) return numberSql(decimals);
    // MySQL pads a quotient to all its decimals, so they are counted.
    return sql`char_length(trim(trailing '0' from substring_index(${args[index]} + 0.0, '.', -1)))`;
  });
  return fill(`least(${MYSQL_DECIMALS}, greatest({*}))`, [significant, ...own]);
}

/** 10,000 times the place of a number's first group of four digits, plus that group. */
function magnitudeSql(value: Expr, spelled: SQL = sql`0`): SQL {
  const fixed = fixedText(value);
  if (fixed) {
    const size = new Big(fixed).abs();
    const place = Math.floor(size.e / 4);
    return numberSql(
      place * 10_000 +
        size
          .times(`1e${-4 * place}`)
          .round(0, Big.roundDown)
          .toNumber(),
    );
  }
  const place = "floor(log10(abs({0})) / 4)";
  return fill(`(${place} * 10000 + floor(pow(10, mod(log10(abs({0})) + 40, 4)) + 1e-7))`, [
    spelled,
  ]);
}
