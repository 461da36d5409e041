import type { AnswerLimits } from "../schema.ts";
import { ANSWER_LIMITS } from "../syntax/phrases.ts";
import type { Checker } from "./checker.ts";

const MAX_TIMEOUT_MS = 600_000;

/** A limit of 0 would refuse every answer, and to a database a timeout of 0 means none. */
export function checkLimits(checker: Checker, limits: AnswerLimits): void {
  for (const [keywords, key] of Object.entries(ANSWER_LIMITS)) {
    const max = key === "timeoutMs" ? MAX_TIMEOUT_MS : Infinity;
    checker.within(limits[key], [1, max], keywords, [limits, key]);
  }
}
