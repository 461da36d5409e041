import { once } from "node:events";
import { request } from "node:http";
import * as modern from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterAll, describe, expect, test, vi } from "vitest";
import { activations } from "../../shared/ledger/tables/contracts.ts";
import { testAgent } from "../support/agent.ts";
import { startStack } from "../support/stack.ts";
import { SHOP_CONTRACT, SHOP_SQL } from "./shop.ts";

const ALLOWED_ORIGIN = "https://chat.example";

const issuer = "https://login.example";
const { privateKey, publicKey } = await generateKeyPair("ES256");
const OUTSIDE = { issuer, jwks: { keys: [await exportJWK(publicKey)] } };

function outsideToken(aud: string, scope = "ambit.read") {
  const token = new SignJWT({ iss: issuer, aud, sub: "u1", tenant_id: "1", scope });
  return token.setProtectedHeader({ alg: "ES256" }).setExpirationTime("5m").sign(privateKey);
}

const stack = await startStack({
  contract: SHOP_CONTRACT,
  setup: SHOP_SQL,
  variables: { AMBIT_ALLOWED_ORIGINS: ALLOWED_ORIGIN, AMBIT_ISSUERS: JSON.stringify([OUTSIDE]) },
});
afterAll(stack.stop);

const agent = stack.agent("1");
const countOrders = { from: "orders", measures: [{ fn: "count" }] };
const toolNames = async (who = agent) =>
  (await who.rpc("tools/list")).tools.map((tool: { name: string }) => tool.name);

async function authorized() {
  return { requestInit: { headers: { authorization: `Bearer ${await stack.token("1")}` } } };
}

async function modernClient(capabilities = {}) {
  const options = { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } };
  const client = new modern.Client({ name: "test", version: "1" }, options);
  const url = new URL(stack.mcpUrl);
  const connect = async () =>
    client.connect(new modern.StreamableHTTPClientTransport(url, await authorized()));
  return { client, connect };
}

async function eventOf(evidenceId: string) {
  const admin = await stack.admin();
  return vi.waitFor(() => admin.getActivity({ id: evidenceId }), {
    timeout: 60_000,
    interval: 250,
  });
}

describe("the official clients", () => {
  test("the 2025 client reads an answer, and shows a refusal in our words", async () => {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(stack.mcpUrl), await authorized()),
    );
    // Once it has the list, the client checks each result against the tool's output schema.
    await client.listTools();
    const answer = await client.callTool({ name: "explore_data", arguments: countOrders });
    const refused = await client.callTool({ name: "explore_data", arguments: { from: "order" } });
    const index = await client.callTool({ name: "describe_data" });
    await client.close();

    expect(answer.structuredContent).toMatchObject({ ok: true, rows: [[25]], more: false });
    expect(answer.content).toEqual([
      { type: "text", text: JSON.stringify(answer.structuredContent) },
    ]);
    expect(refused.isError).toBe(true);
    expect(refused.content[0].text).toMatch(/^\[UNKNOWN_RESOURCE\] .* Next: .*orders/);
    expect(index.structuredContent.ok).toBe(true);
  });

  test("the 2026 client reads an answer and gets a plain review link", async () => {
    const { client, connect } = await modernClient();
    await connect();
    await client.listTools();
    const answer = await client.callTool({ name: "explore_data", arguments: countOrders });
    const rename = { name: "shop_propose_rename", arguments: { id: "3", name: "Plain" } };
    const proposal = await client.callTool(rename);
    await client.close();

    expect(answer.structuredContent).toMatchObject({ ok: true, rows: [[25]] });
    expect(proposal.structuredContent.review_url).toMatch(/\/r\/pr_/);
  });

  test.each(["accept", "decline"])(
    "a client that opens links is offered the review page, and may %s",
    async (action) => {
      const { client, connect } = await modernClient({ elicitation: { url: {} } });
      const offered: string[] = [];
      client.setRequestHandler("elicitation/create", ({ params }) => {
        offered.push(params.url);
        return { action };
      });
      await connect();
      const rename = { name: "shop_propose_rename", arguments: { id: "3", name: action } };
      const { structuredContent } = await client.callTool(rename);
      await client.close();

      expect(structuredContent).toMatchObject({ ok: true, state: "pending" });
      expect(offered).toEqual([structuredContent.review_url]);
    },
  );
});

