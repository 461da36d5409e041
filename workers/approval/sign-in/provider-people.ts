import { and, eq, isNull } from "drizzle-orm";
import { Email } from "../../../shared/api/operations/people.ts";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { Id, principalId } from "../../../shared/auth/caller.ts";
import { claimAt } from "../../../shared/auth/scope.ts";
import { idAt } from "../../../shared/auth/token.ts";
import { type Refusal, Refused, refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import { type Claimed, people } from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../base/services.ts";
import { type AppContext, addressOf } from "../http/request.ts";
import { withdraw } from "../people/access.ts";
import type { Provider } from "../people/provider.ts";
import { signOutEverywhere } from "../people/sessions.ts";
import { throttle } from "../people/throttle.ts";
import { finishOidc, type Statements } from "./oidc.ts";
import { accountByEmail, signIn } from "./sign-in.ts";

type Claims = Record<string, unknown>;

/** What is known of a sign-in by the time that it is refused. */
interface Visitor {
  identity?: string;
  account?: Account;
}

/** Finishes a sign-in at the provider's callback, and returns the page to go on to. */
export async function signInWithProvider(c: AppContext, provider: Provider): Promise<string> {
  const visitor: Visitor = {};
  try {
    const { statements, next } = await finishOidc(c, provider);
    const { account, claimed } = await admit(c.var.services, provider, statements, visitor);
    await signIn(c, account, "provider", claimed);
    return next;
  } catch (error) {
    const isRefusal = error instanceof Refused && !(error instanceof LedgerError);
    if (isRefusal) await recordRefusal(c, visitor, error.refusal);
    throw error;
  }
}

/** Anyone can be refused as often as they like, so a throttle bounds what they add to the trail. */
async function recordRefusal(
  c: AppContext,
  { identity, account }: Visitor,
  { code, message }: Refusal,
): Promise<void> {
  const { services } = c.var;
  await throttle(services, [{ counts: ["provider from", addressOf(c)], most: 50 }]);
  const event = newEvent(services, {
    kind: "person.sign_in_failed",
    actor: systemActor("sign-in"),
    outcome: code,
    subject: account?.id,
    details: { method: "provider", identity, reason: account?.disabled ? "Disabled." : message },
  });
  await recordEvent(services.ledger, event);
}

/** The account behind a provider's sign-in, bound or made now if this is its first. */
async function admit(
  services: Services,
  provider: Provider,
  statements: Statements,
  visitor: Visitor,
): Promise<{ account: Account; claimed?: Claimed }> {
  const claims: Claims = Object.assign({}, ...statements.toReversed());
  const subject = idAt(claims, provider.subject_claim) ?? refuseStranger();
  const identity = principalId(provider.issuer, subject);
  visitor.identity = identity;
  const claimed = claimedBy(claims, provider);
  const findBound = async (): Promise<Account | undefined> =>
    (await findAccounts(services.ledger, eq(people.providerIdentity, identity)))[0];

  let account = await findBound();
  if (!account) {
    const email = statements.map((said) => verifiedEmail(said, provider)).find(Boolean);
    const registered = email ? await accountByEmail(services, email) : undefined;
    const name = idAt(claims, "name") ?? email ?? subject;
    visitor.account = registered;
    if (registered) await bind(services, registered, identity);
    else if (claimed) await enrol(services, { providerIdentity: identity, name, email });
    account = await findBound();
  }

  visitor.account = account ?? visitor.account;
  if (!account || account.disabled) refuseStranger();
  const wasEnrolled = account.principal === account.id;
  const isKnown = !wasEnrolled || account.admin || account.roles.length > 0;
  if (isKnown || claimed) return { account, claimed };

  // Their access came from a claim alone, and the provider has stopped making it.
  await services.ledger.batch([
    withdraw(services, account.id, { kind: "sign_in" }),
    ...signOutEverywhere(services, account.id),
  ]);
  return refuseStranger();
}

/** Binds only an unbound account. Otherwise whoever is later given the same email address would take it over. */
async function bind({ ledger }: Services, account: Account, identity: string): Promise<void> {
  await ledger
    .update(people)
    .set({ providerIdentity: identity })
    .where(and(eq(people.id, account.id), isNull(people.providerIdentity)));
}

/**
 * The email is kept so that no one registers the same human again, with a second vote. The principal
 * is their id, since the one in their claims holds only within the claimed tenant.
 */
async function enrol(
  services: Services,
  names: { providerIdentity: string; name: string; email?: string },
): Promise<void> {
  const id = newId("usr");
  await services.ledger
    .insert(people)
    .values({ id, principal: id, ...names, createdAt: services.now() })
    .onConflictDoNothing();
}

/** Some providers send the flag as text. */
function verifiedEmail(claims: Claims, provider: Provider): string | undefined {
  const verified = claimAt(claims, provider.email_verified_claim);
  return verified === true || verified === "true" ? Email.safeParse(claims.email).data : undefined;
}

function claimedBy(claims: Claims, provider: Provider): Claimed | undefined {
  const tenant = provider.tenant_claim && idAt(claims, provider.tenant_claim);
  const principal = idAt(claims, provider.principal_claim);
  if (!tenant || !principal || provider.tenants?.includes(tenant) === false) return undefined;
  const listed = [claimAt(claims, provider.roles_claim)].flat();
  return { tenant, principal, roles: listed.flatMap((role) => Id.safeParse(role).data ?? []) };
}

function refuseStranger(): never {
  return refuse(
    "NOT_ALLOWED",
    "That account has no access here, or its email address is not verified.",
    "Sign in with another account, or ask an administrator to add you.",
  );
}
