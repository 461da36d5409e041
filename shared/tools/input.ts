import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { refuse } from "../base/errors.ts";
import { object } from "../plan/forgiving.ts";

/** Text, for which a model may have sent a number. */
export function text(maxLength: number): z.ZodType<string> {
  return z.preprocess(
    (input) => (typeof input === "number" ? String(input) : input),
    z.string("must be text").max(maxLength, `is longer than ${maxLength} characters`),
  );
}

/** Parses the arguments of a built-in tool, or the one argument of that `name`. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown, name?: string): T {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const problems = error.issues.slice(0, 3).map(({ path, message }) => {
    const where = toDotPath(name ? [name, ...path] : path);
    return `${where || "The call"} ${message}.`;
  });
  return refuse("INVALID_ARGUMENTS", problems.join(" "), "Follow the tool's input schema.");
}

export const SqlArguments = object({
  sql: z.string("must be text"),
  cursor: text(4000).optional(),
});
