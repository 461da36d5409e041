import type { Trace } from "../audit/event.ts";
import { object } from "../plan/forgiving.ts";
import { parseInput, text } from "./input.ts";

export const TRACE_JSON_SCHEMA = {
  type: "object",
  description: "Optional. Groups calls in the activity log.",
  properties: {
    question: { type: "string" },
    thread_id: { type: "string" },
    turn_id: { type: "string" },
  },
};

/** The audit trail clips what it keeps, so a long question need not fail its call. */
const part = text(100_000).optional();
const SentTrace = object({ question: part, thread_id: part, turn_id: part });

export function traceOf(sent: unknown): Trace | undefined {
  if (sent === undefined || sent === null || sent === "") return undefined;
  return parseInput(SentTrace, sent, "trace");
}
