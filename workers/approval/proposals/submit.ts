import { type ProposalRequest, refuseIfStopped } from "../../../shared/api/approval-calls.ts";
import { agentActor } from "../../../shared/audit/event.ts";
import { aliasesOf, type Caller } from "../../../shared/auth/caller.ts";
import { scopeOf } from "../../../shared/auth/scope.ts";
import { digest } from "../../../shared/base/digest.ts";
import { attempt, Refused, refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { quote } from "../../../shared/base/words.ts";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import { findWrite } from "../../../shared/change/write.ts";
import { parseArguments } from "../../../shared/contract/arguments.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { scopeInPlace } from "../../../shared/source/place.ts";
import { capabilityDenial } from "../../../shared/tools/access.ts";
import type { ProposalAnswer } from "../../../shared/tools/proposal.ts";
import { visibleModel } from "../../../shared/tools/visible.ts";
import type { Services } from "../base/services.ts";
import { withFreshRoles } from "../people/members.ts";
import { namesBehind } from "../people/people.ts";
import { stopsOf } from "../people/stops.ts";
import { readingIn, writingIn } from "../tenants/places.ts";
import { requireAuthority } from "./active-write.ts";
import { agentAnswer } from "./answer.ts";
import { createProposal } from "./create.ts";
import { freezeChange } from "./freeze.ts";
import { inspectWrite } from "./inspect.ts";
import { isInDoubt } from "./lifecycle.ts";
import { consultPolicy } from "./policy.ts";
import { repeatNote, standingRepeat } from "./repeats.ts";
import { latestRepeat } from "./store.ts";

const MAX_QUESTION_LENGTH = 2000;

/** Turns an agent's call into a proposal, or finds the one that the same call made before. */
export async function submitProposal(
  services: Services,
  verified: Caller,
  request: ProposalRequest,
): Promise<ProposalAnswer> {
  refuseIfStopped(await stopsOf(services, verified.tenant), verified.tenant);
  const authority = await requireAuthority(services, verified.tenant);
  const caller = await withFreshRoles(services, authority, verified);
  const write = findWrite(authority.model, request.capability);
  const { capabilities } = visibleModel(authority.model, caller.roles);
  if (!write || !capabilities.has(request.capability)) refuseUnknown(request);
  // The MCP Worker has checked this too, but this Worker does not take its word.
  const denial = capabilityDenial(caller, write, services.env);
  if (denial) refuse("NOT_ALLOWED", denial.reason, "Use a token that may call this tool.");
  const { boundary } = write.resource;
  const scope = scopeInPlace(scopeOf(caller, boundary, services.env), authority.places, boundary);
  // Nobody should be asked to approve what no credential could commit.
  const enter = write.body.writeback.via === "sql" ? writingIn : readingIn;
  const placed = await enter(services, authority, boundary);
  const args = parseArguments(write.spec, request.arguments);

  const { idempotencyKey } = request;
  // A key still names its proposal after a change of roles or a move, which otherwise makes a new call.
  const { roles, bindings, place, ...whose } = scope;
  const callDigest = digest([write.spec.name, whose, args]);
  const grantee = roles ? [roles, bindings] : [];
  const sameCall = idempotencyKey ?? [callDigest, capabilityDigest(write), ...grantee];
  const repeatKey = digest([caller.tenant, caller.principal.id, sameCall]);
  const isKeyed = idempotencyKey !== undefined;
  const answer = async (proposal: Proposal, isRepeat: boolean): Promise<ProposalAnswer> => {
    if (proposal.callDigest !== callDigest) refuseReusedKey();
    const decided = await consultPolicy(services, write, proposal);
    const shown = agentAnswer(services.env, decided, caller.roles);
    return isRepeat ? { ...shown, repeat: true, notes: [repeatNote(isKeyed)] } : shown;
  };

  const earlier = await latestRepeat(services, repeatKey);
  if (earlier && (isKeyed || isInDoubt(earlier))) return answer(earlier, true);
  const inspected = await inspectWrite(placed, write);
  const standing =
    earlier &&
    earlier.scope.place === place &&
    (await standingRepeat(placed, inspected, earlier, args));
  if (standing) return answer(standing, true);
  if (request.repeatOnly) refuseSpentBudget();

  const id = newId("pr");
  const change = await attempt(() => freezeChange(placed, inspected, { id, scope, args }));
  if (!change.ok) {
    // A parallel repeat may have been applied meanwhile, and be the very cause of this refusal.
    const parallel = await latestRepeat(services, repeatKey);
    if (!parallel || parallel.id === earlier?.id) throw new Refused(change);
    return answer(parallel, true);
  }
  const { subject: name, owner } = caller.principal;
  const aliases = [...aliasesOf(caller), ...(await namesBehind(services, owner))];
  const question = request.trace?.question?.slice(0, MAX_QUESTION_LENGTH);
  const proposal = await createProposal(services, {
    id,
    write: inspected.write,
    authority,
    scope,
    repeatKey,
    callDigest,
    change: change.value,
    principal: caller.principal.id,
    requester: { name, owner, aliases, origins: caller.origins, question },
    actor: agentActor(caller.principal),
    evidenceId: request.evidenceId,
    follows: earlier,
  });
  return answer(proposal, proposal.id !== id);
}

function refuseSpentBudget(): never {
  return refuse(
    "BUDGET_EXHAUSTED",
    "The earlier proposal no longer answers this call, and the budget for new proposals is spent.",
    "Try again later, or ask an administrator to raise the budget.",
    { source_queried: true },
  );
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
