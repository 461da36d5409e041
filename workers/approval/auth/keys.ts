import { and, eq, gt, isNull, or } from "drizzle-orm";
import { type Caller, principalId } from "../../../shared/auth/caller.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { OWN_ISSUER } from "../../../shared/auth/token.ts";
import { apiKeys, people } from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../services.ts";
import { findPerson } from "./people.ts";

export type Key = typeof apiKeys.$inferSelect;

/** The agent behind an API key's hash, or null if the key or its owner is not active. */
export async function checkKey(services: Services, hash: string): Promise<Caller | null> {
  const key = await findLiveKey(services, "agent", hash);
  if (!key?.tenant || !key.principal) return null;
  const { tenant, principal: subject, ownerId: owner } = key;
  return {
    tenant,
    principal: { id: principalId(OWN_ISSUER, subject), issuer: OWN_ISSUER, subject, owner },
    scopes: key.scopes,
    claims: { ...key.claims, tenant_id: tenant, sub: subject },
    issuedByAmbit: true,
  };
}

/** A pipeline acts under its key's name, with no role, while the key's maker is an administrator. */
export async function checkPipelineKey(
  services: Services,
  hash: string,
): Promise<Person | undefined> {
  const key = await findLiveKey(services, "pipeline", hash);
  if (!key || !(await findPerson(services, key.ownerId))?.admin) return undefined;
  return { id: key.id, name: key.name, identities: [], admin: false, roles: [] };
}

async function findLiveKey(
  services: Services,
  kind: Key["kind"],
  hash: string,
): Promise<Key | undefined> {
  const [found] = await services.ledger
    .select({ key: apiKeys })
    .from(apiKeys)
    .innerJoin(people, eq(people.id, apiKeys.ownerId))
    .where(
      and(
        eq(apiKeys.hash, hash),
        eq(apiKeys.kind, kind),
        eq(apiKeys.state, "active"),
        or(isNull(apiKeys.expiresAt), gt(apiKeys.expiresAt, services.now())),
        eq(people.disabled, false),
      ),
    );
  return found?.key;
}
