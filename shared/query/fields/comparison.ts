import { refuse } from "../../base/errors.ts";
import { isNumeric, isTime } from "../../base/value.ts";
import { quote } from "../../base/words.ts";
import type { Condition } from "../../contract/schema.ts";
import type { Comparison, FilterValue, Operator, Scalar } from "../../plan/schema.ts";
import { arrayLiteral, elementOf } from "../operators/arrays.ts";
import { asShownText } from "../operators/casts.ts";
import { aTime, literalLike, numberLiteral } from "../operators/coercion.ts";
import { contains } from "../operators/containment.ts";
import { jsonLiteral } from "../operators/documents.ts";
import {
  allOf,
  among,
  anyOf,
  compare,
  isNull,
  negated,
  RELATIONS,
  type Relation,
} from "../operators/logic.ts";
import { resemblance } from "../operators/resembles.ts";
import { binaryText } from "../operators/storage.ts";
import { TEXT_MATCHES } from "../operators/text.ts";
import { localDate } from "../operators/zones.ts";
import { call, fixedText, refuseType } from "../tree/build.ts";
import { literalFor } from "../tree/literal.ts";
import type { Expr, Facts } from "../tree/tree.ts";
import { has, isExact, shownType, TIMES } from "../tree/types.ts";
import { calendarOf } from "./calendar.ts";
import { columnValue, type Row } from "./field.ts";
import { keyAs, keyAsJson, typeCalledFor } from "./json-key.ts";
import { compareTime, type Timing } from "./time-filter.ts";

/* The `{field, op, value}` filters of a plan, and the conditions of a contract. */

/** A contract's own conditions on a table, such as `ALWAYS WHERE`. They may name any column. */
export function lowerConditions(conditions: Condition[], row: Row): Expr[] {
  if (conditions.length === 0) return [];
  const timing = { clock: calendarOf(row.resource.boundary.spec), notes: new Set<string>() };
  const find = (name: string): Expr => columnValue(row, name);
  return conditions.map((condition) => lowerComparison(condition, find, timing));
}

/** One filter, whose names `find` resolves. */
export function lowerComparison(
  { field, op, value, value_of }: Omit<Comparison, "op"> & { op: (Comparison | Condition)["op"] },
  find: (name: string) => Expr,
  timing: Timing,
): Expr {
  const subject = find(field);
  if (op === "not_true") {
    return anyOf([
      isNull(subject),
      compareToValue(subject, "eq", subject.type === "boolean" ? false : 0, timing),
    ]);
  }
  if (op === "is_null" || op === "not_null") {
    // `is_null` with false could mean its opposite, so only a value that adds nothing is let by.
    if (value_of !== undefined || ![undefined, "", true].some((idle) => idle === value)) {
      refuse("INVALID_ARGUMENTS", `${op} takes no value.`, "Use is_null or not_null alone.");
    }
    return op === "is_null" ? isNull(subject) : negated(isNull(subject));
  }
  if (op === "includes") return includes(keyAsJson(subject), value);
  if (!has(subject, "equality")) refuseType(subject, "is not compared", "Use is_null or not_null.");
  if ((value === undefined) === (value_of === undefined)) {
    refuse(
      "INVALID_ARGUMENTS",
      `The filter ${op} on ${field} needs either value or value_of.`,
      "Give one of them. To test for NULL, use the op is_null or not_null.",
    );
  }
  const { zone } = timing.clock;
  if (value === undefined) {
    const other = find(String(value_of));
    // Two keys are equal as texts, and ordered as numbers.
    const isOrdered = subject.isJsonKey && other.isJsonKey && op !== "eq" && op !== "neq";
    const left = keyAs(subject, isOrdered ? "decimal" : other.type, zone);
    return compareFields(left, op, keyAs(other, left.type, zone), zone);
  }
  const known = keyAs(subject, typeCalledFor(op, value), zone);
  const test = compareToValue(known, op, value, timing);
  if (known === subject || (op !== "neq" && op !== "not_in")) return test;
  // `neq 5` holds of a JSON key whose text is "many", though as a number that is NULL.
  return anyOf([test, allOf([isNull(known), negated(isNull(subject))])]);
}

/** An array, or a JSON array, has this value among its elements, or each of these. */
function includes(subject: Expr, value: FilterValue | undefined): Expr {
  if (subject.kind === "output" || !["array", "json"].includes(subject.type)) {
    refuseType(subject, "does not fit includes here", "Use it on an array, or contains on text.");
  }
  const values = Array.isArray(value)
    ? value
    : value === undefined
      ? []
      : [single("includes", value)];
  if (values.length === 0) {
    refuse("INVALID_ARGUMENTS", "includes needs a value.", "Give one, or a list of several.");
  }
  if (subject.type === "json") {
    return contains(subject, jsonLiteral(JSON.stringify(values)), "includes");
  }
  const element = elementOf(subject, "includes");
  const elements = values.map((each) => bound(element, each));
  return contains(subject, arrayLiteral(elements, subject), "includes");
}

