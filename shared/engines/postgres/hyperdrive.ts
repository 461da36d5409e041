import type { ClientBase, QueryArrayConfig } from "pg";
import { uncached, withinReplyLimit } from "../../database/hyperdrive.ts";
import { type Source, SourceError } from "../../database/source.ts";
import { inTransaction } from "./pipeline.ts";
import {
  AS_TEXT,
  type PostgresResult,
  postgresError,
  postgresSource,
  type Statement,
} from "./session.ts";

/** Postgres through `pg`. Hyperdrive keeps the pool, since a socket cannot outlive its request. */
export function hyperdrivePostgres(url: URL): Source {
  return postgresSource(async (statements, { readOnly, waitMs }) => {
    // Loaded on first use, so that a Worker without Hyperdrive does not pay for it as it starts.
    const { default: pg } = await import("pg");
    const client = new pg.Client({
      connectionString: url.href,
      connectionTimeoutMillis: waitMs,
      query_timeout: waitMs,
      pipeline: true,
    });
    // A broken connection also fails the query that is waiting on it, and is reported there.
    client.on("error", () => {});
    try {
      await client.connect().catch((error) => {
        throw new SourceError("unreachable", postgresError(error).code);
      });
      const marked = statements.map(({ sql, params }) => ({ sql: uncached(sql), params }));
      const results = inTransaction((each) => queryAsText(client, each), marked, { readOnly });
      return await (readOnly ? withinReplyLimit(client.connection.stream, results) : results);
    } catch (error) {
      throw postgresError(error);
    } finally {
      // Closing rolls back whatever did not commit.
      await client.end();
    }
  });
}

/** The extended protocol takes exactly one statement, even when it has no parameters. */
export function queryAsText(client: ClientBase, statement: Statement): Promise<PostgresResult> {
  const query = {
    text: statement.sql,
    values: statement.params,
    rowMode: "array",
    queryMode: "extended",
    types: AS_TEXT,
  };
  return client.query(query as QueryArrayConfig);
}
