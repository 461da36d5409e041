import { NeonDbError, type NeonQueryFunction, neon, neonConfig } from "@neondatabase/serverless";
import { parseJson } from "../../base/json.ts";
import { ENDPOINT_PARAMETER, isAt, PLANETSCALE_DOMAIN } from "../../database/address.ts";
import { fetchReply } from "../../database/http.ts";
import { type Source, SourceError } from "../../database/source.ts";
import { AS_TEXT, postgresError, postgresSource } from "./session.ts";

export const DEFAULT_WAIT_MS = 30_000;

// The driver has one endpoint setting for all its clients, so each passes its own as a fetch option.
neonConfig.fetchFunction = (
  derived: string,
  { endpoint = derived, ...init }: RequestInit & { endpoint?: string },
) => fetchReply(endpoint, { ...init, signal: init.signal ?? AbortSignal.timeout(DEFAULT_WAIT_MS) });

export function neonClient(url: URL): NeonQueryFunction<false, false> {
  // PlanetScale answers at the database's own host, from which the driver derives another.
  const own = isAt(url, PLANETSCALE_DOMAIN)
    ? `https://${url.hostname.toLowerCase()}/sql`
    : undefined;
  const endpoint = url.searchParams.get(ENDPOINT_PARAMETER) ?? own;
  return neon(url.href, { fetchOptions: { endpoint } });
}

/** Postgres over Neon's HTTP protocol. A read is a batch too: Neon ignores `readOnly` otherwise. */
export function neonSource(url: URL): Source {
  const client = neonClient(url);
  return postgresSource(async (statements, { readOnly, waitMs }) => {
    const queries = statements.map(({ sql, params }) =>
      client.query(sql, params, { types: AS_TEXT }),
    );
    try {
      return await client.transaction(queries, {
        readOnly,
        arrayMode: true,
        fullResults: true,
        fetchOptions: { signal: AbortSignal.timeout(waitMs) },
      });
    } catch (error) {
      throw neonError(error);
    }
  });
}

/** How the proxy's words begin when it gives up before it has a connection to Postgres. */
const NEVER_BEGAN = [
  // The credential and the URL
  /^(password authentication failed|authentication timed out|endpoint ID is not specified)/i,
  /^(missing|invalid) (user|host|database name|authentication|connection string)/i,
  // Lists of allowed addresses and networks
  /^This (IP address|VPC endpoint id) .* is not allowed to connect/i,
  /^(This connection is trying to access .* blocked network|VPC endpoint ID is not specified)/i,
  // Rate limits
  /^(too many connection|failed to acquire permit|(you've exceeded the )?rate limit)/i,
  // Quotas, and a compute that cannot be woken
  /^Your (account or )?project has exceeded the .* quota/i,
  /^((control plane|console) request failed|the endpoint has been disabled)/i,
  /^(couldn't connect to compute|error connecting to server|pooled connection closed)/i,
];
const NEVER_BEGAN_STATUSES = [401, 402, 403, 404, 429];

/** The driver parses only a reply with status 400. It puts any other in its message, whole. */
const OTHER_STATUS = /^Server error \(HTTP status (\d+)\): (.*)$/s;

/**
 * The proxy gives a statement's own error the status 400 and a SQLSTATE. Its own errors have words
 * alone. Words that are not known here, such as "connection closed", leave a commit in doubt.
 */
export function neonError(error: unknown): SourceError {
  if (!(error instanceof NeonDbError) || error.code) return postgresError(error);
  if (error.sourceError) return postgresError(error.sourceError);
  const [, status, body] = error.message.match(OTHER_STATUS) ?? [];
  const { message = "", code, severity } = body === undefined ? error : Object(parseJson(body));
  if (/^(request|response) is too large/i.test(message)) return new SourceError("too_large");
  // With status 500, a SQLSTATE is Postgres refusing the connection, as for too many clients.
  if (status === "500" && code && severity) return new SourceError("unreachable", code);
  const neverBegan =
    NEVER_BEGAN_STATUSES.includes(Number(status)) ||
    NEVER_BEGAN.some((words) => words.test(message));
  return new SourceError(neverBegan ? "unreachable" : "no_reply");
}
