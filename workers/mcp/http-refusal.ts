import { PROPOSE_SCOPE, READ_SCOPE } from "../../shared/auth/caller.ts";
import type { Denial } from "../../shared/auth/token.ts";
import { ERRORS, type Refusal, refusalText } from "../../shared/base/errors.ts";
import { OAUTH_SCOPE } from "../../shared/base/oauth-scope.ts";

/** JSON-RPC's code for an error that the server defines. */
const SERVER_ERROR = -32000;

/** A refusal that comes before any tool, as the JSON-RPC error that MCP clients show. */
export function httpRefusal(refusal: Refusal): Response {
  const error = { code: SERVER_ERROR, message: refusalText(refusal), data: refusal };
  const waitMs = refusal.retry_after_ms;
  return Response.json(
    { jsonrpc: "2.0", id: null, error },
    {
      status: ERRORS[refusal.code].status,
      headers: waitMs ? { "Retry-After": String(Math.ceil(waitMs / 1000)) } : {},
    },
  );
}

/** RFC 6750's challenge. Without a denial the request had no credential, which is no error. */
export function challenge(metadataUrl: string, denial?: Denial): Response {
  const { status, reason, scopes } = denial ?? { status: 401, reason: "Send a bearer token." };
  const error = status === 401 ? "invalid_token" : "insufficient_scope";
  const asked = status === 401 ? [READ_SCOPE, PROPOSE_SCOPE] : scopes;
  const parameters = [
    ...(denial ? [`error="${error}"`] : []),
    `resource_metadata="${metadataUrl}"`,
    ...(asked ? [`scope="${asked.filter((scope) => OAUTH_SCOPE.test(scope)).join(" ")}"`] : []),
  ];
  return Response.json(
    { error, error_description: reason },
    { status, headers: { "WWW-Authenticate": `Bearer ${parameters.join(", ")}` } },
  );
}
