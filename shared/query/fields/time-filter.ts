import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import type { FilterValue, Scalar } from "../../plan/schema.ts";
import { allOf, atMoment, negated, RELATIONS, type Relation } from "../operators/logic.ts";
import { bare, call, literal } from "../tree/build.ts";
import { readDate } from "../tree/literal.ts";
import type { Expr } from "../tree/tree.ts";
import {
  after,
  type Clock,
  type Edge,
  instantOf,
  isDay,
  momentOf,
  type Period,
  periodInWords,
  periodOf,
} from "./calendar.ts";

/** What resolving a time needs, and where it says what a relative value came to. */
export interface Timing {
  clock: Clock;
  notes: Set<string>;
}

const MIDNIGHT = /^(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?(Z|[+-][\d:]+)?$/i;

/** Every filter on a time is a test against the edges of a period, so an index can serve it. */
export function compareTime(
  subject: Expr,
  op: Relation | "within",
  value: FilterValue,
  timing: Timing,
): Expr {
  const { zone } = timing.clock;
  if (op === "within" || typeof value === "object") {
    const period = periodFor(subject, value, timing);
    if (typeof value === "string") timing.notes.add(`${value} is ${periodInWords(period, zone)}.`);
    return during(subject, period, zone);
  }
  const from = momentFor(subject, value, timing, op === "lt" || op === "gte");
  const until = after(from);
  switch (op) {
    case "eq":
      return at(subject, { from, until }, zone);
    case "neq":
      return negated(at(subject, { from, until }, zone));
    case "lt":
    case "gte":
      return bound(subject, op, from, zone);
    case "lte":
      return bound(subject, "lt", until, zone);
    case "gt":
      return bound(subject, "gte", until, zone);
  }
}

/** The period that a value names, in whole days if the subject knows nothing finer. */
export function periodFor(subject: Expr, value: FilterValue, timing: Timing): Period {
  const period = periodOf(value, timing.clock, (end) => momentFor(subject, end, timing));
  if (!goesByDays(subject)) return period;
  if (!isDay(period.from)) refuseTimeOfDay(subject, value);
  // Only a period "to date" ends inside a day, and it takes in that day.
  return isDay(period.until) ? period : { ...period, until: after(period.until.toPlainDate()) };
}

export function during(subject: Expr, { from, until }: Period, zone: string): Expr {
  return allOf([bound(subject, "gte", from, zone), bound(subject, "lt", until, zone)]);
}

/** The same test as an equality, which is all that a withheld field may allow. */
function at(subject: Expr, moment: Period, zone: string): Expr {
  const [from, until] = [moment.from, moment.until].map((edge) => edgeOf(subject, edge, zone));
  if (!from || !until) return during(subject, moment, zone);
  return call(atMoment, "boolean", [subject, from, until]);
}

/** With `cutsBefore`, the filter parts time just before the moment, so a midnight splits no day. */
function momentFor(
  subject: Expr,
  value: Scalar,
  { clock, notes }: Timing,
  cutsBefore = false,
): Edge {
  const text = String(value).trim();
  let moment = momentOf(value, clock);
  if (!isDay(moment) && subject.type === "date") {
    const day = /^now$/i.test(text)
      ? moment.toPlainDate()
      : readDate(MIDNIGHT.exec(text)?.[1] ?? "");
    moment = day ?? refuseTimeOfDay(subject, value);
  }
  if (!isDay(moment) && isProtectedTime(subject)) {
    const local = moment.withTimeZone(clock.zone);
    if (!cutsBefore || !local.equals(local.startOfDay())) refuseTimeOfDay(subject, value);
  }
  if (isDay(moment) && !/^\d{4}-/.test(text))
    notes.add(`${quote(text)} is ${moment} (${clock.zone}).`);
  return moment;
}

/** No edge lies outside the years 1 to 9999. The day after 9999-12-31, a common "never", would. */
function edgeOf(subject: Expr, edge: Edge, zone: string): Expr | undefined {
  const text = `${subject.type === "date" ? edge : instantOf(edge, zone).toInstant()}`;
  return /^(?!0000)\d{4}-/.test(text) ? bare(literal(subject.type, text), subject) : undefined;
}

function bound(subject: Expr, op: "lt" | "gte", edge: Edge, zone: string): Expr {
  const value = edgeOf(subject, edge, zone);
  if (value) return call(RELATIONS[op], "boolean", [subject, value]);
  const isLate = edge.year > 1;
  const [date, time] = isLate ? ["9999-12-31", "23:59:59.999999"] : ["0001-01-01", "00:00:00"];
  const end = literal(subject.type, subject.type === "date" ? date : `${date}T${time}Z`);
  const beyond = op === "lt" ? "lte" : "gt";
  return call(RELATIONS[isLate ? beyond : op], "boolean", [subject, end]);
}

/** Protection lets a plan cut its times by whole days only. */
export function isProtectedTime(subject: Expr): boolean {
  return subject.kind === "field" && subject.wholeDays === true;
}

function goesByDays(subject: Expr): boolean {
  return subject.type === "date" || isProtectedTime(subject);
}

function refuseTimeOfDay(subject: Expr, value: FilterValue): never {
  refuse(
    isProtectedTime(subject) ? "NOT_ALLOWED" : "INVALID_ARGUMENTS",
    `${subject.name} goes by whole days, and ${quote(value)} cuts inside one.`,
    "Use a date such as 2026-03-31, or a window of days.",
  );
}
