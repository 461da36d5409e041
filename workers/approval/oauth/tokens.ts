import { createHash } from "node:crypto";
import { and, eq, gt, isNull } from "drizzle-orm";
import { systemActor } from "../../../shared/audit/event.ts";
import { trustedIssuers } from "../../../shared/auth/issuers.ts";
import { hashKey } from "../../../shared/auth/keys.ts";
import { exactText } from "../../../shared/auth/scope.ts";
import { parseSigningKeys, signAgentToken } from "../../../shared/auth/sign.ts";
import { isDenial, verifyToken } from "../../../shared/auth/token.ts";
import { keyedDigest } from "../../../shared/base/digest.ts";
import { oauthGrants, oauthTokens } from "../../../shared/ledger/tables/people.ts";
import { changeAndRecord } from "../base/record.ts";
import { DAY_MS, fromNow, MINUTE_MS, type Services } from "../base/services.ts";
import { revokeGrants } from "../people/access.ts";
import { isLiveGrant } from "../people/sessions.ts";
import { checkResource, fail, optional, required } from "./parameters.ts";

const ACCESS_TOKEN_SECONDS = 15 * 60;
const REFRESH_TOKEN_MS = 30 * DAY_MS;
/** A second use this soon is a retry or a parallel call. A later one means a stolen copy. */
const GRACE_MS = MINUTE_MS;

type Grant = typeof oauthGrants.$inferSelect;
type Token = typeof oauthTokens.$inferSelect;

/** One request to the token or revocation endpoint, from a client that has been authenticated. */
export interface TokenRequest {
  services: Services;
  clientId: string;
  form: URLSearchParams;
}

export function issueTokens(request: TokenRequest): Promise<object> {
  checkResource(request.services.env, request.form);
  const type = required(request.form, "grant_type");
  if (type === "authorization_code") return redeemCode(request);
  if (type === "refresh_token") return refresh(request);
  return fail("unsupported_grant_type", "Use authorization_code or refresh_token.");
}

/** RFC 7009. Either token ends the whole grant, and an unknown one is no error. */
export async function revokeToken(request: TokenRequest): Promise<void> {
  const { services, clientId, form } = request;
  const secret = required(form, "token");
  const refreshed = await findToken(request, "refresh", secret);
  const grantId = refreshed?.grant.id ?? (await grantIdIn(services, secret));
  const [grant] = await services.ledger
    .select()
    .from(oauthGrants)
    .where(and(eq(oauthGrants.id, grantId ?? ""), eq(oauthGrants.clientId, clientId)));
  if (grant) await endGrant(services, grant, "client");
}

async function grantIdIn({ env }: Services, accessToken: string): Promise<string | undefined> {
  const issuers = trustedIssuers({
    mcpUrl: env.AMBIT_MCP_URL,
    consoleUrl: env.AMBIT_CONSOLE_URL,
    ownKeys: env.AMBIT_SIGNING_KEYS,
    outside: env.AMBIT_ISSUERS,
  });
  const own = issuers.filter((issuer) => issuer.own);
  const caller = await verifyToken(accessToken, own);
  return isDenial(caller) ? undefined : exactText(caller.claims.sid);
}

async function redeemCode(request: TokenRequest): Promise<object> {
  const { services, form } = request;
  const code = required(form, "code");
  const { grant, token } = (await findToken(request, "code", code)) ?? failGrant();
  const challenge = createHash("sha256").update(required(form, "code_verifier"));
  const redirectUri = optional(form, "redirect_uri") ?? grant.redirectUri;
  if (challenge.digest("base64url") !== grant.codeChallenge || redirectUri !== grant.redirectUri) {
    fail("invalid_grant", "The code_verifier or the redirect_uri is not the one for this code.");
  }
  await catchReplay(services, grant, token);
  if (!(await spend(services, token))) failGrant();
  return tokensFor(services, grant, code, grant.scopes);
}