describe("a read", () => {
  test("when warm, makes one source request, two object calls and no ledger request", async () => {
    // The copy of the authority is refreshed, and the outbox sent, on clocks of their own.
    const tries = [];
    for (let n = 0; n < 10; n++) tries.push(await stack.count(() => agent.explore(countOrders)));
    expect(tries).toContainEqual({ source: 1, object: 2, ledger: 0 });
    expect(tries.map(({ source, object }) => [source, object])).toEqual(Array(10).fill([1, 2]));
  });

  test("leaves one line in the log", async () => {
    const { evidence_id } = await agent.explore(countOrders);
    const lines = () => stack.logs.filter((line) => line.includes(evidence_id));
    await vi.waitFor(() => expect(lines()).toHaveLength(1), { timeout: 60_000 });
    expect(lines()[0]).toContain('"tool":"explore_data","outcome":"ok"');
  });

  test("that is refused runs no query", async () => {
    const counts = await stack.count(() =>
      agent.explore({ from: "customers", select: ["secret"] }),
    );
    expect(counts).toMatchObject({ source: 0, object: 1 });
  });

  test("keeps every digit", async () => {
    const sum = { from: "orders", measures: [{ fn: "sum", field: "total" }] };
    expect((await stack.agent("2").explore(sum)).rows).toEqual([["123456789012345678.91"]]);
    const found = await agent.call("shop_inspect_customer", { id: "9007199254740993" });
    expect(found.rows[0].slice(0, 2)).toEqual(["9007199254740993", "Bo"]);
  });

  test.each([
    '[{"field": "id", "op": "eq", "value": 9007199254740993}]',
    '[{"field": "id", "op": "gt", "value": 0.12345678901234567890123}]',
    JSON.stringify('[{"field": "id", "op": "gt", "value": 0.12345678901234567890123}]'),
  ])("is refused if JSON would round the number in %s", async (where) => {
    const args = `{"from": "customers", "select": ["name"], "where": ${where}}`;
    const response = await fetch(stack.mcpUrl, {
      method: "POST",
      headers: {
        ...(await authorized()).requestInit.headers,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      },
      body: `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "explore_data", "arguments": ${args}}}`,
    });
    expect(await response.text()).toMatch(/\[INVALID_ARGUMENTS\].*as a string/);
  });

  test.each(["01", "1abc", "1 "])(
    "by the tenant %j is refused, even of shared rows",
    async (id) => {
      const answer = await stack.agent(id).explore({ from: "countries", select: ["code"] });
      expect(answer).toMatchObject({ code: "NOT_ALLOWED", source_queried: false });
    },
  );

  test("is audited with its plan, and without its literals", async () => {
    const where = [{ field: "note", op: "eq", value: "a private phrase" }];
    const trace = { question: "How many?", thread_id: 7 };
    const { evidence_id } = await agent.explore({ ...countOrders, where, trace });
    const event = JSON.stringify(await eventOf(evidence_id));
    expect(event).toContain('"field":"note"');
    expect(event).toContain('"thread_id":"7"');
    expect(event + stack.logs.join()).not.toContain("private phrase");
  });
});

describe("a cursor", () => {
  const plan = { from: "orders", select: ["id"], limit: 10 };

  test("leads through every row once", async () => {
    const pages = [await agent.explore(plan)];
    while (pages.at(-1).more)
      pages.push(await agent.explore({ ...plan, cursor: pages.at(-1).cursor }));
    const ids = pages.flatMap((page) => page.rows.flat());
    expect(ids).toEqual(Array.from({ length: 25 }, (_, n) => n + 1));
  });

  test("opens for no other plan, principal or tenant, and not when altered", async () => {
    const { cursor } = await agent.explore(plan);
    const answers = await Promise.all([
      agent.explore({ ...plan, select: ["note"], cursor }),
      stack.agent("1", "other").explore({ ...plan, cursor }),
      stack.agent("2").explore({ ...plan, cursor }),
      agent.explore({ ...plan, cursor: cursor.replace("..", "..A") }),
    ]);
    expect(answers.map(({ code }) => code)).toEqual(Array(4).fill("INVALID_ARGUMENTS"));
  });

  test("is not given past a saved plan's own limit", async () => {
    const answer = await agent.call("shop_largest_orders", { below: "10" });
    expect(answer).toMatchObject({ rows: [[9], [8]], more: true });
    expect(answer).not.toHaveProperty("cursor");
  });
});

