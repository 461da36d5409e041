import Big from "big.js";
import { call, literal, unsupported } from "./nodes.ts";
import type { Node } from "./tree.ts";

export const DAY_SECONDS = 86_400;

/** Steps work in UTC, where a day is always 24 hours. Only a month has no fixed length. */
const UNITS: [name: RegExp, months: number, seconds: number][] = [
  [/^(years?|yrs?|y)$/, 12, 0],
  [/^(months?|mons?)$/, 1, 0],
  [/^(weeks?|w)$/, 0, 7 * DAY_SECONDS],
  [/^(days?|d)$/, 0, DAY_SECONDS],
  [/^(hours?|hrs?|h)$/, 0, 3600],
  [/^(minutes?|mins?|m)$/, 0, 60],
  [/^(seconds?|secs?|s)$/, 0, 1],
];

const AMOUNT = /([+-]?\d{1,9}(?:\.\d{1,6})?) ?([a-z]+) ?/g;
const CLOCK = /(?<=^| )(\d{1,4}):([0-5]\d)(?::([0-5]\d))?$/;

/** Reads text such as `1 year 2 days`. */
export function intervalOf(text: string): Node {
  const words = text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/([+-]) /g, "$1");
  let months = 0;
  let seconds = new Big(0);
  const sizes: number[] = [];
  const rest = words
    .replace(/^\d+$/, "$& s")
    .replace(CLOCK, "$1 h $2 m 0$3 s")
    .replace(AMOUNT, (whole, digits: string, name: string) => {
      const unit = UNITS.find(([pattern]) => pattern.test(name));
      if (!unit || (unit[1] > 0 && digits.includes("."))) return whole;
      sizes.push(unit[2]);
      months += Number(digits) * unit[1];
      seconds = seconds.plus(new Big(digits.replace("+", "")).times(unit[2]));
      return "";
    });
  if (rest !== "" || words === "") {
    unsupported("That spelling of an interval", "Write it as '3 months' or '1 day 12 hours'.");
  }
  const isHours = sizes.every((size) => size < DAY_SECONDS) && seconds.abs().lt(DAY_SECONDS);
  const isDays = sizes.every((size) => size >= DAY_SECONDS) && !words.includes(".");
  const isDifference = months === 0 && (isHours || isDays);
  return { ...literal("interval", seconds.toFixed(), months), isDifference };
}

/** The sum or difference of two fixed intervals, of which one has months. */
export function fixedSum(left: Node, right: Node, sign: number): Node | undefined {
  if (left.kind !== "literal" || right.kind !== "literal") return undefined;
  if (left.value === null || right.value === null || !(left.months || right.months))
    return undefined;
  const seconds = new Big(String(right.value)).times(sign).plus(String(left.value));
  return literal("interval", seconds.toFixed(), (left.months ?? 0) + sign * (right.months ?? 0));
}

/** In a comparison, Postgres takes a month for 30 days. */
export function withoutMonths(node: Node): Node {
  if (node.kind !== "literal" || !node.months) return node;
  const seconds = new Big(node.months).times(30 * DAY_SECONDS).plus(String(node.value));
  return literal("interval", seconds.toFixed());
}

/** An age as an interval like any other. */
export function withoutAge(node: Node): Node {
  return node.type === "age"
    ? call("age_in_seconds", "interval", node.of, { hasMonths: true })
    : node;
}
