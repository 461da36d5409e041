import { eq, gt, lt, or, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { type Access, findWithdrawal, type Withdrawal } from "../../../shared/auth/access.ts";
import type { Person } from "../../../shared/auth/person.ts";
import type { Revocations } from "../../../shared/auth/token.ts";
import { type Account, findAccount } from "../../../shared/ledger/people.ts";
import {
  confirmations,
  oauthClients,
  oauthGrants,
  oauthTokens,
  people,
  sessions,
  throttles,
  withdrawals,
} from "../../../shared/ledger/tables/people.ts";
import { DAY_MS, type Env, fromNow, HOUR_MS, type Services } from "../base/services.ts";
import { identitiesOf, isAdmin, personOf } from "./people.ts";

/** Well past the life of a grant's last access token. */
export const REVOKED_GRANT_LISTED_MS = HOUR_MS;
/** Well past the life of any token that Ambit signs. */
const WITHDRAWAL_LISTED_MS = 30 * DAY_MS;

const LOSSES: Record<Withdrawal["kind"], string> = {
  account: "was disabled",
  sign_in: "had their sign-in reset",
  admin: "stopped being an administrator",
  tenant: "lost their last role in the tenant",
  role: "lost the role",
};

/**
 * The one check of everything that derives from a person's access. It says what they have lost, in
 * words that follow their name, or nothing if that access has lasted without a break.
 */
export function lostAccess(env: Env, account: Account, access: Access): string | undefined {
  if (account.disabled) return LOSSES.account;
  // A change of AMBIT_ADMIN_EMAIL demotes a person, and leaves no withdrawal in the ledger.
  if (access.admin && !isAdmin(env, account)) return LOSSES.admin;
  const withdrawal = findWithdrawal(account.withdrawals, access);
  return withdrawal && LOSSES[withdrawal.kind];
}

/** The person of this id, with their granted roles, if they have not lost that access. */
export async function personWithAccess(
  { ledger, env }: Services,
  id: string,
  access: Access,
): Promise<Person | undefined> {
  const account = await findAccount(ledger, id);
  return account && !lostAccess(env, account, access) ? personOf(env, account) : undefined;
}

/** A statement for the batch that takes the access away. It records that, if `when` holds. */
export function withdraw(
  services: Services,
  personId: string,
  { kind, tenant = "", role = "" }: Pick<Withdrawal, "kind"> & Partial<Withdrawal>,
  when: SQL = sql`true`,
): BatchItem<"pg"> {
  return services.ledger.execute(sql`
    insert into ${withdrawals} as earlier (person_id, kind, tenant, role, at)
    select ${personId}::text, ${kind}::text, ${tenant}::text, ${role}::text,
      ${services.now().toISOString()}::timestamptz
    where ${when}
    on conflict (person_id, kind, tenant, role) do update set at = greatest(earlier.at, excluded.at)`);
}

/** What `lostAccess` would say of tokens, for the MCP Worker, which has no ledger to ask. */
export async function listRevocations(services: Services): Promise<Revocations> {
  const { ledger } = services;
  const { id, principal, providerIdentity } = people;
  const names = { id, principal, providerIdentity };
  const [disabled, revoked, withdrawn] = await ledger.batch([
    ledger.select(names).from(people).where(eq(people.disabled, true)),
    ledger
      .select({ id: oauthGrants.id })
      .from(oauthGrants)
      .where(gt(oauthGrants.revokedAt, fromNow(services, -REVOKED_GRANT_LISTED_MS))),
    ledger
      .select({ person: names, withdrawal: withdrawals })
      .from(withdrawals)
      .innerJoin(people, eq(people.id, withdrawals.personId))
      .where(gt(withdrawals.at, fromNow(services, -WITHDRAWAL_LISTED_MS))),
  ]);
  return {
    owners: disabled.flatMap(identitiesOf),
    grants: revoked.map((grant) => grant.id),
    withdrawals: withdrawn.map(({ person, withdrawal: { personId, at, ...what } }) => ({
      ...what,
      atMs: at.getTime(),
      owners: identitiesOf(person),
    })),
  };
}

/** Deletes what can no longer be used. Every check looks at the time itself, so this only tidies. */
export async function sweepExpired(services: Services): Promise<void> {
  const { ledger } = services;
  const longAgo = fromNow(services, -REVOKED_GRANT_LISTED_MS);
  await ledger.batch([
    ledger
      .delete(oauthGrants)
      .where(or(lt(oauthGrants.expiresAt, longAgo), lt(oauthGrants.revokedAt, longAgo))),
    ...[sessions, confirmations, throttles, oauthClients, oauthTokens].map((table) =>
      ledger.delete(table).where(lt(table.expiresAt, longAgo)),
    ),
  ]);
}
