import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { refusal } from "../../shared/base/errors.ts";
import { LedgerCopy } from "../../workers/mcp/ledger-copy.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());

function ledger() {
  const copy = new LedgerCopy<number>();
  const state = { loads: 0, down: false };
  const load = async () =>
    state.down ? refusal("UNAVAILABLE", "", "") : { ok: true as const, value: ++state.loads };
  return { state, get: () => copy.get(load, () => {}) };
}

test("parallel requests share one load, and the copy is replaced after five seconds", async () => {
  const { get } = ledger();
  expect(await Promise.all([get(), get(), get()])).toEqual([1, 1, 1]);
  vi.advanceTimersByTime(4999);
  expect(await get()).toBe(1);
  vi.advanceTimersByTime(1);
  expect(await get()).toBe(2);
});

test("with the ledger down, the last copy serves for ten minutes and no longer", async () => {
  const { get, state } = ledger();
  await get();
  state.down = true;
  vi.advanceTimersByTime(599_999);
  expect(await get()).toBe(1);
  vi.advanceTimersByTime(1);
  await expect(get()).rejects.toThrow("UNAVAILABLE");
  state.down = false;
  expect(await get()).toBe(2);
});
