import { and, notLike, or, type SQL, sql } from "drizzle-orm";
import type { ActivityFilter, ChainedEvent } from "../../../shared/api/operations/activity.ts";
import { ALL_TENANTS, administeredBy } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import {
  findEvent,
  listEvents,
  ofTenant,
  type Paging,
  writeCursor,
} from "../../../shared/ledger/activity.ts";
import { events } from "../../../shared/ledger/tables/events.ts";
import type { Call } from "../people/sessions.ts";
import { isOperator } from "../people/tenant-admins.ts";

/* The audit trail as far as a caller may read it. */

/** A tenant's administrator reads that tenant's events, but for where the operator keeps its data. */
export function eventsInReach(call: Call): SQL | undefined {
  if (isOperator(call)) return undefined;
  const own = administeredBy(call.person).map((tenant) =>
    tenant === ALL_TENANTS ? sql`${events.tenant} is not null` : sql`(${ofTenant(tenant)})`,
  );
  return and(or(...own) ?? sql`false`, notLike(events.kind, "tenant.%"));
}

export async function findEventFor(call: Call, id: string): Promise<ChainedEvent | undefined> {
  const found = await findEvent(call.services.ledger, id, eventsInReach(call));
  return found && !isOperator(call) ? unchained(found) : found;
}

export async function listEventsFor(
  call: Call,
  filter: ActivityFilter,
  paging: Paging,
): Promise<{ events: ChainedEvent[]; cursor?: string }> {
  const { ledger } = call.services;
  const within = eventsInReach(call);
  if (!within) return listEvents(ledger, filter, paging);

  // The operator's cursor holds a place in a chain, so a tenant's is the id of an event.
  const last = paging.cursor ? await findEvent(ledger, paging.cursor, within) : undefined;
  if (paging.cursor && !last) {
    refuse("INVALID_ARGUMENTS", "That is not a cursor of ours.", "Start again without it.");
  }
  const cursor =
    last && writeCursor({ at: last.event.at, chain: last.chain, sequence: last.sequence });
  const page = await listEvents(ledger, filter, { ...paging, cursor, within });
  return {
    events: page.events.map(unchained),
    cursor: page.cursor && page.events.at(-1)?.event.id,
  };
}

/** All tenants' decisions share one chain, so the gaps between places would count the others'. */
function unchained({ event }: ChainedEvent): ChainedEvent {
  return { chain: "", sequence: 0, previous: "", hash: "", event };
}
