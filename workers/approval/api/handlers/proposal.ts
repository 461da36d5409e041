import { eq } from "drizzle-orm";
import type { proposalOperations } from "../../../../shared/api/operations/proposal.ts";
import { proposals } from "../../../../shared/ledger/tables/proposals.ts";
import { visibleProposal } from "../../proposals/access.ts";
import { applyProposal } from "../../proposals/apply.ts";
import { cancelProposal, decideProposal } from "../../proposals/decide.ts";
import { sourceView } from "../../proposals/freshness.ts";
import { asOf } from "../../proposals/lifecycle.ts";
import { linkProposal } from "../../proposals/link.ts";
import { listProposals } from "../../proposals/list.ts";
import { reconcileProposal } from "../../proposals/reconcile.ts";
import { revertProposal } from "../../proposals/revert.ts";
import { viewOf } from "../../proposals/view.ts";
import type { Handlers } from "./handler.ts";

export const proposalHandlers: Handlers<typeof proposalOperations> = {
  listProposals,
  linkProposal,

  async getProposal({ id }, call) {
    const proposal = await visibleProposal(call.services, call.person, id);
    return { ...viewOf(call, proposal), ...(await sourceView(call.services, proposal)) };
  },

  async approveProposal(input, call) {
    const decision = { ...input, decision: "approve" } as const;
    return viewOf(call, await decideProposal(call.services, call.person, decision));
  },

  async rejectProposal(input, call) {
    const decision = { ...input, decision: "reject" } as const;
    return viewOf(call, await decideProposal(call.services, call.person, decision));
  },

  async applyProposal(input, call) {
    return viewOf(call, await applyProposal(call.services, call.person, input));
  },

  async cancelProposal(input, call) {
    return viewOf(call, await cancelProposal(call.services, call.person, input));
  },

  async revertProposal(input, call) {
    return viewOf(call, await revertProposal(call.services, call.person, input));
  },

  async reconcileProposal(input, call) {
    return viewOf(call, await reconcileProposal(call.services, call.person, input));
  },

  async replayProposal({ id }, call) {
    const { services, person } = call;
    const proposal = await visibleProposal(services, person, id);
    const reversals = await services.ledger
      .select()
      .from(proposals)
      .where(eq(proposals.reverts, id))
      .orderBy(proposals.position);
    return {
      ...viewOf(call, proposal),
      contract_digest: proposal.contractDigest,
      capability_digest: proposal.capabilityDigest,
      evidence_id: proposal.evidenceId ?? undefined,
      attempts: proposal.attempts,
      reverted_by: reversals.map((reversal) => ({
        proposal_id: reversal.id,
        state: asOf(reversal, services.now()).state,
      })),
    };
  },
};
