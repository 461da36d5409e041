import { readMigrationFiles } from "drizzle-orm/migrator";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { authenticate } from "../../shared/auth/authenticate.ts";
import { aliasesOf } from "../../shared/auth/caller.ts";
import { trustedIssuers } from "../../shared/auth/issuers.ts";
import { hashKey } from "../../shared/auth/keys.ts";
import { signAgentToken } from "../../shared/auth/sign.ts";
import { isDenial } from "../../shared/auth/token.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { listRevocations } from "../../workers/approval/people/access.ts";
import { checkKey, checkServiceKey } from "../../workers/approval/people/keys.ts";
import { checkPersonalLink, makePersonalLink } from "../../workers/approval/people/links.ts";
import { findLapsedApproval } from "../../workers/approval/proposals/lapsed-approval.ts";
import { MIGRATIONS } from "../support/databases.ts";
import {
  ADMIN,
  type Approval,
  CONSOLE_URL,
  MCP_URL,
  refusedWith,
  startApproval,
} from "./approval.ts";

let approval: Approval;
beforeAll(async () => {
  approval = await startApproval("postgres");
});
afterAll(() => approval.close());

/** Everything that can derive from Dana, a manager and clerk of tenant 7, and from Max, an administrator. */
async function derive(dana, max) {
  const { services, env } = approval;
  const asMax = approval.client(await openDirectSession(approval.ledger, { as: max.id }));
  const key = async (terms) => {
    const { secret } = await asMax.createKey({ tenant: "7", ...terms });
    return () => checkKey(services, hashKey(secret));
  };
  const pipeline = await asMax.createPipelineKey({ name: "deploys" });
  const setup = await asMax.createSetupLink({ person: dana.id });
  const link = await makePersonalLink(services, {
    personId: dana.id,
    proposalId: "pr_1",
    digest: "sha256:1",
    tenant: "7",
    roles: ["manager"],
    madeBy: max.id,
    expiresAt: new Date(Date.now() + 3_600_000),
  });
  const token = await signAgentToken(env.AMBIT_SIGNING_KEYS, {
    issuer: CONSOLE_URL,
    audience: MCP_URL,
    tenant: "7",
    principal: dana.email,
    scopes: [],
    lifetimeSeconds: 600,
  });
  const trust = {
    issuers: trustedIssuers({
      mcpUrl: MCP_URL,
      consoleUrl: CONSOLE_URL,
      ownKeys: env.AMBIT_SIGNING_KEYS,
    }),
    revocations: () => listRevocations(services),
  };
  const now = new Date();
  const commit = (step) => async () =>
    !(await findLapsedApproval(services, {
      tenant: "7",
      terms: { roles: ["manager"] },
      requester: { owner: dana.email },
      createdAt: now,
      steps: [{ at: now.toISOString(), ...step }],
    }));

  const checks = {
    namedKey: await key({ principal: dana.email.toUpperCase() }),
    givenKey: await key({ principal: "report", owner: dana.email }),
    scriptKey: await key({ principal: "report" }),
    pipelineKey: () => checkServiceKey(services, hashKey(pipeline.secret)),
    setupLink: async () => (await approval.send(setup.url)).ok,
    personalLink: () => checkPersonalLink(services, link.url.split("/l/")[1]),
    token: async () => !isDenial(await authenticate(token, trust)),
    approval: commit({ action: "approved", by: dana }),
    linkApproval: commit({ action: "approved", by: dana, link: { made_by: max.id } }),
    applyOrder: commit({ action: "attempted", by: dana }),
    policyApproval: commit({ action: "policy_approved" }),
  };
  return async function ended() {
    const names = [];
    for (const [name, works] of Object.entries(checks)) if (!(await works())) names.push(name);
    return names.sort();
  };
}

const role = (person, name, tenant = "7") => ({ person: person.id, tenant, role: name });
const OF_ROLE = ["applyOrder", "approval", "linkApproval", "personalLink"];
const OF_TENANT = [...OF_ROLE, "givenKey", "namedKey", "token"];
const OF_MAX = [
  "givenKey",
  "linkApproval",
  "namedKey",
  "personalLink",
  "pipelineKey",
  "scriptKey",
  "setupLink",
];

