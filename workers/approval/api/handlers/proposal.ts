import { and, desc, eq, lt } from "drizzle-orm";
import type {
  ProposalView,
  proposalOperations,
} from "../../../../shared/api/operations/proposal.ts";
import { type Proposal, proposals } from "../../../../shared/ledger/tables/proposals.ts";
import type { Call } from "../../people/sessions.ts";
import { visibleProposal } from "../../proposals/access.ts";
import { applyProposal } from "../../proposals/apply.ts";
import { cancelProposal, decideProposal, rejectProposals } from "../../proposals/decide.ts";
import { sourceView } from "../../proposals/freshness.ts";
import { stepsOf } from "../../proposals/lifecycle.ts";
import { linkProposal } from "../../proposals/link.ts";
import { headers, listProposals } from "../../proposals/list.ts";
import { reconcileProposal } from "../../proposals/reconcile.ts";
import { revertProposal } from "../../proposals/revert.ts";
import { viewOf, withFreshness } from "../../proposals/view.ts";
import type { Handlers } from "./handler.ts";

export const proposalHandlers: Handlers<typeof proposalOperations> = {
  listProposals,
  linkProposal,

  async getProposal({ id }, call) {
    const proposal = await visibleProposal(call.services, call.person, id);
    const [source, related] = await Promise.all([
      sourceView(call.services, proposal),
      relatedTo(call, proposal),
    ]);
    return withFreshness({ ...viewOf(call, proposal), ...source, ...related }, source.freshness);
  },

  async approveProposal(input, call) {
    const decision = { ...input, decision: "approve" } as const;
    return viewOf(call, await decideProposal(call.services, call.person, decision));
  },

  async rejectProposal(input, call) {
    const decision = { ...input, decision: "reject" } as const;
    return viewOf(call, await decideProposal(call.services, call.person, decision));
  },

  rejectProposals: (input, { services, person }) => rejectProposals(services, person, input),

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
    return {
      ...viewOf(call, proposal),
      contract_digest: proposal.contractDigest,
      capability_digest: proposal.capabilityDigest,
      evidence_id: proposal.evidenceId ?? undefined,
      attempts: proposal.attempts,
      ...(await relatedTo(call, proposal)),
    };
  },
};

const MAX_RELATED = 20;

/** The proposals to undo this one, and the earlier ones of the same call that were rejected. */
async function relatedTo(
  call: Call,
  { id, state, tenant, callDigest, position }: Proposal,
): Promise<Required<Pick<ProposalView, "reverted_by" | "rejected_before">>> {
  const wasRejected = and(
    eq(proposals.state, "rejected"),
    eq(proposals.callDigest, callDigest),
    eq(proposals.tenant, tenant),
    lt(proposals.position, position),
  );
  const latest = [desc(proposals.position)];
  const [reversals, rejected] = await Promise.all([
    state === "applied" ? headers(call, eq(proposals.reverts, id), latest, MAX_RELATED) : [],
    headers(call, wasRejected, latest, MAX_RELATED),
  ]);
  return {
    reverted_by: reversals.reverse().map((one) => ({ proposal_id: one.id, state: one.state })),
    rejected_before: rejected.flatMap((one) =>
      stepsOf(one, "rejected").map(({ at, by, reason }) => ({
        proposal_id: one.id,
        at,
        by: by?.name,
        reason,
      })),
    ),
  };
}
