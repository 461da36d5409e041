import { agentActor } from "../../../shared/audit/event.ts";
import { aliasesOf, type Caller } from "../../../shared/auth/caller.ts";
import { scopeOf } from "../../../shared/auth/scope.ts";
import { digest } from "../../../shared/base/digest.ts";
import { attempt, Refused, refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { quote } from "../../../shared/base/words.ts";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import { findWrite } from "../../../shared/change/write.ts";
import type { ProposalRequest } from "../../../shared/client/approval-calls.ts";
import { parseArguments } from "../../../shared/contract/arguments.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { capabilityDenial } from "../../../shared/tools/access.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import type { Services } from "../services.ts";
import { MINUTE_MS } from "../time.ts";
import { refuseDriftOf, requireAuthority } from "./active-write.ts";
import { answerOf } from "./answer.ts";
import { createProposal } from "./create.ts";
import { freezeChange } from "./freeze.ts";
import { isOpen } from "./lifecycle.ts";
import { consultPolicy } from "./policy.ts";
import { latestRepeat } from "./store.ts";

/** For so long after it was applied, the same call is taken for a retry and not for a new wish. */
const REPEAT_WINDOW_MS = 10 * MINUTE_MS;
const MAX_QUESTION_LENGTH = 2000;

/** Turns an agent's call into a proposal, or finds the one that the same call made before. */
export async function submitProposal(
  services: Services,
  caller: Caller,
  request: ProposalRequest,
): Promise<ProposalAnswer> {
  const authority = await requireAuthority(services);
  const write = findWrite(authority.model, request.capability) ?? refuseUnknown(request);
  // The MCP Worker has checked this too, but this Worker does not take its word.
  const denial = capabilityDenial(caller, write, services.env);
  if (denial) refuse("NOT_ALLOWED", denial.reason, "Use a token that may call this tool.");
  const scope = scopeOf(caller, write.resource.boundary, services.env);
  const args = parseArguments(write.spec, request.arguments);

  const { idempotencyKey } = request;
  const callDigest = digest([write.spec.name, scope, args]);
  const sameCall = idempotencyKey ?? [callDigest, capabilityDigest(write)];
  const repeatKey = digest([caller.tenant, caller.principal.id, sameCall]);
  const stands = (earlier: Proposal): boolean =>
    idempotencyKey !== undefined || isOpen(earlier) || hasJustEnded(earlier, services.now());

  let proposal = await latestRepeat(services, repeatKey);
  if (!proposal || !stands(proposal)) {
    refuseDriftOf(write, authority.drift);
    const id = newId("pr");
    const change = await attempt(() => freezeChange(services, write, { id, scope, args }));
    if (change.ok) {
      const { subject: name, owner } = caller.principal;
      const question = request.trace?.question?.slice(0, MAX_QUESTION_LENGTH);
      proposal = await createProposal(services, {
        id,
        write,
        scope,
        repeatKey,
        callDigest,
        change: change.value,
        principal: caller.principal.id,
        requester: { name, owner, aliases: aliasesOf(caller), question },
        actor: agentActor(caller.principal),
        evidenceId: request.evidenceId,
        contractDigest: authority.digest,
        follows: proposal,
      });
    } else {
      // A parallel repeat may have been applied meanwhile, and be the very cause of this refusal.
      proposal = await latestRepeat(services, repeatKey);
      if (!proposal || !stands(proposal)) throw new Refused(change);
    }
  }
  if (proposal.callDigest !== callDigest) refuseReusedKey();
  return answerOf(services.env, await consultPolicy(services, write, proposal));
}

function hasJustEnded({ state, steps }: Proposal, now: Date): boolean {
  const endedAt = Date.parse(steps.at(-1)?.at ?? "");
  return ["applied", "approved"].includes(state) && now.getTime() - endedAt < REPEAT_WINDOW_MS;
}

function refuseUnknown({ capability }: ProposalRequest): never {
  return refuse(
    "NOT_ALLOWED",
    `The active contract has no proposing capability ${quote(capability)}.`,
    "List the tools again.",
  );
}

function refuseReusedKey(): never {
  return refuse(
    "CONFLICT",
    "That idempotency_key was used for a call with other arguments.",
    "Use a new key for a new proposal, or send the first call's arguments to see that one.",
  );
}
