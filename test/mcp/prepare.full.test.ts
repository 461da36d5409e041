import { afterAll, expect, test } from "vitest";
import { scopeOf } from "../../shared/auth/scope.ts";
import { mysqlText } from "../../shared/engines/mysql/statement-text.ts";
import { exploringQuestion } from "../../shared/tools/question.ts";
import { prepare } from "../../workers/mcp/tools/prepare.ts";
import { count, createReader, is } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import { createDatabase } from "../support/databases.ts";

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY desk
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END

CREATE RESOURCE tickets IN desk
  ON tickets
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, stage, email, opened
  MODEL WITHHELD email
  GRANT ALL TO manager
  GRANT ALL TO agent WHERE owner = PRINCIPAL
END`;

// Only on MySQL does a statement spell out the order of an enum's members.
const database = await createDatabase(
  "mysql",
  `create table tickets (id int primary key, org varchar(9), owner varchar(9),
    stage enum('open', 'done'), email text, opened date)`,
);
afterAll(database.close);
const reader = await createReader(database, CONTRACT);

async function statementOf(plan: object, asking = {}) {
  const { tenant, subject, roles, offset, secret, model } = {
    ...{ tenant: "acme", subject: "ann", roles: ["agent"], offset: 0, secret: "k", model: reader },
    ...asking,
  };
  const question = exploringQuestion(model.boundariesFor({ roles }), { from: "tickets", ...plan });
  const claims = { tenant_id: tenant, sub: subject };
  const caller = { tenant, principal: { subject }, roles, claims };
  const scope = scopeOf(caller, question.resource.boundary, {});
  const env = { AMBIT_DATA_KEY: secret, AMBIT_SOURCE_MAIN: database.urls.read };
  const call = { env, caller, authority: { modelId: "m", places: new Map() } };
  const asked = { ...question, args: question.plan, pages: true };
  return (await prepare(asked, scope, { offset, nowMs: Date.now() }, call)).statement;
}

const COUNT = { measures: [count] };

test("a caller's repeated question gets the statement that it got before", async () => {
  expect(await statementOf(COUNT)).toBe(await statementOf(COUNT));
});

test.each([
  ["tenant", { tenant: "globex" }],
  ["principal", { subject: "bob" }],
  ["role", { roles: ["manager"] }],
  ["page", { offset: 10 }],
  ["data key", { secret: "rotated" }],
  ["contract", { model: await createReader(database, CONTRACT) }],
])("another %s gets a statement of its own", async (_, other) => {
  expect(await statementOf(COUNT)).not.toBe(await statementOf(COUNT, other));
});

test.each([
  ["the clock", { ...COUNT, where: [is("opened", "gte", "7 days ago")] }],
  ["the shuffle of withheld values", { ...COUNT, group_by: [{ field: "email" }] }],
  ["the order of an enum's members", { ...COUNT, where: [is("stage", "lt", "done")] }],
  ["a long list", { ...COUNT, where: [is("id", "in", [...Array(500).keys()])] }],
])("a statement with %s is not kept", async (_, plan) => {
  expect(await statementOf(plan)).not.toBe(await statementOf(plan));
});

test("a short statement is not kept if its query is large", async () => {
  const all = { all: "*" };
  const steps = [
    { as: "a", from: ["tickets"], select: ["id"] },
    { as: "b", from: ["a"], select: Array(8).fill(all) },
    { as: "c", from: ["b"], select: Array(16).fill(all) },
    { from: ["c"], select: [{ is: { fn: "count" } }] },
  ];
  const statement = await statementOf({ steps });
  expect(mysqlText(statement.sql, 1).length).toBeLessThan(5000);
  expect(await statementOf({ steps })).not.toBe(statement);
});

test("only the latest statements are kept", async () => {
  const first = await statementOf(COUNT);
  for (let id = 0; id < 50; id++) await statementOf({ ...COUNT, where: [is("id", "eq", id)] });
  expect(await statementOf(COUNT)).not.toBe(first);
});
