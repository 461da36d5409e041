import { createHash } from "node:crypto";
import { createLocalJWKSet, decodeJwt, jwtVerify } from "jose";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { findDocumented } from "../../workers/approval/oauth/client-document.ts";
import { listRevocations } from "../../workers/approval/people/access.ts";
import {
  type Approval,
  CONSOLE_URL,
  later,
  MCP_URL,
  refusedWith,
  startApproval,
} from "./approval.ts";

const VERIFIER = "a-verifier-that-is-at-least-forty-three-characters-long";
const CALLBACK = "https://client.example/callback";

let approval: Approval;
let dana: Awaited<ReturnType<Approval["person"]>>;
let client_id: string;

beforeAll(async () => {
  approval = await startApproval();
  dana = await approval.person("7", "8");
  const redirect_uris = [CALLBACK, "http://localhost/callback", "cursor://app/callback"];
  ({ client_id } = await register({ client_name: "<i>Helper</i>\u202e", redirect_uris }));
});
afterAll(() => approval.close());
afterEach(() => vi.unstubAllGlobals());

async function register(metadata: object) {
  const body = JSON.stringify(metadata);
  return (await approval.send("/oauth/register", { method: "POST", body })).json();
}

function authorizeUrl(changes = {}) {
  return `/oauth/authorize?${new URLSearchParams({
    client_id,
    response_type: "code",
    redirect_uri: CALLBACK,
    code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
    code_challenge_method: "S256",
    resource: MCP_URL,
    state: "a b&c",
    ...changes,
  })}`;
}

function answerIn(response: Response) {
  return Object.fromEntries(new URL(String(response.headers.get("location"))).searchParams);
}

async function consent(changes = {}, form: object = { propose: "on" }, { browser } = dana) {
  const fields = { decision: "allow", tenant: "7", ...form };
  return answerIn(await browser.post(authorizeUrl(changes), fields));
}

async function call(path: string, form: object, headers = {}) {
  const body = new URLSearchParams({ client_id, ...form });
  return (await approval.send(path, { method: "POST", body, headers })).json();
}

function redeem(code: string | undefined, changes = {}, headers = {}) {
  const form = { grant_type: "authorization_code", code, code_verifier: VERIFIER };
  return call("/oauth/token", { ...form, redirect_uri: CALLBACK, ...changes }, headers);
}

function refresh(refresh_token: string, changes = {}) {
  return call("/oauth/token", { grant_type: "refresh_token", refresh_token, ...changes });
}

const connect = async (person = dana) => redeem((await consent({}, undefined, person)).code);

async function isRevoked({ access_token }: { access_token: string }) {
  const { grants } = await listRevocations(approval.services);
  return grants.includes(String(decodeJwt(access_token).sid));
}

test("a consent yields a 15-minute token for that tenant, which the published keys verify", async () => {
  const server = await (await approval.send("/.well-known/oauth-authorization-server")).json();
  const answer = await consent({}, { tenant: "8", propose: "on" });
  expect(answer).toEqual({ code: expect.any(String), state: "a b&c", iss: server.issuer });

  const keys = await (await approval.send(server.jwks_uri)).json();
  expect(keys.keys[0]).not.toHaveProperty("d");
  const { payload } = await jwtVerify(
    (await redeem(answer.code)).access_token,
    createLocalJWKSet(keys),
    { issuer: CONSOLE_URL, audience: MCP_URL, algorithms: ["ES256"], typ: "at+jwt" },
  );
  expect(payload).toMatchObject({ tenant_id: "8", sub: dana.email, owner: dana.id, client_id });
  expect(payload.scope).toBe("ambit.read ambit.propose");
  expect(Number(payload.exp) - Number(payload.iat)).toBeCloseTo(900, -1);
});

describe("registration", () => {
  test.each([
    "javascript:alert(1)",
    "JavaScript:alert(1)",
    "java\tscript:alert(1)",
    "data:text/html,x",
    "http://client.example/callback",
    "http://localhost.example/callback",
    "https://client.example/callback#part",
    "https://trusted.example@client.example/",
    "/callback",
  ])("refuses the callback %s", async (uri) => {
    const answer = await register({ redirect_uris: [CALLBACK, uri] });
    expect(answer.error).toBe("invalid_redirect_uri");
  });

  test("a client that asked for a secret must show it", async () => {
    const method = { token_endpoint_auth_method: "client_secret_basic" };
    const { client_id, client_secret } = await register({ redirect_uris: [CALLBACK], ...method });
    const { code } = await consent({ client_id });
    expect((await redeem(code, { client_id })).error).toBe("invalid_client");
    const authorization = `Basic ${btoa(`${client_id}:${client_secret}`)}`;
    expect(await redeem(code, { client_id }, { authorization })).toHaveProperty("access_token");
  });
});

