import { type SQL, sql } from "drizzle-orm";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import { judgeByPolicy, type Spending } from "../../../shared/change/policy.ts";
import type { Write } from "../../../shared/change/write.ts";
import { LedgerError } from "../../../shared/ledger/ledger.ts";
import {
  type Proposal,
  policySpending,
  WITHIN_DAILY_LIMIT,
} from "../../../shared/ledger/tables/proposals.ts";
import type { Services } from "../base/services.ts";
import { proceed } from "./apply.ts";
import { dueOnceApproved } from "./lifecycle.ts";
import { type Move, move } from "./store.ts";

/** Lets `AUTO APPROVE` decide a new proposal. A repeated call finishes what a broken one left. */
export async function consultPolicy(
  services: Services,
  write: Write,
  proposal: Proposal,
): Promise<Proposal> {
  if (!write.body.autoApprove || !isUntouched(proposal)) return proposal;
  if (proposal.capabilityDigest !== capabilityDigest(write)) return proposal;

  const decide = (next: Move): Promise<Proposal> =>
    move(services, proposal, (latest) => (isUntouched(latest) ? next : undefined));
  const decline = (reason: string): Promise<Proposal> =>
    decide({ action: "policy_declined", state: "pending", reason, dueAt: proposal.expiresAt });

  const verdict = judgeByPolicy(write, proposal.change, proposal.tenant);
  if (!verdict.fits) return decline(`${verdict.reason} It waits for a person.`);
  let approved: Proposal;
  try {
    approved = await decide(approval(services, proposal, verdict.spending));
  } catch (error) {
    if (!breaksDailyLimit(error)) throw error;
    return decline("It does not fit what is left of today's policy limits. It waits for a person.");
  }
  return proceed(services, approved);
}

function isUntouched({ state, revision }: Proposal): boolean {
  return state === "pending" && revision === 0;
}

function approval(services: Services, proposal: Proposal, spending: Spending[]): Move {
  const now = services.now();
  const step = { action: "policy_approved", state: "approved" } as const;
  const steps = [...proposal.steps, { ...step, at: now.toISOString() }];
  return {
    ...step,
    dueAt: dueOnceApproved({ ...proposal, steps }, services.env, now),
    also: (moved) =>
      services.ledger
        .$with("spent", {})
        .as(spend(spending, now, sql`${sql.identifier(moved._.alias)}`)),
  };
}

/** Counters are locked in one order. One that would pass its limit fails the whole statement. */
function spend(spending: Spending[], now: Date, moved: SQL): SQL {
  return sql`
    insert into ${policySpending} as today (day, counter, spent, allowed)
    select ${now.toISOString().slice(0, 10)}::date, counter, amount, allowed
    from json_to_recordset(${JSON.stringify(spending)}::text::json)
      as spending (counter text, amount numeric, allowed numeric)
    where exists (select from ${moved})
    order by counter
    on conflict (day, counter) do update
      set spent = today.spent + excluded.spent, allowed = excluded.allowed`;
}

function breaksDailyLimit(error: unknown): boolean {
  return error instanceof LedgerError && error.reason.constraint === WITHIN_DAILY_LIMIT;
}
