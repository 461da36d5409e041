import { eq } from "drizzle-orm";
import type { Caller, RoleOrigins } from "../../../shared/auth/caller.ts";
import { rolesInTenant } from "../../../shared/auth/person.ts";
import {
  attempt,
  type Outcome,
  type Refusal,
  Refused,
  refusal,
  refuse,
} from "../../../shared/base/errors.ts";
import { Recent } from "../../../shared/base/recent.ts";
import { findAccountBehind, findTenantAccounts } from "../../../shared/ledger/people.ts";
import { memberships } from "../../../shared/ledger/tables/people.ts";
import {
  MEMBER_FAILURE_MS,
  MEMBER_FRESH_MS,
  type RoleReaders,
  rolesOf,
  strangerRefusal,
  withAllRoles,
} from "../../../shared/members/roles.ts";
import {
  type Connection,
  hasUsersPerTenant,
  type Member,
  type MembersTable,
  membersTable,
  readMember,
  readTenantName,
  type Seat,
  searchHolders,
  searchTenants,
} from "../../../shared/members/table.ts";
import { asTemplate, openBoundary } from "../../../shared/source/place.ts";
import type { Services } from "../base/services.ts";
import type { Authority } from "../contracts/authority.ts";
import { checkedFor } from "../contracts/check-drift.ts";
import { tenantAuthority } from "../tenants/places.ts";
import { disabledIn } from "./people.ts";

/* How this Worker reads the application's table of members. */

/** Each seat costs one query. */
const MAX_SEATS = 100;
/** A Worker may have six connections waiting at once. */
const AT_ONCE = 5;

/** An agent's caller, with its roles of this moment. It refuses one who is no member. */
export async function withFreshRoles(
  services: Services,
  authority: Authority,
  verified: Caller,
): Promise<Caller> {
  const { model } = authority;
  const caller = await withAllRoles(verified, model, services.env, readersOf(services, authority));
  const stranger = strangerRefusal(caller, model);
  if (stranger) throw new Refused(stranger);
  return caller;
}

/** The roles of this moment, for whoever made a proposal or a view. It refuses if they cannot be read. */
export function rolesNow(
  services: Services,
  authority: Authority,
  origins: RoleOrigins,
): Promise<string[]> {
  return rolesOf(origins, authority.model, readersOf(services, authority));
}

/** What people call the seat's tenant, if the contract says so and the table can be read. */
export async function findTenantName(
  services: Services,
  authority: Authority,
  { tenant, principal }: Seat,
): Promise<string | undefined> {
  const table = membersTable(authority.model);
  if (!table?.spec.tenantName) return undefined;
  const seat = { tenant, principal };
  const name = await attempt(async () =>
    readTenantName(table, seat, await connectionIn(services, authority, table, seat)),
  );
  return name.ok ? name.value : undefined;
}

/** What administrators have granted the person of this name, in the tenant or in all of them. */
export async function grantedRoles(
  services: Services,
  tenant: string,
  name: string,
): Promise<string[]> {
  const [[madeByTenant], registered] = await Promise.all([
    findTenantAccounts(services.ledger, name, tenant),
    findAccountBehind(services.ledger, name),
  ]);
  // A tenant can make an account under any address. If the registered one came first, that account's
  // agents would get the roles of the address's real owner.
  const account = madeByTenant ?? registered;
  if (!account || account.disabled || disabledIn(account).includes(tenant)) return [];
  return rolesInTenant(account, tenant);
}

function readersOf(services: Services, authority: Authority): RoleReaders {
  return {
    granted: (tenant, person) => grantedRoles(services, tenant, person),
    async listed(table, seat) {
      const connection = await connectionIn(services, authority, table, seat);
      return (await readMember(table, seat, connection, { withNames: false })).roles;
    },
  };
}

/** Where to look for one person in the table. */
export interface Search {
  seats: Seat[];
  /** Also in every tenant that has a row of this principal. */
  everywhereAs?: string;
  /** Nothing but their user id ties the person to these seats. */
  isByIdAlone?: boolean;
  /** An answer from the last few seconds will do. A decision never says so. */
  mayReuse?: boolean;
}

export interface Findings {
  /** Each seat that was read, those with no role included. */
  members: Member[];
  /** Why some other could not be. */
  unread?: Refusal;
  isReused?: true;
}

const TOO_MANY_TENANTS = refusal(
  "TOO_LARGE",
  `You are in more than ${MAX_SEATS} tenants, and your roles in the rest were not read.`,
  "Ask an administrator to grant you a role in the one that you need.",
);

const recent = new Recent<string, { findings: Findings; tenants: string[]; untilMs: number }>(2000);

