import type { ProposalSummary, ProposalView } from "../../../../shared/api/operations/proposal.ts";
import { capitalized, plural } from "../../../../shared/base/words.ts";
import { actionInWords } from "../../../../shared/change/terms.ts";
import { STATES } from "../../../../shared/display/proposal-states.ts";
import type { ProposalState } from "../../../../shared/tools/proposal.ts";
import type { Markup } from "../components/markup.ts";
import { Badge, Notice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Prose } from "../components/value.tsx";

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
      {state === "applying" && <p>Reload to see it.</p>}
      {next_attempt_at && (
        <p>
          The next try is due <RelativeTime at={next_attempt_at} />.
        </p>
      )}
    </Notice>
  );
}

/** What is done, and to which record: "Waive late fee: INV-1001 · Alder Labs". */
export function Headline({ proposal }: { proposal: ProposalSummary }): Markup {
  const { outline, row_count, reverts } = proposal;
  const { records = [], linked = [] } = outline ?? {};
  const names = row_count <= 1 ? [...records, ...linked] : records.length > 0 ? records : linked;
  const more = records.length > 0 ? row_count - records.length : 0;
  return (
    <>
      {reverts && "Revert: "}
      {actionInWords(proposal.action)}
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
  if (operation === "call") return "Call the application";
  const preposition = { update: "in", insert: "into", delete: "from" }[operation];
  return `${capitalized(operation)} ${plural(row_count, "row")} ${preposition} ${table}`;
}
