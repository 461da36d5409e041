import { and, eq, inArray, or, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { EVERY_TENANT } from "../../../shared/api/operations/people.ts";
import { ALL_TENANTS, administeredBy } from "../../../shared/auth/person.ts";
import { Refused, refuse } from "../../../shared/base/errors.ts";
import { choices, quote } from "../../../shared/base/words.ts";
import type { Members } from "../../../shared/contract/schema.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import {
  apiKeys,
  listings,
  memberships,
  oauthGrants,
  people,
  roles,
} from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../base/services.ts";
import { activeAuthority } from "../contracts/authority.ts";
import { standingOf } from "./access.ts";
import { isAdmin, refuseUnknownPerson } from "./people.ts";
import type { Call } from "./sessions.ts";

/* How far a tenant's administrator reaches: someone who holds one of the ADMINISTRATORS roles. */

/** Whether the call speaks for the whole deployment, as its administrators and their service keys do. */
export function isOperator({ person, service }: Call): boolean {
  return person.admin || service !== undefined;
}

export function reaches(call: Call, tenant: string): boolean {
  if (isOperator(call)) return true;
  if (tenant === ALL_TENANTS || tenant === EVERY_TENANT) return false;
  return administeredBy(call.person).some((own) => own === tenant || own === ALL_TENANTS);
}

/** The same words for another's tenant and for one that does not exist. */
export function requireReach(call: Call, tenant: string): void {
  if (reaches(call, tenant)) return;
  refuse(
    "NOT_ALLOWED",
    "You do not administer that tenant.",
    "Name your own, exactly as it is spelled.",
  );
}

/** `reaches` as a condition on a column. The operator needs none. */
export function withinReach(call: Call, column: SQLWrapper): SQL | undefined {
  return isOperator(call) ? undefined : isOneOf(column, administeredBy(call.person));
}

export function isOneOf(column: SQLWrapper, tenants: string[]): SQL {
  return tenants.includes(ALL_TENANTS) ? sql`${column} <> ''` : inArray(sql`${column}`, tenants);
}

export async function membersBlock(services: Services): Promise<Members | undefined> {
  return (await activeAuthority(services))?.model.contract.members;
}

export function customerRoles(members: Members | undefined): string[] {
  return members && !members.resource ? members.roles : [];
}

/** Refuses unless a tenant's administrator may give or take each of these roles. */
export async function requireGivable(services: Services, asked: string[]): Promise<void> {
  const givable = customerRoles(await membersBlock(services));
  if (givable.length === 0) {
    const message = "Members, their roles and their sign-in come from the application.";
    refuse("NOT_ALLOWED", message, "Change them there.");
  }
  const other = asked.find((role) => !givable.includes(role));
  if (other === undefined) return;
  const message = `The role ${quote(other)} is not yours to give or take.`;
  refuse("NOT_ALLOWED", message, `Use ${choices(givable, other)}.`);
}

/** Every tenant in which a person is known, by whatever origin. */
export function tenantsOf({ roles, memberships, claimed, listings }: Account): string[] {
  return [
    ...new Set([...roles, ...memberships, ...claimed, ...listings].map(({ tenant }) => tenant)),
  ];
}

/** The people of the caller's tenants, whole. Show them only through `asSeenBy`. */
export function findColleagues(call: Call): Promise<Account[]> {
  const isIn = (table: typeof roles | typeof memberships | typeof listings): SQL =>
    sql`${people.id} in (select t.person_id from ${table} t where ${withinReach(call, sql`t.tenant`)})`;
  const isClaimed = sql`exists (select from json_array_elements(${people.claimed}) c
    where ${withinReach(call, sql`c ->> 'tenant'`)})`;
  const isColleague = or(isIn(roles), isIn(memberships), isIn(listings), isClaimed);
  return findAccounts(call.services.ledger, and(eq(people.removed, false), isColleague));
}

