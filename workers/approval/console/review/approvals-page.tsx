import type { OutputOf } from "../../../../shared/api/client.ts";
import type { ProposalSummary } from "../../../../shared/api/operations/proposal.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { ProposalState } from "../../../../shared/tools/proposal.ts";
import { pathWith, proposalPath } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge, Empty } from "../components/notice.tsx";
import { Tabs } from "../components/tabs.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import type { Fields } from "../request.ts";
import { effectOf, STATES, StateBadge, titleOf } from "./state.tsx";

type Listing = OutputOf<"listProposals">;

interface ApprovalsProps {
  person: Person;
  query: Fields;
  waiting: Listing;
  all: Listing;
}

export function ApprovalsPage({ person, query, waiting, all }: ApprovalsProps): Markup {
  const { state } = query;
  const tabs = [undefined, ...ProposalState.options].map((one) => ({
    name: one ? STATES[one].name : "All",
    href: `${pathWith("/", { state: one })}#all`,
    current: one === state,
  }));
  const count = `${waiting.proposals.length}${waiting.cursor ? "+" : ""}`;
  return (
    <Page title="Approvals" person={person} section="Approvals">
      <Heading title="Approvals" lead="The changes that agents have proposed, newest first.">
        {!person.admin && (
          <a class="small" href="/connections">
            Your connections
          </a>
        )}
      </Heading>
      <Card
        title={[
          "Waiting for you ",
          waiting.proposals.length > 0 && <Badge tone="info">{count}</Badge>,
        ]}
        footer={
          waiting.cursor && <a href={pathWith("/", { state, waiting: waiting.cursor })}>Older</a>
        }
        flush
      >
        {waiting.proposals.length > 0 ? (
          <Proposals proposals={waiting.proposals} />
        ) : (
          <Empty title="Nothing waits for you">
            {person.roles.length > 0
              ? "When an agent proposes a change that needs your role, it appears here."
              : "You hold no approval role. An administrator grants roles under People and keys."}
          </Empty>
        )}
      </Card>
      <h2 id="all" class="section">
        All proposals
      </h2>
      <Tabs label="State" tabs={tabs} />
      <Card
        footer={
          all.cursor && <a href={`${pathWith("/", { state, cursor: all.cursor })}#all`}>Older</a>
        }
        flush
      >
        {all.proposals.length > 0 ? (
          <Proposals proposals={all.proposals} />
        ) : (
          <Empty title={state ? `No ${state} proposals` : "No proposals yet"} />
        )}
      </Card>
    </Page>
  );
}

function Proposals({ proposals }: { proposals: ProposalSummary[] }): Markup {
  return (
    <ul class="list">
      {proposals.map((proposal) => (
        <li class="entry">
          <div>
            <a class="whole" href={proposalPath(proposal.proposal_id)}>
              {titleOf(proposal)}
            </a>
            <p class="muted small">
              {effectOf(proposal)} · <Prose text={proposal.requested_by} /> · tenant{" "}
              <Exact value={proposal.tenant} />
            </p>
          </div>
          <div class="row muted small">
            {proposal.state === "pending" && proposal.approvals.need > 1 && (
              <Badge>
                {proposal.approvals.have} of {proposal.approvals.need}
              </Badge>
            )}
            <StateBadge state={proposal.state} />
            <RelativeTime at={proposal.created_at} />
          </div>
        </li>
      ))}
    </ul>
  );
}
