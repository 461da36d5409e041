import type { ProposalSummary, ProposalView } from "../../../../shared/api/operations/proposal.ts";
import { plural } from "../../../../shared/base/words.ts";
import type { ProposalState } from "../../../../shared/tools/proposal.ts";
import { capitalized, type Markup, type Tone } from "../components/markup.ts";
import { Badge, Notice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Prose } from "../components/value.tsx";

const UNCHANGED = "This proposal changed nothing.";

export const STATES: Record<ProposalState, { name: string; tone: Tone; means: string }> = {
  pending: { name: "Pending", tone: "warn", means: "Nothing changes until it is approved." },
  approved: { name: "Approved", tone: "info", means: "Nothing changes until it is applied." },
  applying: { name: "Applying", tone: "info", means: "Reload in a moment for the outcome." },
  applied: { name: "Applied", tone: "good", means: "The change was made." },
  conflict: {
    name: "Conflict",
    tone: "bad",
    means: `${UNCHANGED} If the change is still wanted, it has to be proposed again.`,
  },
  failed: { name: "Failed", tone: "bad", means: UNCHANGED },
  unknown: {
    name: "Unknown",
    tone: "warn",
    means: "The reply was lost, so the change may or may not have been made.",
  },
  rejected: { name: "Rejected", tone: "plain", means: UNCHANGED },
  expired: { name: "Expired", tone: "plain", means: UNCHANGED },
  canceled: { name: "Canceled", tone: "plain", means: UNCHANGED },
};

export function StateBadge({ state }: { state: ProposalState }): Markup {
  return <Badge tone={STATES[state].tone}>{STATES[state].name}</Badge>;
}

/** What the state means for the data. A pending proposal says that beside its buttons. */
export function StateNotice({ proposal }: { proposal: ProposalView }): Markup | null {
  const { state, reason, writeback, next_attempt_at } = proposal;
  if (state === "pending") return null;
  const { name, tone, means } = STATES[state];
  const endsHere = state === "approved" && writeback === "none";
  return (
    <Notice tone={tone} title={name}>
      {reason && (
        <p>
          <Prose text={reason} />
        </p>
      )}
      <p>{endsHere ? "The decision is recorded. The database is unchanged." : means}</p>
      {next_attempt_at && (
        <p>
          The next try is due <RelativeTime at={next_attempt_at} />.
        </p>
      )}
    </Notice>
  );
}

/** `waive_late_fee` as "Waive late fee". */
export function actionOf({ action }: { action: string }): string {
  return capitalized(action.slice(action.lastIndexOf(".") + 1).replace(/[_:-]+/g, " ") || action);
}

/** What is done, and to which record: "Waive late fee: INV-1001 · Alder Labs". */
export function Headline({ proposal }: { proposal: ProposalSummary }): Markup {
  const { outline, row_count, reverts } = proposal;
  const { records = [], linked = [] } = outline ?? {};
  const names = row_count === 1 ? [...records, ...linked] : records.length > 0 ? records : linked;
  const more = records.length > 0 ? row_count - records.length : 0;
  return (
    <>
      {reverts && "Revert: "}
      {actionOf(proposal)}
      {names.map((name, index) => [index === 0 ? ": " : " · ", <Prose text={name} />])}
      {more > 0 && ` and ${more} more`}
    </>
  );
}

/** A change in an amount, with its plus. */
export function signed(change: string): string {
  return /^-|^[0.]+$/.test(change) ? change : `+${change}`;
}

/** For example, "Update 3 rows in invoices". */
export function effectOf({ operation, row_count, table }: ProposalSummary): string {
  const preposition = { update: "in", insert: "into", delete: "from" }[operation];
  return `${capitalized(operation)} ${plural(row_count, "row")} ${preposition} ${table}`;
}
