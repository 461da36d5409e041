import { and, eq, type SQL, sql } from "drizzle-orm";
import { EVERY_TENANT } from "../../../shared/api/operations/people.ts";
import { ALL_TENANTS } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { quote } from "../../../shared/base/words.ts";
import { chains, events } from "../../../shared/ledger/tables/events.ts";
import { budgetOverrides } from "../../../shared/ledger/tables/overrides.ts";
import { agentStops, apiKeys, memberships, roles } from "../../../shared/ledger/tables/people.ts";
import { tenants } from "../../../shared/ledger/tables/tenants.ts";
import type { Call } from "./sessions.ts";

const MAX_KNOWN = 500;

/**
 * The tenants that the ledger has heard of, or only those that differ from `like` by no more than
 * letter case and spaces at the ends. Whoever is not of the operator gets only their own.
 */
export async function knownTenants(
  { services, person, service }: Call,
  like?: string,
): Promise<string[]> {
  const folded = (id: string): string => id.trim().toLowerCase();
  if (!person.admin && !service) {
    const own = [...new Set(person.roles.map(({ tenant }) => tenant))].sort();
    return own.filter((id) => id !== ALL_TENANTS && (!like || folded(id) === folded(like)));
  }
  const isLast = and(eq(events.chain, chains.chain), eq(events.sequence, chains.sequence));
  const all = sql`(
    select ${tenants.id} from ${tenants}
    union select ${roles.tenant} from ${roles}
    union select ${memberships.tenant} from ${memberships}
    union select ${apiKeys.tenant} from ${apiKeys}
    union select ${agentStops.tenant} from ${agentStops}
    union select ${budgetOverrides.tenant} from ${budgetOverrides}
    union select (select ${events.tenant} from ${events} where ${isLast}) from ${chains}
  ) as known (id)`;
  const isLike: SQL = like
    ? sql`(id = ${like} or lower(btrim(id)) = lower(${like.trim()}::text))`
    : sql`true`;
  const rows = await services.ledger
    .select({ id: sql<string>`id` })
    .from(all)
    .where(sql`id <> ${ALL_TENANTS} and ${isLike}`)
    .orderBy(sql`id`)
    .limit(MAX_KNOWN);
  return rows.map(({ id }) => id);
}

/**
 * The tenant that someone means by what they typed. Ids are compared exactly everywhere else, so a
 * key for `Acme` would work and find no rows. One that is known stays as it is, since `acme` and
 * `ACME` may be two customers, and double quotes name a new one exactly.
 */
export async function typedTenant(call: Call, typed: string): Promise<string> {
  const trimmed = typed.trim();
  if (trimmed === "" || trimmed === EVERY_TENANT) return trimmed;
  const alike = await knownTenants(call, typed);
  if (alike.includes(typed)) return typed;
  const quoted = trimmed.match(/^"(.+)"$/s)?.[1];
  if (quoted) return quoted;

  const exactly = "If it really is another tenant, put its id in double quotes.";
  // A backend sends real ids. Trimming one could give a new customer the rows of another.
  if (call.service) {
    if (trimmed === typed) return typed;
    const message = `The tenant ${quote(typed)} begins or ends with a space.`;
    refuse("INVALID_ARGUMENTS", message, `Remove it. ${exactly}`);
  }
  const [meant] = alike;
  if (meant === undefined || alike.includes(trimmed)) return trimmed;
  return refuse(
    "INVALID_ARGUMENTS",
    `No tenant ${quote(trimmed)} is known. Did you mean ${quote(meant)}?`,
    `Ids must match exactly, letter case too. ${exactly}`,
  );
}
