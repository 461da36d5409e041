import { sql } from "drizzle-orm";
import { Email } from "../../../shared/api/operations/people.ts";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { passwordMatches, sameSecret } from "../../../shared/auth/password.ts";
import { attempt, Refused, refuse } from "../../../shared/base/errors.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { type Account, findTenantAccounts } from "../../../shared/ledger/people.ts";
import type { Services } from "../base/services.ts";
import { type AppContext, addressOf } from "../http/request.ts";
import { hashForAddress } from "../people/passwords.ts";
import { isDisabled, isPinned, pinnedEmail } from "../people/people.ts";
import { providerOf } from "../people/provider.ts";
import { passwordTags } from "../people/sessions.ts";
import { type Limit, refund, throttle } from "../people/throttle.ts";
import { accountByEmail, signIn } from "./sign-in.ts";

/**
 * An unknown email, a wrong password and a disabled person all get the same refusal. An email can
 * have a registered account, and one in each tenant that added it. If the password opens several and
 * the form chose none, they are returned and nobody is signed in.
 */
export async function signInWithPassword(c: AppContext, form: URLSearchParams): Promise<Account[]> {
  const { services } = c.var;
  const email = Email.safeParse(form.get("email")).data ?? "";
  const password = form.get("password") ?? "";
  const ip = addressOf(c);
  const [registered, inTenants] = await Promise.all([
    accountByEmail(services, email),
    providerOf(c.env) ? [] : findTenantAccounts(services.ledger, email),
  ]);
  const fromIp = { counts: ["password from", ip], most: 50 };
  await throttle(services, [fromIp]);
  // Each account has its own count, so that a new password for one clears no other's.
  const guesses = await Promise.all(
    [registered, ...inTenants.filter(({ passwordHash }) => passwordHash)].map(async (account) => {
      const limits = limitsOf(services, email, account, ip);
      return { account, limits, charged: await attempt(() => throttle(services, limits)) };
    }),
  );
  const allowed = guesses.filter(({ charged }) => charged.ok);
  const lockout = guesses.map(({ charged }) => charged).find((charged) => !charged.ok);
  if (lockout && allowed.length === 0) {
    await refund(services, [fromIp]);
    throw new Refused(lockout);
  }

  const opensRegistered = await isPasswordOf(services, registered, password);
  // A failure always costs both hashes, or its time would tell whether a tenant has added the email.
  const hash =
    opensRegistered && inTenants.length === 0 ? "" : await hashForAddress(password, email);
  const opens = (account: Account): boolean =>
    account === registered ? opensRegistered : sameSecret(hash, account.passwordHash ?? "");
  const right = allowed.filter(({ account }) => account && opens(account) && !isDisabled(account));
  if (right.length === 0) {
    if (lockout) throw new Refused(lockout);
    await recordFailure(services, registered ?? inTenants[0]);
    refuse("NOT_ALLOWED", "That email and password do not match.", "Check both and try again.");
  }
  // The other accounts stay charged. A tenant's administrator can give an account of this email
  // any password, and signing in with it shows whether it opens those too.
  await refund(services, [fromIp, ...right.flatMap(({ limits }) => limits)]);

  const opened = right.flatMap(({ account }) => account ?? []);
  const chosen =
    opened.length === 1 ? opened[0] : opened.find(({ id }) => id === form.get("account"));
  if (!chosen) return opened;
  await signIn(c, chosen, "password");
  return [];
}

/** The limit for one IP address is far below the account's, so one guesser cannot lock its owner out. */
function limitsOf(
  { env }: Services,
  email: string,
  account: Account | undefined,
  ip: string,
): Limit[] {
  const tenant = account?.homeTenant ?? "";
  // Guesses are counted against one password, so a new one starts afresh.
  const isFirst = !tenant && email === pinnedEmail(env);
  const guessed = (isFirst ? passwordTags(env)[0] : account?.passwordHash) ?? "";
  return [
    { counts: ["password", email, tenant, guessed, ip], most: 10 },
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
