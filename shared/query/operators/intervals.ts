import Big from "big.js";
import { quote } from "../../base/words.ts";
import { call, fixedText, integer, literal, refuseType, unsupported } from "../tree/build.ts";
import { DAY_SECONDS, readInterval } from "../tree/interval.ts";
import type { Expr, Operator, Request } from "../tree/tree.ts";
import { isInteger, NUMBERS, TIMES } from "../tree/types.ts";
import { isCall } from "../tree/walk.ts";
import { MYSQL_DECIMALS } from "./casts.ts";
import { alike, aTime, intervalLiteral, oneOf, typed } from "./coercion.ts";
import { difference, modulo, negative, numbers, quotient, sum, times } from "./numbers.ts";
import { by, define } from "./table.ts";
import { folding, instantAt, localTime } from "./zones.ts";

/*
 * Arithmetic of any type, and so that of times. Postgres has intervals of its own. On MySQL one is
 * a number of seconds, so months and days are added to a time apart from it.
 */

const SECONDS = { digits: 13, decimals: 6 };
const ON_NUMBERS = {
  add: sum,
  subtract: difference,
  multiply: times,
  divide: quotient,
  mod: modulo,
};
type Arithmetic = keyof typeof ON_NUMBERS;

for (const name of Object.keys(ON_NUMBERS) as Arithmetic[]) {
  const functions = name === "mod" ? name : undefined;
  define({ name, functions, arity: [2, 2], lower: (request) => arithmetic(name, request) });
}

define({
  name: "negate",
  arity: [1, 1],
  lower: ({ args: [value] }) =>
    value.type === "interval"
      ? scaled(value, integer(-1))
      : negative(numbers("negate", [value])[0] ?? value),
});

define({
  name: "make_interval",
  arity: [1, 1],
  lower: ({ args, option }) =>
    scaled(intervalLiteral(`1 ${option}`), numbers("make_interval", args)[0] ?? args[0]),
});

const age: Operator = define({
  name: "age",
  functions: "age",
  arity: [2, 2],
  lower({ args, zone }) {
    const ends = alike(
      args.map((end) => (end.type === "unknown" ? end : aTime(end, "age"))),
      zone,
    );
    return call(
      age,
      "interval",
      ends.map((end) => localTime(aTime(end, "age"), zone)),
    );
  },
  construct: "age (but for its years)",
  fails: "postgres",
  postgres: "age({0}, {1})",
});

for (const name of ["justify_days", "justify_hours", "justify_interval"]) {
  define({
    ...{ name, functions: name, construct: "justify_*", arity: [1, 1], returns: "interval" },
    takes: [oneOf("an interval", "interval")],
    postgres: `${name}({0})`,
  });
}

const ageInYears = define({
  name: "age_in_years",
  fails: "postgres",
  postgres: "cast(extract(year from age({0}, {1})) as numeric)",
  mysql: "timestampdiff(year, {1}, {0})",
});

function onTimes(name: string, more: Partial<Operator>): Operator {
  // Past the year 9999, MySQL gives NULL.
  return define({ name, use: "plain", fails: "postgres", ...more });
}

export const addMonths = onTimes("add_months", {
  // A month after January 30 is a month after January 31.
  isOneToOne: (input, { args }) => input !== args[0] || input.apart === "month",
  fold: folding((time, months) => time.add({ months: Number(months) })),
  postgres: "({0} + {1} * interval '1 month')",
  mysql: "({0} + interval ({1}) month)",
});

export const addDays = onTimes("add_days", {
  isOneToOne: () => true,
  fold(values, option) {
    const time = folding((start, days) => start.add({ days: Number(days) }))?.(values, option);
    return values[0]?.includes("T") ? time : time?.slice(0, 10);
  },
  postgres: by(({ type }) =>
    type === "date" ? "({0} + cast({1} as integer))" : "({0} + {1} * interval '1 day')",
  ),
  mysql: "({0} + interval ({1}) day)",
});

const ADD_SECONDS_ON_MYSQL = "({0} + interval round({1} * 1000000) microsecond)";

export const addSeconds = onTimes("add_seconds", {
  isOneToOne: () => true,
  fold: folding((time, seconds) =>
    time.add({ microseconds: new Big(seconds).times(1e6).round().toNumber() }),
  ),
  postgres: "({0} + {1} * interval '1 second')",
  mysql: ADD_SECONDS_ON_MYSQL,
});

const addInterval = onTimes("add_interval", {
  postgres: "({0} + {1})",
  mysql: ADD_SECONDS_ON_MYSQL,
});

/** A trip through the local clocks would move a time in the hour that they show twice. */
const unlessZero = onTimes("unless_zero", {
  fails: false,
  isOneToOne: () => true,
  sql: "(case when {0} = 0 then {1} else {2} end)",
});

