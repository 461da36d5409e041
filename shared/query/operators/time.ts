import type { Temporal } from "temporal-polyfill";
import { quote } from "../../base/words.ts";
import { planZone } from "../../base/zones.ts";
import { call, literal, unsupported } from "../tree/build.ts";
import type { Expr, Now, Operator } from "../tree/tree.ts";
import { isExact, NUMBERS } from "../tree/types.ts";
import { aNumber, aTime, oneOf } from "./coercion.ts";
import { keywordsOf, NUMBER_FORMAT, numberOnMysql, partsOfFormat, timeOnMysql } from "./formats.ts";
import { addSeconds, intervalPart, secondsBetween } from "./intervals.ts";
import { define, optionOf } from "./table.ts";
import { aText } from "./text.ts";
import { folding, instantAt, localDate, localTime, storedTime } from "./zones.ts";

/* Functions of time. They behave as in a Postgres session whose zone is the boundary's. */

const EPOCH = "1970-01-01T00:00:00Z";
const CLOCK_KEYWORD = /^(HH|MI|SS|MS|US|FF|[AP]\.?M)/;

define({ name: "now", functions: "now", arity: [0, 0], lower: ({ now }) => instant(now) });
define({ name: "today", arity: [0, 0], lower: ({ now, zone }) => localDate(instant(now), zone) });

const PARTS = new Map(
  Object.entries({
    year: "year({0})",
    decade: "(year({0}) div 10)",
    century: "((year({0}) + 99) div 100)",
    isoyear: "(yearweek({0}, 3) div 100)",
    quarter: "quarter({0})",
    // The date 0000-00-00 is in no month.
    month: "nullif(month({0}), 0)",
    week: "week({0}, 3)",
    day: "dayofmonth({0})",
    dow: "(dayofweek({0}) - 1)",
    isodow: "(weekday({0}) + 1)",
    doy: "dayofyear({0})",
    hour: "hour({0})",
    minute: "minute({0})",
    second: "(second({0}) + microsecond({0}) * 0.000001)",
  }).map(([part, mysql]) => {
    const postgres = `cast(extract(${part} from {0}) as numeric)`;
    return [part, define({ name: `part_${part}`, use: "plain", fails: false, postgres, mysql })];
  }),
);

define({
  name: "extract",
  functions: "extract date_part",
  optionAt: 0,
  arity: [1, 1],
  lower: ({ args, option, zone }) => extract(args[0], singular(option), zone),
});

type Time = Temporal.PlainDateTime;
const midnight = (time: Time): Time => time.withPlainTime();
const startOf = (format: string): string => `cast(date_format({0}, '${format}') as datetime)`;

const UNITS: Record<string, [mysql: string, fold: (time: Time) => Time, apart?: Expr["apart"]]> = {
  year: [startOf("%Y-01-01"), (time) => midnight(time).with({ month: 1, day: 1 }), "month"],
  quarter: [
    `(${startOf("%Y-01-01")} + interval (quarter({0}) - 1) quarter)`,
    (time) => midnight(time).with({ month: time.month - ((time.month - 1) % 3), day: 1 }),
    "month",
  ],
  month: [startOf("%Y-%m-01"), (time) => midnight(time).with({ day: 1 }), "month"],
  week: [
    `(${startOf("%Y-%m-%d")} - interval weekday({0}) day)`,
    (time) => midnight(time).subtract({ days: time.dayOfWeek - 1 }),
    "day",
  ],
  day: [startOf("%Y-%m-%d"), midnight, "day"],
  hour: [startOf("%Y-%m-%d %H:00:00"), (time) => time.withPlainTime({ hour: time.hour })],
  minute: [
    startOf("%Y-%m-%d %H:%i:00"),
    (time) => time.round({ smallestUnit: "minute", roundingMode: "floor" }),
  ],
  second: [
    startOf("%Y-%m-%d %H:%i:%s"),
    (time) => time.round({ smallestUnit: "second", roundingMode: "floor" }),
  ],
};

