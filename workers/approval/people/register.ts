import { and, eq, inArray, isNotNull } from "drizzle-orm";
import type * as z from "zod";
import type { PersonView, peopleOperations } from "../../../shared/api/operations/people.ts";
import { administeredBy, namesOf } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { quote } from "../../../shared/base/words.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import { type Account, findAccount } from "../../../shared/ledger/people.ts";
import {
  apiKeys,
  roles as grantedRoles,
  listings,
  people,
} from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
import type { Services } from "../base/services.ts";
import { requireGrantable } from "./keys.ts";
import {
  change,
  grant,
  list,
  refuseAdministrator,
  refusePinned,
  remove,
  requireManaged,
  revoke,
  type Statements,
  update,
  viewOf,
} from "./manage.ts";
import { isDisabled, isPinned, loginOf, requireAccount } from "./people.ts";
import { type Call, signOutEverywhere } from "./sessions.ts";
import {
  addedAs,
  asSeenBy,
  findColleagues,
  isStaff,
  keysNaming,
  requireGivable,
  requireOwnColleague,
  requireReach,
  tenantsOf,
} from "./tenant-admins.ts";

/* Adding, correcting and removing people, by the operator and by a tenant's administrator. */

type Input<Name extends keyof typeof peopleOperations> = z.output<
  (typeof peopleOperations)[Name]["input"]
>;

export async function addPerson(
  { email, name = email, principal = email, admin, roles }: Input<"addPerson">,
  call: Call,
): Promise<PersonView> {
  const { ledger, env } = call.services;
  if (call.service && (admin || isPinned(env, { email }))) refuseAdministrator();
  await requireGrantable(
    call,
    roles.map(({ role }) => role),
  );
  for (const taken of new Set([email, principal])) {
    if (await findAccount(ledger, taken)) refuseTaken(taken);
  }
  const id = newId("usr");
  const createdAt = call.services.now();
  const act = { kind: "person.added", details: { email, principal, admin, roles } };
  await ledger.batch([
    ledger.insert(people).values({ id, email, name, principal, admin, createdAt }),
    ...roles.map((role) => grant(call, { personId: id, ...role })),
    recordAct(call, { ...act, subject: id }),
  ]);
  return viewOf(call, await requireAccount(call.services, id));
}

/**
 * Makes an account of the tenant's own. Nothing here looks at another tenant's people, so it neither
 * tells of them nor touches them, whoever has the address now or gets it later.
 */
export async function addColleague(
  { email, name = email, principal = email, admin, roles }: Input<"addPerson">,
  call: Call,
): Promise<PersonView> {
  const { services, person } = call;
  const { ledger } = services;
  // A principal of one's choosing would be some user's id, and bring that user's rows with it.
  if (admin || principal !== email) {
    refuse(
      "NOT_ALLOWED",
      "Only the operator makes an administrator or names a principal.",
      "Leave that out.",
    );
  }
  const tenants = roles.length > 0 ? roles.map(({ tenant }) => tenant) : administeredBy(person);
  const [tenant] = tenants;
  if (!tenant || tenants.some((other) => other !== tenant)) {
    refuse(
      "INVALID_ARGUMENTS",
      "A person is added to one tenant at a time.",
      "Give a role in one.",
    );
  }
  requireReach(call, tenant);
  await requireGivable(
    services,
    roles.map(({ role }) => role),
  );
  const colleagues = (await findColleagues(call)).map((one) => asSeenBy(call, one));
  const isTaken = (one: Account): boolean =>
    tenantsOf(one).includes(tenant) && [loginOf(one), one.principal].includes(email);
  if (colleagues.some(isTaken)) refuseTaken(email);

  const id = newId("usr");
  const names = { id, name, principal: id, contactEmail: email, homeTenant: tenant };
  const details = { email, principal, admin, roles };
  await ledger.batch([
    ledger
      .insert(people)
      .values({ ...names, sponsors: namesOf(person), createdAt: services.now() }),
    ...roles.map((role) => grant(call, { personId: id, ...role })),
    list(services, { personId: id, tenant }),
    recordAct(call, { kind: "person.added", tenant, subject: id, details }),
  ]);
  return viewOf(call, await requireAccount(services, id));
}

/**
 * Under a provider, an account that a tenant made is an invitation. Whoever proves its address gets
 * its roles, and the invitation is removed. Its name stays in that tenant's listing, since the
 * person's own account may serve other tenants too.
 */
