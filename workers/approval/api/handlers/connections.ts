import { and, desc, eq, gt, isNull, or, type SQL } from "drizzle-orm";
import type { connectionOperations } from "../../../../shared/api/operations/connections.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { oauthGrants, people } from "../../../../shared/ledger/tables/people.ts";
import { recordAct } from "../../base/record.ts";
import { revokeGrants } from "../../people/access.ts";
import type { Call } from "../../people/sessions.ts";
import { withinReach } from "../../people/tenant-admins.ts";
import type { Handlers } from "./handler.ts";

export const connectionHandlers: Handlers<typeof connectionOperations> = {
  async listConnections(_, call) {
    const rows = await call.services.ledger
      .select({ grant: oauthGrants, person: people.name })
      .from(oauthGrants)
      .innerJoin(people, eq(people.id, oauthGrants.personId))
      .where(isVisibleTo(call))
      .orderBy(desc(oauthGrants.createdAt));
    const connections = rows.map(({ grant, person }) => ({
      id: grant.id,
      client: grant.clientName,
      person,
      tenant: grant.tenant,
      scopes: grant.scopes,
      created_at: grant.createdAt.toISOString(),
      expires_at: grant.expiresAt.toISOString(),
    }));
    return { connections };
  },

  async revokeConnection({ id }, call) {
    const { services } = call;
    const named = and(eq(oauthGrants.id, id), isVisibleTo(call));
    const [grant] = await services.ledger.select().from(oauthGrants).where(named);
    if (!grant) {
      refuse("NOT_FOUND", "No such connection is open.", "See `ambit users connections`.");
    }
    await services.ledger.batch([
      revokeGrants(services, named),
      recordAct(call, { kind: "connection.revoked", tenant: grant.tenant, subject: id }),
    ]);
    return {};
  },
};

function isVisibleTo(call: Call): SQL | undefined {
  const { services, person } = call;
  const reach = withinReach(call, oauthGrants.tenant);
  return and(
    isNull(oauthGrants.revokedAt),
    gt(oauthGrants.expiresAt, services.now()),
    reach && or(reach, eq(oauthGrants.personId, person.id)),
  );
}
