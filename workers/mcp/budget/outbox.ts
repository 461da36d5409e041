import { chainHash, type EventBatch, eventText } from "../../../shared/audit/chain.ts";
import { type AuditEvent, EVENT_FORMAT } from "../../../shared/audit/event.ts";
import { newId } from "../../../shared/base/ids.ts";
import type { CallStart } from "./messages.ts";
import { MINUTE_MS, numberFrom } from "./storage.ts";

/** Over 80 minutes of calls at the default rate of a tenant. */
export const MAX_OUTBOX_EVENTS = 100_000;

export const BATCH_EVENTS = 500;
const BATCH_CHARACTERS = 1_000_000;

type Link = { sequence: number; hash: string };
type Row = Link & { event: string; attachment: string | null };
type TurnedAway = { outcome: string; minute: number; calls: number; start: string };

/** Events that the ledger has not confirmed. Each is linked into the chain as it is added. */
export class Outbox {
  private readonly chain: string;
  private confirmed: Link;
  private last: Link;

  constructor(
    private readonly sql: SqlStorage,
    private readonly capacity: number,
  ) {
    const { name, ...confirmed } = sql.exec<Link & { name: string }>("select * from chain").one();
    const newest = "select sequence, hash from outbox order by sequence desc limit 1";
    this.chain = name;
    this.confirmed = confirmed;
    this.last = sql.exec<Link>(newest).toArray()[0] ?? confirmed;
  }

  get size(): number {
    return this.last.sequence - this.confirmed.sequence;
  }

  /** Whether a new call may start, given that each running call has an event still to come. */
  hasRoom(runningCalls: number): boolean {
    return this.size + runningCalls < this.capacity;
  }

  add(event: AuditEvent, attachment?: string): void {
    const text = eventText(event);
    const link = { sequence: this.last.sequence + 1, hash: chainHash(this.last.hash, text) };
    this.sql.exec(
      "insert into outbox values (?, ?, ?, ?)",
      ...[link.sequence, link.hash, text, attachment ?? null],
    );
    this.last = link;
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
  closeCounts(runningCalls: number, now: number): void {
    if (!this.hasRoom(runningCalls)) return;
    const query = "delete from turned_away where minute <= ? returning *";
    for (const count of this.sql.exec<TurnedAway>(query, now - MINUTE_MS).toArray()) {
      const start: Pick<CallStart, "tenant" | "actor"> = JSON.parse(count.start);
      this.add({
        format: EVENT_FORMAT,
        id: newId("ev"),
        at: new Date(count.minute).toISOString(),
        kind: "call.rate_limited",
        ...start,
        outcome: count.outcome,
        details: { calls: count.calls },
      });
    }
  }

  nextBatch(): EventBatch | undefined {
    const query = "select * from outbox order by sequence limit ?";
    const entries: EventBatch["entries"] = [];
    let characters = 0;
    for (const { attachment, ...row } of this.sql.exec<Row>(query, BATCH_EVENTS).toArray()) {
      if (characters > BATCH_CHARACTERS) break;
      characters += row.event.length + (attachment?.length ?? 0);
      const previous = (entries.at(-1) ?? this.confirmed).hash;
      entries.push({ ...row, previous, attachment: attachment ?? undefined });
    }
    return entries.length > 0 ? { chain: this.chain, entries } : undefined;
  }

  confirm({ entries }: EventBatch): void {
    const last = entries.at(-1);
    if (!last || last.sequence <= this.confirmed.sequence) return;
    this.sql.exec("delete from outbox where sequence <= ?", last.sequence);
    this.sql.exec("update chain set sequence = ?, hash = ?", last.sequence, last.hash);
    this.confirmed = { sequence: last.sequence, hash: last.hash };
  }
}
