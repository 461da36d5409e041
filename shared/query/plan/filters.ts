import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Derivation, Filter, Plan, RowFilter } from "../../plan/schema.ts";
import {
  earlierBy,
  instantOf,
  isDay,
  momentOf,
  type Period,
  periodInWords,
  precedingPeriod,
} from "../fields/calendar.ts";
import { lowerComparison } from "../fields/comparison.ts";
import { derive } from "../fields/formula.ts";
import { keyAs } from "../fields/json-key.ts";
import { during, periodFor, type Timing } from "../fields/time-filter.ts";
import { asShownText } from "../operators/casts.ts";
import { aTime, numberLiteral } from "../operators/coercion.ts";
import { operatorNamed } from "../operators/index.ts";
import { anyOf, negated } from "../operators/logic.ts";
import { resemblance } from "../operators/resembles.ts";
import { TRUE } from "../operators/storage.ts";
import { call, linked, literal, select, subquery } from "../tree/build.ts";
import { readDecimal } from "../tree/literal.ts";
import type { Expr } from "../tree/tree.ts";
import type { Paths } from "./paths.ts";

/* What a plan says of single rows: `derive`, `where`, and the two periods of `compare`. */

export function addDerivation({ as, fn, of }: Derivation, paths: Paths, { clock }: Timing): void {
  if (paths.hasOwn(as))
    refuse("INVALID_ARGUMENTS", `${as} is a field already.`, "Derive another name.");
  const [left, right] = of.map((part): Expr => {
    if (typeof part === "number" || readDecimal(part) !== undefined) {
      return numberLiteral(part, false, "a derived value");
    }
    const isMoment = fn.endsWith("_between") && /^(now|today|\d{4}-\d\d-\d\d.*)$/i.test(part);
    const wanted = fn.endsWith("_between") ? "instant" : "decimal";
    if (!isMoment) return keyAs(paths.find(part), wanted, clock.zone);
    const moment = momentOf(part, clock);
    if (isDay(moment)) return literal("date", `${moment}`);
    return literal("instant", `${instantOf(moment, clock.zone).toInstant()}`);
  });
  if (!left || !right) refuse("INVALID_ARGUMENTS", `${fn} takes two values.`, 'Give both in "of".');
  const value = derive(fn, left, right, clock.zone);
  if (partsIn(value) > PLAN_LIMITS.derivedParts) {
    refuse(
      "TOO_LARGE",
      `${as} has more than ${PLAN_LIMITS.derivedParts} parts when it is written out.`,
      "Derive a simpler value.",
    );
  }
  paths.derived.set(as, { ...value, name: as });
}

/** Its fields, numbers and operators. The conversions that Ambit adds are not counted. */
function partsIn({ kind, args }: Expr): number {
  return kind === "field"
    ? 1
    : args.reduce((sum, arg) => sum + partsIn(arg), Number(args.length !== 1));
}

export function lowerFilters(filters: Filter[] = [], paths: Paths, timing: Timing): Expr[] {
  return filters.map((filter) => {
    if ("op" in filter || "any" in filter) return lowerRowFilter(filter, paths.find, timing);
    const link = paths.childLink("has" in filter ? filter.has : filter.has_no);
    const child = paths.children(link);
    const own = lowerFilters(filter.where, child, timing);
    const where = [linked(link, child.root.alias, paths.root.alias), ...child.matched(), ...own];
    const exists = subquery("exists", select(child.tables(), [TRUE], { where }));
    return "has" in filter ? exists : negated(exists);
  });
}

export function lowerRowFilter(
  filter: RowFilter,
  find: (name: string) => Expr,
  timing: Timing,
): Expr {
  const options = "op" in filter ? [filter] : filter.any;
  return anyOf(options.map((each) => lowerComparison(each, find, timing)));
}

/**
 * For each `resembles` among these filters, how far a row is from it. Of the filters under one
 * `any`, the closest counts. `find` gives nothing for a field that the answer's rows do not have.
 */
export function distancesOf(
  filters: Filter[] = [],
  find: (name: string) => Expr | undefined,
): Expr[] {
  return filters.flatMap((filter) => {
    const options = "op" in filter ? [filter] : "any" in filter ? filter.any : [];
    const distances = options.flatMap(({ field, op, value }) => {
      const name = op === "resembles" && find(field);
      return name ? resemblance(asShownText(name), String(value)).distance : [];
    });
    return distances.length > 1 ? call(operatorNamed("least"), "int", distances) : distances;
  });
}

/** The tests for the period of `compare`, and for the one before it. */
export function lowerPeriods(
  { field, window, to }: NonNullable<Plan["compare"]>,
  paths: Paths,
  timing: Timing,
): [current: Expr, before: Expr] {
  const { zone } = timing.clock;
  const time = aTime(keyAs(paths.find(field), "instant", zone), "compare");
  const current = periodFor(time, window, timing);
  const earlier = (): Period => {
    const name = typeof to === "string" ? to.trim().toLowerCase() : undefined;
    if (name === "preceding_period") return precedingPeriod(current, zone);
    if (name === "same_period_last_year") return earlierBy(current, { months: 12 });
    if (name === undefined) return periodFor(time, to, timing);
    refuse(
      "INVALID_ARGUMENTS",
      `compare cannot be to ${quote(to)}.`,
      "Use preceding_period, same_period_last_year or a [first, last] pair of dates.",
    );
  };
  const before = earlier();
  timing.notes.add(`Compared ${periodInWords(current, zone)} with ${periodInWords(before, zone)}.`);
  return [during(time, current, zone), during(time, before, zone)];
}
