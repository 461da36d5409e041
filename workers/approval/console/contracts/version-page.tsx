import type { OutputOf } from "../../../../shared/api/client.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import type { Refusal } from "../../../../shared/base/errors.ts";
import { type Change, diffContracts } from "../../../../shared/contract/diff/diff.ts";
import { contractPath } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import { Button, Form } from "../components/form.tsx";
import type { Markup, Tone } from "../components/markup.ts";
import { Badge, Empty, RefusalNotice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Prose, ShortDigest } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { WarningsNotice } from "./notices.tsx";

type Version = OutputOf<"getContract">;

const EFFECTS: Record<Change["effect"], { name: string; tone: Tone }> = {
  widens: { name: "Widens", tone: "warn" },
  narrows: { name: "Narrows", tone: "good" },
  neutral: { name: "Changes", tone: "plain" },
};

export const NO_VERSION = "none";

interface VersionProps {
  person: Person;
  version: Version;
  /** What it would replace, or for the active version what it did replace. */
  baseline?: Version;
  refusal?: Refusal;
}

export function VersionPage({ person, version, baseline, refusal }: VersionProps): Markup {
  const { digest, active, pushed_by, pushed_at, text } = version;
  return (
    <Page title="Contract version" person={person} section="Contracts">
      <Heading
        back="Contracts"
        title={
          <span class="row">
            Version <ShortDigest digest={digest} />
            {active ? <Badge tone="good">Active</Badge> : <Badge>Inactive</Badge>}
          </span>
        }
        lead={["Pushed ", <RelativeTime at={pushed_at} />, " by ", <Prose text={pushed_by} />]}
      />
      <RefusalNotice refusal={refusal} />
      <WarningsNotice text={text} />
      <div class="columns">
        <Differences version={version} baseline={baseline} />
        <Card title={active ? "Lock it again" : "Activate"}>
          <p class="small">
            {active
              ? "Reads the catalogs again, and accepts the columns and keys as they are now."
              : "Checks it against the catalogs. Agents then get its tools within 5 seconds."}
          </p>
          <code class="muted">{digest}</code>
          <Form action={contractPath(digest)} hidden={{ replaces: baseline?.digest ?? NO_VERSION }}>
            <Button kind={active ? undefined : "primary"}>
              {active ? "Activate again" : "Activate this version"}
            </Button>
          </Form>
        </Card>
      </div>
      <Card title="As it was pushed">
        <pre>
          <Prose text={text} />
        </pre>
      </Card>
    </Page>
  );
}

function Differences({ version, baseline }: Pick<VersionProps, "version" | "baseline">): Markup {
  const differences = diffContracts(baseline?.contract, version.contract);
  const against = baseline && (
    <a class="small" href={contractPath(baseline.digest)}>
      Against {baseline.active ? "the active" : "the earlier"}{" "}
      <ShortDigest digest={baseline.digest} />
    </a>
  );
  return (
    <Card title={baseline ? "What it changes" : "What it grants"} aside={against} flush>
      {differences.length === 0 && <Empty title="Agents would see no difference" />}
      <ul class="list">
        {differences.map(({ effect, subject, text }) => (
          <li class="difference">
            <Badge tone={EFFECTS[effect].tone}>{EFFECTS[effect].name}</Badge>
            <p>
              <strong>
                <Prose text={subject} />:
              </strong>{" "}
              <Prose text={text} />
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
