import { isTime } from "../base/value.ts";
import { approximate, indexesOf, type Rows } from "./column.ts";
import { MAX_SERIES, type Series } from "./line-chart.tsx";
import { textOf } from "./value.tsx";

const HOUR_MS = 3_600_000;

const HOURS = new Map([
  ["minute", 1 / 60],
  ["hour", 1],
  ["day", 24],
  ["week", 7 * 24],
  ["month", 30 * 24],
  ["quarter", 91 * 24],
  ["fiscal_quarter", 91 * 24],
  ["year", 365 * 24],
  ["fiscal_year", 365 * 24],
]);

export interface TimeSeries {
  series: Series[];
  /** The length of a period. */
  stepMs: number;
}

/**
 * One measure as a line for each combination of the other keys. There is none unless one key is a
 * time, the lines are few, and no line has two values at one time.
 */
export function timeSeriesOf({ columns, rows }: Rows, measure: number): TimeSeries | undefined {
  const keys = indexesOf(columns, ({ isKey }) => isKey);
  const [time] = indexesOf(columns, ({ isKey, type }) => isKey && isTime(type));
  if (time === undefined) return undefined;

  const times = rows.map((row) => textOf(row[time] ?? null));
  if (times.some((text) => Number.isNaN(Date.parse(text)))) return undefined;
  const bucket = columns[time]?.bucket ?? bucketOf(times);
  const ticks = tickFormat(times, bucket);

  const lines = new Map<string, Series>();
  for (const row of rows) {
    const others = keys.filter((key) => key !== time).map((key) => row[key] ?? null);
    const id = JSON.stringify(others);
    const name = others.map((value) => textOf(value ?? "NULL")).join(" · ");
    const line = lines.get(id) ?? { name, points: [] };
    const label = textOf(row[time] ?? null);
    const atMs = Date.parse(label);
    const value = row[measure] ?? null;
    const text = textOf(value ?? "NULL");
    line.points.push({ atMs, label, tick: ticks(atMs), value: approximate(value), text });
    lines.set(id, line);
  }
  const series = [...lines.values()];
  const repeats = ({ points }: Series): boolean =>
    new Set(points.map(({ atMs }) => atMs)).size < points.length;
  if (series.length > MAX_SERIES || series.some(repeats)) return undefined;
  return { series, stepMs: (HOURS.get(bucket) ?? 0) * HOUR_MS };
}

/** The period of a time that is grouped as it is stored. */
function bucketOf(times: string[]): string {
  if (!times.every(isWholeDay)) return "hour";
  return times.every((time) => time.slice(7, 10) === "-01") ? "month" : "day";
}

function isWholeDay(time: string): boolean {
  return /^\d{4}-\d\d-\d\d(T00:00:00Z)?$/.test(time);
}

/**
 * The shortest label that is not ambiguous. In Berlin, March starts on 28 February at 23:00 UTC, so
 * such a time is shown as an instant and not as its month.
 */
function tickFormat(times: string[], bucket: string): (atMs: number) => string {
  const format = (parts: Intl.DateTimeFormatOptions): ((atMs: number) => string) =>
    new Intl.DateTimeFormat("en-US", { timeZone: "UTC", hourCycle: "h23", ...parts }).format;
  if (!times.every(isWholeDay)) {
    const instant = format({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
    return (atMs) => `${instant(atMs)}Z`;
  }
  if (bucket === "year") return format({ year: "numeric" });
  if (/month|quarter|year/.test(bucket)) return format({ month: "short", year: "numeric" });
  const inOneYear = new Set(times.map((time) => time.slice(0, 4))).size === 1;
  return format({ month: "short", day: "numeric", year: inOneYear ? undefined : "numeric" });
}
