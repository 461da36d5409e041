import { decodeJwt } from "jose";
import { afterAll, describe, expect, test } from "vitest";
import { DEMO } from "../../examples/billing/demo.ts";
import { generateRows } from "../../examples/billing/generate.ts";
import { compileContract } from "../../shared/contract/compiler/compile.ts";
import { startStack, WHOLE_DEMO } from "../support/stack.ts";

const stack = await startStack({ contract: WHOLE_DEMO, autoApply: true });
afterAll(stack.stop);
await stack.sql("insert into staff select id, 'sam', 'Sam', 'admin' from tenants");
await stack.sql("insert into staff values ('initech', 'kim', 'Kim', 'support')");
const agent = stack.agent("acme", "sam");

describe("the demo", () => {
  test("has a contract without a warning", () => {
    expect(compileContract(WHOLE_DEMO, { strict: true }).diagnostics).toEqual([]);
  });

  test("has the same amounts on any day, and nothing that happened in the future", () => {
    const [early, late] = ["2026-01-31T00:00:01Z", "2028-02-29T23:59:00Z"].map(
      (today) => generateRows(new Date(today)).get("payments") ?? [],
    );
    expect(early.map((row) => row.amount)).toEqual(late.map((row) => row.amount));
    expect(early.filter((row) => String(row.attempted_at) >= "2026-01-31")).toEqual([]);
    expect(late.some((row) => String(row.attempted_at).startsWith("2028-02-2"))).toBe(true);
  });

  test.each(["acme", "globex"])("answers its question for %s as SQL does", async (tenant) => {
    const { rows } = await stack.agent(tenant, "sam").explore(DEMO.plan);
    const gold = await stack.sql(`
      select c.name, count(*), sum(total) from invoices i join customers c on c.id = customer_id
      where i.tenant_id = '${tenant}' and i.status = 'overdue' group by 1 order by 3 desc limit 3`);
    expect(gold).toHaveLength(3);
    expect(rows.map((row) => row.map(String))).toEqual(gold);
  });

  test("answers it for an account manager from their own customers, and not for support", async () => {
    const { rows } = await stack.agent("acme", "manager-2").explore(DEMO.plan);
    const gold = await stack.sql(`
      select c.name, count(*), sum(total) from invoices i join customers c on c.id = customer_id
      where i.tenant_id = 'acme' and i.status = 'overdue' and c.id % 2 = 0 group by 1 order by 3 desc limit 3`);
    expect(rows.map((row) => row.map(String))).toEqual(gold);
    expect((await stack.agent("acme", "support-1").explore(DEMO.plan)).ok).toBe(false);
  });

  test("lets an administrator ask as a principal, with a role, or with every role", async () => {
    const admin = await stack.admin();
    const plan = { from: "customers", measures: [{ fn: "max", field: "seats" }, { fn: "count" }] };
    const countAs = async (who) =>
      (await admin.runPlan({ plan, tenant: "acme", ...who })).rows[0]?.[1];
    expect(await countAs({})).toBe(80);
    expect(await countAs({ principal: "manager-1" })).toBe(40);
    await expect(countAs({ roles: ["support"] })).rejects.toThrow(/seats/);
    await expect(countAs({ roles: ["Admin"] })).rejects.toThrow(/no role "Admin"/);
    await expect(countAs({ bindings: { region: "x" } })).rejects.toThrow(/binds no "region"/);
    await expect(countAs({ principal: "stranger" })).rejects.toThrow(/no role in the tenant/);
    const sqlAs = async (roles) => (await admin.explainPlan({ plan, roles })).sql;
    expect(await sqlAs(["account_manager"])).toContain("assignments");
    expect(await sqlAs(undefined)).not.toContain("assignments");
  });

  test("gives survey scores only as totals", async () => {
    const measures = [{ fn: "avg", field: "score" }];
    expect((await agent.explore({ from: "survey_answers", measures })).rows).toHaveLength(1);
    const rows = await agent.explore({ from: "survey_answers", select: ["score"] });
    expect(rows.code).toBe("NOT_ALLOWED");
  });

  test("applies a small credit by policy, and leaves a large one to a person", async () => {
    const credit = (amount) =>
      agent.call("billing_propose_credit", { customer_id: 1, amount, reason: "Late reply" });
    expect((await credit(20)).state).toBe("applied");
    expect((await credit(200)).state).toBe("pending");
    const granted = await stack.sql("select amount from credits where reason = 'Late reply'");
    expect(granted).toEqual([["20.00"]]);
  });

  test("waives every late fee of one tenant as a set", async () => {
    const owing = () =>
      stack.sql(`select distinct tenant_id from invoices
        where status = 'overdue' and late_fee > 0 order by 1`);
    const amnesty = { reason: "Our outage" };
    const proposal = await stack
      .agent("globex", "sam")
      .call("billing_propose_late_fee_amnesty", amnesty);
    expect(proposal.changes.length).toBeGreaterThan(1);
    expect((await stack.approve(proposal.proposal_id)).state).toBe("applied");
    expect((await owing()).flat()).toEqual(["acme", "initech"]);
    expect((await agent.call("billing_propose_late_fee_amnesty", amnesty)).state).toBe("pending");
  });

  test("can take back a change of seats", async () => {
    const seats = () => stack.sql("select seats from customers where id = 1");
    const before = await seats();
    const change = await agent.call("billing_propose_seat_change", { customer_id: 1, seats: 499 });
    await stack.approve(change.proposal_id);
    expect(await seats()).toEqual([["499"]]);
    const undo = await (await stack.admin()).revertProposal({ id: change.proposal_id });
    await stack.approve(undo.proposal_id);
    expect(await seats()).toEqual(before);
  });
});

describe("the command line of a local stack", () => {
  test("acts as the named person with the named roles, and no others", async () => {
    const waiver = { invoice_id: "INV-1001", reason: "Goodwill" };
    const { proposal_id } = await agent.call("billing_propose_late_fee_waiver", waiver);
    const approve = async (...as) =>
      (await stack.cli("proposals", "approve", proposal_id, ...as)).status;
    const fee = () => stack.sql("select late_fee from invoices where id = 'INV-1001'");

    expect(await approve("--as", "dana", "--role", "clerk")).toBe(1);
    expect(await approve("--as", "sam", "--role", "billing_lead")).toBe(1);
    expect(await fee()).toEqual([["55.00"]]);
    expect(await approve("--as", "dana", "--role", "billing_lead")).toBe(0);
    expect(await fee()).toEqual([["0.00"]]);
  });

  test("prints a token and nothing else, with the claims and scopes asked for", async () => {
    const who = ["--tenant", "initech", "--principal", "kim"];
    const { stdout } = await stack.cli(
      "token",
      ...who,
      "--claim",
      "team=a=b",
      "--scope",
      "ambit.read",
    );
    expect(stdout).toMatch(/^[\w-]+\.[\w-]+\.[\w-]+\n$/);
    expect(decodeJwt(stdout.trim())).toMatchObject({
      tenant_id: "initech",
      sub: "kim",
      team: "a=b",
    });
    const { tools } = await stack.agentWith(stdout.trim()).rpc("tools/list");
    expect(tools.map(({ name }) => name)).toContain("explore_data");
    expect(tools.map(({ name }) => name)).not.toContain("billing_propose_credit");
  });
});
