import { and, eq, isNull } from "drizzle-orm";
import { Email } from "../../../shared/api/operations/people.ts";
import { newEvent, systemActor } from "../../../shared/audit/event.ts";
import { principalId, rolesIn } from "../../../shared/auth/caller.ts";
import { claimAt } from "../../../shared/auth/scope.ts";
import { idAt } from "../../../shared/auth/token.ts";
import { attempt, type Refusal, Refused, unwrap } from "../../../shared/base/errors.ts";
import { recordEvent } from "../../../shared/ledger/events.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import { type Claimed, people } from "../../../shared/ledger/tables/people.ts";
import type { Services } from "../base/services.ts";
import { type AppContext, addressOf } from "../http/request.ts";
import {
  enrol,
  isFree,
  membersAt,
  refuseStranger,
  requireWelcome,
  welcome,
} from "../people/enrol.ts";
import type { Provider } from "../people/provider.ts";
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
): Promise<{ account: Account; claimed: Claimed[] }> {
  const claims: Claims = Object.assign({}, ...statements.toReversed());
  const subject = idAt(claims, provider.subject_claim) ?? refuseStranger();
  const identity = principalId(provider.issuer, subject);
  visitor.identity = identity;
  const email = statements.map((said) => verifiedEmail(said, provider)).find(Boolean);
  const byClaims = claimedBy(claims, provider);
  const principal = memberPrincipal(claims, provider, email);
  const seats = byClaims.flatMap(({ tenant, principal }) =>
    principal ? { tenant, principal } : [],
  );
  const listed = await attempt(() => membersAt(services, { seats, everywhereAs: principal }));
  const members = (listed.ok && listed.value) || [];
  const isVouchedFor = byClaims.length > 0 || members.length > 0;
  const findBound = async (): Promise<Account | undefined> =>
    (await findAccounts(services.ledger, eq(people.providerIdentity, identity)))[0];

  let account = await findBound();
  if (!account) {
    const registered = email ? await accountByEmail(services, email) : undefined;
    const name = idAt(claims, "name") ?? email ?? subject;
    visitor.account = registered;
    if (registered) await bind(services, registered, identity);
    else if (isVouchedFor) {
      // A principal that is claimed with a tenant holds only there, so theirs is then their id.
      const own = principal && (await isFree(services, principal)) ? principal : undefined;
      // The email is kept so that no one registers the same human again, with a second vote.
      await enrol(services, { providerIdentity: identity, principal: own, name, email });
    }
    account = await findBound();
  }

  visitor.account = account ?? visitor.account;
  // While the table cannot be read, an administrator must still get in, and nobody is signed out.
  const needsTable = !isVouchedFor && (!account || account.enrolled) && !account?.admin;
  if (needsTable) unwrap(listed);
  const admitted = await requireWelcome(services, account, isVouchedFor);
  return { account: await welcome(services, admitted, members, {}), claimed: byClaims };
}

/**
 * The id under which the person is looked for in every tenant of the members table. A provider
 * that names the tenant, or may name only some, is not trusted so far.
 */
function memberPrincipal(
  claims: Claims,
  provider: Provider,
  verified?: string,
): string | undefined {
  if (provider.tenant_claim || provider.tenants) return undefined;
  if (provider.principal_claim === "email" && !verified) return undefined;
  return idAt(claims, provider.principal_claim);
}

/** Binds only an unbound account. Otherwise whoever is later given the same email address would take it over. */
async function bind({ ledger }: Services, account: Account, identity: string): Promise<void> {
  await ledger
    .update(people)
    .set({ providerIdentity: identity })
    .where(and(eq(people.id, account.id), isNull(people.providerIdentity)));
}

/** Some providers send the flag as text. */
function verifiedEmail(claims: Claims, provider: Provider): string | undefined {
  const verified = claimAt(claims, provider.email_verified_claim);
  return verified === true || verified === "true" ? Email.safeParse(claims.email).data : undefined;
}

function claimedBy(claims: Claims, provider: Provider): Claimed[] {
  const tenant = provider.tenant_claim && idAt(claims, provider.tenant_claim);
  const principal = idAt(claims, provider.principal_claim);
  if (!tenant || !principal || provider.tenants?.includes(tenant) === false) return [];
  return [{ tenant, principal, roles: rolesIn(claimAt(claims, provider.roles_claim)) }];
}
