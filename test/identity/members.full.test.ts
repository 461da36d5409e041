import { createHash } from "node:crypto";
import { afterAll, describe, expect, test, vi } from "vitest";
import { createClient } from "../../shared/api/client.ts";
import { hashKey, newSecret } from "../../shared/auth/keys.ts";
import { attempt } from "../../shared/base/errors.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { sessions } from "../../shared/ledger/tables/people.ts";
import { app } from "../../workers/approval/app.ts";
import { servicesOf } from "../../workers/approval/base/services.ts";
import { admitFromApplication } from "../../workers/approval/people/enrol.ts";
import { checkKey } from "../../workers/approval/people/keys.ts";
import { startStack } from "../support/stack.ts";
import { later } from "./approval.ts";
import { noticesSuite } from "./notices.suite.ts";
import { CLIENT_SECRET, startProvider } from "./provider.ts";

const change = (name: string, ...clauses: string[]) => `
  CREATE CAPABILITY t.${name}
    ON RESOURCE tasks
    LOOKUP id BY id
    PROPOSE ACTION ${name} UPDATE
    PATCH hours = 0
    CONFLICT GUARD version
    ADVANCE VERSION version USING INTEGER INCREMENT
    ${clauses.join("\n")}
  END`;

const stack = await startStack({
  engine: "postgres",
  setup: `create table orgs (id text primary key, name text);
    create table members (org text, user_id text, role text, email text, primary key (org, user_id, role));
    create table tasks (id int primary key, org text, hours int, note text, version int not null default 1);
    create table bills (id int primary key, org text);
    insert into orgs values ('a', 'Acme <Ltd>'), ('b', 'Bolt'), ('c', 'bolt');
    insert into tasks select n, 'a', 5, 'private' from generate_series(1, 20) n;
    insert into bills values (1, 'a')`,
  contract: `
    CREATE AGENT CONTEXT app
      BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
      TENANT BINDING tenant_id
    END
    CREATE BOUNDARY work
      USING CONTEXT app
      SOURCE main
    END
    CREATE BOUNDARY money
      USING CONTEXT app
      SOURCE main
      REQUIRE ROLE admin, billing_lead
    END
    CREATE MEMBERS
      ON RESOURCE members
      PRINCIPAL KEY user_id
      ROLE KEY role
      ROLES admin, member
      ADMINISTRATORS admin
      EMAIL email
      TENANT NAME organization.name
    END
    CREATE RESOURCE orgs IN work
      ON orgs
      PRIMARY KEY id
      TENANT KEY id
      ALLOW READ id
    END
    CREATE RESOURCE members IN work
      ON members
      PRIMARY KEY org, user_id, role
      TENANT KEY org
      RELATIONSHIP organization ON org REFERENCES orgs
      ALLOW READ user_id
    END
    CREATE RESOURCE tasks IN work
      ON tasks
      PRIMARY KEY id
      TENANT KEY org
      ALLOW READ id, hours, note
      MODEL WITHHELD note
    END
    CREATE RESOURCE bills IN money
      ON bills
      PRIMARY KEY id
      TENANT KEY org
      ALLOW READ id
    END
    ${change("clear", "APPROVAL ROLE admin")}
    ${change("wipe", "REQUIRE ROLE admin", "APPROVAL ROLE admin")}
    ${change("twice", "APPROVAL ROLE admin", "REQUIRE 2 APPROVALS")}`,
});
const provider = await startProvider(stack.consoleUrl);
afterAll(() => Promise.all([stack.stop(), provider.close()]));

vi.spyOn(console, "info").mockReturnValue();
const admin = await stack.admin();
const env = stack.variables().approval;
const services = servicesOf(env, "req_test");
const TASKS = { from: "tasks", select: ["id"], limit: 1 };
const BILLS = { from: "bills", select: ["id"] };
const VERIFIER = "a-verifier-that-is-at-least-forty-three-characters-long";
const CALLBACK = "https://client.example/callback";
const COOKIE = `ambit_session${new URL(stack.consoleUrl).port}`;
let made = 0;
let tasks = 0;

/** A new user of the application, with a row for each `tenant:role`. */
async function user(...seats: string[]) {
  const id = `u${++made}`;
  const join = (seat: string) =>
    stack.sql(
      `insert into members values ('${seat.replace(":", `', '${id}', '`)}', '${id}@app.example')`,
    );
  for (const seat of seats) await join(seat);
  const leave = (role = "%") =>
    stack.sql(`delete from members where user_id = '${id}' and role like '${role}'`);
  return { id, join, leave, agent: stack.agent("a", id) };
}

const send = (path: string, init?: RequestInit, variables = env) =>
  app.fetch(new Request(new URL(path, stack.consoleUrl), init), variables);

