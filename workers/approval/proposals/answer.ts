import { oneTimeTokens } from "../../../shared/base/tokens.ts";
import { agentSight, type Sight, shownChange, shownReceipt } from "../../../shared/change/shown.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import { consoleUrl, proposalPath } from "../base/paths.ts";
import type { Env } from "../base/services.ts";
import { approvalsOf, isInDoubt, reasonOf } from "./lifecycle.ts";

/** A proposal as its agent sees it, or with another `sight` as a reviewer does. */
export function answerOf(
  env: Env,
  proposal: Proposal,
  sight: Sight = agentSight(oneTimeTokens()),
): ProposalAnswer {
  const { id, state, terms, change, receipt } = proposal;
  return {
    ok: true,
    proposal_id: id,
    state,
    source_changed: isInDoubt(proposal) ? null : state === "applied",
    changes: change.rows.map((row) => shownChange(terms, sight, row)),
    approvals: approvalsOf(proposal),
    review_url: reviewUrl(env, id),
    expires_at: proposal.expiresAt.toISOString(),
    reason: reasonOf(proposal),
    receipt: receipt ? shownReceipt(terms, sight, receipt) : undefined,
  };
}

export function reviewUrl(env: Env, id: string): string {
  return consoleUrl(env, proposalPath(id));
}
