import { like } from "drizzle-orm";
import type { Report } from "../../shared/base/findings.ts";
import { isSameLocation, locationInWords } from "../../shared/base/object-location.ts";
import { type Ledger, LedgerError } from "../../shared/ledger/ledger.ts";
import { findLocation } from "../../shared/ledger/object-location.ts";
import { chains } from "../../shared/ledger/tables/events.ts";
import type { Variables } from "../stack/variables.ts";

/** Each tenant's object has a chain in the ledger, so until there is one the location may still change. */
export async function checkLocation(
  ledger: Ledger,
  settings: Variables,
  report: Report,
): Promise<void> {
  const made = await ledger
    .select({ chain: chains.chain })
    .from(chains)
    .where(like(chains.chain, "calls:%"))
    .limit(1)
    .catch(noneBeforeMigration);
  if (!made?.length) return;
  const recorded = (await findLocation(ledger).catch(noneBeforeMigration)) ?? {};
  if (isSameLocation(recorded, settings)) return;
  report.fail(
    `Tenants' objects were made with ${locationInWords(recorded)}. They cannot move, so a change would strand their budgets and unsent events.`,
    "Put those settings back. For another location, make a new deployment with its own names and ledger.",
  );
}

function noneBeforeMigration(error: unknown): undefined {
  if (error instanceof LedgerError && error.reason.failure === "schema") return undefined;
  throw error;
}
