import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { afterAll, expect, test } from "vitest";
import { press, signIn, textOf } from "../console/visitor.ts";
import { accessibilityProblems, launchBrowser, PHONE } from "../support/browser.ts";
import { scratchFile } from "../support/cli.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";

/* The manual's action, in both real Workers, a browser and the command line, against an API on a URL. */

const MARKUP = "</pre><img src=x id=planted>";
const manual = readFileSync(new URL("../../docs/actions.md", import.meta.url), "utf8");

const setup = `
  create table invoices (id int primary key, org text, number text, total numeric(12,2), version int default 1);
  create table fees (id int primary key, org text, name text);
  insert into invoices values (1, 'acme', 'INV/1001', 500), (2, 'acme', 'INV/1002', 500);
  insert into fees values (1, 'acme', 'Team plan, March'), (2, 'acme', '${MARKUP}')`;

const contract = `${CONTEXT}
CREATE BOUNDARY billing
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE invoices IN billing
  ON invoices
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, number, total
  FIELD total UNIT 'USD'
  TITLE number
END
CREATE RESOURCE fees IN billing
  ON fees
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, name
  TITLE name
END
${/CREATE CAPABILITY.*?\nEND/s.exec(manual)?.[0]}`;

const heard: string[] = [];
const server = serve({
  overrideGlobalObjects: false,
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    heard.push(`${request.method} ${new URL(request.url).pathname} ${await request.text()}`);
    if (request.url.includes("1001")) return Response.json({ credit: { number: `CN-7${MARKUP}` } });
    const words = `Moved ${MARKUP} ${request.headers.get("authorization")}`;
    return new Response(words, { status: 307, headers: { location: "/elsewhere" } });
  },
});
await once(server, "listening");
const variables = {
  AMBIT_HANDLER_BILLING: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/`,
  AMBIT_HANDLER_BILLING_HEADERS: '{"authorization": "Bearer api-secret"}',
};
const [stack, browser] = await Promise.all([
  startStack({ engine: "postgres", setup, contract, variables }),
  launchBrowser(),
]);
afterAll(() => Promise.all([stack.stop(), browser.close(), server.close()]));

const agent = stack.agent("acme");
const items = [
  { fee: 1, amount: 120.5 },
  { fee: 2, amount: 30 },
];
const propose = (invoice_id: number) =>
  agent.call("billing_issue_credit", { invoice_id, reason: "Outage on 3 March", items });

test("a reviewer finds an action with items, reads its exact request, approves it and sees its result", async () => {
  const { proposal_id } = await propose(1);
  const page = await signIn(browser, stack.consoleUrl, await stack.reviewerLogin("acme"));
  expect(await textOf(page)).toMatch(/Issue credit: INV\/1001 .*Items 2 .*150\.5 USD/);

  await page.getByRole("link", { name: "Issue credit" }).click();
  await page.getByText("The exact request").click();
  const rows = await page.getByRole("region", { name: "Items" }).getByRole("row").allInnerTexts();
  expect(rows.map((row) => row.replace(/\s+/g, " ").toLowerCase())).toEqual([
    "no. fee amount (usd)",
    "1 team plan, march (1) 120.5",
    `2 ${MARKUP} (2) 30`,
    "total 150.5",
  ]);
  const body = JSON.stringify({ credit: { org: "acme", why: "Outage on 3 March", lines: items } });
  expect(await page.locator("pre").innerText()).toBe(
    `POST /v1/invoices/INV%2F1001/credits\ncontent-type: application/json\nidempotency-key: ${proposal_id}\n\n${body}`,
  );
  await page.setViewportSize(PHONE);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
  expect(await accessibilityProblems(page)).toEqual([]);
  expect(heard).toEqual([]);

  await press(page, "Approve");
  expect(heard).toEqual([`POST /api/v1/invoices/INV%2F1001/credits ${body}`]);
  expect(await textOf(page)).toContain(`Credit number CN-7${MARKUP}`);
  expect(await page.locator("#planted").count()).toBe(0);
  const { result } = await agent.call("proposal_status", { proposal_id });
  expect(result).toEqual({ credit_number: `CN-7${MARKUP}` });
  const { stdout } = await stack.cli("proposals", "show", proposal_id);
  expect(stdout).toMatch(/Result .*CN-7.*Team plan, March.*total.*150\.5.*POST \/v1/s);
});

test("the agent is told the action's rules, and the Model page says what it sends", async () => {
  const { tools } = await agent.rpc("tools/list");
  const tool = tools.find(({ name }) => name === "billing_issue_credit");
  expect(tool?.description).toContain(
    "It is refused unless items.fee is the key of a row of fees, and the sum of items.amount is at most the row's total. Once applied, its result has credit_number.",
  );
  expect(JSON.stringify(tool)).not.toContain("/v1/invoices");

  const page = await signIn(browser, `${stack.consoleUrl}/model`, stack.adminLogin);
  expect(await textOf(page)).toContain("POST /v1/invoices/<field number>/credits");
  await page.setViewportSize(PHONE);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
});

test("doctor finds the running stack's executor set, and names one that another contract would lack", async () => {
  const other = scratchFile(
    "other.ambit.sql",
    contract.replace("EXECUTOR billing", "EXECUTOR tax"),
  );
  const [own, lacking] = await Promise.all([
    stack.cli("doctor"),
    stack.cli("doctor", "--contract", other),
  ]);
  expect(own.stdout).toMatch(/ok +executors: Each is set/);
  expect(lacking.stdout).toMatch(/failed +executors: AMBIT_HANDLER_TAX is not set/);
  expect(own.stdout + own.stderr).not.toContain("api-secret");
});

test("a redirect is not followed, and an administrator reads the reply without its secret", async () => {
  const { proposal_id, review_url } = await propose(2);
  await stack.approve(proposal_id);
  const page = await signIn(browser, review_url, stack.adminLogin);
  await page.getByText("The application's reply").click();
  expect(await textOf(page)).toMatch(/Unknown .*307.*Moved .* Bearer \[secret\]/);
  expect(await page.content()).not.toMatch(/api-secret|<img src="x"/);
  expect(heard.join()).not.toContain("elsewhere");
});
