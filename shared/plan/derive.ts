import { refuse } from "../base/errors.ts";
import type { Expression as Formula } from "../contract/schema.ts";
import { instantOf, momentOf } from "./calendar.ts";
import { PLAN_LIMITS } from "./limits.ts";
import { literalFor, readDecimal } from "./literal.ts";
import {
  EVERY_USE,
  fieldOperand,
  type Operand,
  requireNumber,
  requireTime,
  requireVisible,
} from "./operand.ts";
import { type Expression, numericType, type TableRef } from "./query.ts";
import type { Derivation } from "./schema.ts";
import type { Timing } from "./time-filter.ts";
import { nodesOf } from "./uses.ts";
import { canonicalZone } from "./zones.ts";

const UNIT_SECONDS = { days_between: 86_400, hours_between: 3600, minutes_between: 60 };

/** One entry of a plan's `derive`. */
export function resolveDerivation(
  { as, fn, of }: Derivation,
  find: (name: string) => Operand,
  { clock }: Timing,
): Operand {
  const [left, right] = of.map((part): Operand => {
    if (typeof part === "number" || readDecimal(part) !== undefined) return numberOperand(part);
    const isMoment = fn in UNIT_SECONDS && /^(now|today|\d{4}-\d\d-\d\d.*)$/i.test(part);
    if (!isMoment) return requireVisible(find(part), "computed with");
    const moment = momentOf(part, clock);
    const isDate = !("hour" in moment);
    const value = String(isDate ? moment : instantOf(moment, clock.zone).toInstant());
    return constant(part, { kind: "literal", type: isDate ? "date" : "timestamp", value });
  });
  if (!left || !right) {
    refuse("INVALID_ARGUMENTS", `${fn} takes two values.`, 'Give both in "of".');
  }
  const derived = combine(as, fn, [left, right], clock.zone);
  if (nodesOf(derived.value).length > PLAN_LIMITS.derivedParts) {
    refuse(
      "TOO_LARGE",
      `${as} has more than ${PLAN_LIMITS.derivedParts} parts when it is written out.`,
      "Derive a simpler value.",
    );
  }
  return derived;
}

/** A resource's `DERIVE` of this name. It is as restricted as the columns that it is made from. */
export function derivedOperand(table: TableRef, name: string): Operand | undefined {
  const { spec, boundary } = table.resource;
  const build = (formula: Formula): Operand => {
    if ("number" in formula) return numberOperand(formula.number);
    if ("column" in formula) return fieldOperand(table, formula.column);
    const parts: [Operand, Operand] = [build(formula.of[0]), build(formula.of[1])];
    return combine(name, formula.fn, parts, canonicalZone(boundary.spec.timeZone));
  };
  const derived = spec.derived.find((candidate) => candidate.name === name);
  if (!derived) return undefined;
  const operand = build(derived.expression);
  const { only = EVERY_USE, unit } = spec.fields.find(({ column }) => column === name) ?? {};
  const uses = operand.uses.filter((use) => only.includes(use));
  return { ...operand, uses, unit, withheld: operand.withheld || spec.withheld.includes(name) };
}

function combine(
  name: string,
  fn: Derivation["fn"],
  [left, right]: [Operand, Operand],
  zone: string,
): Operand {
  const uses = left.uses.filter((use) => right.uses.includes(use));
  const facts = { name, uses, withheld: left.withheld || right.withheld };
  if (fn === "days_between" || fn === "hours_between" || fn === "minutes_between") {
    // Two dates are whole days apart. Beside a timestamp, a date is the start of its day.
    const isMixed = requireTime(left, fn).value.type !== requireTime(right, fn).value.type;
    const end = ({ value }: Operand): Expression =>
      isMixed && value.type === "date"
        ? { kind: "day_start", type: "timestamp", of: value, zone }
        : value;
    const span = { from: end(left), to: end(right), unitSeconds: UNIT_SECONDS[fn] };
    return { ...facts, value: { kind: "elapsed", type: "decimal", ...span } };
  }
  const types = [left, right].map((part) => requireNumber(part, fn).value.type);
  const type = numericType(types, fn === "divide");
  const keepsUnit = (fn === "add" || fn === "subtract") && left.unit === right.unit;
  return {
    ...facts,
    value: { kind: "arithmetic", type, fn, left: left.value, right: right.value },
    unit: keepsUnit ? left.unit : undefined,
  };
}

function numberOperand(raw: string | number): Operand {
  const value = String(literalFor(raw, { name: "a derived value", type: "decimal" }));
  return constant(value, {
    kind: "literal",
    type: value.includes(".") ? "decimal" : "integer",
    value,
  });
}

function constant(name: string, value: Expression): Operand {
  return { name, value, uses: EVERY_USE, withheld: false };
}