async function refresh(request: TokenRequest): Promise<object> {
  const { services, form } = request;
  const secret = required(form, "refresh_token");
  const { grant, token } = (await findToken(request, "refresh", secret)) ?? failGrant();
  await catchReplay(services, grant, token);

  // A client may repeat what it first asked for, though the person allowed less.
  const asked = optional(form, "scope")?.split(" ");
  const namesOurs = asked?.some((scope) => scope.startsWith("ambit."));
  const scopes = grant.scopes.filter((scope) => !namesOurs || asked?.includes(scope));
  if (scopes.length === 0) fail("invalid_scope", "None of those scopes was allowed.");
  await spend(services, token);
  return tokensFor(services, grant, secret, scopes);
}

async function findToken(
  { services, clientId }: TokenRequest,
  kind: Token["kind"],
  secret: string,
): Promise<{ grant: Grant; token: Token } | undefined> {
  const [found] = await services.ledger
    .select({ grant: oauthGrants, token: oauthTokens })
    .from(oauthTokens)
    .innerJoin(oauthGrants, eq(oauthGrants.id, oauthTokens.grantId))
    .where(
      and(
        eq(oauthTokens.hash, hashKey(secret)),
        eq(oauthTokens.kind, kind),
        gt(oauthTokens.expiresAt, services.now()),
        eq(oauthGrants.clientId, clientId),
      ),
    );
  return found && (await isLiveGrant(services, found.grant.id)) ? found : undefined;
}

/** One statement, so that of any number of parallel calls exactly one hears true. */
async function spend(services: Services, { hash }: Token): Promise<boolean> {
  const spent = await services.ledger
    .update(oauthTokens)
    .set({ spentAt: services.now() })
    .where(and(eq(oauthTokens.hash, hash), isNull(oauthTokens.spentAt)))
    .returning({ hash: oauthTokens.hash });
  return spent.length > 0;
}

async function catchReplay(services: Services, grant: Grant, { spentAt }: Token): Promise<void> {
  if (!spentAt || spentAt > fromNow(services, -GRACE_MS)) return;
  await endGrant(services, grant, "replay");
  failGrant();
}

/** The next refresh token is derived from the spent one, so parallel refreshes all get the same successor. */
async function tokensFor(
  services: Services,
  grant: Grant,
  spentSecret: string,
  scopes: string[],
): Promise<object> {
  const { env, ledger } = services;
  const [key] = parseSigningKeys(env.AMBIT_SIGNING_KEYS);
  const refreshToken = `ambit_refresh_${keyedDigest(key.d, "refresh-token-1", spentSecret)}`;
  await ledger
    .insert(oauthTokens)
    .values({
      hash: hashKey(refreshToken),
      kind: "refresh",
      grantId: grant.id,
      expiresAt: fromNow(services, REFRESH_TOKEN_MS),
    })
    .onConflictDoNothing();
  const accessToken = await signAgentToken(env.AMBIT_SIGNING_KEYS, {
    issuer: env.AMBIT_CONSOLE_URL,
    audience: env.AMBIT_MCP_URL,
    tenant: grant.tenant,
    principal: grant.principal,
    owner: grant.personId,
    scopes,
    roles: grant.claimedRoles ?? [],
    claims: { client_id: grant.clientId, sid: grant.id },
    lifetimeSeconds: ACCESS_TOKEN_SECONDS,
  });
  return {
    access_token: accessToken,
    token_type: "Bearer",
    expires_in: ACCESS_TOKEN_SECONDS,
    refresh_token: refreshToken,
    scope: scopes.join(" "),
  };
}

function endGrant(services: Services, { id, tenant }: Grant, cause: string): Promise<void> {
  const revoke = revokeGrants(services, eq(oauthGrants.id, id));
  return changeAndRecord(services, revoke, {
    kind: "connection.revoked",
    tenant,
    actor: systemActor("oauth"),
    subject: id,
    details: { cause },
  });
}

function failGrant(): never {
  return fail("invalid_grant", "The code or token is unknown, expired, used or revoked.");
}
