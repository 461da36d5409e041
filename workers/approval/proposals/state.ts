import type { Caller } from "../../../shared/auth/caller.ts";
import { refuse } from "../../../shared/base/errors.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import type { Services } from "../base/services.ts";
import { answerOf } from "./answer.ts";
import { asOf } from "./lifecycle.ts";
import { findProposal } from "./store.ts";

/** What `proposal_status` answers. Only the tenant and principal that proposed it can see it. */
export async function proposalState(
  services: Services,
  caller: Caller,
  id: string,
): Promise<ProposalAnswer> {
  const proposal = await findProposal(services, id);
  if (proposal?.tenant !== caller.tenant || proposal.principal !== caller.principal.id) {
    refuse(
      "NOT_FOUND",
      "You have no proposal with that id.",
      "Use the proposal_id that the proposing tool returned.",
    );
  }
  return answerOf(services.env, asOf(proposal, services.now()));
}
