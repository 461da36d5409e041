import { and, desc, getTableColumns, inArray, or, sql } from "drizzle-orm";
import type { agentOperations } from "../../../../shared/api/operations/agents.ts";
import { EVERY_TENANT } from "../../../../shared/api/operations/people.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { agentStops } from "../../../../shared/ledger/tables/people.ts";
import { proposals } from "../../../../shared/ledger/tables/proposals.ts";
import type { Call } from "../../people/sessions.ts";
import { findStops, setStop, stopsOf } from "../../people/stops.ts";
import { isOneOf, isOperator, withinReach } from "../../people/tenant-admins.ts";
import { asOf, reasonOf } from "../../proposals/lifecycle.ts";
import type { Handlers } from "./handler.ts";

const MAX_OWN_PROPOSALS = 50;

export const agentHandlers: Handlers<typeof agentOperations> = {
  async listStops(_, call) {
    const { tenant } = agentStops;
    const reach = withinReach(call, tenant);
    const which = reach && or(reach, isOneOf(tenant, tenantsOf(call)));
    return { stops: await findStops(call.services, which) };
  },

  async stopAgents({ tenant }, call) {
    if (tenant === EVERY_TENANT) {
      const next = "To stop every tenant's, run `ambit contract disable`.";
      refuse("INVALID_ARGUMENTS", "A stop is for one tenant.", next);
    }
    await setStop(call, { tenant, side: sideOf(call), isStopped: true });
    return { stops: await stopsOf(call.services, tenant) };
  },

  async resumeAgents({ tenant, side: asked }, call) {
    const side = asked ?? sideOf(call);
    const held = await stopsOf(call.services, tenant);
    const isOperators = side === "operator" || held.every((stop) => stop.side === "operator");
    if (!isOperator(call) && isOperators && held.length > 0) {
      refuse("NOT_ALLOWED", "Only the operator can lift its own stop.", "Ask its support.");
    }
    await setStop(call, { tenant, side: isOperator(call) ? side : "tenant", isStopped: false });
    return { stops: await stopsOf(call.services, tenant) };
  },

  async listOwnProposals(_, call) {
    const { services, person } = call;
    const { change: _change, scope: _scope, ...header } = getTableColumns(proposals);
    const isOwn = inArray(sql`${proposals.requester} ->> 'owner'`, person.identities);
    const rows = await services.ledger
      .select(header)
      .from(proposals)
      .where(and(isOwn, person.admin ? undefined : isOneOf(proposals.tenant, tenantsOf(call))))
      .orderBy(desc(proposals.position))
      .limit(MAX_OWN_PROPOSALS);
    const own = rows.map((row) => asOf(row, services.now()));
    return {
      proposals: own.map((proposal) => ({
        proposal_id: proposal.id,
        state: proposal.state,
        tenant: proposal.tenant,
        action: proposal.terms.action,
        question: proposal.requester.question,
        // Other reasons can describe rows, which this person may have no grant for.
        rejected_because: ["rejected", "canceled"].includes(proposal.state)
          ? reasonOf(proposal)
          : undefined,
        created_at: proposal.createdAt.toISOString(),
      })),
    };
  },
};

function sideOf(call: Call): "operator" | "tenant" {
  return isOperator(call) ? "operator" : "tenant";
}

function tenantsOf({ person, session }: Call): string[] {
  return [
    ...person.roles.map(({ tenant }) => tenant),
    ...(session?.tenants ?? []).map(({ id }) => id),
  ];
}
