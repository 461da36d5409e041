import { type Outcome, refusal, unwrap } from "../../../shared/base/errors.ts";
import { logFault } from "../../../shared/base/log.ts";
import type { ApprovalCalls, OnBehalf } from "../../../shared/client/approval-calls.ts";
import type { ToolCall } from "./tool.ts";

/** Calls the approval Worker for this caller. Each of its calls is safe to make again. */
export async function askApproval<T>(
  { env, credential, requestId }: ToolCall,
  ask: (approval: ApprovalCalls, from: OnBehalf) => Promise<Outcome<T>>,
): Promise<T> {
  const outcome = await ask(env.APPROVAL, { credential, requestId }).catch((error) => {
    logFault("approval_unreachable", error, { request_id: requestId });
    return refusal(
      "UNAVAILABLE",
      "The approval service did not answer.",
      "Make the same call again: it cannot make a second proposal.",
      { retry_after_ms: 2000 },
    );
  });
  return unwrap(outcome);
}