async function clientOf(name: string) {
  const credential = await openDirectSession(stack.ledger, { as: name });
  return createClient({ url: stack.consoleUrl, credential });
}

async function signedIn(sub: string) {
  const { account } = await admitFromApplication(services, { sub });
  const secret = newSecret("session");
  const expiresAt = new Date(Date.now() + 3_600_000);
  await stack.ledger
    .insert(sessions)
    .values({ hash: hashKey(secret), kind: "browser", personId: account.id, expiresAt });
  return { cookie: `${COOKIE}=${secret}`, client: await clientOf(account.id) };
}

const registration = { method: "POST", body: JSON.stringify({ redirect_uris: [CALLBACK] }) };
const { client_id } = await (await send("/oauth/register", registration)).json();
const AUTHORIZE = `/oauth/authorize?${new URLSearchParams({
  client_id,
  response_type: "code",
  code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
  code_challenge_method: "S256",
})}`;

async function tokens(form: object) {
  const body = new URLSearchParams({ client_id, ...form });
  return (await send("/oauth/token", { method: "POST", body })).json();
}

/** The tokens that a consent yields, or undefined if it is refused. */
async function connect(cookie: string, tenant: string) {
  const body = new URLSearchParams({ decision: "allow", tenant, propose: "on" });
  const headers = { cookie, origin: stack.consoleUrl };
  const response = await send(AUTHORIZE, { method: "POST", headers, body });
  if (response.status === 403) return undefined;
  const code = new URL(String(response.headers.get("location"))).searchParams.get("code");
  return tokens({ grant_type: "authorization_code", code, code_verifier: VERIFIER });
}

const statusOf = async (agent) =>
  (await agent.post("tools/call", { name: "explore_data", arguments: TASKS })).status;
const codeOf = (work: Promise<unknown>) => attempt(() => work).then((done) => done.code ?? "ok");

async function propose(agent, tool = "t_clear") {
  const { proposal_id: id } = await agent.call(tool, { id: ++tasks });
  return { id, digest: (await admin.getProposal({ id })).digest };
}

describe("an agent", () => {
  test("with no role from any origin is refused, and told why", async () => {
    for (const { agent } of [await user(), await user("b:admin"), await user("a:billing_lead")]) {
      const response = await agent.post("tools/list");
      expect(response.status).toBe(403);
      expect((await response.json()).error_description).toContain('no role in the tenant "a"');
    }
  });

  test("is offered and allowed only what its roles meet", async () => {
    const [{ agent: ada }, { agent: mo }] = [
      await user("a:admin", "a:member"),
      await user("a:member"),
    ];
    const offers = async (agent) => (await agent.rpc("tools/list")).tools.map(({ name }) => name);
    expect(await offers(ada)).toContain("t_wipe");
    expect(await offers(mo)).toEqual((await offers(ada)).filter((name) => name !== "t_wipe"));
    expect(await mo.call("t_wipe", { id: 1 })).toMatchObject({ code: "NOT_ALLOWED" });
    expect(await ada.explore(BILLS)).toMatchObject({ rows: [[1]] });
    expect(await mo.explore(BILLS)).toMatchObject({ code: "UNKNOWN_RESOURCE" });
    expect(JSON.stringify(await mo.call("describe_data"))).not.toContain("bills");
  });

  test("has the roles of its token, its key and its person, and never those of the key's maker", async () => {
    const roles = ["billing_lead"];
    const { id } = await admin.addPerson({
      email: "staff@vendor.example",
      admin: true,
      roles: [{ tenant: "*", role: "billing_lead" }],
    });
    const staff = await clientOf(id);
    const keyOf = async (more) =>
      stack.agentWith((await staff.createKey({ tenant: "a", principal: "job", ...more })).secret);
    for (const agent of [
      stack.agent("a", "script", { roles }),
      stack.agent("a", "staff@vendor.example"),
      await keyOf({ roles }),
    ]) {
      expect(await agent.explore(BILLS)).toMatchObject({ rows: [[1]] });
    }
    expect(await statusOf(await keyOf({}))).toBe(403);
  });

  test("causes one lookup, however many calls it makes at once and whatever the answer", async () => {
    for (const { agent } of [await user("a:member"), await user()]) {
      const burst = () => Promise.all([1, 2, 3, 4].map(() => agent.post("tools/list")));
      expect((await stack.count(burst)).source).toBe(1);
      expect((await stack.count(burst)).source).toBe(0);
    }
  });

  test("is refused while the table cannot be read, though its token has a role", async () => {
    const reviewer = await user("a:admin");
    const { client } = await signedIn(reviewer.id);
    const proposal = await propose((await user("a:member")).agent);
    await stack.sql("alter table members rename to elsewhere");
    const blind = stack.agent("a", "blind", { roles: ["admin"] });
    const [response, answer] = [await blind.post("tools/list"), await blind.explore(TASKS)];
    const decision = await attempt(() => client.approveProposal(proposal));
    const listing = await codeOf(admin.listPeople({}));
    await stack.sql("alter table elsewhere rename to members");

    expect(await response.text()).toContain("Your roles could not be read");
    expect(answer.message).toContain("Your roles could not be read");
    expect(decision.message).toContain("Your roles could not be read");
    expect(listing).toBe("ok");
    expect(await client.approveProposal(proposal)).toMatchObject({ state: "applied" });
  });
});

