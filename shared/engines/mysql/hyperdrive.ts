import type { Duplex } from "node:stream";
import { present } from "../../base/assert.ts";
import { patienceMs } from "../../database/http.ts";
import { uncached, withinReplyLimit } from "../../database/hyperdrive.ts";
import { type ResultSet, type Source, SourceError } from "../../database/source.ts";
import { mysql2Options, queryAsBytes, serverErrno } from "./mysql2.ts";
import { type Execute, mysqlError, mysqlTransaction } from "./session.ts";
import { mysqlText } from "./statement-text.ts";

const GOODBYE_LIMIT_MS = 1000;

/** MySQL through `mysql2`. Hyperdrive keeps the pool, since a socket cannot outlive its request. */
export function hyperdriveMysql(url: URL): Source {
  return {
    engine: "mysql",
    async read(statement, { timeoutMs }) {
      const text = mysqlText(statement, timeoutMs);
      const [result] = await run(url, "start transaction read only", [text], timeoutMs);
      return present(result, "a result for the statement");
    },
    async transact(statements, { timeoutMs }) {
      // MySQL has no time limit for a write, only for the locks that it waits on.
      const seconds = Math.max(1, Math.ceil(timeoutMs / 1000));
      const limit = `set innodb_lock_wait_timeout = ${seconds}, lock_wait_timeout = ${seconds}`;
      const texts = statements.map((statement) => mysqlText(statement, timeoutMs));
      return (await run(url, "begin", [limit, ...texts], timeoutMs)).slice(1);
    },
  };
}

async function run(
  url: URL,
  begin: string,
  statements: string[],
  timeoutMs: number,
): Promise<ResultSet[]> {
  // Loaded on first use, so that a Worker without Hyperdrive does not pay for it as it starts.
  const { createConnection } = await import("mysql2/promise");
  // A binding ends inside the runtime, with no TLS. Hyperdrive secures the way on to the database.
  const options = { ...mysql2Options(url), allowPublicKeyRetrieval: true };
  const connection = await createConnection(options).catch((error) => {
    throw new SourceError("unreachable", serverErrno(error)?.toString());
  });
  // A broken connection also fails the query that is waiting on it, and is reported there.
  const closed = new Promise((resolve) => connection.on("end", resolve).on("error", resolve));
  // The driver's types leave its socket out.
  const socket: Duplex = Reflect.get(connection, "connection").stream;
  const execute: Execute = (text) =>
    withinReplyLimit(socket, queryAsBytes(connection, text, patienceMs(timeoutMs, 1))).catch(
      (error) => {
        const errno = serverErrno(error);
        // Nothing more may queue behind a query that never answered.
        if (errno === undefined) connection.destroy();
        throw error instanceof SourceError ? error : mysqlError(errno, error.message);
      },
    );
  try {
    return await mysqlTransaction(execute, begin, statements.map(uncached));
  } finally {
    // `end` resolves before its goodbye is written, and a request that ends first resets the socket.
    const goodbye = connection.end().then(
      () => closed,
      () => {},
    );
    await Promise.race([goodbye, new Promise((resolve) => setTimeout(resolve, GOODBYE_LIMIT_MS))]);
  }
}
