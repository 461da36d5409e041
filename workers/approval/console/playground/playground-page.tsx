import type { PropsWithChildren } from "hono/jsx";
import type { Person } from "../../../../shared/auth/person.ts";
import { Card } from "../components/card.tsx";
import { Button, Field, Form, TextArea } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Empty } from "../components/notice.tsx";
import { Heading, Page } from "../layout.tsx";
import type { Fields } from "../request.ts";

/** The plan on one side, and its children, the result, on the other. */
export function PlaygroundPage(props: PropsWithChildren<{ person: Person; sent: Fields }>): Markup {
  const { person, sent, children } = props;
  return (
    <Page title="Playground" person={person} section="Playground">
      <Heading title="Playground" lead="Write a plan as an agent would, and see what it gets." />
      <div class="columns workbench">
        <Card>
          <Form action="/playground#result" repeatable>
            <TextArea
              label="Plan"
              name="plan"
              class="code"
              rows={14}
              spellcheck={false}
              autocapitalize="none"
              hint={["Each resource in the ", <a href="/model">Model</a>, " has an example."]}
              required
            >
              {sent.plan}
            </TextArea>
            <Field
              label="Run as tenant"
              name="tenant"
              value={sent.tenant}
              hint="A run spends that tenant's budget, and is audited under your name."
            />
            <details class="fold" open={Boolean(sent.principal || sent.roles || sent.bindings)}>
              <summary>Ask as someone in that tenant</summary>
              <div class="stack">
                <Field
                  label="Principal"
                  name="principal"
                  value={sent.principal}
                  autocapitalize="none"
                  hint="A run has the roles that they hold."
                />
                <Field
                  label="Roles"
                  name="roles"
                  value={sent.roles}
                  autocapitalize="none"
                  hint="With commas between. With no principal and no roles, you hold every role."
                />
                <Field
                  label="Bindings"
                  name="bindings"
                  value={sent.bindings}
                  autocapitalize="none"
                  hint={`For grants that test one, as in {"region": "Europe"}.`}
                />
              </div>
            </details>
            <div class="row choices">
              <Button kind="primary" name="action" value="run">
                Run
              </Button>
              <Button name="action" value="explain">
                Show SQL
              </Button>
            </div>
            <details class="fold" open={sent.action === "protect"}>
              <summary>Protect it as a named tool</summary>
              <div class="stack">
                <Field label="Name" name="name" value={sent.name} placeholder="billing.revenue" />
                <Field label="Description" name="description" value={sent.description} />
                <Button name="action" value="protect">
                  Write the capability
                </Button>
              </div>
            </details>
          </Form>
        </Card>
        <div id="result" class="stack">
          {children ?? (
            <Card flush>
              <Empty title="Nothing has run yet">
                Run the plan to see its rows and a chart. Show SQL runs nothing and spends nothing.
              </Empty>
            </Card>
          )}
        </div>
      </div>
    </Page>
  );
}
