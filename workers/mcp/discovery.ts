import { brandOf } from "../../shared/auth/brand.ts";
import type { Caller } from "../../shared/auth/caller.ts";
import { type Issuer, trustedIssuers } from "../../shared/auth/issuers.ts";
import { type Denial, workflowAudiences } from "../../shared/auth/token.ts";
import { OAUTH_SCOPE } from "../../shared/base/oauth-scope.ts";
import type { Env } from "./env.ts";
import type { RequestContext } from "./request.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

export function issuersOf(env: Env): Issuer[] {
  return trustedIssuers({
    mcpUrl: env.AMBIT_MCP_URL,
    consoleUrl: env.AMBIT_CONSOLE_URL,
    ownKeys: env.AMBIT_PUBLIC_KEYS,
    outside: env.AMBIT_ISSUERS,
  });
}

/** Where a client learns how to get a token for the endpoint that this request is for. */
function metadataUrl(c: RequestContext): string {
  const endpoint = new URL(endpointUrl(c));
  return `${endpoint.origin}${METADATA_PATH}${endpoint.pathname}`;
}

export function endpointUrl(c: RequestContext): string {
  const workflow = c.req.param("workflow");
  return workflow ? `${c.env.AMBIT_MCP_URL}/${encodeURIComponent(workflow)}` : c.env.AMBIT_MCP_URL;
}

/** RFC 9728. Clients sign in at the first server, so an outside issuer may ask to come first. */
export function resourceMetadata(c: RequestContext): Response {
  const scopes = advertisedScopes(c.env);
  return c.json({
    resource: endpointUrl(c),
    resource_name: brandOf(c.env).name,
    authorization_servers: issuersOf(c.env).map(({ issuer }) => issuer),
    ...(scopes.length > 0 && { scopes_supported: scopes }),
    bearer_methods_supported: ["header"],
  });
}

function advertisedScopes(env: Env): string[] {
  return issuersOf(env)[0]?.scopes_supported ?? [];
}

/** Turns away a token that was made for another workflow's endpoint. */
export function audienceDenial(c: RequestContext, caller: Caller): Denial | undefined {
  if (caller.issuedByAmbit) return undefined;
  const issuer = issuersOf(c.env).find(({ issuer }) => issuer === caller.principal.issuer);
  const endpoints = issuer ? workflowAudiences(issuer, caller.claims.aud) : [];
  if (endpoints.length === 0 || endpoints.includes(endpointUrl(c))) return undefined;
  return { status: 401, reason: "The token's aud is not accepted here." };
}

/** RFC 6750's challenge. Without a denial the request had no credential, which is no error. */
export function challenge(c: RequestContext, denial?: Denial): Response {
  const { status, reason, scopes = [] } = denial ?? { status: 401, reason: "Send a bearer token." };
  const error = status === 401 ? "invalid_token" : "insufficient_scope";
  const advertised = advertisedScopes(c.env);
  // Entra is asked for `api://ID/ambit.read`, and puts `ambit.read` in the token.
  const spelled = (scope: string): string =>
    advertised.find((one) => one.endsWith(`/${scope}`)) ?? scope;
  const asked = status === 401 ? advertised : scopes.map(spelled);
  const scope = asked.filter((one) => OAUTH_SCOPE.test(one)).join(" ");
  const parameters = [
    ...(denial ? [`error="${error}"`] : []),
    `resource_metadata="${metadataUrl(c)}"`,
    ...(scope ? [`scope="${scope}"`] : []),
  ];
  return Response.json(
    { error, error_description: reason },
    { status, headers: { "WWW-Authenticate": `Bearer ${parameters.join(", ")}` } },
  );
}
