import { refusal } from "../../../shared/base/errors.ts";
import { Journal } from "./journal.ts";
import { endOf, HOUR_MS, holdsExpiringRows, MINUTE_MS, purge } from "./storage.ts";
import { closeCall, type TenantState } from "./tenant-state.ts";

export const EXPIRED = refusal(
  "TIMEOUT",
  "The call outlasted its reservation, so its answer is not shown.",
  "Try again.",
  { source_queried: true },
);

/** Closes calls that are past their deadline. Every message runs this first, since an alarm may be late. */
export function expireDue(tenant: TenantState, now: number): void {
  const { journal, outbox } = tenant;
  for (const call of journal.running.values()) {
    if (call.deadline > now) continue;
    // No one knows what it read, so it is charged all that it held.
    const ending = { outcome: "EXPIRED" };
    closeCall(tenant, call, { charges: call.charges, ending, reply: EXPIRED }, now);
  }
  if (now < tenant.sweepAt) return;
  journal.forgetOld(now);
  outbox.closeCounts(journal.running.size, now);
  tenant.sweepAt = endOf(MINUTE_MS, now);
}

/** Also deletes expired rows. That scans whole tables, so only the alarm runs it. */
export function expireAndPurge(tenant: TenantState, now: number): void {
  expireDue(tenant, now);
  // Loading the journal afresh drops the totals of principals who have gone.
  if (purge(tenant.sql, now)) tenant.journal = new Journal(tenant.sql);
}

/** When something will next fall due, other than sending the outbox. */
export function nextExpiryAt(
  { sql, journal, outbox }: TenantState,
  now: number,
): number | undefined {
  const times = [...journal.running.values()].map((call) => call.deadline);
  if (outbox.hasCounts) times.push(endOf(MINUTE_MS, now));
  if (holdsExpiringRows(sql)) times.push(now + 6 * HOUR_MS);
  return times.length > 0 ? Math.min(...times) : undefined;
}
