import Big from "big.js";
import { Temporal } from "temporal-polyfill";
import * as z from "zod";
import { refuse } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { Value } from "../base/value.ts";
import { choices, plural, quote } from "../base/words.ts";
import { labelsOf } from "../contract/implied.ts";
import type { Column } from "../contract/lock.ts";
import { typeName } from "../contract/lock.ts";
import { columnOf, type Resource } from "../contract/model.ts";
import type { Literal } from "../contract/schema.ts";
import { writeDialectOf } from "../engines/writes.ts";
import { literalFor, readLiteral } from "../query/tree/literal.ts";
import { decimalsOf } from "./amounts.ts";
import type { Write } from "./write.ts";

const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

/**
 * A value as its column would hold it and a read would return it: 10.5 is `"10.50"` in a
 * `numeric(12,2)`. One that the database would round, cut or reject is refused.
 */
export function storedValue(raw: Literal | null, resource: Resource, name: string): Value {
  const column = columnOf(resource, name);
  if (raw === null) return column.nullable ? null : unfit(column, "cannot be NULL", "a value");
  if (column.type === "array") return storedArray(String(raw), column);
  const value = literalFor(raw, column);
  if (typeof value === "boolean") return value;

  switch (column.type) {
    case "integer":
      return storedInteger(Big(value), column);
    case "decimal":
      return storedDecimal(Big(value), String(raw), column);
    case "float":
      return storedFloat(String(raw), resource, column);
    case "timestamp":
      return storedTimestamp(value, column);
    case "json":
      return storedJson(value, resource, column);
    case "binary":
      return storedBytes(value, column);
    default:
      return storedText(value, resource, column);
  }
}

/** As `storedValue`, for a value as a read shows it: a label stands for its code. */
export function namedValue(raw: Literal | null, resource: Resource, name: string): Value {
  const labels = (raw !== null && labelsOf(resource.spec, name)) || [];
  const code = labels.find(({ label }) => label === String(raw))?.code;
  const value = storedValue(code ?? raw, resource, name);
  if (code !== undefined || !labels.some((each) => each.code === String(value))) return value;
  return unfit(columnOf(resource, name), `cannot be ${quote(raw)}`, "the label of that code");
}

/** As `namedValue`, for what the agent chose. A field that lists its `VALUES` takes no other. */
export function chosenValue(raw: Literal | null, { resource, spec }: Write, name: string): Value {
  const { values, labels, storedIn } =
    resource.spec.fields.find(({ column }) => column === name) ?? {};
  const listed = labels?.map(({ label }) => label) ?? values;
  const column = columnOf(resource, name);
  if (storedIn && raw !== null) checkWallClock(String(literalFor(raw, column)), storedIn, column);
  const spelled = (literal: Literal): unknown =>
    labels ? String(literal) : readLiteral(String(literal), column);
  if (raw === null || !listed || listed.map(spelled).includes(spelled(raw))) {
    return namedValue(raw, resource, name);
  }
  const isHidden = [spec, resource.spec].some(({ withheld, keptOut }) =>
    [...withheld, ...keptOut].includes(name),
  );
  const instead = isHidden ? "another value" : `one of ${choices(listed.map(String), String(raw))}`;
  return unfit(column, `cannot be ${quote(raw)}`, instead);
}

/** What `NOW` stands for: the time at the column's precision, or the day in the boundary's zone. */
export function currentValue(now: Date, resource: Resource, name: string): Value {
  const { type, scale = 6 } = columnOf(resource, name);
  const stepMs = 10 ** Math.max(0, 3 - scale);
  const instant = Temporal.Instant.fromEpochMilliseconds(now.getTime() - (now.getTime() % stepMs));
  const day = instant.toZonedDateTimeISO(resource.boundary.spec.timeZone).toPlainDate();
  return storedValue(String(type === "date" ? day : instant), resource, name);
}

function storedInteger(number: Big, column: Column): Value {
  if (!number.eq(number.round())) unfit(column, "would round that number", "a whole number");
  const [least, most] = column.range ?? [number, number];
  if (number.lt(least) || number.gt(most)) {
    unfit(column, "cannot hold that number", `one from ${least} to ${most}`);
  }
  const digits = number.toFixed();
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
}

/** Without a scale of its own, a column keeps the decimals that it is given. */
function storedDecimal(number: Big, written: string, column: Column): Value {
  const given = /e/i.test(written) ? number.toFixed() : written.trim();
  const { precision, scale = decimalsOf(given) } = column;
  if (!number.eq(number.round(scale))) {
    unfit(column, "would round that number", `${plural(Math.max(scale, 0), "decimal")} at most`);
  }
  if (precision !== undefined && number.abs().gte(Big(10).pow(precision - scale))) {
    const digits = plural(Math.max(precision - scale, 0), "digit");
    unfit(column, "cannot hold that number", `${digits} at most before the point`);
  }
  return number.toFixed(Math.max(scale, 0));
}

