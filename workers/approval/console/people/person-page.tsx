import type { PropsWithChildren } from "hono/jsx";
import { EVERY_TENANT, type PersonView } from "../../../../shared/api/operations/people.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { personPath } from "../../base/paths.ts";
import { Card, Fact, Facts } from "../components/card.tsx";
import { Button, Field, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty, RefusalNotice } from "../components/notice.tsx";
import { RelativeTime } from "../components/time.tsx";
import { Exact, Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import type { Fields, Retry } from "../request.ts";
import { PersonBadges } from "./frame.tsx";

const SIGN_IN = {
  password: "With a password",
  provider: "With the provider",
  application: "Through the application",
  not_set_up: "Not yet",
};

interface PersonProps extends Retry {
  person: Person;
  member: PersonView;
  /** The deployment has no provider, so people need a setup link. */
  usesPasswords: boolean;
}

export function PersonPage(props: PropsWithChildren<PersonProps>): Markup {
  const { person, member, usesPasswords, sent, refusal } = props;
  const email = member.email ?? member.contact_email;
  return (
    <Page title="Person" person={person} section="People and keys">
      <Heading
        back="People and keys"
        title={
          <span class="row">
            <Prose text={member.name} /> <PersonBadges member={member} />
          </span>
        }
        lead={email && <Prose text={email} />}
      />
      <RefusalNotice refusal={refusal} />
      {props.children}
      <div class="columns">
        <Roles member={member} sent={sent} />
        <Card title="Account">
          <Facts>
            <Fact name="Signs in">{SIGN_IN[member.sign_in]}</Fact>
            <Fact name="Principal">
              <Exact value={member.principal} />
            </Fact>
            <Fact name="Added">
              <RelativeTime at={member.created_at} />
            </Fact>
          </Facts>
          {member.pinned ? (
            <p class="muted small">The deployment's secrets name this administrator.</p>
          ) : (
            <Account member={member} usesPasswords={usesPasswords} />
          )}
        </Card>
      </div>
    </Page>
  );
}

function Roles({ member, sent }: { member: PersonView; sent?: Fields }): Markup {
  const path = personPath(member.id);
  const typed = sent?.action === "grant" ? sent : {};
  return (
    <Card title="Roles" flush>
      {member.roles.length + member.member_roles.length === 0 && (
        <Empty title="No roles">Without one, they can approve nothing.</Empty>
      )}
      <ul class="list">
        {member.roles.map(({ role, tenant }) => (
          <li class="entry">
            <div>
              <strong>
                <Exact value={role} />
              </strong>{" "}
              {tenant === EVERY_TENANT
                ? "in all tenants"
                : ["in tenant ", <Exact value={tenant} />]}
            </div>
            <Form action={path} hidden={{ action: "revoke", role, tenant }}>
              <Button kind="quiet" aria-label={`Take away ${role} in tenant ${tenant}`}>
                Take away
              </Button>
            </Form>
          </li>
        ))}
        {member.member_roles.map(({ role, tenant }) => (
          <li class="entry">
            <div>
              <strong>
                <Exact value={role} />
              </strong>{" "}
              in tenant <Exact value={tenant} />
            </div>
            <span class="muted small">From the members table</span>
          </li>
        ))}
      </ul>
      <div class="body rest">
        <Form action={path} hidden={{ action: "grant" }} layout="fields">
          <Field label="Role" name="role" value={typed.role} required />
          <Field
            label="In tenant"
            name="tenant"
            value={typed.tenant}
            placeholder={`An id, or ${EVERY_TENANT} for all`}
            required
          />
          <Button>Grant</Button>
        </Form>
      </div>
    </Card>
  );
}

function Account({ member, usesPasswords }: Pick<PersonProps, "member" | "usesPasswords">): Markup {
  const { disabled, admin, sign_in } = member;
  const action = (name: string, label: string, kind?: "primary" | "danger"): Markup => (
    <Button name="action" value={name} kind={kind}>
      {label}
    </Button>
  );
  return (
    <Form action={personPath(member.id)}>
      {usesPasswords &&
        !disabled &&
        member.email !== null &&
        action("link", "Make a setup link", sign_in === "not_set_up" ? "primary" : undefined)}
      {admin
        ? action("demote", "Remove as administrator")
        : action("promote", "Make administrator")}
      {sign_in !== "not_set_up" && action("reset", "Reset sign-in", "danger")}
      {disabled ? action("enable", "Enable") : action("disable", "Disable", "danger")}
    </Form>
  );
}
