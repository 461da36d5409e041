import type { Value } from "../../../../shared/base/value.ts";
import { plural } from "../../../../shared/base/words.ts";
import type { Answer } from "../../../../shared/tools/answer.ts";
import { BarChart } from "../charts/bar-chart.tsx";
import { LineChart, MAX_SERIES, type Series } from "../charts/line-chart.tsx";
import { Card } from "./card.tsx";
import type { Markup } from "./markup.ts";
import { Empty, Notice } from "./notice.tsx";
import { Table } from "./table.tsx";
import { Time } from "./time.tsx";
import { Exact, textOf } from "./value.tsx";

const MAX_CHARTS = 3;
const MAX_BARS = 30;

type Result = Pick<Answer, "columns" | "rows" | "more" | "notes" | "withheld" | "as_of">;
type Column = Answer["columns"][number];

function isNumeric({ type }: Pick<Column, "type">): boolean {
  return type === "integer" || type === "decimal" || type === "float";
}

/** A read's rows with their units, and all that the answer says of what it leaves out. */
export function AnswerTable({ answer }: { answer: Result }): Markup {
  const { columns, rows, more, notes, withheld, as_of } = answer;
  const heads = columns.map((column) => ({ name: titleOf(column), numeric: isNumeric(column) }));
  const footer = notes?.length ? notes.map((note) => <p>{note}</p>) : undefined;
  return (
    <>
      {more && <Notice tone="warn">There are more rows than this answer holds.</Notice>}
      {withheld && withheld.groups > 0 && (
        <Notice tone="warn">
          Protection left out {plural(withheld.groups, "group")}, so totals of these rows are
          partial.
        </Notice>
      )}
      <Card
        title={plural(rows.length, "row")}
        aside={as_of && <Time at={as_of} />}
        footer={footer}
        flush
      >
        {rows.length === 0 ? (
          <Empty title="No rows match" />
        ) : (
          <Table label="Answer" heads={heads}>
            {rows.map((row) => (
              <tr>
                {row.map((value, index) => (
                  <td class={heads[index]?.numeric ? "number" : undefined}>
                    <Exact value={value} />
                  </td>
                ))}
              </tr>
            ))}
          </Table>
        )}
      </Card>
    </>
  );
}

/** A chart for each measure, since their scales differ. The first `groups` columns label the rows. */
export function AnswerCharts({
  answer,
  groups,
}: {
  answer: Result;
  groups: number;
}): Markup | null {
  if (groups === 0 || answer.rows.length < 2) return null;
  const charts = answer.columns
    .flatMap((column, index) =>
      index >= groups && isNumeric(column) ? (chartOf(answer, groups, column, index) ?? []) : [],
    )
    .slice(0, MAX_CHARTS);
  return charts.length > 0 ? <Card>{charts}</Card> : null;
}

function chartOf(
  answer: Result,
  groups: number,
  column: Column,
  index: number,
): Markup | undefined {
  const title = titleOf(column);
  const series = seriesOf(answer, groups, index);
  if (series) return <LineChart title={title} series={series} />;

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
  const time = columns.findIndex(({ type }) => type === "date" || type === "timestamp");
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

function numberOf(value: Value | undefined): number | null {
  const number = Number(value ?? Number.NaN);
  return Number.isFinite(number) ? number : null;
}

function titleOf({ name, unit }: Column): string {
  return unit ? `${name} (${unit})` : name;
}
