import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  onTestFinished,
  test,
  vi,
} from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { verifyHandlerRequest } from "../../shared/change/handler-request.ts";
import { events } from "../../shared/ledger/tables/events.ts";
import { type Billing, CONTRACT, capability, FEE, INVOICE } from "./billing.ts";
import { ADMIN, agent, codeOf, DANA, person } from "./desk.ts";

const TOKEN = "sk/live+0123456789abcdef";
const SIGNING = "a secret of more than thirty-two characters";

const API = "WRITEBACK APP HANDLER EXECUTOR api";
const CREDIT = `${INVOICE}; ARG why STRING; ARG items ROWS MAX 5 REQUIRED
  ITEM FIELD items.customer NUMBER REQUIRED; ITEM FIELD items.amount NUMBER REQUIRED
  PROPOSE ACTION issue_credit CALL; REFERENCE items.customer IN customers
  MAX TOTAL items.amount FIELD fee; CONFLICT GUARD version; ${API}`;
const POST = `REQUEST POST '/invoices/{id}/credits'; HEADER 'X-Org' = TRUSTED TENANT
  BODY '{"why": {"arg": "why"}, "of": {"field": "fee"}, "lines": {"arg": "items"}}'
  RETURN number FROM 'credit.number'`;

const ACTIONS = `${CONTRACT}
CREATE BOUNDARY crm
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE clients IN crm
  ON clients
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, tier
  TITLE tier
  GRANT ALL TO lead
  GRANT ALL TO clerk WHERE tier = 'open'
END
CREATE RESOURCE plans IN billing
  ON plans
  PRIMARY KEY code
  TENANT KEY tenant_id
  ALLOW READ code
END
${Object.entries({
  plan: "ON plans; SOURCE main; TENANT KEY tenant_id; PRIMARY KEY code; LOOKUP slug BY slug; ALLOW READ code",
  trial: `ON RESOURCE customers; ARG plan STRING REQUIRED; ARG days NUMBER REQUIRED; PROPOSE ACTION trial CALL
    REFERENCE plan IN plans; ${API}; REQUEST POST '/trials/{plan}?days={days}'
    AUTO APPROVE WHEN days <= 10; LIMIT 1 PER OBJECT DAY`,
  subscribe: `ON RESOURCE customers; ARG plan STRING REQUIRED; PROPOSE ACTION subscribe CALL
    DEPENDS ON b.plan BY ARG plan; ${API}; REQUEST POST '/subscriptions/{plan}'`,
  reassign: `${INVOICE}; ARG to STRING REQUIRED; PROPOSE ACTION reassign; CONFLICT GUARD version
    PATCH customer_id = ARG to; ${API}; REQUEST POST '/invoices/{id}/move?to={to}'`,
  grant_all: `ON RESOURCE credits; ARG items ROWS MAX 5 REQUIRED; ITEM FIELD items.key STRING REQUIRED
    ITEM FIELD items.customer STRING REQUIRED; PROPOSE ACTION grant INSERT SET; BATCH ITEMS FROM ARG items
    PATCH customer_id = ITEM customer; PATCH amount = 1; MAX ROWS 5; MAX TOTAL amount AFTER 5
    DEDUP KEY tenant_id = TRUSTED TENANT, request = ITEM key; ${API}; REQUEST POST '/credits'; BODY '{"arg": "items"}'`,
  once: `${CREDIT}; ${POST}`,
  keyed: `${CREDIT}; ${POST}; IDEMPOTENT FOR 2 HOURS`,
  enveloped: CREDIT,
  page: `ON RESOURCE customers; ARG slug STRING REQUIRED; ARG q STRING; PROPOSE ACTION publish CALL
    ${API}; REQUEST PUT '/pages/{slug}?q={q}&by={principal}'`,
  gift: `ON RESOURCE clients; ARG client STRING REQUIRED; ARG amount NUMBER REQUIRED
    PROPOSE ACTION gift CALL; REFERENCE client IN clients; ${API}; REQUEST POST '/gifts/{client}?amount={amount}'
    AUTO APPROVE WHEN amount <= 10; LIMIT 1 PER OBJECT DAY; LIMIT TOTAL 100 PER DAY`,
  patch: `${FEE}; ${API}; REQUEST PATCH '/invoices/{id}'; BODY '{"fee": {"field": "fee"}}'`,
})
  .map(([name, clauses]) => capability(name, clauses))
  .join("")}`;

