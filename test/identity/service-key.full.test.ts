import { afterAll, beforeAll, expect, test } from "vitest";
import { operations } from "../../shared/api/operations/index.ts";
import { hashKey } from "../../shared/auth/keys.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { confirmations } from "../../shared/ledger/tables/people.ts";
import { checkKey } from "../../workers/approval/people/keys.ts";
import { ADMIN, type Approval, refusedWith, startApproval } from "./approval.ts";

/** Written out, so that opening one more operation to a key is a decision. */
const OPENED = {
  tenants: ["listTenants", "getTenant", "setTenant", "removeTenant"],
  people: ["listPeople", "addPerson", "grantRole", "revokeRole", "disablePerson", "enablePerson"],
  keys: ["listKeys", "createKey", "pauseKey", "resumeKey", "revokeKey"],
  budgets: ["listBudgets", "getBudget", "setBudget"],
  activity: [
    "listActivity",
    "listUnmet",
    "exportActivity",
    "getActivity",
    "verifyActivity",
    "checkAnchors",
  ],
  proposals: ["listProposals"],
  check: ["rescanContract", "listContracts", "getContract", "getModel"],
  verify: ["startVerification", "verifyCommits", "verifyEvent"],
  activate: ["pushContract", "activateContract"],
};

let approval: Approval;
beforeAll(async () => {
  approval = await startApproval("postgres");
});
afterAll(() => approval.close());

async function keyWith(...rights) {
  const key = await approval.admin.createServiceKey({ name: "backend", rights });
  return { ...key, client: approval.client(key.secret) };
}

/** A refusal of the input comes from behind the door. */
async function admitted(secret: string) {
  const names: string[] = [];
  for (const [name, { method, path }] of Object.entries(operations)) {
    const headers = { authorization: `Bearer ${secret}` };
    const { status } = await approval.send(`/api/v1${path.replace(/:\w+/, "x")}`, {
      method,
      headers,
    });
    expect(status, name).toBeLessThan(500);
    if (status !== 403) names.push(name);
  }
  return names.sort();
}

test.each(Object.entries(OPENED))(
  "the right %s opens %j, and no other operation",
  async (right, opened) => {
    expect(await admitted((await keyWith(right)).secret)).toEqual([...opened].sort());
  },
);

test("a pipeline key has the right to activate", async () => {
  const { secret, rights } = await approval.admin.createPipelineKey({ name: "deploys" });
  expect([rights, await admitted(secret)]).toEqual([["activate"], [...OPENED.activate].sort()]);
});

test("a signup needs no person, and the trail names the key", async () => {
  const { client, id } = await keyWith("people", "keys", "budgets");
  const roles = [{ tenant: "new", role: "manager" }];
  const person = await client.addPerson({ email: "owner@new.example", roles });
  const key = await client.createKey({ tenant: "new", principal: "nightly" });
  await client.setBudget({ tenant: "new", override: { tenant: { queries: 5 } } });

  expect(person).toMatchObject({ roles, admin: false, sign_in: "not_set_up" });
  expect((await approval.eventsOf(key.id))[0].actor).toMatchObject({ id, name: "backend" });
  await approval.admin.revokeKey({ id });
  expect(await checkKey(approval.services, hashKey(key.secret))).toMatchObject({ tenant: "new" });
  await expect(client.listPeople({})).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
});

test("it neither adds an administrator nor changes one", async () => {
  const { client } = await keyWith("people");
  const { id: person } = await approval.admin.addPerson({
    email: "second@example.com",
    admin: true,
  });
  const role = { tenant: "acme", role: "manager" };
  for (const refused of [
    () => client.addPerson({ email: "new@example.com", admin: true }),
    () => client.addPerson({ email: ADMIN.email.toUpperCase() }),
    () => client.grantRole({ person, ...role }),
    () => client.revokeRole({ person, ...role }),
    () => client.disablePerson({ person }),
    () => client.enablePerson({ person }),
  ]) {
    await expect(refused()).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
  }
});

test("it cannot see, resume or stop another service key", async () => {
  const { client } = await keyWith("keys");
  const { id } = await keyWith("activate");
  await approval.admin.pauseKey({ id });
  expect((await client.listKeys({})).keys.filter(({ kind }) => kind !== "agent")).toEqual([]);
  for (const move of [client.resumeKey, client.pauseKey, client.revokeKey]) {
    await expect(move({ id })).rejects.toMatchObject(refusedWith("NOT_FOUND"));
  }
});

test("no key may both loosen the contract and add those who would gain by it", async () => {
  for (const other of ["keys", "people"]) {
    await expect(keyWith("activate", other)).rejects.toMatchObject(
      refusedWith("INVALID_ARGUMENTS"),
    );
  }
});

test("an agent's key whose scopes are spelled like rights has none, and a service key is no agent", async () => {
  const agent = await approval.admin.createKey({ tenant: "a", principal: "p", scopes: ["people"] });
  const headers = { authorization: `Bearer ${agent.secret}` };
  expect([agent.rights, (await approval.send("/api/v1/people", { headers })).status]).toEqual([
    [],
    401,
  ]);
  expect(await checkKey(approval.services, hashKey((await keyWith("keys")).secret))).toBeNull();
});

test("it ends with its administrator's access, and so do the keys that it made", async () => {
  const { id: person } = await approval.admin.addPerson({
    email: "maker@example.com",
    admin: true,
  });
  const maker = approval.client(
    await openDirectSession(approval.ledger, { as: "maker@example.com" }),
  );
  const client = approval.client(
    (await maker.createServiceKey({ name: "b", rights: ["keys"] })).secret,
  );
  const { secret } = await client.createKey({ tenant: "a", principal: "script" });
  await approval.admin.setAdmin({ person, admin: false });
  await expect(client.listKeys({})).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
  expect(await checkKey(approval.services, hashKey(secret))).toBeNull();
});

test("a confirmation neither stores nor shows a tenant's password", async () => {
  const browser = await approval.signIn(ADMIN.email, ADMIN.password);
  const urls = [
    "postgres://acme:hunter2@db.example/acme?password=hunter2",
    "postgres://acme:12/hunter2@db.example/acme",
  ];
  const response = await approval.send("/api/v1/tenants/acme", {
    method: "POST",
    headers: { authorization: `Bearer ${await approval.terminal(browser)}` },
    body: JSON.stringify({ sources: { main: urls[0] }, write_sources: { main: urls[1] } }),
  });
  const page = await (await browser.visit((await response.json()).confirmation.url)).text();
  expect(page).toContain("db.example/acme");
  expect(page + JSON.stringify(await approval.ledger.select().from(confirmations))).not.toContain(
    "hunter2",
  );
});
