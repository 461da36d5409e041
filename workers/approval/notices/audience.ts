import { and, eq, gt, inArray, isNotNull, ne, or, sql } from "drizzle-orm";
import * as z from "zod";
import { ALL_TENANTS, type Person, rolesInTenant } from "../../../shared/auth/person.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import { memberships, people, roles, sessions } from "../../../shared/ledger/tables/people.ts";
import { claimable } from "../../../shared/members/roles.ts";
import { hasUsersPerTenant, type Member, membersTable } from "../../../shared/members/table.ts";
import type { Services } from "../base/services.ts";
import type { Authority } from "../contracts/authority.ts";
import { findHolders } from "../people/members.ts";
import { personOf, pinnedEmail } from "../people/people.ts";
import { actionsOf, waitsFor } from "../proposals/access.ts";
import type { News } from "./queue.ts";

/** One mailbox and nothing else. A user may have typed a list of them, or a line break, into the application. */
export const Address = z
  .string()
  .trim()
  .max(254)
  .pipe(z.email({ pattern: z.regexes.html5Email }));

export interface Listener {
  address: string;
  news: News[];
  /** An administrator of the deployment with no role there hears what happened, but not where. */
  holdsRole: boolean;
}

export interface Audience {
  listeners: Listener[];
  /** False if the members table could not be read, so that someone may be missing. */
  isComplete: boolean;
}

/** Who should hear of one tenant's news. Each attempt asks afresh, so a retry passes over whoever has left. */
export async function audienceOf(
  services: Services,
  authority: Authority | undefined,
  tenant: string,
  news: News[],
): Promise<Audience> {
  const administrators = authority?.model.contract.members?.administrators ?? [];
  const wanted = news.flatMap(({ kind, proposal }) => {
    if (proposal) return [proposal.roles, proposal.applyRole ?? []].flat();
    return kind === "budget" ? administrators : [];
  });
  const { members, unread } = authority
    ? await findHolders(services, authority, tenant, wanted)
    : { members: [], unread: undefined };
  const claims = await claimedRoles(services, authority, tenant);
  const accounts = await accountsIn(services, tenant, members, [...claims.keys()]);

  const table = authority && membersTable(authority.model);
  const isSeatOf = ({ principal }: Member, account: Account): boolean => {
    const noted = account.memberships.find((seat) => seat.tenant === tenant);
    // Where each tenant has its own users, the account of user 1 may be another tenant's user 1.
    const isByIdAlone = !noted && rolesInTenant(account, tenant).length === 0;
    if (isByIdAlone && table && hasUsersPerTenant(table)) return false;
    return (noted ?? account).principal === principal;
  };
  const here = (names: string[]): Person["roles"] => names.map((role) => ({ tenant, role }));
  const known = accounts.map((account) => {
    const seat = members.find((member) => isSeatOf(member, account));
    const more = here([...(seat?.roles ?? []), ...(claims.get(account.id) ?? [])]);
    return {
      person: account.noticesOff ? undefined : personOf(services.env, account, more),
      email: account.email ?? seat?.email ?? account.contactEmail,
    };
  });
  const neverSignedIn = members
    .filter((member) => !accounts.some((account) => isSeatOf(member, account)))
    .map(({ principal, roles, email }) => {
      const names = { id: principal, name: principal, identities: [principal] };
      const person = { ...names, email: email?.toLowerCase(), admin: false, roles: here(roles) };
      return { person, email };
    });

  const listeners = [...known, ...neverSignedIn].flatMap(({ person, email }) => {
    const address = Address.safeParse(email).data;
    if (!person || !address) return [];
    const held = rolesInTenant(person, tenant);
    const theirs = news.filter(({ kind, proposal }) => {
      if (!proposal) {
        return person.admin || (kind === "budget" && administrators.some((r) => held.includes(r)));
      }
      return kind === "unknown"
        ? actionsOf(person, proposal).includes("reconcile")
        : waitsFor(person, proposal);
    });
    return [{ address, news: theirs, holdsRole: held.length > 0 }];
  });
  return { listeners, isComplete: !unread };
}

/** By person. A role that came with a sign-in is known only while that session lasts. */
async function claimedRoles(
  services: Services,
  authority: Authority | undefined,
  tenant: string,
): Promise<Map<string, string[]>> {
  const isLive = and(ne(sessions.kind, "direct"), gt(sessions.expiresAt, services.now()));
  const claim = JSON.stringify({ tenant });
  const stored = sql`cast(${sessions.claimed} as jsonb)`;
  const namesTenant = sql`(${stored} @> cast(${claim} as jsonb) or ${stored} @> cast(${`[${claim}]`} as jsonb))`;
  const found = await services.ledger
    .select({ personId: sessions.personId, claimed: sessions.claimed })
    .from(sessions)
    .where(and(isLive, isNotNull(sessions.claimed), namesTenant));
  return new Map(
    found.map(({ personId, claimed }) => {
      const own = [claimed ?? []].flat().find((one) => one.tenant === tenant);
      return [personId, claimable(own?.roles ?? [], authority?.model.contract)];
    }),
  );
}

function accountsIn(
  { ledger, env }: Services,
  tenant: string,
  members: Member[],
  ids: string[],
): Promise<Account[]> {
  const principals = members.map(({ principal }) => principal);
  const granted = ledger
    .select({ id: roles.personId })
    .from(roles)
    .where(inArray(roles.tenant, [tenant, ALL_TENANTS]));
  const seated = ledger
    .select({ id: memberships.personId })
    .from(memberships)
    .where(and(eq(memberships.tenant, tenant), inArray(memberships.principal, principals)));
  return findAccounts(
    ledger,
    or(
      eq(people.admin, true),
      eq(people.email, pinnedEmail(env)),
      inArray(people.principal, principals),
      ...[ids, granted, seated].map((some) => inArray(people.id, some)),
    ),
  );
}