/** Under a contract with no table, every seat is empty. */
export async function findMembers(
  services: Services,
  authority: Authority,
  { seats, mayReuse, ...search }: Search,
): Promise<Findings> {
  const table = membersTable(authority.model);
  // A key for user 1 of one tenant must not make a member there of another tenant's user 1.
  if (!table || (search.isByIdAlone && hasUsersPerTenant(table))) {
    return { members: seats.map((seat) => ({ ...seat, roles: [] })) };
  }
  const everywhereAs = hasUsersPerTenant(table) ? undefined : search.everywhereAs;

  const others = seats.filter(({ principal }) => principal !== everywhereAs);
  const key = JSON.stringify([authority.modelId, everywhereAs, others]);
  const nowMs = services.now().getTime();
  const kept = recent.get(key);
  if (
    mayReuse &&
    kept &&
    nowMs < kept.untilMs &&
    seats.every(({ tenant }) => kept.tenants.includes(tenant))
  ) {
    return { ...kept.findings, isReused: true };
  }

  const all = new Map(seats.map((seat) => [seat.tenant, seat]));
  let unread: Refusal | undefined;
  if (everywhereAs !== undefined) {
    const found = await attempt(async () =>
      searchTenants(table, everywhereAs, await connectionOf(services, authority, table)),
    );
    if (!found.ok) unread = found;
    for (const tenant of found.ok ? found.value : []) {
      if (!all.has(tenant)) all.set(tenant, { tenant, principal: everywhereAs });
    }
  }
  const findings = await readSeats(services, authority, table, [...all.values()], unread);
  const keptMs = findings.unread ? MEMBER_FAILURE_MS : MEMBER_FRESH_MS;
  if (all.size > MAX_SEATS) findings.unread ??= TOO_MANY_TENANTS;
  recent.set(key, { findings, tenants: [...all.keys()], untilMs: nowMs + keptMs });
  return findings;
}

/** The members of a tenant who may hold one of these roles by the table, whether or not they have an account. */
export async function findHolders(
  services: Services,
  authority: Authority,
  tenant: string,
  roles: string[],
): Promise<Findings> {
  const table = membersTable(authority.model);
  const wanted = table?.spec.roles.filter((role) => roles.includes(role)) ?? [];
  if (!table || wanted.length === 0) return { members: [] };
  const found = await attempt(async () =>
    searchHolders(
      table,
      tenant,
      wanted,
      await connectionIn(services, authority, table, { tenant }),
    ),
  );
  // Row security by principal hides everyone from the search, but those who signed in were noted.
  const noted = await services.ledger
    .select()
    .from(memberships)
    .where(eq(memberships.tenant, tenant));
  const principals = new Set([
    ...noted.filter((one) => wanted.some((r) => one.roles.includes(r))).map((one) => one.principal),
    ...(found.ok ? found.value : []),
  ]);
  const seats = [...principals].map((principal) => ({ tenant, principal }));
  return readSeats(services, authority, table, seats, found.ok ? undefined : found);
}

async function readSeats(
  services: Services,
  authority: Authority,
  table: MembersTable,
  seats: Seat[],
  unread: Refusal | undefined,
): Promise<Findings> {
  const outcomes: Outcome<Member>[] = [];
  const waiting = seats.slice(0, MAX_SEATS);
  while (waiting.length > 0) {
    const reads = waiting.splice(0, AT_ONCE).map((seat) =>
      attempt(async () => {
        const connection = await connectionIn(services, authority, table, seat);
        return readMember(table, seat, connection, { withNames: true });
      }),
    );
    outcomes.push(...(await Promise.all(reads)));
  }
  return {
    members: outcomes.flatMap((outcome) => (outcome.ok ? outcome.value : [])),
    unread: unread ?? outcomes.find((outcome) => !outcome.ok),
  };
}

/** Under PER TENANT, a seat is read in its tenant's own place. */
async function connectionIn(
  services: Services,
  authority: Authority,
  table: MembersTable,
  { tenant }: Pick<Seat, "tenant">,
): Promise<Connection> {
  const { boundary } = table.resource;
  if (!boundary.spec.perTenant) return connectionOf(services, authority, table);
  const own = await tenantAuthority(services, tenant);
  if (own?.id !== authority.id)
    refuse("UNAVAILABLE", "The contract has just been replaced.", "Try again.");
  const open = (): ReturnType<Connection["open"]> =>
    openBoundary(services.env, own.places, boundary);
  return { open, drift: own.drift, variables: services.env };
}

/** The shared source. Under CREDENTIAL PER TENANT it serves to find the tenants that are worth asking. */
async function connectionOf(
  services: Services,
  authority: Authority,
  table: MembersTable,
): Promise<Connection> {
  const { drift } = await checkedFor(services, authority, table.resource.boundary);
  const open = (): ReturnType<Connection["open"]> =>
    asTemplate(services.readSource(table.resource.boundary.spec.source));
  return { open, drift, variables: services.env };
}
