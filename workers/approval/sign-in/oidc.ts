import * as oauth from "oauth4webapi";
import * as z from "zod";
import { isLoopback } from "../../../shared/auth/urls.ts";
import { Refused, refuse } from "../../../shared/base/errors.ts";
import { logFault } from "../../../shared/base/log.ts";
import { quote } from "../../../shared/base/words.ts";
import { consoleUrl } from "../base/paths.ts";
import { fromNow, MINUTE_MS } from "../base/services.ts";
import type { AppContext } from "../http/request.ts";
import { clearCookie, readCookie, writeCookie } from "../http/session.ts";
import type { Provider } from "../people/provider.ts";
import { sealAs, unsealAs } from "../people/sealed.ts";
import { type Departure, refuseStale, type Visitor } from "./sign-in.ts";

export const CALLBACK_PATH = "/sign-in/callback";

const ATTEMPT_MS = 10 * MINUTE_MS;
const PROVIDER_TIMEOUT_MS = 10_000;

/** Kept in a cookie, so that only the browser that began a sign-in can finish it. */
const ATTEMPT = {
  purpose: "oidc-attempt-1",
  schema: z.object({
    state: z.string(),
    nonce: z.string(),
    verifier: z.string(),
    next: z.string(),
  }),
};
type Attempt = z.infer<typeof ATTEMPT.schema>;

/** What the provider said of a person: the ID token's claims, then those of its UserInfo. */
export type Statements = Record<string, unknown>[];

/** The provider's page where the person signs in. */
export async function beginOidc(
  c: AppContext,
  provider: Provider,
  { next, isSwitching }: Departure,
): Promise<string> {
  const { services } = c.var;
  const attempt = {
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    verifier: oauth.generateRandomCodeVerifier(),
    next,
  };
  const server = await askProvider(() => discover(provider));
  const url = new URL(String(server.authorization_endpoint));
  const parameters = {
    response_type: "code",
    client_id: provider.client_id,
    redirect_uri: consoleUrl(c.env, CALLBACK_PATH),
    scope: provider.scope,
    state: attempt.state,
    nonce: attempt.nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
    code_challenge_method: "S256",
    ...(isSwitching && { prompt: promptToSwitch(server) }),
  };
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  const sealed = await sealAs(services, ATTEMPT, attempt, fromNow(services, ATTEMPT_MS));
  writeCookie(c, "oidc", sealed, ATTEMPT_MS);
  return url.href;
}

/** Clerk and Logto refuse `select_account`. Google takes it, though its metadata does not say so. */
function promptToSwitch({
  issuer,
  prompt_values_supported: known,
}: oauth.AuthorizationServer): string {
  const hasChooser =
    issuer === "https://accounts.google.com" || [known].flat().includes("select_account");
  return hasChooser ? "select_account" : "login";
}

export async function finishOidc(
  c: AppContext,
  provider: Provider,
  visitor: Visitor,
): Promise<Statements> {
  const attempt = await unsealAs(c.var.services, ATTEMPT, readCookie(c, "oidc") ?? "");
  visitor.next = attempt?.next;
  if (!attempt || attempt.state !== c.req.query("state")) refuseStale();
  clearCookie(c, "oidc");
  return askProvider(() => redeem(c, provider, attempt));
}

async function redeem(c: AppContext, provider: Provider, attempt: Attempt): Promise<Statements> {
  const server = await discover(provider);
  const client = { client_id: provider.client_id };
  const options = requestOptions(provider);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    clientAuth(provider, c.env.AMBIT_OIDC_SECRET?.trim()),
    oauth.validateAuthResponse(server, client, new URL(c.req.url), attempt.state),
    consoleUrl(c.env, CALLBACK_PATH),
    attempt.verifier,
    options,
  );
  const tokens = await oauth.processAuthorizationCodeResponse(server, client, response, {
    expectedNonce: attempt.nonce,
    requireIdToken: true,
  });
  const claims = oauth.getValidatedIdTokenClaims(tokens);
  if (!claims || !server.userinfo_endpoint) return claims ? [claims] : [];

  // A provider may keep the email and custom claims out of the ID token.
  const info = await oauth.userInfoRequest(server, client, tokens.access_token, options);
  return [claims, await oauth.processUserInfoResponse(server, client, claims.sub, info)];
}

async function discover(provider: Provider): Promise<oauth.AuthorizationServer> {
  const issuer = new URL(provider.issuer);
  const response = await oauth.discoveryRequest(issuer, requestOptions(provider));
  return oauth.processDiscoveryResponse(issuer, response);
}

function clientAuth({ client_auth }: Provider, secret: string | undefined): oauth.ClientAuth {
  if (!secret) return oauth.None();
  const isBasic = client_auth === "client_secret_basic";
  return isBasic ? oauth.ClientSecretBasic(secret) : oauth.ClientSecretPost(secret);
}

function requestOptions({
  issuer,
}: Provider): Pick<oauth.DiscoveryRequestOptions, "signal" | typeof oauth.allowInsecureRequests> {
  return {
    signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS),
    [oauth.allowInsecureRequests]: isLoopback(new URL(issuer)),
  };
}

async function askProvider<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refused) throw error;
    const isNo =
      error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError;
    if (isNo) refuse("NOT_ALLOWED", `The provider answered ${quote(error.error)}.`, "Start again.");
    const code = error instanceof oauth.OperationProcessingError ? error.code : undefined;
    logFault("provider_failed", error, { code });
    return refuse(
      "UNAVAILABLE",
      "The sign-in provider did not give a usable answer.",
      "Try again. If it lasts, ask the operator to check AMBIT_OIDC.",
    );
  }
}
