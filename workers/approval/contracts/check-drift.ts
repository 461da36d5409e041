import { eq } from "drizzle-orm";
import { LOCK_CHECK } from "../../../shared/api/approval-calls.ts";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { digest } from "../../../shared/base/digest.ts";
import { logFault } from "../../../shared/base/log.ts";
import { Recent } from "../../../shared/base/recent.ts";
import { driftIn, type SchemaChange } from "../../../shared/contract/lock.ts";
import type { Boundary } from "../../../shared/contract/model.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { activations } from "../../../shared/ledger/tables/contracts.ts";
import { findSchemaChanges } from "../../../shared/source/drift.ts";
import type { Services } from "../base/services.ts";
import { wake } from "../base/wake.ts";
import { type Authority, activeAuthority, withChanges } from "./authority.ts";

/** When this isolate last began a check for a call, so that calls at once, or a source that is down, cause few. */
let triedAtMs = 0;
const RETRY_MS = 30_000;
/** By activation and source. One page may read the members table many times. */
const ownChecks = new Recent<string, { atMs: number; found: SchemaChange[] }>(16);

/** What a call sets off. While there are none, only cron's hourly check reaches the sources. */
export async function checkDriftIfDue(services: Services, checkedAtMs: number): Promise<void> {
  const nowMs = services.now().getTime();
  if (nowMs - checkedAtMs < LOCK_CHECK.intervalMs || nowMs - triedAtMs < RETRY_MS) return;
  triedAtMs = nowMs;
  await checkDrift(services).catch((error) => logFault("drift_check_failed", error));
}

/** Compares the whole lock with the sources' catalogs. What it finds travels with the authority. */
export async function checkDrift(services: Services, { afresh = false } = {}): Promise<void> {
  const { ledger } = services;
  const authority = await activeAuthority(services);
  const now = services.now();
  if (!authority) return;
  if (!afresh && now.getTime() - authority.driftCheckedAt.getTime() < LOCK_CHECK.intervalMs) return;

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
  await wake(services.env);
}

/** For a read of this Worker's own, which after a quiet time has no recent check to rely on. */
export async function checkedFor<A extends Authority>(
  services: Services,
  authority: A,
  { spec }: Boundary,
  { maxAgeMs = LOCK_CHECK.lastsMs } = {},
): Promise<A> {
  const nowMs = services.now().getTime();
  const ageMs = nowMs - authority.driftCheckedAt.getTime();
  // A tenant's place is checked as it is looked up.
  if (spec.perTenant || ageMs < maxAgeMs) return authority;
  const key = `${authority.id} ${spec.source}`;
  let check = ownChecks.get(key);
  if (!check || nowMs - check.atMs >= RETRY_MS) {
    const sources = authority.lock.sources.filter(({ name }) => name === spec.source);
    check = {
      atMs: nowMs,
      found: await findSchemaChanges({ ...authority.lock, sources }, services.readSource),
    };
    ownChecks.set(key, check);
  }
  const others = authority.changes.filter(({ source }) => source !== spec.source);
  return { ...authority, ...withChanges(authority, [...others, ...check.found]) };
}
