import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test, vi } from "vitest";
import { verifyChains } from "../../shared/ledger/chains.ts";
import { recordEvent } from "../../shared/ledger/events.ts";
import { scratchFolder } from "../support/cli.ts";
import { DEMO_CONTRACT, startStack } from "../support/stack.ts";
import { eventAt } from "./events.ts";

const OUTAGE_MS = Number(process.env.AMBIT_OUTAGE_MS ?? 6000);
const COUNT = { from: "invoices", measures: [{ fn: "count" }] };
const ROOMY = "QUERIES 1000000 RATE PER MINUTE 1000000";
const contract = `${DEMO_CONTRACT.replace(/^CREATE BUDGET[\s\S]*?^END/m, "")}
CREATE BUDGET
  PER PRINCIPAL ${ROOMY}
  PER TENANT ${ROOMY}
END`;

const stack = await startStack({ engine: "postgres", contract });
const admin = await stack.admin();
afterAll(stack.stop);

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

async function exported(filter) {
  const events = [];
  let cursor: string | undefined;
  do {
    const part = await admin.exportActivity({ ...filter, cursor });
    events.push(
      ...part.text
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line).event),
    );
    cursor = part.cursor;
  } while (cursor);
  return events;
}

async function json(...words) {
  const { status, stdout } = await stack.cli(...words, "--json");
  return { status, ...JSON.parse(stdout) };
}

test("with the ledger down reads go on, and afterwards it holds each event once", async () => {
  const { traffic } = stack.database;
  const agent = stack.agent("acme", "steady");
  const answers = [await agent.explore(COUNT)];

  // The first batch is stored, but its reply is lost, so that it has to be sent again.
  let isFirstBatch = true;
  traffic.intercept = async (request, run) => {
    if (request.database !== "ledger") return run();
    if (isFirstBatch && JSON.stringify(request).includes("json_to_recordset")) {
      isFirstBatch = false;
      await run();
    }
    throw new Error("down");
  };
  const until = Date.now() + OUTAGE_MS;
  while (Date.now() < until) {
    answers.push(...(await Promise.all(Array.from({ length: 8 }, () => agent.explore(COUNT)))));
    await sleep(20);
  }
  expect(answers.filter(({ ok }) => !ok)).toEqual([]);
  expect(isFirstBatch).toBe(false);

  await stack.restart();
  traffic.intercept = undefined;
  const asked = answers.map((answer) => answer.evidence_id).sort();
  await eventually(async () => {
    expect((await exported({ actor: "steady" })).map(({ id }) => id).sort()).toEqual(asked);
  });
  expect((await admin.verifyActivity({})).faults).toEqual([]);
}, 300_000);

test("decisions that are recorded side by side form one unbroken chain", async () => {
  const decide = () => recordEvent(stack.ledger, eventAt(1, { kind: "test.raced", tenant: "new" }));
  await Promise.all(Array.from({ length: 40 }, decide));
  expect(await exported({ kind: "test.raced" })).toHaveLength(40);
  expect((await verifyChains(stack.ledger)).faults).toEqual([]);
});

test("an override reaches one tenant alone, and its spending outlasts a restart", async () => {
  const set = await json("budgets", "set", "--tenant", "globex", "--queries", "3");
  expect(set.limits.tenant.queries).toBe(3);
  await stack.restart();
  const calls = Array.from({ length: 20 }, () => stack.agent("globex").explore(COUNT));
  expect((await Promise.all(calls)).filter(({ ok }) => ok)).toHaveLength(3);

  await stack.restart();
  expect((await stack.agent("globex", "other").explore(COUNT)).code).toBe("BUDGET_EXHAUSTED");
  expect((await stack.agent("globex").call("describe_data")).ok).toBe(true);
  expect((await stack.agent("initech").explore(COUNT)).ok).toBe(true);

  await eventually(async () => {
    const { used } = await admin.getBudget({ tenant: "globex" });
    expect(used).toMatchObject({ calls: 22, refusals: 18, queries: 3, cells: 3 });
  });
  const { stdout } = await stack.cli("budgets", "show", "--tenant", "globex");
  expect(stdout).toContain("3 / 3");
  expect(stdout).toContain("Alert for globex");
  expect((await stack.cli("budgets", "set", "--tenant", "globex", "--cells", "1e3")).status).toBe(
    2,
  );
});

test("an event holds the plan and the trace, but no literal or value, and prints as text", async () => {
  const where = [{ field: "id", op: "eq", value: "INV-1001" }];
  const trace = { question: "=cmd()\u001b[2J", thread_id: "t9" };
  const plan = { from: "invoices", select: ["late_fee"], where, trace };
  const { evidence_id, rows } = await stack.agent("acme").explore(plan);
  expect(rows).toEqual([["55.00"]]);
  await eventually(() => admin.getActivity({ id: evidence_id }));

  const { stdout } = await stack.cli("activity", "show", evidence_id);
  expect(stdout).toContain("late_fee");
  for (const unwanted of ["INV-1001", '"55.00"', "\u001b"]) expect(stdout).not.toContain(unwanted);
  expect((await stack.cli("activity", "list", "--thread", "t9")).stdout).toContain(evidence_id);
  const csv = await stack.cli("activity", "export", "--format", "csv", "--thread", "t9");
  expect(csv.stdout.split("\r\n")).toHaveLength(3);
  expect(csv.stdout).toContain(`"'=cmd()`);
});

test("verify passes after a prune, keeps anchors, and exits 1 on a removed event", async () => {
  const file = join(scratchFolder(), "anchors.json");
  expect((await json("activity", "prune", "--before", "2026-03-02")).events).toBe(40);
  expect(await json("activity", "verify", "--anchors", file)).toMatchObject({
    status: 0,
    ok: true,
  });
  const saved = `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`;
  writeFileSync(file, saved);

  await stack.sql(`delete from ambit_ledger.events where chain = 'acts:deployment';
    delete from ambit_ledger.chains where chain = 'acts:deployment'`);
  const failed = await json("activity", "verify", "--anchors", file);
  // The prune's own event went with that chain, so nothing accounts for the pruned one either.
  const faults = [
    { fault: expect.stringContaining("no prune on record") },
    { chain: "acts:deployment", fault: expect.stringContaining("cut or rewritten") },
  ];
  expect(failed).toMatchObject({ status: 1, faults });
  expect(readFileSync(file, "utf8")).toBe(saved);
});
