import type { ValueType } from "../../base/value.ts";
import type { Column } from "../../contract/lock.ts";

/* The one type system: Postgres's types, as far as they change an answer. */

interface Traits {
  shownAs: ValueType;
  /** `equality` allows tests and groups, `order` sorts too, and `extremes` also min and max. */
  has?: "equality" | "order" | "extremes";
}

const TYPES = {
  int: { shownAs: "integer", has: "extremes" },
  bigint: { shownAs: "integer", has: "extremes" },
  /** A decimal with no fraction, such as a sum of bigints: dividing it keeps the remainder. */
  whole: { shownAs: "integer", has: "extremes" },
  decimal: { shownAs: "decimal", has: "extremes" },
  float: { shownAs: "float", has: "extremes" },
  boolean: { shownAs: "boolean", has: "order" },
  text: { shownAs: "text", has: "extremes" },
  enum: { shownAs: "text", has: "extremes" },
  uuid: { shownAs: "text", has: "order" },
  bytes: { shownAs: "binary", has: "order" },
  time: { shownAs: "text", has: "extremes" },
  date: { shownAs: "date", has: "extremes" },
  /** What some clock shows. No column has this type: a stored timestamp is an instant. */
  timestamp: { shownAs: "timestamp", has: "extremes" },
  instant: { shownAs: "timestamp", has: "extremes" },
  interval: { shownAs: "text", has: "extremes" },
  /** A built-in type that only the database can read and order, such as `inet` or a range. */
  ordinal: { shownAs: "text", has: "extremes" },
  /** Any other type with one spelling for each value, such as `ltree` or MySQL's SET. */
  nominal: { shownAs: "text", has: "equality" },
  /** Only its own operators look inside it. `storedAs` tells Postgres's `json` from `jsonb`. */
  json: { shownAs: "json" },
  /** One of Postgres's. `storedAs` has the type of its elements. */
  array: { shownAs: "array" },
  /** Such as a geometry. It can be shown, counted and tested for NULL. */
  opaque: { shownAs: "text" },
  /** A literal that takes the type of whatever it meets. */
  unknown: { shownAs: "text", has: "extremes" },
} satisfies Record<string, Traits>;

export type Type = keyof typeof TYPES;
export const ALL_TYPES = Object.keys(TYPES) as Type[];

/** Narrowest first. Where two of a family meet, the wider wins. */
export const NUMBERS: Type[] = ["int", "bigint", "whole", "decimal", "float"];
export const TIMES: Type[] = ["date", "timestamp", "instant"];

const ABILITIES = [undefined, "equality", "order", "extremes"];

const ORDINALS =
  /^(inet|cidr|macaddr8?|bit( varying)?|time with time zone|oid|pg_lsn|name|(int[48]|num|ts|tstz|date)(multi)?range)$/;

interface Typed {
  type: Type;
  storedAs?: Column;
}

export function has({ type }: Typed, ability: NonNullable<Traits["has"]>): boolean {
  const traits: Traits = TYPES[type];
  return ABILITIES.indexOf(traits.has) >= ABILITIES.indexOf(ability);
}

/** The type that an answer gives for such a value. */
export function shownType({ type, storedAs }: Typed): ValueType {
  return type === "opaque" && storedAs ? storedAs.type : TYPES[type].shownAs;
}

export function isInteger({ type }: Typed): boolean {
  return type === "int" || type === "bigint";
}

/** A number that is not a float. */
export function isExact({ type }: Typed): boolean {
  return type !== "float" && NUMBERS.includes(type);
}

/** A float of four bytes. */
export function isReal({ storedAs }: Typed): boolean {
  return /^(real|float)/.test(storedAs?.native ?? "");
}

/** A column's type without its length or precision. */
export function baseType({ native }: Column): string {
  return native.replace(/\(.*\)| unsigned| zerofill/gs, "");
}

export function typeOfColumn(column: Column): Type {
  switch (column.type) {
    case "integer":
      return Number(column.range?.[1] ?? Infinity) < 2 ** 31 ? "int" : "bigint";
    case "timestamp":
      return "instant";
    case "binary":
      return /bytea|binary|blob/.test(column.native) ? "bytes" : "opaque";
    case "text":
      if (column.textKind === "enum" || column.textKind === "uuid") return column.textKind;
      return column.textKind === "other" ? typeNamed(baseType(column)) : "text";
    default:
      return column.type;
  }
}

/** The lock calls all of these text, since that is how they travel. */
function typeNamed(native: string): Type {
  if (native === "money") return "decimal";
  if (/^interval\b/.test(native)) return "interval";
  if (/^time( without time zone)?$/.test(native)) return "time";
  return ORDINALS.test(native) ? "ordinal" : "nominal";
}

/** The type that an answer gives for a column. */
export function shownTypeOf(column: Column): ValueType {
  return shownType({ type: typeOfColumn(column), storedAs: column });
}
