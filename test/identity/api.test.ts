import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { operations } from "../../shared/api/operations/index.ts";
import { hashKey, newSecret } from "../../shared/auth/keys.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { apiKeys } from "../../shared/ledger/tables/people.ts";
import { listRevocations } from "../../workers/approval/people/access.ts";
import { checkKey } from "../../workers/approval/people/keys.ts";
import {
  ADMIN,
  type Approval,
  later,
  refusedWith,
  SESSION_COOKIE,
  startApproval,
  type Visitor,
} from "./approval.ts";
import { formsSuite } from "./forms.suite.ts";

let approval: Approval;
beforeAll(async () => {
  approval = await startApproval();
});
afterAll(() => approval.close());

function post(credential: string, path: string, body: unknown, confirmation = "") {
  return approval.send(`/api/v1${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${credential}`, "ambit-confirmation": confirmation },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
}

describe("keys", () => {
  const callerOf = (secret: string) => checkKey(approval.services, hashKey(secret));

  test("a key is fixed to its tenant, principal and scopes, and is shown once", async () => {
    const { id, secret } = await approval.admin.createKey({
      tenant: "7",
      principal: "report",
      scopes: ["ambit.read", "crm:read"],
      claims: { region: "north", tenant_id: "8" },
    });
    expect(await callerOf(secret)).toMatchObject({
      tenant: "7",
      principal: { id: "ambit report", owner: (await approval.admin.whoAmI({})).id },
      scopes: ["ambit.read", "crm:read"],
      claims: { region: "north", tenant_id: "7", sub: "report" },
    });
    const kept = [
      await approval.admin.listKeys({}),
      await approval.ledger.select().from(apiKeys),
      await approval.eventsOf(id),
      approval.logged,
    ];
    expect(JSON.stringify(kept)).not.toContain(secret.slice(-20));
  });

  test("a pause can be undone and a revocation cannot; each move is audited once", async () => {
    const { admin } = approval;
    const { id, secret } = await admin.createKey({ tenant: "7", principal: "report" });
    await Promise.all([admin.pauseKey({ id }), admin.pauseKey({ id })]);
    expect(await callerOf(secret)).toBeNull();
    await admin.resumeKey({ id });
    expect(await callerOf(secret)).not.toBeNull();
    await admin.revokeKey({ id });
    await expect(admin.resumeKey({ id })).rejects.toMatchObject(refusedWith("CONFLICT"));
    expect(await callerOf(secret)).toBeNull();

    const kinds = (await approval.eventsOf(id)).map(({ kind }) => kind);
    expect(kinds).toEqual(["key.created", "key.paused", "key.resumed", "key.revoked"]);
  });

  test("a key in a person's name is theirs, and ends with its time or with them", async () => {
    const { admin } = approval;
    const { id, email } = await approval.person("7");
    const terms = { tenant: "7", principal: email, expires_in_days: 1 };
    const handedOver = admin.createKey({ ...terms, owner: ADMIN.email });
    await expect(handedOver).rejects.toMatchObject(refusedWith("CONFLICT"));

    const { secret } = await admin.createKey(terms);
    expect((await callerOf(secret))?.principal.owner).toBe(id);
    expect(await later(25 * 60, () => callerOf(secret))).toBeNull();
    await admin.disablePerson({ person: id });
    expect(await callerOf(secret)).toBeNull();
    expect((await listRevocations(approval.services)).owners).toEqual([id, email]);
  });

  test("a pipeline key is no agent, and ends when its maker is demoted", async () => {
    const { id } = await approval.person();
    await approval.admin.setAdmin({ person: id, admin: true });
    const maker = approval.client(await openDirectSession(approval.ledger, { as: id }));
    const { secret } = await maker.createPipelineKey({ name: "deploys" });
    expect(await callerOf(secret)).toBeNull();
    expect((await post(secret, "/contracts", {})).status).toBe(400);
    await approval.admin.setAdmin({ person: id, admin: false });
    expect((await post(secret, "/contracts", {})).status).toBe(401);
  });
});

