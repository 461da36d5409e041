import type { SQL } from "drizzle-orm";
import { type EventFacts, newEvent, personActor } from "../../../shared/audit/event.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import type { Services } from "../services.ts";

/** The statement that audits a person's act. Put it last in the batch that makes the change. */
export function recordAct(
  { services, person }: { services: Services; person: Pick<Person, "id" | "name"> },
  facts: Omit<EventFacts, "actor">,
  when?: SQL,
): ReturnType<typeof recordEvent> {
  const event = newEvent(services, { ...facts, actor: personActor(person) });
  return recordEvent(services.ledger, event, when);
}
