import { eq, sql } from "drizzle-orm";
import { Email } from "../../../shared/api/operations/people.ts";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { hashKey, newSecret } from "../../../shared/auth/keys.ts";
import { passwordMatches, sameSecret } from "../../../shared/auth/password.ts";
import { attempt, type Refusal, Refused, refuse } from "../../../shared/base/errors.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import {
  type Account,
  ensureAccount,
  findAccounts,
  findTenantAccounts,
} from "../../../shared/ledger/people.ts";
import { type Claimed, people, sessions } from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
import { fromNow, HOUR_MS, type Services } from "../base/services.ts";
import { type AppContext, addressOf } from "../http/request.ts";
import { writeCookie } from "../http/session.ts";
import { hashForAddress } from "../people/passwords.ts";
import { isDisabled, isPinned, pinnedEmail } from "../people/people.ts";
import { providerOf } from "../people/provider.ts";
import { noteClaims, outdateClaims, passwordTags } from "../people/sessions.ts";
import { type Limit, refund, throttle } from "../people/throttle.ts";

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

/**
 * An unknown email, a wrong password and a disabled person all get the same refusal. An address can
 * have a registered account, and one in each tenant that added it. If the password opens several and
 * the form chose none, they are returned and nobody is signed in.
 */
export async function signInWithPassword(c: AppContext, form: URLSearchParams): Promise<Account[]> {
  const { services } = c.var;
  const email = Email.safeParse(form.get("email")).data ?? "";
  const password = form.get("password") ?? "";
  const address = addressOf(c);
  const [registered, made] = await Promise.all([
    accountByEmail(services, email),
    providerOf(c.env) ? [] : findTenantAccounts(services.ledger, email),
  ]);
  const fromAddress = { counts: ["password from", address], most: 50 };
  await throttle(services, [fromAddress]);
  // Each account has its own count, so that a new password for one clears no other's.
  const tries = await Promise.all(
    [registered, ...made.filter(({ passwordHash }) => passwordHash)].map(async (account) => {
      const limits = limitsOf(services, email, account, address);
      return { account, limits, allowed: await attempt(() => throttle(services, limits)) };
    }),
  );
  const open = tries.filter(({ allowed }) => allowed.ok);
  const full = tries.map(({ allowed }) => allowed).find((allowed) => !allowed.ok);
  if (full && open.length === 0) {
    await refund(services, [fromAddress]);
    throw new Refused(full);
  }

  const isRegistereds = await isPasswordOf(services, registered, password);
  // A failure always costs both hashes, or its time would tell whether a tenant has added the address.
  const hash = isRegistereds && made.length === 0 ? "" : await hashForAddress(password, email);
  const opens = (account: Account): boolean =>
    account === registered ? isRegistereds : sameSecret(hash, account.passwordHash ?? "");
  const right = open.filter(({ account }) => account && opens(account) && !isDisabled(account));
  const opened = right.flatMap(({ account }) => account ?? []);
  if (opened.length === 0) {
    if (full) throw new Refused(full);
    await recordFailure(services, registered ?? made[0]);
    refuse("NOT_ALLOWED", "That email and password do not match.", "Check both and try again.");
  }
  // The other accounts stay charged. A tenant's administrator can give an account of this address
  // any password, and signing in with it shows whether it opens those too.
  await refund(services, [fromAddress, ...right.flatMap(({ limits }) => limits)]);
  const chosen =
    opened.length === 1 ? opened[0] : opened.find(({ id }) => id === form.get("account"));
  if (!chosen) return opened;
  await signIn(c, chosen, "password");
  return [];
}

/** The limit for one address is far below the account's, so one guesser cannot lock its owner out. */
function limitsOf(
  { env }: Services,
  email: string,
  account: Account | undefined,
  address: string,
): Limit[] {
  const tenant = account?.homeTenant ?? "";
  // Guesses are counted against one password, so a new one starts afresh.
  const isFirst = !tenant && email === pinnedEmail(env);
  const guessed = (isFirst ? passwordTags(env)[0] : account?.passwordHash) ?? "";
  return [
    { counts: ["password", email, tenant, guessed, address], most: 10 },
    { counts: ["password for", email, tenant, guessed], most: 100 },
  ];
}

/**
 * Only a real account's failure is kept, so that its throttle bounds the trail. The statement is
 * sent either way, or the time taken would tell who has one.
 */
async function recordFailure(services: Services, account: Account | undefined): Promise<void> {
  const event = newEvent(services, {
    kind: "person.sign_in_failed",
    actor: systemActor("sign-in"),
    outcome: "NOT_ALLOWED",
    subject: account?.id,
    details: { method: "password" },
  });
  await recordEvent(services.ledger, event, account ? sql`true` : sql`false`);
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

async function isPasswordOf(
  { env }: Services,
  account: Account | undefined,
  password: string,
): Promise<boolean> {
  const matchesStored = await passwordMatches(password, account?.passwordHash ?? null);
  if (!account || !isPinned(env, account)) return matchesStored && !providerOf(env);
  // A secret that was piped in often ends in a line break, which no form can send.
  const secret = (env.AMBIT_ADMIN_PASSWORD ?? "").trim();
  return secret !== "" && sameSecret(password.trim(), secret);
}
