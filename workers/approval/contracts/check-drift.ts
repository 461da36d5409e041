import { eq } from "drizzle-orm";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { digest } from "../../../shared/base/digest.ts";
import { driftIn } from "../../../shared/contract/lock.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { activations } from "../../../shared/ledger/tables/contracts.ts";
import { findSchemaChanges } from "../../../shared/source/drift.ts";
import type { Services } from "../base/services.ts";
import { activeAuthority } from "./authority.ts";

/** Five minutes, less the few seconds by which a cron run may come early. */
const INTERVAL_MS = 290_000;

/** Compares the whole lock with the sources' catalogs. What it finds travels with the authority. */
export async function checkDrift(services: Services): Promise<void> {
  const { ledger } = services;
  const authority = await activeAuthority(services);
  const now = services.now();
  if (!authority || now.getTime() - authority.driftCheckedAt.getTime() < INTERVAL_MS) return;

  const changes = await findSchemaChanges(authority.lock, services.readSource);
  const drift = driftIn(changes);
  const store = ledger
    .update(activations)
    .set({ drift: changes, driftCheckedAt: now })
    .where(eq(activations.id, authority.id));
  if (digest(drift) === digest(authority.drift)) {
    await store;
    return;
  }
  const event = newEvent(services, {
    kind: drift.length > 0 ? "drift.found" : "drift.cleared",
    actor: systemActor("cron"),
    subject: authority.digest,
    details: { changes: drift.length },
  });
  await ledger.batch([store, recordEvent(ledger, event)]);
}
