import { spawn } from "node:child_process";
import { once } from "node:events";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { decodeJwt } from "jose";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { packagePath } from "../../cli/paths.ts";
import { freePortPair } from "../../cli/stack/ports.ts";
import {
  accessibilityProblems,
  launchBrowser,
  PHONE,
  watchComplaints,
} from "../support/browser.ts";
import { startHost } from "./host.ts";

const INFO = { name: "test", version: "1" };
const port = await freePortPair();

// What `npm run example:app-login` runs.
const example = spawn(process.execPath, [packagePath("dist/example-app-login.js")], {
  env: { ...process.env, PORT: `${port}` },
});
const ended = once(example, "close");
let output = "";
for (const stream of [example.stdout, example.stderr])
  stream.on("data", (text) => (output += text));
let browser: Browser;

beforeAll(async () => {
  browser = await launchBrowser();
  await vi.waitUntil(() => output.includes("is ready") || example.exitCode !== null, 170_000);
  expect(example.exitCode, output).toBeNull();
}, 180_000);
afterAll(async () => {
  example.kill();
  await Promise.all([ended, browser.close()]);
});

async function newPage() {
  const page = await browser.newPage({ viewport: PHONE });
  const complaints = watchComplaints(page);
  onTestFinished(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  return page;
}

async function press(page: Page, name: string, role: "button" | "link" = "button") {
  expect(await accessibilityProblems(page)).toEqual([]);
  await Promise.all([page.waitForEvent("load"), page.getByRole(role, { name }).click()]);
}

async function logIn(page: Page, email: string) {
  await press(page, "Continue with Planner", "link");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill("planner");
  await press(page, "Log in");
}

/** Gives the official client only the URL. `consent` is what the person does before they allow it. */
async function connect(page: Page, consent: () => Promise<unknown>) {
  const { kept, transport } = await startHost(`http://127.0.0.1:${port}/mcp`);
  const first = transport();
  await expect(new Client(INFO).connect(first)).rejects.toThrow(UnauthorizedError);
  await page.goto(kept.get("url"));
  await consent();
  await press(page, "Allow");
  await first.finishAuth(String(new URL(page.url()).searchParams.get("code")));

  const client = new Client(INFO);
  await client.connect(transport());
  onTestFinished(() => client.close());
  async function projects(...select: string[]) {
    const plan = { from: "projects", select, order_by: [{ field: "name" }] };
    return (await client.callTool({ name: "explore_data", arguments: plan })).structuredContent;
  }
  return { projects, claims: decodeJwt(kept.get("tokens").access_token) };
}

test("a user of the application picks one of two tenants by name, and gets their own rows", async () => {
  const page = await newPage();
  const member = await connect(page, async () => {
    await logIn(page, "ana@example.com");
    expect(await page.getByRole("option").allTextContents()).toEqual(["Acme", "Globex"]);
    await page.getByLabel("Tenant").selectOption({ label: "Globex" });
  });
  expect(member.claims).toMatchObject({ sub: "1", tenant_id: "2" });
  expect(await member.projects("name")).toMatchObject({ rows: [["Volcano lair"]] });
  expect(await member.projects("name", "budget")).toMatchObject({ code: "UNKNOWN_FIELD" });

  const admin = await connect(page, () =>
    page.getByLabel("Tenant").selectOption({ label: "Acme" }),
  );
  expect((await admin.projects("name", "budget")).rows).toEqual([
    ["Giant magnet", 4500],
    ["Rocket skates", 12000],
  ]);
});

test("someone who is refused, or is in the wrong account, goes on with another", async () => {
  const page = await newPage();
  const ben = await connect(page, async () => {
    await logIn(page, "cy@example.com");
    expect(await page.locator("main").innerText()).toContain("belongs to no tenant");
    await logIn(page, "ana@example.com");
    await press(page, "Use another account");
    await logIn(page, "ben@example.com");
    expect(await page.locator("main").innerText()).toMatch(/Ben.*Acme/s);
  });
  expect(await ben.projects("name")).toMatchObject({ rows: [["Giant magnet"]] });
});
