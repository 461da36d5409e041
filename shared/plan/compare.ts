import { refuse } from "../base/errors.ts";
import { quote } from "../base/words.ts";
import { earlierBy, type Period, periodInWords, precedingPeriod } from "./calendar.ts";
import type { Fields } from "./fields.ts";
import { narrowed, type ResolvedMeasure } from "./measures.ts";
import { requireTime, requireUse, requireVisible } from "./operand.ts";
import type { Outputs } from "./outputs.ts";
import { isNumeric, numericType, type Predicate } from "./query.ts";
import type { Plan } from "./schema.ts";
import { during, periodFor, type Timing } from "./time-filter.ts";

/** The tests for a comparison's two periods. */
export interface Periods {
  current: Predicate;
  before: Predicate;
}

export function resolvePeriods(
  { field, window, to }: NonNullable<Plan["compare"]>,
  fields: Fields,
  timing: Timing,
): Periods {
  const { zone } = timing.clock;
  const operand = requireVisible(requireUse(fields.find(field), "filter"), "compared by period");
  const current = periodFor(requireTime(operand, "compare"), window, timing);
  const earlier = (): Period => {
    const name = typeof to === "string" ? to.trim().toLowerCase() : undefined;
    if (name === "preceding_period") return precedingPeriod(current, zone);
    if (name === "same_period_last_year") return earlierBy(current, { months: 12 });
    if (name === undefined) return periodFor(operand, to, timing);
    refuse(
      "INVALID_ARGUMENTS",
      `compare cannot be to ${quote(to)}.`,
      "Use preceding_period, same_period_last_year or a [first, last] pair of dates.",
    );
  };
  const before = earlier();
  timing.notes.add(`Compared ${periodInWords(current, zone)} with ${periodInWords(before, zone)}.`);
  return { current: during(operand, current, zone), before: during(operand, before, zone) };
}

/** Adds a measure as its four outputs: in each period, and the change between them. */
export function addCompared(measure: ResolvedMeasure, periods: Periods, outputs: Outputs): void {
  const { name, term, unit } = measure;
  if (!isNumeric(term.type) || term.labels || term.withheld) {
    refuse(
      "INVALID_ARGUMENTS",
      `${name} is not a number that can be shown, so it has no change between periods.`,
      "Ask for it in a plan without compare.",
    );
  }
  const inPeriod = (suffix: string, period: Predicate): number =>
    outputs.show(name + suffix, { ...term, value: narrowed(term.value, period) }, { unit });
  const of = [inPeriod("", periods.current), inPeriod("_before", periods.before)];
  const change = { role: "calculation" as const, of, per: [] };
  const { type, quotient } = term;
  outputs.show(`${name}_change`, { ...change, fn: "difference", type, quotient }, { unit });
  outputs.show(`${name}_percent_change`, {
    ...change,
    fn: "percent_difference",
    type: numericType([type], true),
    quotient: true,
  });
}
