import { eq } from "drizzle-orm";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { hashKey, newSecret } from "../../../shared/auth/keys.ts";
import { type Refusal, Refused, refuse } from "../../../shared/base/errors.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import { type Account, ensureAccount, findAccounts } from "../../../shared/ledger/people.ts";
import { type Claimed, people, sessions } from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
import { fromNow, HOUR_MS, type Services } from "../base/services.ts";
import { type AppContext, addressOf } from "../http/request.ts";
import { writeCookie } from "../http/session.ts";
import { isPinned, pinnedEmail } from "../people/people.ts";
import { noteClaims, outdateClaims, passwordTags } from "../people/sessions.ts";
import { throttle } from "../people/throttle.ts";

const SESSION_MS = 12 * HOUR_MS;

/** A browser that leaves for the provider or the application. */
export interface Departure {
  /** The page to come back to. */
  next: string;
  /** The person wants another account than the one that they are logged in to there. */
  isSwitching: boolean;
}

/** What is known of a browser that has come back, by the time that it is let in or refused. */
export interface Visitor {
  next?: string;
  identity?: string;
  account?: Account;
  /** The other side did its part, so if they are refused it is for their account. */
  wasVouchedFor?: true;
}

/** Runs a sign-in at its callback. A refusal is audited, and returned. */
export async function finishSignIn(
  c: AppContext,
  method: "provider" | "application",
  work: (visitor: Visitor) => Promise<void>,
): Promise<Visitor & { refusal?: Refusal }> {
  const { services } = c.var;
  const visitor: Visitor = {};
  try {
    await work(visitor);
    return visitor;
  } catch (error) {
    if (!(error instanceof Refused) || error instanceof LedgerError) throw error;
    // Anyone can be refused as often as they like, so a throttle bounds what they add to the trail.
    await throttle(services, [{ counts: [`${method} from`, addressOf(c)], most: 50 }]);
    const { identity, account } = visitor;
    const { code, message } = error.refusal;
    const event = newEvent(services, {
      kind: "person.sign_in_failed",
      actor: systemActor("sign-in"),
      outcome: code,
      subject: account?.id,
      details: { method, identity, reason: account?.disabled ? "Disabled." : message },
    });
    await recordEvent(services.ledger, event);
    return { ...visitor, refusal: error.refusal };
  }
}

export function refuseStale(): never {
  const message = "This sign-in is too old, was used already, or began in another browser.";
  return refuse("NOT_ALLOWED", message, "Start again.");
}

/** Gives the browser a new session. A secret that it brought along is never reused. */
export async function signIn(
  c: AppContext,
  account: Account,
  method: "password" | "provider" | "application",
  claimed: Claimed[] = [],
): Promise<void> {
  const { services } = c.var;
  const secret = newSecret("session");
  const usedAdminPassword = method === "password" && isPinned(services.env, account);
  const outdating = await outdateClaims(services, account, claimed, method === "application");
  await services.ledger.batch([
    services.ledger.insert(sessions).values({
      hash: hashKey(secret),
      kind: "browser",
      personId: account.id,
      claimed: claimed.length > 0 ? claimed : null,
      passwordTag: usedAdminPassword ? passwordTags(services.env)[0] : null,
      expiresAt: fromNow(services, SESSION_MS),
    }),
    ...outdating,
    ...(method === "password"
      ? []
      : noteClaims(services, account, claimed, method === "application" || claimed.length === 0)),
    recordAct(
      { services, person: account },
      {
        kind: "person.signed_in",
        subject: account.id,
        details: { method, claimed: claimed.length > 1 ? claimed : claimed[0] },
      },
    ),
  ]);
  writeCookie(c, "session", secret, SESSION_MS);
}

/** The first administrator needs no registration. */
export async function accountByEmail(
  services: Services,
  email: string,
): Promise<Account | undefined> {
  const { ledger, env } = services;
  const [account] = await findAccounts(ledger, eq(people.email, email));
  if (account || email === "" || email !== pinnedEmail(env)) return account;
  const made = await ensureAccount(ledger, email, services.now());
  return made.email === email ? made : undefined;
}