describe("consent", () => {
  test("names the client as text, the tenants, and where access goes", async () => {
    const page = await (await dana.browser.visit(authorizeUrl())).text();
    expect(page).toContain("Connect &lt;i&gt;Helper&lt;/i&gt;?");
    expect(page).toMatch(/<dd>client\.example<\/dd>.*<option value="7".*<option value="8"/);
  });

  test.each([
    ["http://localhost:49200/callback", 200],
    ["cursor://app/callback", 200],
    ["http://localhost:49200/other", 400],
    ["https://client.example:8443/callback", 400],
    [`${CALLBACK}/more`, 400],
    ["", 400],
  ])("for the callback %s is HTTP %i, with no redirect", async (redirect_uri, status) => {
    expect((await dana.browser.visit(authorizeUrl({ redirect_uri }))).status).toBe(status);
  });

  test.each([
    [{ code_challenge: "" }, "invalid_request"],
    [{ code_challenge_method: "plain" }, "invalid_request"],
    [{ response_type: "token" }, "unsupported_response_type"],
    [{ resource: `${MCP_URL}2` }, "invalid_target"],
  ])("for %j tells the client %s", async (changes, error) => {
    const answer = await consent(changes);
    expect(answer).toMatchObject({ error, iss: CONSOLE_URL, state: "a b&c" });
    expect(answer).not.toHaveProperty("code");
  });

  test("can be denied or narrowed, but not widened", async () => {
    expect((await consent({}, { decision: "deny" })).error).toBe("access_denied");
    const narrowed = await redeem((await consent({}, {})).code);
    expect(narrowed.scope).toBe("ambit.read");
    const wider = { scope: "ambit.read ambit.propose" };
    expect((await refresh(narrowed.refresh_token, wider)).scope).toBe("ambit.read");
    const unasked = await consent({ scope: "ambit.read offline_access" });
    expect((await redeem(unasked.code)).scope).toBe("ambit.read");

    const elsewhere = await dana.browser.post(authorizeUrl(), { decision: "allow", tenant: "9" });
    expect(elsewhere.status).toBe(403);
  });
});

describe("a code", () => {
  test("redeemed five times at once succeeds once, and that client stays connected", async () => {
    const { code } = await consent();
    const answers = await Promise.all([1, 2, 3, 4, 5].map(() => redeem(code)));
    const winners = answers.filter(({ error }) => error !== "invalid_grant");
    expect(winners).toHaveLength(1);
    expect(await refresh(winners[0].refresh_token)).toHaveProperty("access_token");
  });

  test("is no good with another verifier, callback, client or resource, or late", async () => {
    const { code } = await consent();
    const other = await register({ redirect_uris: [CALLBACK] });
    for (const changes of [
      { code_verifier: `${VERIFIER}x` },
      { redirect_uri: "http://localhost/callback" },
      { client_id: other.client_id },
    ]) {
      expect((await redeem(code, changes)).error).toBe("invalid_grant");
    }
    expect((await redeem(code, { resource: CONSOLE_URL })).error).toBe("invalid_target");
    expect((await refresh(String(code))).error).toBe("invalid_grant");
    expect((await later(3, () => redeem(code))).error).toBe("invalid_grant");
    expect(await redeem(code)).toHaveProperty("access_token");
  });
});

describe("a refresh token", () => {
  test("used three times at once keeps the user signed in, on one new token", async () => {
    const { refresh_token } = await connect();
    const answers = await Promise.all([1, 2, 3].map(() => refresh(refresh_token)));
    const successors = [...new Set(answers.map((answer) => answer.refresh_token))];
    expect(successors).toHaveLength(1);
    expect(successors[0]).not.toBe(refresh_token);
    expect(await later(20, () => refresh(successors[0]))).toHaveProperty("access_token");
  });

  test("used again after the grace period ends the connection", async () => {
    const first = await connect();
    const second = await refresh(first.refresh_token);
    expect((await later(2, () => refresh(first.refresh_token))).error).toBe("invalid_grant");
    expect((await refresh(second.refresh_token)).error).toBe("invalid_grant");
    expect(await isRevoked(second)).toBe(true);
  });

  test.each(["access_token", "refresh_token"])("is revoked through its %s", async (kind) => {
    const tokens = await connect();
    await call("/oauth/revoke", { token: tokens[kind], client_id: "https://other.example/c" });
    expect(await isRevoked(tokens)).toBe(false);
    await call("/oauth/revoke", { token: tokens[kind] });
    expect(await isRevoked(tokens)).toBe(true);
    expect((await refresh(tokens.refresh_token)).error).toBe("invalid_grant");
  });

  test("ends with its person's last role in the tenant", async () => {
    const lee = await approval.person("7");
    const held = { person: lee.id, tenant: "7" };
    await approval.admin.grantRole({ ...held, role: "clerk" });
    const tokens = await connect(lee);
    await approval.admin.revokeRole({ ...held, role: "manager" });
    expect(await isRevoked(tokens)).toBe(false);
    await approval.admin.revokeRole({ ...held, role: "clerk" });
    expect(await isRevoked(tokens)).toBe(true);
  });

  test("can be ended by its person, and by no other reviewer", async () => {
    const [lee, kim] = [await approval.person("7"), await approval.person("7")];
    const tokens = await connect(lee);
    const id = String(decodeJwt(tokens.access_token).sid);
    const stranger = approval.client(await approval.terminal(kim.browser));
    expect(await stranger.listConnections({})).toEqual({ connections: [] });
    await expect(stranger.revokeConnection({ id })).rejects.toMatchObject(refusedWith("NOT_FOUND"));
    await approval.client(await approval.terminal(lee.browser)).revokeConnection({ id });
    expect(await isRevoked(tokens)).toBe(true);
  });
});

