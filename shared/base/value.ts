import * as z from "zod";

/** The type of a column in an answer. Any database type that fits none of the others is `text`. */
export const ValueType = z.enum([
  "integer",
  "decimal",
  "float",
  "boolean",
  "text",
  "date",
  "timestamp",
  "json",
  "array",
  "binary",
]);
export type ValueType = z.infer<typeof ValueType>;

export function isNumeric(type: ValueType): boolean {
  return type === "integer" || type === "decimal" || type === "float";
}

export function isTime(type: ValueType): boolean {
  return type === "date" || type === "timestamp";
}

/** An exact value as it travels in JSON: decimals, and integers beyond 2^53, are strings. */
export type Value = string | number | boolean | null | Value[];

export const Value: z.ZodType<Value> = z.lazy(() =>
  z.union([z.string(), z.number(), z.boolean(), z.null(), z.array(Value)]),
);

/** Postgres keeps no NUL in text, and half a surrogate pair would be stored as another character. */
export function isStorable(text: string): boolean {
  return !/[\0\p{Surrogate}]/u.test(text);
}
