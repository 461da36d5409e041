import type { OutputOf } from "../../../../shared/api/client.ts";
import type { ActiveContract } from "../../../../shared/api/operations/contract.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { plural } from "../../../../shared/base/words.ts";
import { contractPath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import { Button, Form, TextArea } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge, Empty, RefusalNotice } from "../components/notice.tsx";
import { RelativeTime, Time } from "../components/time.tsx";
import { Prose, ShortDigest } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import type { Retry } from "../request.ts";
import { DriftNotice, LeakNotice, NoContract } from "./notices.tsx";

type History = OutputOf<"listContracts">;

interface ContractsProps extends History, Retry {
  person: Person;
  active: ActiveContract | null;
}

export function ContractsPage(props: ContractsProps): Markup {
  const { person, active, versions, activations, sent, refusal } = props;
  return (
    <Page title="Contracts" person={person} section="Contracts">
      <Heading
        title="Contracts"
        lead="A version grants nothing until it is activated. Activating an older one rolls back."
      />
      <RefusalNotice refusal={refusal} />
      <DriftNotice drift={active?.drift} />
      <LeakNotice contract={active?.contract} />
      <div class="columns">
        <div class="stack">
          {active ? <Active active={active} /> : <NoContract />}
          <Card title="Versions" flush>
            <Versions versions={versions} activations={activations} />
          </Card>
          <Card title="Push a version">
            <Form action="/contracts" hidden={{ action: "push" }}>
              <TextArea
                label="The contract's text"
                name="text"
                class="code"
                rows={5}
                spellcheck={false}
                required
              >
                {sent?.text}
              </TextArea>
              <div class="row">
                <Button>Push and review</Button>
              </div>
            </Form>
          </Card>
        </div>
        {activations.length > 0 && (
          <Card title="Activations">
            <Activations activations={activations} />
          </Card>
        )}
      </div>
    </Page>
  );
}

function Active({ active }: { active: ActiveContract }): Markup {
  const { digest, contract, lock, drift, activated_by, activated_at, drift_checked_at } = active;
  const resources = contract.boundaries.flatMap((boundary) => boundary.resources);
  return (
    <Card
      title="Being served"
      aside={
        drift.length > 0 ? <Badge tone="warn">Drifted</Badge> : <Badge tone="good">No drift</Badge>
      }
    >
      <Facts>
        <Fact name="Version">
          <a href={contractPath(digest)}>
            <ShortDigest digest={digest} />
          </a>
        </Fact>
        <Fact name="Grants">
          {plural(resources.length, "resource")} and{" "}
          {plural(contract.capabilities.length, "named tool")}
        </Fact>
        <Fact name="Sources">
          {lock.sources.map(({ name, engine, version }) => (
            <p>{`${name} (${engine} ${version})`}</p>
          ))}
        </Fact>
        <Fact name="Activated">
          <RelativeTime at={activated_at} /> by <Prose text={activated_by} />
        </Fact>
        <Fact name="Drift checked">
          <RelativeTime at={drift_checked_at} />
        </Fact>
      </Facts>
      <details class="fold">
        <summary>Stop serving tools</summary>
        <Form action="/contracts" hidden={{ action: "disable" }}>
          <p class="muted small">Every agent loses every tool until a version is activated.</p>
          <div class="row">
            <Button kind="danger">Disable the contract</Button>
          </div>
        </Form>
      </details>
    </Card>
  );
}

function Versions({ versions, activations }: History): Markup {
  if (versions.length === 0) return <Empty title="No versions yet" />;
  return (
    <ul class="list">
      {versions.map(({ digest, pushed_by, pushed_at, active }) => (
        <li class="entry">
          <div>
            <a class="whole" href={contractPath(digest)}>
              <ShortDigest digest={digest} />
            </a>
            <p class="muted small">
              Pushed by <Prose text={pushed_by} />
            </p>
          </div>
          <div class="row muted small">
            {active ? (
              <Badge tone="good">Active</Badge>
            ) : (
              <Badge>
                {activations.some((one) => one.digest === digest) ? "Earlier" : "Inactive"}
              </Badge>
            )}
            <RelativeTime at={pushed_at} />
          </div>
        </li>
      ))}
    </ul>
  );
}

function Activations({ activations }: Pick<History, "activations">): Markup {
  return (
    <ol class="steps">
      {activations.map(({ digest, by, at }) => (
        <li class={digest ? "good" : "bad"}>
          <p>
            <strong>{digest ? <ShortDigest digest={digest} /> : "Disabled"}</strong> by{" "}
            <Prose text={by} />
          </p>
          <p class="muted small">
            <Time at={at} />
          </p>
        </li>
      ))}
    </ol>
  );
}
