import { Temporal } from "temporal-polyfill";
import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { canonicalZone, planZone } from "../../base/zones.ts";
import type { BoundarySpec } from "../../contract/schema.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { FilterValue, Scalar } from "../../plan/schema.ts";
import { readDate, readDateTime } from "../tree/literal.ts";
import type { Now } from "../tree/tree.ts";

/* Time values and windows, as ranges on the clocks of a plan's zone. */

export interface Calendar {
  zone: string;
  weekStarts: "monday" | "sunday";
  fiscalYearStarts: number;
}

/** A calendar and the present moment. A contract's fixed conditions are read without one. */
export interface Clock extends Calendar {
  now?: Now;
}

/** A date stands for the instant at which it begins. */
export type Edge = Temporal.PlainDate | Temporal.ZonedDateTime;

/** From `from`, up to but not including `until`. */
export interface Period {
  from: Edge;
  until: Edge;
  /** How far back the period before it lies, where its name says so. */
  length?: Length;
}

type Length = Partial<Record<"hours" | "days" | "weeks" | "months", number>>;

const UNITS = {
  day: { days: 1 },
  week: { weeks: 1 },
  month: { months: 1 },
  quarter: { months: 3 },
  year: { months: 12 },
  fiscal_quarter: { months: 3 },
  fiscal_year: { months: 12 },
} satisfies Record<string, Length>;
export type Unit = keyof typeof UNITS;

const UNIT = Object.keys(UNITS).join("|");
const WHOLE_UNIT = new RegExp(`^(this|previous)_(${UNIT})$`);
const UNIT_TO_DATE = new RegExp(`^(${UNIT})_to_date$`);
const SEVERAL_UNITS = /^(last|next)_([1-9]\d*)_(hour|day|week|month|quarter|year)s?$/;
const RELATIVE_DAY = /^(in )?(\d{1,5}) (day|week|month|quarter|year)s?( ago)?$/;
const NEARBY_DAYS = new Map([
  ["yesterday", -1],
  ["today", 0],
  ["tomorrow", 1],
]);

const WINDOWS_HELP =
  "Use today, yesterday, this_ or previous_ with week, month, quarter, year, fiscal_quarter or " +
  "fiscal_year, month_to_date and the like, last_N_ or next_N_ with hours, days, weeks or months " +
  `(N up to ${PLAN_LIMITS.windowUnits}), or a [first, last] pair of dates.`;

export function calendarOf(boundary: BoundarySpec, zone?: string): Calendar {
  const { timeZone, weekStarts, fiscalYearStarts } = boundary;
  return { zone: zone ? planZone(zone) : canonicalZone(timeZone), weekStarts, fiscalYearStarts };
}

export function isDay(edge: Edge): edge is Temporal.PlainDate {
  return edge instanceof Temporal.PlainDate;
}

export function instantOf(edge: Edge, zone: string): Temporal.ZonedDateTime {
  return isDay(edge) ? edge.toZonedDateTime(zone) : edge;
}

export function lengthOf(unit: Unit, count = 1): Length {
  return times(UNITS[unit], count);
}

/** The day or the instant that a value names. */
export function momentOf(value: Scalar, clock: Clock): Edge {
  const text = String(value).trim().toLowerCase();
  if (text === "now") return now(clock);
  const nearby = NEARBY_DAYS.get(text);
  if (nearby !== undefined) return today(clock).add({ days: nearby });
  const [, ahead, count, unit, ago] = RELATIVE_DAY.exec(text) ?? [];
  if (Boolean(ahead) !== Boolean(ago)) {
    return today(clock).add(lengthOf(unit as Unit, ago ? -Number(count) : Number(count)));
  }
  return (
    readDate(text) ??
    readDateTime(text, clock.zone) ??
    refuse(
      "INVALID_ARGUMENTS",
      `${quote(value)} is not a date or a time.`,
      'Use 2026-03-31, 2026-03-31T09:30:00Z, "now", "today", "30 days ago" or "in 2 weeks". ' +
        'A window such as this_month goes with the op "within".',
    )
  );
}

/** The first edge after a moment. Databases keep microseconds, so nothing lies in between. */
export function after(moment: Edge): Edge {
  return isDay(moment) ? moment.add({ days: 1 }) : moment.add({ microseconds: 1 });
}

/** A named window, a `[first, last]` pair or a `{from, until}` range, whose ends `read` reads. */
export function periodOf(value: FilterValue, clock: Clock, read: (end: Scalar) => Edge): Period {
  if (typeof value !== "object") return windowOf(value, clock);
  const ends = Array.isArray(value) ? value : [value.from, value.until];
  const [from, last] = ends.map(read);
  if (!from || !last || ends.length > 2) {
    refuse("INVALID_ARGUMENTS", "A pair has two values.", "Give [first, last].");
  }
  const until = Array.isArray(value) ? after(last) : last;
  if (
    Temporal.ZonedDateTime.compare(instantOf(from, clock.zone), instantOf(until, clock.zone)) >= 0
  ) {
    refuse(
      "INVALID_ARGUMENTS",
      `The range from ${quote(ends[0])} to ${quote(ends[1])} is empty.`,
      "Put the earlier end first.",
    );
  }
  return { from, until };
}

