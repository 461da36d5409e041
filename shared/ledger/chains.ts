import { type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import type { Anchor, ChainFault } from "../api/operations/activity.ts";
import { NO_HASH } from "../audit/chain.ts";
import { isOfKind, readCursor, writeCursor } from "./activity.ts";
import { chainHashSql, DEPLOYMENT_CHAIN } from "./events.ts";
import type { Ledger } from "./ledger.ts";
import { chains, events } from "./tables/events.ts";

/* The database does the hashing, so that a million events need not cross the network. */

/** A part takes about a second, well inside any limit on a request. */
const VERIFY_PART = 100_000;
const PRUNE_PART = 20_000;
const MAX_FAULTS = 100;

export const PRUNED = "activity.pruned";

/** The details of a prune's event. `through` is the last event of each chain that may go. */
export const Prune = z.object({ before: z.string(), through: z.record(z.string(), z.int()) });
export type Prune = z.infer<typeof Prune>;

export interface Verification {
  events: number;
  faults: ChainFault[];
  anchors: Anchor[];
  cursor?: string;
}

/**
 * What is wrong with the event `e` of the chain `c`, or NULL. The window `w` runs along the chain,
 * whose first event follows the last that was pruned.
 */
const FAULT = sql`case
  when c.chain is null then 'Its chain is not on record.'
  when e.hash <> ${chainHashSql(sql`e.previous`, sql`e.event`)}
    then 'It does not match its hash: it has been edited.'
  when e.sequence <> coalesce(lag(e.sequence) over w, c.pruned_sequence) + 1
    then 'Events before it are missing.'
  when e.previous <> coalesce(lag(e.hash) over w, c.pruned_hash, ${NO_HASH})
    then 'It does not follow the event before it: one has been moved or replaced.'
  end`;

export async function verifyChains(
  ledger: Ledger,
  cursor?: string,
  part = VERIFY_PART,
): Promise<Verification> {
  const { chain, sequence } = cursor ? readCursor(cursor) : { chain: "", sequence: 0 };
  // A part begins with the last event of the part before, for the first new one to be compared with.
  const { rows } = await ledger.execute<{ fault: ChainFault | null; last: Anchor; count: number }>(
    sql`
      with checked as (
        select e.chain, e.sequence, ${FAULT} as fault
        from (
          select chain, sequence, previous, hash, event from ${events}
          where (chain, sequence) >= (${chain}, ${sequence})
          order by chain, sequence limit ${part + 1}
        ) e left join ${chains} c using (chain)
        window w as (partition by e.chain order by e.sequence)
      ), fresh as (select * from checked where (chain, sequence) > (${chain}, ${sequence}))
      select to_json(faulty) as fault, to_json(last) as last,
        (select count(*)::int from fresh) as count
      from (select chain, sequence from fresh order by 1 desc, 2 desc limit 1) last
      left join (
        select * from fresh where fault is not null order by 1, 2 limit ${MAX_FAULTS}
      ) faulty on true`,
  );
  const count = rows[0]?.count ?? 0;
  const faults = rows.flatMap((row) => row.fault ?? []);
  if (rows[0] && count >= part) {
    return { events: count, faults, anchors: [], cursor: writeCursor({ at: "", ...rows[0].last }) };
  }
  const ends = await verifyEnds(ledger);
  return { events: count, faults: [...faults, ...ends.faults], anchors: ends.anchors };
}

async function verifyEnds(ledger: Ledger): Promise<Pick<Verification, "faults" | "anchors">> {
  const { rows } = await ledger.execute<{ anchor: Anchor; whole: boolean }>(sql`
    select json_build_object('chain', c.chain, 'sequence', c.sequence, 'hash', c.hash) as anchor,
      (c.sequence, c.hash) is not distinct from
        (coalesce(e.sequence, c.pruned_sequence), coalesce(e.hash, c.pruned_hash)) as whole
    from ${chains} c left join lateral (
      select sequence, hash from ${events} where chain = c.chain order by sequence desc limit 1
    ) e on true
    order by c.chain`);
  const fault = "The chain should end with it: its last events are missing or replaced.";
  return {
    anchors: rows.map((row) => row.anchor),
    faults: rows
      .filter((row) => !row.whole)
      .map(({ anchor: { chain, sequence } }) => ({ chain, sequence, fault })),
  };
}

/** A prune's event outlasts it and names every chain's mark, so no true mark is ever beyond them all. */
export async function findFalsePrunes(ledger: Ledger): Promise<ChainFault[]> {
  const { rows } = await ledger.execute<{ chain: string; sequence: string }>(sql`
    select c.chain, c.pruned_sequence::text as sequence from ${chains} c left join (
      select key as chain, max(value::bigint) as sequence
      from ${events}, json_each_text(event #> '{details,through}')
      where ${events.chain} = ${DEPLOYMENT_CHAIN} and ${isOfKind(PRUNED)} group by key
    ) allowed using (chain)
    where c.pruned_sequence > coalesce(allowed.sequence, 0)
    order by c.chain limit ${MAX_FAULTS}`);
  const fault = "It is marked as pruned, but no prune on record went so far.";
  return rows.map(({ chain, sequence }) => ({ chain, sequence: Number(sequence), fault }));
}

/** An anchor that has been pruned past cannot be checked, and passes. */
export async function checkAnchors(ledger: Ledger, anchors: Anchor[]): Promise<ChainFault[]> {
  const { rows } = await ledger.execute<{ chain: string; sequence: string }>(sql`
    select a.chain, a.sequence::text
    from json_to_recordset(${JSON.stringify(anchors)}::text::json)
      as a (chain text, sequence bigint, hash text)
    left join ${chains} c on c.chain = a.chain
    left join ${events} e on (e.chain, e.sequence) = (a.chain, a.sequence)
    where a.sequence >= coalesce(c.pruned_sequence, 0) and a.hash is distinct from
      case when a.sequence = c.pruned_sequence then c.pruned_hash else e.hash end`);
  const fault = "It is not the event that was anchored: the chain has been cut or rewritten.";
  return rows.map(({ chain, sequence }) => ({ chain, sequence: Number(sequence), fault }));
}

export async function planPrune(ledger: Ledger, before: string): Promise<Prune> {
  const { rows } = await ledger.execute<{ through: Prune["through"] | null }>(sql`
    select json_object_agg(chain, sequence) as through from (
      select chain, max(sequence) as sequence from (
        select chain, sequence from ${events} where at < ${before}
        union all select chain, pruned_sequence from ${chains} where pruned_sequence > 0
      ) old group by chain
    ) ends`);
  return { before, through: rows[0]?.through ?? {} };
}

/** Deletes from the start of each chain, and stops at a fault, so that pruning cannot hide one. */
export async function pruneChains(
  ledger: Ledger,
  prune: Prune,
  part = PRUNE_PART,
): Promise<{ events: number; more: boolean }> {
  const pruned = await ledger.execute<{ count: number }>(sql`
    with old as (${oldEvents(prune, part)}),
    cut as (
      select distinct on (chain) chain, sequence, hash from old order by chain, sequence desc
    ), moved as (
      update ${chains} c set pruned_sequence = cut.sequence, pruned_hash = cut.hash
      from cut where c.chain = cut.chain and c.pruned_sequence < cut.sequence
      returning c.chain, c.pruned_sequence
    ), deleted as (
      delete from ${events} e using moved
      where e.chain = moved.chain and e.sequence <= moved.pruned_sequence returning 1
    )
    select count(*)::int as count from deleted`);
  const count = pruned.rows[0]?.count ?? 0;
  return { events: count, more: count >= part };
}

function oldEvents({ before, through }: Prune, part: number): SQL {
  return sql`
    select c.chain, run.sequence, run.hash from ${chains} c
    join json_each_text(${JSON.stringify(through)}::text::json) allowed on allowed.key = c.chain,
    lateral (
      select sequence, hash, bool_and(prunable) over (order by sequence) as unbroken from (
        select e.sequence, e.hash, e.at < ${before} and ${FAULT} is null as prunable
        from (select * from ${events} where chain = c.chain order by sequence limit ${part}) e
        window w as (order by e.sequence)
      ) checked
    ) run
    where run.unbroken and run.sequence <= allowed.value::bigint
      and (select at from ${events} where chain = c.chain order by sequence limit 1) < ${before}
    limit ${part}`;
}
