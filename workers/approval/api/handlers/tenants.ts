import { eq, gt, sql } from "drizzle-orm";
import type * as z from "zod";
import type { TenantView, tenantOperations } from "../../../../shared/api/operations/tenants.ts";
import { personActor } from "../../../../shared/audit/event.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { newId } from "../../../../shared/base/ids.ts";
import { quote } from "../../../../shared/base/words.ts";
import { driftIn } from "../../../../shared/contract/lock.ts";
import { LedgerError } from "../../../../shared/ledger/ledger.ts";
import {
  type StoredPlace,
  type Tenant,
  tenants,
} from "../../../../shared/ledger/tables/tenants.ts";
import type { Layout } from "../../../../shared/source/layout.ts";
import { changeAndRecord, recordAct } from "../../base/record.ts";
import type { Services } from "../../base/services.ts";
import { type Authority, activeAuthority } from "../../contracts/authority.ts";
import { examinePlace, refuseMisfit } from "../../tenants/examine.ts";
import {
  checkedTenant,
  claimStatements,
  findTenant,
  placeFor,
  refuseTaken,
  withPlaces,
} from "../../tenants/records.ts";
import { sealUrl, type UrlUse } from "../../tenants/urls.ts";
import type { Handlers } from "./handler.ts";

type Registration = z.output<typeof tenantOperations.setTenant.input>;

export const tenantHandlers: Handlers<typeof tenantOperations> = {
  async listTenants({ cursor, limit }, { services }) {
    const after = cursor === undefined ? undefined : gt(tenants.id, cursor);
    const [authority, rows] = await Promise.all([
      activeAuthority(services),
      services.ledger
        .select()
        .from(tenants)
        .where(after)
        .orderBy(tenants.id)
        .limit(limit + 1),
    ]);
    const page = rows.slice(0, limit);
    return {
      tenants: page.map((tenant) => viewOf(tenant, authority)),
      cursor: rows.length > limit ? page.at(-1)?.id : undefined,
    };
  },

  async getTenant({ tenant: id }, { services }) {
    const authority = await activeAuthority(services);
    const tenant = await (authority
      ? checkedTenant(services, authority, id, { maxAgeMs: 0 })
      : findTenant(services, id));
    return viewOf(tenant ?? refuseUnknown(id), authority);
  },

  async setTenant(input, call) {
    const { services, person } = call;
    const { ledger } = services;
    const authority = await authorityFor(services, input);
    const was = await findTenant(services, input.tenant);
    const named = { id: input.tenant, schema: input.schema ?? was?.schema ?? null };
    // A tenant need not have every source. The boundaries of one that it lacks refuse it.
    const isGiven = ({ kind, locked: { name } }: Layout): boolean =>
      kind === "schema"
        ? named.schema !== null
        : Object.hasOwn({ ...input.sources, ...input.write_sources }, name) ||
          Boolean(was?.places.some(({ source, urls }) => source === name && urls));
    const given = authority.layouts.filter(isGiven);
    const found = await Promise.all(
      (given.length > 0 ? given : authority.layouts).map((layout) =>
        register(services, authority, layout, { ...input, named, was }),
      ),
    );
    const tenant: Tenant = {
      ...named,
      places: withPlaces(was?.places ?? [], found),
      revision: newId("rev"),
      setBy: person.name,
      setAt: services.now(),
      activation: authority.id,
      checkedAt: services.now(),
    };

    const moved = found.filter(({ id }) => was && !was.places.some((place) => place.id === id));
    const details = {
      schema: input.schema,
      sources: Object.keys(input.sources),
      write_sources: Object.keys(input.write_sources),
      moved: moved.map(({ source }) => source),
    };
    await ledger
      .batch([
        ledger
          .insert(tenants)
          .values(tenant)
          .onConflictDoUpdate({ target: tenants.id, set: tenant }),
        ...claimStatements(services, tenant),
        recordAct(call, { kind: "tenant.set", tenant: tenant.id, details }),
      ])
      .catch(async (error) => {
        const isRival = error instanceof LedgerError && error.reason.failure === "unique";
        for (const place of isRival ? found : []) await refuseTaken(services, tenant.id, place);
        throw error;
      });
    return viewOf(tenant, authority);
  },

  async removeTenant({ tenant }, { services, person }) {
    if (!(await findTenant(services, tenant))) refuseUnknown(tenant);
    const remove = services.ledger
      .delete(tenants)
      .where(eq(tenants.id, tenant))
      .returning({ one: sql`1` });
    await changeAndRecord(services, remove, {
      kind: "tenant.removed",
      tenant,
      actor: personActor(person),
    });
    return { tenant };
  },
};

