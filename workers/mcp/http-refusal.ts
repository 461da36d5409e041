import { ERRORS, type Refusal, refusalText } from "../../shared/base/errors.ts";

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
