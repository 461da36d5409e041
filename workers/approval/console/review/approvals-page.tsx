import type { PropsWithChildren } from "hono/jsx";
import type { OutputOf } from "../../../../shared/api/client.ts";
import {
  MAX_REASON_LENGTH,
  type ProposalSummary,
} from "../../../../shared/api/operations/proposal.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { actionInWords } from "../../../../shared/change/terms.ts";
import { STATES } from "../../../../shared/display/proposal-states.ts";
import { pathWith, proposalPath } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import { Button, Checkbox, Field, Form, Select, TextArea } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge, Empty } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import type { Fields } from "../request.ts";
import { effectOf, Headline, StateBadge, signed } from "./state.tsx";

type Listing = OutputOf<"listProposals">;

/** The name of a line's checkbox, before its proposal's id. */
export const PICK = "pick.";

const SORTS = [
  ["", "Newest first"],
  ["oldest", "Oldest first"],
  ["largest", "Largest first"],
  ["expiring", "Expiring first"],
] as const;

interface ApprovalsProps {
  person: Person;
  /** The search, filters and order, which follow the reviewer from proposal to proposal. */
  view: Fields;
  waiting: Listing;
  rest: Listing;
  /** A rejection that was refused. */
  sent?: Fields;
}

/** Its children are notices for the top. */
export function ApprovalsPage(props: PropsWithChildren<ApprovalsProps>): Markup {
  const { person, view, waiting, rest, sent } = props;
  const isFiltered = Object.entries(view).some(([name, value]) => value && name !== "sort");
  const count = `${waiting.proposals.length}${waiting.cursor ? "+" : ""}`;
  const footer = ({ cursor, partial }: Listing, name: string, anchor = ""): Markup | false =>
    Boolean(cursor || partial) && (
      <div class="row spread">
        {cursor && <a href={pathWith("/", { ...view, [name]: cursor }) + anchor}>More</a>}
        {partial && "Only the newest 1000 were sorted. A filter reaches further back."}
      </div>
    );
  return (
    <Page title="Approvals" person={person} section="Approvals">
      <Heading title="Approvals" lead="The changes that agents have proposed.">
        {!person.admin && (
          <a class="small" href="/connections">
            Your connections
          </a>
        )}
      </Heading>
      {props.children}
      <Filters view={view} lines={[...waiting.proposals, ...rest.proposals]} />
      <Card
        title={[
          "Waiting for you ",
          waiting.proposals.length > 0 && <Badge tone="info">{count}</Badge>,
        ]}
        aside={
          isFiltered && (
            <a class="small" href={pathWith("/", { sort: view.sort })}>
              Clear the filters
            </a>
          )
        }
        footer={footer(waiting, "waiting")}
        flush
      >
        {waiting.proposals.length > 0 ? (
          <Waiting lines={waiting.proposals} view={view} sent={sent} />
        ) : isFiltered ? (
          <p class="body muted">Nothing that waits for you matches.</p>
        ) : (
          <Empty title="Nothing waits for you">
            {person.roles.length > 0
              ? "When an agent proposes a change that needs your role, it appears here."
              : "You hold no approval role. An administrator grants roles under People and keys."}
          </Empty>
        )}
      </Card>
      <div id="all">
        <Card title="Other proposals" footer={footer(rest, "cursor", "#all")} flush>
          {rest.proposals.length > 0 ? (
            <ul class="list">
              {rest.proposals.map((proposal) => (
                <Line proposal={proposal} view={view} />
              ))}
            </ul>
          ) : (
            <p class="body muted">{isFiltered ? "No other proposal matches." : "None."}</p>
          )}
        </Card>
      </div>
    </Page>
  );
}

