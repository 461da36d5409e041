import type { ChainedEvent } from "../../../../shared/api/operations/activity.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { proposalPath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import { LinkButton } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Time } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { detailOf, nameOf, OutcomeBadge } from "./feed.tsx";

export function EventPage({ person, chained }: { person: Person; chained: ChainedEvent }): Markup {
  const { event, sequence, hash } = chained;
  const { call, actor, tenant, subject } = event;
  const detail = detailOf(event);
  const spent = Object.entries(call?.spent ?? {}).map(([unit, count]) => `${unit} ${count}`);
  return (
    <Page title="Event" person={person} section="Activity">
      <Heading
        back="Activity"
        title={
          <span class="row">
            <Prose text={nameOf(event)} /> <OutcomeBadge outcome={event.outcome} />
          </span>
        }
        lead={call?.words && <Prose text={call.words} />}
      >
        {subject?.startsWith("pr_") && (
          <LinkButton href={proposalPath(subject)}>Open the proposal</LinkButton>
        )}
      </Heading>
      <div class="columns even">
        <Card title="What happened">
          <Facts>
            <Fact name="When">
              <Time at={event.at} />
            </Fact>
            <Fact name="Who">
              <Prose text={actor.name ?? actor.id} /> <span class="muted">({actor.kind})</span>
            </Fact>
            <Fact name="Tenant">{tenant && <Exact value={tenant} />}</Fact>
            <Fact name="Question">
              {call?.trace?.question && <Prose text={call.trace.question} />}
            </Fact>
            <Fact name="Detail">{detail && <Prose text={detail} />}</Fact>
            <Fact name="About">{subject && <Prose text={subject} />}</Fact>
            <Fact name="Source">{call?.source}</Fact>
            <Fact name="Rows">{call?.rows}</Fact>
            <Fact name="Milliseconds">{call?.duration_ms}</Fact>
            <Fact name="Spent">{spent.length > 0 && spent.join(", ")}</Fact>
            <Fact name="Refused by">{call?.limit}</Fact>
            <Fact name="Groups withheld">{call?.withheld?.groups}</Fact>
            <Fact name="Place in its chain">{sequence}</Fact>
            <Fact name="Hash">
              <code>{hash}</code>
            </Fact>
          </Facts>
        </Card>
        <Card
          title="As it is recorded"
          footer={call && "Keyed hashes stand for a plan's literals."}
        >
          <pre>
            <Prose text={JSON.stringify(event, null, 2)} />
          </pre>
        </Card>
      </div>
    </Page>
  );
}
