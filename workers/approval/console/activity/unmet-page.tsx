import type { OutputOf } from "../../../../shared/api/client.ts";
import { unmetInWords } from "../../../../shared/audit/unmet.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import type { Outcome } from "../../../../shared/base/errors.ts";
import { capitalized, plural } from "../../../../shared/base/words.ts";
import { eventPath } from "../../base/paths.ts";
import { Card } from "../components/card.tsx";
import { Button, Field, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty, RefusalNotice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Prose } from "../components/value.tsx";
import { Heading, Page, seesSeveralTenants } from "../layout.tsx";
import type { Fields } from "../request.ts";

interface UnmetProps {
  person: Person;
  filter: Fields;
  found: Outcome<OutputOf<"listUnmet">>;
}

export function UnmetPage({ person, filter, found }: UnmetProps): Markup {
  return (
    <Page title="Asked for and refused" person={person} section="Activity">
      <Heading
        back="Activity"
        title="Asked for and refused"
        lead={`What agents wanted and could not have${filter.since ? "" : " in the last 30 days"}, by how many of them asked.`}
      />
      <Form action="/activity/unmet" method="get" layout="fields">
        {seesSeveralTenants(person) && <Field label="Tenant" name="tenant" value={filter.tenant} />}
        <Field label="From (UTC)" name="since" type="date" value={filter.since} />
        <Field label="To (UTC)" name="until" type="date" value={filter.until} />
        <Button>Filter</Button>
      </Form>
      {found.ok ? <Ranking {...found.value} /> : <RefusalNotice refusal={found} />}
    </Page>
  );
}

function Ranking({ unmet, more }: OutputOf<"listUnmet">): Markup {
  const cut = more ? `Only the first ${unmet.length} are listed. ` : "";
  return (
    <Card footer={`${cut}Some of these may be kept from agents on purpose.`} flush>
      {unmet.length === 0 && (
        <Empty title="Nothing was lacking">
          A resource, field, metric or tool appears here when an agent asks for it in vain.
        </Empty>
      )}
      <ul class="list">
        {unmet.map((rank) => (
          <li class="entry">
            <div>
              <a class="whole" href={eventPath(rank.last_event)}>
                <Prose text={capitalized(unmetInWords(rank))} />
              </a>
              <p class="muted small">
                {plural(rank.principals, "principal")} · {plural(rank.calls, "call")}
                {rank.tenants > 1 && ` · ${plural(rank.tenants, "tenant")}`}
              </p>
            </div>
            <div class="row muted small">
              <RelativeTime at={rank.last_at} />
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}
