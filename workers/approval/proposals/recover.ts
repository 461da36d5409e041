import { and, eq, lt, lte, ne, type SQL } from "drizzle-orm";
import { logFault } from "../../../shared/base/log.ts";
import {
  type Proposal,
  policySpending,
  proposals,
} from "../../../shared/ledger/tables/proposals.ts";
import { DAY_MS, fromNow, type Services } from "../base/services.ts";
import { advance } from "./apply.ts";
import { appliesItself, isInDoubt, isOverdue } from "./lifecycle.ts";
import { findProposal, tryMove } from "./store.ts";

/** A run stays within 1,000 requests, of which a commit can take 40. The next takes what is left. */
const MAX_PER_RUN = { commits: 20, expiries: 100 };
const SPENDING_KEPT_MS = 7 * DAY_MS;

/** The cron handler's work: expire what is overdue, and finish what a request left undone. */
export async function recoverProposals(services: Services): Promise<void> {
  const { ledger } = services;
  const due = (which: SQL, most: number) =>
    ledger
      .select({ id: proposals.id })
      .from(proposals)
      .where(and(lte(proposals.dueAt, services.now()), which))
      .orderBy(proposals.dueAt)
      .limit(most);
  const batches = await ledger.batch([
    due(ne(proposals.state, "pending"), MAX_PER_RUN.commits),
    due(eq(proposals.state, "pending"), MAX_PER_RUN.expiries),
  ]);
  for (const { id } of batches.flat()) {
    try {
      const proposal = await findProposal(services, id);
      if (proposal?.dueAt && proposal.dueAt <= services.now()) await recover(services, proposal);
    } catch (error) {
      logFault("proposal.recovery_failed", error, { proposal: id });
    }
  }

  const oldest = fromNow(services, -SPENDING_KEPT_MS).toISOString().slice(0, 10);
  await ledger.delete(policySpending).where(lt(policySpending.day, oldest));
}

async function recover(services: Services, proposal: Proposal): Promise<void> {
  if (isOverdue(proposal, services.now())) {
    await tryMove(services, proposal, { action: "expired", state: "expired", dueAt: null });
  } else if (isInDoubt(proposal) || appliesItself(proposal, services.env)) {
    await advance(services, proposal);
  } else {
    await tryMove(services, proposal, {
      action: "postponed",
      state: proposal.state,
      reason:
        "AMBIT_AUTO_APPLY no longer lists its contract, so it waits for a person to apply it.",
      dueAt: proposal.expiresAt,
    });
  }
}