describe("withheld values", () => {
  const plan = { from: "customers", select: ["name", "email"], order_by: [{ field: "name" }] };

  test("reach the model as tokens that differ in each answer", async () => {
    const [first, second] = [await agent.explore(plan), await agent.explore(plan)];
    const lookup = await agent.call("shop.inspect_customer", { id: "9007199254740992" });
    expect(JSON.stringify([first, second, lookup])).not.toContain("example.com");
    expect(first.rows[0][1]).not.toBe(second.rows[0][1]);
    expect(first.rows[2]).toEqual(["Cy", null]);
  });

  test("open at the view_url for the person who asked, and for no one else", async () => {
    const answer = await stack.agent("1", "dana").explore(plan);
    await eventOf(answer.evidence_id);
    const id = answer.view_url.split("/v/")[1];
    const dana = await stack.reviewer({ tenant: "1", name: "dana" });
    expect((await dana.openView({ id })).rows[0]).toEqual(["Ada", "ada@example.com"]);

    const others = [await stack.reviewer({ tenant: "1", name: "eli" }), await stack.admin()];
    for (const other of others) await expect(other.openView({ id })).rejects.toThrow("NOT_FOUND");
    await expect(dana.openView({ id: answer.evidence_id })).rejects.toThrow("NOT_FOUND");
  });
});

describe("what a token may use", () => {
  test("a tool that needs a scope or claim is hidden without it, and its call is 403", async () => {
    const reader = stack.agent("1", "agent", { scopes: ["ambit.read"] });
    const reads = [
      "describe_data",
      "explore_data",
      "show_answer",
      "shop_inspect_customer",
      "shop_largest_orders",
    ];
    expect(await toolNames(reader)).toEqual(reads);
    expect(await toolNames(stack.agent("1", "a", { claims: { desk: "7" } }))).toContain(
      "shop_desk_order",
    );

    const proposed = await reader.post("tools/call", {
      name: "shop_propose_rename",
      arguments: {},
    });
    expect(proposed.status).toBe(403);
    expect(proposed.headers.get("www-authenticate")).toMatch(/insufficient_scope.*ambit\.propose/);
    const unbound = await agent.post("tools/call", {
      name: "shop.desk_order",
      arguments: { id: 1 },
    });
    expect(unbound.status).toBe(403);
  });

  test("without ambit.read, nothing is served", async () => {
    const response = await stack.agent("1", "a", { scopes: ["ambit.propose"] }).post("tools/list");
    expect(response.status).toBe(403);
  });

  test("a boundary that needs a scope does not exist without it", async () => {
    const plan = { from: "salaries", measures: [{ fn: "count" }] };
    const [refused, index] = [await agent.explore(plan), await agent.call("describe_data")];
    expect(refused.code).toBe("UNKNOWN_RESOURCE");
    expect(refused.next + JSON.stringify(index)).not.toMatch(/salaries|payroll/);
    const clerk = stack.agent("1", "clerk", { scopes: ["ambit.read", "payroll"] });
    expect((await clerk.explore(plan)).rows).toEqual([[0]]);
  });

  test("without ALLOW SQL, show_answer neither offers SQL nor runs it", async () => {
    const { tools } = await agent.rpc("tools/list");
    expect(JSON.stringify(tools.find(({ name }) => name === "show_answer"))).not.toContain('"sql"');
    expect(await agent.call("show_answer", { sql: "select id from orders" })).toMatchObject({
      code: "NOT_ALLOWED",
      next: "Ask with plan.",
      source_queried: false,
    });
  });

  test("another tenant's row looks like no row", async () => {
    const [theirs, none] = [{ id: "4" }, { id: "5" }].map((args) =>
      agent.call("shop_inspect_customer", args),
    );
    expect(await theirs).toMatchObject({ code: "NOT_FOUND" });
    expect(await theirs).toEqual(await none);
  });

  test("a workflow's endpoint serves its tools alone", async () => {
    const support = testAgent(`${stack.mcpUrl}/shop.support`, stack.token("1"));
    expect(await toolNames(support)).toEqual(["shop_inspect_customer"]);
    expect((await support.explore(countOrders)).ok).toBe(false);
    const unknown = testAgent(`${stack.mcpUrl}/shop.other`, stack.token("1"));
    expect((await unknown.post("tools/list")).status).toBe(404);
  });
});

describe("proposal_status", () => {
  test("waits for the decision, and then has the receipt", async () => {
    const args = { id: "9007199254740993", name: "Bob" };
    const { proposal_id } = await agent.call("shop_propose_rename", args);
    const waiting = agent.call("proposal_status", { proposal_id, wait_seconds: "25" });
    await stack.approve(proposal_id);
    expect(await waiting).toMatchObject({ state: "applied", receipt: { rows_affected: 1 } });
    const names = await stack.sql("select name from customers where id > 4 order by id");
    expect(names).toEqual([["Ada"], ["Bob"]]);
  });
});

