import { lt, or } from "drizzle-orm";
import {
  confirmations,
  oauthClients,
  oauthGrants,
  oauthTokens,
  sessions,
  throttles,
} from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../services.ts";
import { fromNow } from "../time.ts";
import { REVOKED_GRANT_LISTED_MS } from "./access.ts";

/** Deletes what can no longer be used. Every check looks at the time itself, so this only tidies. */
export async function sweepExpired(services: Services): Promise<void> {
  const { ledger } = services;
  const longAgo = fromNow(services, -REVOKED_GRANT_LISTED_MS);
  await ledger.batch([
    ledger
      .delete(oauthGrants)
      .where(or(lt(oauthGrants.expiresAt, longAgo), lt(oauthGrants.revokedAt, longAgo))),
    ...[sessions, confirmations, throttles, oauthClients, oauthTokens].map((table) =>
      ledger.delete(table).where(lt(table.expiresAt, longAgo)),
    ),
  ]);
}
