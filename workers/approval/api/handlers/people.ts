import { eq } from "drizzle-orm";
import { EVERY_TENANT, type peopleOperations } from "../../../../shared/api/operations/people.ts";
import type { EventFacts } from "../../../../shared/audit/event.ts";
import { administeredBy } from "../../../../shared/auth/person.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { quote } from "../../../../shared/base/words.ts";
import { findAccounts } from "../../../../shared/ledger/people.ts";
import { listings, people } from "../../../../shared/ledger/tables/people.ts";
import { withdraw } from "../../people/access.ts";
import { findOrEnrol } from "../../people/enrol.ts";
import { requireGrantable } from "../../people/keys.ts";
import {
  change,
  endEverything,
  grant,
  list,
  record,
  remove,
  requireManaged,
  requireOther,
  requireWhole,
  revoke,
  setDisabledInTenant,
  shownRole,
  update,
  viewOf,
} from "../../people/manage.ts";
import { changePassword, makeSetupLink } from "../../people/passwords.ts";
import { isAdmin, isDisabled, loginOf, requireAccount } from "../../people/people.ts";
import { providerOf } from "../../people/provider.ts";
import {
  addColleague,
  addPerson,
  correctPerson,
  removalFromTenant,
  renameColleague,
  takenAs,
} from "../../people/register.ts";
import { endSession, signOutEverywhere } from "../../people/sessions.ts";
import {
  addedAs,
  customerRoles,
  findColleagues,
  isOperator,
  membersBlock,
  requireAtHome,
  requireGivable,
} from "../../people/tenant-admins.ts";
import type { Handlers } from "./handler.ts";

