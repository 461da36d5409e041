import type { Outcome } from "../../../shared/base/errors.ts";
import type { Charge } from "./accounts.ts";
import { callEvent, type Ending } from "./call-event.ts";
import { Disclosures } from "./disclosures.ts";
import { Journal, type OpenCall } from "./journal.ts";
import { Marks } from "./marks.ts";
import { MAX_OUTBOX_EVENTS, Outbox } from "./outbox.ts";
import { migrate, type Storage } from "./storage.ts";

/** One tenant's stored state. */
export interface Books {
  sql: SqlStorage;
  journal: Journal;
  outbox: Outbox;
  marks: Marks;
  disclosures: Disclosures;
  /** Old calls are swept out once a minute. */
  sweepAt: number;
}

/** Runs work on the books as one transaction. The work cannot await, so nothing can interleave. */
export type Transact = <T>(work: (books: Books) => T) => T;

export function openBooks(storage: Storage, outboxCapacity = MAX_OUTBOX_EVENTS): Transact {
  migrate(storage);
  const { sql } = storage;
  let loaded: Books | undefined;

  return (work) => {
    const books = loaded ?? {
      sql,
      journal: new Journal(sql),
      outbox: new Outbox(sql, outboxCapacity),
      marks: new Marks(sql),
      disclosures: new Disclosures(sql),
      sweepAt: 0,
    };
    // A rollback cannot undo what is in memory, so after one everything is loaded afresh.
    loaded = undefined;
    const result = storage.transactionSync(() => work(books));
    loaded = books;
    return result;
  };
}

export interface Closing {
  charges: Charge[];
  ending: Ending;
  reply: Outcome<undefined>;
  question?: string;
  attachment?: string;
}

/** The only way for a call to end, so that its charges and its event cannot come apart. */
export function closeCall(
  { journal, outbox }: Books,
  { start, at }: Pick<OpenCall, "start" | "at">,
  { charges, ending, reply, question, attachment }: Closing,
  now: number,
): void {
  journal.close(start.id, { state: "closed", charges, reply, question }, now);
  outbox.add(callEvent(start, at, charges, ending), attachment);
}
