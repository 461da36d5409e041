import { refuse } from "../../base/errors.ts";
import { PLAN_LIMITS } from "../limits.ts";
import { resolveFormula } from "./formula.ts";
import { requireCount } from "./functions.ts";
import { DAY_SECONDS, withoutMonths } from "./interval.ts";
import { call, literal, unsupported } from "./nodes.ts";
import type { Formula, Step } from "./schema.ts";
import type { Names } from "./tables.ts";
import type { Block, Facts, Node } from "./tree.ts";
import { alike, cast, NUMBERS, requireType, TIMES, typed, widest } from "./types.ts";

/** A step whose rows are evenly spaced numbers or times, from a first to a last. */
export function resolveSeries(step: Step, series: Formula[], names: Names, alias: string): Block {
  const { as: _, series: __, ...rest } = step;
  if (names.outer || Object.values(rest).some((value) => value !== undefined)) {
    refuse("INVALID_ARGUMENTS", "A series is a step of its own.", "Read it in a later step.");
  }
  requireCount("series", series, 2, 3);
  const of = series.map((formula) => resolveFormula(formula, { names }));
  const ends = alike(of.slice(0, 2));
  const isTime = TIMES.includes(widest(ends));
  const stride = typed(of[2] ?? literal("int", 1), isTime ? "interval" : "int");
  const size = strideSize(stride, isTime);
  const longest = literal("float", Math.abs(size) * PLAN_LIMITS.seriesSteps);
  const term = isTime ? timeSeries(ends, stride, longest) : numberSeries(ends, stride, longest);
  return {
    ...{ alias, tables: [], where: [], having: [], terms: [term], names: ["value"] },
    order: [{ by: 0, descending: size < 0 }],
    isDistinct: false,
    isSummary: true,
    isUniqueBy: (terms) => terms.length > 0,
  };
}

/** In seconds, if it is an interval. */
function strideSize(stride: Node, isTime: boolean): number {
  const whole = withoutMonths(requireType(stride, isTime ? ["interval"] : NUMBERS, "a series"));
  const size = whole.kind === "literal" ? Number(whole.value) : 0;
  const isMixed = stride.kind === "literal" && stride.months && stride.value !== "0";
  if (size !== 0 && !isMixed) return size;
  return unsupported("That step of a series", "Give a fixed number, or an interval of one unit.");
}

function numberSeries(ends: Node[], stride: Node, longest: Node): Node {
  const parts = [...ends, stride].map((node) =>
    requireType(node, NUMBERS.slice(0, -1), "a series"),
  );
  const decimals = parts.map((node) => cast(node, "decimal"));
  return call("series_of_numbers", widest(parts), [...decimals, longest]);
}

function timeSeries(ends: Node[], stride: Node, longest: Node): Node {
  const { value = null, months = 0 } = stride.kind === "literal" ? stride : {};
  const isDaily = Math.abs(Number(value)) >= DAY_SECONDS;
  const apart: Facts["apart"] = months ? "month" : isDaily ? "day" : undefined;
  const times = ends.map((end) => cast(end, "timestamp"));
  const of = [...times, literal("int", months), literal("decimal", value), longest];
  // Between two dates, Postgres counts in instants.
  return call("series_of_times", widest(ends) === "timestamp" ? "timestamp" : "instant", of, {
    apart,
  });
}