export const peopleHandlers: Handlers<typeof peopleOperations> = {
  async whoAmI(_, { person }) {
    const administers = administeredBy(person).map((tenant) => tenant || EVERY_TENANT);
    return { ...person, roles: person.roles.map(shownRole), administers };
  },

  async signOut(_, { services, session }) {
    if (session) await endSession(services, session.hash);
    return {};
  },

  async changePassword({ current, password }, call) {
    await changePassword(call, current, password);
    return {};
  },

  async listPeople(_, call) {
    const { ledger, env } = call.services;
    const accounts = await (isOperator(call)
      ? findAccounts(ledger, eq(people.removed, false))
      : findColleagues(call));
    const views = accounts.map((account) => viewOf(call, account));
    // The ledger's order would tell of a name that a tenant is not shown.
    if (!isOperator(call)) views.sort((a, b) => a.name.localeCompare(b.name));
    return {
      people: views,
      sign_in: providerOf(env) ? "provider" : "password",
      customer_roles: customerRoles(await membersBlock(call.services)),
    };
  },

  addPerson: (input, call) =>
    (isOperator(call) ? addPerson : addColleague)(input, call).catch(takenAs(input.email)),

  updatePerson: (input, call) =>
    (isOperator(call) ? correctPerson : renameColleague)(input, call).catch(
      takenAs(input.email ?? input.principal ?? ""),
    ),

  async removePerson({ person }, call) {
    const account = await (isOperator(call) ? requireWhole : requireManaged)(call, person);
    requireOther(call, account);
    const statements = isOperator(call)
      ? remove(call.services, account)
      : await removalFromTenant(call, account);
    await record(call, account, { kind: "person.removed" }, statements);
    return {};
  },

  async grantRole({ person, tenant, role }, call) {
    const { services } = call;
    if (!isOperator(call)) await requireGivable(services, [role]);
    await requireGrantable(call, [role]);
    const member = isOperator(call)
      ? await findOrEnrol(services, { tenant, principal: person })
      : undefined;
    const account = await requireManaged(call, member?.id ?? person, tenant);
    const personId = account.id;
    const isCustomers = customerRoles(await membersBlock(services)).includes(role);
    requireAtHome(account, isCustomers ? tenant : undefined);
    return change(call, account, { kind: "role.granted", ...aboutRole(tenant, role) }, [
      grant(call, { personId, tenant, role }),
      ...(isOperator(call)
        ? []
        : [list(services, { personId, tenant, addedAs: addedAs(call, account) })]),
    ]);
  },

  async revokeRole({ person, tenant, role }, call) {
    const { services } = call;
    if (!isOperator(call)) await requireGivable(services, [role]);
    const account = await requireManaged(call, person, tenant);
    const granted = account.roles.find(
      (held) => shownRole(held).tenant === tenant && held.role === role,
    );
    if (!granted) {
      const message = `${quote(person)} was not granted ${quote(role)} in ${quote(tenant)}.`;
      const next = "Check their roles. One from claims or the members table is taken away there.";
      refuse("NOT_FOUND", message, next);
    }
    return change(call, account, { kind: "role.revoked", ...aboutRole(tenant, role) }, [
      ...(await revoke(services, account, granted)),
      ...(isOperator(call) ? [] : [list(services, { personId: account.id, tenant })]),
    ]);
  },

  async setAdmin({ person, admin }, call) {
    const { services } = call;
    // Promoting the first administrator lets them stay one when AMBIT_ADMIN_EMAIL changes.
    const account = await (admin ? requireAccount(services, person) : requireWhole(call, person));
    if (admin) requireAtHome(account);
    const kind = admin ? "person.promoted" : "person.demoted";
    // A promotion counts too, so that nothing revives from before a change of that variable.
    const isChange = admin !== isAdmin(services.env, account);
    return change(call, account, { kind }, [
      update(services, account, { admin }),
      ...(isChange ? [withdraw(services, account.id, { kind: "admin" })] : []),
    ]);
  },

  async disablePerson({ person }, call) {
    if (!isOperator(call)) return setDisabledInTenant(call, person, true);
    const { services } = call;
    const account = await requireWhole(call, person);
    return change(call, account, { kind: "person.disabled" }, [
      update(services, account, { disabled: true, setupId: null }),
      ...endEverything(services, account),
    ]);
  },

  async enablePerson({ person }, call) {
    if (!isOperator(call)) return setDisabledInTenant(call, person, false);
    const { services } = call;
    const account = await requireManaged(call, person);
    return change(call, account, { kind: "person.enabled" }, [
      update(services, account, { disabled: false }),
      services.ledger
        .update(listings)
        .set({ disabled: false })
        .where(eq(listings.personId, account.id)),
      // Again, for a session or a link whose making overlapped the Disable.
      ...(account.disabled ? endEverything(services, account) : []),
    ]);
  },

  async resetSignIn({ person }, call) {
    const { services } = call;
    const named = await requireManaged(call, person);
    const isOwn = isOperator(call) && named.id === call.person.id;
    const account = isOwn ? named : await requireWhole(call, person);
    // Without an email to bind by, the subject would come back as a second person, with a second vote.
    const providerIdentity = account.email === null ? account.providerIdentity : null;
    const vouched = isOperator(call) ? { sponsors: [] } : {};
    return change(call, account, { kind: "person.reset" }, [
      update(services, account, {
        passwordHash: null,
        setupId: null,
        providerIdentity,
        ...vouched,
      }),
      withdraw(services, account.id, { kind: "sign_in" }),
      ...signOutEverywhere(services, account.id),
    ]);
  },

  async createSetupLink({ person }, call) {
    const account = await requireWhole(call, person);
    if (!isOperator(call)) await requireGivable(call.services, []);
    if (providerOf(call.services.env)) {
      refuse("CONFLICT", "People sign in through the provider.", "Send them the console's URL.");
    }
    if (isDisabled(account) || loginOf(account) === null) {
      refuse("CONFLICT", `${quote(person)} is disabled or has no email.`, "Enable or add them.");
    }
    const { url, expiresAt } = await makeSetupLink(call, account);
    return { url, expires_at: expiresAt.toISOString() };
  },
};

function aboutRole(tenant: string, role: string): Pick<EventFacts, "tenant" | "details"> {
  return tenant === EVERY_TENANT
    ? { details: { role, all_tenants: true } }
    : { tenant, details: { role } };
}
