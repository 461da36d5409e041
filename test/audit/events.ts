import { chainHash, eventText, NO_HASH } from "../../shared/audit/chain.ts";
import { newEvent } from "../../shared/audit/event.ts";

export const DAY_ONE = Date.UTC(2026, 2, 1);

/** An event that many hours into the first of March 2026. */
export function eventAt(hours, facts = {}) {
  const request = { now: () => new Date(DAY_ONE + hours * 3_600_000), requestId: "rq_1" };
  const actor = { kind: "agent", id: "issuer ann", name: "ann" };
  return newEvent(request, { kind: "call", tenant: "acme", actor, ...facts });
}

/** The events as an outbox would send them. */
export function batchOf(chain, events) {
  let hash = NO_HASH;
  const entries = events.map((event, index) => {
    const previous = hash;
    hash = chainHash(previous, eventText(event));
    return { sequence: index + 1, previous, hash, event: eventText(event) };
  });
  return { chain, entries };
}
