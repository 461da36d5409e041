import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Value } from "../base/value.ts";
import { plural } from "../base/words.ts";
import { BarChart } from "./bar-chart.tsx";
import { approximate, type Column, indexesOf, isMeasure, type Rows, titleOf } from "./column.ts";
import { LineChart } from "./line-chart.tsx";
import { timeSeriesOf } from "./time-series.ts";
import { Exact, Prose, textOf } from "./value.tsx";

const MAX_NUMBERS = 8;
const MAX_CHARTS = 4;
const MAX_BARS = 30;

export type ChartKind = "number" | "line" | "bar";

export interface ChartedRows extends Rows {
  /** The question has other rows than these. */
  isPartial: boolean;
}

/** The kinds that can show these rows truthfully, the best first. One row of several is never a big number. */
export function suitableCharts({ columns, rows, isPartial }: ChartedRows): ChartKind[] {
  const [measure] = indexesOf(columns, isMeasure);
  if (measure === undefined || rows.length === 0) return [];
  if (rows.length === 1) return !isPartial && columns.length <= MAX_NUMBERS ? ["number"] : [];
  if (!columns.some(({ isKey }) => isKey)) return [];
  return timeSeriesOf({ columns, rows }, measure) ? ["line", "bar"] : ["bar"];
}

interface Props extends ChartedRows {
  kind: ChartKind;
}

/** A chart for each measure, since their scales differ. */
export function AnswerCharts(props: Props): JSX.Element {
  const { kind, columns } = props;
  if (kind === "number") return <Numbers {...props} />;
  const measures = indexesOf(columns, isMeasure);
  const undrawn = measures.length - MAX_CHARTS;
  return (
    <div class="charts">
      {measures.slice(0, MAX_CHARTS).map((measure) => (
        <MeasureChart {...props} measure={measure} />
      ))}
      {undrawn > 0 && <p class="muted small">The table has {plural(undrawn, "more measure")}.</p>}
    </div>
  );
}

function MeasureChart(props: Props & { measure: number }): JSX.Element {
  const { kind, columns, rows, isPartial, measure } = props;
  const column = columns[measure];
  const title = column && <ColumnTitle column={column} />;
  const lines = kind === "line" && timeSeriesOf(props, measure);
  if (lines) {
    const caveat = isPartial ? "Partial: a gap may be a row that is not here" : undefined;
    return <LineChart title={title} caveat={caveat} {...lines} />;
  }

  const bars = rows.slice(0, MAX_BARS).map((row) => ({
    label: keysOf(columns, row),
    value: approximate(row[measure]) ?? 0,
    text: <Exact value={row[measure] ?? null} />,
  }));
  const isCut = isPartial || rows.length > MAX_BARS;
  const caveat = isCut ? `Partial: ${plural(bars.length, "row")} only` : undefined;
  return <BarChart title={title} caveat={caveat} bars={bars} />;
}

function Numbers({ columns, rows: [row = []] }: Rows): JSX.Element {
  return (
    <dl class="numbers">
      {columns.map((column, index) => (
        <div class={isMeasure(column) ? "quantity" : undefined}>
          <dt>
            <ColumnTitle column={column} />
          </dt>
          <dd>
            {isMeasure(column) ? inThousands(row[index]) : <Exact value={row[index] ?? null} />}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** The gaps between thousands are margins and not characters, so a copy of it is the exact value. */
function inThousands(value: Value = null): Child {
  const [, sign, whole, fraction] = /^(-?)(\d{5,})(\.\d+)?$/.exec(textOf(value)) ?? [];
  if (!whole) return <Exact value={value} />;
  const leading = whole.length % 3 || 3;
  const groups = [sign + whole.slice(0, leading), ...(whole.slice(leading).match(/.../g) ?? [])];
  return (
    <bdi class="exact thousands">
      {groups.map((digits) => (
        <span>{digits}</span>
      ))}
      {fraction}
    </bdi>
  );
}

export function ColumnTitle({ column }: { column: Column }): JSX.Element {
  return (
    <>
      <Prose text={titleOf(column)} />
      {column.means && (
        <span class="means">
          {" "}
          <Prose text={column.means} />
        </span>
      )}
    </>
  );
}

function keysOf(columns: Column[], row: Value[]): Child[] {
  return indexesOf(columns, ({ isKey }) => isKey).flatMap((index, place) => [
    place > 0 && " · ",
    <Exact value={row[index] ?? null} />,
  ]);
}