const daysBetween = onTimes("days_between", {
  postgres: "({1} - {0})",
  mysql: "datediff({1}, {0})",
});

const MYSQL_SECONDS_BETWEEN = "(timestampdiff(microsecond, {0}, {1}) * 0.000001)";
const timeBetween = onTimes("time_between", {
  postgres: "({1} - {0})",
  mysql: MYSQL_SECONDS_BETWEEN,
});

const secondsBetweenOp = onTimes("seconds_between", {
  postgres: "cast(extract(epoch from {1} - {0}) as numeric)",
  mysql: MYSQL_SECONDS_BETWEEN,
});

const ON_INTERVALS = {
  add: define({ name: "interval_plus", use: "plain", sql: "({0} + {1})" }),
  subtract: define({ name: "interval_minus", use: "plain", sql: "({0} - {1})" }),
  multiply: define({
    ...{ name: "interval_times", use: "plain" },
    ...{ postgres: "({0} * {1})", mysql: "round({0} * {1}, 6)" },
  }),
  divide: define({
    ...{ name: "interval_quotient", use: "plain", postgres: "({0} / nullif({1}, 0))" },
    mysql: `round({0} * 1.${"0".repeat(MYSQL_DECIMALS)} / nullif({1}, 0), 6)`,
  }),
};

/** Seconds do not say how an interval is split into days and hours, unless it is a difference. */
const PARTS = new Map(
  Object.entries({
    epoch: "{0}",
    year: undefined,
    month: undefined,
    day: `({0} div ${DAY_SECONDS})`,
    hour: "mod({0} div 3600, 24)",
    minute: "mod({0} div 60, 60)",
    second: "mod({0}, 60)",
  }).map(([part, mysql]) => [
    part,
    onTimes(`interval_${part}`, {
      fails: false,
      construct: "a part of an interval that is no difference of times",
      postgres: `cast(extract(${part} from {0}) as numeric)`,
      mysql: by((_, { isDifference }) => (part === "epoch" || isDifference) && mysql),
    }),
  ]),
);

export function intervalPart(interval: Expr, part: string): Expr {
  if (part === "year" && isCall(interval, age.name)) {
    return call(ageInYears, "whole", interval.args, { digits: 7, decimals: 0 });
  }
  const op =
    PARTS.get(part) ??
    unsupported(`extract(${quote(part)}) of an interval`, `Use ${[...PARTS.keys()].join(", ")}.`);
  const hasFraction = part === "epoch" || part === "second";
  const size = { digits: interval.digits ?? Infinity, decimals: hasFraction ? 6 : 0 };
  return call(op, hasFraction ? "decimal" : "whole", [interval], { ...size, quotient: false });
}

/** Exact to the microsecond. Beside an instant, a date is the start of its day. */
export function secondsBetween(from: Expr, to: Expr, zone: string): Expr {
  return call(secondsBetweenOp, "decimal", onOneClock([from, to], zone), SECONDS);
}

export function intervalQuotient(interval: Expr, divisor: Expr): Expr {
  const digits = (interval.digits ?? Infinity) + (divisor.decimals ?? Infinity);
  return call(ON_INTERVALS.divide, "interval", [interval, divisor], { digits, decimals: 6 });
}

function onOneClock(times: Expr[], zone: string): Expr[] {
  const place = times.some(({ type }) => type === "instant") ? instantAt : localTime;
  return times.map((time) => place(time, zone));
}

function arithmetic(fn: Arithmetic, { args, zone }: Request): Expr {
  if (!args.some(({ type }) => type === "interval" || TIMES.includes(type))) {
    const [a = args[0], b = args[1]] = numbers(fn, args);
    return ON_NUMBERS[fn](a, b);
  }
  const isSwapped =
    fn === "add" ? TIMES.includes(args[1].type) : fn === "multiply" && args[1].type === "interval";
  const [left, given] = isSwapped ? [args[1], args[0]] : args;
  const isShift = fn === "add" || fn === "subtract";
  // Postgres reads untyped text after a minus as a time, and after a plus as an interval.
  const right = typed(
    given,
    fn === "subtract" ? left.type : isShift ? "interval" : "decimal",
    zone,
  );

  if (left.type === "interval") {
    if (isShift && right.type === "interval")
      return call(ON_INTERVALS[fn], left.type, [left, right]);
    if (fn === "multiply" && NUMBERS.includes(right.type)) return scaled(left, right);
    if (fn === "divide" && NUMBERS.includes(right.type)) return intervalQuotient(left, right);
    refuseType(right, `does not fit ${fn} with an interval`);
  }
  if (!isShift || !TIMES.includes(left.type)) refuseType(left, `does not fit ${fn}`);
  if (left.type === "date" && isInteger(right)) {
    const days = fn === "add" ? right : negative(right);
    return call(addDays, "date", [left, days], { apart: "day" });
  }
  if (right.type === "interval") {
    return shifted(left, fn === "add" ? right : scaled(right, integer(-1)), zone);
  }
  if (fn === "add" || !TIMES.includes(right.type)) refuseType(right, `does not fit ${fn}`);
  if (left.type === "date" && right.type === "date") {
    return call(daysBetween, "int", [right, left], { digits: 10, decimals: 0 });
  }
  const facts = { ...SECONDS, isDifference: true };
  return call(timeBetween, "interval", onOneClock([right, left], zone), facts);
}

