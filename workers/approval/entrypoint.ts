import { WorkerEntrypoint } from "cloudflare:workers";
import type {
  ApprovalCalls,
  AuthorityUpdate,
  OnBehalf,
  ProposalRequest,
} from "../../shared/api/approval-calls.ts";
import type { EventBatch } from "../../shared/audit/chain.ts";
import { authenticate } from "../../shared/auth/authenticate.ts";
import type { Caller } from "../../shared/auth/caller.ts";
import { trustedIssuers } from "../../shared/auth/issuers.ts";
import { isDenial } from "../../shared/auth/token.ts";
import { attempt, type Outcome, refusal, refuse } from "../../shared/base/errors.ts";
import { newId } from "../../shared/base/ids.ts";
import { logFault } from "../../shared/base/log.ts";
import { appendBatch } from "../../shared/ledger/events.ts";
import { findLocation } from "../../shared/ledger/object-location.ts";
import { listOverrides } from "../../shared/ledger/overrides.ts";
import type { ProposalAnswer } from "../../shared/tools/proposal.ts";
import { type Env, type Services, servicesOf } from "./base/services.ts";
import { leavingWork } from "./base/wake.ts";
import { activeAuthority } from "./contracts/authority.ts";
import { checkDrift, checkDriftIfDue } from "./contracts/check-drift.ts";
import { areNoticesOn } from "./notices/send.ts";
import { listRevocations } from "./people/access.ts";
import { checkKey } from "./people/keys.ts";
import { grantedRoles } from "./people/members.ts";
import { findStops } from "./people/stops.ts";
import { proposalState } from "./proposals/state.ts";
import { submitProposal } from "./proposals/submit.ts";
import { tenantAuthority } from "./tenants/places.ts";
import { checkedTenant } from "./tenants/records.ts";

/** In the text of a call's event. A notice tells of it. */
const SPENT = /"outcome":"BUDGET_EXHAUSTED"/;

/** The MCP Worker's only way in. Only a service binding can reach it. */
export class ApprovalService extends WorkerEntrypoint<Env> implements ApprovalCalls {
  authority(heldId?: string, from?: OnBehalf, afresh = false): Promise<Outcome<AuthorityUpdate>> {
    return serve(this.env, from?.requestId ?? newId("rq", 8), async (services) => {
      const caller = from && (await callerOf(services, from));
      if (afresh) await checkAfresh(services, caller);
      const update = await authorityUpdate(services, heldId, caller);
      if (update.active) this.ctx.waitUntil(checkDriftIfDue(services, update.active.checkedAtMs));
      return update;
    });
  }

  checkKey(hash: string): Promise<Outcome<Caller | null>> {
    return serve(this.env, newId("rq", 8), (services) => checkKey(services, hash));
  }

  grantedRoles(tenant: string, person: string): Promise<Outcome<string[]>> {
    return serve(this.env, newId("rq", 8), (services) => grantedRoles(services, tenant, person));
  }

  appendEvents(batch: EventBatch): Promise<Outcome<unknown>> {
    return serve(this.env, newId("rq", 8), ({ ledger, env }) => {
      const isNews = areNoticesOn(env) && batch.entries.some(({ event }) => SPENT.test(event));
      const append = appendBatch(ledger, batch);
      return isNews ? leavingWork(env, append) : append;
    });
  }

  submitProposal(from: OnBehalf, request: ProposalRequest): Promise<Outcome<ProposalAnswer>> {
    return serve(this.env, from.requestId, async (services) =>
      submitProposal(services, await callerOf(services, from), request),
    );
  }

  proposalState(from: OnBehalf, proposalId: string): Promise<Outcome<ProposalAnswer>> {
    return serve(this.env, from.requestId, async (services) =>
      proposalState(services, await callerOf(services, from), proposalId),
    );
  }
}

/** A thrown error would lose its fields on the way, and might carry a driver's words. */
function serve<T>(
  env: Env,
  requestId: string,
  work: (services: Services) => Promise<T>,
): Promise<Outcome<T>> {
  return attempt(() => work(servicesOf(env, requestId))).catch((error) => {
    logFault("service_call_failed", error, { request_id: requestId });
    const next = `Try again, or give the operator the request id ${requestId}.`;
    return refusal("INTERNAL", "The server met a fault.", next);
  });
}

async function checkAfresh(services: Services, caller: Caller | undefined): Promise<void> {
  const authority = caller && (await activeAuthority(services));
  if (authority?.layouts.length && caller) {
    await checkedTenant(services, authority, caller.tenant, { maxAgeMs: 0 });
  }
  await checkDrift(services, { afresh: true });
}

async function authorityUpdate(
  services: Services,
  heldId?: string,
  caller?: Caller,
): Promise<AuthorityUpdate> {
  const [authority, overrides, revocations, stops, location] = await Promise.all([
    caller
      ? tenantAuthority(services, caller.tenant)
      : activeAuthority(services).then((active) => active && { ...active, places: new Map() }),
    listOverrides(services.ledger),
    listRevocations(services),
    findStops(services),
    caller ? undefined : findLocation(services.ledger),
  ]);
  const rules = { overrides, revocations, stops, location };
  if (!authority) return rules;
  const { id, digest, drift, model, modelId, places } = authority;
  const checkedAtMs = authority.driftCheckedAt.getTime();
  const definition =
    modelId === heldId ? undefined : { contract: model.contract, lock: model.lock };
  return { ...rules, active: { id, modelId, digest, drift, checkedAtMs, places, definition } };
}

async function callerOf(services: Services, { credential }: OnBehalf): Promise<Caller> {
  const { env } = services;
  const caller = await authenticate(credential, {
    issuers: trustedIssuers({
      mcpUrl: env.AMBIT_MCP_URL,
      consoleUrl: env.AMBIT_CONSOLE_URL,
      ownKeys: env.AMBIT_SIGNING_KEYS,
      outside: env.AMBIT_ISSUERS,
    }),
    checkKey: (hash) => checkKey(services, hash),
    revocations: () => listRevocations(services),
  });
  return isDenial(caller) ? refuse("NOT_ALLOWED", caller.reason, "Use a new token.") : caller;
}
