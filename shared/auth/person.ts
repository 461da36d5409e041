/** A signed-in human. An agent's credential never becomes one. */
export interface Person {
  /** Stable for life. A quorum counts distinct ids. */
  id: string;
  name: string;
  /** In lower case. */
  email?: string;
  /** Every name under which this person owns principals: their id, and their provider's subject. */
  identities: string[];
  /** Being one gives no approval role. */
  admin: boolean;
  roles: { tenant: string; role: string }[];
}

export function holdsRole(person: Person, tenant: string, role: string): boolean {
  return person.roles.some((held) => held.tenant === tenant && held.role === role);
}
