import { refuse } from "../base/errors.ts";
import { requireNumber, requireVisible } from "./operand.ts";
import type { Outputs } from "./outputs.ts";
import { isTime, numericType, type Query, type Term } from "./query.ts";
import type { Calculation, Plan } from "./schema.ts";
import { BUCKETS, type CalculationFn } from "./vocabulary.ts";

const OF_TWO: CalculationFn[] = ["ratio", "percent", "difference", "add"];
const IN_TIME: CalculationFn[] = ["running_total", "change", "percent_change", "moving_average"];
const KEEP_UNIT: CalculationFn[] = [
  "difference",
  "add",
  "running_total",
  "change",
  "moving_average",
];
const SHARES: CalculationFn[] = ["share", "percent_share"];
const DIVIDE: CalculationFn[] = [...SHARES, "ratio", "percent", "percent_change", "moving_average"];

/** Selected fields are not groups: a series for each combination of them would be a single row. */
export function checkSeries({ select, calculate = [] }: Plan): void {
  const series = calculate.find(({ fn }) => IN_TIME.includes(fn));
  if (!select || !series) return;
  refuse(
    "INVALID_ARGUMENTS",
    `${series.fn} follows a time bucket, and does not go with select.`,
    "Use measures, and group_by with the time and whatever else starts a series of its own.",
  );
}

/** Adds one entry of `calculate` to the outputs. `groups` are the terms of `group_by`. */
export function addCalculation(calculation: Calculation, outputs: Outputs, groups: number[]): void {
  checkOptions(calculation);
  const { as, fn, n, dir } = calculation;
  const operands = calculation.of.map((name) =>
    requireNumber(requireVisible(outputs.find(name), "calculated with"), fn),
  );
  const of = calculation.of.map((name) => outputs.column(name).term);
  const along = IN_TIME.includes(fn) ? timeGroup(fn, outputs.terms, groups) : undefined;
  const per =
    along === undefined
      ? (calculation.per ?? []).map((name) => groupNamed(name, outputs, groups))
      : groups.filter((group) => group !== along);

  const divides = DIVIDE.includes(fn);
  const types = operands.map(({ value }) => value.type);
  const [unit, ...otherUnits] = new Set(operands.map((operand) => operand.unit));
  const term: Term = {
    role: "calculation",
    type: fn === "rank" ? "integer" : numericType(types, divides),
    quotient: fn !== "rank" && (divides || of.some((index) => outputs.terms[index]?.quotient)),
    fn,
    of,
    per,
    along,
    n,
    ascending: dir === "asc",
  };
  outputs.show(as, term, KEEP_UNIT.includes(fn) && otherUnits.length === 0 ? { unit } : {});
}

export function resolveFill(terms: Term[], groups: number[]): NonNullable<Query["fill"]> {
  const [fill, another] = bucketsAmong(terms, groups);
  if (fill && !another) return fill;
  refuse(
    "INVALID_ARGUMENTS",
    "fill needs exactly one group that is a time bucket.",
    'Group once by a date or timestamp, such as {"field": "…", "by": "month"}.',
  );
}

/** The groups that are time buckets, finest first. */
function bucketsAmong(terms: Term[], groups: number[]): NonNullable<Query["fill"]>[] {
  const buckets = groups.flatMap((index) => {
    const term = terms[index];
    const value = term?.role === "key" ? term.value : undefined;
    return value?.kind === "bucket" ? [{ term: index, bucket: value.bucket }] : [];
  });
  return buckets.sort((a, b) => BUCKETS.indexOf(a.bucket) - BUCKETS.indexOf(b.bucket));
}

/** The finest time bucket, or else a date that is grouped as it stands. */
function timeGroup(fn: CalculationFn, terms: Term[], groups: number[]): number {
  const isVisibleTime = (term?: Term): boolean => !!term && isTime(term.type) && !term.withheld;
  return (
    bucketsAmong(terms, groups)[0]?.term ??
    groups.find((group) => isVisibleTime(terms[group])) ??
    refuse(
      "INVALID_ARGUMENTS",
      `${fn} follows a time bucket, and the plan has none.`,
      'Group by a date or timestamp, such as {"field": "…", "by": "month"}.',
    )
  );
}

function groupNamed(name: string, outputs: Outputs, groups: number[]): number {
  const { term } = outputs.column(name);
  if (groups.includes(term)) return term;
  const names = outputs.columns.filter((column) => groups.includes(column.term)).map((c) => c.name);
  refuse(
    "INVALID_ARGUMENTS",
    `per names groups, and ${name} is not one.`,
    names.length > 0 ? `Use ${names.join(", ")}.` : "Leave per out.",
  );
}

function checkOptions({ as, fn, of, n, per, dir }: Calculation): void {
  const arity = OF_TWO.includes(fn) ? 2 : 1;
  const fault = [
    of.length !== arity && `takes ${arity === 2 ? "two names" : "one name"} in "of"`,
    fn === "moving_average" && n === undefined && "needs n, the number of rows",
    fn !== "moving_average" && n !== undefined && "takes no n",
    fn !== "rank" && !SHARES.includes(fn) && per !== undefined && "takes no per",
    fn !== "rank" && dir !== undefined && "takes no dir",
  ].find(Boolean);
  if (fault) refuse("INVALID_ARGUMENTS", `${fn} ${fault}.`, `Correct the calculation ${as}.`);
}
