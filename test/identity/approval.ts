import { expect, vi } from "vitest";
import { createClient } from "../../shared/api/client.ts";
import { hashKey, loginCode, newSecret } from "../../shared/auth/keys.ts";
import { generateSigningKeys } from "../../shared/auth/sign.ts";
import { openDirectSession } from "../../shared/ledger/people.ts";
import { events } from "../../shared/ledger/tables/events.ts";
import { sessions } from "../../shared/ledger/tables/people.ts";
import { app } from "../../workers/approval/app.ts";
import { type Env, servicesOf } from "../../workers/approval/base/services.ts";
import { createLedger } from "../support/databases.ts";

export const CONSOLE_URL = "https://console.example";
export const MCP_URL = "https://agents.example/mcp";
export const ADMIN = { email: "admin@example.com", password: "the first administrator" };
export const SESSION_COOKIE = "__Host-ambit_session";
export const PASSWORD = "correct horse battery";

export type Approval = Awaited<ReturnType<typeof startApproval>>;
export type Visitor = ReturnType<Approval["visitor"]>;

/** The approval Worker's app on a real ledger, in this process, so that a test can move its clock. */
export async function startApproval(kind?: "pglite" | "postgres") {
  const { ledger, url, close } = await createLedger(kind);
  const env: Env = {
    AMBIT_MCP_URL: MCP_URL,
    AMBIT_CONSOLE_URL: CONSOLE_URL,
    AMBIT_LEDGER_URL: url,
    AMBIT_SIGNING_KEYS: await generateSigningKeys(),
    AMBIT_ADMIN_EMAIL: ADMIN.email,
    AMBIT_ADMIN_PASSWORD: ADMIN.password,
  };
  const logged: string[] = [];
  for (const level of ["info", "warn"] as const) {
    vi.spyOn(console, level).mockImplementation((line) => logged.push(line));
  }

  const send = async (path: string, init?: RequestInit) =>
    app.fetch(new Request(new URL(path, CONSOLE_URL), init), env);
  const client = (credential: string, onConfirm?: (url: string) => void) =>
    createClient({
      url: CONSOLE_URL,
      credential,
      onConfirm,
      fetch: (request) => app.fetch(request, env),
    });
  const admin = client(await openDirectSession(ledger, { as: ADMIN.email }));
  let made = 0;

  /** A browser without a window: it keeps cookies, and has an address of its own. */
  function visitor(address = `2001:db8:${++made}::1`) {
    const cookies = new Map<string, string>();
    const cookie = () => [...cookies].map((pair) => pair.join("=")).join("; ");
    async function visit(path: string, init: RequestInit = {}) {
      const headers = { cookie: cookie(), "cf-connecting-ip": address, ...init.headers };
      const response = await send(path, { ...init, headers });
      for (const line of response.headers.getSetCookie()) {
        const [, name = "", value = ""] = line.match(/^([^=]+)=([^;]*)/) ?? [];
        cookies.set(name, value);
      }
      return response;
    }
    const post = (path: string, fields: Record<string, string> = {}, origin = CONSOLE_URL) =>
      visit(path, { method: "POST", headers: { origin }, body: new URLSearchParams(fields) });
    const isSignedIn = async () => (await visit(`/login/${"0".repeat(64)}`)).status === 200;
    return { cookies, cookie, visit, post, isSignedIn };
  }

  async function signIn(email: string, password = PASSWORD) {
    const browser = visitor();
    expect((await browser.post("/sign-in", { email, password })).status).toBe(303);
    return browser;
  }

  return {
    env,
    ledger,
    logged,
    services: servicesOf(env, "req_test"),
    admin,
    send,
    client,
    visitor,
    signIn,
    close,

    /** A new manager of these tenants, signed in without the cost of hashing a password. */
    async person(...tenants: string[]) {
      const email = `person${++made}@example.com`;
      const roles = tenants.map((tenant) => ({ tenant, role: "manager" }));
      const { id } = await admin.addPerson({ email, roles });
      const secret = newSecret("session");
      const expiresAt = new Date(Date.now() + 12 * 3_600_000);
      const session = { hash: hashKey(secret), personId: id, expiresAt };
      await ledger.insert(sessions).values({ ...session, kind: "browser" });
      const browser = visitor();
      browser.cookies.set(SESSION_COOKIE, secret);
      return { id, email, browser };
    },

    /** What `ambit login` gets, with the signed-in browser's help. */
    async terminal(browser: ReturnType<typeof visitor>) {
      const secret = newSecret("session");
      const hash = hashKey(secret);
      expect((await browser.post(`/login/${hash}`, { code: loginCode(hash) })).status).toBe(200);
      return secret;
    },

    async eventsOf(subject: string) {
      const rows = await ledger.select().from(events);
      const all = rows.map(({ event }) => event).filter((event) => event.subject === subject);
      return all.sort((a, b) => a.at.localeCompare(b.at));
    },
  };
}

/** Runs `work` as if this many minutes had passed. */
export async function later<T>(minutes: number, work: () => Promise<T>) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + minutes * 60_000 });
  try {
    return await work();
  } finally {
    vi.useRealTimers();
  }
}

export function refusedWith(code: string) {
  return { refusal: expect.objectContaining({ code }) };
}