describe("what derives from a person's access ends with it, and only Enable revives anything: keys", () => {
  test.each([
    {
      loss: "a role that nothing needs",
      take: (admin, dana) => admin.revokeRole(role(dana, "clerk")),
      ends: [],
    },
    {
      loss: "another tenant",
      take: (admin, dana) => admin.revokeRole(role(dana, "manager", "8")),
      ends: [],
    },
    {
      loss: "the maker's role in the tenant",
      take: (admin, _, max) => admin.revokeRole(role(max, "manager")),
      ends: [],
    },
    {
      loss: "the approving role",
      take: (admin, dana) => admin.revokeRole(role(dana, "manager")),
      giveBack: (admin, dana) => admin.grantRole(role(dana, "manager")),
      ends: OF_ROLE,
    },
    {
      loss: "every role in the tenant, at once",
      take: (admin, dana) =>
        Promise.all(["manager", "clerk"].map((name) => admin.revokeRole(role(dana, name)))),
      giveBack: (admin, dana) => admin.grantRole(role(dana, "manager")),
      ends: OF_TENANT,
    },
    {
      loss: "the account",
      take: (admin, dana) => admin.disablePerson({ person: dana.id }),
      giveBack: (admin, dana) => admin.enablePerson({ person: dana.id }),
      ends: [...OF_TENANT, "policyApproval", "setupLink"],
      resumes: /Key$/,
    },
    {
      loss: "the sign-in",
      take: (admin, dana) => admin.resetSignIn({ person: dana.id }),
      ends: ["personalLink", "setupLink"],
    },
    {
      loss: "the maker's account",
      take: (admin, _, max) => admin.disablePerson({ person: max.id }),
      giveBack: (admin, _, max) => admin.enablePerson({ person: max.id }),
      ends: OF_MAX,
      resumes: /Key$/,
    },
    {
      loss: "the maker's power",
      take: (admin, _, max) => admin.setAdmin({ person: max.id, admin: false }),
      giveBack: (admin, _, max) => admin.setAdmin({ person: max.id, admin: true }),
      ends: OF_MAX,
    },
  ])("$loss", async ({ take, giveBack, ends, resumes }) => {
    const { admin } = approval;
    const [dana, max] = [await approval.person("7", "8"), await approval.person("7")];
    await admin.grantRole(role(dana, "clerk"));
    await admin.setAdmin({ person: max.id, admin: true });
    const ended = await derive(dana, max);
    // Giving what is held already takes nothing away.
    await admin.enablePerson({ person: dana.id });
    await admin.setAdmin({ person: max.id, admin: true });
    expect(await ended()).toEqual([]);

    await take(admin, dana, max);
    expect(await ended()).toEqual(ends.toSorted());
    if (!giveBack) return;
    await giveBack(admin, dana, max);
    expect(await ended()).toEqual(ends.filter((name) => !resumes?.test(name)).sort());
    expect(await (await derive(dana, max))()).toEqual([]);
  });
});

test("the migration learns from the audit trail who made what, and which roles were taken", async () => {
  const { admin, ledger } = approval;
  const people = await Promise.all(Array.from({ length: 6 }, () => approval.person("7")));
  const [stays, returns, leaves, other, max, demoted] = people;
  for (const { id } of [max, demoted]) await admin.setAdmin({ person: id, admin: true });
  const ended = [];
  for (const [dana, maker] of [
    [stays, max],
    [returns, max],
    [leaves, max],
    [other, demoted],
  ]) {
    ended.push(await derive(dana, maker));
  }
  for (const dana of [returns, leaves]) await admin.revokeRole(role(dana, "manager"));
  await admin.grantRole(role(returns, "manager"));
  await admin.setAdmin({ person: demoted.id, admin: false });

  for (const undo of [
    "drop table ambit_ledger.withdrawals",
    "alter table ambit_ledger.api_keys drop made_by",
    "alter table ambit_ledger.people drop setup_by, drop setup_at",
    "alter table ambit_ledger.sessions drop password_tag",
  ]) {
    await ledger.execute(undo);
  }
  const [, withdrawals] = readMigrationFiles({ migrationsFolder: MIGRATIONS });
  for (const statement of withdrawals?.sql ?? []) await ledger.execute(statement);
  expect(await Promise.all(ended.map((list) => list()))).toEqual([
    [],
    [],
    OF_TENANT.toSorted(),
    OF_MAX,
  ]);
});