export async function acceptInvitations(
  services: Services,
  account: Account,
  invitations: Account[],
): Promise<Account> {
  const { ledger } = services;
  const personId = account.id;
  for (const invitation of invitations) {
    const { name, contactEmail: email, homeTenant: tenant, createdAt } = invitation;
    if (email === null || tenant === null) continue;
    const addedAs = { email, name, at: createdAt.toISOString() };
    const disabled = isDisabled(invitation);
    const by = { services, person: { ...account, name } };
    // A tenant may not disable the operator's staff, so for them a disabled invitation only lapses.
    if (disabled && (await isStaff(services, account, [tenant]))) {
      const act = {
        kind: "person.removed",
        tenant,
        subject: invitation.id,
        details: { email },
      } as const;
      await ledger.batch([...remove(services, invitation), recordAct(by, act)]);
      continue;
    }
    const details = { email, invitation: invitation.id, roles: invitation.roles };
    await ledger.batch([
      ...remove(services, invitation),
      ...invitation.roles.map((role) =>
        ledger
          .insert(grantedRoles)
          .values({ personId, ...role })
          .onConflictDoNothing(),
      ),
      list(services, { personId, tenant, addedAs, disabled }),
      recordAct(by, { kind: "person.added", tenant, subject: personId, details }),
    ]);
  }
  return invitations.length > 0 ? requireAccount(services, personId) : account;
}

export async function correctPerson(
  { person, ...asked }: Input<"updatePerson">,
  call: Call,
): Promise<PersonView> {
  const { services } = call;
  const { ledger, env } = services;
  const account = await requireManaged(call, person);
  if (account.homeTenant !== null) return renameColleague({ person, ...asked }, call);
  const { name = account.name, email = account.email } = asked;
  // A mistyped address was also the default principal. Once in use, a principal stays.
  const isUnused = viewOf(call, account).sign_in === "not_set_up";
  const follows = isUnused && account.principal === account.email && email !== null;
  const { principal = follows ? email : account.principal } = asked;
  const isRenamed = email !== account.email || principal !== account.principal;
  if (isRenamed && (isPinned(env, account) || isPinned(env, { email }))) refusePinned();
  if (principal !== account.principal && account.enrolled) {
    refuse("CONFLICT", "Their principal is the id that they sign in under.", "Leave it as it is.");
  }
  for (const taken of new Set([email ?? principal, principal])) {
    const holder = await findAccount(ledger, taken);
    if (holder && holder.id !== account.id) refuseTaken(taken);
  }
  // A key in a name that they give up would otherwise outlast their access.
  const given = [account.email, account.principal].filter(
    (old) => old !== email && old !== principal,
  );
  const act = { kind: "person.updated", details: { to: { name, email, principal } } };
  return change(call, account, act, [
    update(services, account, { name, email, principal, ...(isRenamed && { setupId: null }) }),
    ledger.update(apiKeys).set({ state: "revoked" }).where(keysNaming(given)),
    ...(principal === account.principal ? [] : signOutEverywhere(services, account.id)),
  ]);
}

export async function renameColleague(
  { person, ...asked }: Input<"updatePerson">,
  call: Call,
): Promise<PersonView> {
  const { services } = call;
  const account = await requireManaged(call, person);
  const seen = viewOf(call, account);
  const { name = seen.name, email = seen.email, principal = seen.principal } = asked;
  if (email !== seen.email || principal !== seen.principal) {
    refuse(
      "NOT_ALLOWED",
      "Their email and principal cannot be changed here.",
      "Remove the person, and add them again.",
    );
  }
  const typed = addedAs(call, account);
  if (!typed && account.homeTenant === null) await requireOwnColleague(call, person);
  const ofCaller = and(
    eq(listings.personId, account.id),
    inArray(listings.tenant, tenantsOf(asSeenBy(call, account))),
    isNotNull(listings.addedAs),
  );
  return change(call, account, { kind: "person.updated", details: { to: { name } } }, [
    typed
      ? services.ledger
          .update(listings)
          .set({ addedAs: { ...typed, name } })
          .where(ofCaller)
      : update(services, account, { name }),
  ]);
}

export async function removalFromTenant(call: Call, account: Account): Promise<Statements> {
  const { services } = call;
  const seen = asSeenBy(call, account);
  await requireGivable(
    services,
    seen.roles.map(({ role }) => role),
  );
  if (seen.claimed.length > 0) {
    const next = "Remove them there, or disable them here.";
    refuse(
      "CONFLICT",
      "Their membership comes from their sign-in, and would come back with it.",
      next,
    );
  }
  // A tenant could otherwise undo the operator's Disable by removing the person and adding them again.
  if (account.disabled) {
    refuse(
      "NOT_ALLOWED",
      "The operator disabled this person, and alone can remove them.",
      "Ask its support.",
    );
  }
  if (account.homeTenant !== null) return remove(services, account);
  const ofCaller = and(
    eq(listings.personId, account.id),
    inArray(listings.tenant, tenantsOf(seen)),
  );
  const revoked = await Promise.all(seen.roles.map((role) => revoke(services, account, role)));
  return [services.ledger.delete(listings).where(ofCaller), ...revoked.flat()];
}

/** Two requests can both find a name free, and the ledger then refuses the later. */
export function takenAs(name: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof LedgerError && error.reason.failure === "unique") refuseTaken(name);
    throw error;
  };
}

function refuseTaken(name: string): never {
  return refuse(
    "CONFLICT",
    `${quote(name)} already names a person.`,
    "Change that person instead.",
  );
}
