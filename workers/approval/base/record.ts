import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { type EventFacts, newEvent, personActor } from "../../../shared/audit/event.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { eventStepsSql, recordEvent } from "../../../shared/ledger/events.ts";
import type { Services } from "./services.ts";

/** The statement that audits a person's act. Put it last in the batch that makes the change. */
export function recordAct(
  { services, person }: { services: Services; person: Pick<Person, "id" | "name"> },
  facts: Omit<EventFacts, "actor">,
  when?: SQL,
): ReturnType<typeof recordEvent> {
  const event = newEvent(services, { ...facts, actor: personActor(person) });
  return recordEvent(services.ledger, event, when);
}

/** Runs a change that may find nothing to do, and audits it if it returns a row. One statement. */
export async function changeAndRecord(
  services: Services,
  change: SQLWrapper,
  facts: EventFacts,
): Promise<void> {
  const steps = eventStepsSql(newEvent(services, facts), sql`exists (select from changed)`);
  await services.ledger.execute(sql`with changed as (${change.getSQL()}), ${steps} select 1`);
}
