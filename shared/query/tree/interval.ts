import Big from "big.js";

export const DAY_SECONDS = 86_400;

/** As in Postgres, the three are kept apart: a month or a day has no fixed length on a clock. */
export interface Interval {
  months: number;
  days: number;
  seconds: Big;
}

const UNITS: [name: RegExp, months: number, days: number, seconds: number][] = [
  [/^(millenni(um|a)s?|mils?)$/, 12_000, 0, 0],
  [/^(century|centuries|cent|c)$/, 1200, 0, 0],
  [/^(decades?|decs?)$/, 120, 0, 0],
  [/^(years?|yrs?|y)$/, 12, 0, 0],
  [/^(months?|mons?)$/, 1, 0, 0],
  [/^(weeks?|w)$/, 0, 7, 0],
  [/^(days?|d)$/, 0, 1, 0],
  [/^(hours?|hrs?|h)$/, 0, 0, 3600],
  [/^(minutes?|mins?|m)$/, 0, 0, 60],
  [/^(seconds?|secs?|s)$/, 0, 0, 1],
  [/^(milliseconds?|msecs?|ms)$/, 0, 0, 0.001],
  [/^(microseconds?|usecs?|us)$/, 0, 0, 0.000001],
];

const AMOUNT = /([+-]?(?:\d{1,13}(?:\.\d{1,6})?|\.\d{1,6})) ?([a-z]+),? ?/g;
const CLOCK = /(?<=^| )([+-]?)(\d{1,10}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?$/;
const ISO_8601 = /^p(?=.)(?:(\d+)y)?(?:(\d+)m)?([\d.wd]*)(?:t([\d.hms]+))?$/;

/** Reads text such as `1 year 2 days`, `3 days 04:05:06`, `1-6`, `2 weeks ago` or `PT9H`. */
export function readInterval(text: string): Interval | undefined {
  const words = text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/([+-]) /g, "$1");
  const interval = { months: 0, days: 0, seconds: new Big(0) };
  const rest = words
    .replace(/^@ ?| ago$/g, "")
    .replace(/^[+-]?[\d.]+$/, "$& s")
    .replace(/^(-?)(\d+)-(\d|1[01])$/, "$1$2 y $1$3 mon")
    // After a negative number of days, Postgres's reading of the clock depends on a setting.
    .replace(/^(\d+) (?=[+-]?\d+:)/, "$1 d ")
    .replace(ISO_8601, "0$1 y 0$2 mon $3$4")
    .replace(CLOCK, (_, sign, h, m, s = 0) => `${sign}${h} h ${sign}${m} m ${sign}${s} s`)
    .replace(AMOUNT, (whole, digits: string, name: string) => {
      const [, months, days = 0, seconds = 0] = UNITS.find(([unit]) => unit.test(name)) ?? [];
      if (months === undefined) return whole;
      const amount = new Big(digits.replace("+", ""));
      // A part of a year is rounded to months, and a part of a month is so much of 30 days.
      const wholeMonths = amount
        .times(months)
        .round(0, months > 1 ? Big.roundHalfEven : Big.roundDown);
      const allDays = months === 1 ? amount.minus(wholeMonths).times(30) : amount.times(days);
      const partDay = allDays.mod(1);
      interval.months += wholeMonths.toNumber();
      interval.days += allDays.minus(partDay).toNumber();
      interval.seconds = interval.seconds
        .plus(amount.times(seconds).round(6))
        .plus(partDay.times(DAY_SECONDS));
      return "";
    });
  if (rest !== "" || !/\d/.test(words)) return undefined;
  if (!words.endsWith(" ago")) return interval;
  return { months: 0 - interval.months, days: 0 - interval.days, seconds: interval.seconds.neg() };
}

/** The one spelling of a literal, which Postgres reads too. */
export function spellInterval({ months, days, seconds }: Interval): string {
  return `${months} mons ${days} days ${seconds.toFixed()} secs`;
}

/** Its length where intervals are compared, for which Postgres takes a month as 30 days. */
export function secondsIn({ months, days, seconds }: Interval): Big {
  return new Big(months * 30 + days).times(DAY_SECONDS).plus(seconds);
}