function scaled(interval: Expr, factor: Expr): Expr {
  const { months, seconds } = readInterval(fixedText(interval) ?? "") ?? {};
  const isNegation = fixedText(factor) === "-1";
  const isDifference = isNegation ? interval.isDifference : months === 0 && seconds?.eq(0);
  const digits = (interval.digits ?? SECONDS.digits) + (factor.digits ?? Infinity);
  const facts = { digits, decimals: 6, isDifference, quotient: false };
  return call(ON_INTERVALS.multiply, "interval", [interval, factor], facts);
}

/** An interval's months, days and seconds, where each may be left out for none. */
type Amounts = (Expr | undefined)[];

/** The amounts of a fixed interval, or of a multiple or a sum of such. */
function amountsOf(interval: Expr): Amounts | undefined {
  const fixed = readInterval(fixedText(interval) ?? "");
  if (fixed) {
    const { months, days, seconds } = fixed;
    const clock = seconds.eq(0) ? undefined : literal("decimal", seconds.toFixed());
    return [months ? integer(months) : undefined, days ? integer(days) : undefined, clock];
  }
  const [left, right] = interval.args;
  const first = interval.kind === "call" && left && right && amountsOf(left);
  if (!first || !right) return undefined;
  if (isCall(interval, ON_INTERVALS.multiply.name)) {
    const isWhole = isInteger(right) || right.type === "whole";
    if (!isWhole && (first[0] || first[1])) return undefined;
    return first.map((amount) => amount && multiplied(amount, right));
  }
  const isMinus = isCall(interval, ON_INTERVALS.subtract.name);
  const second = (isMinus || isCall(interval, ON_INTERVALS.add.name)) && amountsOf(right);
  if (!second) return undefined;
  return first.map((amount, index) => {
    const other = second[index] && (isMinus ? negative(second[index]) : second[index]);
    return amount && other ? sum(amount, other) : (amount ?? other);
  });
}

function multiplied(amount: Expr, factor: Expr): Expr {
  const [a, b] = [fixedText(amount), factor.type === "float" ? undefined : fixedText(factor)];
  return a && b ? literal(amount.type, new Big(a).times(b).toFixed()) : times(amount, factor);
}

function measuredAmounts(interval: Expr): Amounts {
  const part = (name: string, size: number): Expr =>
    times(intervalPart(interval, name), integer(size));
  const months = interval.isDifference ? undefined : sum(part("year", 12), part("month", 1));
  return [
    months,
    part("day", 1),
    sum(sum(part("hour", 3600), part("minute", 60)), part("second", 1)),
  ];
}

/** As in Postgres: months and then days go by the zone's clocks, and seconds as they pass. */
function shifted(start: Expr, interval: Expr, zone: string): Expr {
  const { storedIn } = start;
  let time = start.type === "date" ? localTime(start, zone) : start;
  const isZoned = time.type === "instant" && zone !== "UTC";
  const amounts = amountsOf(interval) ?? (isZoned ? measuredAmounts(interval) : undefined);
  if (!amounts)
    return call(addInterval, time.type, [time, interval], { storedIn, quotient: false });

  for (const [index, op] of [addMonths, addDays, addSeconds].entries()) {
    const amount = amounts[index];
    if (!amount || fixedText(amount) === "0") continue;
    const isFixed =
      time.kind === "literal" || (time.apart === "month" && amount.kind === "literal");
    const apart = op === addMonths && isFixed ? "month" : undefined;
    const facts = { storedIn, apart, quotient: false } as const;
    if (!isZoned || op === addSeconds) {
      time = call(op, time.type, [time, amount], facts);
      continue;
    }
    const local = call(op, "timestamp", [localTime(time, zone), amount], facts);
    const moved = instantAt(local, zone, storedIn);
    time =
      amount.kind === "literal" ? moved : call(unlessZero, time.type, [amount, time, moved], facts);
  }
  return time;
}
