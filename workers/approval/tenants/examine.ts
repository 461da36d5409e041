import { digest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import type { Model } from "../../../shared/contract/model.ts";
import type { Source } from "../../../shared/database/source.ts";
import type { StoredPlace, Tenant } from "../../../shared/ledger/tables/tenants.ts";
import {
  comparePlace,
  type Identity,
  identify,
  repeatedKeysInPlace,
} from "../../../shared/source/check-place.ts";
import type { Layout } from "../../../shared/source/layout.ts";
import { openTenantUrl } from "../../../shared/source/place.ts";
import type { Services } from "../base/services.ts";
import { routeUrl, type UrlUse, unsealUrl } from "./urls.ts";

const MAX_PROBLEMS_SHOWN = 20;

export interface Examination {
  model: Model;
  layout: Layout;
  tenant: Pick<Tenant, "id" | "schema">;
  urls: StoredPlace["urls"];
  /** The same place as it was last found. Without it, the write URL is tried too. */
  earlier?: StoredPlace;
  /** `earlier` was compared with this same lock. */
  isSameLock?: boolean;
}

interface Reached extends Pick<StoredPlace, "claims" | "urls"> {
  source: Source;
  schema: string | undefined;
}

/** Looks at one of a tenant's places as it is now. It refuses one that could serve nothing. */
export async function examinePlace(
  services: Services,
  examination: Examination,
): Promise<{ place: StoredPlace; denied: string[] }> {
  const { model, layout, earlier, isSameLock } = examination;
  const { kind, locked } = layout;
  const { source, schema, claims, urls } =
    kind === "schema" ? reachSchema(services, examination) : await reachUrls(services, examination);
  const comparison = await comparePlace(model, layout, source, schema);
  const { names, changes, problems, denied } = comparison;
  refuseMisfit(layout, problems);

  // This scans tables, so it is not done again while all else stays as it was.
  const isAsItWas =
    isSameLock && !earlier?.problem && digest(changes) === digest(earlier?.changes ?? null);
  if (!isAsItWas)
    refuseMisfit(layout, await repeatedKeysInPlace(model, layout, source, comparison));

  // A failover can give a server a new identity, and must not strand the proposals in doubt there.
  const id = earlier?.id ?? `${kind} ${claims[0]}`;
  return { place: { source: locked.name, kind, id, urls, claims, names, changes }, denied };
}

/** Whether the place with this id shares its source's credentials, and so its receipt table. */
export function isSchemaPlace(id: string): boolean {
  return id.startsWith("schema ");
}

export function refuseMisfit({ kind, locked }: Layout, problems: string[]): void {
  if (problems.length === 0) return;
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => `- ${problem}\n`);
  refuse(
    "DRIFT",
    `The tenant's ${kind} does not fit what the active contract locked in ${locked.name}:\n${lines.join("")}`,
    "Check its name and the reader's grants, or migrate it to match the template.",
    { source_queried: true },
  );
}

function reachSchema(services: Services, { layout: { locked }, tenant }: Examination): Reached {
  const schema = tenant.schema ?? refuseMissing("schema", "--schema NAME");
  // Whether MySQL tells `Acme` from `acme` depends on its server's file system.
  const claim = digest(["schema", locked.engine === "mysql" ? schema.toLowerCase() : schema]);
  return { source: services.readSource(locked.name), schema, claims: [claim] };
}

async function reachUrls(services: Services, examination: Examination): Promise<Reached> {
  const { layout, tenant, earlier } = examination;
  const { kind, locked } = layout;
  const urls = examination.urls ?? refuseMissing(kind, `--source ${locked.name}=URL`);
  const reach = async (
    use: UrlUse["use"],
    sealed: string,
  ): Promise<Identity & { source: Source }> => {
    const url = await unsealUrl(
      services.env,
      { tenant: tenant.id, source: locked.name, use },
      sealed,
    );
    const source = openTenantUrl(await routeUrl(services.env, url));
    const identity = await identify(source);
    return {
      ...identity,
      user: identity.user || decodeURIComponent(new URL(url).username),
      source,
    };
  };
  const claimOf = ({ server, database, user }: Identity): string =>
    digest(kind === "database" ? [kind, server, database] : [kind, server, database, user]);

  const reader = await reach("read", urls.read);
  await refuseSharedDatabase(services, layout, reader);
  const writer = urls.write && !earlier ? await reach("write", urls.write) : undefined;
  if (writer && (writer.server !== reader.server || writer.database !== reader.database)) {
    refuse(
      "INVALID_ARGUMENTS",
      `The write URL of ${locked.name} reaches another database than the read URL.`,
      "Give two credentials for one database. On MySQL, a replica counts as another.",
    );
  }
  const ofWriter = writer && kind === "credential" ? [claimOf(writer)] : earlier?.claims.slice(1);
  const claims = [claimOf(reader), ...(ofWriter ?? [])];
  return { source: reader.source, schema: reader.database, claims, urls };
}

/** Where another boundary reads the same table for all tenants, the shared database has all their rows. */
async function refuseSharedDatabase(
  services: Services,
  { kind, locked, shared }: Layout,
  { server, database }: Identity,
): Promise<void> {
  const table = kind === "database" && locked.tables.find((one) => shared.includes(one));
  if (!table) return;
  const template = await identify(services.readSource(locked.name));
  if (template.server !== server || template.database !== database) return;
  refuse(
    "CONFLICT",
    `That is the shared database of ${locked.name}, whose ${table.name} holds other tenants' rows.`,
    "Give the tenant a database of its own, or leave it to the boundary without PER TENANT.",
  );
}

function refuseMissing(kind: string, option: string): never {
  return refuse(
    "INVALID_ARGUMENTS",
    `Each tenant has a ${kind} of its own, and this one is given none.`,
    `Add ${option} to \`ambit tenants set\`.`,
  );
}
