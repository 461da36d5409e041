import type { PropsWithChildren } from "hono/jsx";
import type { ProposalView } from "../../../../shared/api/operations/proposal.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { proposalPath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Notice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose, ShortDigest } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { Changes, PresentRows } from "./changes.tsx";
import { Decision, type DecisionProps } from "./decision.tsx";
import { StateBadge, StateNotice, titleOf } from "./state.tsx";
import { ReceiptCard, Steps } from "./story.tsx";

const ROWS_ON_A_PHONE = 5;

/** Without a person it is a personal link's page. Its children are notices for the top. */
export function ReviewPage(props: PropsWithChildren<DecisionProps & { person?: Person }>): Markup {
  const { proposal, person, path, sent } = props;
  const replay = `${proposalPath(proposal.proposal_id)}/replay`;
  const isLong = proposal.changes.length > ROWS_ON_A_PHONE && proposal.waits_for_me;
  return (
    <Page title="Review a change" person={person} section="Approvals">
      <Heading
        title={
          <span class="row">
            {titleOf(proposal)} <StateBadge state={proposal.state} />
          </span>
        }
        lead={proposal.description}
        back={person && "Approvals"}
      >
        {isLong && (
          <a class="small when-stacked" href="#decision">
            Go to the decision
          </a>
        )}
      </Heading>
      {props.children}
      <StateNotice proposal={proposal} />
      <FreshnessNotice proposal={proposal} />
      <div class="columns">
        <div class="stack">
          <RequestCard proposal={proposal} />
          <TriggersNotice proposal={proposal} />
          <Changes proposal={proposal} />
          <PresentRows proposal={proposal} />
          <ReceiptCard receipt={proposal.receipt} />
        </div>
        <div class="stack" id="decision">
          <Decision proposal={proposal} path={path} sent={sent} />
          <Card
            title="History"
            aside={
              person && (
                <a class="small" href={replay}>
                  Replay
                </a>
              )
            }
          >
            <Steps proposal={proposal} />
          </Card>
        </div>
      </div>
    </Page>
  );
}

export function RequestCard({ proposal }: { proposal: ProposalView }): Markup {
  const { requested_by, created_at, question, tenant, capability, reverts, digest } = proposal;
  const remarks = Object.entries(proposal.remarks);
  return (
    <Card>
      <h2>
        <Prose text={requested_by} />{" "}
        <span class="muted asked">
          asked <RelativeTime at={created_at} />
        </span>
      </h2>
      {question && (
        <figure class="question stack tight">
          <blockquote>
            <Prose text={question} />
          </blockquote>
          <figcaption class="muted small">
            As the agent reports it. Ambit cannot check it.
          </figcaption>
        </figure>
      )}
      {remarks.length > 0 && (
        <Facts>
          {remarks.map(([name, value]) => (
            <Fact name={name}>
              <Exact value={value} />
            </Fact>
          ))}
        </Facts>
      )}
      <div class="inline">
        <Facts>
          <Fact name="Tenant">
            <Exact value={tenant} />
          </Fact>
          <Fact name="Capability">
            <code>{capability}</code>
          </Fact>
          <Fact name="Digest">
            <ShortDigest digest={digest} />
          </Fact>
          <Fact name="Undoes">{reverts && <a href={proposalPath(reverts)}>{reverts}</a>}</Fact>
        </Facts>
      </div>
    </Card>
  );
}

/** What the database may do beyond the change that is shown. */
function TriggersNotice({ proposal }: { proposal: ProposalView }): Markup | null {
  const { triggers, adjustable = [], operation } = proposal;
  if (!triggers || (triggers.names.length === 0 && !triggers.hidden)) return null;
  const isKnown = triggers.names.length > 0;
  return (
    <Notice
      tone={isKnown ? "warn" : "plain"}
      title={
        isKnown ? "This table has triggers" : "Ambit cannot see whether this table has triggers"
      }
    >
      <p>
        {isKnown ? (
          <>
            The change runs <Prose text={triggers.names.join(", ")} />.
          </>
        ) : (
          "MySQL lists them only for an account with the TRIGGER right."
        )}{" "}
        {operation === "delete"
          ? "If a trigger would change other rows too, nothing is deleted."
          : "A trigger can change other columns and other rows. If it would store another value than one shown below, nothing is changed."}
      </p>
      {adjustable.length > 0 && (
        <p>
          The exception is <Prose text={adjustable.join(", ")} />, which the database may adjust
          within the contract's bounds. The receipt will show what it stored.
        </p>
      )}
    </Notice>
  );
}

function FreshnessNotice({ proposal: { freshness } }: { proposal: ProposalView }): Markup | null {
  if (!freshness || freshness.status === "fresh") return null;
  return freshness.status === "stale" ? (
    <Notice tone="bad" title="The data has changed since this was proposed">
      {freshness.reason} Going on with it ends in a conflict, and changes nothing.
    </Notice>
  ) : (
    <Notice tone="warn" title="Ambit could not check that the rows are still as shown">
      {freshness.reason} They are checked again before anything changes.
    </Notice>
  );
}
