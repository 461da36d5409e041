import Big from "big.js";
import { Temporal } from "temporal-polyfill";
import { Refused, refusal, refuse } from "../../base/errors.ts";
import { isStorable } from "../../base/value.ts";
import { choices, quote } from "../../base/words.ts";
import { unlessOutOfRange } from "../../base/zones.ts";
import type { Column } from "../../contract/lock.ts";

/** A value that has passed `literalFor`: a number is exact text, a timestamp is ISO 8601 in UTC. */
export type Literal = string | boolean;

/** What a value is checked against: a column of the lock, or a computed value with a name. */
export type Typed = Pick<Column, "name" | "type"> & Partial<Column>;

/** The most that both engines compute with exactly. */
const MAX_WHOLE_DIGITS = 65;
const MAX_DECIMALS = 30;

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$/i;
const UUID = /^([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$/;
const BASE64 = /^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
const DATE = /^\d{4}-\d\d-\d\d$/;
const DATE_TIME =
  /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[0-5]\d(?:\.\d{1,6}0{0,3})?)?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
/** Some databases keep lengths of time in the same type, with a sign and more hours than a day. */
const TIME_OF_DAY = /^(-?)(\d{1,3}):([0-5]\d)(:[0-5]\d(?:\.\d{1,6})?)?$/;

/** Refuses a value that is not in a list. An enum or a SET may have gained it since the lock was made. */
export class UnknownMember extends Refused {
  constructor(
    readonly members: string[],
    message: string,
    next: string,
  ) {
    super(refusal("INVALID_ARGUMENTS", message, next));
  }
}

/**
 * Checks a value against a type, and returns its one spelling. It does not check that the value
 * would fit if it were stored: 2.5 is a fair bound for an integer. A time with no offset is UTC.
 */
export function literalFor(raw: unknown, typed: Typed): Literal {
  if (
    typeof raw === "number" &&
    Math.abs(raw) > Number.MAX_SAFE_INTEGER &&
    typed.type !== "float"
  ) {
    refuse(
      "INVALID_ARGUMENTS",
      `The number for ${typed.name} is too large for JSON to carry exactly.`,
      "Send it as text, in quotes.",
    );
  }
  const isScalar = ["string", "number", "boolean"].includes(typeof raw);
  const literal = isScalar ? readLiteral(String(raw), typed) : undefined;
  if (literal !== undefined) return literal;
  refuse(
    "INVALID_ARGUMENTS",
    `${isScalar ? quote(raw) : "That"} is not a value of ${typed.name}.`,
    `Use ${expected(typed, String(isScalar && raw))}.`,
  );
}

/** The one spelling of the value that `text` stands for, or undefined if there is none. */
export function readLiteral(text: string, typed: Typed): Literal | undefined {
  if (!isStorable(text)) return undefined;
  switch (typed.type) {
    case "integer":
      return isByte(typed) && /^(true|false)$/.test(text)
        ? String(Number(text === "true"))
        : readDecimal(text);
    case "decimal":
      return readDecimal(text);
    case "float":
      return NUMBER.test(text.trim()) && Number.isFinite(Number(text))
        ? String(Number(text))
        : undefined;
    case "boolean":
      return /^(true|false|1|0)$/i.test(text) ? /^(true|1)$/i.test(text) : undefined;
    case "date":
      return readDate(text)?.toString();
    case "timestamp":
      return readDateTime(DATE.test(text) ? `${text}T00:00` : text, "UTC")
        ?.toInstant()
        .toString();
    case "binary":
      return BASE64.test(text) ? Buffer.from(text, "base64").toString("base64") : undefined;
    case "text":
      if (typed.textKind === "uuid") return UUID.exec(text.toLowerCase())?.slice(1).join("-");
      if (isTimeOfDay(typed)) return readTimeOfDay(text);
      return !typed.members || typed.members.includes(text) ? text : undefined;
    case "json":
      return text;
    case "array":
      return undefined;
  }
}

/** A number in plain digits, with no exponent and no needless zero. */
export function readDecimal(text: string): string | undefined {
  if (!NUMBER.test(text.trim())) return undefined;
  const number = new Big(text.trim().replace(/^\+/, ""));
  const decimals = Math.max(0, number.c.length - number.e - 1);
  const fits = decimals <= MAX_DECIMALS && number.e + decimals < MAX_WHOLE_DIGITS;
  return fits ? number.toFixed() : undefined;
}

/** An answer shows it as text, but it is compared and sorted as a time. */
export function isTimeOfDay({ native = "" }: Partial<Column>): boolean {
  return /^time(\(\d\))?( without time zone)?$/.test(native);
}

function readTimeOfDay(text: string): string | undefined {
  const [, sign, hours, minutes, seconds = ":00"] = TIME_OF_DAY.exec(text) ?? [];
  return hours && `${sign}${hours.padStart(2, "0")}:${minutes}${seconds}`;
}

export function readDate(text: string): Temporal.PlainDate | undefined {
  if (!DATE.test(text) || text.startsWith("0000")) return undefined;
  return unlessOutOfRange(() => Temporal.PlainDate.from(text));
}

/**
 * A date with a time. One that has no offset is read on the clocks of `zone`, as the later of two
 * if those clocks show it twice.
 */
export function readDateTime(text: string, zone: string): Temporal.ZonedDateTime | undefined {
  const match = DATE_TIME.exec(text);
  if (!match || text.startsWith("0000")) return undefined;
  return unlessOutOfRange(() =>
    match[1]
      ? Temporal.Instant.from(text).toZonedDateTimeISO(zone)
      : Temporal.PlainDateTime.from(text).toZonedDateTime(zone, { disambiguation: "later" }),
  );
}

/** A one-byte integer is how some databases store true and false. */
function isByte({ range }: Typed): boolean {
  return range !== undefined && Number(range[1]) <= 255;
}

function expected(typed: Typed, wanted: string): string {
  if (typed.members) return `one of ${choices(typed.members, wanted)}`;
  if (typed.textKind === "uuid") return "a UUID";
  if (isTimeOfDay(typed)) return "a time of day such as 09:30:00";
  const number = `a number of at most ${MAX_WHOLE_DIGITS} digits and ${MAX_DECIMALS} decimals`;
  const text = "text with no NUL and no broken character";
  return {
    integer: "a whole number",
    decimal: number,
    float: "a number",
    boolean: "true or false",
    text,
    date: "a date such as 2026-03-31",
    timestamp: "a time such as 2026-03-31T09:30:00Z",
    json: text,
    array: "is_null or not_null, since an array is not compared",
    binary: "base64",
  }[typed.type];
}
