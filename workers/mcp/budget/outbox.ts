import { chainHash, type EventBatch } from "../../../shared/audit/chain.ts";
import { type AuditEvent, EVENT_FORMAT } from "../../../shared/audit/event.ts";
import { newId } from "../../../shared/base/ids.ts";
import type { Journal } from "./journal.ts";
import type { CallStart } from "./messages.ts";
import { MINUTE_MS, numberFrom } from "./storage.ts";

/** Over 80 minutes of calls at the default rate of a tenant. */
export const MAX_OUTBOX_EVENTS = 100_000;

export const BATCH_EVENTS = 500;
const BATCH_CHARACTERS = 1_000_000;

type TurnedAway = { outcome: string; minute: number; calls: number; start: string };

/** The journal's events that the ledger has not confirmed, and the counts that will become events. */
export class Outbox {
  private readonly chain: string;

  constructor(
    private readonly sql: SqlStorage,
    private readonly journal: Journal,
    private readonly capacity: number,
  ) {
    this.chain = sql.exec<{ name: string }>("select name from chain").one().name;
  }

  get size(): number {
    return this.journal.unsentCount;
  }

  /** Whether a new call may start, given that each running call has an event still to come. */
  get hasRoom(): boolean {
    return this.size + this.journal.running.size < this.capacity;
  }

  /** A call that spends nothing gets no event of its own, or anyone could flood the trail. */
  countTurnedAway({ tenant, actor }: CallStart, outcome: string, now: number): void {
    this.sql.exec(
      "insert into turned_away values (?, ?, ?, 1, ?) on conflict do update set calls = calls + 1",
      JSON.stringify(actor.id),
      outcome,
      now - (now % MINUTE_MS),
      JSON.stringify({ tenant, actor }),
    );
  }

  get hasCounts(): boolean {
    return numberFrom(this.sql, "select exists (select 1 from turned_away)") === 1;
  }

  /** Makes an event of each count whose minute is over. While the outbox is full, they run on. */
  closeCounts(now: number): void {
    if (!this.hasRoom) return;
    const query = "delete from turned_away where minute <= ? returning *";
    for (const count of this.sql.exec<TurnedAway>(query, now - MINUTE_MS).toArray()) {
      const start: Pick<CallStart, "tenant" | "actor"> = JSON.parse(count.start);
      const event: AuditEvent = {
        format: EVENT_FORMAT,
        id: newId("ev"),
        at: new Date(count.minute).toISOString(),
        kind: "call.rate_limited",
        ...start,
        outcome: count.outcome,
        details: { calls: count.calls },
      };
      this.journal.append({ event }, now);
    }
  }

  /** Events are hashed here, where no call waits for it. A batch that is sent again has the same hashes. */
  nextBatch(): EventBatch | undefined {
    const entries: EventBatch["entries"] = [];
    let characters = 0;
    for (const { attachment, ...row } of this.journal.unsent(BATCH_EVENTS)) {
      if (characters > BATCH_CHARACTERS) break;
      characters += row.event.length + (attachment?.length ?? 0);
      const previous = (entries.at(-1) ?? this.journal.confirmed).hash;
      const hash = chainHash(previous, row.event);
      entries.push({ ...row, previous, hash, attachment: attachment ?? undefined });
    }
    return entries.length > 0 ? { chain: this.chain, entries } : undefined;
  }

  confirm({ entries }: EventBatch, now: number): void {
    const last = entries.at(-1);
    if (last) this.journal.confirm({ sequence: last.sequence, hash: last.hash }, now);
  }
}
