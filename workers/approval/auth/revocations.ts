import { eq, gt } from "drizzle-orm";
import type { Revocations } from "../../../shared/auth/token.ts";
import { oauthGrants, people } from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../services.ts";
import { fromNow, HOUR_MS } from "../time.ts";
import { identitiesOf } from "./people.ts";

/** Well past the life of a grant's last access token. */
export const REVOKED_GRANT_LISTED_MS = HOUR_MS;

export async function listRevocations(services: Services): Promise<Revocations> {
  const { ledger } = services;
  const { id, principal, providerIdentity } = people;
  const [disabled, revoked] = await ledger.batch([
    ledger
      .select({ id, principal, providerIdentity })
      .from(people)
      .where(eq(people.disabled, true)),
    ledger
      .select({ id: oauthGrants.id })
      .from(oauthGrants)
      .where(gt(oauthGrants.revokedAt, fromNow(services, -REVOKED_GRANT_LISTED_MS))),
  ]);
  return { owners: disabled.flatMap(identitiesOf), grants: revoked.map((grant) => grant.id) };
}
