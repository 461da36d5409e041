import { refuse } from "../../base/errors.ts";
import type { Calculation, Plan } from "../../plan/schema.ts";
import { BUCKETS, type CalculationFn } from "../../plan/vocabulary.ts";
import { aNumber, widest } from "../operators/coercion.ts";
import { define } from "../operators/table.ts";
import { isWithheld } from "../passes/field-rules.ts";
import { call } from "../tree/build.ts";
import type { Term } from "../tree/query.ts";
import type { Expr } from "../tree/tree.ts";
import { NUMBERS, TIMES } from "../tree/types.ts";
import type { Outputs } from "./outputs.ts";

/* What the Worker works out from a plan's rows, once protection has had its say. */

/** A calculation as a node without SQL, so that the field rules see what it uses. */
const calculated = define({ name: "calculated", use: "plain" });

const OF_TWO: CalculationFn[] = ["ratio", "percent", "difference", "add"];
const IN_TIME: CalculationFn[] = ["running_total", "change", "percent_change", "moving_average"];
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
  const operands = calculation.of.map((name) => aNumber(outputs.find(name), fn));
  const of = calculation.of.map((name) => outputs.column(name).term);
  const along = IN_TIME.includes(fn) ? timeGroup(fn, outputs.terms, groups) : undefined;
  const per =
    along === undefined
      ? (calculation.per ?? []).map((name) => groupNamed(name, outputs, groups))
      : groups.filter((group) => group !== along);
  const value = resultOf(fn, operands);
  outputs.show(as, {
    role: "calculation",
    value,
    calculation: { fn, of, per, along, n, ascending: dir === "asc" },
  });
}

/** Adds a measure of `compare` as its four outputs: in each period, and the change between them. */
export function addCompared(name: string, current: Term, before: Term, outputs: Outputs): void {
  if (!NUMBERS.includes(current.value.type) || isWithheld(current.value)) {
    refuse(
      "INVALID_ARGUMENTS",
      `${name} is not a number that can be shown, so it has no change between periods.`,
      "Ask for it in a plan without compare.",
    );
  }
  const of = [outputs.show(name, current), outputs.show(`${name}_before`, before)];
  const add = (suffix: string, value: Expr, fn: "difference" | "percent_difference"): void => {
    outputs.show(name + suffix, { role: "calculation", value, calculation: { fn, of, per: [] } });
  };
  add("_change", resultOf("difference", [current.value]), "difference");
  add("_percent_change", resultOf("percent", [current.value]), "percent_difference");
}

function resultOf(fn: CalculationFn, operands: Expr[]): Expr {
  if (fn === "rank") return call(calculated, "bigint", operands, { quotient: false });
  const type = widest(operands);
  const [unit, ...otherUnits] = new Set(operands.map((operand) => operand.unit));
  if (DIVIDE.includes(fn)) {
    const facts = { quotient: true, unit: fn === "moving_average" ? unit : undefined };
    return call(calculated, type === "float" ? type : "decimal", operands, facts);
  }
  return call(calculated, type, operands, { unit: otherUnits.length === 0 ? unit : undefined });
}

/** The group whose empty buckets `fill` adds. */
export function filledGroup(terms: Term[]): number {
  const [fill, another] = timeBuckets(terms);
  if (fill !== undefined && another === undefined) return fill;
  refuse(
    "INVALID_ARGUMENTS",
    "fill needs exactly one group that is a time bucket.",
    'Group once by a date or timestamp, such as {"field": "…", "by": "month"}.',
  );
}

/** The groups that are time buckets, finest first. */
function timeBuckets(terms: Term[]): number[] {
  return BUCKETS.flatMap((each) =>
    terms.flatMap(({ bucket }, index) => (bucket === each ? index : [])),
  );
}

/** The finest time bucket, or else a date that is grouped as it stands. */
function timeGroup(fn: CalculationFn, terms: Term[], groups: number[]): number {
  const isVisibleTime = (term?: Term): boolean =>
    !!term && TIMES.includes(term.value.type) && !isWithheld(term.value);
  return (
    timeBuckets(terms)[0] ??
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
