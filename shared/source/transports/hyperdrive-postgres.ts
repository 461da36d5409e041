import type { ClientBase, QueryArrayConfig } from "pg";
import { type Source, SourceError } from "../source.ts";
import {
  AS_TEXT,
  type PostgresResult,
  postgresError,
  postgresSource,
  type Statement,
} from "./postgres.ts";
import { withinReplyLimit } from "./socket.ts";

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
      if (!readOnly) return await write(client, statements);
      return await withinReplyLimit(client.connection.stream, read(client, statements));
    } catch (error) {
      throw postgresError(error);
    } finally {
      // Closing rolls back whatever did not commit.
      await client.end();
    }
  });
}

/** Everything is sent before any reply is awaited, so a read takes one round trip. */
async function read(client: ClientBase, statements: Statement[]): Promise<PostgresResult[]> {
  const [, results] = await Promise.all([
    client.query("begin read only"),
    Promise.all(statements.map((statement) => queryAsText(client, statement))),
    client.query("commit"),
  ]);
  return results;
}

/** Nothing is sent until the transaction has begun, and no commit until all of it has worked. */
async function write(client: ClientBase, statements: Statement[]): Promise<PostgresResult[]> {
  await client.query("begin");
  const results = await Promise.all(statements.map((statement) => queryAsText(client, statement)));
  await client.query("commit");
  return results;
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
