import { refuse } from "../base/errors.ts";
import { quote } from "../base/words.ts";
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
import { readDate } from "./literal.ts";
import type { Operand } from "./operand.ts";
import type { Predicate, Relation } from "./query.ts";
import type { FilterValue, Scalar } from "./schema.ts";

/** What resolving a time needs, and where it says what a relative value came to. */
export interface Timing {
  clock: Clock;
  notes: Set<string>;
}

const MIDNIGHT = /^(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?(Z|[+-][\d:]+)?$/i;

/** Every filter on a time is a test against the edges of a period, so an index can serve it. */
export function compareTime(
  operand: Operand,
  op: Relation | "within",
  value: FilterValue,
  timing: Timing,
): Predicate {
  const { zone } = timing.clock;
  if (op === "within" || typeof value === "object") {
    const period = periodFor(operand, value, timing);
    if (typeof value === "string") timing.notes.add(`${value} is ${periodInWords(period, zone)}.`);
    return during(operand, period, zone);
  }
  const from = momentFor(operand, value, timing, op === "lt" || op === "gte");
  const until = after(from);
  switch (op) {
    case "eq":
      return during(operand, { from, until }, zone);
    case "neq":
      return { kind: "not", of: during(operand, { from, until }, zone) };
    case "lt":
    case "gte":
      return bound(operand, op, from, zone);
    case "lte":
      return bound(operand, "lt", until, zone);
    case "gt":
      return bound(operand, "gte", until, zone);
  }
}

/** The period that a value names, in whole days if the operand knows nothing finer. */
export function periodFor(operand: Operand, value: FilterValue, timing: Timing): Period {
  const period = periodOf(value, timing.clock, (end) => momentFor(operand, end, timing));
  if (!goesByDays(operand)) return period;
  if (!isDay(period.from)) refuseTimeOfDay(operand, value);
  // Only a period "to date" ends inside a day, and it takes in that day.
  return isDay(period.until) ? period : { ...period, until: after(period.until.toPlainDate()) };
}

export function during(operand: Operand, { from, until }: Period, zone: string): Predicate {
  return {
    kind: "and",
    of: [bound(operand, "gte", from, zone), bound(operand, "lt", until, zone)],
  };
}

/** With `cutsBefore`, the filter parts time just before the moment, so a midnight splits no day. */
function momentFor(
  operand: Operand,
  value: Scalar,
  { clock, notes }: Timing,
  cutsBefore = false,
): Edge {
  const text = String(value).trim();
  let moment = momentOf(value, clock);
  if (!isDay(moment) && operand.value.type === "date") {
    const day = /^now$/i.test(text)
      ? moment.toPlainDate()
      : readDate(MIDNIGHT.exec(text)?.[1] ?? "");
    moment = day ?? refuseTimeOfDay(operand, value);
  }
  if (!isDay(moment) && operand.wholeDays) {
    const local = moment.withTimeZone(clock.zone);
    if (!cutsBefore || !local.equals(local.startOfDay())) refuseTimeOfDay(operand, value);
  }
  if (isDay(moment) && !/^\d{4}-/.test(text))
    notes.add(`${quote(text)} is ${moment} (${clock.zone}).`);
  return moment;
}

function bound({ value: left }: Operand, op: "lt" | "gte", edge: Edge, zone: string): Predicate {
  const value = `${left.type === "date" ? edge : instantOf(edge, zone).toInstant()}`;
  if (/^(?!0000)\d{4}-/.test(value)) {
    return { kind: "compare", op, left, right: { kind: "literal", type: left.type, value } };
  }
  // The edge is outside the years 1 to 9999, as the day after the common "never" of 9999-12-31 is.
  const isLate = value.startsWith("+");
  const [date, time] = isLate ? ["9999-12-31", "23:59:59.999999"] : ["0001-01-01", "00:00:00"];
  const end = left.type === "date" ? date : `${date}T${time}Z`;
  const beyond = op === "lt" ? "lte" : "gt";
  const right = { kind: "literal", type: left.type, value: end } as const;
  return { kind: "compare", op: isLate ? beyond : op, left, right };
}

function goesByDays(operand: Operand): boolean {
  return operand.value.type === "date" || operand.wholeDays === true;
}

function refuseTimeOfDay(operand: Operand, value: FilterValue): never {
  refuse(
    operand.wholeDays ? "NOT_ALLOWED" : "INVALID_ARGUMENTS",
    `${operand.name} goes by whole days, and ${quote(value)} cuts inside one.`,
    "Use a date such as 2026-03-31, or a window of days.",
  );
}
