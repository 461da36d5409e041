import { and, asc, desc, eq, gte, inArray, lte, or, type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import type { ActivityFilter, ChainedEvent, UnmetRank } from "../api/operations/activity.ts";
import type { AuditEvent } from "../audit/event.ts";
import { refuse, Unmet } from "../base/errors.ts";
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

/** By event id. Turns are counted in the whole conversation, so that no filter or page moves them. */
export async function numberTurns(
  ledger: Ledger,
  calls: AuditEvent[],
): Promise<Record<string, number>> {
  const threads = new Set(calls.flatMap(({ call }) => call?.trace?.thread_id || []));
  if (threads.size === 0) return {};
  const conversation = sql`${events.tenant}, ${events.actor}, ${events.thread}`;
  const turn = sql`coalesce(nullif(${events.event} #>> '{call,trace,turn_id}', ''), ${events.id})`;
  const isListed = inArray(
    events.id,
    calls.map(({ id }) => id),
  );
  const turns = ledger
    .select({
      ids: sql<string[] | null>`json_agg(${events.id}) filter (where ${isListed})`.as("ids"),
      place: sql`row_number() over (
        partition by ${conversation} order by min(${events.at}), min(${events.sequence}))`
        .mapWith(Number)
        .as("place"),
    })
    .from(events)
    .where(inArray(events.thread, [...threads]))
    .groupBy(conversation, turn)
    .as("turns");
  const rows = await ledger.select().from(turns).where(sql`${turns.ids} is not null`);
  return Object.fromEntries(rows.flatMap(({ ids, place }) => (ids ?? []).map((id) => [id, place])));
}

/** Ranked by how many principals asked, so that one agent in a loop does not come first. */
export async function rankUnmet(
  ledger: Ledger,
  filter: ActivityFilter,
  { limit, within }: Pick<Paging, "limit" | "within">,
): Promise<UnmetRank[]> {
  const unmet = sql<string>`${events.event} #>> '{call,unmet}'`;
  const calls = sql`count(*)`.mapWith(Number);
  const principals = sql`count(distinct (${events.tenant}, ${events.actor}))`.mapWith(Number);
  const rows = await ledger
    .select({
      unmet,
      calls,
      principals,
      tenants: sql`count(distinct ${events.tenant})`.mapWith(Number),
      last_at: sql<string>`max(${events.at})`,
      last_event: sql<string>`(array_agg(${events.id} order by ${events.at} desc))[1]`,
    })
    .from(events)
    .where(and(...conditionsOf(filter), hasOutcome("refused"), within, sql`${unmet} is not null`))
    .groupBy(unmet)
    .orderBy(desc(principals), desc(calls), unmet)
    .limit(limit);
  return rows.map(({ unmet, ...counts }) => ({ ...Unmet.parse(JSON.parse(unmet)), ...counts }));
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
    when(search, (words) => and(...[...new Set(words.match(/\S+/g))].map(contains))),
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

/** The event's JSON text is quick to search, but has its keys too, so a hit is checked in its values. */
function contains(word: string): SQL {
  const escaped = JSON.stringify(word).slice(1, -1);
  // Folding case is most of the work, and plain ASCII needs no locale for it.
  const collation = Plain.safeParse(word).success ? sql`collate "C"` : sql``;
  const folded = (text: SQL): SQL => sql`lower(${text}::text ${collation})`;
  const holds = (text: SQL, part: string): SQL =>
    sql`strpos(${folded(text)}, ${folded(sql`${part}`)}) > 0`;
  return sql`case when ${holds(sql`${events.event}`, escaped)} then exists (
    select from jsonb_path_query(${events.event}::jsonb, 'strict $.**') as found (value)
    where jsonb_typeof(value) in ('string', 'number') and ${holds(sql`(value #>> '{}')`, word)}
  ) else false end`;
}

function lastInstantOf(time: string): string {
  return time.includes("T") ? time : `${time}T23:59:59.999Z`;
}
