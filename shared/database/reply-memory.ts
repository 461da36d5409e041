import { AsyncLocalStorage } from "node:async_hooks";
import { Turns } from "../base/turns.ts";
import { MAX_REPLY_BYTES, SourceError } from "./source.ts";

/*
 * All the requests of an isolate share its 128 MB, and a reply takes several times its size once it
 * is decoded. So a reply that grows past a size is read no further until it has a turn for that
 * size, which it keeps until its answer is made. Meanwhile the rest of it stays in the network.
 * Turns are taken in one order, and the holder of the last waits for none, so nothing deadlocks.
 */

const LEASE_MS = 10_000;

/** A slow client holds one of these, so a tenant never has them all. */
const MEDIUM = { above: 64 * 1024, turns: new Turns({ inAll: 3, perTenant: 2 }, LEASE_MS) };
const LARGE = { above: 512 * 1024, turns: new Turns({ inAll: 1, perTenant: 1 }, LEASE_MS) };
const SIZES = [MEDIUM, LARGE];

interface Call {
  tenant: string;
  /** How long a reply may wait for its turns. */
  waitMs: number;
  /** When the latest reply's wait must end. */
  deadlineMs?: number;
  hasTurn?: boolean;
  isOver?: boolean;
}

/** A request, with those of its calls that are over and still have a turn. */
interface Sender {
  calls: Call[];
  isOver?: boolean;
}

const calls = new AsyncLocalStorage<Call>();
const senders = new AsyncLocalStorage<Sender>();

/** Runs one call, which reads its replies one after another. */
export async function sharingMemory<T>(given: Call, work: () => Promise<T>): Promise<T> {
  const call = { ...given };
  try {
    return await calls.run(call, work);
  } finally {
    call.isOver = true;
    const sender = senders.getStore();
    if (call.hasTurn && sender && !sender.isOver) {
      LARGE.turns.release(call);
      sender.calls.push(call);
    } else {
      release(call);
    }
  }
}

/**
 * Makes the response to a request of one call. An answer takes memory until it is sent, so if the
 * call had a turn, it keeps that of the smaller size until `onSent` is called.
 */
export async function keepingTurn<T>(
  respond: () => Promise<T>,
): Promise<{ response: T; onSent?: () => void }> {
  const sender: Sender = { calls: [] };
  const onSent = (): void => sender.calls.forEach(release);
  try {
    const response = await senders.run(sender, respond);
    return sender.calls.length > 0 ? { response, onSent } : { response };
  } catch (error) {
    onSent();
    throw error;
  } finally {
    sender.isOver = true;
  }
}

/** Says that the present call has let go of the replies that it has read. */
export function forgetReplies(): void {
  const call = calls.getStore();
  if (call) release(call);
}

/** Waits for the turns of a reply of this size, for a reply that grows when it is decoded. */
export async function roomFor(bytes: number): Promise<void> {
  const call = calls.getStore();
  const sizes = SIZES.filter(({ above }) => above < bytes);
  if (call) await waitFor(sizes, call);
}

/**
 * Makes the counter of one reply's bytes. That throws if the reply is too large, and returns a
 * promise if reading must pause for it.
 */
export function replyCounter(): (bytes: number) => Promise<void> | undefined {
  const call = calls.getStore();
  if (call) call.deadlineMs = Date.now() + call.waitMs;
  let total = 0;
  return (bytes) => {
    const passed = SIZES.filter(({ above }) => total <= above && above < total + bytes);
    total += bytes;
    if (total > MAX_REPLY_BYTES) throw new SourceError("too_large");
    return call && passed.length > 0 ? waitFor(passed, call) : undefined;
  };
}

async function waitFor(sizes: typeof SIZES, call: Call): Promise<void> {
  for (const { turns } of sizes) {
    if (!(await turns.take(call, call.tenant, call.deadlineMs ?? 0))) throw new SourceError("busy");
    call.hasTurn = true;
    // A request can time out while its reply waits.
    if (call.isOver) return release(call);
  }
}

function release(call: Call): void {
  call.hasTurn = false;
  for (const { turns } of SIZES) turns.release(call);
}