describe("a client ID metadata document", () => {
  const id = "https://client.example/metadata.json";
  const document = { client_id: id, client_name: "Documented", redirect_uris: [CALLBACK] };

  /** Answers in place of the network. Only the ledger's gateway is really called. */
  function publish(answer: () => Response) {
    const real = fetch;
    const gateway = new URL(approval.env.AMBIT_LEDGER_URL).port;
    const asked: unknown[] = [];
    vi.stubGlobal("fetch", async (url: string, init: RequestInit) => {
      if (new URL(url).port === gateway) return real(url, init);
      asked.push([url, init.redirect]);
      return answer();
    });
    return asked;
  }

  test("stands in for registration, and is fetched only for someone signed in", async () => {
    const asked = publish(() => Response.json(document));
    await approval.send(authorizeUrl({ client_id: id }));
    expect(asked).toEqual([]);
    const { code } = await consent({ client_id: id });
    expect(await redeem(code, { client_id: id })).toHaveProperty("access_token");
    expect(asked).toEqual([[id, "manual"]]);
  });

  test.each([
    "http://client.example/c",
    "https://client.example/",
    "https://client.example:8443/c",
    "https://user@client.example/c",
    "https://client.example/a/../c",
    "https://127.0.0.1/c",
    "https://[::1]/c",
    "https://localhost/c",
    "https://app.localhost/c",
  ])("at %s is never fetched", async (url) => {
    const asked = publish(() => Response.json({ ...document, client_id: url }));
    await expect(findDocumented(approval.services, url)).rejects.toMatchObject({
      code: "invalid_client",
    });
    expect(asked).toEqual([]);
  });

  test.each([
    ["names another client", () => Response.json({ ...document, client_id: `${id}2` })],
    [
      "is too large",
      () => Response.json({ ...document, client_id: `${id}?fresh`, padding: "x".repeat(20_000) }),
    ],
    ["redirects", () => Response.redirect(`${id}2`)],
    ["is not JSON", () => new Response("<html>")],
  ])("that %s is refused", async (_, answer) => {
    publish(answer);
    const page = await dana.browser.visit(authorizeUrl({ client_id: `${id}?fresh` }));
    expect([page.status, page.headers.get("location")]).toEqual([400, null]);
  });

  test("is served from its last copy while its publisher turns Ambit away, for 30 days", async () => {
    let answer = () => Response.json(document);
    publish(() => answer());
    await consent({ client_id: id });
    answer = () => new Response("<html>Just a moment", { status: 403 });
    const { code } = await consent({ client_id: id });
    expect(await redeem(code, { client_id: id })).toHaveProperty("access_token");
    const line = { event: "client_document_failed", publisher: "client.example", status: 403 };
    expect(approval.logged.map((text) => JSON.parse(text))).toContainEqual(
      expect.objectContaining({ ...line, used_copy: true }),
    );
    const stale = later(31 * 24 * 60, () => findDocumented(approval.services, id));
    await expect(stale).rejects.toThrow(/HTTP 403.*AMBIT_CLIENT_DOCUMENTS/s);
  });

  test.each([
    ["taken down", () => new Response(null, { status: 404 })],
    ["made unfit", () => Response.json({})],
  ])("that was %s leaves no copy", async (_, withdrawn) => {
    let answer = () => Response.json(document);
    publish(() => answer());
    await findDocumented(approval.services, id);
    for (answer of [withdrawn, () => new Response(null, { status: 503 })]) {
      await expect(findDocumented(approval.services, id)).rejects.toThrow("metadata document");
    }
  });

  test("is neither offered nor fetched when documents are off", async () => {
    const asked = publish(() => Response.json(document));
    approval.env.AMBIT_CLIENT_DOCUMENTS = " Off";
    onTestFinished(() => void delete approval.env.AMBIT_CLIENT_DOCUMENTS);
    const metadata = await approval.send("/.well-known/oauth-authorization-server");
    expect(await metadata.json()).toMatchObject({ client_id_metadata_document_supported: false });
    expect((await dana.browser.visit(authorizeUrl({ client_id: id }))).status).toBe(400);
    expect(asked).toEqual([]);
  });
});

test("offline_access is offered, and asking for it changes nothing", async () => {
  const metadata = await (await approval.send("/.well-known/oauth-authorization-server")).json();
  expect(metadata.scopes_supported).toEqual(["ambit.read", "ambit.propose", "offline_access"]);
  const { code } = await consent({ scope: "ambit.read offline_access" });
  const tokens = await redeem(code);
  expect(tokens).toMatchObject({ scope: "ambit.read", refresh_token: expect.any(String) });
});
