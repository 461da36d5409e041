import { and, eq, gt, isNull, type SQL, type SQLWrapper } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { hashKey } from "../../../shared/auth/keys.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { findAccounts } from "../../../shared/ledger/people.ts";
import { oauthGrants, people, sessions } from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../services.ts";
import { personOf } from "./people.ts";

export type Session = typeof sessions.$inferSelect & { person: Person };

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
  const [account] = await findAccounts(ledger, eq(people.id, session.personId));
  const person = account && personOf(env, account, session.claimed);
  return person && { ...session, person };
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
