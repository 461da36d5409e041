import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Teardown } from "../../cli/stack/teardown.ts";
import { type Client, compileContract, verifyHandlerRequest } from "../../index.ts";
import { type Restored, restoreRelease } from "./restore.ts";

/** One upgraded deployment, used from outside. The tests run in order: reads, and then changes. */
export function releaseSuite(release: string, engine: "postgres" | "mysql") {
  const teardown = new Teardown();
  let stack: Restored;
  let issued: Restored["issued"];
  let admin: Client;
  let lead: Client;
  let agent: ReturnType<Restored["agent"]>;
  const proposal = (name: string) => {
    const { id, digest } = issued.proposals[name];
    return { id, digest };
  };
  const stored = async (query: string) => (await stack.sql(query)).flat();
  const feeOf = (id: number) => `select fee, version from invoices where id = ${id}`;

  beforeAll(async () => {
    stack = await restoreRelease(release, engine, teardown);
    ({ issued } = stack);
    admin = stack.client(issued.sessions.admin);
    lead = stack.client(issued.sessions.lead);
    agent = stack.agent(issued.keys.member);
  });
  afterAll(() => teardown.run());

  describe("records", () => {
    test("the audit trail exports as it did", async () => {
      const lines = (await admin.exportActivity({})).text.split(/(?<=\n)/);
      const earlier = lines.slice(0, issued.audit.events).join("");
      expect(createHash("sha256").update(earlier).digest("hex")).toBe(issued.audit.export_sha256);
    });

    test("a contract's text and its JSON both compile to its digest", async () => {
      const digest = issued.digests.strict;
      const { text, contract } = await admin.getContract({ digest });
      expect(compileContract(text).digest).toBe(digest);
      expect(compileContract(JSON.stringify(contract)).digest).toBe(digest);
      expect((await admin.getModel({})).active?.digest).toBe(issued.digests.lenient);
    });

    test("every proposal has the state, digest, changes and receipt that it had", async () => {
      for (const { id, receipt, ...was } of Object.values<Restored["issued"]>(issued.proposals)) {
        expect(await admin.replayProposal({ id })).toMatchObject({
          ...was,
          ...(receipt && { receipt }),
        });
      }
    });

    test("a handler accepts the request that it was sent", async () => {
      const { headers, body } = issued.handler_request;
      const request = { headers: new Headers(headers), text: async () => body };
      const sentAt = new Date(issued.recorded_at);
      expect(await verifyHandlerRequest(request, stack.secrets.handler_secret, sentAt)).toEqual(
        JSON.parse(body),
      );
    });
  });

  describe("access", () => {
    test("people sign in with their passwords, unless they were disabled", async () => {
      const signIn = async (email: string, password = issued.password) =>
        (await stack.visit("/sign-in", { form: { email, password } })).status === 303;
      expect(await signIn("lead@example.com")).toBe(true);
      expect(await signIn("lead@example.com", "not the password")).toBe(false);
      expect(await signIn("disabled@example.com")).toBe(false);
    });

    test("sessions go on, with their roles", async () => {
      expect((await stack.visit("/", { cookie: issued.cookies.second })).status).toBe(200);
      expect(await stack.client(issued.sessions.member).whoAmI({})).toMatchObject({
        admin: false,
        roles: [{ tenant: "acme", role: "member" }],
      });
      await expect(stack.client(issued.sessions.disabled).whoAmI({})).rejects.toThrow(
        /NOT_ALLOWED/,
      );
    });

    test("keys work, unless they were revoked or paused", async () => {
      const statusOf = async (key: string) =>
        (await stack.agent(issued.keys[key]).post("tools/list")).status;
      const statuses = await Promise.all(["member", "globex", "revoked", "paused"].map(statusOf));
      expect(statuses).toEqual([200, 200, 401, 401]);
    });

    test("an OAuth client's token works, and refreshes", async () => {
      const { access_token, ...grant } = issued.oauth;
      const form = { grant_type: "refresh_token", ...grant };
      const renewed = await (await stack.visit("/oauth/token", { form })).json();
      for (const token of [access_token, Object(renewed).access_token]) {
        expect(await stack.agent(token).call("ask_invoice", { id: 1 })).toMatchObject({ ok: true });
      }
    });

    test("a setup link sets a password", async () => {
      const form = { password: issued.password, repeated: issued.password };
      expect((await stack.visit(issued.setup_link, { form })).status).toBe(303);
    });

    test("a view_url shows withheld values to the person who asked", async () => {
      const id = String(issued.view_url.split("/").at(-1));
      expect((await stack.client(issued.sessions.member).openView({ id })).rows).toEqual([
        [1, "alder@example.com"],
        [2, "birch@example.com"],
      ]);
    });
  });

  describe("reads", () => {
    test("a question one person away from an earlier answer is withheld", async () => {
      const where = [
        { field: "channel", op: "eq", value: "mail" },
        { field: "answered_on", op: "gte", value: "2026-03-02" },
      ];
      const measures = [{ fn: "sum", field: "score" }];
      expect(await agent.explore({ from: "answers", where, measures })).toMatchObject({
        rows: [],
        withheld: { groups: 1 },
      });
    });

    test("a protected question, asked again, does not show by how much a row has changed", async () => {
      await stack.sql("update answers set score = score + 1 where id = 2");
      const repeated = await agent.call("ask_survey");
      await stack.sql("update answers set score = score - 1 where id = 2");
      const unchanged = issued.survey.rows.filter(([channel]: unknown[]) => channel !== "mail");
      expect(repeated).toMatchObject({ rows: unchanged, withheld: { groups: 2 } });
    });

    test("saved plans and steps give the release's answers", async () => {
      for (const { tool, arguments: args, answer } of stack.answers) {
        expect.soft(await agent.call(tool, args), tool).toMatchObject(answer);
      }
    });

    test("a tenant that had spent two of its three queries has one left", async () => {
      const ask = () => stack.agent(issued.keys.globex).call("ask_invoice", { id: 15 });
      expect(await ask()).toMatchObject({ ok: true });
      expect(await ask()).toMatchObject({ code: "BUDGET_EXHAUSTED" });
    });
  });

  describe("changes", () => {
    test("cron settles the commit whose reply was lost, by its receipt", async () => {
      expect(await stack.cron()).toBe(true);
      expect((await admin.getProposal(proposal("reply_lost"))).state).toBe("applied");
      expect(await stored(feeOf(8))).toEqual(["29.00", "2"]);
    });

    test("an idempotency key still names its proposal", async () => {
      const call = { id: 2, fee: 21, idempotency_key: "only-once" };
      expect(await agent.call("change_fee", call)).toMatchObject({
        proposal_id: proposal("applied_update").id,
        state: "applied",
      });
    });

    test.each([
      ["open_update", feeOf(3), ["24.00", "2"]],
      ["open_time_guard", "select region from customers where id = 4", ["north"]],
      ["open_insert", "select tenant_id from credits where amount = 25", ["acme"]],
      ["open_delete", "select id from credits where id = 2", []],
      ["open_set", "select id from invoices where fee = 1 order by id", ["1", "5", "9", "13"]],
    ])("%s is approved and commits", async (name, query, expected) => {
      expect(await lead.approveProposal(proposal(name))).toMatchObject({ state: "applied" });
      expect(await stored(query)).toEqual(expected);
    });

    test("an earlier approval counts toward a quorum, and lets an operator apply", async () => {
      const { id, digest } = proposal("half_approved");
      const form = { action: "approve", digest };
      await stack.visit(`/r/${id}`, { form, cookie: issued.cookies.second });
      expect(await stored(feeOf(4))).toEqual(["26.00", "2"]);
      await lead.applyProposal({ id: proposal("approved").id });
      expect(await stored(feeOf(6))).toEqual(["27.00", "2"]);
    });

    test("a personal link approves its proposal", async () => {
      const form = { action: "approve", digest: proposal("linked").digest };
      await stack.visit(issued.personal_link, { form });
      expect(await stored(feeOf(7))).toEqual(["28.00", "2"]);
    });

    test.each([
      ["applied_update", feeOf(2), ["10.00", "3"]],
      ["applied_insert", "select id from credits where amount = 22", []],
      ["applied_delete", "select request, amount from credits where id = 1", ["first", "5.00"]],
    ])("%s is reverted", async (name, query, expected) => {
      const { proposal_id: id, digest } = await admin.revertProposal({ id: proposal(name).id });
      expect(await lead.approveProposal({ id, digest })).toMatchObject({ state: "applied" });
      expect(await stored(query)).toEqual(expected);
    });

    test("the pipeline's key rolls back to an earlier contract", async () => {
      const digest = issued.digests.strict;
      await stack.client(issued.keys.pipeline).activateContract({ digest });
      expect((await admin.getModel({})).active).toMatchObject({ digest, drift: [] });
    });
  });

  test("the unsent event arrives, and the chains verify through their old anchors", async () => {
    await vi.waitFor(() => admin.getActivity({ id: issued.audit.unsent }), { timeout: 60_000 });
    const { events, faults } = await admin.verifyActivity({});
    expect(events).toBeGreaterThan(issued.audit.events);
    expect(faults).toEqual([]);
    expect(await admin.checkAnchors({ anchors: issued.audit.anchors })).toEqual({ faults: [] });
  });
}
