import * as z from "zod";
import { refuse } from "../base/errors.ts";

/** Reads a Worker's variable that holds JSON. The refusal names the fault, never the value. */
export function parseVariable<T>(name: string, schema: z.ZodType<T>, text: string): T {
  try {
    return schema.parse(JSON.parse(text.trim()));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : "it is not JSON";
    return refuse("UNAVAILABLE", `${name} is not valid: ${cause}`, "Ask the operator to fix it.");
  }
}
