import type { PropsWithChildren } from "hono/jsx";
import type { PersonView } from "../../../../shared/api/operations/people.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import type { Refusal } from "../../../../shared/base/errors.ts";
import type { Markup } from "../components/markup.ts";
import { Badge, RefusalNotice } from "../components/notice.tsx";
import { Tabs } from "../components/tabs.tsx";
import { Heading, Page } from "../layout.tsx";

const TABS = { People: "/people", Keys: "/keys", Connections: "/connections" };

interface FrameProps {
  person: Person;
  tab: keyof typeof TABS;
  refusal?: Refusal;
}

export function PeopleFrame(props: PropsWithChildren<FrameProps>): Markup {
  const tabs = Object.entries(TABS).map(([name, href]) => ({
    name,
    href,
    current: name === props.tab,
  }));
  return (
    <Page title={props.tab} person={props.person} section="People and keys">
      <Heading title="People and keys" lead="Who may decide, and what agents may connect with." />
      <Tabs label="People and keys" tabs={tabs} />
      <RefusalNotice refusal={props.refusal} />
      {props.children}
    </Page>
  );
}

export function PersonBadges({ member }: { member: PersonView }): Markup {
  return (
    <>
      {member.admin && <Badge tone="info">Administrator</Badge>}
      {member.disabled && <Badge tone="bad">Disabled</Badge>}
      {!member.disabled && member.sign_in === "not_set_up" && <Badge tone="warn">Not set up</Badge>}
    </>
  );
}
