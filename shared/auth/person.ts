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
  /** Being one gives no approval role. */
  admin: boolean;
  roles: { tenant: string; role: string }[];
  /** Why the members table could not be read, so that some roles may be missing. */
  unread?: Refusal;
}

export function rolesInTenant({ roles }: Pick<Person, "roles">, tenant: string): string[] {
  return roles.flatMap((held) => ([tenant, ALL_TENANTS].includes(held.tenant) ? held.role : []));
}

export function holdsRole(person: Person, tenant: string, role: string): boolean {
  return rolesInTenant(person, tenant).includes(role);
}