describe("a person in the table", () => {
  test("picks among their tenants by name, and their agent is their principal", async () => {
    const ada = await user("a:admin", "b:member", "c:member", "d:billing_lead");
    const { cookie } = await signedIn(ada.id);
    const page = await (await send(AUTHORIZE, { headers: { cookie } })).text();
    expect([...page.matchAll(/<option value="(\w)"[^>]*>([^<]*)/g)].map((m) => m.slice(1))).toEqual(
      [
        ["a", "Acme &lt;Ltd&gt;"],
        ["b", "Bolt (b)"],
        ["c", "bolt (c)"],
      ],
    );
    expect(await connect(cookie, "d")).toBeUndefined();
    const { access_token } = await connect(cookie, "a");
    expect(await stack.agentWith(access_token).explore(BILLS)).toMatchObject({ rows: [[1]] });
  });

  test("is told when they have more tenants than are read", async () => {
    const { id } = await user("a:member");
    const { cookie } = await signedIn(id);
    const page = async () => (await send(AUTHORIZE, { headers: { cookie } })).text();
    expect(await page()).not.toContain("may be missing");
    await stack.sql(
      `insert into members select 'many' || n, '${id}', 'member' from generate_series(1, 100) n`,
    );
    expect(await later(0.5, page)).toContain("more than 100 tenants");
  });

  test("is never taken for an account that has their address, and a stranger gets none", async () => {
    const { email } = stack.adminLogin;
    await stack.sql(
      `insert into members values ('a', '${email}', 'admin', null), ('a', 'eve', 'member', '${email}')`,
    );
    const { account } = await admitFromApplication(services, { sub: "eve" });
    expect(await (await clientOf(account.id)).whoAmI({})).toMatchObject({ admin: false });
    for (const sub of [email, "nobody"]) {
      const tenants = { a: ["admin"] };
      expect(await codeOf(admitFromApplication(services, { sub, tenants }))).toBe("NOT_ALLOWED");
    }
  });

  test("loses key, connection, link and view on leaving, and a return revives none", async () => {
    const ada = await user("a:admin");
    const { cookie, client } = await signedIn(ada.id);
    const { refresh_token } = await connect(cookie, "a");
    const { secret } = await admin.createKey({ tenant: "a", principal: ada.id, roles: ["member"] });
    const { id } = await propose((await user("a:member")).agent);
    const { url } = await admin.linkProposal({ id, reviewer: ada.id });
    const { view_url } = await ada.agent.explore({ from: "tasks", select: ["note"] });
    const working = async (minutes: number) => [
      (await later(minutes, () => checkKey(services, hashKey(secret)))) !== null,
      "access_token" in (await tokens({ grant_type: "refresh_token", refresh_token })),
      (await send(url)).ok,
      (await codeOf(client.openView({ id: view_url.split("/v/")[1] }))) === "ok",
    ];

    expect(await working(0)).toEqual([true, true, true, true]);
    await ada.leave();
    expect(await working(0.5)).toEqual([false, false, false, false]);
    await ada.join("a:admin");
    expect(await working(1)).toEqual([false, false, false, false]);
  });

  test("can be granted a role by their user id before they have ever signed in", async () => {
    const mo = await user("a:member");
    const role = { person: mo.id, role: "billing_lead" };
    expect(await codeOf(admin.grantRole({ ...role, tenant: "b" }))).toBe("NOT_FOUND");
    await admin.grantRole({ ...role, tenant: "a" });
    expect(await mo.agent.explore(BILLS)).toMatchObject({ rows: [[1]] });
  });

  test("keeps their connection when only a granted role is taken", async () => {
    const mo = await user("a:member");
    const { refresh_token } = await connect((await signedIn(mo.id)).cookie, "a");
    const role = { person: mo.id, tenant: "a", role: "billing_lead" };
    await admin.grantRole(role);
    await admin.revokeRole(role);
    expect(await tokens({ grant_type: "refresh_token", refresh_token })).toHaveProperty(
      "access_token",
    );
  });

  test("signs in through a provider unregistered, unless that may speak for some tenants only", async () => {
    async function cookieFor(subject: string, settings = {}, claims = {}) {
      const AMBIT_OIDC = JSON.stringify({
        issuer: provider.issuer,
        client_id: "ambit",
        ...settings,
      });
      const variables = { ...env, AMBIT_OIDC, AMBIT_OIDC_SECRET: CLIENT_SECRET };
      provider.accounts.set(subject, claims);
      const start = await send("/sign-in/provider", {}, variables);
      const callback = await provider.signIn(String(start.headers.get("location")), subject);
      const cookiesOf = ({ headers }) => headers.getSetCookie().map((line) => line.split(";")[0]);
      const end = await send(callback, { headers: { cookie: cookiesOf(start)[0] } }, variables);
      return cookiesOf(end).find((line) => line.startsWith(COOKIE));
    }
    const [ada, mo] = [await user("a:admin"), await user("a:admin")];
    const agentOf = async (cookie) => stack.agentWith((await connect(cookie, "a")).access_token);
    expect(await (await agentOf(await cookieFor(ada.id))).explore(BILLS)).toMatchObject({
      ok: true,
    });
    await ada.leave();
    expect(await cookieFor(ada.id)).toBeUndefined();
    expect(await cookieFor(mo.id, { tenants: ["b"] })).toBeUndefined();

    const byClaim = { tenant_claim: "org" };
    expect(await connect(await cookieFor(mo.id, byClaim, { org: "b" }), "a")).toBeUndefined();
    const claiming = await agentOf(
      await cookieFor("guest", byClaim, { org: "a", roles: ["member", "billing_lead"] }),
    );
    expect(await claiming.explore(TASKS)).toMatchObject({ ok: true });
    expect(await claiming.explore(BILLS)).toMatchObject({ ok: false });
  });
});

