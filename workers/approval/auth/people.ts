import type { Person } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { quote } from "../../../shared/base/words.ts";
import { type Account, findAccount } from "../../../shared/ledger/people.ts";
import type { Claimed } from "../../../shared/ledger/tables/people.ts";
import type { Env } from "../env.ts";
import type { Services } from "../services.ts";

type Names = Pick<Account, "id" | "principal" | "providerIdentity">;

export function pinnedEmail(env: Env): string {
  return (env.AMBIT_ADMIN_EMAIL ?? "").trim().toLowerCase();
}

/** The first administrator's power comes from the secret and not the ledger, so it moves with it. */
export function isPinned(env: Env, account: Pick<Account, "email">): boolean {
  return account.email === pinnedEmail(env);
}

export function isAdmin(env: Env, account: Account): boolean {
  return account.admin || isPinned(env, account);
}

export function identitiesOf({ id, principal, providerIdentity }: Names): string[] {
  return [id, principal, providerIdentity].filter((name) => name !== null);
}

/** Who an account is right now. A disabled one is nobody. */
export function personOf(env: Env, account: Account, claimed?: Claimed | null): Person | undefined {
  if (account.disabled) return undefined;
  const claimedRoles = claimed?.roles.map((role) => ({ tenant: claimed.tenant, role })) ?? [];
  return {
    id: account.id,
    name: account.name,
    email: account.email ?? undefined,
    identities: identitiesOf(account),
    admin: isAdmin(env, account),
    roles: [...account.roles, ...claimedRoles],
  };
}

/** A person by id, email or principal, with their granted roles only. Undefined if disabled. */
export async function findPerson(services: Services, name: string): Promise<Person | undefined> {
  const account = await findAccount(services.ledger, name);
  return account && personOf(services.env, account);
}

export async function requireAccount({ ledger }: Services, name: string): Promise<Account> {
  return (
    (await findAccount(ledger, name)) ??
    refuse("NOT_FOUND", `No person is registered as ${quote(name)}.`, "See `ambit users list`.")
  );
}
