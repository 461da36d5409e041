import Big from "big.js";
import type { Value, ValueType } from "../base/value.ts";

/** What decoding needs to know. A lock's `Column` has this shape. */
export interface TypeFacts {
  type: ValueType;
  elementType?: ValueType;
}

const DECODERS: Record<Exclude<ValueType, "array">, (text: string) => Value> = {
  integer: decodeInteger,
  decimal: decodeDecimal,
  float: decodeFloat,
  boolean: (text) => text === "t" || text === "true" || text === "1",
  text: (text) => text,
  date: (text) => text,
  timestamp: decodeTimestamp,
  json: (text) => text,
  binary: (text) => Buffer.from(text.slice("\\x".length), "hex").toString("base64"),
};

/**
 * The exact value of a `ResultSet`'s text, from either engine. What its type has no spelling for
 * (`NaN`, `infinity`, `0000-00-00`, a date BC) comes back as the database wrote it.
 */
export function decodeValue(text: string | null, { type, elementType }: TypeFacts): Value {
  if (text === null) return null;
  if (type !== "array") return DECODERS[type](text);
  return decodeArray(text, DECODERS[elementType && elementType !== "array" ? elementType : "text"]);
}

function decodeInteger(text: string): Value {
  const digits = text.match(/^(-?\d+)(\.0*)?$/)?.[1];
  if (digits === undefined) return text;
  const whole = BigInt(digits);
  return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole.toString();
}

function decodeDecimal(text: string): string {
  if (/^-?[\d.]+e[-+]?\d+$/i.test(text)) return new Big(text).toFixed();
  // MySQL pads a ZEROFILL column, and can round a negative number to "-0.00".
  return text.replace(/^0+(?=\d)/, "").replace(/^-(?=[0.]+$)/, "");
}

function decodeFloat(text: string): Value {
  const number = Number(text);
  return Number.isFinite(number) ? number : text;
}

const TIMESTAMP = /^(\d{4}-(?!00)\d\d-(?!00)\d\d)[ T](\d\d:\d\d:\d\d)(?:\.(\d*?)0*)?(?:\+00|Z)?$/;

/** Sessions run in UTC. Trailing zeros go, so that an instant has one spelling on both engines. */
function decodeTimestamp(text: string): string {
  const [, date, time, fraction] = text.match(TIMESTAMP) ?? [];
  if (!date) return text;
  return `${date}T${time}${fraction ? `.${fraction}` : ""}Z`;
}

const ARRAY_TOKEN = /[{}]|"[^"\\]*(?:\\.[^"\\]*)*"|[^{},"]+/gs;

/** Reads a Postgres array of any depth, such as `{{1,NULL},{"a \"b\"",c}}` or `[0:1]={x,y}`. */
function decodeArray(text: string, decodeElement: (text: string) => Value): Value {
  const outermost: Value[] = [];
  const open = [outermost];
  for (const [token] of text.slice(text.indexOf("{")).matchAll(ARRAY_TOKEN)) {
    const current = open.at(-1) ?? outermost;
    if (token === "{") {
      const inner: Value[] = [];
      current.push(inner);
      open.push(inner);
    } else if (token === "}") {
      open.pop();
    } else if (token.startsWith('"')) {
      current.push(decodeElement(token.slice(1, -1).replace(/\\(.)/gs, "$1")));
    } else {
      current.push(token === "NULL" ? null : decodeElement(token));
    }
  }
  return outermost[0] ?? [];
}
