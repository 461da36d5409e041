import type { JSX } from "hono/jsx/jsx-runtime";
import { Figure, type FigureProps } from "./figure.tsx";
import { percent, type Scale, scaleOf, tickText } from "./scale.ts";
import { Prose } from "./value.tsx";

/** As many as the stylesheet has colours. */
export const MAX_SERIES = 6;
const MAX_DOTS = 26;
/** The share of the width that each character of a label on the time axis needs. */
const ROOM_PER_CHARACTER = 0.021;

export interface Point {
  atMs: number;
  /** The time, exactly. */
  label: string;
  /** A shorter label, for the axis. */
  tick?: string;
  /** Null leaves a gap in the line. */
  value: number | null;
  /** The value, exactly. */
  text: string;
}

export interface Series {
  name: string;
  points: Point[];
}

interface LineChartProps extends FigureProps {
  series: Series[];
  limit?: number;
  /** The length of a period. The line breaks where one has no point. */
  stepMs?: number;
}

/** Where a time and a value lie, from 0 to 1, from the left and from the top. */
interface Axes {
  x(atMs: number): number;
  y(value: number): number;
}

/** One time, with the point that each line has there, by the line's index. */
interface Moment {
  x: number;
  label: string;
  tick: string;
  points: Map<number, Point>;
}

/** Values over time, spaced by time, so that a missing period shows as one. */
export function LineChart(props: LineChartProps): JSX.Element {
  const { series, limit, stepMs = Infinity, title, caveat } = props;
  const points = series.flatMap((one) => one.points).sort(byTime);
  const scale = scaleOf([limit ?? 0, ...points.map((point) => point.value ?? 0)]);
  const startMs = points[0]?.atMs ?? 0;
  const spanMs = (points.at(-1)?.atMs ?? 0) - startMs;
  const axes: Axes = {
    x: (atMs) => (spanMs ? (atMs - startMs) / spanMs : 0.5),
    y: (value) => 1 - scale.place(value),
  };
  const moments = momentsOf(series, axes);

  return (
    <Figure title={title} caveat={caveat}>
      {series.length > 1 && (
        <ul class="legend">
          {series.map(({ name }, index) => (
            <li class={`swatch series-${index}`}>
              <Prose text={name} />
            </li>
          ))}
        </ul>
      )}
      <div class="plot">
        <svg aria-hidden="true">
          <Grid scale={scale} axes={axes} />
          {limit !== undefined && <Limit limit={limit} axes={axes} />}
          <TimeAxis moments={moments} />
          {series.map(({ points }, index) => (
            <g class={`line series-${index}`}>
              <Line
                runs={runsOf(points, stepMs, axes)}
                floor={series.length === 1 ? axes.y(0) : undefined}
              />
            </g>
          ))}
        </svg>
        <Readouts moments={moments} series={series} axes={axes} />
      </div>
    </Figure>
  );
}

function byTime(a: Point, b: Point): number {
  return a.atMs - b.atMs;
}

function momentsOf(series: Series[], axes: Axes): Moment[] {
  const moments = new Map<number, Moment>();
  for (const [index, { points }] of series.entries()) {
    for (const point of points) {
      const { atMs, label, tick = label } = point;
      const moment = moments.get(atMs) ?? { x: axes.x(atMs), label, tick, points: new Map() };
      moments.set(atMs, moment);
      moment.points.set(index, point);
    }
  }
  return [...moments.values()].sort((a, b) => a.x - b.x);
}

function Grid({ scale, axes }: { scale: Scale; axes: Axes }): JSX.Element {
  return (
    <g class="grid">
      {scale.ticks.map((tick) => (
        <g class={tick === 0 ? "zero" : undefined}>
          <line x2="100%" y1={percent(axes.y(tick))} y2={percent(axes.y(tick))} />
          <text x="-10" y={percent(axes.y(tick))} dy="4" text-anchor="end">
            {tickText(tick)}
          </text>
        </g>
      ))}
    </g>
  );
}

function Limit({ limit, axes }: { limit: number; axes: Axes }): JSX.Element {
  const y = percent(axes.y(limit));
  return (
    <g class="limit">
      <line x2="100%" y1={y} y2={y} />
      <text y={y} dy="-6">
        Limit {limit.toLocaleString("en-US")}
      </text>
    </g>
  );
}

