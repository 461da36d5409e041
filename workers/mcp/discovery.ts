import { PROPOSE_SCOPE, READ_SCOPE } from "../../shared/auth/caller.ts";
import { type Issuer, trustedIssuers } from "../../shared/auth/issuers.ts";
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
export function metadataUrl(c: RequestContext): string {
  const endpoint = new URL(endpointUrl(c));
  return `${endpoint.origin}${METADATA_PATH}${endpoint.pathname}`;
}

export function endpointUrl(c: RequestContext): string {
  const workflow = c.req.param("workflow");
  return workflow ? `${c.env.AMBIT_MCP_URL}/${encodeURIComponent(workflow)}` : c.env.AMBIT_MCP_URL;
}

/** RFC 9728. Clients sign in at the first server, so an outside issuer may ask to come first. */
export function resourceMetadata(c: RequestContext): Response {
  return c.json({
    resource: c.env.AMBIT_MCP_URL,
    resource_name: "Ambit",
    authorization_servers: issuersOf(c.env).map(({ issuer }) => issuer),
    scopes_supported: [READ_SCOPE, PROPOSE_SCOPE],
    bearer_methods_supported: ["header"],
  });
}
