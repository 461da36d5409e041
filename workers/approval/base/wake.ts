import { logFault } from "../../../shared/base/log.ts";
import { type LocationSettings, located } from "../../../shared/base/object-location.ts";
import { within } from "../../../shared/base/within.ts";

/** Allows for the difference between this machine's clock and the scheduler's. */
const CLOCK_MARGIN_MS = 1000;
const PATIENCE_MS = 2000;

export interface SchedulerCalls extends Rpc.DurableObjectBranded {
  /** Asks for a run by this time, or without one in a few seconds. Returns when the next run starts. */
  wake(byMs?: number): Promise<number>;
}

export interface SchedulerEnv extends LocationSettings {
  /** Without it, all work waits for cron. */
  SCHEDULER?: DurableObjectNamespace<SchedulerCalls>;
}

/** The start of a run that is booked. It will see any earlier write, so such a write need not ask again. */
let nextRunMs = 0;

/** Tells the scheduler that the ledger holds work. It never fails, since cron finds the work too. */
export async function wake(env: SchedulerEnv, by?: Date): Promise<void> {
  if (!env.SCHEDULER || (!by && Date.now() + CLOCK_MARGIN_MS < nextRunMs)) return;
  try {
    const objects = located(env.SCHEDULER, env);
    const scheduler = objects.get(objects.idFromName("scheduler"));
    const beginsAtMs = await within(PATIENCE_MS, scheduler.wake(by?.getTime()));
    if (!by) nextRunMs = beginsAtMs ?? 0;
  } catch (error) {
    logFault("scheduler_unreachable", error);
  }
}

/**
 * Runs a ledger write that leaves work for the scheduler. It wakes the scheduler before the write, in
 * case the request is cut off, and after it, in case the write took longer than the run waited.
 */
export async function leavingWork<T>(env: SchedulerEnv, write: PromiseLike<T>): Promise<T> {
  const woken = wake(env);
  try {
    return await write;
  } finally {
    await woken;
    await wake(env);
  }
}
