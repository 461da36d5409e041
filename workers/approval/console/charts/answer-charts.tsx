import type { Value } from "../../../../shared/base/value.ts";
import { isNumeric, isTime } from "../../../../shared/base/value.ts";
import { HOUR_MS } from "../../base/services.ts";
import { type Column, type Result, titleOf } from "../components/answer-table.tsx";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Exact, textOf } from "../components/value.tsx";
import { BarChart } from "./bar-chart.tsx";
import { LineChart, MAX_SERIES, type Series } from "./line-chart.tsx";

const MAX_CHARTS = 3;
const MAX_BARS = 30;

const HOURS: Partial<Record<string, number>> = {
  hour: 1,
  day: 24,
  week: 7 * 24,
  month: 30 * 24,
  quarter: 91 * 24,
  fiscal_quarter: 91 * 24,
  year: 365 * 24,
  fiscal_year: 365 * 24,
};

/** A chart for each measure, since their scales differ. The first `groups` columns label the rows. */
export function AnswerCharts({
  answer,
  groups,
  buckets = [],
}: {
  answer: Result;
  groups: number;
  /** Each group's `by`. */
  buckets?: (string | undefined)[];
}): Markup | null {
  if (groups === 0 || answer.rows.length < 2) return null;
  const charts = answer.columns
    .flatMap((column, index) =>
      index >= groups && isNumeric(column.type)
        ? (chartOf(answer, groups, column, index, buckets) ?? [])
        : [],
    )
    .slice(0, MAX_CHARTS);
  return charts.length > 0 ? <Card>{charts}</Card> : null;
}

function chartOf(
  answer: Result,
  groups: number,
  column: Column,
  index: number,
  buckets: (string | undefined)[],
): Markup | undefined {
  const title = titleOf(column);
  const series = seriesOf(answer, groups, index);
  if (series) {
    const time = answer.columns.findIndex(({ type }) => isTime(type));
    const bucket = buckets[time] ?? bucketOf(series);
    return <LineChart title={title} series={series} stepMs={(HOURS[bucket] ?? 1) * HOUR_MS} />;
  }

  const bars = answer.rows.slice(0, MAX_BARS).map((row) => ({
    label: row.slice(0, groups).map((value, at) => [at > 0 && " · ", <Exact value={value} />]),
    value: numberOf(row[index]) ?? 0,
    text: <Exact value={row[index] ?? null} />,
  }));
  const cut = answer.rows.length > MAX_BARS ? `, the first ${MAX_BARS} rows` : "";
  return <BarChart title={title + cut} bars={bars} />;
}

/** One line for each combination of the other groups, if one group is a time and the lines are few. */
function seriesOf({ columns, rows }: Result, groups: number, index: number): Series[] | undefined {
  const time = columns.findIndex(({ type }) => isTime(type));
  if (time < 0 || time >= groups) return undefined;

  const lines = new Map<string, Series>();
  for (const row of rows) {
    const label = textOf(row[time] ?? null);
    const atMs = Date.parse(label);
    if (Number.isNaN(atMs)) return undefined;
    const others = row.slice(0, groups).filter((_, at) => at !== time);
    const key = JSON.stringify(others);
    const name = others.map((value) => textOf(value ?? "NULL")).join(" · ") || "All";
    const line = lines.get(key) ?? { name, points: [] };
    line.points.push({
      atMs,
      label,
      value: numberOf(row[index]),
      text: textOf(row[index] ?? null),
    });
    lines.set(key, line);
  }
  return lines.size <= MAX_SERIES ? [...lines.values()] : undefined;
}

/** The period of a time that is grouped as it is stored. */
function bucketOf(series: Series[]): string {
  const labels = series.flatMap(({ points }) => points.map(({ label }) => label));
  if (labels.every((label) => /^\d{4}-\d\d-01$/.test(label))) return "month";
  return labels.every((label) => /^\d{4}-\d\d-\d\d$/.test(label)) ? "day" : "hour";
}

function numberOf(value: Value | undefined): number | null {
  const number = Number(value ?? Number.NaN);
  return Number.isFinite(number) ? number : null;
}
