import type { ProposalView } from "../../../../shared/api/operations/proposal.ts";
import { nameInWords } from "../../../../shared/base/words.ts";
import type { Step } from "../../../../shared/change/step.ts";
import { STATES } from "../../../../shared/display/proposal-states.ts";
import type { Receipt } from "../../../../shared/tools/proposal.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Time } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Key } from "./changes.tsx";

const STEPS: Record<Step["action"], string> = {
  proposed: "Proposed",
  approved: "Approved",
  policy_approved: "Approved by policy",
  policy_declined: "Left to people by policy",
  rejected: "Rejected",
  canceled: "Canceled",
  expired: "Expired",
  found_stale: "Found stale",
  attempted: "Commit started",
  sending: "Sending to the application",
  postponed: "Commit postponed",
  settled: "Outcome",
  reconciled: "Reconciled",
};

const AUTHORITIES: Record<Receipt["authority"], string> = {
  source: "The database, in the same transaction as the change",
  ledger: "The ledger of approvals",
  handler: "The application",
  reconciled: "A person who looked at the rows",
};

export function Steps({ proposal }: { proposal: ProposalView }): Markup {
  return (
    <ol class="steps">
      {proposal.steps.map((step) => (
        <li class={step.action === "approved" ? "good" : STATES[step.state].tone}>
          <p>
            <strong>{headlineOf(step)}</strong>
            {step.by && [" by ", <Prose text={step.by.name} />]}
            {step.link && ", with a personal link"}
          </p>
          {step.reason && (
            <p>
              <Prose text={step.reason} />
            </p>
          )}
          {step.note && (
            <p>
              Their note on approving: <Prose text={step.note} />
            </p>
          )}
          {step.reply && (
            <details class="fold">
              <summary>The application's reply, for administrators</summary>
              <pre>
                <Prose text={step.reply} />
              </pre>
            </details>
          )}
          <p class="muted small">
            <Time at={step.at} />
          </p>
        </li>
      ))}
    </ol>
  );
}

function headlineOf({ action, state }: Step): string {
  const tellsOutcome = action === "settled" || action === "reconciled";
  return tellsOutcome ? `${STEPS[action]}: ${state}` : STEPS[action];
}

export function ReceiptCard({ proposal }: { proposal: ProposalView }): Markup | null {
  const { receipt } = proposal;
  if (!receipt) return null;
  const rows = receipt.rows.map((row) => (
    <p>
      <Key values={row} proposal={proposal} />
    </p>
  ));
  return (
    <Card title="Receipt">
      <Facts>
        {Object.entries(proposal.result ?? {}).map(([name, part]) => (
          <Fact name={<Prose text={nameInWords(name)} />}>
            <Exact value={typeof part === "string" ? part : JSON.stringify(part)} />
          </Fact>
        ))}
        <Fact name="Applied">
          <Time at={receipt.applied_at} />
        </Fact>
        <Fact name="Rows changed">{proposal.operation !== "call" && receipt.rows_affected}</Fact>
        <Fact name="Recorded by">{AUTHORITIES[receipt.authority]}</Fact>
        <Fact name="Digest">
          <code>{receipt.digest}</code>
        </Fact>
        {rows.length === 1 && <Fact name="Row as stored">{rows}</Fact>}
        {rows.length > 1 && (
          <Fact name="Rows">
            <details>
              <summary>As stored</summary>
              {rows}
            </details>
          </Fact>
        )}
      </Facts>
    </Card>
  );
}
