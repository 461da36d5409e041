import Big from "big.js";

export const DAY_SECONDS = 86_400;

/** As in Postgres, the three are kept apart: a month or a day has no fixed length on a clock. */
export interface Interval {
  months: number;
  days: number;
  seconds: Big;
}

const UNITS: [name: RegExp, months: number, days: number, seconds: number][] = [
  [/^(years?|yrs?|y)$/, 12, 0, 0],
  [/^(months?|mons?)$/, 1, 0, 0],
  [/^(weeks?|w)$/, 0, 7, 0],
  [/^(days?|d)$/, 0, 1, 0],
  [/^(hours?|hrs?|h)$/, 0, 0, 3600],
  [/^(minutes?|mins?|m)$/, 0, 0, 60],
  [/^(seconds?|secs?|s)$/, 0, 0, 1],
];

const AMOUNT = /([+-]?\d{1,13}(?:\.\d{1,6})?) ?([a-z]+) ?/g;
const CLOCK = /(?<=^| )([+-]?)(\d{1,10}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?$/;
const ISO_8601 = /^p(?=.)(?:(\d+)y)?(?:(\d+)m)?([\d.wd]*)(?:t([\d.hms]+))?$/;

/** Reads text such as `1 year 2 days`, `3 days 04:05:06` or `PT9H`. */
export function readInterval(text: string): Interval | undefined {
  const words = text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/([+-]) /g, "$1");
  const interval = { months: 0, days: 0, seconds: new Big(0) };
  const rest = words
    .replace(/^\d+$/, "$& s")
    .replace(ISO_8601, "0$1 y 0$2 mon $3$4")
    .replace(CLOCK, (_, sign, h, m, s = 0) => `${sign}${h} h ${sign}${m} m ${sign}${s} s`)
    .replace(AMOUNT, (whole, digits: string, name: string) => {
      const [, months, days = 0, seconds = 0] = UNITS.find(([unit]) => unit.test(name)) ?? [];
      if (months === undefined || (months > 0 && digits.includes("."))) return whole;
      const amount = new Big(digits.replace("+", ""));
      const [allDays, partDay] = [amount.times(days), amount.times(days).mod(1)];
      interval.months += amount.toNumber() * months;
      interval.days += allDays.minus(partDay).toNumber();
      interval.seconds = interval.seconds
        .plus(amount.times(seconds))
        .plus(partDay.times(DAY_SECONDS));
      return "";
    });
  return rest === "" && words !== "" ? interval : undefined;
}

/** The one spelling of a literal, which Postgres reads too. */
export function spellInterval({ months, days, seconds }: Interval): string {
  return `${months} mons ${days} days ${seconds.toFixed()} secs`;
}

/** Its length where intervals are compared, for which Postgres takes a month as 30 days. */
export function secondsIn({ months, days, seconds }: Interval): Big {
  return new Big(months * 30 + days).times(DAY_SECONDS).plus(seconds);
}
