import type { ProposalSummary, ProposalView } from "../../../shared/api/operations/proposal.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { reviewerSight, shownValues } from "../../../shared/change/shown.ts";
import { totalsOf } from "../../../shared/change/totals.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import type { Env } from "../base/services.ts";
import type { Call } from "../people/sessions.ts";
import { actionsOf, refusalFor, waitsFor } from "./access.ts";
import { answerOf, reviewUrl } from "./answer.ts";
import {
  appliesItself,
  approvalsOf,
  asOf,
  isInDoubt,
  type ProposalHeader,
  reasonOf,
} from "./lifecycle.ts";

export function summaryOf(env: Env, person: Person, proposal: ProposalHeader): ProposalSummary {
  const { id, terms } = proposal;
  return {
    proposal_id: id,
    state: proposal.state,
    approvals: approvalsOf(proposal),
    review_url: reviewUrl(env, id),
    expires_at: proposal.expiresAt.toISOString(),
    reason: reasonOf(proposal),
    tenant: proposal.tenant,
    capability: proposal.capability,
    action: terms.action,
    operation: proposal.operation,
    table: terms.table,
    row_count: proposal.rowCount,
    requested_by: proposal.requester.name,
    created_at: proposal.createdAt.toISOString(),
    reverts: proposal.reverts ?? undefined,
    may: actionsOf(person, proposal),
    waits_for_me: waitsFor(person, proposal),
  };
}

/** A proposal as a reviewer sees it, from the ledger alone. */
export function viewOf({ services, person }: Call, stored: Proposal): ProposalView {
  const { env } = services;
  const proposal = asOf(stored, services.now());
  const { state, terms, change } = proposal;
  const answer = answerOf(env, proposal, reviewerSight);
  const fields = change.rows.map((row) => shownValues(terms, reviewerSight, row.fields));
  const sides = answer.changes.flatMap(({ key, before, after }) => [key, before, after]);
  const shown = new Set([...sides, ...fields].flatMap((values) => Object.keys(values ?? {})));
  const isRetried = isInDoubt(proposal) || (state === "approved" && appliesItself(proposal, env));
  return {
    ...answer,
    ...summaryOf(env, person, proposal),
    digest: proposal.digest,
    description: terms.description,
    question: proposal.requester.question,
    remarks: change.remarks,
    columns: terms.columns
      .filter(({ name }) => shown.has(name))
      .map(({ name, type, label, unit, labels }) => ({
        name,
        type: labels ? "text" : type,
        label,
        unit,
      })),
    fields,
    totals: totalsOf(terms, change.rows),
    roles: terms.roles,
    apply_role: terms.applyRole,
    writeback: terms.writeback,
    adjustable: terms.adjustable?.filter((name) => shown.has(name)),
    cannot_approve:
      state === "pending" ? refusalFor("approve", person, proposal)?.message : undefined,
    next_attempt_at: isRetried ? proposal.dueAt?.toISOString() : undefined,
    steps: proposal.steps.map(({ marks, ...shown }) => shown),
  };
}