const STARTS = new Map(
  Object.entries(UNITS).map(([unit, [mysql, fold, apart]]) => {
    const op = define({
      name: `start_of_${unit}`,
      use: "plain",
      fails: false,
      isOneToOne: (input) => (unit === "day" ? !!input.apart : input.apart === unit),
      fold: folding(fold),
      postgres: `date_trunc('${unit}', {0})`,
      mysql,
    });
    return [unit, { op, apart }];
  }),
);

/**
 * Takes an instant and its local time, so that an hour which the clocks show twice stays two hours.
 */
const startOfLocalHour = define({
  name: "start_of_local_hour",
  use: "plain",
  fails: "postgres",
  postgres: "(case when isfinite({0}) then {0} - ({1} - date_trunc('hour', {1})) else {0} end)",
  mysql: "cast({0} - interval date_format({1}, '%i:%s.%f') minute_microsecond as datetime)",
});

define({
  name: "date_trunc",
  functions: "date_trunc",
  optionAt: 0,
  arity: [1, 1],
  lower: ({ args, option, zone }) =>
    truncated(aTime(args[0], "date_trunc"), singular(option), zone),
});

define({
  name: "at_time_zone",
  functions: "timezone",
  optionAt: 0,
  arity: [1, 1],
  lower({ args, option }) {
    // Postgres reads an offset's sign the other way round, and an abbreviation as a fixed offset.
    if (!/^(UTC|[a-z]+\/[a-z_/-]+)$/i.test(option)) {
      unsupported(`The zone ${quote(option)}`, "Use UTC, or a name such as Europe/Berlin.");
    }
    const time = oneOf("a timestamp", "instant", "timestamp")(args[0], "AT TIME ZONE");
    const zone = planZone(option);
    if (time.storedIn) return instantAt(storedTime(time, time.storedIn), zone);
    // Two days on one zone's clocks can be the same day on another's.
    const moved = time.type === "instant" ? localTime(time, zone) : instantAt(time, zone);
    return { ...moved, apart: undefined };
  },
});

const WITH_FORMAT = "({0}, cast({option} as text))";
const numberToChar = define({
  name: "number_to_char",
  construct: "to_char of a float, or with a sign or locale",
  postgres: `to_char${WITH_FORMAT}`,
  mysql: ([value], node) =>
    value && node.args.every(isExact) ? numberOnMysql(value, optionOf(node)) : undefined,
});
const intervalToChar = define({
  name: "interval_to_char",
  construct: "to_char of an interval",
  postgres: `to_char${WITH_FORMAT}`,
});
const onSomeDay = define({
  ...{ name: "time_as_timestamp", use: "plain", fails: false },
  postgres: "(date '2000-01-01' + {0})",
  mysql: "timestamp(date '2000-01-01', {0})",
});

const toChar: Operator = define({
  name: "to_char",
  functions: "to_char",
  optionAt: 1,
  arity: [1, 1],
  lower({ args: [value], option, zone }) {
    if (NUMBERS.includes(value.type) && NUMBER_FORMAT.test(option)) {
      return call(numberToChar, "text", [value], { option, quotient: false });
    }
    if (value.type === "interval") {
      return call(intervalToChar, "text", [value], { option: timeFormat(option), quotient: false });
    }
    const isClockOnly = keywordsOf(option).every((each) => CLOCK_KEYWORD.test(each));
    const time = clockOf(value, "to_char", isClockOnly, zone);
    return call(toChar, "text", [time], { option: timeFormat(option) });
  },
  fails: false,
  isOneToOne({ apart }, { option = "" }) {
    const has = (...keywords: string[]): boolean =>
      keywordsOf(option).some((each) => keywords.includes(each));
    // Without their zeros, January 11 and November 1 can be spelled alike.
    const spellsMonth =
      has("YYYY") && has("MM", "MON", "MONTH") && !/FM(MM|DD)(FM)?[A-Z\d]/i.test(option);
    return spellsMonth && (has("DD") ? apart !== undefined : apart === "month");
  },
  postgres: `to_char${WITH_FORMAT}`,
  mysql: ([time], node) => time && timeOnMysql(time, optionOf(node)),
});

