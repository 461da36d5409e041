import { afterAll, beforeAll, expect, test } from "vitest";
import { type Gateway, startGateway } from "../../cli/gateway/gateway.ts";
import { refusalFor } from "../../shared/database/failure.ts";
import { mysqlError, mysqlTransaction } from "../../shared/engines/mysql/session.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { openSource } from "../../shared/source/open.ts";
import { createReader } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import { createDatabase, type TestDatabase } from "../support/databases.ts";

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE notes IN shop
  ON notes
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id
END`;

let database: TestDatabase;
let gateway: Gateway;

beforeAll(async () => {
  database = await createDatabase(
    "mysql",
    "create table notes (id int primary key, tenant_id varchar(9)); insert into notes values (1, 'acme')",
  );
  const owner = new URL(String(process.env.AMBIT_TEST_MYSQL_URL));
  owner.pathname = new URL(String(database.targets.read)).pathname;
  gateway = await startGateway({
    sharded: { vitess: String(database.targets.read), isSharded: true },
    tablet: { vitess: owner.href },
    plain: owner.href,
  });
});
afterAll(async () => {
  await gateway.close();
  await database.close();
});

test("what a sharded keyspace cannot plan is refused by name, and is not to be retried", async () => {
  const reader = await createReader(
    { ...database, read: openSource(gateway.urls, "sharded") },
    CONTRACT,
  );
  expect(await reader.rows({ from: "notes", select: ["id"] })).toEqual([[1]]);
  const refused = await reader.refusal({
    from: "notes",
    measures: [{ fn: "median", field: "id" }],
  });
  expect(refused).toMatchObject({
    code: "NOT_ALLOWED",
    message: expect.stringContaining("across its shards: a window function"),
    next: expect.stringContaining("by its tenant key"),
  });
  expect(refused.retry_after_ms).toBeUndefined();
});

test.each([
  [1235, "VT12001: unsupported: cross-shard correlated subquery", "a correlated subquery"],
  [1235, "VT12001: unsupported: in scatter query: complex aggregate expression", "that aggregate"],
  [1235, "VT12001: unsupported: WITH expression in SELECT statement", "a WITH query"],
  [1105, "unsupported: cross-shard left join and where clause", "that join"],
  [1815, "VT13001: [BUG] could not find 'secret'", "a part of this query"],
])("over MySQL's own protocol too: %i %s", (errno, message, construct) => {
  const refusal = refusalFor(mysqlError(errno, message));
  expect(refusal).toMatchObject({
    code: "NOT_ALLOWED",
    message: expect.stringContaining(construct),
  });
  expect(refusal.message).not.toContain("secret");
});

test("a row's text cannot pass for such an error, and one at the commit leaves it in doubt", async () => {
  expect(mysqlError(1062, "Duplicate entry 'VT12001: unsupported: x'").failure).toBe("unique");
  const execute = async (text: string) => {
    if (text === "commit") throw mysqlError(1815, "VT13001: [BUG] no shard session");
    return { fields: [], rows: [], affected: 0 };
  };
  await expect(mysqlTransaction(execute, "begin", [])).rejects.toMatchObject({
    failure: "no_reply",
  });
});

test("the rights of the tablet's account are not taken for the password's", async () => {
  const postureOf = async (name: string) =>
    (await readCatalog(openSource(gateway.urls, name))).posture;
  expect(await postureOf("plain")).toMatchObject({ superuser: true, canWrite: true });
  expect(await postureOf("tablet")).toMatchObject({ superuser: false, canWrite: false });
});