describe("hosts and origins", () => {
  test("a 401 leads to metadata that names the exact endpoint, at both paths", async () => {
    const response = await fetch(stack.mcpUrl, { method: "POST" });
    const named = response.headers.get("www-authenticate")?.match(/resource_metadata="(.*?)"/)?.[1];
    const root = new URL("/.well-known/oauth-protected-resource", stack.mcpUrl);
    expect([response.status, named]).toEqual([401, `${root}/mcp`]);
    for (const url of [root, `${root}/mcp`]) {
      const metadata = {
        resource: stack.mcpUrl,
        authorization_servers: [stack.consoleUrl, issuer],
      };
      expect(await (await fetch(url)).json()).toMatchObject(metadata);
    }
  });

  async function discover(url: string, headers = {}) {
    const challenge = String(
      (await fetch(url, { method: "POST", headers })).headers.get("www-authenticate"),
    );
    const metadata = await (await fetch(challenge.match(/resource_metadata="(.*?)"/)[1])).json();
    return { ...metadata, asked: challenge.match(/ scope="(.*?)"/)?.[1] };
  }

  test("a workflow's endpoint is a resource of its own, and a token for it works only there", async () => {
    const url = `${stack.mcpUrl}/shop.support`;
    expect((await discover(url)).resource).toBe(url);
    const statusAt = async (endpoint: string, aud: string) =>
      (await testAgent(endpoint, outsideToken(aud)).post("tools/list")).status;
    expect(await statusAt(url, url)).toBe(200);
    expect(await statusAt(url, stack.mcpUrl)).toBe(200);
    expect(await statusAt(stack.mcpUrl, url)).toBe(401);
    expect(await statusAt(url, `${url}2`)).toBe(401);
  });

  test("clients are told to ask for the scopes that the first issuer knows", async () => {
    const prefer = (entry: object) =>
      stack.restart({ AMBIT_ISSUERS: JSON.stringify([{ ...OUTSIDE, preferred: true, ...entry }]) });
    expect((await discover(stack.mcpUrl)).asked).toBe("ambit.read ambit.propose");

    await prefer({ scopes: ["ambit.read"] });
    const granted = await discover(stack.mcpUrl);
    expect([granted.asked, granted.scopes_supported]).toEqual([undefined, undefined]);

    const scopes_supported = ["api://1/ambit.read", "api://1/ambit.propose"];
    await prefer({ scopes_supported });
    const asked = scopes_supported.join(" ");
    expect(await discover(stack.mcpUrl)).toMatchObject({ scopes_supported, asked });
    const authorization = `Bearer ${await outsideToken(stack.mcpUrl, "openid")}`;
    expect((await discover(stack.mcpUrl, { authorization })).asked).toBe("api://1/ambit.read");
  });

  test("an allowed origin's preflight needs no token, and it can read the 401", async () => {
    const asked = "authorization,mcp-protocol-version,mcp-method,mcp-name";
    const preflight = await fetch(stack.mcpUrl, {
      method: "OPTIONS",
      headers: { origin: ALLOWED_ORIGIN, "access-control-request-headers": asked },
    });
    expect(preflight.status).toBe(204);
    expect(preflight.headers.get("access-control-allow-headers")).toBe(asked);

    const denied = await fetch(stack.mcpUrl, {
      method: "POST",
      headers: { origin: ALLOWED_ORIGIN },
    });
    expect(denied.status).toBe(401);
    expect(denied.headers.get("access-control-allow-origin")).toBe(ALLOWED_ORIGIN);
    expect(denied.headers.get("access-control-expose-headers")).toContain("WWW-Authenticate");
  });

  test.each([{ origin: "https://other.example" }, { origin: "null" }, { host: "other.example" }])(
    "%j is refused",
    async (headers) => {
      const status = await new Promise((resolve) =>
        request(stack.mcpUrl, { method: "POST", headers }, (r) =>
          resolve(r.resume().statusCode),
        ).end(),
      );
      expect(status).toBe(403);
    },
  );

  test("null stands for no arguments", async () => {
    const result = await agent.rpc("tools/call", { name: "describe_data", arguments: null });
    expect(result.structuredContent.ok).toBe(true);
  });

  test("a 2025 client's one message is answered in JSON, and its batch as a stream", async () => {
    const ping = (id: number) => ({ jsonrpc: "2.0", id, method: "ping" });
    const headers = {
      ...(await authorized()).requestInit.headers,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    };
    const send = (message: object) =>
      fetch(stack.mcpUrl, { method: "POST", headers, body: JSON.stringify(message) });
    expect(await (await send(ping(1))).json()).toMatchObject({ id: 1, result: {} });
    expect((await (await send([ping(1), ping(2)])).text()).match(/^data: /gm)).toHaveLength(2);
  });

  describe("a batch", () => {
    const message = (method: string, params: object, id?: number | string) => ({
      jsonrpc: "2.0",
      id,
      method,
      params,
    });
    const call = (id: number | string) =>
      message("tools/call", { name: "describe_data", arguments: null }, id);
    const cancel = (requestId: number | string) =>
      message("notifications/cancelled", { requestId });
    async function send(batch: object[]) {
      const headers = {
        ...(await authorized()).requestInit.headers,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      };
      return fetch(stack.mcpUrl, { method: "POST", headers, body: JSON.stringify(batch) });
    }

    test.each([
      ["its own call", [call(1), cancel(1)], [1]],
      ["a call that follows", [cancel("a"), call("a")], ["a"]],
      [
        "one of several requests",
        [call(0), message("ping", {}, 1), cancel(0), cancel(1), call(2)],
        [0, 1, 2],
      ],
    ])("that cancels %s answers every request, and ends", async (_what, batch, ids) => {
      const events = (await (await send(batch)).text()).match(/(?<=^data: ).*/gm) ?? [];
      const answers = events.map((event) => JSON.parse(event));
      expect(answers.map(({ id }) => id).sort()).toEqual(ids);
      expect(answers.filter(({ result }) => !result || result.isError)).toEqual([]);
    });

    test.each([
      ["repeats an id", [message("ping", {}, 1), call(1)], 400],
      ["is empty", [], 400],
      ["holds only a cancellation", [cancel(1)], 202],
    ])("that %s runs nothing", async (_what, batch, status) => {
      const requests = await stack.count(async () =>
        expect((await send(batch)).status).toBe(status),
      );
      expect(requests.object).toBe(0);
    });
  });

  test("a request past 1 MB is refused before its body is sent", async () => {
    const headers = { "content-length": 1_100_000 };
    const sending = request(stack.mcpUrl, { method: "POST", headers, agent: false });
    sending.on("error", () => {}).write("{");
    const [response] = await once(sending, "response");
    sending.destroy();
    expect(response.statusCode).toBe(413);
  });
});

