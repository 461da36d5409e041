import { NeonDbError, type NeonQueryFunction, neon, neonConfig } from "@neondatabase/serverless";
import { ENDPOINT_PARAMETER } from "../address.ts";
import { type Source, SourceError } from "../source.ts";
import { fetchReply } from "./http.ts";
import { AS_TEXT, postgresError, postgresSource } from "./postgres.ts";

const DEFAULT_WAIT_MS = 30_000;

// The driver has one endpoint setting for all its clients, but each request carries its own URL.
neonConfig.fetchFunction = (neonEndpoint: string, init: RequestInit): Promise<Response> => {
  const url = new URL(new Headers(init.headers).get("Neon-Connection-String") ?? "");
  const signal = init.signal ?? AbortSignal.timeout(DEFAULT_WAIT_MS);
  return fetchReply(url.searchParams.get(ENDPOINT_PARAMETER) ?? neonEndpoint, { ...init, signal });
};

export function neonClient(url: URL): NeonQueryFunction<false, false> {
  return neon(url.href);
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

/** Neon's proxy reports its own errors in words alone. */
export function neonError(error: unknown): SourceError {
  if (!(error instanceof NeonDbError) || error.code) return postgresError(error);
  if (error.sourceError) return postgresError(error.sourceError);
  if (/(request|response) is too large/i.test(error.message)) return new SourceError("too_large");
  const neverBegan =
    /authentication failed|couldn't connect to compute|missing user|HTTP status (40[134]|429)/i;
  return new SourceError(neverBegan.test(error.message) ? "unreachable" : "no_reply");
}