test("a key that has stopped is listed with the cause, and one that has ended cannot be resumed", async () => {
  const { admin } = approval;
  const dana = await approval.person("7");
  const { id } = await admin.createKey({ tenant: "7", principal: dana.email });
  const listed = async () => (await admin.listKeys({})).keys.find((key) => key.id === id);
  await admin.disablePerson({ person: dana.id });
  expect(await listed()).toMatchObject({
    state: "paused",
    stopped_because: `${dana.email} was disabled.`,
  });

  await admin.revokeRole(role(dana, "manager"));
  expect(await listed()).toMatchObject({
    state: "revoked",
    stopped_because: `${dana.email} lost their last role in the tenant.`,
  });
  await expect(admin.resumeKey({ id })).rejects.toMatchObject(refusedWith("CONFLICT"));
});

test("a key made in a person's name before they were registered is theirs not to approve, and ends with them", async () => {
  const { admin, services } = approval;
  const { secret } = await admin.createKey({ tenant: "7", principal: "Late@example.com" });
  const late = await admin.addPerson({
    email: "late@example.com",
    roles: [{ tenant: "7", role: "manager" }],
  });
  expect(aliasesOf(await checkKey(services, hashKey(secret)))).toContain(late.email);
  await admin.revokeRole(role(late, "manager"));
  expect(await checkKey(services, hashKey(secret))).toBeNull();
});

async function withSetting(name, value, work) {
  const old = approval.env[name];
  approval.env[name] = value;
  try {
    await work();
  } finally {
    approval.env[name] = old;
  }
}

test("a new AMBIT_ADMIN_PASSWORD ends the sessions that began with the old one", async () => {
  const browser = await approval.signIn(ADMIN.email, ADMIN.password);
  const terminal = approval.client(await approval.terminal(browser));
  await withSetting("AMBIT_ADMIN_PASSWORD", "another long password", async () => {
    expect(await browser.isSignedIn()).toBe(false);
    await expect(terminal.whoAmI({})).rejects.toMatchObject(refusedWith("NOT_ALLOWED"));
  });
});

test("a new AMBIT_ADMIN_EMAIL ends the keys of the last, unless they were promoted", async () => {
  const { secret } = await approval.admin.createKey({ tenant: "7", principal: "report" });
  const afterChange = (check) =>
    withSetting("AMBIT_ADMIN_EMAIL", "next@example.com", async () =>
      check(await checkKey(approval.services, hashKey(secret))),
    );
  await afterChange((caller) => expect(caller).toBeNull());
  await approval.admin.setAdmin({ person: ADMIN.email, admin: true });
  await afterChange((caller) => expect(caller).not.toBeNull());
});

test.each(["/health", "/sign-in", "/api/v1/me", "/.well-known/jwks.json"])(
  "%s is refused under another host name, such as an old version's preview URL",
  async (path) => {
    const response = await approval.send(`https://0a1b2c3d-console.example${path}`);
    expect([response.status, (await response.json()).code]).toEqual([403, "NOT_ALLOWED"]);
    expect((await approval.send(`http://127.0.0.1:8788${path}`)).status).not.toBe(403);
  },
);

test("a request whose URL is a credential logs no line, since Workers Logs would add the URL", async () => {
  const { url } = await approval.admin.createSetupLink({ person: (await approval.person()).id });
  const faults = vi.spyOn(console, "error");
  approval.logged.length = 0;
  const visitAll = async () => {
    const paths = [url, "/l/secret", "//l/secret/", "/v/ev_1-secret", "/api/v1/views/ev_1-secret"];
    for (const path of [...paths, `/login/${"0".repeat(64)}`, "/sign-in/callback?code=secret"]) {
      const response = await approval.send(path.startsWith("/") ? CONSOLE_URL + path : path);
      if (response.status === 303) await approval.send(response.headers.get("location"));
    }
    await approval.send("/health", { headers: { referer: url } });
  };
  await visitAll();
  const lost = new URL(approval.env.AMBIT_LEDGER_URL);
  lost.password = "wrong";
  await withSetting("AMBIT_LEDGER_URL", lost.href, visitAll);
  expect([approval.logged, faults.mock.calls]).toEqual([[], []]);

  await Promise.all([approval.send(url), approval.send("/health")]);
  expect(approval.logged).toEqual([expect.stringContaining("/health")]);
});
