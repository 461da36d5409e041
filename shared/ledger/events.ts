import { and, eq, gt, lt, type SQL, type SQLWrapper, sql, type WithSubquery } from "drizzle-orm";
import { chainHash, EventBatch, eventText, NO_HASH } from "../audit/chain.ts";
import { AuditEvent, CALL_KINDS } from "../audit/event.ts";
import { assert } from "../base/assert.ts";
import { digest } from "../base/digest.ts";
import type { Ledger } from "./ledger.ts";
import { attachments, chains, events } from "./tables/events.ts";

/** Acts that belong to no tenant. */
export const DEPLOYMENT_CHAIN = "acts:deployment";

const ATTACHMENT_LIFE_MS = 24 * 60 * 60 * 1000;

/**
 * Steps for a `WITH` clause that append an event if, and only if, `changed` has a row.
 *
 * @example
 * const moved = ledger.$with("moved").as(ledger.update(keys).set(…).where(…).returning());
 * const rows = await ledger.with(moved, ...eventSteps(ledger, event, moved)).select().from(moved);
 */
export function eventSteps(
  ledger: Ledger,
  event: AuditEvent,
  changed: WithSubquery,
): WithSubquery[] {
  const when = sql`exists (select from ${sql.identifier(changed._.alias)})`;
  const head = `head_${event.id}`;
  return [
    ledger.$with(head, {}).as(advanceChain(event, when)),
    ledger.$with(`append_${event.id}`, {}).as(insertEvent(event, sql.identifier(head))),
  ];
}

/** One whole statement that appends an event, if `when` holds. Await it, or put it in a batch. */
export function recordEvent(
  ledger: Ledger,
  event: AuditEvent,
  when: SQL = sql`true`,
): ReturnType<Ledger["execute"]> {
  return ledger.execute(sql`with ${eventStepsSql(event, when)} select 1`);
}

/** The same steps for a statement that is written out: sql`with moved as (…), ${steps} select …`. */
export function eventStepsSql(event: AuditEvent, when: SQL): SQL {
  const head = sql.identifier(`head_${event.id}`);
  const append = sql.identifier(`append_${event.id}`);
  return sql`${head} as (${advanceChain(event, when)}), ${append} as (${insertEvent(event, head)})`;
}

/** The upsert locks the chain's row and reads its latest state, so parallel appends take turns. */
function advanceChain(event: AuditEvent, when: SQL): SQL {
  const text = eventText(AuditEvent.parse(event));
  return sql`
    insert into ${chains} as head (chain, sequence, previous, hash)
    select ${chainOfActs(event.tenant)}::text, 1, ${NO_HASH}::text, ${chainHash(NO_HASH, text)}::text
    where ${when}
    on conflict (chain) do update set
      sequence = head.sequence + 1,
      previous = head.hash,
      hash = ${chainHashSql(sql`head.hash`, sql`${text}`)}
    returning chain, sequence, previous, hash`;
}

function insertEvent(event: AuditEvent, head: SQLWrapper): SQL {
  const text = eventText(AuditEvent.parse(event));
  return sql`
    insert into ${events} (chain, sequence, previous, hash, event)
    select chain, sequence, previous, hash, ${text}::text::json from ${head}`;
}

/** `chainHash`, for the database to work out. */
export function chainHashSql(previous: SQLWrapper, event: SQLWrapper): SQL {
  return sql`encode(sha256(convert_to(${previous} || ${event}::text, 'UTF8')), 'hex')`;
}

/** Each tenant's decisions have a chain of their own, so that tenants never wait for each other. */
function chainOfActs(tenant: string | undefined): string {
  if (tenant === undefined) return DEPLOYMENT_CHAIN;
  return `acts:${digest(JSON.stringify(tenant)).slice(-24)}`;
}

/** Stores part of an outbox. Sending the same part again, whole or in pieces, changes nothing. */
export async function appendBatch(ledger: Ledger, batch: EventBatch): Promise<void> {
  const { chain, entries } = EventBatch.parse(batch);
  const rows = entries.map((entry) => {
    const { id, at, kind } = AuditEvent.parse(JSON.parse(entry.event));
    assert(CALL_KINDS.includes(kind), "an outbox to hold calls, never a person's act");
    assert(entry.hash === chainHash(entry.previous, entry.event), "an event to match its hash");
    return { ...entry, id, expires_at: new Date(Date.parse(at) + ATTACHMENT_LIFE_MS) };
  });

  // What the chain's head has passed is not stored again, so a late copy cannot undo a prune.
  await ledger.execute(sql`
    with entry as (
      select * from json_to_recordset(${JSON.stringify(rows)}::text::json) as entry (
        sequence bigint, previous text, hash text, event text,
        attachment text, id text, expires_at timestamptz)
      where sequence > coalesce((select sequence from ${chains} where chain = ${chain}), 0)
    ), head as (
      insert into ${chains} as head (chain, sequence, previous, hash)
      select ${chain}::text, sequence, previous, hash from entry order by sequence desc limit 1
      on conflict (chain) do update
        set sequence = excluded.sequence, previous = excluded.previous, hash = excluded.hash
        where excluded.sequence > head.sequence
    ), attached as (
      insert into ${attachments} (event_id, sealed, expires_at)
      select id, attachment, expires_at from entry where attachment is not null
      on conflict do nothing
    )
    insert into ${events} (chain, sequence, previous, hash, event)
    select ${chain}::text, sequence, previous, hash, event::json from entry
    on conflict do nothing`);
}

/** The sealed plan of a call of the last day, with that call's event. */
export async function findAttachment(
  ledger: Ledger,
  eventId: string,
  now: Date = new Date(),
): Promise<{ sealed: string; event: AuditEvent } | undefined> {
  const [found] = await ledger
    .select({ sealed: attachments.sealed, event: events.event })
    .from(attachments)
    .innerJoin(events, eq(events.id, attachments.eventId))
    .where(and(eq(attachments.eventId, eventId), gt(attachments.expiresAt, now)));
  return found;
}

export async function sweepAttachments(ledger: Ledger, now: Date): Promise<void> {
  await ledger.delete(attachments).where(lt(attachments.expiresAt, now));
}
