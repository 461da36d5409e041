import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { connectAgent } from "../../cli/agent.ts";
import { createClient } from "../../shared/api/client.ts";
import { generateSigningKeys, publicKeysOf } from "../../shared/auth/sign.ts";
import { ENDPOINT_PARAMETER } from "../../shared/database/address.ts";
import { recordLocation } from "../../shared/ledger/object-location.ts";
import { runCli } from "../support/cli.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack, type TestStack, WHOLE_DEMO } from "../support/stack.ts";
import { boundaryText, tablesSql } from "../tenants/world.ts";
import { linesOf, overHyperdrive, projectStagedOn, serve, verified } from "./support.ts";

const matching = (...patterns: RegExp[]) => patterns.map((each) => expect.stringMatching(each));

afterEach(() => void vi.unstubAllGlobals());

describe("on Postgres, with members and grants", () => {
  let stack: TestStack;
  /** What a faulty proxy before the database does to each request. */
  let mangle = async (body: string) => body;
  let closeProxy = () => {};
  const bindings = {};

  beforeAll(async () => {
    stack = await startStack({
      engine: "postgres",
      contract: WHOLE_DEMO,
      bindings,
      async reroute(_, given) {
        const url = new URL(given);
        const target = String(url.searchParams.get(ENDPOINT_PARAMETER));
        const proxy = await serve(async (_path, body, all) => {
          const headers = Object.entries(all).filter(([name]) => name.startsWith("neon-"));
          return fetch(target, { method: "POST", headers, body: await mangle(body) });
        });
        closeProxy = proxy.close;
        url.searchParams.set(ENDPOINT_PARAMETER, `${proxy.url}/sql`);
        return url.href;
      },
    });
  });
  afterAll(async () => {
    await stack.stop();
    closeProxy();
  });

  test("a sound stack that --env names passes each check, and no row or budget is touched", async () => {
    const admin = await stack.admin();
    await admin.setBudget({
      tenant: "acme",
      override: { tenant: { ratePerMinute: 1, queries: 1 } },
    });
    const { secret } = await admin.createServiceKey({ name: "ci", rights: ["verify"] });
    await stack.sql(`create function refuse() returns trigger language plpgsql as $$ begin raise 'written'; end $$;
      create trigger refuse before insert or update or delete on invoices for each statement execute function refuse()`);
    const written =
      "select sum(n_tup_ins + n_tup_upd + n_tup_del) from pg_stat_user_tables where schemaname = 'ambit'";

    const { status, stdout } = await runCli(
      ["verify", "--tenant", "acme", "--env", "staging", "--json"],
      { cwd: projectStagedOn(stack), env: { AMBIT_SERVICE_KEY: secret } },
    );
    const { ok, findings } = JSON.parse(stdout);
    expect(findings.filter((each: { status: string }) => each.status !== "ok")).toMatchObject([
      { status: "skipped", message: expect.stringContaining("billing.propose_credit_note") },
    ]);
    expect([ok, status]).toEqual([true, 0]);
    expect([...new Set(findings.map((each: { check: string }) => each.check))]).toEqual([
      ...["approval Worker", "MCP Worker", "discovery", "OAuth metadata", "token", "user agents"],
      ...["read", "time limit", "known values on main", "refusal", "ledger"],
      ...["receipt table", "commit's grants"],
    ]);
    expect(await stack.sql(written)).toEqual([[null]]);
    await stack.sql("drop trigger refuse on invoices");
    const agent = stack.agent("acme", "agent", { roles: ["admin"] });
    expect((await agent.explore({ from: "invoices", select: ["id"], limit: 1 })).rows).toHaveLength(
      1,
    );
  });

  test("it is for administrators, its token reads nothing, and agents do not get its tool", async () => {
    const reviewer = await stack.reviewer({ tenant: "globex" });
    await expect(reviewer.startVerification({ tenant: "globex" })).rejects.toThrow("NOT_ALLOWED");
    await expect(reviewer.verifyCommits({ tenant: "globex" })).rejects.toThrow("NOT_ALLOWED");

    const { token } = await (await stack.admin()).startVerification({ tenant: "globex" });
    const checker = await connectAgent(stack.mcpUrl, token);
    expect(await checker.tools()).toMatchObject([{ name: "verify_deployment" }]);
    await expect(checker.call("query_sql", { sql: "select 1" })).rejects.toThrow("lacks the scope");
    expect(
      await checker.call("verify_deployment", { part: "engine", sql: "select 1" }),
    ).toMatchObject({ code: "INVALID_ARGUMENTS" });
    await expect(
      createClient({ url: stack.consoleUrl, credential: token }).whoAmI({}),
    ).rejects.toThrow("NOT_ALLOWED");

    const claims = { ambit_verification: true };
    const agent = await connectAgent(
      stack.mcpUrl,
      await stack.token("globex", "agent", { roles: ["admin"], claims }),
    );
    expect(await agent.call("verify_deployment", { part: "resources" })).toMatchObject({
      code: "NOT_FOUND",
    });
    await Promise.all([checker.close(), agent.close()]);
  });

  test("with each part broken, each check fails and names its fix", async () => {
    const { reader, writer } = stack.database.roles;
    const [[ledger]] = await stack.sql(
      "select schemaname from pg_tables where tablename = 'events'",
    );
    await stack.sql(`revoke select on tickets from ${reader}; revoke update on invoices from ${writer};
      revoke create on schema ambit from ${writer};
      alter table ${ledger}.events add constraint no_calls check (kind <> 'call') not valid`);
    mangle = async (body) =>
      body.replace("pg_sleep(2)", "pg_sleep(0)").replace("initcap(", "upper(");
    onTestFinished(async () => {
      mangle = async (body) => body;
      await stack.sql(
        `grant select on tickets to ${reader}; alter table ${ledger}.events drop constraint no_calls`,
      );
    });

    const { fetch: direct } = globalThis;
    let lastToken = "";
    let look: Promise<Response> | undefined;
    vi.stubGlobal("fetch", async (input: Request, init?: RequestInit) => {
      const request = new Request(input, init);
      const [agent, token] = ["user-agent", "authorization"].map((name) =>
        request.headers.get(name),
      );
      if (agent === "Claude-User")
        return new Response("Your request was blocked.", { status: 403 });
      if (request.url.includes("/verification/events/")) {
        // A second look would only wait as long again.
        look ??= direct(request);
        return (await look).clone();
      }
      if (!request.url.endsWith("/mcp")) return direct(request);
      if (!token) return new Response(null, { status: 302 });
      lastToken ||= token;
      request.headers.set("authorization", lastToken);
      return direct(request);
    });

    const findings = await verified(stack, "initech");
    expect(linesOf(findings, "failed")).toEqual(
      matching(
        /^discovery: .* HTTP 302.* Fix: .*Cloudflare Access/,
        /^user agents: .* HTTP 403. \(Claude\) Fix: .*Block AI bots/,
        /^read: .*\(.*tickets\) Fix: Check AMBIT_SOURCE_MAIN/,
        /^time limit: .* Fix: .*statement_timeout/,
        /^known values on main: initcap\(state::text\) gave OPEN, and not Open.* Fix: /,
        /^refusal: A token with a false signature was taken. Fix: /,
        /^ledger: .* did not arrive.* Fix: .*APPROVAL/,
        /^receipt table: It cannot create .* Fix: .*ambit receipts sql/,
        /^commit's grants: .*may not UPDATE \(.*\) ON invoices.* Fix: Grant/,
      ),
    );
    expect(linesOf(findings, "skipped")).toEqual(
      matching(/^OAuth metadata: Discovery named no issuer/, /^commit's grants: Your application/),
    );
  });

  test("doctor, too, fails a writer that cannot create the receipt table", async () => {
    const { stdout } = await stack.cli("doctor");
    expect(stdout).toMatch(/^failed +writer of main: It cannot create the receipt table/m);
  });

  test("what a silent database kept from running is never shown as passed", async () => {
    const deadline = new Promise<undefined>((expire) => {
      mangle = async (body) => {
        if (body.includes("pg_sleep")) expire(undefined);
        return /pg_sleep|tickets\\" as /.test(body) ? new Promise(() => {}) : body;
      };
    });
    onTestFinished(() => {
      mangle = async (body) => body;
    });
    const findings = await verified(stack, "globex", {}, deadline);
    expect(linesOf(findings, "failed")).toContainEqual(
      expect.stringMatching(/^read: It ran out of time/),
    );
    expect(linesOf(findings, "ok").join()).not.toMatch(/read:|known values|time limit/);
  });

  test("Workers that are blocked, or were given other settings than a deploy gives, each fail", async () => {
    const gone = await serve(async () => new Response("", { status: 404 }));
    onTestFinished(gone.close);
    const failures = async (changed) => {
      bindings.mcp = { bindings: { ...stack.variables().mcp, ...changed } };
      await stack.restart();
      delete bindings.mcp;
      const findings = await verified(stack, "acme");
      expect(linesOf(findings, "skipped").join()).toMatch(/read: The endpoint did not take/);
      expect(await (await fetch(new URL("/object-calls", stack.mcpUrl))).json()).toBe(0);
      return linesOf(findings, "failed").filter((line) => /^(\w+ Worker|token):/.test(line));
    };

    await recordLocation(stack.ledger, { jurisdiction: "eu" });
    expect(await failures({})).toEqual(
      matching(/^token: .* placed with AMBIT_JURISDICTION=eu .* Fix: .*`ambit deploy`/),
    );
    await recordLocation(stack.ledger, {});

    const { fetch: direct } = globalThis;
    vi.stubGlobal("fetch", (input, init) =>
      String(input).startsWith(`${stack.consoleUrl}/.well-known`)
        ? Promise.resolve(new Response("Sign in first.", { status: 403 }))
        : direct(input, init),
    );
    const AMBIT_PUBLIC_KEYS = publicKeysOf(await generateSigningKeys());
    expect(await failures({ AMBIT_PUBLIC_KEYS, AMBIT_CONSOLE_URL: gone.url })).toEqual(
      matching(
        /^approval Worker: .* HTTP 403, not as Ambit. Fix: /,
        /^MCP Worker: It does not trust tokens from .* Fix: Run `ambit deploy`/,
        /^token: .* HTTP 401.* Fix: .*--new-keys/,
      ),
    );
  });

  test("it reads several pages of resources, of every kind, in each tenant's own schema", async () => {
    await stack.sql(`${["template", "own"].map((name) => `create schema ${name}; ${tablesSql("postgres", name, name)}`).join("")}
      delete from own.invoices; delete from own.customers`);
    const resource = (name: string, table: string, more: string) =>
      `CREATE RESOURCE ${name} IN plain\n ON ${table}\n PRIMARY KEY id\n ${more}\nEND\n`;
    const scoped = "TENANT KEY tenant_id\n";
    await stack.activate(`${CONTEXT}${boundaryText("postgres", "shop", "main", "SCHEMA", "template.")}
      CREATE BOUNDARY plain\n USING CONTEXT app\n SOURCE main\nEND
      ${resource("plans", "plans", "SCOPED BY REFERENCE\n ALLOW READ id, name")}
      ${resource("customers", "customers", `${scoped} RELATIONSHIP plan ON plan_id REFERENCES plans\n ALLOW READ id`)}
      ${resource("payments", "payments", `${scoped} ALLOW GROUP method\n MIN GROUP SIZE 5`)}
      ${Array.from({ length: 60 }, (_, n) => resource(`tickets${n}`, "tickets", `${scoped} ALLOW READ id`)).join("")}`);
    await (await stack.admin()).setTenant({ tenant: "acme", schema: "own" });
    await stack.sql(`grant create on schema ambit to ${stack.database.roles.writer}`);

    const findings = await verified(stack, "acme");
    expect([...linesOf(findings, "failed"), ...linesOf(findings, "skipped")]).toEqual([]);
    expect(linesOf(findings, "ok").filter((line) => line.startsWith("read"))).toEqual(
      matching(
        /found no row. \(shop.shop_customers, shop.shop_invoices, shop.shop_owners\)/,
        /A row was read. \(plain.plans, plain.customers, plain.payments, .* and 33 more\)/,
      ),
    );
    const { status, stdout } = await stack.cli("verify", "--tenant", "globex");
    expect(stdout).toMatch(
      /^failed +read: This tenant is not registered.*\n +Fix: .*ambit tenants set/m,
    );
    expect(status).toBe(1);
  });

  test("over Hyperdrive, row security that needs a real principal is skipped until one is given, and sequences count", async () => {
    Object.assign(bindings, overHyperdrive(stack));
    await stack.sql(`create table notes (id serial primary key, tenant_id text, author uuid, request text unique, body text);
      alter table notes enable row level security;
      create policy own on notes using (author = current_setting('app.user')::uuid);
      insert into notes (tenant_id, author) values ('acme', gen_random_uuid());
      revoke usage on sequence notes_id_seq from ${stack.database.roles.writer}`);
    await stack.activate(`${CONTEXT.replace("\nEND", "\n ROW SECURITY SETTING 'app.user' FROM principal\nEND")}
      CREATE BOUNDARY plain\n USING CONTEXT app\n SOURCE main\nEND
      CREATE RESOURCE notes IN plain\n ON notes\n PRIMARY KEY id\n TENANT KEY tenant_id\n ALLOW READ id, body\nEND
      CREATE CAPABILITY notes.add\n ON RESOURCE notes\n ARG body STRING REQUIRED MAX LENGTH 40
        PROPOSE ACTION add INSERT\n PATCH body = ARG body
        DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID\n APPROVAL ROLE lead\nEND`);

    stack.database.traffic.requests = [];
    const findings = await verified(stack, "acme");
    expect(stack.database.traffic.requests.filter((r) => r.database !== "ledger")).toEqual([]);
    expect(linesOf(findings, "skipped")).toEqual(matching(/^read: .*Give --principal/));
    expect(linesOf(findings, "failed")).toEqual(matching(/may not use the sequences of notes\. /));
    const [[principal]] = await stack.sql("select author from notes");
    // The known values take most of a run, and have just passed.
    const { fetch: direct } = globalThis;
    vi.stubGlobal("fetch", (input, init) =>
      direct(input, {
        ...init,
        body: init?.body?.replace('"engine","page":0', '"engine","page":99'),
      }),
    );
    expect(linesOf(await verified(stack, "acme", { principal }), "ok")).toContain(
      "read: A row was read. (notes)",
    );
  });
});

test("on MySQL, over HTTP and then Hyperdrive, another issuer's metadata and keys are tried, and its tokens are not", async () => {
  let isSound = true;
  const issuer = await serve(async (path) => {
    const endpoints = {
      authorization_endpoint: `${issuer.url}/a`,
      token_endpoint: `${issuer.url}/t`,
    };
    if (path === "/keys" && isSound) return Response.json({ keys: [] });
    if (path !== "/.well-known/openid-configuration") return new Response("", { status: 404 });
    const name = isSound ? issuer.url : `${issuer.url}/`;
    return Response.json({
      issuer: name,
      ...endpoints,
      code_challenge_methods_supported: ["S256"],
    });
  });
  onTestFinished(issuer.close);
  const outside = [{ issuer: issuer.url, jwks_url: `${issuer.url}/keys`, preferred: true }];
  const bindings = {};
  const stack = await startStack({
    engine: "mysql",
    bindings,
    variables: { AMBIT_ISSUERS: JSON.stringify(outside) },
  });
  onTestFinished(stack.stop);

  const sound = await verified(stack, "nobody");
  expect(linesOf(sound, "failed")).toEqual([]);
  expect(linesOf(sound, "skipped")).toEqual(matching(/^tokens of http/));
  expect(linesOf(sound, "ok")).toContainEqual(expect.stringMatching(/^read: .*found no row/));
  expect(await stack.sql("show tables like 'ambit_receipts'")).toEqual([]);

  isSound = false;
  const [[database]] = await stack.sql("select database()");
  await stack.sql(`revoke create, update on ${database}.* from ${stack.database.roles.writer}`);
  Object.assign(bindings, overHyperdrive(stack));
  await stack.restart();
  expect(linesOf(await verified(stack, "acme"), "failed")).toEqual(
    matching(
      /^OAuth metadata: .* calls itself .* Fix: .*AMBIT_ISSUERS/,
      /^keys of .* Fix: .*jwks_url/,
      /^receipt table: It cannot create/,
      /^commit's grants: .*may not UPDATE .* ON invoices/,
      /^commit's grants: .*may not UPDATE .* ON customers/,
    ),
  );
});
