import * as z from "zod";
import { parseUrl } from "../../shared/source/address.ts";
import type { PostgresResult, Statement } from "../../shared/source/transports/postgres.ts";
import {
  inTransaction,
  type TransactionMode,
} from "../../shared/source/transports/postgres-pipeline.ts";
import { MAX_BODY_BYTES, type Protocol, type Reply, type Service } from "./protocol.ts";

/** A Postgres that lends one connection at a time, and takes it back with no transaction open. */
export interface PostgresBackend {
  withConnection<T>(work: (query: Query) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Statements run in the order of the calls, which need not wait for one another. */
export type Query = (statement: Statement) => Promise<PostgresResult & { command: string }>;

const NeonQuery = z.object({ query: z.string(), params: z.array(z.string().nullable()) });
const NeonRequest = z.union([z.object({ queries: z.array(NeonQuery) }), NeonQuery]);

const ISOLATION_LEVELS = new Map([
  ["ReadUncommitted", "read uncommitted"],
  ["ReadCommitted", "read committed"],
  ["RepeatableRead", "repeatable read"],
  ["Serializable", "serializable"],
]);

const ERROR_FIELDS = [
  "severity",
  "code",
  "detail",
  "hint",
  "schema",
  "table",
  "column",
  "constraint",
];

export const neonProtocol: Protocol = {
  scheme: "postgres",
  path: "/sql",
  credentialOf(headers) {
    const url = parseUrl(String(headers["neon-connection-string"]));
    return url && { user: url.username, password: url.password };
  },
  unauthorized: errorReply(new Error("password authentication failed")),
  badRequest: (message) => errorReply(new Error(message)),
};

export function neonService(backend: PostgresBackend): Service {
  return {
    accept(body, headers) {
      const request = NeonRequest.parse(body);
      const isBatch = "queries" in request;
      const queries = isBatch ? request.queries : [request];
      // As on Neon, these headers mean nothing to a single statement.
      const isolation = ISOLATION_LEVELS.get(String(headers["neon-batch-isolation-level"]));
      const readOnly = headers["neon-batch-read-only"] === "true";
      const mode = isBatch ? { isolation, readOnly } : { readOnly: false };
      return {
        statements: queries.map(({ query }) => query),
        run: () =>
          backend
            .withConnection((query) => runBatch(query, queries, mode))
            .then((results) => ({ status: 200, body: isBatch ? { results } : results[0] }))
            .catch(errorReply),
      };
    },
    check: () => backend.withConnection(async () => {}),
    close: () => backend.close(),
  };
}

function runBatch(
  query: Query,
  queries: z.infer<typeof NeonQuery>[],
  mode: TransactionMode,
): Promise<unknown[]> {
  let bytes = 0;
  async function withinLimit(statement: Statement): Promise<unknown> {
    const { command, fields, rows, rowCount } = await query(statement);
    for (const row of rows) for (const text of row) bytes += text?.length ?? 0;
    if (bytes > MAX_BODY_BYTES) {
      throw new Error(`response is too large (max is ${MAX_BODY_BYTES} bytes)`);
    }
    return { command, fields, rows, rowCount, rowAsArray: true };
  }
  const statements = queries.map(({ query: sql, params }) => ({ sql, params }));
  return inTransaction(withinLimit, statements, mode);
}

/** Only an error from Postgres itself has a SQLSTATE. */
function errorReply(error: Error): Reply {
  const fields = "severity" in error ? Object(error) : {};
  const details = ERROR_FIELDS.map((name) => [name, fields[name] ?? null]);
  return { status: 400, body: { message: error.message, ...Object.fromEntries(details) } };
}