describe("a terminal", () => {
  let browser: Visitor;
  let terminal: string;
  beforeAll(async () => {
    browser = await approval.signIn(ADMIN.email, ADMIN.password);
    terminal = await approval.terminal(browser);
  });

  const input = { tenant: "7", principal: "<b>cron</b>" };
  async function ask() {
    const response = await post(terminal, "/keys", input);
    expect(response.status).toBe(428);
    return (await response.json()).confirmation as { id: string; url: string };
  }

  test("is not signed in by a link without its code", async () => {
    const secret = newSecret("session");
    expect((await browser.post(`/login/${hashKey(secret)}`, { code: "" })).status).toBe(400);
    expect((await post(secret, "/me/sign-out", {})).status).toBe(401);
  });

  test("needs a confirmation for whatever grants power or changes data", () => {
    const confirmed = Object.entries(operations).filter(([, operation]) => "confirm" in operation);
    expect(confirmed.map(([name]) => name)).toEqual(
      expect.arrayContaining([
        ...["approveProposal", "applyProposal", "linkProposal", "activateContract"],
        ...["addPerson", "grantRole", "setAdmin", "enablePerson", "resetSignIn"],
        ...["createSetupLink", "createKey", "resumeKey"],
      ]),
    );
  });

  test("is never given a service key, which would need no confirmation", async () => {
    expect((await post(terminal, "/keys/pipeline", { name: "deploys" })).status).toBe(403);
    const service = { name: "signups", rights: ["people"] };
    expect((await post(terminal, "/keys/service", service)).status).toBe(403);
  });

  test("waits in the client until its person confirms", async () => {
    const client = approval.client(terminal, (url) => browser.post(url, { decision: "confirm" }));
    expect(await client.createKey(input)).toMatchObject({ ...input, state: "active" });
  });

  test("can use a confirmation once, for the exact request and session", async () => {
    const { id, url } = await ask();
    expect(await (await browser.visit(url)).text()).toContain("&lt;b&gt;cron&lt;/b&gt;");
    expect((await post(terminal, "/keys", input, id)).status).toBe(428);
    await browser.post(url, { decision: "confirm" });

    expect((await post(terminal, "/keys", { ...input, tenant: "8" }, id)).status).toBe(403);
    expect((await post(terminal, "/keys/key_1/resume", {}, id)).status).toBe(403);
    expect((await post(await approval.terminal(browser), "/keys", input, id)).status).toBe(403);
    expect((await later(6, () => post(terminal, "/keys", input, id))).status).toBe(403);
    const uses = await Promise.all([1, 2, 3].map(() => post(terminal, "/keys", input, id)));
    expect(uses.map(({ status }) => status).sort()).toEqual([200, 403, 403]);
  });

  test("cannot confirm itself, be confirmed by another, or overturn a no", async () => {
    const { id, url } = await ask();
    const itself = approval.visitor();
    itself.cookies.set(SESSION_COOKIE, terminal);
    await itself.post(url, { decision: "confirm" });
    await (await approval.person()).browser.post(url, { decision: "confirm" });
    expect((await post(terminal, "/keys", input, id)).status).toBe(428);

    await browser.post(url, { decision: "decline" });
    await browser.post(url, { decision: "confirm" });
    const answer = await (await post(terminal, "/keys", input, id)).json();
    expect(answer.message).toContain("declined");
  });
});

describe("the API", () => {
  test.each([
    ["text that is not JSON", "{", 400],
    ["a list", "[]", 400],
    ["a misspelt key", '{"tenant":"7","principal":"a","scope":["ambit.read"]}', 400],
    ["a misspelt scope", '{"tenant":"7","principal":"a","scopes":["ambit.reed"]}', 400],
    ["two scopes as one", '{"tenant":"7","principal":"a","scopes":["a b"]}', 400],
    ["a NUL", '{"tenant":"7\\u0000","principal":"a"}', 400],
    ["half a character", '{"tenant":"7","principal":"\\ud800"}', 400],
    ["5 MB", `"${"x".repeat(5_000_000)}"`, 413],
  ])("refuses %s with a way to go on", async (_, body, status) => {
    const session = await openDirectSession(approval.ledger, { as: ADMIN.email });
    const response = await post(session, "/keys", body);
    expect(response.status).toBe(status);
    expect(await response.json()).toMatchObject({ ok: false, next: expect.any(String) });
  });

  test("is listed in its page of the manual as it is served", () => {
    const manual = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8");
    for (const [name, operation] of Object.entries(operations)) {
      const { method, path, access } = operation;
      const who = "right" in operation ? `${access}, \`${operation.right}\`` : access;
      const confirmed = "confirm" in operation ? " yes " : " ";
      expect(manual).toContain(`| \`${name}\` | \`${method} ${path}\` | ${who} |${confirmed}|`);
    }
  });

  test("is described by an OpenAPI document whose references all resolve", async () => {
    const text = await (await approval.send("/api/v1/openapi.json")).text();
    const document = JSON.parse(text);
    const described = Object.values<object>(document.paths).flatMap(Object.values);
    expect(described.map(({ operationId }) => operationId).sort()).toEqual(
      Object.keys(operations).sort(),
    );
    for (const [, pointer = ""] of text.matchAll(/"\$ref":"#\/([^"]*)"/g)) {
      expect(document).toHaveProperty(pointer.split("/"));
    }
    expect(document.paths["/keys/{id}/pause"].post.parameters).toMatchObject([
      { name: "id", in: "path", required: true },
    ]);
  });
});

formsSuite(() => approval);