/** What a tenant's administrator typed when they added someone who had an account already. */
export function addedAs(call: Call, account: Account): Account["listings"][number]["addedAs"] {
  return account.listings.find((one) => one.addedAs && reaches(call, one.tenant))?.addedAs ?? null;
}

/** An account without a trace of other tenants. One that existed before it was added looks new. */
export function asSeenBy(call: Call, account: Account): Account {
  const own = <Row extends { tenant: string }>(rows: Row[]): Row[] =>
    rows.filter(({ tenant }) => reaches(call, tenant));
  const seen = {
    ...account,
    roles: own(account.roles),
    memberships: own(account.memberships),
    claimed: own(account.claimed),
    listings: own(account.listings),
  };
  const typed = addedAs(call, account);
  if (!typed) return seen;
  const { email, name, at } = typed;
  const unused = { passwordHash: null, providerIdentity: null, contactEmail: null };
  const names = { email, name, principal: email, createdAt: new Date(at) };
  return { ...seen, ...unused, ...names, enrolled: false, disabled: false };
}

export async function findColleague(call: Call, name: string): Promise<Account | undefined> {
  const colleagues = await findColleagues(call);
  const email = name.trim().toLowerCase();
  return (
    colleagues.find((one) => one.id === name || asSeenBy(call, one).email === email) ??
    colleagues.find((one) => asSeenBy(call, one).principal === name)
  );
}

/** Someone of another tenant gets the same answer as someone who does not exist. */
export async function requireColleague(call: Call, name: string): Promise<Account> {
  return (await findColleague(call, name)) ?? refuseUnknownPerson(name);
}

/** Whether a change to the whole account would touch these tenants alone, and nothing of the operator's. */
export async function belongsOnlyTo(
  services: Services,
  stored: Account,
  isOwn: (tenant: string) => boolean,
): Promise<boolean> {
  const { ledger, env } = services;
  const search = { seats: stored.memberships, everywhereAs: stored.principal };
  const { account, authority, unread } = await standingOf(services, stored, search);
  if (unread) throw new Refused(unread);
  const listed = authority?.model.contract.members?.roles ?? [];
  const isStaff = isAdmin(env, account) || account.roles.some(({ role }) => !listed.includes(role));
  if (isStaff || account.listings.some((one) => one.addedAs)) return false;

  const [keys, connections] = await ledger.batch([
    ledger
      .select({ tenant: apiKeys.tenant })
      .from(apiKeys)
      .where(and(keysOf(account), sql`${apiKeys.state} <> 'revoked'`)),
    ledger
      .select({ tenant: oauthGrants.tenant })
      .from(oauthGrants)
      .where(and(eq(oauthGrants.personId, account.id), sql`${oauthGrants.revokedAt} is null`)),
  ]);
  const used = [...keys, ...connections].map(({ tenant }) => tenant ?? ALL_TENANTS);
  return [...tenantsOf(account), ...used].every(isOwn);
}

/** The keys that rest on a person, as their maker, owner or principal. */
export function keysOf({ id, principal, email }: Account): SQL | undefined {
  return or(eq(apiKeys.ownerId, id), eq(apiKeys.madeBy, id), keysNaming([id, principal, email]));
}

export function keysNaming(names: (string | null)[]): SQL | undefined {
  const subject = sql`coalesce(${apiKeys.subject}, ${apiKeys.principal})`;
  const given = names.filter((name) => name !== null);
  const emails = given.filter((name) => name.includes("@"));
  return or(inArray(subject, given), inArray(sql`lower(trim(${subject}))`, emails));
}

/** A colleague whose whole account the caller may change. The refusal does not say why not. */
export async function requireOwnColleague(call: Call, name: string): Promise<Account> {
  const account = await requireColleague(call, name);
  if (await belongsOnlyTo(call.services, account, (tenant) => reaches(call, tenant)))
    return account;
  return refuse(
    "NOT_ALLOWED",
    "This account is not yours to change, though their roles here are.",
    "If they have a way to sign in, they can use it. Otherwise ask support.",
  );
}
