import Big from "big.js";
import { refuse } from "../base/errors.ts";
import { choices, quote } from "../base/words.ts";
import type { Condition } from "../contract/schema.ts";
import { calendarOf } from "./calendar.ts";
import { literalFor, readLiteral } from "./literal.ts";
import {
  isComparable,
  isSortable,
  type Operand,
  refuseType,
  requireTime,
  requireUse,
  requireVisible,
  trustedOperand,
  typeOf,
} from "./operand.ts";
import {
  type Calendar,
  type Expression,
  isNumeric,
  isTime,
  type Literal,
  type Predicate,
  type Relation,
  type TableRef,
} from "./query.ts";
import type { Comparison, FilterValue, Operator, Scalar } from "./schema.ts";
import { compareTime, type Timing } from "./time-filter.ts";

const RELATIONS: readonly Operator[] = ["eq", "neq", "lt", "lte", "gt", "gte"];
const EQUALITIES: readonly Operator[] = ["eq", "neq", "in", "not_in"];

/** A contract's own conditions on a table, such as `ALWAYS WHERE`. They may name any column. */
export function resolveConditions(conditions: Condition[], table: TableRef): Predicate[] {
  if (conditions.length === 0) return [];
  const timing = { clock: calendarOf(table.resource.boundary.spec), notes: new Set<string>() };
  const find = (name: string): Operand => trustedOperand(table, name);
  return conditions.map((condition) => resolveComparison(condition, find, timing));
}

/** One `{field, op, value}` filter, whose names `find` resolves. */
export function resolveComparison(
  { field, op, value, value_of }: Omit<Comparison, "op"> & { op: (Comparison | Condition)["op"] },
  find: (name: string) => Operand,
  timing: Timing,
): Predicate {
  const operand = requireUse(find(field), "filter");
  if (op === "not_true") {
    const no = operand.value.type === "boolean" ? false : 0;
    const isFalse = resolveComparison({ field, op: "eq", value: no }, find, timing);
    return { kind: "or", of: [{ kind: "is_null", of: operand.value }, isFalse] };
  }
  if (op === "is_null" || op === "not_null") {
    // `is_null` with false could mean its opposite, so only a value that adds nothing is let by.
    if (value_of !== undefined || ![undefined, "", true].some((idle) => idle === value)) {
      refuse("INVALID_ARGUMENTS", `${op} takes no value.`, "Use is_null or not_null alone.");
    }
    return negatedIf(op === "not_null", { kind: "is_null", of: operand.value });
  }

  const isTest = operand.testable && EQUALITIES.includes(op) && value_of === undefined;
  if (!isTest) requireVisible(operand, `filtered with ${op}`);
  if (!isComparable(operand)) refuseType(operand, "is not compared", "Use is_null or not_null.");
  if ((value === undefined) === (value_of === undefined)) {
    refuse(
      "INVALID_ARGUMENTS",
      `The filter ${op} on ${field} needs either value or value_of.`,
      "Give one of them. To test for NULL, use the op is_null or not_null.",
    );
  }
  if (value !== undefined) return compareToValue(operand, op, value, timing);
  const other = requireVisible(requireUse(find(String(value_of)), "filter"), "compared");
  return compareFields(operand, op, other, timing.clock);
}

function compareToValue(
  operand: Operand,
  op: Exclude<Operator, "is_null" | "not_null">,
  value: FilterValue,
  timing: Timing,
): Predicate {
  const one = (relation: Relation, scalar: Scalar): Predicate =>
    isTime(operand.value.type)
      ? compareTime(operand, relation, scalar, timing)
      : compareToLiteral(operand, relation, scalar);

  switch (op) {
    case "within":
      return compareTime(requireTime(operand, op), op, value, timing);
    case "between": {
      const [first, last, extra] = Array.isArray(value) ? value : [];
      if (first === undefined || last === undefined || extra !== undefined) {
        refuse("INVALID_ARGUMENTS", "between takes two values.", "Give [first, last].");
      }
      return { kind: "and", of: [one("gte", first), one("lte", last)] };
    }
    case "in":
    case "not_in": {
      const values = Array.isArray(value) ? value : [single(op, value)];
      if (values.length === 0) {
        refuse("INVALID_ARGUMENTS", `${op} has an empty list.`, "List values, or drop the filter.");
      }
      const among: Predicate = isTime(operand.value.type)
        ? { kind: "or", of: values.map((each) => one("eq", each)) }
        : { kind: "in", of: operand.value, values: values.map((each) => member(operand, each)) };
      return negatedIf(op === "not_in", among);
    }
    case "contains":
    case "starts_with":
    case "ends_with": {
      if (operand.value.type !== "text") refuseType(operand, `does not fit ${op}`, "Use eq or in.");
      const text = literalFor(single(op, value), { name: operand.name, type: "text" });
      return { kind: "match", op, of: operand.value, text: String(text) };
    }
    default:
      return one(op, single(op, value));
  }
}