function compareToValue(
  subject: Expr,
  op: Exclude<Operator, "is_null" | "not_null" | "includes">,
  value: FilterValue,
  timing: Timing,
): Expr {
  const { zone } = timing.clock;
  const isTimed = TIMES.includes(subject.type);
  const one = (relation: Relation, scalar: Scalar): Expr => {
    if (isTimed) return compareTime(subject, relation, scalar, timing);
    const read = relation === "eq" || relation === "neq" ? member : bound;
    return compare(RELATIONS[relation], [subject, read(subject, scalar)], zone);
  };

  switch (op) {
    case "within":
      return compareTime(aTime(subject, op), op, value, timing);
    case "between": {
      const [first, last, extra] = Array.isArray(value) ? value : [];
      if (first === undefined || last === undefined || extra !== undefined) {
        refuse("INVALID_ARGUMENTS", "between takes two values.", "Give [first, last].");
      }
      return allOf([one("gte", first), one("lte", last)]);
    }
    case "in":
    case "not_in": {
      const values = Array.isArray(value) ? value : [single(op, value)];
      if (values.length === 0) {
        refuse("INVALID_ARGUMENTS", `${op} has an empty list.`, "List values, or drop the filter.");
      }
      const test = isTimed
        ? anyOf(values.map((each) => one("eq", each)))
        : compare(among, [subject, ...values.map((each) => member(subject, each))], zone);
      return op === "in" ? test : negated(test);
    }
    case "contains":
    case "starts_with":
    case "ends_with":
    case "resembles": {
      if (shownType(subject) !== "text") refuseType(subject, `does not fit ${op}`, "Use eq or in.");
      const option = String(literalFor(single(op, value), { name: subject.name, type: "text" }));
      if (op === "resembles") return resemblance(asShownText(subject), option).holds;
      return call(TEXT_MATCHES[op], "boolean", [asShownText(subject)], { option });
    }
    default:
      return one(op, single(op, value));
  }
}

/** A value to compare with. It need not fit: 2.5 is a fair bound for an integer. */
export function bound(subject: Facts, raw: Scalar): Expr {
  const { name, storedAs } = subject;
  const type = shownType(subject);
  if (isExact(subject) && storedAs?.native !== "money") {
    return numberLiteral(literalFor(raw, { range: storedAs?.range, name, type }));
  }
  const text = literalFor(raw, { name, type: type === "float" ? type : "text" });
  return literalLike(String(text), subject, "UTC");
}

/** A value that the subject can be equal to. */
function member(subject: Expr, raw: Scalar): Expr {
  const value = bound(subject, raw);
  const isWhole = subject.origin && shownType(subject) === "integer";
  if (!isWhole || !fixedText(value)?.includes(".")) return value;
  const message = `${quote(raw)} is not a value of ${subject.name}.`;
  refuse("INVALID_ARGUMENTS", message, "Use a whole number.");
}

function compareFields(left: Expr, op: Operator, right: Expr, zone: string): Expr {
  if (!(op in RELATIONS)) {
    const next = `Use one of ${Object.keys(RELATIONS).join(", ")}.`;
    refuse("INVALID_ARGUMENTS", `${op} takes no value_of.`, next);
  }
  const relation = RELATIONS[op as Relation];
  const types = [left, right].map(shownType);
  if (!types.every(isNumeric) && !types.every(isTime) && types[0] !== types[1]) {
    refuseType(left, `cannot be compared with ${right.name}`, "Compare like with like.");
  }
  // Texts of different types or collations may have no comparison of their own.
  const kindOf = ({ type, collation, members, storedAs }: Expr): string =>
    `${[type, collation, members, type === "ordinal" ? storedAs?.native : storedAs?.textKind]}`;
  const isMixed = types[0] === "text" && kindOf(left) !== kindOf(right);
  const sides = [left, right].map((side) => {
    // Beside a date, which stands for a whole day, a timestamp counts as the day that it falls on.
    if (types.includes("date")) return localDate(side, zone);
    if (!isMixed) return side;
    if (relation.use !== "equality" && side.type !== "text" && side.type !== "uuid") {
      refuseType(side, "has no order among fields", "Use eq or neq.");
    }
    return call(binaryText, "text", [asShownText(side)]);
  });
  return compare(relation, sides, zone);
}

function single(op: Operator, value: FilterValue): Scalar {
  if (typeof value !== "object") return value;
  refuse(
    "INVALID_ARGUMENTS",
    `${op} cannot take ${Array.isArray(value) ? "a list" : "a range"}.`,
    "Use in for a list, between for [first, last], and within for a range of time.",
  );
}
