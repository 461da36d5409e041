import { INTERVAL_RANGES } from "../implied.ts";
import type { Reader } from "./reader.ts";

/* Postgres's names of types in a formula, after `::` or before a literal's text. */

const TYPES = {
  ...{ INTEGER: "int", INT: "int", SMALLINT: "int", BIGINT: "bigint" },
  ...{ INT2: "int", INT4: "int", INT8: "bigint", NUMERIC: "decimal", DECIMAL: "decimal" },
  ...{ "DOUBLE PRECISION": "float", FLOAT: "float", FLOAT8: "float", REAL: "real", FLOAT4: "real" },
  ...{ BOOLEAN: "boolean", BOOL: "boolean", UUID: "uuid", JSON: "json", JSONB: "jsonb" },
  ...{ TEXT: "text", VARCHAR: "text", "CHARACTER VARYING": "text" },
  ...{ CHARACTER: "char", CHAR: "char" },
  ...{ "TIMESTAMP WITH TIME ZONE": "instant", "TIMESTAMP WITHOUT TIME ZONE": "timestamp" },
  ...{ TIMESTAMPTZ: "instant", TIMESTAMP: "timestamp", DATE: "date", TIME: "time" },
  INTERVAL: "interval",
};

const UNITS = Object.fromEntries(
  ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"].map((unit) => [unit, unit.toLowerCase()]),
);

/** `size` is the length of a text, or the scale of a decimal. */
export function readType(reader: Reader): { name: string; size?: number } {
  const name = reader.acceptOneOf(TYPES) ?? reader.expected("a type, such as TEXT or NUMERIC");
  if (reader.accept("[ ]")) return { name: `${name === "char" ? "text" : name}[]` };
  if (!reader.sees("(") || !["decimal", "text", "char"].includes(name)) {
    return { name, size: name === "char" ? 1 : undefined };
  }
  reader.mark("function");
  const [length, scale = 0] = reader.parenthesized(() => reader.count());
  return { name, size: name === "decimal" ? scale : length };
}

/** Such as `DATE '2026-03-01'` or `INTERVAL '3' DAY`, if one comes next. */
export function readTypedLiteral(reader: Reader): { type: string; text: string } | undefined {
  const isNext = (words: string): boolean =>
    reader.sees(words) && reader.peek(words.split(" ").length)?.kind === "string";
  const [words, type] = Object.entries(TYPES).find(([each]) => isNext(each)) ?? [];
  if (!words || !type) return undefined;
  reader.expect(words);
  const text = reader.text();
  if (type !== "interval") return { type: type === "char" ? "text" : type, text };
  const isRange = INTERVAL_RANGES.some(
    ({ words, form }) => form.test(text) && reader.accept(words),
  );
  const unit = !isRange && reader.acceptOneOf(UNITS);
  return { type, text: unit ? `${text} ${unit}` : text };
}
