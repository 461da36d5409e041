import { setTimeout as sleep } from "node:timers/promises";
import { eq } from "drizzle-orm";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { type Mail, openMailbox } from "../../cli/stack/mailbox.ts";
import { refusal } from "../../shared/base/errors.ts";
import { activations } from "../../shared/ledger/tables/contracts.ts";
import { notices } from "../../shared/ledger/tables/notices.ts";
import { proposals } from "../../shared/ledger/tables/proposals.ts";
import { openBoundary } from "../../shared/source/place.ts";
import { activeAuthority } from "../../workers/approval/contracts/authority.ts";
import { runDueWork } from "../../workers/approval/cron.ts";
import { tenantRules } from "../../workers/mcp/authority.ts";
import { proposalStatus } from "../../workers/mcp/tools/proposal-status.ts";
import { startStack } from "../support/stack.ts";

// The Workers' modules remember when they last checked, by a clock that these tests move.
vi.hoisted(() => vi.resetModules());
afterAll(() => vi.resetModules());

const MINUTE_MS = 60_000;
const SOON = { timeout: 40_000, interval: 200 };

const mails: Mail[] = [];
const mailbox = await openMailbox((mail) => void mails.push(mail));
const stack = await startStack({
  scheduler: true,
  mailbox,
  variables: { AMBIT_MAIL_FROM: "notices@vendor.example", AMBIT_LOCATION_HINT: "weur" },
});
afterAll(async () => {
  await stack.stop();
  mailbox.close();
});
afterEach(() => {
  vi.useRealTimers();
  stack.database.traffic.intercept = undefined;
});

const { ledger, database } = stack;
const agent = stack.agent("acme");
const customers = (await stack.sql("select id from customers where tenant_id = 'acme'")).flat();
const propose = async () => {
  const args = { customer_id: Number(customers.pop()), seats: 487 };
  return (await agent.call("billing_propose_seat_change", args)).proposal_id;
};
const change = (id, values) => ledger.update(proposals).set(values).where(eq(proposals.id, id));
const stateOf = async (id) =>
  (await ledger.select().from(proposals).where(eq(proposals.id, id)))[0].state;

test("with no cron, a lost commit is settled and a proposal expired; then no statement is sent", async () => {
  await stack.reviewerLogin("acme");
  const [waiting, lost] = [await propose(), await propose()];
  const expiresAt = new Date(Date.now() + 7000);
  await change(waiting, {
    createdAt: new Date(Date.now() - MINUTE_MS),
    expiresAt,
    dueAt: expiresAt,
  });

  let isCut = false;
  database.traffic.intercept = async (request, run) => {
    if (isCut && request.database === "write") throw new Error("dropped");
    const reply = await run();
    isCut ||=
      request.database === "write" && request.statements.some((s) => /^update /.test(s.trim()));
    if (isCut && request.database === "write") throw new Error("dropped");
    return reply;
  };
  expect((await stack.approve(lost)).state).toBe("unknown");
  database.traffic.intercept = undefined;

  await expect.poll(() => stateOf(lost), SOON).toBe("applied");
  await expect.poll(() => stateOf(waiting), SOON).toBe("expired");
  expect(mails.filter(({ subject }) => subject.includes("unknown"))).toEqual([]);

  // The scheduler looks once more after its last change. Polling at any of its rates would show.
  const statementsInAWhile = async () => {
    database.traffic.requests = [];
    await sleep(5500);
    return database.traffic.requests.flatMap(({ statements }) => statements).length;
  };
  await expect.poll(statementsInAWhile, SOON).toBe(0);
  expect(await runDueWork(stack.variables().approval)).toBeUndefined();
});

test("the next run is at the end of a notice's hold, at its retry, at the reminder, and at expiry", async () => {
  let isUp = false;
  const send = async (mail) => (isUp ? mails.push(mail) : Promise.reject(new Error("down")));
  const env = { ...stack.variables().approval, EMAIL: { send } };
  vi.spyOn(console, "warn").mockReturnValue();
  const id = await propose();
  const [{ createdAt, expiresAt }] = await ledger
    .select()
    .from(proposals)
    .where(eq(proposals.id, id));
  vi.useFakeTimers({ toFake: ["Date"] });
  const runAt = (time) => {
    vi.setSystemTime(time);
    return runDueWork(env);
  };

  const held = await runAt(createdAt);
  expect(held - createdAt).toBe(20_000);
  const retry = await runAt(held);
  expect(retry - held).toBe(50_000);
  isUp = true;
  mails.length = 0;
  const reminder = await runAt(retry);
  expect(mails).not.toEqual([]);
  expect(expiresAt - reminder).toBe(Math.min(12 * 60 * MINUTE_MS, (expiresAt - createdAt) / 4));
  mails.length = 0;
  expect(await runAt(await runAt(reminder))).toEqual(expiresAt);
  expect(mails).not.toEqual([]);
  expect(await runAt(expiresAt)).toBeUndefined();
  expect(await stateOf(id)).toBe("expired");
  await ledger.delete(notices);
});

