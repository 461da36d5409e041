import { messages, type PGlite, protocol } from "@electric-sql/pglite";
import type { Statement } from "../../shared/engines/postgres/session.ts";
import type { PostgresBackend, Query } from "./neon.ts";

/**
 * PGlite under one role. It has a single connection, so each piece of work waits its turn, takes
 * on the role, and hands the connection back as the superuser. Whoever opened it closes it.
 */
export function embeddedBackend(opening: PGlite | Promise<PGlite>, role: string): PostgresBackend {
  let used: PGlite | undefined;
  return {
    async withConnection(work) {
      const pglite = await opening;
      used = pglite;
      let last: Promise<unknown> = Promise.resolve();
      const query: Query = (statement) => {
        const result = last.then(() => queryAsText(pglite, statement));
        last = result.catch(() => {});
        return result;
      };
      const run = (sql: string) => query({ sql, params: [] });
      return pglite.runExclusive(async () => {
        await run(`set session authorization "${role.replaceAll('"', '""')}"`);
        try {
          return await work(query);
        } catch (error) {
          await run("rollback");
          throw error;
        } finally {
          await run("set session authorization postgres");
        }
      });
    },
    close: async () => used?.runExclusive(async () => {}),
  };
}

/** Speaks the wire protocol, since `PGlite.query` would parse the values on their way in and out. */
async function queryAsText(pglite: PGlite, { sql, params }: Statement): ReturnType<Query> {
  const { serialize } = protocol;
  const request = Buffer.concat([
    serialize.parse({ text: sql }),
    serialize.bind({ values: params as (string | null)[] }),
    serialize.describe({ type: "P" }),
    serialize.execute({}),
    serialize.sync(),
  ]);
  const replies = await pglite.execProtocolStream(request, { throwOnError: false });
  const result: Awaited<ReturnType<Query>> = { command: "", fields: [], rows: [], rowCount: null };
  for (const reply of replies) {
    if (reply instanceof messages.DatabaseError) throw reply;
    if (reply instanceof messages.RowDescriptionMessage) result.fields = reply.fields;
    if (reply instanceof messages.DataRowMessage) result.rows.push(reply.fields);
    if (reply instanceof messages.CommandCompleteMessage) {
      const count = reply.text.match(/\d+$/)?.[0];
      result.command = reply.text.replace(/ .*/, "");
      result.rowCount = count === undefined ? null : Number(count);
    }
  }
  return result;
}
