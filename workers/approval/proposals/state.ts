import type { Caller } from "../../../shared/auth/caller.ts";
import { refuse } from "../../../shared/base/errors.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import type { Services } from "../base/services.ts";
import { withFreshRoles } from "../people/members.ts";
import { requireAuthority } from "./active-write.ts";
import { agentAnswer } from "./answer.ts";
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
  const { roles } = proposal.scope.roles?.length
    ? await withFreshRoles(services, await requireAuthority(services, caller.tenant), caller)
    : caller;
  return agentAnswer(services.env, asOf(proposal, services.now()), roles);
}
