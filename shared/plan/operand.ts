import { refuse } from "../base/errors.ts";
import { columnOf } from "../contract/model.ts";
import { FieldUse, type Literal as FixedValue } from "../contract/schema.ts";
import { isTimeOfDay, type Typed } from "./literal.ts";
import {
  type ColumnExpression,
  type Expression,
  isNumeric,
  isTime,
  type TableRef,
} from "./query.ts";
import { canonicalZone } from "./zones.ts";

/** What a name in a plan stands for: a value, and what the contract lets a plan do with it. */
export interface Operand {
  /** As the plan spelled it. */
  name: string;
  value: Expression;
  uses: readonly FieldUse[];
  withheld: boolean;
  /** It is withheld, but its `ONLY` lists `FILTER`. */
  testable?: boolean;
  /** The only values that a filter may name. */
  values?: FixedValue[];
  unit?: string;
  /** What is known of an output's type, where `value` only points at it. */
  facts?: Partial<Typed>;
  /** Protection lets a plan cut this time by whole days only. */
  wholeDays?: boolean;
}

export const EVERY_USE = FieldUse.options;

const USE_IN_WORDS: Record<FieldUse, string> = {
  select: "selected",
  filter: "filtered on",
  sort: "sorted by",
  group: "grouped by",
  measure: "measured",
};

export function columnExpression(table: TableRef, name: string): ColumnExpression {
  const column = columnOf(table.resource, name);
  const zone = table.resource.spec.fields.find((field) => field.column === name)?.storedIn;
  const isWallClock = zone && column.type === "timestamp" && !column.zoned;
  const storedIn = isWallClock ? canonicalZone(zone) : undefined;
  return { kind: "column", type: column.type, table, column, storedIn };
}

/** A column with no restrictions, for what the contract itself says about it. */
export function trustedOperand(table: TableRef, name: string): Operand {
  return { name, value: columnExpression(table, name), uses: EVERY_USE, withheld: false };
}

/** A column with the restrictions that the contract puts on it. */
export function fieldOperand(table: TableRef, name: string): Operand {
  const { fields, spec } = table.resource;
  const field = fields.get(name);
  const { only, values, unit } = field?.spec ?? spec.fields.find((f) => f.column === name) ?? {};
  return {
    ...trustedOperand(table, name),
    uses: only ?? EVERY_USE,
    withheld: field?.withheld ?? spec.withheld.includes(name),
    testable: only?.includes("filter"),
    values,
    unit,
  };
}

type Restricted = Pick<Operand, "name" | "uses"> & Partial<Pick<Operand, "withheld">>;

export function requireUse<Each extends Restricted>(operand: Each, use: FieldUse): Each {
  if (operand.uses.includes(use)) return operand;
  const allowed = operand.uses.map((other) => USE_IN_WORDS[other]).join(", ");
  refuse(
    "NOT_ALLOWED",
    `${operand.name} cannot be ${USE_IN_WORDS[use]}.`,
    allowed ? `It can only be ${allowed}.` : "Use another field.",
  );
}

/** Refuses a use from which a withheld value could be worked out. */
export function requireVisible<Each extends Restricted>(operand: Each, use: string): Each {
  if (!operand.withheld) return operand;
  refuse(
    "NOT_ALLOWED",
    `${operand.name} is withheld from the model, so it cannot be ${use}.`,
    "It can be selected, grouped by, counted and tested for NULL.",
  );
}

export function refuseType(operand: Operand, use: string, next: string): never {
  const { native, type } = typeOf(operand);
  const kind = type === "text" ? (native ?? type) : type;
  refuse("INVALID_ARGUMENTS", `${operand.name} is of type ${kind}, which ${use}.`, next);
}

export function typeOf({ name, value, facts }: Operand): Typed {
  return { ...(value.kind === "column" ? value.column : facts), name, type: value.type };
}

export function isComparable({ value }: Operand): boolean {
  return value.type !== "json" && value.type !== "array";
}

/** A type that is only shown as text, such as an interval, would sort wrongly as text. */
export function isSortable(operand: Operand): boolean {
  const typed = typeOf(operand);
  return isComparable(operand) && (typed.textKind !== "other" || isTimeOfDay(typed));
}

export function requireNumber(operand: Operand, use: string): Operand {
  if (isNumeric(operand.value.type)) return operand;
  refuseType(operand, `does not fit ${use}`, "Use a number.");
}

export function requireTime(operand: Operand, use: string): Operand {
  if (isTime(operand.value.type)) return operand;
  refuseType(operand, `does not fit ${use}`, "Use a date or a timestamp.");
}