export function actionsSuite(b: Billing) {
  describe("actions that call an API", () => {
    let heard: Request[];
    let replies: (Response | (() => Promise<Response>))[];
    const created = () => Response.json({ credit: { number: "CN-1", note: "internal" } });
    const lost = () => Promise.reject(new Error("lost"));
    const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);
    const items = [{ customer: 1, amount: 5 }];
    const credit = async (name: string, ...given: typeof replies) => {
      replies = given;
      return b.commit(name, { id: await b.invoice(), items });
    };
    const cronAfter = async (seconds: number) => {
      b.wait(seconds);
      await b.cron();
    };

    beforeAll(() => b.activate(ACTIONS));
    afterAll(() => b.activate(CONTRACT));
    beforeEach(() => {
      [heard, replies] = [[], []];
      b.env.AMBIT_HANDLER_SECRET = SIGNING;
      b.env.AMBIT_HANDLER_API_HEADERS = JSON.stringify({ Authorization: `Bearer ${TOKEN}` });
      b.env.AMBIT_HANDLER_API = {
        async fetch(url: string, init: RequestInit) {
          heard.push(new Request(url, init));
          const reply = replies.shift() ?? created();
          return reply instanceof Response ? reply : reply();
        },
      };
    });
    afterEach(() => {
      vi.restoreAllMocks();
      b.reconnect();
    });

    test("the approved request is sent with exact values, and only RETURN's parts come back", async () => {
      const id = await b.invoice();
      const exact = [
        { customer: 1, amount: "54.999999999999999999" },
        { customer: 2, amount: "0.000000000000000001" },
      ];
      const proposal = await b.propose("b.once", { id, items: exact });
      const { request } = await b.show(proposal);
      replies = [new Response('{"credit": {"number": 12345678901234567891, "note": "internal"}}')];
      await b.approve(proposal);

      const body = `{"of":55.00,"lines":[{"customer":1,"amount":${exact[0]?.amount}},{"customer":2,"amount":${exact[1]?.amount}}]}`;
      const headers = { "content-type": "application/json", "x-org": "acme" };
      expect(request).toEqual({ method: "POST", path: `/invoices/${id}/credits`, headers, body });
      expect(await Promise.all(heard.map((each) => each.text()))).toEqual([body]);
      expect(Object.fromEntries(heard[0]?.headers ?? [])).toMatchObject({
        ...headers,
        authorization: `Bearer ${TOKEN}`,
      });
      const status = await b.status(proposal);
      expect(status).toMatchObject({
        state: "applied",
        result: { number: "12345678901234567891" },
      });
      expect(JSON.stringify(status)).not.toContain("internal");
      expect(await b.propose("b.once", { id, items: exact })).toMatchObject({ repeat: true });
      expect(await attempt(() => b.revert(proposal))).toMatchObject({
        message: expect.stringContaining("cannot undo"),
      });
    });

    test.each([
      ["OUT_OF_BOUNDS", [55, "0.000000000000000001"], 1],
      ["OUT_OF_BOUNDS", [100, -60], 1],
      ["NOT_FOUND", [1], 3],
      ["NOT_FOUND", [1], 4],
      ["NOT_FOUND", [1], 1.5],
    ])("it is %s for the amounts %j of customer %d", async (code, amounts, customer) => {
      const args = {
        id: await b.invoice(),
        items: amounts.map((amount) => ({ customer, amount })),
      };
      expect(await codeOf(b.propose("b.once", args))).toBe(code);
    });

    test.each(["", " ", ".", "..", "../x", "a\\..\\b", "%2e%2E", "a%2f..%2fb", "%252e", "..;x"])(
      "%j cannot stand in a path",
      async (slug) => {
        expect(await codeOf(b.propose("b.page", { slug }))).toBe("INVALID_ARGUMENTS");
      },
    );

    test("any other value stays in its segment or query value, and a left-out one drops its pair", async () => {
      const text = "//a b/?x=1&y#'é%41\n";
      await b.commit("b.page", { slug: text, q: text });
      await b.commit("b.page", { slug: "v1..2" });
      const [first, second] = heard.map(({ url }) => new URL(url));
      expect(first?.pathname.split("/").map(decodeURIComponent)).toEqual(["", "pages", text]);
      expect(Object.fromEntries(first?.searchParams ?? [])).toEqual({ q: text, by: "agent" });
      expect(second?.href).toBe("https://handler.invalid/pages/v1..2?by=agent");
    });

    test("a tenant that a header would trim into another's name is refused", async () => {
      await b.sql("insert into customers (id, tenant_id) values (90, ' acme')");
      const args = {
        id: await b.invoice({ tenant_id: "' acme'" }),
        items: [{ customer: 90, amount: 1 }],
      };
      expect(await attempt(() => b.propose("b.once", args, agent(" acme")))).toMatchObject({
        message: expect.stringContaining("header"),
      });
    });

    test("a reference needs a grant, is sent as its key is spelled, and is policy's object", async () => {
      await b.sql("insert into clients values (70, 'acme', 'open'), (71, 'acme', 'vip')");
      const gift = (client: string, amount: number) =>
        b.propose("b.gift", { client, amount }, { ...agent(), roles: ["clerk"] });
      expect(await codeOf(gift("71", 1))).toBe("NOT_FOUND");
      const states = [await gift("70", 11), await gift("7e1", 10), await gift("70", 9)];
      expect(states.map(({ state }) => state)).toEqual(["pending", "approved", "pending"]);
      const id = states[1]?.proposal_id ?? "";
      expect(await b.as(DANA, "getProposal", { id })).toMatchObject({
        request: { path: "/gifts/70?amount=10" },
        arguments: [{ label: "Client", value: "70", title: "open" }, { value: "10" }],
        outline: { linked: ["open"], amount: { change: "10" } },
      });
    });

    test("a row change sends the foreign key that was checked, and not what the agent typed", async () => {
      // With parseInt, an API would take these for customers 10 and 20.
      const id = await b.invoice();
      await b.commit("b.reassign", { id, to: "10e-1" });
      await b.commit("b.grant_all", { items: [{ key: "k", customer: " 20e-1" }] });
      expect([heard[0]?.url, await heard[1]?.text()]).toEqual([
        `https://handler.invalid/invoices/${id}/move?to=1`,
        '[{"key":"k","customer":"2"}]',
      ]);
    });

    test("spaces after a char(n) key do not make it another object to policy", async () => {
      await b.sql("insert into plans values ('pro', 'acme', 'pro')");
      const states = [];
      for (const plan of ["pro", "pro "]) {
        states.push((await b.propose("b.trial", { plan, days: 1 })).state);
      }
      expect(states).toEqual(["approved", "pending"]);
    });

    test("nothing is sent once a dependency's argument names another row", async () => {
      await b.sql("insert into plans values ('team', 'acme', 'team')");
      const proposal = await b.propose("b.subscribe", { plan: "team" });
      await b.sql("update plans set slug = 'old' where code = 'team'");
      await b.sql("insert into plans values ('other', 'globex', 'team')");
      await attempt(() => b.approve(proposal));
      expect([(await b.status(proposal)).state, heard]).toEqual(["conflict", []]);
    });

    test("drift in a referenced table refuses a call, and stops one that is approved", async () => {
      await b.sql("insert into plans values ('solo', 'acme', 'solo')");
      replies = [new Response(null, { status: 429 })];
      const view = await b.commit("b.trial", { plan: "solo", days: 20 });
      await b.sql("alter table plans rename column tenant_id to org");
      onTestFinished(
        async () => void (await b.sql("alter table plans rename column org to tenant_id")),
      );
      expect(await codeOf(b.propose("b.trial", { plan: "solo", days: 21 }))).toBe("DRIFT");
      await cronAfter(10);
      expect([view.state, (await b.status(view)).state, heard.length]).toEqual([
        "approved",
        "failed",
        1,
      ]);
    });

    test.each([
      ["update invoices set fee = 1 where id = $", "The row changed"],
      ["update invoices set version = 2 where id = $", "The row changed"],
      ["update customers set tenant_id = 'globex' where id = 1000 + $", "items.customer names"],
    ])("nothing is sent after: %s", async (statement, reason) => {
      const id = await b.invoice();
      await b.sql(`insert into customers (id, tenant_id) values (${1000 + id}, 'acme')`);
      replies = [new Response(null, { status: 429 })];
      const view = await b.commit("b.once", { id, items: [{ customer: 1000 + id, amount: 5 }] });
      await b.sql(statement.replace("$", String(id)));
      await cronAfter(10);
      const status = await b.status(view);
      expect([view.state, status.state, heard.length]).toEqual(["approved", "conflict", 1]);
      expect(status.reason).toContain(reason);
    });

    test.each([
      [204, "applied"],
      [409, "conflict"],
      [412, "conflict"],
      [404, "failed"],
      [422, "failed"],
      [307, "unknown"],
      [408, "unknown"],
      [503, "unknown"],
    ])("a %i is %s, and is not sent again", async (status, state) => {
      const view = await credit("b.once", new Response(null, { status }));
      await cronAfter(120);
      await attempt(() => b.as(DANA, "applyProposal", { id: view.proposal_id }));
      const now = await b.as(DANA, "getProposal", { id: view.proposal_id });
      expect([now.state, now.waits_for_me, heard.length]).toEqual([state, state === "unknown", 1]);
      expect(now.reason).toContain(String(status));
    });

    test.each([
      ["b.once", 401, "AMBIT_HANDLER_API_HEADERS"],
      ["b.enveloped", 403, "AMBIT_HANDLER_SECRET"],
    ])("%s waits after a %i, and names %s", async (name, status, setting) => {
      const view = await credit(
        name,
        new Response("No.", { status }),
        Response.json({ status: "applied" }),
      );
      expect(view).toMatchObject({ state: "approved", reason: expect.stringContaining(setting) });
      await cronAfter(10);
      expect((await b.status(view)).state).toBe("applied");
    });

    test("a 429's Retry-After is kept to", async () => {
      await credit(
        "b.once",
        new Response(null, { status: 429, headers: { "retry-after": "300" } }),
      );
      await cronAfter(200);
      expect(heard).toHaveLength(1);
      await cronAfter(101);
      expect(heard).toHaveLength(2);
    });

    test("an idempotent request is repeated through a 409 and a 401, under one key", async () => {
      const view = await credit(
        "b.keyed",
        lost,
        ...[409, 401].map((status) => new Response(null, { status })),
      );
      const states = [];
      for (let run = 0; run < 3; run++) {
        await cronAfter(100);
        states.push((await b.status(view)).state);
      }
      expect(states).toEqual(["unknown", "unknown", "applied"]);
      const keys = heard.map(({ headers }) => headers.get("idempotency-key"));
      expect(keys).toEqual(Array(4).fill(view.proposal_id));
    });

    test("its time runs from the first request, and then a person reconciles it", async () => {
      const { proposal_id: id } = await credit("b.keyed", lost, lost);
      await cronAfter(3600);
      await cronAfter(3560);
      const view = await b.as(DANA, "getProposal", { id });
      expect([view.state, view.may, heard.length]).toEqual(["unknown", ["reconcile"], 2]);
      const finding = { id, outcome: "applied", reason: "It is there." } as const;
      expect((await b.as(DANA, "reconcileProposal", finding)).state).toBe("applied");
    });

    test("an attempt that stalls before it sends is replaced, and can then no longer send", async () => {
      const proposal = await b.propose("b.once", { id: await b.invoice(), items });
      let isClaimed = false;
      b.traffic.intercept = async (request, run) => {
        if (
          isClaimed &&
          request.database === "ledger" &&
          /update/.test(request.statements.join())
        ) {
          b.reconnect();
          await cronAfter(61);
          await cronAfter(10);
          b.wait(-71);
        }
        const result = await run();
        if (request.database !== "read" || isClaimed) return result;
        const { intercept } = b.traffic;
        b.reconnect();
        isClaimed = (await b.status(proposal)).state === "applying";
        b.traffic.intercept = intercept;
        return result;
      };
      const { state, steps } = await b.approve(proposal);
      b.wait(71);
      expect([state, heard.length]).toEqual(["applied", 1]);
      expect(steps.map(({ action }) => action).join()).toBe(
        "proposed,approved,attempted,postponed,attempted,sending,settled",
      );
    });

    test.each([
      ["was not JSON", () => new Response("<html>")],
      ["larger than 1 MiB", () => new Response(`"${"x".repeat(1024 * 1024)}"`)],
      ["took more than 20 s", () => new Response(new ReadableStream())],
      ["did not hold number", () => Response.json({ credit: null })],
      ["was too large", () => Response.json({ credit: { number: "x".repeat(20_000) } })],
      ["more than 32 levels", () => new Response(`{"credit": {"number": ${nested(33)}}}`)],
      ["levels deep", () => new Response(`{"credit": {"number": ${nested(100_000)}}}`)],
      ["held a secret", () => Response.json({ credit: { number: { echo: TOKEN } } })],
    ])("a 200 is applied without a result, since: %s", async (reason, reply) => {
      const view = await credit("b.once", async () => {
        if (reason.includes("20 s")) setTimeout(() => timeLimit.abort(), 20);
        return reply();
      });
      expect([view.state, view.result]).toEqual(["applied", undefined]);
      expect(view.reason).toContain(reason);
    });

    test("however deep a reply is nested, its status settles it, and its shallow parts are kept", async () => {
      const reply = (start: string, status = 200) =>
        new Response(`${start}, "deep": ${nested(100_000)}}}`, { status });
      const views = [
        await credit("b.once", reply('{"credit": {"number": 7')),
        await credit("b.once", reply('{"error": {"code": 7', 422)),
        await credit("b.enveloped", reply('{"status": "applied", "result": {"n": 7')),
      ];
      expect(views).toMatchObject([
        { state: "applied", result: { number: 7 } },
        { state: "failed" },
        { state: "applied", result: { n: 7 }, reason: expect.stringContaining("levels deep") },
      ]);
    });

    let timeLimit: AbortController;
    beforeEach(() => {
      const timeout = AbortSignal.timeout.bind(AbortSignal);
      timeLimit = new AbortController();
      vi.spyOn(AbortSignal, "timeout").mockImplementation((ms) =>
        ms === 20_000 ? timeLimit.signal : timeout(ms),
      );
    });

    test("a refusal's words go to administrators alone, and without the secret that they echo", async () => {
      const echo = `{"error": "closed books", "got": "Bearer ${TOKEN.replace("/", "\\/")}", "url": "${encodeURIComponent(TOKEN)}"}`;
      const view = await credit("b.once", new Response(echo, { status: 422 }));
      const tenantAdmin = { ...person("tess"), adminRoles: [{ tenant: "acme", role: "lead" }] };
      const others = [
        view,
        await b.status(view),
        await b.as(tenantAdmin, "replayProposal", { id: view.proposal_id }),
        await b.ledger.select().from(events),
      ];
      expect(JSON.stringify(others)).not.toMatch(/closed books|0123456789abcdef/);
      expect((await b.show(view)).steps.at(-1)?.reply).toBe(
        '{"error":"closed books","got":"Bearer [secret]","url":"[secret]"}',
      );
    });

    test.each([
      [`{"authorization": "${TOKEN}"`, "not a JSON object"],
      [`{"authorization": "${TOKEN}\\nx: y"}`, "line break"],
      ['{"x-org": "globex"}', "sets x-org"],
    ])("the headers %s hold the request back", async (setting, reason) => {
      b.env.AMBIT_HANDLER_API_HEADERS = setting;
      const view = await credit("b.once");
      expect([view.state, heard]).toEqual(["approved", []]);
      expect(view.reason).toContain(reason);
      expect(view.reason).not.toContain(TOKEN);
      await b.as(ADMIN, "cancelProposal", { id: view.proposal_id });
    });

    test("a row change sends its approved value, and Ambit writes nothing itself", async () => {
      const id = await b.invoice();
      const { state } = await b.commit("b.patch", { id, fee: 1.5 });
      expect([state, heard[0]?.method, await heard[0]?.text()]).toEqual([
        "applied",
        "PATCH",
        '{"fee":1.50}',
      ]);
      expect(await b.read(id)).toEqual(["55.00", "1"]);
    });

    test("without REQUEST the envelope carries the arguments, and its handler gives a result", async () => {
      const view = await credit(
        "b.enveloped",
        Response.json({ status: "applied", result: { n: 7 } }),
      );
      expect(
        await verifyHandlerRequest(heard[0] as Request, SIGNING, b.services.now()),
      ).toMatchObject({
        operation: "call",
        arguments: { items: [{ customer: "1", amount: "5" }] },
        changes: [{ guard: { version: 1, fee: "55.00" } }],
      });
      expect((await b.status(view)).result).toEqual({ n: 7 });
    });

    test("an action without a row is fresh in a list", async () => {
      const { proposal_id } = await b.propose("b.page", { slug: "listed" });
      const { proposals } = await b.as(DANA, "listProposals", { search: "listed" });
      expect(proposals).toMatchObject([
        { proposal_id, row_count: 0, freshness: { status: "fresh" } },
      ]);
    });
  });
}