function Filters({ view, lines }: { view: Fields; lines: ProposalSummary[] }): Markup {
  const optionsOf = (chosen: string | undefined, all: [string, string][]): [string, string][] => {
    const named = new Map([...(chosen ? [[chosen, chosen] as const] : []), ...all]);
    return [["", "All"], ...[...named].sort(([, a], [, b]) => a.localeCompare(b))];
  };
  const kinds = optionsOf(
    view.capability,
    lines.map((line) => [line.capability, actionInWords(line.action)]),
  );
  const tenants = optionsOf(
    view.tenant,
    lines.map(({ tenant, tenant_name: name }) => [tenant, name ? `${name} (${tenant})` : tenant]),
  );
  const states = Object.entries(STATES).map(([state, { name }]) => [state, name] as const);
  return (
    <Form action="/" method="get" layout="fields">
      <Field
        label="Search"
        name="search"
        type="search"
        value={view.search}
        maxlength={200}
        placeholder="A name, an amount, who asked"
      />
      <Select label="Kind" name="capability" value={view.capability} options={kinds} />
      {(view.tenant || tenants.length > 2) && (
        <Select label="Tenant" name="tenant" value={view.tenant} options={tenants} />
      )}
      <Select
        label="State"
        name="state"
        value={view.state}
        options={[["", "All"], ["stale", "Stale"], ...states]}
      />
      <Select label="Sort" name="sort" value={view.sort} options={SORTS} />
      <Button>Show</Button>
    </Form>
  );
}

type WaitingProps = Pick<ApprovalsProps, "view" | "sent"> & { lines: ProposalSummary[] };

/** Several can be rejected at once. None is approved without its own page, which shows all of it. */
function Waiting({ lines, view, sent }: WaitingProps): Markup {
  return (
    <Form action={pathWith("/", view)} hidden={{ action: "reject" }}>
      <div class="picking">
        <ul class="list">
          {lines.map((proposal) => (
            <Line proposal={proposal} view={view}>
              {proposal.may.includes("reject") && (
                <div class="pick">
                  <Checkbox
                    label=""
                    name={PICK + proposal.proposal_id}
                    checked={sent?.[PICK + proposal.proposal_id] !== undefined}
                    aria-labelledby={proposal.proposal_id}
                  />
                </div>
              )}
            </Line>
          ))}
        </ul>
        {lines.some(({ may }) => may.includes("reject")) && (
          <div class="fields picked">
            <TextArea
              label="Reason (optional), which their agents are told"
              name="reason"
              rows={1}
              maxlength={MAX_REASON_LENGTH}
            >
              {sent?.reason}
            </TextArea>
            <Button kind="danger">Reject the selected</Button>
          </div>
        )}
      </div>
    </Form>
  );
}

function Line(props: PropsWithChildren<{ proposal: ProposalSummary; view: Fields }>): Markup {
  const { proposal, view } = props;
  const { proposal_id, state, approvals, outline, freshness, operation } = proposal;
  const amount = outline?.amount;
  const isOpen = state === "pending" || proposal.may.includes("cancel");
  return (
    <li class="entry proposal">
      {props.children}
      <div>
        <a class="whole" href={pathWith(proposalPath(proposal_id), view)}>
          <span id={proposal_id}>
            <Headline proposal={proposal} />
          </span>
        </a>
        <Gist proposal={proposal} />
        <p class="muted small">
          <Prose text={proposal.requested_by} /> asked <RelativeTime at={proposal.created_at} /> ·{" "}
          <Prose text={proposal.tenant_name ?? proposal.tenant} />
          {isOpen && [" · expires ", <RelativeTime at={proposal.expires_at} />]}
        </p>
      </div>
      <div class="row">
        {amount && (
          <strong class="number">
            {operation === "insert" || operation === "call" ? amount.change : signed(amount.change)}{" "}
            {amount.unit && <Prose text={amount.unit} />}
          </strong>
        )}
        {freshness?.status === "stale" && <Badge tone="bad">Stale</Badge>}
        {freshness?.status === "unchecked" && <Badge tone="warn">Not checked</Badge>}
        {state === "pending" && approvals.need > 1 && (
          <Badge>
            {approvals.have} of {approvals.need}
          </Badge>
        )}
        {!(state === "pending" && proposal.waits_for_me) && <StateBadge state={state} />}
      </div>
    </li>
  );
}

/** For example, "late_fee 55.00 → 0.00 USD · waiver_reason NULL → Our outage". */
function Gist({ proposal }: { proposal: ProposalSummary }): Markup {
  const { outline, operation, row_count } = proposal;
  const fields = (outline?.fields ?? []).map(({ label, unit, before, after }) => (
    <span>
      <span class="muted">{label}</span> {before !== undefined && <Exact value={before} />}
      {operation === "update" && " → "}
      {after !== undefined && <Exact value={after} />} {unit}
    </span>
  ));
  const saysEffect = row_count > 1 || operation === "delete" || fields.length === 0;
  return (
    <p class="small gist">
      {saysEffect && <span>{effectOf(proposal)}</span>}
      {fields}
    </p>
  );
}
