// The audit trail at a million events, on a real Postgres through the Neon driver and the gateway.
import { expect, test } from "vitest";
import { operations } from "../shared/api/operations/index.ts";
import { chainHash, eventText, NO_HASH } from "../shared/audit/chain.ts";
import { appendBatch } from "../shared/ledger/events.ts";
import { DAY_ONE, eventAt } from "../test/audit/events.ts";
import { createLedger } from "../test/support/databases.ts";
import { activityHandlers } from "../workers/approval/api/handlers/activity.ts";
import { budgetHandlers } from "../workers/approval/api/handlers/budget.ts";
import { timed } from "./timing.js";

const EVENTS = Number(process.env.AMBIT_EVENTS ?? 1_000_000);
const TENANTS = 20;
const HOURS = 30 * 24;
const BATCH = 500;

function callAt(number, tenant) {
  const call = {
    tool: "explore_data",
    plan: { from: "invoices", measures: [{ fn: "sum", field: "total" }] },
    words: "The sum of total over invoices",
    trace: { thread_id: `thread ${number >> 3}`, question: `What is owed, ${number}?` },
    rows: 1,
    spent: { queries: 1, cells: 1 },
  };
  return eventAt((number / EVENTS) * HOURS, { tenant: `tenant ${tenant}`, call });
}

async function fill(ledger) {
  const heads = Array.from({ length: TENANTS }, () => ({ sequence: 0, hash: NO_HASH }));
  for (let first = 0; first < EVENTS; first += BATCH) {
    const tenant = (first / BATCH) % TENANTS;
    const entries = Array.from({ length: BATCH }, (_, index) => {
      const { sequence, hash: previous } = heads[tenant];
      const event = eventText(callAt(first + index, tenant));
      heads[tenant] = { sequence: sequence + 1, previous, hash: chainHash(previous, event), event };
      return heads[tenant];
    });
    await appendBatch(ledger, { chain: `calls:${tenant}`, entries });
  }
}

test("a million events", async ({ onTestFinished }) => {
  const { ledger, sql, close } = await createLedger("postgres");
  onTestFinished(close);
  const services = { ledger, env: {}, now: () => new Date(DAY_ONE + HOURS * 3_600_000) };
  const call = { services, person: { id: "us_1", name: "Ada", admin: true } };
  const handlers = { ...activityHandlers, ...budgetHandlers };
  const perform = (name, input = {}) => handlers[name](operations[name].input.parse(input), call);
  const report = async (what, work) => console.log(`${what}: ${Math.round(await timed(work))} ms`);

  async function allParts(name, input) {
    let [events, part] = [0, undefined];
    do {
      part = await (part?.more
        ? perform("continuePrune", part)
        : perform(name, { ...input, cursor: part?.cursor }));
      expect(part.faults ?? []).toEqual([]);
      events += part.events;
    } while (part.cursor ?? part.more);
    return events;
  }

  await report("append", () => fill(ledger));
  await sql("analyze");
  const filters = [{}, { tenant: "tenant 3" }, { thread: "thread 9" }, { until: "2026-03-05" }];
  for (const filter of [...filters, { outcome: "refused" }, { search: "nowhere" }]) {
    await report(`list ${JSON.stringify(filter)}`, () => perform("listActivity", filter));
  }
  const [{ event }] = (await perform("listActivity")).events;
  await report("show", () => perform("getActivity", { id: event.id }));
  await report("budgets", () => perform("listBudgets"));
  await report("30 days of a tenant", () => perform("getBudget", { tenant: "tenant 3", days: 30 }));
  await report("verify", async () => expect(await allParts("verifyActivity")).toBe(EVENTS));
  await report("export", async () => expect(await allParts("exportActivity")).toBe(EVENTS));
  await report("prune half", () => allParts("pruneActivity", { before: "2026-03-16" }));
  await report("verify the rest", () => allParts("verifyActivity"));
});
