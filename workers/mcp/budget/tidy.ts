import { refusal } from "../../../shared/base/errors.ts";
import { type Books, closeCall } from "./books.ts";
import { Journal } from "./journal.ts";
import { endOf, HOUR_MS, holdsExpiringRows, MINUTE_MS, purge } from "./storage.ts";

export const EXPIRED = refusal(
  "TIMEOUT",
  "The call outlasted its reservation, so its answer is not shown.",
  "Try again.",
  { source_queried: true },
);

/** Does what has fallen due. Every message starts here, so that nothing depends on a prompt alarm. */
export function tidy(books: Books, now: number): void {
  const { journal, outbox } = books;
  for (const call of journal.running.values()) {
    if (call.deadline > now) continue;
    // No one knows what it read, so it is charged all that it held.
    const ending = { outcome: "EXPIRED" };
    closeCall(books, call, { charges: call.charges, ending, reply: EXPIRED }, now);
  }
  if (now < books.sweepAt) return;
  journal.forgetOld(now);
  outbox.closeCounts(journal.running.size, now);
  books.sweepAt = endOf(MINUTE_MS, now);
}

/** The alarm's share, which no call should wait for. */
export function tidyThoroughly(books: Books, now: number): void {
  tidy(books, now);
  // Loading the journal afresh drops the totals of principals who have gone.
  if (purge(books.sql, now)) books.journal = new Journal(books.sql);
}

/** When something will next fall due, other than sending the outbox. */
export function nextTidyAt({ sql, journal, outbox }: Books, now: number): number | undefined {
  const times = [...journal.running.values()].map((call) => call.deadline);
  if (outbox.hasCounts) times.push(endOf(MINUTE_MS, now));
  if (holdsExpiringRows(sql)) times.push(now + 6 * HOUR_MS);
  return times.length > 0 ? Math.min(...times) : undefined;
}
