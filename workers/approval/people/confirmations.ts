import { and, eq, gt } from "drizzle-orm";
import { digest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { confirmations } from "../../../shared/ledger/tables/people.ts";
import { fromNow, MINUTE_MS, type Services } from "../base/services.ts";
import type { Session } from "./sessions.ts";

const CONFIRMATION_MS = 5 * MINUTE_MS;

/** What a terminal asks to do. A confirmation holds for exactly this, once. */
export interface Intent {
  session: Session;
  operation: string;
  input: Record<string, unknown>;
}

export async function askConfirmation(
  services: Services,
  intent: Intent,
  shown: Intent["input"] = intent.input,
): Promise<string> {
  const id = newId("cnf");
  await services.ledger.insert(confirmations).values({
    id,
    personId: intent.session.personId,
    operation: intent.operation,
    input: shown,
    digest: digestOf(intent),
    state: "waiting",
    expiresAt: fromNow(services, CONFIRMATION_MS),
  });
  return id;
}

/** True for the one call that may go ahead, and false while the person has not yet answered. */
export async function spendConfirmation(
  services: Services,
  id: string,
  intent: Intent,
): Promise<boolean> {
  const { ledger } = services;
  const matching = and(
    eq(confirmations.id, id),
    eq(confirmations.digest, digestOf(intent)),
    gt(confirmations.expiresAt, services.now()),
  );
  const [spent, [found]] = await ledger.batch([
    ledger
      .update(confirmations)
      .set({ state: "spent" })
      .where(and(matching, eq(confirmations.state, "confirmed")))
      .returning({ id: confirmations.id }),
    ledger.select({ state: confirmations.state }).from(confirmations).where(matching),
  ]);
  if (spent.length > 0) return true;
  // `confirmed` here means that the answer arrived between the two statements.
  if (found?.state === "waiting" || found?.state === "confirmed") return false;
  return refuse(
    "NOT_ALLOWED",
    found?.state === "declined"
      ? "The request was declined in the browser."
      : "The confirmation has expired, was used, or is for another request.",
    "Run the command again.",
  );
}

function digestOf({ session, operation, input }: Intent): string {
  return digest([session.hash, operation, input]);
}
