import { and, eq, inArray, notExists, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import { EVERY_TENANT, type PersonView } from "../../../shared/api/operations/people.ts";
import type { EventFacts } from "../../../shared/audit/event.ts";
import { ALL_TENANTS, type Person } from "../../../shared/auth/person.ts";
import { attempt, refuse } from "../../../shared/base/errors.ts";
import { type Account, findAccount, findTenantAccounts } from "../../../shared/ledger/people.ts";
import {
  apiKeys,
  listings,
  memberships,
  oauthGrants,
  people,
  roles,
} from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
import type { Services } from "../base/services.ts";
import { revokeGrants, standingIn, withdraw } from "./access.ts";
import { APPLICATION } from "./enrol.ts";
import {
  disabledIn,
  isAdmin,
  isDisabled,
  isPinned,
  loginOf,
  principalIn,
  refuseUnknownPerson,
  requireAccount,
} from "./people.ts";
import { providerOf } from "./provider.ts";
import { type Call, signOutEverywhere } from "./sessions.ts";
import {
  asSeenBy,
  isOperator,
  isStaff,
  keysOf,
  onlyOne,
  requireColleague,
  requireOwnColleague,
  tenantsOf,
} from "./tenant-admins.ts";

/* Whom a caller may manage, how they see them, and the statements that change a person. */

export type Statements = [BatchItem<"pg">, ...BatchItem<"pg">[]];
type Act = Pick<EventFacts, "kind" | "tenant" | "details">;
type Role = Person["roles"][number];

/**
 * Someone whose roles the caller may change. An administrator can make links and keys, so a service
 * key changes none.
 */
export async function requireManaged(
  call: Call,
  person: string,
  tenant?: string,
): Promise<Account> {
  if (!isOperator(call)) return requireColleague(call, person, tenant);
  const { ledger } = call.services;
  const found =
    (await findAccount(ledger, person)) ??
    onlyOne(await findTenantAccounts(ledger, person, tenant), person);
  const account = found && !found.removed ? found : refuseUnknownPerson(person);
  return call.service && isAdmin(call.services.env, account) ? refuseAdministrator() : account;
}

/** Someone whose whole account the caller may stop or take over. */
export async function requireWhole(call: Call, person: string): Promise<Account> {
  if (!isOperator(call)) return requireOther(call, await requireOwnColleague(call, person));
  const account = await requireManaged(call, person);
  return isPinned(call.services.env, account) ? refusePinned() : account;
}

export function requireOther({ person }: Call, account: Account): Account {
  if (account.id !== person.id) return account;
  return refuse("NOT_ALLOWED", "That would lock you out.", "Ask another administrator.");
}

export function refuseAdministrator(): never {
  return refuse("NOT_ALLOWED", "A service key cannot add or change an administrator.", "Ask one.");
}

export function refusePinned(): never {
  return refuse(
    "NOT_ALLOWED",
    "The first administrator comes from the deployment's secrets.",
    "Change AMBIT_ADMIN_EMAIL or AMBIT_ADMIN_PASSWORD instead.",
  );
}

export function viewOf(call: Call, stored: Account): PersonView {
  const { env } = call.services;
  const isWhole = isOperator(call);
  const account = isWhole ? stored : asSeenBy(call, stored);
  const { id, name, homeTenant } = account;
  const pinned = isWhole && isPinned(env, account);
  const hasPassword = pinned || (account.passwordHash !== null && !providerOf(env));
  const isBound = account.providerIdentity?.startsWith(`${APPLICATION} `) === false;
  const unbound = hasPassword ? "password" : account.enrolled ? "application" : "not_set_up";
  return {
    id,
    email: loginOf(account),
    name,
    principal: principalIn(account, homeTenant),
    admin: isWhole && isAdmin(env, account),
    pinned,
    disabled: isDisabled(account) || (!isWhole && disabledIn(account).length > 0),
    disabled_in: disabledIn(account),
    sign_in: isBound ? "provider" : unbound,
    roles: account.roles.map(shownRole),
    contact_email: homeTenant === null ? account.contactEmail : null,
    member_roles: account.memberships.flatMap(({ tenant, roles }) =>
      roles.map((role) => ({ tenant, role })),
    ),
    created_at: account.createdAt.toISOString(),
    set_up_by_tenant: (isWhole && account.sponsors.length > 0) || undefined,
    home_tenant: homeTenant ?? undefined,
  };
}

export function shownRole({ tenant, role }: Role): Role {
  return { tenant: tenant === ALL_TENANTS ? EVERY_TENANT : tenant, role };
}

export function update(
  { ledger }: Services,
  { id }: Account,
  values: Partial<typeof people.$inferInsert>,
): BatchItem<"pg"> {
  return ledger.update(people).set(values).where(eq(people.id, id));
}

export function grant(
  { services, service }: Call,
  role: typeof roles.$inferInsert,
): BatchItem<"pg"> {
  const isAll = role.tenant === EVERY_TENANT;
  // A backend passes on ids that its customers may have chosen.
  if (isAll && service) {
    refuse("NOT_ALLOWED", "Only a person grants a role in all tenants.", "Name one tenant.");
  }
  const tenant = isAll ? ALL_TENANTS : role.tenant;
  return services.ledger
    .insert(roles)
    .values({ ...role, tenant })
    .onConflictDoNothing();
}

export function list({ ledger }: Services, listing: typeof listings.$inferInsert): BatchItem<"pg"> {
  return ledger.insert(listings).values(listing).onConflictDoNothing();
}

export async function revoke(
  services: Services,
  account: Account,
  { tenant, role }: Role,
): Promise<Statements> {
  const isAll = tenant === ALL_TENANTS;
  // Taking a role away must not wait for the table, so one that cannot be read gives none.
  const listed = await attempt(() => standingIn(services, account, isAll ? undefined : tenant));
  const isMember = listed.ok && listed.value.roles.length > 0;
  const theirs = eq(roles.personId, account.id);
  const inTenant = and(theirs, eq(roles.tenant, tenant));
  const remaining = and(theirs, inArray(roles.tenant, [tenant, ALL_TENANTS]));
  const wasLast = isMember
    ? sql`false`
    : notExists(services.ledger.select().from(roles).where(remaining));
  const connected = and(
    eq(oauthGrants.personId, account.id),
    isAll ? undefined : eq(oauthGrants.tenant, tenant),
  );
  return [
    // Without the lock, two roles that are revoked at once would each see the other remain.
    services.ledger.select().from(people).where(eq(people.id, account.id)).for("no key update"),
    services.ledger.delete(roles).where(and(inTenant, eq(roles.role, role))),
    withdraw(services, account.id, { kind: "role", tenant, role }),
    withdraw(services, account.id, { kind: "tenant", tenant }, wasLast),
    revokeGrants(services, and(connected, wasLast)),
  ];
}

export function endEverything(services: Services, { id }: Account): BatchItem<"pg">[] {
  return [withdraw(services, id, { kind: "account" }), ...signOutEverywhere(services, id)];
}

/** Disables or enables someone in the caller's tenants, and in no other. */
export async function setDisabledInTenant(
  call: Call,
  person: string,
  disabled: boolean,
): Promise<PersonView> {
  const { services } = call;
  const { ledger } = services;
  const account = requireOther(call, await requireManaged(call, person));
  const personId = account.id;
  const tenants = tenantsOf(asSeenBy(call, account));
  if (disabled ? await isStaff(services, account, tenants) : account.disabled) {
    const message = `Only the operator can ${disabled ? "disable" : "enable"} this person.`;
    refuse("NOT_ALLOWED", message, "Ask its support.");
  }
  // Enabling withdraws access once more, for a connection or a link that was made during the Disable.
  const ended = tenants.filter((tenant) => disabled || disabledIn(account).includes(tenant));
  const losesOnlyTenant = account.homeTenant !== null && ended.length > 0;
  return change(call, account, { kind: disabled ? "person.disabled" : "person.enabled" }, [
    ledger
      .insert(listings)
      .values(tenants.map((tenant) => ({ personId, tenant, disabled })))
      .onConflictDoUpdate({ target: [listings.personId, listings.tenant], set: { disabled } }),
    ...ended.map((tenant) => withdraw(services, personId, { kind: "account", tenant })),
    revokeGrants(
      services,
      and(eq(oauthGrants.personId, personId), inArray(oauthGrants.tenant, ended)),
    ),
    ...(losesOnlyTenant
      ? [update(services, account, { setupId: null }), ...endEverything(services, account)]
      : []),
  ]);
}

/** Frees a person's names and ends all that they held. Their name stays on what they did. */
export function remove(services: Services, account: Account): Statements {
  const { ledger } = services;
  const names = { email: null, contactEmail: null, providerIdentity: null, principal: account.id };
  const access = { admin: false, passwordHash: null, setupId: null, claimed: [] };
  return [
    update(services, account, { ...names, ...access, disabled: true, removed: true }),
    ...[roles, memberships, listings].map((table) =>
      ledger.delete(table).where(eq(table.personId, account.id)),
    ),
    ledger.update(apiKeys).set({ state: "revoked" }).where(keysOf(account)),
    ...endEverything(services, account),
  ];
}

/** Makes a change and its audit event in one transaction. A tenant's own acts go in its trail. */
export async function record(
  call: Call,
  account: Account,
  act: Act,
  statements: Statements,
): Promise<void> {
  const seen = isOperator(call) ? account : asSeenBy(call, account);
  const tenant = act.tenant ?? (isOperator(call) ? undefined : tenantsOf(seen)[0]);
  const details = { email: loginOf(seen), ...act.details };
  const event = recordAct(call, { ...act, tenant, subject: account.id, details });
  await call.services.ledger.batch([...statements, event]);
}

/** The same, and shows the person as they then are. */
export async function change(
  call: Call,
  account: Account,
  act: Act,
  statements: Statements,
): Promise<PersonView> {
  await record(call, account, act, statements);
  return viewOf(call, await requireAccount(call.services, account.id));
}