const toDate: Operator = define({
  name: "to_date",
  functions: "to_date",
  optionAt: 1,
  arity: [1, 1],
  lower: ({ args, option }) =>
    call(toDate, "date", [aText(args[0], "to_date")], { option: timeFormat(option) }),
  postgres: `to_date${WITH_FORMAT}`,
});

/** `to_timestamp` reads text in a format, or else a number of seconds since 1970. */
const toTimestamp: Operator = define({
  name: "to_timestamp",
  functions: "to_timestamp",
  optionAt: 1,
  arity: [1, 1],
  lower({ args: [value], option, zone }) {
    const fn = toTimestamp.name;
    if (!option)
      return call(addSeconds, "instant", [literal("instant", EPOCH), aNumber(value, fn)]);
    const local = call(toTimestamp, "timestamp", [aText(value, fn)], {
      option: timeFormat(option),
    });
    return instantAt(local, zone);
  },
  postgres: `cast(to_timestamp${WITH_FORMAT} as timestamp)`,
});

define({
  name: "make_date",
  functions: "make_date",
  arity: [3, 3],
  takes: [oneOf("a whole number", "int", "bigint", "whole")],
  returns: "date",
  postgres: "make_date(cast({0} as integer), cast({1} as integer), cast({2} as integer))",
});

function instant(now: Now): Expr {
  return literal("instant", new Date(now.getTime()).toISOString().replace(/\.?0*Z$/, "Z"));
}

function singular(unit: string): string {
  return unit.trim().toLowerCase().replace(/s$/, "");
}

function timeFormat(option: string): string {
  partsOfFormat(option);
  return option;
}

/** What the zone's clocks show. A time of day will do where no date is asked for. */
function clockOf(value: Expr, fn: string, isClockOnly: boolean, zone: string): Expr {
  if (value.type === "time" && isClockOnly) return call(onSomeDay, "timestamp", [value]);
  return localTime(aTime(value, fn), zone);
}

export function extract(value: Expr, part: string, zone: string): Expr {
  if (value.type === "interval") return intervalPart(value, part);
  const fn = `extract(${part})`;
  if (part === "epoch") {
    const time = aTime(value, fn);
    return secondsBetween(
      literal(time.type === "instant" ? "instant" : "timestamp", EPOCH),
      time,
      zone,
    );
  }
  const op =
    PARTS.get(part) ??
    unsupported(`extract(${quote(part)})`, `Use epoch, ${[...PARTS.keys()].join(", ")}.`);
  const time = clockOf(value, fn, /^(hour|minute|second)$/.test(part), zone);
  const decimals = part === "second" ? 6 : 0;
  return call(op, decimals ? "decimal" : "whole", [time], { digits: 7, decimals });
}

/** The start of the unit that a time on the clocks falls in. */
export function startOfUnit(local: Expr, unit: string): Expr {
  const { op, apart } =
    STARTS.get(unit) ??
    unsupported(`date_trunc(${quote(unit)})`, `Use one of ${[...STARTS.keys()].join(", ")}.`);
  return call(op, "timestamp", [local], { apart });
}

export function truncated(time: Expr, unit: string, zone: string): Expr {
  const { type, storedIn } = time;
  if (type === "instant" && unit === "hour" && zone !== "UTC") {
    return call(startOfLocalHour, type, [time, localTime(time, zone)], { storedIn });
  }
  const clocks = type === "instant" && /^(minute|second)$/.test(unit) ? "UTC" : zone;
  const start = startOfUnit(localTime(time, clocks), unit);
  return type === "timestamp" ? start : instantAt(start, clocks, storedIn);
}
