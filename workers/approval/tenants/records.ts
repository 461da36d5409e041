import { and, eq, inArray, lt, ne, or, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { digest } from "../../../shared/base/digest.ts";
import { attempt, refuse } from "../../../shared/base/errors.ts";
import { logFault } from "../../../shared/base/log.ts";
import { quote } from "../../../shared/base/words.ts";
import { driftIn } from "../../../shared/contract/lock.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import {
  placeClaims,
  type StoredPlace,
  type Tenant,
  tenants,
} from "../../../shared/ledger/tables/tenants.ts";
import type { Layout } from "../../../shared/source/layout.ts";
import { DAY_MS, fromNow, MINUTE_MS, type Services } from "../base/services.ts";
import { wake } from "../base/wake.ts";
import { type Authority, activeAuthority } from "../contracts/authority.ts";
import { examinePlace } from "./examine.ts";

/*
 * A place is compared with the lock when it is used, so the work grows with the tenants that are
 * active, and a database that sleeps is left to. Scheduled runs visit the others, a few at a time.
 */

const RECHECK_MS = { sound: 5 * MINUTE_MS, troubled: 10_000, idle: DAY_MS };
/** A check on MySQL takes about ten of the requests that a run may make. */
const MAX_PER_RUN = 8;

export async function findTenant({ ledger }: Services, id: string): Promise<Tenant | undefined> {
  const [tenant] = await ledger.select().from(tenants).where(eq(tenants.id, id));
  return tenant;
}

/** The record, with its places compared with this lock lately enough to be relied on. */
export async function checkedTenant(
  services: Services,
  authority: Authority,
  id: string,
  { maxAgeMs = RECHECK_MS.sound } = {},
): Promise<Tenant | undefined> {
  const tenant = await findTenant(services, id);
  if (!tenant) return undefined;
  const longestMs = troubleIn(tenant).length > 0 ? RECHECK_MS.troubled : RECHECK_MS.sound;
  // Another machine's clock may be ahead.
  const ageMs = Math.max(0, services.now().getTime() - tenant.checkedAt.getTime());
  if (ageMs < Math.min(longestMs, maxAgeMs) && tenant.activation === authority.id) return tenant;
  return (await recheck(services, authority, tenant)) ?? checkedTenant(services, authority, id);
}

/** Returns whether more may be waiting. */
export async function checkIdleTenants(services: Services): Promise<boolean> {
  const authority = await activeAuthority(services);
  if (!authority || authority.layouts.length === 0) return false;
  const isOld = lt(tenants.checkedAt, fromNow(services, -RECHECK_MS.idle));
  const due = await services.ledger
    .select()
    .from(tenants)
    .where(or(isOld, ne(tenants.activation, authority.id)))
    .orderBy(tenants.checkedAt)
    .limit(MAX_PER_RUN);
  const checks = due.map((tenant) =>
    recheck(services, authority, tenant).catch((error) => logFault("tenant.check_failed", error)),
  );
  const checked = await Promise.all(checks);
  return due.length === MAX_PER_RUN && checked.some(Boolean);
}

/** What the record holds for a layout. A place of another kind is left from an earlier contract. */
export function placeFor(
  tenant: Tenant | undefined,
  { kind, locked }: Layout,
): StoredPlace | undefined {
  return tenant?.places.find((place) => place.source === locked.name && place.kind === kind);
}

/** The places of other sources stay, since a proposal in doubt may have its receipt there. */
export function withPlaces(kept: StoredPlace[], found: StoredPlace[]): StoredPlace[] {
  const others = kept.filter(({ source }) => !found.some((one) => one.source === source));
  return [...found, ...others.map((place) => ({ ...place, changes: [], problem: undefined }))];
}

export async function refuseTaken(
  { ledger }: Services,
  tenant: string,
  { claims, kind }: StoredPlace,
): Promise<void> {
  const isOthers = and(inArray(placeClaims.claim, claims), ne(placeClaims.tenant, tenant));
  const [taken] = await ledger.select().from(placeClaims).where(isOthers);
  if (!taken) return;
  refuse(
    "CONFLICT",
    `That ${kind} is already the tenant ${quote(taken.tenant)}'s.`,
    `Give each tenant a ${kind} of its own, or remove the other tenant first.`,
  );
}

/** Put them after the statement that stores the record, whose lock then keeps them in step. */
export function claimStatements({ ledger }: Services, tenant: Tenant): BatchItem<"pg">[] {
  const claims = JSON.stringify([...new Set(tenant.places.flatMap((place) => place.claims))]);
  const rows = sql`select claim, cast(${tenant.id} as text)
    from json_array_elements_text(cast(${claims} as json)) as claim where ${isStored(tenant)}`;
  return [
    ledger.delete(placeClaims).where(and(eq(placeClaims.tenant, tenant.id), isStored(tenant))),
    ledger.insert(placeClaims).select(rows),
  ];
}

/** Undefined if the tenant was moved or removed in the meantime. */
async function recheck(
  services: Services,
  authority: Authority,
  was: Tenant,
): Promise<Tenant | undefined> {
  const { ledger } = services;
  const checkedAt = services.now();
  const found = await Promise.all(
    authority.layouts.map((layout) => recheckPlace(services, authority, layout, was)),
  );
  const checked = {
    places: withPlaces(was.places, found.flat()),
    activation: authority.id,
    checkedAt,
  };
  const now = { ...was, ...checked };

  const trouble = troubleIn(now);
  const event = newEvent(services, {
    kind: trouble.length > 0 ? "drift.found" : "drift.cleared",
    tenant: was.id,
    actor: systemActor("tenants"),
    subject: authority.digest,
    details: { changes: trouble.length },
  });
  const isNews = digest(trouble) !== digest(troubleIn(was));
  const [stored] = await ledger.batch([
    ledger.update(tenants).set(checked).where(isRevision(was)).returning({ id: tenants.id }),
    ...claimStatements(services, now),
    ...(isNews ? [recordEvent(ledger, event, isStored(was))] : []),
  ]);
  if (isNews) await wake(services.env);
  return stored.length > 0 ? now : undefined;
}

async function recheckPlace(
  services: Services,
  { id, model }: Authority,
  layout: Layout,
  tenant: Tenant,
): Promise<StoredPlace[]> {
  const earlier = placeFor(tenant, layout);
  const urls = tenant.places.find(({ source }) => source === layout.locked.name)?.urls;
  const isSameLock = tenant.activation === id;
  const found = await attempt(async () => {
    const { place } = await examinePlace(services, {
      model,
      layout,
      tenant,
      urls,
      earlier,
      isSameLock,
    });
    // A host name can come to lead to another tenant's database.
    await refuseTaken(services, tenant.id, place);
    return place;
  });
  if (found.ok) return [found.value];
  return earlier ? [{ ...earlier, problem: found }] : [];
}

function troubleIn({ places }: Tenant): unknown[] {
  return places.flatMap(({ problem, changes }): unknown[] =>
    problem ? [problem.code] : driftIn(changes),
  );
}

function isRevision({ id, revision }: Tenant): SQL | undefined {
  return and(eq(tenants.id, id), eq(tenants.revision, revision));
}

function isStored({ id, revision }: Tenant): SQL {
  return sql`exists (select from ${tenants} as t where t.id = ${id} and t.revision = ${revision})`;
}
