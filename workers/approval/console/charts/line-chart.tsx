import type { Markup } from "../components/markup.ts";
import { Prose } from "../components/value.tsx";
import { percent, type Scale, scaleOf, tickText } from "./scale.ts";

/** As many as the stylesheet has colours. */
export const MAX_SERIES = 6;
const MAX_DOTS = 20;

export interface Point {
  atMs: number;
  /** The time, as the axis shows it. */
  label: string;
  /** Null leaves a gap in the line. */
  value: number | null;
  /** The value, exactly. */
  text: string;
}

export interface Series {
  name: string;
  points: Point[];
}

interface LineChartProps {
  title: string;
  series: Series[];
  limit?: number;
  /** The length of a period. The line breaks where one has no point. */
  stepMs?: number;
}

/** Values over time, spaced by time, so that a missing period shows as one. */
export function LineChart({ title, series, limit, stepMs = Infinity }: LineChartProps): Markup {
  const points = series.flatMap((one) => one.points).sort((a, b) => a.atMs - b.atMs);
  const scale = scaleOf([limit ?? 0, ...points.map((point) => point.value ?? 0)]);
  const startMs = points[0]?.atMs ?? 0;
  const spanMs = (points.at(-1)?.atMs ?? 0) - startMs;
  const across = (point: Point): number => (spanMs ? (point.atMs - startMs) / spanMs : 0.5);

  return (
    <figure class="chart stack tight">
      <figcaption>{title}</figcaption>
      <svg class="plot" role="img" aria-label={`${title}, over time`}>
        <Grid scale={scale} />
        {limit !== undefined && <Limit limit={limit} scale={scale} />}
        <TimeAxis points={points} across={across} />
        {series.map((one, index) => (
          <g class={`series-${index}`}>
            <Line series={one} scale={scale} across={across} stepMs={stepMs} />
          </g>
        ))}
      </svg>
      {series.length > 1 && (
        <ul class="legend row small">
          {series.map((one, index) => (
            <li class={`series-${index}`}>
              <Prose text={one.name} />
            </li>
          ))}
        </ul>
      )}
    </figure>
  );
}

type Across = (point: Point) => number;

function height(scale: Scale, value: number): string {
  return percent(1 - scale.place(value));
}

function Grid({ scale }: { scale: Scale }): Markup {
  return (
    <g class="grid">
      {scale.ticks.map((tick) => (
        <>
          <line x2="100%" y1={height(scale, tick)} y2={height(scale, tick)} />
          <text x="-10" y={height(scale, tick)} dy="4" text-anchor="end">
            {tickText(tick)}
          </text>
        </>
      ))}
    </g>
  );
}

function Limit({ limit, scale }: { limit: number; scale: Scale }): Markup {
  const y = height(scale, limit);
  return (
    <g class="limit">
      <line x2="100%" y1={y} y2={y} />
      <text y={y} dy="-6">
        Limit {limit.toLocaleString("en-US")}
      </text>
    </g>
  );
}

/** Labels both ends, and the point nearest the middle if it has room. */
function TimeAxis({ points, across }: { points: Point[]; across: Across }): Markup {
  const offCentre = (point: Point): number => Math.abs(across(point) - 0.5);
  const [middle] = points.toSorted((a, b) => offCentre(a) - offCentre(b));
  const labelled = [
    { anchor: "start", point: points.find((point) => across(point) === 0) },
    { anchor: "middle", point: middle && offCentre(middle) <= 0.1 ? middle : undefined },
    { anchor: "end", point: points.find((point) => across(point) === 1) },
  ];
  return (
    <g>
      {labelled.map(
        ({ anchor, point }) =>
          point && (
            <text x={percent(across(point))} y="100%" dy="22" text-anchor={anchor}>
              {point.label}
            </text>
          ),
      )}
    </g>
  );
}

function Line(props: { series: Series; scale: Scale; across: Across; stepMs: number }): Markup {
  const { series, scale, across, stepMs } = props;
  const places = series.points
    .toSorted((a, b) => a.atMs - b.atMs)
    .map((point) =>
      point.value === null
        ? undefined
        : { point, x: percent(across(point)), y: height(scale, point.value) },
    );
  const isJoined = (index: number): boolean => {
    const [from, to] = [places[index - 1], places[index]];
    // Months and days differ in length, but none by half.
    return Boolean(from && to && to.point.atMs - from.point.atMs < stepMs * 1.5);
  };
  return (
    <g class={places.length > MAX_DOTS ? "line dense" : "line"}>
      {places.map((to, index) => {
        const from = places[index - 1];
        return (
          from && to && isJoined(index) && <line x1={from.x} y1={from.y} x2={to.x} y2={to.y} />
        );
      })}
      {places.map(
        (place, index) =>
          place && (
            <circle
              cx={place.x}
              cy={place.y}
              r="3.5"
              class={isJoined(index) || isJoined(index + 1) ? undefined : "lone"}
            >
              <title>{`${series.name}, ${place.point.label}: ${place.point.text}`}</title>
            </circle>
          ),
      )}
    </g>
  );
}
