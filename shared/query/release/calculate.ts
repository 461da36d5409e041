import Big from "big.js";
import { present } from "../../base/assert.ts";
import type { Value } from "../../base/value.ts";
import type { Calculation, Term } from "../tree/query.ts";
import { shownType } from "../tree/types.ts";
import { numberOf, partition, type Row, rounded, sortRows } from "./row.ts";

/** A number, or NULL. */
type Maybe = Big | undefined;

/** Its own settings, so that a quotient keeps far more digits than an answer shows. */
const Exact = Big();
Exact.DP = 40;

/** Works out each calculated term for every row, in the plan's order. */
export function calculateRows(rows: Row[], terms: Term[]): void {
  for (const [index, term] of terms.entries()) {
    const { calculation } = term;
    if (!calculation) continue;
    const decimals = decimalsOf(rows, calculation.of);
    for (const part of partition(rows, calculation.per, terms)) {
      for (const row of part) row.values[index] = null;
      const series = inOrder(part, calculation, terms);
      const results = calculate(series, calculation, terms);
      for (const [place, row] of series.slice(0, usableLength(series, calculation)).entries()) {
        row.values[index] = outputValue(results[place], term, decimals);
      }
    }
  }
}

/** To pass over NaN or an infinity would make a total wrong, so from there on it is NULL. */
function usableLength(rows: Row[], { fn, of: [term = 0] }: Calculation): number {
  const first = rows.findIndex(({ values }) => values[term] !== null && !numberOf(values[term]));
  if (first >= 0 && (fn === "share" || fn === "percent_share")) return 0;
  return first >= 0 && (fn === "running_total" || fn === "moving_average") ? first : rows.length;
}

/** A row without a time has no place in a series. */
function inOrder(rows: Row[], { along, fn, of, ascending }: Calculation, terms: Term[]): Row[] {
  const term = fn === "rank" ? of[0] : along;
  if (term === undefined) return rows;
  const placed = rows.filter((row) => row.values[term] !== null);
  return sortRows(placed, [{ by: term, descending: fn === "rank" && !ascending }], terms);
}

function calculate(rows: Row[], { fn, of, n = 1 }: Calculation, terms: Term[]): Maybe[] {
  const [first = [], second = []] = of.map((term) => rows.map((row) => numberOf(row.values[term])));
  const pairs = (others: Maybe[], combine: (a: Big, b: Big) => Maybe): Maybe[] =>
    first.map((a, place) => {
      const b = others[place];
      return a && b && combine(a, b);
    });
  const previous = [undefined, ...first];
  const percentOff = (a: Big, b: Big): Maybe => divide(a.minus(b).times(100), b);

  switch (fn) {
    case "ratio":
      return pairs(second, divide);
    case "percent":
      return pairs(second, (a, b) => divide(a.times(100), b));
    case "difference":
      return pairs(second, (a, b) => a.minus(b));
    case "add":
      return pairs(second, (a, b) => a.plus(b));
    case "percent_difference":
      return pairs(second, percentOff);
    case "change":
      return pairs(previous, (a, b) => a.minus(b));
    case "percent_change":
      return pairs(previous, percentOff);
    case "share":
    case "percent_share": {
      const whole = fn === "share" ? 1 : 100;
      const total = runningTotals(first).at(-1)?.sum;
      return first.map((value) => value && total && divide(value.times(whole), total));
    }
    case "running_total":
      return runningTotals(first).map(({ sum, count }) => (count > 0 ? sum : undefined));
    case "moving_average":
      return runningTotals(first).map(({ sum, count }, place, totals) => {
        const dropped = totals[place - n] ?? { sum: 0, count: 0 };
        return divide(sum.minus(dropped.sum), new Big(count - dropped.count));
      });
    case "rank":
      return ranks(rows, present(of[0], "a term to rank"), terms);
  }
}

function divide(a: Big, b: Big): Maybe {
  return b.eq(0) ? undefined : new Exact(a).div(b);
}

/** As in SQL, NULLs are passed over. */
function runningTotals(values: Maybe[]): { sum: Big; count: number }[] {
  let total = { sum: new Big(0), count: 0 };
  return values.map((value) => {
    if (value) total = { sum: total.sum.plus(value), count: total.count + 1 };
    return total;
  });
}

/** Rows that show the same value share a rank, and leave a gap after it. */
function ranks(sorted: Row[], index: number, terms: Term[]): Big[] {
  const firstPlaces = new Map<string, number>();
  return sorted.map((row, place) => {
    const shown = rounded(row.values[index] ?? null, present(terms[index], "a term to rank"));
    const key = `${numberOf(shown) ?? shown}`;
    firstPlaces.set(key, firstPlaces.get(key) ?? place);
    return new Big((firstPlaces.get(key) ?? place) + 1);
  });
}

/** The most decimals among the inputs, so that a sum of prices is spelled like a price. */
function decimalsOf(rows: Row[], terms: number[]): number {
  const decimals = (row: Row): number[] =>
    terms.map((term) => `${row.values[term]}`.split(".")[1]?.length ?? 0);
  return rows.reduce((most, row) => Math.max(most, ...decimals(row)), 0);
}

function outputValue(number: Maybe, { value }: Term, decimals: number): Value {
  if (!number) return null;
  const [type, { quotient }] = [shownType(value), value];
  if (type === "decimal") return quotient ? number.toFixed() : number.toFixed(decimals);
  const near = number.toNumber();
  if (type === "float") return Number.isFinite(near) ? near : `${near}`;
  return Number.isSafeInteger(near) ? near + 0 : number.toFixed();
}