describe("the operator", () => {
  test("explore runs a plan as a tenant, and --explain runs nothing", async () => {
    const plan = JSON.stringify({
      ...countOrders,
      where: [{ field: "note", op: "eq", value: "x" }],
    });
    const ran = await stack.cli("explore", plan, "--tenant", "2", "--json");
    expect(JSON.parse(ran.stdout).rows).toEqual([[1]]);

    const admin = await stack.admin();
    const counts = await stack.count(async () => {
      const { sql } = await admin.explainPlan({ plan: JSON.parse(plan) });
      expect(sql).toMatch(/"tenant_id" = :tenant.*"note" = \$1/);
    });
    expect(counts).toMatchObject({ source: 0, object: 0 });
  });

  test("a contract whose saved plan cannot run is not activated", async () => {
    const admin = await stack.admin();
    const text = SHOP_CONTRACT.replace(
      '"select": ["id"]',
      '"measures": [{"fn": "sum", "field": "note", "as": "total"}]',
    );
    const activation = async () => admin.activateContract(await admin.pushContract({ text }));
    await expect(activation()).rejects.toThrow(/shop\.largest_orders/);
    expect((await admin.getModel({})).active?.digest).toBe(stack.digest);
  });

  test("drift stops only the tools that depend on it", async () => {
    await stack.sql("alter table orders add extra int, alter note type varchar(9)");
    await stack.ledger.update(activations).set({ driftCheckedAt: new Date(0) });
    await stack.cron();
    await stack.restart();
    const notes = await agent.explore({ from: "orders", select: ["note"] });
    expect(notes).toMatchObject({ code: "DRIFT", source_queried: false });
    expect((await agent.explore(countOrders)).rows).toEqual([[25]]);
  });

  test("with the contract disabled, no tool is served", async () => {
    await (await stack.admin()).disableContract({});
    await stack.restart();
    expect(await toolNames()).toEqual([]);
    expect((await agent.explore(countOrders)).code).toBe("UNAVAILABLE");
  });
});
