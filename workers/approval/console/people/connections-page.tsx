import type { OutputOf } from "../../../../shared/api/client.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { Card } from "../components/card.tsx";
import { Button, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, isAnyAdmin, Page } from "../layout.tsx";
import { PeopleFrame } from "./frame.tsx";

type Connections = OutputOf<"listConnections">;

/** An administrator sees everyone's in their reach, beside people and keys. Anyone else sees their own. */
export function ConnectionsPage({ person, connections }: Connections & { person: Person }): Markup {
  const list = <ConnectionList connections={connections} />;
  return isAnyAdmin(person) ? (
    <PeopleFrame person={person} tab="Connections">
      {list}
    </PeopleFrame>
  ) : (
    <Page title="Connections" person={person}>
      <Heading
        title="Your connections"
        lead="The MCP clients that act in your name."
        back="Your agents"
      />
      {list}
    </Page>
  );
}

function ConnectionList({ connections }: Connections): Markup {
  return (
    <Card flush>
      {connections.length === 0 && (
        <Empty title="No connections">
          One appears here when a person signs in from an MCP client and allows it.
        </Empty>
      )}
      <ul class="list">
        {connections.map(({ id, client, person, tenant, scopes, created_at }) => (
          <li class="entry">
            <div>
              <strong>
                <Prose text={client} />
              </strong>
              <p class="muted small">
                <Prose text={person} /> · tenant <Exact value={tenant} /> · {scopes.join(", ")} ·
                allowed <RelativeTime at={created_at} />
              </p>
            </div>
            <Form action="/connections" hidden={{ id }}>
              <Button kind="danger" aria-label={`Disconnect ${client}`}>
                Disconnect
              </Button>
            </Form>
          </li>
        ))}
      </ul>
    </Card>
  );
}
