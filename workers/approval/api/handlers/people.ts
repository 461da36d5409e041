import { and, eq, inArray, notExists, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import {
  EVERY_TENANT,
  type PersonView,
  type peopleOperations,
} from "../../../../shared/api/operations/people.ts";
import type { EventFacts } from "../../../../shared/audit/event.ts";
import { ALL_TENANTS, type Person } from "../../../../shared/auth/person.ts";
import { attempt, refuse } from "../../../../shared/base/errors.ts";
import { newId } from "../../../../shared/base/ids.ts";
import { quote } from "../../../../shared/base/words.ts";
import { LedgerError } from "../../../../shared/ledger/ledger.ts";
import { type Account, findAccount, findAccounts } from "../../../../shared/ledger/people.ts";
import { oauthGrants, people, roles } from "../../../../shared/ledger/tables/people.ts";
import { recordAct } from "../../base/record.ts";
import type { Env } from "../../base/services.ts";
import { revokeGrants, standingIn, withdraw } from "../../people/access.ts";
import { APPLICATION, findOrEnrol } from "../../people/enrol.ts";
import { requireGrantable } from "../../people/keys.ts";
import { isAdmin, isPinned, requireAccount } from "../../people/people.ts";
import { providerOf } from "../../people/provider.ts";
import { type Call, endSession, signOutEverywhere } from "../../people/sessions.ts";
import { makeSetupLink } from "../../people/setup-links.ts";
import type { Handlers } from "./handler.ts";

export const peopleHandlers: Handlers<typeof peopleOperations> = {
  async whoAmI(_, { person }) {
    return { ...person, roles: person.roles.map(shownRole) };
  },

  async signOut(_, { services, session }) {
    if (session) await endSession(services, session.hash);
    return {};
  },

  async listPeople(_, { services: { ledger, env } }) {
    return {
      people: (await findAccounts(ledger)).map((account) => viewOf(env, account)),
      sign_in: providerOf(env) ? "provider" : "password",
    };
  },

  async addPerson({ email, name = email, principal = email, admin, roles: granted }, call) {
    const { ledger, env } = call.services;
    if (call.service && (admin || isPinned(env, { email }))) refuseAdministrator();
    await requireGrantable(
      call,
      granted.map(({ role }) => role),
    );
    for (const taken of new Set([email, principal])) {
      if (await findAccount(ledger, taken)) refuseTaken(taken);
    }
    const id = newId("usr");
    const createdAt = call.services.now();
    const details = { principal, admin, roles: granted };
    return change(call, { id, email }, { kind: "person.added", details }, [
      ledger.insert(people).values({ id, email, name, principal, admin, createdAt }),
      ...granted.map((role) => grant(call, { personId: id, ...role })),
    ]).catch((error) => {
      if (error instanceof LedgerError && error.reason.failure === "unique") refuseTaken(email);
      throw error;
    });
  },

  async grantRole({ person, tenant, role }, call) {
    await requireGrantable(call, [role]);
    const member = await findOrEnrol(call.services, { tenant, principal: person });
    const account = await requireManaged(call, member?.id ?? person);
    return change(call, account, { kind: "role.granted", ...aboutRole(tenant, role) }, [
      grant(call, { personId: account.id, tenant, role }),
    ]);
  },

  async revokeRole({ person, tenant: asked, role }, call) {
    const { services } = call;
    const account = await requireManaged(call, person);
    const granted = account.roles.find(
      (held) => shownRole(held).tenant === asked && held.role === role,
    );
    if (!granted) {
      const message = `${quote(person)} was not granted ${quote(role)} in ${quote(asked)}.`;
      const next =
        "See `ambit users list`. A role from claims or the members table is taken away there.";
      refuse("NOT_FOUND", message, next);
    }
    const { tenant } = granted;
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
    return change(call, account, { kind: "role.revoked", ...aboutRole(asked, role) }, [
      // Without the lock, two roles that are revoked at once would each see the other remain.
      services.ledger.select().from(people).where(eq(people.id, account.id)).for("no key update"),
      services.ledger.delete(roles).where(and(inTenant, eq(roles.role, role))),
      withdraw(services, account.id, { kind: "role", tenant, role }),
      withdraw(services, account.id, { kind: "tenant", tenant }, wasLast),
      revokeGrants(services, and(connected, wasLast)),
    ]);
  },

  async setAdmin({ person, admin }, call) {
    const { services } = call;
    // Promoting the first administrator lets them stay one when AMBIT_ADMIN_EMAIL changes.
    const account = await (admin
      ? requireAccount(services, person)
      : requireUnpinned(call, person));
    const kind = admin ? "person.promoted" : "person.demoted";
    // A promotion counts too, so that nothing revives from before a change of that variable.
    const isChange = admin !== isAdmin(services.env, account);
    return change(call, account, { kind }, [
      update(call, account, { admin }),
      ...(isChange ? [withdraw(services, account.id, { kind: "admin" })] : []),
    ]);
  },

  async disablePerson({ person }, call) {
    const account = await requireUnpinned(call, person);
    return change(call, account, { kind: "person.disabled" }, [
      update(call, account, { disabled: true, setupId: null }),
      ...endEverything(call, account),
    ]);
  },

  async enablePerson({ person }, call) {
    const account = await requireManaged(call, person);
    return change(call, account, { kind: "person.enabled" }, [
      update(call, account, { disabled: false }),
      // Again, for a session or a link whose making overlapped the Disable.
      ...(account.disabled ? endEverything(call, account) : []),
    ]);
  },

  async resetSignIn({ person }, call) {
    const account = await requireManaged(call, person);
    if (account.id !== call.person.id) await requireUnpinned(call, person);
    // Without an email to bind by, the subject would come back as a second person, with a second vote.
    const providerIdentity = account.email === null ? account.providerIdentity : null;
    return change(call, account, { kind: "person.reset" }, [
      update(call, account, { passwordHash: null, setupId: null, providerIdentity }),
      withdraw(call.services, account.id, { kind: "sign_in" }),
      ...signOutEverywhere(call.services, account.id),
    ]);
  },

  async createSetupLink({ person }, call) {
    const account = await requireUnpinned(call, person);
    if (providerOf(call.services.env)) {
      refuse("CONFLICT", "People sign in through the provider.", "Send them the console's URL.");
    }
    if (account.disabled || account.email === null) {
      refuse("CONFLICT", `${quote(person)} is disabled or has no email.`, "Enable or add them.");
    }
    const { url, expiresAt } = await makeSetupLink(call, account);
    return { url, expires_at: expiresAt.toISOString() };
  },
};

/** Makes a change and its audit event in one transaction, and shows the person as they then are. */
async function change(
  call: Call,
  { id, email }: Pick<Account, "id" | "email">,
  act: Pick<EventFacts, "kind" | "tenant" | "details">,
  statements: [BatchItem<"pg">, ...BatchItem<"pg">[]],
): Promise<PersonView> {
  const { services } = call;
  const event = recordAct(call, { ...act, subject: id, details: { email, ...act.details } });
  await services.ledger.batch([...statements, event]);
  return viewOf(services.env, await requireAccount(services, id));
}

function update(
  { services }: Call,
  { id }: Account,
  values: Partial<typeof people.$inferInsert>,
): BatchItem<"pg"> {
  return services.ledger.update(people).set(values).where(eq(people.id, id));
}

function endEverything({ services }: Call, { id }: Account): BatchItem<"pg">[] {
  return [withdraw(services, id, { kind: "account" }), ...signOutEverywhere(services, id)];
}

function grant({ services, service }: Call, role: typeof roles.$inferInsert): BatchItem<"pg"> {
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

function shownRole({ tenant, role }: Person["roles"][number]): Person["roles"][number] {
  return { tenant: tenant === ALL_TENANTS ? EVERY_TENANT : tenant, role };
}

function aboutRole(tenant: string, role: string): Pick<EventFacts, "tenant" | "details"> {
  return tenant === EVERY_TENANT
    ? { details: { role, all_tenants: true } }
    : { tenant, details: { role } };
}

function refuseTaken(name: string): never {
  return refuse(
    "CONFLICT",
    `${quote(name)} already names a person.`,
    "Change that person instead.",
  );
}

/** An administrator can make links and keys, so a service key neither adds one nor changes one. */
async function requireManaged({ services, service }: Call, person: string): Promise<Account> {
  const account = await requireAccount(services, person);
  return service && isAdmin(services.env, account) ? refuseAdministrator() : account;
}

function refuseAdministrator(): never {
  return refuse("NOT_ALLOWED", "A service key cannot add or change an administrator.", "Ask one.");
}

async function requireUnpinned(call: Call, person: string): Promise<Account> {
  const account = await requireManaged(call, person);
  if (!isPinned(call.services.env, account)) return account;
  return refuse(
    "NOT_ALLOWED",
    "The first administrator comes from the deployment's secrets.",
    "Change AMBIT_ADMIN_EMAIL or AMBIT_ADMIN_PASSWORD instead.",
  );
}

function viewOf(env: Env, account: Account): PersonView {
  const { id, email, name, principal, disabled } = account;
  const pinned = isPinned(env, account);
  const hasPassword = pinned || (account.passwordHash !== null && !providerOf(env));
  const isBound = account.providerIdentity?.startsWith(`${APPLICATION} `) === false;
  const unbound = hasPassword ? "password" : account.enrolled ? "application" : "not_set_up";
  return {
    id,
    email,
    name,
    principal,
    admin: isAdmin(env, account),
    pinned,
    disabled,
    sign_in: isBound ? "provider" : unbound,
    roles: account.roles.map(shownRole),
    contact_email: account.contactEmail,
    member_roles: account.memberships.flatMap(({ tenant, roles }) =>
      roles.map((role) => ({ tenant, role })),
    ),
    created_at: account.createdAt.toISOString(),
  };
}