function windowOf(value: Scalar, clock: Clock): Period {
  const name = String(value).trim().toLowerCase().replaceAll(" ", "_");
  const nearby = NEARBY_DAYS.get(name);
  if (nearby !== undefined) return wholeUnits("day", nearby, 1, clock);

  const [, which, whole] = WHOLE_UNIT.exec(name) ?? [];
  if (whole) return wholeUnits(whole as Unit, which === "this" ? 0 : -1, 1, clock);

  const [, begun] = UNIT_TO_DATE.exec(name) ?? [];
  if (begun) return { ...wholeUnits(begun as Unit, 0, 1, clock), until: after(now(clock)) };

  const [, direction, digits, unit] = SEVERAL_UNITS.exec(name) ?? [];
  const count = Number(digits);
  if (!unit || count > PLAN_LIMITS.windowUnits) {
    refuse("INVALID_ARGUMENTS", `${quote(value)} is not a window.`, WINDOWS_HELP);
  }
  const first = direction === "last" ? 1 - count : 0;
  if (unit !== "hour") return wholeUnits(unit as Unit, first, count, clock);
  const from = hourStart(now(clock)).add({ hours: first });
  return { from, until: from.add({ hours: count }), length: { hours: count } };
}

/** `count` units, beginning `first` units after the present one. */
function wholeUnits(unit: Unit, first: number, count: number, clock: Clock): Period {
  const from = startOf(unit, today(clock), clock).add(lengthOf(unit, first));
  const length = lengthOf(unit, count);
  return { from, until: from.add(length), length };
}

function startOf(unit: Unit, day: Temporal.PlainDate, calendar: Calendar): Temporal.PlainDate {
  if (unit === "day") return day;
  if (unit === "week") {
    return day.subtract({ days: (day.dayOfWeek + (calendar.weekStarts === "monday" ? 6 : 0)) % 7 });
  }
  const { months, firstMonth } = monthsOf(unit, calendar);
  return day.with({ day: 1 }).subtract({ months: (day.month + 12 - firstMonth) % months });
}

/** How many months a unit has, and a month in which one begins. */
export function monthsOf(
  unit: Exclude<Unit, "day" | "week">,
  calendar: Calendar,
): { months: number; firstMonth: number } {
  const firstMonth = unit.startsWith("fiscal") ? calendar.fiscalYearStarts : 1;
  return { months: UNITS[unit].months, firstMonth };
}

export function hourStart(time: Temporal.ZonedDateTime): Temporal.ZonedDateTime {
  return time.subtract({
    minutes: time.minute,
    seconds: time.second,
    milliseconds: time.millisecond,
  });
}

/** The period just before: as many whole months, or else as many days, or else as much time. */
export function precedingPeriod(period: Period, zone: string): Period {
  const { from, until, length } = period;
  if (length) return earlierBy(period, length);
  if (isDay(from) && isDay(until)) {
    const largestUnit = from.day === 1 && until.day === 1 ? "months" : "days";
    return { from: from.subtract(from.until(until, { largestUnit })), until: from };
  }
  const start = instantOf(from, zone);
  return { from: start.subtract(start.until(instantOf(until, zone))), until: from };
}

export function earlierBy({ from, until }: Period, length: Length): Period {
  const end = until.subtract(length);
  // A period that ends on a day which the earlier month lacks takes in the whole of that month.
  const isCutShort = length.months !== undefined && end.day !== until.day;
  const lastDay = isDay(end) ? end : end.toPlainDate();
  return { from: from.subtract(length), until: isCutShort ? after(lastDay) : end };
}

/** A period for a reader, with both ends included where they are days. */
export function periodInWords({ from, until }: Period, zone: string): string {
  const spell = (edge: Edge): string =>
    isDay(edge) ? `${edge}` : edge.toString({ timeZoneName: "never", smallestUnit: "second" });
  const end = isDay(until) ? `through ${until.subtract({ days: 1 })}` : `until ${spell(until)}`;
  return `${spell(from)} ${end} (${zone})`;
}

function times(length: Length, count: number): Length {
  return Object.fromEntries(Object.entries(length).map(([unit, size]) => [unit, size * count]));
}

function today(clock: Clock): Temporal.PlainDate {
  return now(clock).toPlainDate();
}

function now(clock: Clock): Temporal.ZonedDateTime {
  if (!clock.now) {
    refuse(
      "INVALID_ARGUMENTS",
      "A fixed condition of the contract names a time relative to now.",
      "Ask the operator to write a date there.",
    );
  }
  return Temporal.Instant.fromEpochMilliseconds(clock.now.getTime()).toZonedDateTimeISO(clock.zone);
}
