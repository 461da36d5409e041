import * as z from "zod";
import { parseExactJson } from "../base/json.ts";
import { choices, quote } from "../base/words.ts";

/* Zod schemas that forgive a model's habits wherever the meaning is certain. */

/** The object or array that a text spells, or else the input itself. */
export function fromJsonText(input: unknown): unknown {
  if (typeof input !== "string" || !/^\s*[[{]/.test(input)) return input;
  return parseExactJson(input) ?? input;
}

/** Models fill the options that they don't want with null, "", [] or {}. A `value` may be empty. */
function isLeftOut(key: string, value: unknown): boolean {
  if (value === null || value === undefined) return true;
  if (key === "value") return false;
  if (typeof value === "object") return Object.keys(value).length === 0;
  return value === "" || value === "[]" || value === "{}";
}

/** An object with these keys and no others. A bare name stands for its `shorthand` key. */
export function object<Shape extends z.ZodRawShape>(
  shape: Shape,
  shorthand?: keyof Shape,
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  const tidy = (raw: unknown, context: z.RefinementCtx): unknown => {
    const input = fromJsonText(raw);
    if (typeof input === "string" && shorthand) return { [shorthand]: input };
    if (typeof input !== "object" || input === null || Array.isArray(input)) return input;
    const unknown = Object.keys(input).find((key) => !keys.includes(key));
    if (unknown !== undefined) {
      context.addIssue(`has no key ${quote(unknown)}. Its keys are ${choices(keys, unknown)}`);
    }
    return Object.fromEntries(Object.entries(input).filter((entry) => !isLeftOut(...entry)));
  };
  return z.preprocess(tidy, z.object(shape, `must be an object with keys from ${choices(keys)}`));
}

/** A list, of which a lone item is the shortest. Its length is checked before any item is read. */
export function list<Item>(item: z.ZodType<Item>, max: number): z.ZodType<Item[]> {
  const tidy = (raw: unknown, context: z.RefinementCtx): unknown => {
    const input = fromJsonText(raw);
    if (input === undefined) return input;
    const items = Array.isArray(input) ? input : [input];
    if (items.length > max) {
      const message = `has ${items.length} items, and the most is ${max}`;
      context.addIssue({ code: "custom", message, params: { tooLarge: true } });
    }
    return items;
  };
  return z.preprocess(tidy, z.array(item, "must be a list"));
}

/** One of these words in any case, or a synonym of one. */
export function word<const Words extends readonly [string, ...string[]]>(
  words: Words,
  synonyms: Record<string, Words[number]> = {},
): z.ZodType<Words[number]> {
  const tidy = (input: unknown): unknown => {
    if (typeof input !== "string") return input;
    const lower = input.trim().toLowerCase();
    return Object.hasOwn(synonyms, lower) ? synonyms[lower] : lower;
  };
  const error = ({ input }: { input?: unknown }): string => {
    const found = typeof input === "string" ? `, not ${quote(input)}` : "";
    return `must be one of ${words.join(", ")}${found}`;
  };
  return z.preprocess(tidy, z.enum(words, { error }));
}

/** A number from `min` to `max`, or text that spells one. */
export function number(kind: "whole" | "any", min: number, max: number): z.ZodType<number> {
  const tidy = (input: unknown): unknown =>
    typeof input === "string" && /^\s*-?\d*\.?\d+\s*$/.test(input) ? Number(input) : input;
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  const error = `must be a ${kind === "whole" ? "whole number" : "number"} ${range}`;
  const base = kind === "whole" ? z.int(error) : z.number(error);
  return z.preprocess(tidy, base.min(min, error).max(max, error));
}

export const flag: z.ZodType<boolean> = z.preprocess(
  (input) => (input === "true" || input === "false" ? input === "true" : input),
  z.boolean("must be true or false"),
);
