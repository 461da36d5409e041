import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import {
  accessibilityProblems,
  launchBrowser,
  PHONE,
  watchComplaints,
} from "../support/browser.ts";
import { runCli, scratchFolder, spawnCli } from "../support/cli.ts";
import { startStack, type TestStack } from "../support/stack.ts";
import { startHost } from "./host.ts";
import { CLIENT_SECRET, startProvider } from "./provider.ts";

/** Isolates keep their copy of keys and revocations for 5 s. */
const PAST_THE_CACHE_MS = 5050;
const COUNT = { from: "invoices", measures: [{ fn: "count" }] };

let stack: TestStack;
let browser: Browser;

beforeAll(async () => {
  [stack, browser] = await Promise.all([startStack({ engine: "postgres" }), launchBrowser()]);
});
afterAll(() => Promise.all([stack.stop(), browser.close()]));

async function open(url: string) {
  const page = await browser.newPage({ viewport: PHONE });
  const complaints = watchComplaints(page);
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  await page.goto(url);
  return page;
}

async function press(page: Page, name: string) {
  expect(await accessibilityProblems(page)).toEqual([]);
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name }).click()]);
}

async function signIn(page: Page, { email, password }: { email: string; password: string }) {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
}

test("the official client, given only the URL, signs in, asks and refreshes", async () => {
  const { kept, transport } = await startHost(stack.mcpUrl);
  const info = { name: "test", version: "1" };
  const first = transport();
  await expect(new Client(info).connect(first)).rejects.toThrow(UnauthorizedError);

  const page = await open(kept.get("url"));
  await signIn(page, await stack.reviewerLogin("acme"));
  expect(await page.locator("main").innerText()).toMatch(/Connect Desk Assistant\?.*acme/s);
  await press(page, "Allow");
  await first.finishAuth(String(new URL(page.url()).searchParams.get("code")));

  const client = new Client(info);
  await client.connect(transport());
  onTestFinished(() => client.close());
  const count = async () =>
    (await client.callTool({ name: "explore_data", arguments: COUNT })).structuredContent;
  const { rows } = await stack.agent("acme").explore(COUNT);
  expect(await count()).toMatchObject({ ok: true, rows });

  const before = kept.get("tokens");
  kept.set("tokens", { ...before, access_token: "stale" });
  expect(await count()).toMatchObject({ ok: true, rows });
  expect(kept.get("tokens").refresh_token).not.toBe(before.refresh_token);
});

test("a revoked key, and a disabled person's token, stop within 5 s", async () => {
  const made = await stack.cli(
    "keys",
    "create",
    "--tenant",
    "acme",
    "--principal",
    "cron",
    "--json",
  );
  const { id, secret } = JSON.parse(made.stdout);
  await stack.cli("users", "add", "leaver@example.com");
  const agents = [stack.agentWith(secret), stack.agent("acme", "leaver@example.com")];
  const statuses = () => Promise.all(agents.map(async (a) => (await a.post("tools/list")).status));
  expect(await statuses()).toEqual([200, 200]);

  await Promise.all([
    stack.cli("keys", "revoke", id),
    stack.cli("users", "disable", "leaver@example.com"),
  ]);
  await new Promise((resolve) => setTimeout(resolve, PAST_THE_CACHE_MS));
  expect(await statuses()).toEqual([401, 401]);
});

test("an administrator logs a terminal in and confirms a link, where a person sets a password", async () => {
  const state = ["--state", scratchFolder()];
  async function awaitPrompt(words: string[], prompt: RegExp) {
    const { child, output, ended } = spawnCli([...words, ...state]);
    onTestFinished(() => void child.kill());
    await vi.waitFor(() => expect(output.stderr).toMatch(prompt), 60_000);
    const [, url = "", code = ""] = output.stderr.match(prompt) ?? [];
    return { url, code, ended };
  }

  const login = await awaitPrompt(["login", stack.consoleUrl], /Open (\S+)\s.*code (\S+)\./);
  const page = await open(login.url);
  await signIn(page, stack.adminLogin);
  await page.getByLabel("Code").fill(login.code.toLowerCase());
  await press(page, "Sign in the terminal");
  expect((await login.ended).status).toBe(0);

  await (await stack.admin()).addPerson({ email: "lee@example.com", name: "Lee Park" });
  const link = await awaitPrompt(["users", "link", "lee@example.com"], /browser: (\S+)\s/);
  await page.goto(link.url);
  expect(await page.locator("main").innerText()).toContain("lee@example.com");
  await press(page, "Confirm");

  const lee = await open((await link.ended).stdout.trim());
  await lee.getByLabel("New password").fill("a long enough password");
  await lee.getByLabel("Repeat it").fill("a long enough password");
  await press(lee, "Save and sign in");
  expect(await lee.locator("header").first().textContent()).toContain("Lee Park");

  expect((await runCli(["logout", ...state])).stdout).toContain("Signed out");
});

test("rotating the signing keys prints no private part, and keeps the old key until told", async () => {
  const file = join(scratchFolder(), "keys.json");
  const rotate = async (...more: string[]) =>
    JSON.parse((await runCli(["keys", "rotate", file, ...more])).stdout).keys;
  const [old] = await rotate();
  const [fresh, kept] = await rotate();
  expect(kept).toEqual(old);
  expect(fresh).not.toHaveProperty("d");
  expect(await rotate("--retire")).toEqual([fresh]);
  expect(JSON.parse(readFileSync(file, "utf8")).keys[0]).toHaveProperty("d");
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a customer's manager approves with the login they have, but not their own agent's change", async () => {
  const provider = await startProvider(stack.consoleUrl);
  onTestFinished(provider.close);
  const { issuer } = provider;
  await stack.restart({
    AMBIT_OIDC: JSON.stringify({ issuer, client_id: "ambit", tenant_claim: "org" }),
    AMBIT_OIDC_SECRET: CLIENT_SECRET,
    AMBIT_ISSUERS: JSON.stringify([{ issuer, jwks_url: `${issuer}/jwks` }]),
  });
  const claims = { aud: stack.mcpUrl, sub: "ana", tenant_id: "acme" };
  const agent = stack.agentWith(
    await provider.sign({ ...claims, scope: "ambit.read ambit.propose" }),
  );
  const waiver = { invoice_id: "INV-1001", reason: "Goodwill" };
  const { proposal_id, review_url } = await agent.call("billing_propose_late_fee_waiver", waiver);

  async function review(subject: string) {
    provider.accounts.set(subject, { name: subject, org: "acme", roles: ["billing_lead"] });
    const page = await open(review_url);
    const button = String(await page.getByRole("link", { name: "Continue" }).getAttribute("href"));
    // The provider's own pages load fonts from the web, so its forms are filled in without them.
    const start = await page.request.get(stack.consoleUrl + button, { maxRedirects: 0 });
    await page.goto(await provider.signIn(String(start.headers().location), subject));
    expect(page.url()).toBe(review_url);
    return page;
  }

  expect(await (await review("ana")).getByRole("button", { name: "Approve" }).count()).toBe(0);
  await press(await review("ben"), "Approve");
  expect(await agent.call("proposal_status", { proposal_id })).toMatchObject({ state: "applied" });
});