describe("a change", () => {
  test("is decided by the table's roles of that moment", async () => {
    const reviewer = await user("a:member", "b:admin");
    const { client } = await signedIn(reviewer.id);
    const proposal = await propose((await user("a:member")).agent);
    expect((await client.listProposals({})).proposals).toEqual([]);
    expect(await codeOf(client.approveProposal(proposal))).toBe("NOT_FOUND");
    await reviewer.join("a:admin");
    expect(await client.approveProposal(proposal)).toMatchObject({ state: "applied" });
  });

  test.each([
    ["left the tenant", "t_clear", "%"],
    ["lost the role", "t_wipe", "admin"],
  ])("fails if its proposer has %s", async (why, tool, role) => {
    const proposer = await user("a:admin", "a:member");
    const { id } = await propose(proposer.agent, tool);
    await proposer.leave(role);
    const { state, steps } = await stack.approve(id, { roles: ["admin"] });
    expect([state, steps.at(-1).reason]).toEqual(["failed", expect.stringContaining(why)]);
    expect(await stack.sql(`select hours from tasks where id = ${tasks}`)).toEqual([["5"]]);
    const again = await proposer.agent.post("tools/call", {
      name: tool,
      arguments: { id: ++tasks },
    });
    expect(await again.text()).toMatch(/no role|needs the role/);
  });

  test("is applied on the role that its token carried", async () => {
    const { id } = await propose(stack.agent("a", "script", { roles: ["admin"] }), "t_wipe");
    expect(await stack.approve(id, { roles: ["admin"] })).toMatchObject({ state: "applied" });
  });

  test("counts one human's two accounts once, and no approval of someone who has left", async () => {
    const [first, second] = [await user("a:admin"), await user("a:admin")];
    const roles = [{ tenant: "a", role: "admin" }];
    const twin = await admin.addPerson({ email: `${first.id}@app.example`, roles });
    const proposal = await propose((await user("a:member")).agent, "t_twice");
    await (await signedIn(first.id)).client.approveProposal(proposal);
    expect(await codeOf((await clientOf(twin.id)).approveProposal(proposal))).toBe("CONFLICT");
    await first.leave();
    const { client } = await signedIn(second.id);
    expect(await client.approveProposal(proposal)).toMatchObject({ state: "failed" });
  });

  test("can be reviewed with a role in all tenants, until that is taken away", async () => {
    const role = { tenant: "*", role: "admin" };
    const { id: person, roles } = await admin.addPerson({
      email: "all@vendor.example",
      roles: [role],
    });
    expect(roles).toEqual([role]);
    const client = await clientOf(person);
    const { secret } = await admin.createKey({ tenant: "b", principal: "all@vendor.example" });
    const proposal = await propose((await user("a:member")).agent);
    expect((await client.listProposals({})).proposals[0]).toMatchObject({
      proposal_id: proposal.id,
      waits_for_me: true,
    });
    await admin.revokeRole({ person, ...role });
    expect(await codeOf(client.approveProposal(proposal))).toBe("NOT_FOUND");
    expect(await checkKey(services, hashKey(secret))).toBeNull();
  });
});

// Last, since it ends every open proposal and leaves the source drifted.
noticesSuite(stack);
