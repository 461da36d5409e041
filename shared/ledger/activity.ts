import { and, asc, desc, eq, gte, lte, or, type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import type { ActivityFilter, ChainedEvent } from "../api/operations/activity.ts";
import { refuse } from "../base/errors.ts";
import type { Ledger } from "./ledger.ts";
import { events } from "./tables/events.ts";

const CHAINED = {
  chain: events.chain,
  sequence: events.sequence,
  previous: events.previous,
  hash: events.hash,
  event: events.event,
};

const Plain = z.string().regex(/^[ -~]*$/);
const Place = z.object({ at: Plain, chain: Plain, sequence: z.int() });

export interface Paging {
  order: "newest" | "oldest";
  limit: number;
  cursor?: string;
  /** Only the events that meet this. */
  within?: SQL;
}

export async function listEvents(
  ledger: Ledger,
  filter: ActivityFilter,
  { order, limit, cursor, within }: Paging,
): Promise<{ events: ChainedEvent[]; cursor?: string }> {
  const key = [events.at, events.chain, events.sequence];
  const place = cursor === undefined ? undefined : readCursor(cursor);
  const beyond = order === "newest" ? sql`<` : sql`>`;
  const after = place && sql`${key} ${beyond} (${place.at}, ${place.chain}, ${place.sequence})`;
  const rows = await ledger
    .select(CHAINED)
    .from(events)
    .where(and(...conditionsOf(filter), within, after))
    .orderBy(...key.map(order === "newest" ? desc : asc))
    .limit(limit + 1);

  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    events: rows.slice(0, limit),
    cursor: last && writeCursor({ at: last.event.at, chain: last.chain, sequence: last.sequence }),
  };
}

export async function findEvent(
  ledger: Ledger,
  id: string,
  within?: SQL,
): Promise<ChainedEvent | undefined> {
  const which = and(eq(events.id, id), within);
  const [found] = await ledger.select(CHAINED).from(events).where(which).limit(1);
  return found;
}

/** The digest reaches the index, and the text decides. */
export function ofTenant(tenant: string): SQL {
  return sql`md5(${events.tenant}) = md5(${tenant}::text) and ${events.tenant} = ${tenant}`;
}

/** A date or time as events spell it. A date alone is its first instant in UTC. */
function instantOf(time: string): string {
  return new Date(time).toISOString();
}

export function writeCursor(place: z.infer<typeof Place>): string {
  return Buffer.from(JSON.stringify(place)).toString("base64url");
}

export function readCursor(cursor: string): z.infer<typeof Place> {
  try {
    return Place.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()));
  } catch {
    return refuse("INVALID_ARGUMENTS", "That is not a cursor of ours.", "Start again without it.");
  }
}

function conditionsOf(filter: ActivityFilter): (SQL | undefined)[] {
  const { tenant, actor, kind, tool, outcome, subject, thread, search, since, until } = filter;
  const when = (text: string | undefined, make: (text: string) => SQL | undefined) =>
    text === undefined ? undefined : make(text);
  return [
    when(tenant, ofTenant),
    when(actor, (name) => or(eq(events.actor, name), eq(events.actorName, name))),
    when(kind, isOfKind),
    when(tool, (name) => eq(events.tool, name)),
    when(outcome, hasOutcome),
    when(subject, (id) => eq(events.subject, id)),
    when(thread, (id) => eq(events.thread, id)),
    when(search, contains),
    when(since, (time) => gte(events.at, instantOf(time))),
    when(until, (time) => lte(events.at, instantOf(lastInstantOf(time)))),
  ];
}

/** Spelled as its partial index is, which the planner would not use otherwise. */
export function isOfKind(kind: string): SQL {
  const matches = sql`starts_with(${events.kind} || '.', ${`${kind}.`})`;
  return kind === "call" ? matches : sql`${events.kind} <> 'call' and ${matches}`;
}

function hasOutcome(outcome: string): SQL {
  const name = outcome.toLowerCase();
  if (name === "ok") return eq(events.outcome, "ok");
  const refused = sql`${events.outcome} <> 'ok'`;
  return name === "refused" ? refused : sql`${refused} and lower(${events.outcome}) = ${name}`;
}

/** The event is searched as JSON text, so the words are escaped as they would be there. */
function contains(words: string): SQL {
  const escaped = JSON.stringify(words).slice(1, -1);
  // Folding case is most of the work, and plain ASCII needs no locale for it.
  const collation = Plain.safeParse(words).success ? sql`collate "C"` : sql``;
  const folded = (text: SQL): SQL => sql`lower(${text}::text ${collation})`;
  return sql`strpos(${folded(sql`${events.event}`)}, ${folded(sql`${escaped}`)}) > 0`;
}

function lastInstantOf(time: string): string {
  return time.includes("T") ? time : `${time}T23:59:59.999Z`;
}
