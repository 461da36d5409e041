import { assert } from "../../../shared/base/assert.ts";
import { attempt, type Outcome, Refused, refuse } from "../../../shared/base/errors.ts";
import type { Boundary } from "../../../shared/contract/model.ts";
import type { Source } from "../../../shared/database/source.ts";
import type { StoredPlace } from "../../../shared/ledger/tables/tenants.ts";
import { changesForTenant } from "../../../shared/source/layout.ts";
import {
  inPlace,
  openBoundary,
  openTenantUrl,
  type Place,
  type Places,
  placeOf,
} from "../../../shared/source/place.ts";
import type { Services } from "../base/services.ts";
import { type Authority, activeAuthority, withChanges } from "../contracts/authority.ts";
import { isSchemaPlace } from "./examine.ts";
import { checkedTenant, findTenant, placeFor } from "./records.ts";
import { routeUrl, unsealUrl } from "./urls.ts";

export const TENANT_MOVED = "Its tenant has been moved or removed since it was proposed.";

/** The authority as one tenant is served: with its places, and their drift and widened columns. */
export interface TenantAuthority extends Authority {
  tenant: string;
  places: Places;
}

/** Like `activeAuthority`, it asks the ledger every time, so a move holds here at once. */
export async function tenantAuthority(
  services: Services,
  id: string,
  check?: { maxAgeMs: number },
): Promise<TenantAuthority | undefined> {
  const authority = await activeAuthority(services);
  const places = new Map<string, Outcome<Place>>();
  if (!authority?.layouts.length) return authority && { ...authority, tenant: id, places };

  const tenant = await checkedTenant(services, authority, id, check);
  const stored = authority.layouts.flatMap((layout) => placeFor(tenant, layout) ?? []);
  for (const place of stored)
    places.set(place.source, await attempt(() => readPlace(services, id, place)));
  const own = stored.flatMap(({ problem, changes }) => (problem ? [] : changes));
  const changes = changesForTenant(authority.layouts, authority.changes, own);
  const checks = [authority.driftCheckedAt, tenant?.checkedAt ?? authority.driftCheckedAt];
  const driftCheckedAt = new Date(Math.min(...checks.map(Number)));
  return { ...withChanges(authority, changes), driftCheckedAt, tenant: id, places };
}

/** The services with which to read this one boundary for the authority's tenant. */
export function readingIn(
  services: Services,
  { places }: TenantAuthority,
  boundary: Boundary,
): Services {
  if (!placeOf(places, boundary)) return services;
  const source = openBoundary(services.env, places, boundary);
  return { ...services, readSource: only(boundary, source), writeSource: refuseNoWriter };
}

/** Those of `readingIn`, with the write credential of the same place. */
export async function writingIn(
  services: Services,
  authority: TenantAuthority,
  boundary: Boundary,
): Promise<Services> {
  const place = placeOf(authority.places, boundary);
  if (!place) return services;
  const writer = await writerOf(services, boundary.spec.source, {
    tenant: authority.tenant,
    place: place.id,
  });
  const writeSource = only(boundary, inPlace(writer, place.names));
  return { ...readingIn(services, authority, boundary), writeSource };
}

/**
 * The write credential of the place that a scope names. It needs no contract, since a receipt must
 * be found under any. That another database has no receipt would prove nothing, so a move refuses.
 */
export async function writerOf(
  services: Services,
  source: string,
  { tenant, place: id }: { tenant: string; place?: string },
): Promise<Source> {
  if (id === undefined || isSchemaPlace(id)) return services.writeSource(source);
  const { places = [] } = (await findTenant(services, tenant)) ?? {};
  const place =
    places.find((one) => one.source === source && one.id === id) ??
    refuse("CONFLICT", TENANT_MOVED, "Look at the database where it was, and reconcile it.");
  const use = { tenant, source, use: "write" } as const;
  const url = await unsealUrl(services.env, use, place.urls?.write ?? refuseNoWriter());
  return openTenantUrl(await routeUrl(services.env, url));
}

async function readPlace({ env }: Services, tenant: string, stored: StoredPlace): Promise<Place> {
  const { id, source, kind, names, urls, problem } = stored;
  if (problem) {
    // The other problems name tables and tenants, which an agent may not know of.
    if (["SOURCE_UNAVAILABLE", "TIMEOUT", "UNAVAILABLE"].includes(problem.code))
      throw new Refused(problem);
    const next = "Ask the operator to run `ambit tenants show` for this tenant.";
    refuse("DRIFT", `This tenant's ${kind} cannot be used with the active contract.`, next);
  }
  const url = urls && (await unsealUrl(env, { tenant, source, use: "read" }, urls.read));
  return { id, names, url: url && (await routeUrl(env, url)) };
}

function only({ spec }: Boundary, source: Source): (name: string) => Source {
  return (name) => {
    assert(name === spec.source, "the source of the boundary that was placed");
    return source;
  };
}

function refuseNoWriter(): never {
  return refuse(
    "SOURCE_UNAVAILABLE",
    "This tenant has no write credential.",
    "An operator must give it one, with `ambit tenants set --write-source`.",
  );
}
