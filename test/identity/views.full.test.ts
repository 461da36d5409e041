import { afterAll, expect, test } from "vitest";
import { createClient } from "../../shared/api/client.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { oauthGrants } from "../../shared/ledger/tables/people.ts";
import { startStack } from "../support/stack.ts";

const stack = await startStack({
  engine: "postgres",
  setup: `create table customers (id int primary key, org text, email text);
    insert into customers values (1, 'acme', 'ada@example.com')`,
  contract: `
    CREATE AGENT CONTEXT app
      BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
      TENANT BINDING tenant_id
    END
    CREATE BOUNDARY shop
      USING CONTEXT app
      SOURCE main
    END
    CREATE RESOURCE customers IN shop
      ON customers
      PRIMARY KEY id
      TENANT KEY org
      ALLOW READ id, email
      MODEL WITHHELD email
    END`,
});
afterAll(stack.stop);
const admin = await stack.admin();
const plan = { from: "customers", select: ["email"] };
let made = 0;

async function newPerson(isAdmin = false) {
  const email = `person${++made}@example.com`;
  const roles = isAdmin ? [] : [{ tenant: "acme", role: "member" }];
  const { id } = await admin.addPerson({ email, roles, admin: isAdmin });
  const client = async () =>
    createClient({
      url: stack.consoleUrl,
      credential: await openDirectSession(stack.ledger, { as: id }),
    });
  return { id, email, client, role: { person: id, ...roles[0] } };
}

/** Checks that the view opens, and returns what it then shows on each call. */
async function opened(person, { view_url }) {
  const open = async () =>
    (await person.client()).openView({ id: view_url.split("/v/")[1] }).then(
      ({ rows }) => rows,
      ({ refusal }) => refusal.code,
    );
  expect(await open()).toEqual([["ada@example.com"]]);
  return open;
}

test("a view ends with the key that asked", async () => {
  const dana = await newPerson();
  const { id, secret } = await admin.createKey({ tenant: "acme", principal: dana.email });
  const open = await opened(dana, await stack.agentWith(secret).explore(plan));
  await admin.revokeKey({ id });
  expect(await open()).toBe("NOT_FOUND");
});

test("a tenant's fifth view at once runs no query, and opens once the others have", async () => {
  const dana = await newPerson();
  const open = await opened(dana, await stack.agent("acme", dana.email).explore(plan));
  const held = [];
  const { traffic } = stack.database;
  traffic.intercept = async ({ database, statements }, run) => {
    const isCatalog = statements.join().includes("pg_class");
    if (database === "read" && !isCatalog) await new Promise((resume) => held.push(resume));
    return run();
  };
  const four = Promise.all([open(), open(), open(), open()]);
  await expect.poll(() => held.length, { timeout: 30_000 }).toBe(4);
  expect([await open(), await open(), held.length]).toEqual(["RATE_LIMITED", "RATE_LIMITED", 4]);
  traffic.intercept = undefined;
  for (const resume of held) resume();
  expect([...(await four), await open()]).toEqual(Array(5).fill([["ada@example.com"]]));
});

test("a view ends with the connection that asked", async () => {
  const dana = await newPerson();
  const client = { clientId: "", clientName: "", redirectUri: "", codeChallenge: "", scopes: [] };
  await stack.ledger.insert(oauthGrants).values({
    ...client,
    id: "con_1",
    personId: dana.id,
    tenant: "acme",
    principal: dana.email,
    createdAt: new Date(),
    expiresAt: new Date(Date.now() + 3_600_000),
  });
  const agent = stack.agent("acme", dana.email, { claims: { sid: "con_1" } });
  const open = await opened(dana, await agent.explore(plan));
  await admin.revokeConnection({ id: "con_1" });
  expect(await open()).toBe("NOT_FOUND");
});

test.each([
  ["their last role", "revokeRole", "grantRole", (dana) => dana.role],
  ["their account", "disablePerson", "enablePerson", (dana) => ({ person: dana.id })],
])("a view ends for good when its person loses %s", async (_, take, giveBack, inputFor) => {
  const dana = await newPerson();
  const open = await opened(dana, await stack.agent("acme", dana.email).explore(plan));
  await admin[take](inputFor(dana));
  expect(await open()).toMatch(/^NOT_/);
  await admin[giveBack](inputFor(dana));
  expect(await open()).toBe("NOT_FOUND");
});

test("a view from the playground ends when its administrator is demoted", async () => {
  const max = await newPerson(true);
  const open = await opened(max, await (await max.client()).runPlan({ tenant: "acme", plan }));
  await admin.setAdmin({ person: max.id, admin: false });
  expect(await open()).toBe("NOT_FOUND");
});

test("in workerd too, opening a view logs nothing", () => {
  expect(stack.logs.join()).toContain("/api/v1/people");
  expect(stack.logs.join()).not.toContain("/views/");
});
