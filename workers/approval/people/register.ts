import { and, eq, inArray, isNotNull } from "drizzle-orm";
import type * as z from "zod";
import type { PersonView, peopleOperations } from "../../../shared/api/operations/people.ts";
import { administeredBy, namesOf } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { quote } from "../../../shared/base/words.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import { type Account, ensureAccount, findAccount } from "../../../shared/ledger/people.ts";
import { apiKeys, listings, people } from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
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
import { isPinned, requireAccount } from "./people.ts";
import { type Call, signOutEverywhere } from "./sessions.ts";
import {
  addedAs,
  asSeenBy,
  belongsOnlyTo,
  findColleague,
  keysNaming,
  reaches,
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

/** An address that has an account elsewhere gets the roles too, and the answer is the same. */
export async function addColleague(
  { email, name = email, principal = email, admin, roles }: Input<"addPerson">,
  call: Call,
): Promise<PersonView> {
  const { services, person } = call;
  const { ledger, env } = services;
  // A principal of one's choosing would be some user's id, and bring that user's rows with it.
  if (admin || principal !== email) {
    refuse(
      "NOT_ALLOWED",
      "Only the operator makes an administrator or names a principal.",
      "Leave that out.",
    );
  }
  const tenants =
    roles.length > 0 ? [...new Set(roles.map(({ tenant }) => tenant))] : administeredBy(person);
  if (roles.length === 0 && (tenants.length > 1 || !tenants[0])) {
    refuse("INVALID_ARGUMENTS", "You administer several tenants.", "Give a role in one of them.");
  }
  for (const tenant of tenants) requireReach(call, tenant);
  await requireGivable(
    services,
    roles.map(({ role }) => role),
  );
  if (await findColleague(call, email)) refuseTaken(email);

  const createdAt = services.now();
  const known = await (isPinned(env, { email })
    ? ensureAccount(ledger, email, createdAt)
    : findAccount(ledger, email));
  const id = known?.id ?? newId("usr");
  const typed = known && { email, name, at: createdAt.toISOString() };
  const row = { id, email, name, principal, sponsors: namesOf(person), createdAt };
  await ledger.batch([
    known
      ? ledger.select().from(people).where(eq(people.id, id))
      : ledger.insert(people).values(row),
    ...roles.map((role) => grant(call, { personId: id, ...role })),
    ...tenants.flatMap((tenant) => {
      const details = {
        email,
        principal,
        admin,
        roles: roles.filter((one) => one.tenant === tenant),
      };
      return [
        list(services, { personId: id, tenant, addedAs: typed }),
        recordAct(call, { kind: "person.added", tenant, subject: id, details }),
      ];
    }),
  ]);
  return viewOf(call, await requireAccount(services, id));
}

export async function correctPerson(
  { person, ...asked }: Input<"updatePerson">,
  call: Call,
): Promise<PersonView> {
  const { services } = call;
  const { ledger, env } = services;
  const account = await requireManaged(call, person);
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
  const seen = asSeenBy(call, account);
  const { name = seen.name, email = seen.email, principal = seen.principal } = asked;
  if (email !== seen.email || principal !== seen.principal) {
    refuse(
      "NOT_ALLOWED",
      "Only the operator changes an email or a principal.",
      "Remove the person, and add them again.",
    );
  }
  const typed = addedAs(call, account);
  if (!typed) await requireOwnColleague(call, person);
  const ofCaller = and(
    eq(listings.personId, account.id),
    inArray(listings.tenant, tenantsOf(seen)),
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
  // Removing someone whom the operator has disabled would free their address to be added again.
  const isBarred = account.disabled && !account.disabledByTenant;
  if (!isBarred && (await belongsOnlyTo(services, account, (tenant) => reaches(call, tenant)))) {
    return remove(services, account);
  }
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
