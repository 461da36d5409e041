import { and, eq, type SQL } from "drizzle-orm";
import type { AgentStop } from "../../../shared/api/operations/agents.ts";
import { personActor } from "../../../shared/audit/event.ts";
import { agentStops } from "../../../shared/ledger/tables/people.ts";
import { changeAndRecord } from "../base/record.ts";
import type { Services } from "../base/services.ts";
import type { Call } from "./sessions.ts";

type Side = AgentStop["side"];

/** Of one tenant's two stops the operator's comes first, since it is the harder to lift. */
export async function findStops({ ledger }: Services, which?: SQL): Promise<AgentStop[]> {
  const { tenant, side } = agentStops;
  const rows = await ledger.select().from(agentStops).where(which).orderBy(tenant, side);
  return rows.map(({ stoppedBy, stoppedAt, ...stop }) => ({
    ...stop,
    stopped_by: stoppedBy,
    stopped_at: stoppedAt.toISOString(),
  }));
}

export function stopsOf(services: Services, tenant: string): Promise<AgentStop[]> {
  return findStops(services, eq(agentStops.tenant, tenant));
}

/** Stops or resumes a tenant's agents for one side. A repeat changes and records nothing. */
export async function setStop(
  { services, person }: Call,
  { tenant, side, isStopped }: { tenant: string; side: Side; isStopped: boolean },
): Promise<void> {
  const { ledger } = services;
  const change = isStopped
    ? ledger
        .insert(agentStops)
        .values({ tenant, side, stoppedBy: person.name, stoppedAt: services.now() })
        .onConflictDoNothing()
        .returning()
    : ledger
        .delete(agentStops)
        .where(and(eq(agentStops.tenant, tenant), eq(agentStops.side, side)))
        .returning();
  const kind = isStopped ? "agents.stopped" : "agents.resumed";
  await changeAndRecord(services, change, {
    kind,
    tenant,
    actor: personActor(person),
    details: { side },
  });
}