/** As many labels as have room. The stylesheet hides every other one where the chart is narrow. */
function TimeAxis({ moments }: { moments: Moment[] }): JSX.Element {
  const labelled: Moment[] = [];
  for (const moment of moments) {
    const room = Math.max(6, moment.tick.length) * ROOM_PER_CHARACTER;
    if (moment.x - (labelled.at(-1)?.x ?? -1) >= room) labelled.push(moment);
  }
  return (
    <g class={labelled.length > 2 ? "times many" : "times"}>
      {labelled.map(({ x, tick }) => (
        <text
          x={percent(x)}
          y="100%"
          dy="22"
          text-anchor={x > 0.95 ? "end" : "middle"}
          dx={x > 0.95 ? 8 : undefined}
        >
          {tick}
        </text>
      ))}
    </g>
  );
}

/** One unbroken stretch of a line, in the coordinates of `Axes`. */
type Run = { x: number; y: number }[];

function runsOf(points: Point[], stepMs: number, axes: Axes): Run[] {
  const runs: Run[] = [];
  let previous: Point | undefined;
  for (const point of points.toSorted(byTime)) {
    if (point.value !== null) {
      // Months and days vary in length, so only a gap of one and a half periods breaks the line.
      const isJoined =
        previous && previous.value !== null && point.atMs - previous.atMs < stepMs * 1.5;
      if (!isJoined) runs.push([]);
      runs.at(-1)?.push({ x: axes.x(point.atMs), y: axes.y(point.value) });
    }
    previous = point;
  }
  return runs;
}

/** With a `floor`, the area down to it is shaded. */
function Line({ runs, floor }: { runs: Run[]; floor?: number }): JSX.Element {
  const path = (run: Run): string =>
    `M${run.map(({ x, y }) => `${(x * 100).toFixed(2)} ${(y * 100).toFixed(2)}`).join("L")}`;
  const area = (run: Run, y: number): string =>
    path([...run, { x: run.at(-1)?.x ?? 0, y }, { x: run[0]?.x ?? 0, y }]);
  const isDense = runs.flat().length > MAX_DOTS;
  const dots = runs.filter((run) => !isDense || run.length === 1).flat();
  return (
    <>
      {/* A path takes no percentages, so it has a box that is stretched over the plot. */}
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        {floor !== undefined && (
          <path class="area" d={runs.map((run) => area(run, floor)).join("")} />
        )}
        <path class="stroke" d={runs.map(path).join("")} />
      </svg>
      {dots.map(({ x, y }) => (
        <circle class="dot" cx={percent(x)} cy={percent(y)} r={isDense ? 2 : 3} />
      ))}
    </>
  );
}

/** Each time has a strip of the plot. Hover or focus there shows its exact values, with no script. */
function Readouts(props: { moments: Moment[]; series: Series[]; axes: Axes }): JSX.Element {
  const { moments, series, axes } = props;
  return (
    <ol class="moments">
      {moments.map(({ x, label, points }, index) => {
        const left = (x + (moments[index - 1]?.x ?? -0.04)) / 2;
        const right = (x + (moments[index + 1]?.x ?? 1.04)) / 2;
        return (
          <li tabindex={index === 0 ? 0 : -1}>
            <svg aria-hidden="true">
              <rect x={percent(left)} width={percent(right - left)} height="100%" />
              <line x1={percent(x)} x2={percent(x)} y2="100%" />
              {[...points].map(
                ([line, { value }]) =>
                  value !== null && (
                    <circle
                      class={`series-${line}`}
                      cx={percent(x)}
                      cy={percent(axes.y(value))}
                      r="5"
                    />
                  ),
              )}
            </svg>
            <div
              class={`readout ${x < 0.5 ? "early" : "late"} at-${Math.min(19, Math.floor(x * 20))}`}
            >
              <strong>{label}</strong>
              {[...points].map(([line, { text }]) => (
                <p>
                  <span class={`swatch series-${line}`}>
                    <Prose text={series[line]?.name ?? ""} />
                  </span>{" "}
                  <span class="exact">{text}</span>
                </p>
              ))}
            </div>
          </li>
        );
      })}
    </ol>
  );
}