test("a run that cannot reach the ledger is repeated in a minute", async () => {
  vi.spyOn(console, "error").mockReturnValue();
  vi.useFakeTimers({ toFake: ["Date"] });
  database.traffic.intercept = () => Promise.reject(new Error("dropped"));
  expect((await runDueWork(stack.variables().approval)) - Date.now()).toBe(MINUTE_MS);
});

test("the calls of one request that wait for a decision poll ten times between them", async () => {
  vi.stubGlobal("scheduler", { wait: async (ms) => void vi.advanceTimersByTime(ms) });
  vi.useFakeTimers({ toFake: ["Date"] });
  const proposalState = vi.fn(async () => ({ ok: true, value: { state: "pending" } }));
  const wait = (requestId) =>
    proposalStatus([]).run(
      { proposal_id: "pr_1", wait_seconds: 25 },
      { requestId, env: { APPROVAL: { proposalState } }, meter: { finish() {} } },
    );
  const startedAt = Date.now();
  await wait("alone");
  expect([proposalState.mock.calls.length, Date.now() - startedAt]).toEqual([11, 25_000]);
  proposalState.mockClear();
  await Promise.all(["batch", "batch", "batch"].map(wait));
  expect(proposalState.mock.calls.length).toBeLessThanOrEqual(13);
});

describe("after a quiet time", () => {
  const seats = { from: "customers", measures: [{ fn: "sum", field: "seats" }] };
  const retype = (type) => stack.sql(`alter table customers alter seats type ${type}`);

  test("an isolate checks the lock itself, even while the ledger is down", async () => {
    const { id, modelId, digest, model } = await activeAuthority({ ledger });
    const definition = { contract: model.contract, lock: model.lock };
    const active = { id, modelId, digest, definition, drift: [], places: new Map() };
    let answer = { ok: true, value: { active: { ...active, checkedAtMs: Date.now() } } };
    const env = { ...stack.variables().mcp, APPROVAL: { authority: async () => answer } };
    vi.useFakeTimers({ toFake: ["Date"] });
    const callAfter = async (ms) => {
      vi.advanceTimersByTime(ms);
      database.traffic.requests = [];
      const from = { tenant: "acme", credential: "", requestId: "" };
      const calls = [1, 2, 3].map(() => tenantRules(env, () => {}, from));
      const [{ authority }] = await Promise.all(calls);
      const checks = database.traffic.requests.filter((r) => r.database === "read").length;
      return { ...authority, checks };
    };

    expect(await callAfter(0)).toMatchObject({ checks: 0, drift: [] });
    expect(await callAfter(29_000)).toMatchObject({ checks: 0 });
    answer = refusal("UNAVAILABLE", "", "");
    await retype("real");
    expect(await callAfter(30_000)).toMatchObject({ checks: 1, drift: [{ column: "seats" }] });
    expect(await callAfter(1000)).toMatchObject({ checks: 0, drift: [{ column: "seats" }] });

    await retype("bigint");
    database.traffic.intercept = () => Promise.reject(new Error("dropped"));
    const [boundary] = model.boundaries.values();
    const { places } = await callAfter(30_000);
    expect(() => openBoundary(env, places, boundary)).toThrow("SOURCE_UNAVAILABLE");

    database.traffic.intercept = undefined;
    const back = await callAfter(0);
    expect(back).toMatchObject({ checks: 1, drift: [] });
    expect(JSON.stringify(back.model.lock)).toContain('"widenedFrom":"integer"');
    expect(openBoundary(env, back.places, boundary).engine).toBe("postgres");
  });

  test("the very first call or view is refused for drift, and the ledger hears of it", async () => {
    await retype("integer");
    const plan = { from: "customers", select: ["seats", "billing_email"], limit: 1 };
    const view = { id: (await stack.agent("acme", "dana").explore(plan)).view_url.split("/v/")[1] };
    const dana = await stack.reviewer({ tenant: "acme", name: "dana" });
    await retype("smallint");
    await ledger.update(activations).set({ driftCheckedAt: new Date(Date.now() - MINUTE_MS) });
    await stack.restart();
    await expect(dana.openView(view)).rejects.toThrow("The column seats has changed");
    expect(await agent.explore(seats)).toMatchObject({ code: "DRIFT", source_queried: false });
    const known = async () => (await activeAuthority({ ledger })).drift;
    await expect.poll(known, SOON).toMatchObject([{ column: "seats" }]);
  });
});
