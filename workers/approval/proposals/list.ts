import {
  and,
  arrayContains,
  asc,
  desc,
  eq,
  getTableColumns,
  gt,
  inArray,
  lt,
  or,
  type SQL,
  sql,
} from "drizzle-orm";
import type * as z from "zod";
import type { proposalOperations } from "../../../shared/api/operations/proposal.ts";
import { ALL_TENANTS, type Person } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { outlineOf, sizeOf } from "../../../shared/change/outline.ts";
import { proposals } from "../../../shared/ledger/tables/proposals.ts";
import type { ProposalState } from "../../../shared/tools/proposal.ts";
import type { Services } from "../base/services.ts";
import type { Call } from "../people/sessions.ts";
import { waitsFor } from "./access.ts";
import { asOf, type ProposalHeader } from "./lifecycle.ts";
import { freshnessOfMany } from "./list-freshness.ts";
import { seesRows, summaryOf, withFreshness } from "./view.ts";

type Listing = typeof proposalOperations.listProposals;
type Filter = z.output<Listing["input"]>;

/** Whom a proposal waits for, its words and its size are worked out here, so a list reads ahead of its page. */
const MAX_SCANNED = 1000;
/** `not_me` passes over what waits, which is mostly few, and so need not read as far. */
const MAX_SKIPPED = 200;
/** The filter by staleness asks the source about so many proposals for one page. */
const MAX_PROBED = 200;
/** Change sets can be large, so only so many are in memory at once. */
const CHANGES_AT_ONCE = 50;

export async function listProposals(
  filter: Filter,
  call: Call,
): Promise<z.input<Listing["output"]>> {
  const { services, person } = call;
  const { limit, sort, search, stale, waiting_for: waitingFor } = filter;
  const isBySize = sort === "largest";
  const start = await startOf(filter, call);
  const readsAhead = waitingFor === "me" || search || stale || isBySize;
  const scanned = readsAhead ? MAX_SCANNED : limit + (waitingFor ? MAX_SKIPPED : 0);
  const { after, order } = orderOf(sort, start);
  const rows = await headers(
    call,
    and(after, conditionOf(filter, services.now())),
    order,
    scanned + 1,
  );

  const candidates = rows
    .slice(0, scanned)
    .filter((row) => !waitingFor || waitsFor(person, row) === (waitingFor === "me"));
  if (search || isBySize) await addOutlines(call, [...candidates, ...(start ? [start] : [])]);
  const words = wordsIn(search ?? "");
  let found = candidates.filter((row) => hasWords(row, words));
  if (isBySize) found = found.filter((row) => !start || bySize(start, row) < 0).sort(bySize);

  const examined = found.slice(0, stale ? MAX_PROBED : limit);
  const freshness = await freshnessOfMany(
    services,
    examined.filter((row) => seesRows(call, row)),
  );
  const page = examined
    .filter(({ id }) => !stale || freshness.get(id)?.status === "stale")
    .slice(0, limit);

  await addOutlines(call, page);

  const isCut = rows.length > scanned;
  const reached = page.length === limit ? page.at(-1) : examined.at(-1);
  const lastScanned = isCut && !isBySize ? rows[scanned - 1] : undefined;
  const last = reached === found.at(-1) ? lastScanned : reached;
  return {
    proposals: page.map((row) => withFreshness(summaryOf(call, row), freshness.get(row.id))),
    // Positions are counted over all tenants, so the gaps between them would count the others' proposals.
    cursor: last?.id,
    partial: (isCut && isBySize) || undefined,
  };
}

/** Proposals that the caller may see, without their rows. */
export async function headers(
  { services, person, service }: Call,
  where: SQL | undefined,
  order: SQL[],
  limit: number,
): Promise<ProposalHeader[]> {
  const { change: _change, scope: _scope, titles: _titles, ...header } = getTableColumns(proposals);
  const rows = await services.ledger
    .select(header)
    .from(proposals)
    .where(and(person.admin || service ? undefined : withPartOf(person), where))
    .orderBy(...order)
    .limit(limit);
  return rows.map((row) => asOf(row, services.now()));
}

/** The line before the page. It must be one that the caller sees, or the order would tell its size. */
async function startOf({ cursor, after }: Filter, call: Call): Promise<ProposalHeader | undefined> {
  const id = cursor ?? after;
  if (!id) return undefined;
  const [start] = await headers(call, eq(proposals.id, id), [], 1);
  return (
    start ?? refuse("NOT_FOUND", "The list cannot go on from there.", "Start from its first page.")
  );
}

