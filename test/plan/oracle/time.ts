import type { Boundary } from "./world.ts";

/* Calendars from Date and Intl alone, sharing nothing with the code under test. */

export const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const formats = new Map<string, Intl.DateTimeFormat>();
const wallTimes = new Map<string, number>();

/** What the zone's clocks show at an instant, as if that were UTC. */
export function wallTime(instant: number, timeZone: string) {
  const key = `${instant} ${timeZone}`;
  const known = wallTimes.get(key);
  if (known !== undefined) return known;
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  formats.set(timeZone, format);
  const wall = Date.parse(`${format.format(instant).replace(" ", "T")}Z`) + (instant % 1000);
  wallTimes.set(key, wall);
  return wall;
}

/** The last instant at which the clocks show `wall`, or in a gap would have shown it. */
export function instantAt(wall: number, zone: string) {
  const guesses = [wall - DAY, wall + DAY].map((near) => wall - (wallTime(near, zone) - near));
  const right = guesses.filter((guess) => wallTime(guess, zone) === wall);
  return Math.max(...(right.length > 0 ? right : guesses));
}

export const dayOf = (wall: number) => new Date(wall).toISOString().slice(0, 10);
export const addDays = (day: string, days: number) => dayOf(Date.parse(day) + days * DAY);
export const daysBetween = (a: string, b: string) => (Date.parse(b) - Date.parse(a)) / DAY;

const MONTHS: Record<string, number> = { month: 1, quarter: 3, year: 12 };

/** The first day of a unit, moved by whole units. */
export function addUnits(start: string, unit: string, count: number) {
  if (unit === "day" || unit === "week") return addDays(start, count * (unit === "day" ? 1 : 7));
  const date = new Date(start);
  date.setUTCMonth(date.getUTCMonth() + count * (MONTHS[unit.replace("fiscal_", "")] ?? 0));
  return dayOf(date.getTime());
}

export function unitStart(day: string, unit: string, boundary: Boundary) {
  const firstMonth = unit.startsWith("fiscal_") ? boundary.fiscalMonth - 1 : 0;
  const begins = (date: Date) => {
    if (unit === "day") return true;
    if (unit === "week") return date.getUTCDay() === (boundary.sundays ? 0 : 1);
    const months = MONTHS[unit.replace("fiscal_", "")] ?? 0;
    return date.getUTCDate() === 1 && (date.getUTCMonth() + 12 - firstMonth) % months === 0;
  };
  let start = Date.parse(day);
  while (!begins(new Date(start))) start -= DAY;
  return dayOf(start);
}

/** A named window of whole units as its first day and the day after its last, `back` windows ago. */
export function windowDays(name: string, today: string, boundary: Boundary, back = 0) {
  const spelled = { today: "this_day", yesterday: "previous_day" }[name] ?? name;
  const [, which, n = "1", unit = ""] = /^([a-z]+)_(?:(\d+)_)?(.+?)s?$/.exec(spelled) ?? [];
  const size = Number(n);
  const first = (which === "previous" ? -1 : which === "last" ? 1 - size : 0) - back * size;
  const start = unitStart(today, unit, boundary);
  return [addUnits(start, unit, first), addUnits(start, unit, first + size)] as const;
}
