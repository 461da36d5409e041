import type { Refusal } from "../base/errors.ts";

/** The tenant of a role that holds in all of them. No tenant's id is empty. */
export const ALL_TENANTS = "";

/** A signed-in human. An agent's credential never becomes one. */
export interface Person {
  /** Stable for life. A quorum counts distinct ids. */
  id: string;
  name: string;
  /** In lower case. */
  email?: string;
  /** Every name under which this person owns principals: their id, and their provider's subject. */
  identities: string[];
  /** What else the application calls them. None of it is proof, so it may only bar them from approving. */
  aliases?: string[];
  /** The names of tenants' administrators who set up this account, and so may be the one using it. */
  sponsors?: string[];
  /** Being one gives no approval role. */
  admin: boolean;
  roles: { tenant: string; role: string }[];
  /** Those of a signed-in person's roles that the contract lists under `ADMINISTRATORS`. */
  adminRoles?: Person["roles"];
  /** Why the members table could not be read, so that some roles may be missing. */
  unread?: Refusal;
}

export function rolesInTenant({ roles }: Pick<Person, "roles">, tenant: string): string[] {
  return roles.flatMap((held) => ([tenant, ALL_TENANTS].includes(held.tenant) ? held.role : []));
}

export function holdsRole(person: Pick<Person, "roles">, tenant: string, role: string): boolean {
  return rolesInTenant(person, tenant).includes(role);
}

/** The tenants that a person administers by a role. `ALL_TENANTS` may be one of them. */
export function administeredBy({ adminRoles = [] }: Person): string[] {
  return [...new Set(adminRoles.map(({ tenant }) => tenant))];
}

/** Every name under which a person could have asked for a change, or approved it. */
export function namesOf(
  person: Pick<Person, "identities" | "email" | "aliases" | "sponsors">,
): string[] {
  const { identities, email, aliases = [], sponsors = [] } = person;
  return [...new Set([identities, email ?? [], aliases, sponsors].flat())];
}
