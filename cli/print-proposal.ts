import type {
  ProposalReplay,
  ProposalSummary,
  ProposalView,
} from "../shared/api/operations/proposal.ts";
import { plural } from "../shared/base/words.ts";
import { valueIn } from "../shared/change/change-set.ts";
import type { Values } from "../shared/tools/proposal.ts";
import { print, printFields, printTable } from "./output.ts";

export function printProposals(proposals: ProposalSummary[]): void {
  const rows = proposals.map((proposal) => [
    proposal.proposal_id,
    proposal.state,
    proposal.tenant,
    proposal.capability,
    proposal.row_count,
    `${proposal.approvals.have}/${proposal.approvals.need}`,
    proposal.requested_by,
    proposal.created_at,
  ]);
  const head = ["id", "state", "tenant", "capability", "rows", "approvals", "asked by", "at"];
  if (rows.length > 0) printTable(head, rows);
  else print("No proposals.");
}

export function printProposal(proposal: ProposalView): void {
  const { approvals, freshness, receipt, remarks, totals, triggers, adjustable } = proposal;
  const what = `${proposal.operation} ${plural(proposal.row_count, "row")} of ${proposal.table}`;
  printFields({
    Proposal: proposal.proposal_id,
    State: proposal.state,
    Reason: proposal.reason,
    Change: `${proposal.capability}: ${what}`,
    Reverts: proposal.reverts,
    Tenant: proposal.tenant,
    "Asked by": proposal.requested_by,
    Why: proposal.question,
    Remarks: Object.keys(remarks).length > 0 ? remarks : undefined,
    Approvals: `${approvals.have} of ${approvals.need}, by ${proposal.roles.join(" and ")}`,
    Freshness: freshness && [freshness.status, freshness.reason ?? []].flat().join(": "),
    Triggers: triggers?.names.join(", ") || (triggers?.hidden ? "hidden from Ambit" : undefined),
    "Database may adjust": adjustable?.join(", ") || undefined,
    Expires: proposal.state === "pending" ? proposal.expires_at : undefined,
    "Next attempt": proposal.next_attempt_at,
    Receipt: receipt && `applied at ${receipt.applied_at} (${receipt.authority})`,
    Stored: adjustable?.length ? receipt?.rows : undefined,
    Digest: proposal.digest,
    Review: proposal.review_url,
  });
  printChanges(proposal);
  if (totals.length > 0) {
    const rows = totals.map(({ column, before, after, change }) => [column, before, after, change]);
    printTable(["total", "before", "after", "change"], rows);
  }
}

export function printReplay(replay: ProposalReplay): void {
  printProposal(replay);
  const reversals = replay.reverted_by.map(({ proposal_id, state }) => `${proposal_id} (${state})`);
  printFields({
    Contract: replay.contract_digest,
    Evidence: replay.evidence_id,
    Attempts: replay.attempts,
    "Reverted by": reversals.join(", ") || undefined,
  });
  const steps = replay.steps.map(({ at, action, state, by, link, reason }) => {
    const who = by && link ? `${by.name}, by link` : by?.name;
    return [at, action, state, who, reason];
  });
  printTable(["at", "step", "state", "by", "reason"], steps);
}

/** Values are shown as JSON, so that NULL, "NULL" and an empty text can be told apart. */
export function printChanges({
  changes,
  present,
}: Pick<ProposalView, "changes" | "present">): void {
  const rows = changes.flatMap(({ key, before, after }, index) => {
    const name = Object.entries(key).map(([column, value]) => `${column}=${value}`);
    return Object.keys({ ...before, ...after }).map((column, line) => {
      const cell = (values: Values | null): string | undefined =>
        JSON.stringify(valueIn(values, column));
      const now = present?.[index] ? cell(present[index]) : "(no row)";
      const label = line === 0 ? name.join(", ") : "";
      return [label, column, cell(before), cell(after), ...(present ? [now] : [])];
    });
  });
  printTable(["row", "column", "before", "after", ...(present ? ["now"] : [])], rows);
}
