import { setTimeout as sleep } from "node:timers/promises";
import type { ProposalView } from "../../../../shared/api/operations/proposal.ts";
import type { Step } from "../../../../shared/change/step.ts";
import { perform } from "../../api/perform.ts";
import type { Call } from "../../people/sessions.ts";
import type { Fields } from "../request.ts";

/* A double tap sends a decision twice, and the browser shows only the answer to the second. */

const PAUSES_MS = [100, 200, 400, 800, 1500];

const STEPS_OF = new Map<string | undefined, Step["action"][]>([
  ["approve", ["approved", "found_stale"]],
  ["reject", ["rejected"]],
  ["apply", ["attempted"]],
  ["reconcile", ["reconciled"]],
]);

/** Whether a form that was refused has been sent before, by this person or link, and was taken then. */
export function wasTaken(
  { steps, digest }: ProposalView,
  sent: Fields,
  isTheirs: (step: Step) => boolean,
): boolean {
  const isSame = (step: Step): boolean =>
    (step.action === "found_stale" ? step.note : step.reason) ===
      (sent.reason?.trim() || undefined) && (sent.outcome ?? step.state) === step.state;
  const actions = sent.digest === digest ? STEPS_OF.get(sent.action) : undefined;
  return steps.some((step) => actions?.includes(step.action) && isTheirs(step) && isSame(step));
}

/** The proposal, after a short wait for a commit that the first tap has under way. */
export async function settledProposal(call: Call, id: string): Promise<ProposalView> {
  let proposal = await perform("getProposal", { id }, call);
  for (const pauseMs of PAUSES_MS) {
    const isDue = Date.parse(proposal.next_attempt_at ?? "") <= Date.now();
    if (proposal.state !== "applying" && !(proposal.state === "approved" && isDue)) break;
    await sleep(pauseMs);
    proposal = await perform("getProposal", { id }, call);
  }
  return proposal;
}