function compareToLiteral(operand: Operand, op: Relation, raw: Scalar): Predicate {
  const { members, type } = typeOf(operand);
  const isEquality = op === "eq" || op === "neq";
  if (!isEquality && !isSortable(operand)) refuseType(operand, "has no order", "Use eq or in.");
  const isBound = !isEquality && !members;
  const value = isBound ? literalFor(raw, typeOf(operand)) : member(operand, raw);
  if (isEquality || !members) {
    return { kind: "compare", op, left: operand.value, right: { kind: "literal", type, value } };
  }
  // Engines disagree on how an enum compares with text, so its order is applied here.
  const edge = members.indexOf(String(value)) + (op === "lte" || op === "gt" ? 1 : 0);
  const isBelow = op === "lt" || op === "lte";
  const [wanted, rest] = isBelow
    ? [members.slice(0, edge), members.slice(edge)]
    : [members.slice(edge), members.slice(0, edge)];
  const values = wanted.length > 0 ? wanted : rest;
  return negatedIf(values === rest, { kind: "in", of: operand.value, values });
}

/** A value that the field can be equal to. */
export function member(operand: Operand, raw: Scalar): Literal {
  const typed = typeOf(operand);
  const valid = operand.values?.map((each) => readLiteral(String(each), typed)) ?? typed.members;
  const value = literalFor(raw, { ...typed, members: undefined });
  const isWhole = typed.type === "integer" && operand.value.kind === "column";
  const isFraction = isWhole && !new Big(String(value)).mod(1).eq(0);
  if (!isFraction && (!valid || valid.includes(String(value)) || valid.some((v) => v === value))) {
    return value;
  }
  const listed = valid && !operand.withheld && choices(valid.map(String), String(raw));
  refuse(
    "INVALID_ARGUMENTS",
    `${quote(raw)} is not a value of ${operand.name}.`,
    listed ? `Use one of ${listed}.` : `Use ${isFraction ? "a whole number" : "another value"}.`,
  );
}

function compareFields(left: Operand, op: Operator, right: Operand, calendar: Calendar): Predicate {
  if (!isRelation(op)) {
    refuse("INVALID_ARGUMENTS", `${op} takes no value_of.`, `Use one of ${RELATIONS.join(", ")}.`);
  }
  const types = [left.value.type, right.value.type];
  const isAlike = types.every(isNumeric) || types.every(isTime) || types[0] === types[1];
  if (!isAlike)
    refuseType(left, `cannot be compared with ${right.name}`, "Compare like with like.");
  for (const side of EQUALITIES.includes(op) ? [] : [left, right]) {
    if (!isSortable(side) || typeOf(side).members) {
      refuseType(side, "has no order among fields", "Use eq or neq.");
    }
  }
  // Beside a date, which stands for a whole day, a timestamp counts as the day that it falls on.
  const side = ({ value }: Operand): Expression =>
    value.type === "timestamp" && types.includes("date")
      ? { kind: "bucket", type: "date", of: value, bucket: "day", calendar }
      : value;
  return { kind: "compare", op, left: side(left), right: side(right) };
}

function isRelation(op: Operator): op is Relation {
  return RELATIONS.includes(op);
}

function single(op: Operator, value: FilterValue): Scalar {
  if (typeof value !== "object") return value;
  refuse(
    "INVALID_ARGUMENTS",
    `${op} cannot take ${Array.isArray(value) ? "a list" : "a range"}.`,
    "Use in for a list, between for [first, last], and within for a range of time.",
  );
}

function negatedIf(negated: boolean, predicate: Predicate): Predicate {
  return negated ? { kind: "not", of: predicate } : predicate;
}
