import { type Caller, type RoleOrigins, rolesIn } from "../auth/caller.ts";
import { boundPrincipal, type Variables } from "../auth/scope.ts";
import { type Refusal, refusal } from "../base/errors.ts";
import { quote } from "../base/words.ts";
import type { Model } from "../contract/model.ts";
import type { Contract } from "../contract/schema.ts";
import { type MembersTable, membersTable, type Seat } from "./table.ts";

/* A caller's roles, from every origin. The two Workers differ only in how they read the origins. */

/** How long a read may go by what the table said. With the ledger's 5 s, a change holds within 30. */
export const MEMBER_FRESH_MS = 20_000;
/** A failure is kept too, or each call of a retrying agent would send the source another query. */
export const MEMBER_FAILURE_MS = 2000;

export interface RoleReaders {
  /** What administrators granted this person, in the tenant or in all tenants. */
  granted(tenant: string, person: string): Promise<string[]>;
  listed(table: MembersTable, seat: Seat): Promise<string[]>;
}

/** A verified caller, with the roles of every origin. */
export async function withAllRoles(
  caller: Caller,
  model: Model,
  variables: Variables,
  readers: RoleReaders,
): Promise<Caller> {
  const origins = originsOf(caller, model, variables);
  return { ...caller, origins, roles: await rolesOf(origins, model, readers) };
}

/** Refuses if an origin cannot be read. A contract that names no role needs none read. */
export async function rolesOf(
  { tenant, person, principal, given, claimed }: RoleOrigins,
  model: Model,
  readers: RoleReaders,
): Promise<string[]> {
  if (!usesRoles(model)) return [];
  const table = membersTable(model);
  const [granted, listed] = await Promise.all([
    readers.granted(tenant, person),
    table && principal !== undefined ? readers.listed(table, { tenant, principal }) : [],
  ]);
  return rolesIn([...given, ...claimable(claimed, model.contract), ...granted, ...listed]);
}

/** A customer may run the provider that makes a claim, and must not give itself the vendor's roles. */
export function claimable(roles: string[], contract: Contract | undefined): string[] {
  return roles.filter((role) => contract?.members?.roles.includes(role) ?? true);
}

/** With a table, whoever has no role is no member of the tenant. */
export function strangerRefusal(
  { tenant, roles }: Pick<Caller, "tenant" | "roles">,
  { contract }: Model,
): Refusal | undefined {
  if (!contract.members?.resource || roles.length > 0) return undefined;
  return refusal(
    "NOT_ALLOWED",
    `You have no role in the tenant ${quote(tenant)}.`,
    "Ask to be made a member of it in the application, or use a credential that has a role.",
  );
}

function originsOf(caller: Caller, model: Model, variables: Variables): RoleOrigins {
  const { tenant, principal, roles, credential, issuedByAmbit } = caller;
  // These can be owned by the administrator who made them, and must not get that person's roles.
  const isMadeForAnother = credential.kind === "key" || credential.kind === "playground";
  const isClaimed = !issuedByAmbit || credential.kind === "connection";
  const table = membersTable(model);
  return {
    tenant,
    person: isMadeForAnother ? principal.subject : principal.owner,
    principal: table
      ? boundPrincipal(caller, table.resource.boundary, variables)
      : principal.subject,
    given: isClaimed ? [] : roles,
    claimed: isClaimed ? roles : [],
  };
}

function usesRoles({ contract, grantInputs }: Model): boolean {
  const { members, boundaries, capabilities } = contract;
  return (
    members !== undefined ||
    [...boundaries, ...capabilities].some(({ requireRoles }) => requireRoles) ||
    grantInputs !== undefined
  );
}