/** What the contract has no use for is refused, since whoever gave it believes that it separates tenants. */
async function authorityFor(services: Services, input: Registration): Promise<Authority> {
  const authority = await activeAuthority(services);
  if (!authority?.layouts.length) {
    refuse(
      "CONFLICT",
      "No active contract says SCHEMA, DATABASE or CREDENTIAL PER TENANT, so tenants need no record.",
      "Activate one that does, and then register the tenants.",
    );
  }
  const withUrls = authority.layouts
    .filter(({ kind }) => kind !== "schema")
    .map(({ locked }) => locked.name);
  if (input.schema !== undefined && withUrls.length === authority.layouts.length) {
    refuse(
      "INVALID_ARGUMENTS",
      "No boundary says SCHEMA PER TENANT.",
      `Leave the schema out, and give a URL for ${withUrls.join(", ")}.`,
    );
  }
  // The name is not repeated: it may be the front of a URL that was typed without one.
  if (
    Object.keys({ ...input.sources, ...input.write_sources }).some(
      (name) => !withUrls.includes(name),
    )
  ) {
    refuse(
      "INVALID_ARGUMENTS",
      "A URL is given for a source that no boundary has DATABASE or CREDENTIAL PER TENANT.",
      withUrls.length > 0 ? `Give URLs only for ${withUrls.join(", ")}.` : "Give only a schema.",
    );
  }
  return authority;
}

/** A place that fits the lock whole, and that no other tenant has. */
async function register(
  services: Services,
  { model }: Authority,
  layout: Layout,
  {
    named,
    was,
    sources,
    write_sources,
  }: Registration & { named: Pick<Tenant, "id" | "schema">; was?: Tenant },
): Promise<StoredPlace> {
  const { name: source, engine } = layout.locked;
  const sealed = async (
    use: UrlUse["use"],
    urls: Record<string, string>,
  ): Promise<string | undefined> => {
    const [, url] = Object.entries(urls).find(([name]) => name === source) ?? [];
    return url && sealUrl(services.env, { tenant: named.id, source, use }, engine, url);
  };
  const old = was?.places.find((place) => place.source === source);
  const read = (await sealed("read", sources)) ?? old?.urls?.read;
  const write = await sealed("write", write_sources);
  const urls = read === undefined ? undefined : { read, write };
  const { place, denied } = await examinePlace(services, { model, layout, tenant: named, urls });

  const drift = driftIn(place.changes).map(
    ({ table, column, change }) =>
      `Compared with the template, ${column ? `${table}.${column}` : table} ${change}.`,
  );
  refuseMisfit(layout, [
    ...drift,
    ...denied.map((column) => `The reader may not select ${column}.`),
  ]);
  await refuseTaken(services, named.id, place);

  if (old?.kind !== place.kind || old.claims[0] !== place.claims[0]) return place;
  // It has not moved, so its proposals stand, and so does a write URL that was not given again.
  if (write || !place.urls) return { ...place, id: old.id };
  return {
    ...place,
    id: old.id,
    claims: old.claims,
    urls: { ...place.urls, write: old.urls?.write },
  };
}

function viewOf(tenant: Tenant, authority: Authority | undefined): TenantView {
  const stateOf = (place: StoredPlace | undefined): TenantView["places"][number]["state"] => {
    if (tenant.activation !== authority?.id) return "unchecked";
    if (!place) return "missing";
    if (place.problem) return "stopped";
    return driftIn(place.changes).length > 0 ? "drifted" : "ready";
  };
  return {
    tenant: tenant.id,
    schema: tenant.schema,
    places: (authority?.layouts ?? []).map((layout) => {
      const place = placeFor(tenant, layout);
      const { changes = [], problem, names } = place ?? {};
      return {
        source: layout.locked.name,
        kind: layout.kind,
        state: stateOf(place),
        writes: layout.kind === "schema" || place?.urls?.write !== undefined,
        problem: problem && `${problem.message.trim()} ${problem.next}`,
        drift: driftIn(changes).map((drift) =>
          drift.schema === names?.schema?.template ? { ...drift, schema: names.schema.own } : drift,
        ),
      };
    }),
    set_by: tenant.setBy,
    set_at: tenant.setAt.toISOString(),
    checked_at: tenant.checkedAt.toISOString(),
  };
}

function refuseUnknown(id: string): never {
  return refuse(
    "NOT_FOUND",
    `No tenant is registered as ${quote(id)}.`,
    "See `ambit tenants list`.",
  );
}
