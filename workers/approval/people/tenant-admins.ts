import { and, eq, inArray, or, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { EVERY_TENANT } from "../../../shared/api/operations/people.ts";
import { ALL_TENANTS, administeredBy } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { choices, quote } from "../../../shared/base/words.ts";
import type { Members } from "../../../shared/contract/schema.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import {
  apiKeys,
  listings,
  memberships,
  people,
  roles,
} from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../base/services.ts";
import { activeAuthority } from "../contracts/authority.ts";
import { isAdmin, loginOf, refuseUnknownPerson } from "./people.ts";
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

/** What a tenant's administrator typed for someone who has since come by the provider. */
export function addedAs(call: Call, account: Account): Account["listings"][number]["addedAs"] {
  return account.listings.find((one) => one.addedAs && reaches(call, one.tenant))?.addedAs ?? null;
}

/** An account without a trace of other tenants. */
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
  return { ...seen, email, name, principal: email, contactEmail: null, createdAt: new Date(at) };
}

/** Two tenants can each have made an account for one address, and `tenant` says which is meant. */
export async function findColleague(
  call: Call,
  name: string,
  tenant?: string,
): Promise<Account | undefined> {
  const colleagues = (await findColleagues(call)).filter(
    (one) => one.id === name || tenant === undefined || (one.homeTenant ?? tenant) === tenant,
  );
  const email = name.trim().toLowerCase();
  const named = colleagues.filter(
    (one) => one.id === name || loginOf(asSeenBy(call, one)) === email,
  );
  const there = named.filter((one) => one.homeTenant === tenant);
  return (
    there[0] ??
    onlyOne(named, name) ??
    colleagues.find((one) => asSeenBy(call, one).principal === name)
  );
}

export function onlyOne(accounts: Account[], name: string): Account | undefined {
  if (accounts.length <= 1) return accounts[0];
  const next = `Name one by its id: ${choices(accounts.map(({ id }) => id))}.`;
  return refuse("CONFLICT", `${quote(name)} names several accounts.`, next);
}

/** Someone of another tenant gets the same answer as someone who does not exist. */
export async function requireColleague(
  call: Call,
  name: string,
  tenant?: string,
): Promise<Account> {
  return (await findColleague(call, name, tenant)) ?? refuseUnknownPerson(name);
}

/** A tenant's administrator may know the password of an account that they made, so it gets nothing elsewhere. */
export function requireAtHome({ homeTenant }: Account, tenant?: string): void {
  if (homeTenant === null || homeTenant === tenant) return;
  refuse(
    "NOT_ALLOWED",
    `The tenant ${quote(homeTenant)} made this account, so it can hold only a customer's roles there.`,
    "Add the person again, which makes a separate account.",
  );
}

/**
 * Whether this is one of the operator's own people, whom no tenant may disable. Roles outside
 * `tenants` are ignored, since a refusal would reveal that the person has them.
 */
export async function isStaff(
  services: Services,
  account: Account,
  tenants: string[],
): Promise<boolean> {
  const listed = (await membersBlock(services))?.roles ?? [];
  const isOperators = ({ tenant, role }: Account["roles"][number]): boolean =>
    tenant === ALL_TENANTS || (tenants.includes(tenant) && !listed.includes(role));
  return isAdmin(services.env, account) || account.roles.some(isOperators);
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

/**
 * A colleague whose account the caller's tenant made. Any other account may serve another tenant, now
 * or later, so the refusal is the same whether or not it does.
 */
export async function requireOwnColleague(call: Call, name: string): Promise<Account> {
  const account = await requireColleague(call, name);
  if (account.homeTenant !== null) return account;
  return refuse(
    "NOT_ALLOWED",
    "This account was not made here, so its name and sign-in are not yours to change.",
    "Ask support. You can still disable them here.",
  );
}
