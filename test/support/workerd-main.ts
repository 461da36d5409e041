import { WorkerEntrypoint } from "cloudflare:workers";
import type { EventBatch } from "../../shared/audit/chain.ts";
import { refusal } from "../../shared/base/errors.ts";

export { TenantBudget } from "../../workers/mcp/budget/tenant-budget.ts";

/** What the stand-in for the approval Worker has been sent. Tests share its isolate. */
export const ledger = {
  state: "up" as "up" | "refusing",
  attempts: 0,
  batches: [] as EventBatch[],
};

export class ApprovalService extends WorkerEntrypoint {
  async appendEvents(batch: EventBatch) {
    ledger.attempts++;
    if (ledger.state === "refusing") return refusal("UNAVAILABLE", "Down.", "Wait.");
    ledger.batches.push(batch);
    return { ok: true, value: undefined };
  }
}

export default {};
