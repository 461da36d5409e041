import { newId } from "./ids.ts";
import type { Value } from "./value.ts";

/**
 * Makes stand-ins for `MODEL WITHHELD` values. Make one for each answer: within it equal values
 * share a token, and outside it a token means nothing. NULL stays NULL, since a plan may test for it.
 */
export function oneTimeTokens(): (value: Value) => string | null {
  const tokens = new Map<string, string>();
  return (value) => {
    if (value === null) return null;
    const key = JSON.stringify(value);
    const token = tokens.get(key) ?? newId("hidden", 6);
    tokens.set(key, token);
    return token;
  };
}