function orderOf(sort: Filter["sort"], start?: ProposalHeader): { order: SQL[]; after?: SQL } {
  const { position, expiresAt } = proposals;
  switch (sort) {
    case "newest":
      return { order: [desc(position)], after: start && lt(position, start.position) };
    case "oldest":
      return { order: [asc(position)], after: start && gt(position, start.position) };
    case "expiring": {
      const at = start?.expiresAt.toISOString();
      const after = start && sql`(${expiresAt}, ${position}) > (${at}, ${start.position})`;
      return { order: [asc(expiresAt), asc(position)], after };
    }
    case "largest":
      return { order: [desc(position)] };
  }
}

function bySize(a: ProposalHeader, b: ProposalHeader): number {
  return sizeOf(b.outline ?? {}).cmp(sizeOf(a.outline ?? {})) || b.position - a.position;
}

/** Works out the outline of a proposal from 0.1.0, and takes it from a line whose rows the caller may not see. */
async function addOutlines(call: Call, rows: ProposalHeader[]): Promise<void> {
  const lacking: ProposalHeader[] = [];
  for (const row of rows) {
    if (!seesRows(call, row)) row.outline = null;
    else if (!row.outline) lacking.push(row);
  }
  while (lacking.length > 0)
    await outlineFromChanges(call.services, lacking.splice(0, CHANGES_AT_ONCE));
}

async function outlineFromChanges({ ledger }: Services, rows: ProposalHeader[]): Promise<void> {
  const ids = rows.map(({ id }) => id);
  const stored = await ledger
    .select({ id: proposals.id, change: proposals.change })
    .from(proposals)
    .where(inArray(proposals.id, ids));
  const changes = new Map(stored.map(({ id, change }) => [id, change]));
  for (const row of rows) {
    const change = changes.get(row.id);
    if (change) row.outline = outlineOf(row.terms, change);
  }
}

function hasWords(row: ProposalHeader, words: string[]): boolean {
  if (words.length === 0) return true;
  const { id, tenant, capability, terms, requester, outline } = row;
  const { keywords, tenantName, amount, fields = [] } = outline ?? {};
  const ofRows = outline && [keywords, tenantName, amount?.size, amount?.unit, requester.question];
  const labels = fields.map(({ label }) => label);
  const parts = [tenant, capability, terms.action, terms.table, requester.name, ofRows, labels];
  const text = wordsIn(parts.flat().join(" ")).join(" ");
  // An id is long and random, and would hold a short number such as 26 by chance.
  return words.every((word) => text.includes(word) || (word.length > 7 && id.includes(word)));
}

/** Without case or accents, and with `1,000` as `1000`. */
function wordsIn(text: string): string[] {
  const plain = text.normalize("NFKD").replace(/\p{M}|(?<=\d),(?=\d{3})/gu, "");
  return plain
    .toLowerCase()
    .split(/[\s_]+/)
    .filter(Boolean);
}

function conditionOf(filter: Filter, now: Date): SQL | undefined {
  const { state, tenant, capability, stale, waiting_for: waitingFor } = filter;
  return and(
    state && inState(state, now),
    waitingFor === "me" ? or(isWaiting(), eq(proposals.state, "unknown")) : undefined,
    stale ? isWaiting() : undefined,
    tenant ? eq(proposals.tenant, tenant) : undefined,
    capability ? eq(proposals.capability, capability) : undefined,
  );
}

function withPartOf({ roles }: Person): SQL | undefined {
  const held = roles.map(({ tenant, role }) =>
    and(
      tenant === ALL_TENANTS ? undefined : eq(proposals.tenant, tenant),
      or(arrayContains(proposals.roles, [role]), eq(proposals.applyRole, role)),
    ),
  );
  return or(sql`false`, ...held);
}

/** `isWaiting` in SQL: of the approved proposals, only those that may still be applied are due. */
function isWaiting(): SQL {
  return sql`(${inArray(proposals.state, ["pending", "approved"])} and ${proposals.dueAt} is not null)`;
}

function inState(state: ProposalState, now: Date): SQL {
  const isOverdue = sql`(${isWaiting()} and ${proposals.expiresAt} <= ${now.toISOString()})`;
  const isStored = eq(proposals.state, state);
  return state === "expired"
    ? sql`(${isStored} or ${isOverdue})`
    : sql`(${isStored} and not ${isOverdue})`;
}
