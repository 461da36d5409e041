import type { EventBatch } from "../audit/chain.ts";
import type { Trace } from "../audit/event.ts";
import type { BudgetOverrides } from "../audit/override.ts";
import type { Caller } from "../auth/caller.ts";
import type { Revocations } from "../auth/token.ts";
import { type Outcome, refuse } from "../base/errors.ts";
import type { ObjectLocation } from "../base/object-location.ts";
import { quote } from "../base/words.ts";
import type { Drift, Lock } from "../contract/lock.ts";
import type { Contract } from "../contract/schema.ts";
import type { Places } from "../source/place.ts";
import type { ProposalAnswer } from "../tools/proposal.ts";
import type { AgentStop } from "./operations/agents.ts";

export const LOCK_CHECK = {
  /** While there are calls, the lock is compared with the catalogs this often. */
  intervalMs: 5 * 60_000,
  /** No read relies on an older check. */
  lastsMs: 6 * 60_000,
  /** After this long without a call, the next needs a check of its own. */
  quietMs: 30_000,
};

/** All that the MCP Worker needs from the ledger in order to serve reads. */
export interface AuthorityUpdate {
  active?: {
    id: string;
    /** Changes with the activation, and when a column is widened. */
    modelId: string;
    digest: string;
    drift: Drift[];
    /** When the oldest of the checks behind `drift` began. */
    checkedAtMs: number;
    /** Those of the caller's tenant, if a caller was named. */
    places: Places;
    /** Left out for a caller that already holds this model. */
    definition?: { contract: Contract; lock: Lock };
  };
  overrides: BudgetOverrides;
  revocations: Revocations;
  /** Absent while an upgrade has reached only the MCP Worker. */
  stops?: AgentStop[];
  /** Where `ambit deploy` had tenants' objects placed. Left out if a caller was named. */
  location?: ObjectLocation;
}

/** On whose behalf a call is made. The approval Worker verifies the credential for itself. */
export interface OnBehalf {
  credential: string;
  requestId: string;
}

export interface ProposalRequest {
  capability: string;
  /** As the agent sent them. */
  arguments: Record<string, unknown>;
  idempotencyKey?: string;
  trace?: Trace;
  evidenceId: string;
  /** The budget has no room for a new proposal, so only an earlier one may answer. */
  repeatOnly?: boolean;
}

/** Everything that the MCP Worker can ask of the approval Worker. None of it approves or writes. */
export interface ApprovalCalls {
  /** For a caller, it is the authority as that caller's tenant is served. `afresh` checks its lock first. */
  authority(heldId?: string, from?: OnBehalf, afresh?: boolean): Promise<Outcome<AuthorityUpdate>>;
  checkKey(hash: string): Promise<Outcome<Caller | null>>;
  grantedRoles(tenant: string, person: string): Promise<Outcome<string[]>>;
  appendEvents(batch: EventBatch): Promise<Outcome<unknown>>;
  submitProposal(from: OnBehalf, request: ProposalRequest): Promise<Outcome<ProposalAnswer>>;
  proposalState(from: OnBehalf, proposalId: string): Promise<Outcome<ProposalAnswer>>;
}

/** Both Workers run this: the one before each tool, and the other before each proposal. */
export function refuseIfStopped(stops: AgentStop[], tenant: string): void {
  const stop = stops.find((one) => one.tenant === tenant);
  if (!stop) return;
  const whom = stop.side === "operator" ? "the operator" : "an administrator of your tenant";
  refuse(
    "NOT_ALLOWED",
    `All agents of this tenant were stopped by ${quote(stop.stopped_by)} at ${stop.stopped_at}.`,
    `Do not retry. Tell the user to ask ${whom} to resume them.`,
  );
}
