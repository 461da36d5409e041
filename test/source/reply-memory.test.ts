import { afterEach, beforeEach, expect, test, vi } from "vitest";
import {
  keepingTurn,
  replyCounter,
  roomFor,
  sharingMemory,
} from "../../shared/database/reply-memory.ts";

const KB = 1024;

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A call whose reply arrives in these chunks, and which then holds it until `end`. */
function call(tenant: string, chunks: number[], waitMs = 60_000) {
  const state = { tenant, isRead: false, failure: undefined, end: () => {} };
  const ended = new Promise<void>((resolve) => (state.end = resolve));
  sharingMemory({ tenant, waitMs }, async () => {
    const count = replyCounter();
    for (const bytes of chunks) await count(bytes);
    state.isRead = true;
    await ended;
    state.isRead = false;
  }).catch((error) => (state.failure = error.failure));
  return state;
}

const LARGE = [100 * KB, 9000 * KB];
const settled = () => vi.advanceTimersByTimeAsync(0);

test("large replies are read one at a time, all of them, and no tenant waits behind another's queue", async () => {
  const calls = [...Array(30).fill("loud"), "quiet", "other"].map((name) => call(name, LARGE));
  const order = [];
  for (const _ of calls) {
    await settled();
    const reading = calls.filter(({ isRead }) => isRead);
    expect(reading).toHaveLength(1);
    order.push(reading[0].tenant);
    reading[0].end();
  }
  await settled();
  expect(order.slice(0, 10)).toEqual(expect.arrayContaining(["quiet", "other"]));
});

test("a small reply never waits, and a large one that waits too long is refused", async () => {
  const holder = call("a", LARGE);
  const waiting = Array.from({ length: 12 }, () => call("a", LARGE, 1000));
  const small = call("b", [64 * KB]);
  await settled();
  expect(small.isRead).toBe(true);
  await vi.advanceTimersByTimeAsync(1000);
  expect(waiting.map(({ failure }) => failure)).toEqual(Array(12).fill("busy"));
  for (const each of [holder, small]) each.end();
  await settled();
});

test("a short reply that grows when it is decoded waits as a long one does", async () => {
  const holder = call("a", LARGE);
  const grow = (bytes: number) =>
    sharingMemory({ tenant: "b", waitMs: 1000 }, async () => {
      await replyCounter()(KB);
      await roomFor(bytes);
    }).catch(({ failure }) => failure);
  await settled();
  const outcomes = Promise.all([grow(64 * KB), grow(4000 * KB)]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await outcomes).toEqual([undefined, "busy"]);
  holder.end();
  await settled();
});

const answer = (tenant: string, bytes: number) =>
  keepingTurn(() => sharingMemory({ tenant, waitMs: 1000 }, async () => replyCounter()(bytes)));

test("one tenant's unsent answers leave a turn for the others", async () => {
  const unsent = await Promise.all([answer("slow", 100 * KB), answer("slow", 100 * KB)]);
  const [third, other] = [call("slow", [100 * KB]), call("other", LARGE)];
  await settled();
  expect([third.isRead, other.isRead]).toEqual([false, true]);
  for (const { onSent } of unsent) onSent();
  await settled();
  expect(third.isRead).toBe(true);
  for (const each of [third, other]) each.end();
  await settled();
});

test("three large answers may be unsent, and a fourth waits for one of them", async () => {
  const unsent = await Promise.all(["a", "a", "c"].map((tenant) => answer(tenant, 9000 * KB)));
  expect((await answer("a", KB)).onSent).toBeUndefined();
  const fourth = call("b", LARGE);
  await settled();
  expect(fourth.isRead).toBe(false);
  unsent[0].onSent();
  await settled();
  expect(fourth.isRead).toBe(true);
  for (const { onSent } of unsent) onSent();
  fourth.end();
  await settled();
});

test("the turn of a request that never ends lapses", async () => {
  const [lost, next] = [call("a", LARGE), call("b", LARGE)];
  await settled();
  expect([lost.isRead, next.isRead]).toEqual([true, false]);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(next.isRead).toBe(true);
  for (const each of [lost, next]) each.end();
  await settled();
});
