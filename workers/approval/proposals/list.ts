import {
  and,
  arrayContains,
  desc,
  eq,
  getTableColumns,
  inArray,
  lt,
  or,
  type SQL,
  sql,
} from "drizzle-orm";
import type * as z from "zod";
import type { proposalOperations } from "../../../shared/api/operations/proposal.ts";
import { ALL_TENANTS, type Person } from "../../../shared/auth/person.ts";
import { proposals } from "../../../shared/ledger/tables/proposals.ts";
import type { ProposalState } from "../../../shared/tools/proposal.ts";
import type { Call } from "../people/sessions.ts";
import { asOf } from "./lifecycle.ts";
import { summaryOf } from "./view.ts";

type Listing = typeof proposalOperations.listProposals;

/** What waits for a person is decided here, not in SQL, so that list reads ahead of its page. */
const MAX_SCANNED = 1000;

export async function listProposals(
  filter: z.output<Listing["input"]>,
  { services, person, service }: Call,
): Promise<z.input<Listing["output"]>> {
  const { state, tenant, capability, cursor, limit, waiting_for: isMine } = filter;
  const now = services.now();
  const { change: _change, scope: _scope, ...standing } = getTableColumns(proposals);
  const scanned = isMine ? MAX_SCANNED : limit;
  const rows = await services.ledger
    .select(standing)
    .from(proposals)
    .where(
      and(
        person.admin || service ? undefined : withPartOf(person),
        state && inState(state, now),
        isMine && mayWait(),
        tenant ? eq(proposals.tenant, tenant) : undefined,
        capability ? eq(proposals.capability, capability) : undefined,
        cursor ? lt(proposals.position, Number(cursor)) : undefined,
      ),
    )
    .orderBy(desc(proposals.position))
    .limit(scanned + 1);

  const page = rows
    .slice(0, scanned)
    .map((row) => ({ row, summary: summaryOf(services.env, person, asOf(row, now)) }))
    .filter(({ summary }) => !isMine || summary.waits_for_me)
    .slice(0, limit);
  const last = page.length === limit ? page.at(-1)?.row : rows[scanned - 1];
  return {
    proposals: page.map(({ summary }) => summary),
    cursor: last && last !== rows.at(-1) ? String(last.position) : undefined,
  };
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

function mayWait(): SQL | undefined {
  return or(isWaiting(), eq(proposals.state, "unknown"));
}

function inState(state: ProposalState, now: Date): SQL {
  const isOverdue = sql`(${isWaiting()} and ${proposals.expiresAt} <= ${now.toISOString()})`;
  const isStored = eq(proposals.state, state);
  return state === "expired"
    ? sql`(${isStored} or ${isOverdue})`
    : sql`(${isStored} and not ${isOverdue})`;
}
