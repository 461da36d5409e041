import { and, eq, gt, isNull, type SQL, type SQLWrapper } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { Right } from "../../../shared/api/operations/operation.ts";
import { hashKey } from "../../../shared/auth/keys.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { parseSigningKeys } from "../../../shared/auth/sign.ts";
import { keyedDigest } from "../../../shared/base/digest.ts";
import { findAccounts } from "../../../shared/ledger/people.ts";
import { oauthGrants, people, sessions } from "../../../shared/ledger/tables/people.ts";
import type { Env, Services } from "../base/services.ts";
import { personWithAccess } from "./access.ts";
import { personOf } from "./people.ts";

export type Session = typeof sessions.$inferSelect & { person: Person };

/** Who is asking, already checked against the operation's `access`. */
export interface Call {
  services: Services;
  person: Person;
  session?: Session;
  /** `person` stands for this service key, which an administrator made and answers for. */
  service?: { rights: Right[]; ownerId: string };
}

/** Asks the ledger every time, so that a lost role or a disabled account holds at once. */
export async function findSession(
  services: Services,
  secret: string,
): Promise<Session | undefined> {
  const { ledger, env } = services;
  const [session] = await ledger
    .select()
    .from(sessions)
    .where(and(eq(sessions.hash, hashKey(secret)), gt(sessions.expiresAt, services.now())));
  if (!session) return undefined;
  if (session.passwordTag && !passwordTags(env).includes(session.passwordTag)) return undefined;
  const [account] = await findAccounts(ledger, eq(people.id, session.personId));
  const person = account && personOf(env, account, session.claimed);
  return person && { ...session, person };
}

/**
 * The first administrator's password is a secret of the deployment, and nothing tells Ambit when it
 * changes. A session that began with it keeps the first of these, one for each signing key.
 */
export function passwordTags(env: Env): string[] {
  const password = (env.AMBIT_ADMIN_PASSWORD ?? "").trim();
  const keys = parseSigningKeys(env.AMBIT_SIGNING_KEYS);
  return keys.map((key) => keyedDigest(key.d, "admin-password-1", password));
}

/** Whether a connection may still be used: it is open, and its person has kept its tenant. */
export async function isLiveGrant(services: Services, id: string): Promise<boolean> {
  const [grant] = await services.ledger.select().from(oauthGrants).where(eq(oauthGrants.id, id));
  if (!grant || grant.revokedAt || grant.expiresAt <= services.now()) return false;
  const access = { sinceMs: grant.createdAt.getTime(), signIn: true, tenant: grant.tenant };
  return (await personWithAccess(services, grant.personId, access)) !== undefined;
}

export async function endSession({ ledger }: Services, hash: string): Promise<void> {
  await ledger.delete(sessions).where(eq(sessions.hash, hash));
}

/** Statements for a batch: they end a person's sessions and connections, if `when` holds. */
export function signOutEverywhere(
  services: Services,
  personId: string,
  when?: SQL,
): BatchItem<"pg">[] {
  return [
    services.ledger.delete(sessions).where(and(eq(sessions.personId, personId), when)),
    revokeGrants(services, and(eq(oauthGrants.personId, personId), when)),
  ];
}

export function revokeGrants(
  services: Services,
  which: SQL | undefined,
): BatchItem<"pg"> & SQLWrapper {
  return services.ledger
    .update(oauthGrants)
    .set({ revokedAt: services.now() })
    .where(and(which, isNull(oauthGrants.revokedAt)))
    .returning({ id: oauthGrants.id });
}