function storedFloat(written: string, resource: Resource, column: Column): Value {
  const exact = Big(written.trim().replace(/^\+/, ""));
  const number = Number(written) || 0;
  const { decimalsKept, keepsFloat } = writeDialectOf(resource);
  const decimals = decimalsKept(column);
  const fitsScale = decimals === undefined || exact.eq(exact.round(decimals));
  const comesBack = exact.eq(number) && keepsFloat(number, column);
  return fitsScale && comesBack ? number : unfit(column, "would round that number", "fewer digits");
}

function storedTimestamp(instant: string, column: Column): Value {
  const { scale = 6 } = column;
  if (decimalsOf(instant.slice(0, -1)) <= scale) return instant;
  return unfit(column, "would round that time", `${plural(scale, "decimal")} of a second at most`);
}

/** When the clocks go back they show an hour twice, and a read takes it for the later one. */
function checkWallClock(instant: string, zone: string, column: Column): void {
  const given = Temporal.Instant.from(instant);
  const shown = given.toZonedDateTimeISO(zone).toPlainDateTime();
  const read = shown.toZonedDateTime(zone, { disambiguation: "later" }).toInstant();
  if (!read.equals(given)) {
    unfit(
      column,
      `would be read as ${read}, since its clocks show that time twice`,
      "another time",
    );
  }
}

function storedText(text: string, resource: Resource, column: Column): Value {
  const { decimalsKept, keepsText, measuresBytes, spelled } = writeDialectOf(resource);
  const kept = column.textKind === "padded" ? text.replace(/(?<! ) +$/, "") : spelled(text, column);
  if (kept === undefined)
    unfit(column, "cannot hold that value", `one of its type, ${typeName(column)}`);
  if (!keepsText(text, column)) {
    unfit(column, "cannot hold one of those characters", "plainer text");
  }
  const decimals = decimalsKept(column);
  if (decimals !== undefined && new RegExp(`\\.\\d{${decimals}}0*[1-9]`).test(text)) {
    unfit(column, "would round that value", `${plural(decimals, "decimal")} at most`);
  }
  const { maxLength = Infinity } = column;
  const inBytes = measuresBytes(column);
  if ((inBytes ? Buffer.byteLength(kept) : [...kept].length) <= maxLength) return kept;
  const most = plural(maxLength, inBytes ? "byte" : "character");
  return unfit(column, "would cut that text", `${most} at most`);
}

function storedBytes(base64: string, column: Column): Value {
  const length = Buffer.from(base64, "base64").length;
  const { maxLength = Infinity } = column;
  const isFixed = /^binary\(/.test(column.native);
  if (isFixed ? length === maxLength : length <= maxLength) return base64;
  const size = plural(maxLength, "byte");
  return unfit(column, "would cut or pad those bytes", isFixed ? size : `${size} at most`);
}

function storedJson(text: string, resource: Resource, column: Column): Value {
  if (parseJson(text) === undefined) unfit(column, "holds JSON", 'JSON text, such as ["a"]');
  const tokens = text.match(JSON_STRING_OR_NUMBER) ?? [];
  const numbers = tokens.filter((token) => !token.startsWith('"'));
  if (numbers.every(writeDialectOf(resource).keepsJsonNumber)) return text;
  return unfit(column, "would round a number in that JSON", "a string for that number");
}

function storedArray(text: string, column: Column): Value {
  const list = z.array(Value).safeParse(parseJson(text));
  if (!list.success) unfit(column, "holds an array", 'a JSON array as text, such as ["a", "b"]');
  const type = column.elementType ?? "text";
  const [, limit, scale] = column.native.match(/\((\d+)(?:,(\d+))?\)/) ?? [];
  const element = (value: Value): Value => {
    if (value === null) return null;
    if (Array.isArray(value)) return value.map(element);
    const literal = literalFor(value, { name: column.name, type });
    if (type === "integer") return storedInteger(Big(String(literal)), column);
    const sized = { ...column, precision: Number(limit), scale: Number(scale) };
    if (type === "decimal" && scale) return storedDecimal(Big(String(literal)), "", sized);
    if (type === "text" && limit && [...String(literal)].length > Number(limit)) {
      unfit(column, "would cut that text", `${plural(Number(limit), "character")} at most`);
    }
    return type === "float" ? Number(literal) : literal;
  };
  return list.data.map(element);
}

/** The value is not repeated: after an increment it would tell what the column held. */
function unfit({ name }: Column, problem: string, instead: string): never {
  return refuse("INVALID_ARGUMENTS", `${name} ${problem}.`, `Use ${instead}.`);
}
