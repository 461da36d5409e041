import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { neonConfig } from "@neondatabase/serverless";
import { afterAll, expect, test } from "vitest";
import handler from "../../examples/app-handler/worker.ts";
import { ENDPOINT_PARAMETER } from "../../shared/database/address.ts";
import { startStack } from "../support/stack.ts";

/* The example handler behind a URL, both real Workers, and the `ambit proposals` commands. */

const SECRET = "a secret of more than thirty-two characters";
const example = (name: string) =>
  readFileSync(new URL(`../../examples/app-handler/${name}`, import.meta.url), "utf8");

const CONTRACT = example("contract.ambit.sql");
const BOUND = CONTRACT.slice(CONTRACT.indexOf("CREATE CAPABILITY"))
  .replace("propose_cancel", "propose_other")
  .replace("EXECUTOR orders", "EXECUTOR bound");

let losesReplies = false;
const server = serve({
  overrideGlobalObjects: false,
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request): Promise<Response> {
    const env = { DATABASE_URL: stack.database.urls.write, AMBIT_HANDLER_SECRET: SECRET };
    const reply = await handler.fetch(request, env);
    return losesReplies ? new Response("Bad gateway", { status: 502 }) : reply;
  },
});
await once(server, "listening");
const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
const handlerUrl = `http://${address}`;

const stack = await startStack({
  engine: "postgres",
  contract: CONTRACT + BOUND,
  setup: example("schema.sql"),
  variables: { AMBIT_HANDLER_ORDERS: handlerUrl, AMBIT_HANDLER_SECRET: SECRET },
  bindings: {
    approval: { serviceBindings: { AMBIT_HANDLER_BOUND: { external: { address, http: {} } } } },
  },
});
// The example uses Neon's driver as it comes, which must be told where the gateway is.
const { fetchEndpoint } = neonConfig;
neonConfig.fetchEndpoint = `${new URL(stack.database.urls.write).searchParams.get(ENDPOINT_PARAMETER)}`;
afterAll(async () => {
  neonConfig.fetchEndpoint = fetchEndpoint;
  server.close();
  await stack.stop();
});

const AS_LEAD = ["--as", "dana", "--role", "support_lead"];
const propose = async (order_id: number): Promise<string> =>
  (await (await stack.agent("acme")).call("orders_propose_cancel", { order_id })).proposal_id;

async function proposals(...words: string[]) {
  const { status, stdout } = await stack.cli("proposals", ...words, "--json");
  return { status, ...JSON.parse(stdout) };
}

test("the example handler cancels an order once, though its first reply is lost", async () => {
  const id = await propose(1);
  losesReplies = true;
  expect(await proposals("approve", id, ...AS_LEAD)).toMatchObject({ status: 1, state: "unknown" });
  expect((await stack.cli("proposals", "show", id)).stdout).toMatch(
    /"paid".*"canceled".*"canceled"/,
  );

  losesReplies = false;
  expect(await proposals("apply", id, ...AS_LEAD)).toMatchObject({ status: 0, state: "applied" });
  expect(await stack.sql("select * from refund_jobs")).toEqual([[id, "1"]]);
  expect((await stack.cli("proposals", "replay", id)).stdout).toMatch(/approved.*dana/);
  expect(await proposals("revert", id)).toMatchObject({ status: 1, code: "NOT_ALLOWED" });
});

test("a service binding reaches a handler too, whose reason the agent is told", async () => {
  const agent = await stack.agent("acme");
  const { proposal_id } = await agent.call("orders_propose_other", { order_id: 2 });
  await stack.approve(proposal_id);
  expect(await agent.call("proposal_status", { proposal_id })).toMatchObject({
    state: "failed",
    reason: "This handler only cancels orders.",
  });
});

test("the handler does nothing for a request that Ambit did not sign", async () => {
  expect((await fetch(handlerUrl, { method: "POST", body: "{}" })).status).toBe(401);
});

test("an operator lists, links and cancels", async () => {
  const id = await propose(2);
  expect((await proposals("list", "--status", "pending")).proposals).toMatchObject([
    { proposal_id: id },
  ]);

  const { email } = await stack.reviewerLogin("acme");
  const { url } = await proposals("link", id, "--reviewer", email);
  expect(url).toContain(`${stack.consoleUrl}/l/`);
  expect(await proposals("link", id, "--reviewer", "nobody@example.com")).toMatchObject({
    status: 1,
  });

  expect(await proposals("cancel", id)).toMatchObject({ status: 0, state: "canceled" });
  expect(await proposals("reject", id, ...AS_LEAD)).toMatchObject({ status: 1, code: "CONFLICT" });
});
