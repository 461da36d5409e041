import { Hono } from "hono";
import type { OutputOf } from "../../../../shared/api/client.ts";
import type { Person } from "../../../../shared/auth/person.ts";
import { perform } from "../../api/perform.ts";
import { NOTICES_PATH } from "../../base/paths.ts";
import type { AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { Card } from "../components/card.tsx";
import { Button, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { Notice } from "../components/notice.tsx";
import { Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { formOf, render } from "../request.ts";

export const noticeRoutes = new Hono<AppEnv>()
  .get(NOTICES_PATH, requirePerson, async (c) =>
    render(c, <NoticesPage person={c.var.person} {...(await perform("getNotices", {}, c.var))} />),
  )
  // The form names the state that it wants, so sending it twice does not undo it.
  .post(NOTICES_PATH, requirePerson, async (c) => {
    await perform("setNotices", { on: (await formOf(c)).turn !== "off" }, c.var);
    return c.redirect(NOTICES_PATH, 303);
  });

function NoticesPage(props: OutputOf<"getNotices"> & { person: Person }): Markup {
  const { person, on, email, sends_mail } = props;
  return (
    <Page title="Notices" person={person}>
      <Heading
        title="Your notices"
        lead="Mail about what needs you, such as a proposal that waits or is about to expire."
      />
      <Card>
        <Notice tone={on ? "good" : "plain"} title={`Your notices are ${on ? "on" : "off"}`}>
          {!on && "You get no mail, and proposals still wait for you under Approvals."}
          {on && !sends_mail && "But this deployment has not been set up to send mail."}
          {on && sends_mail && !email && "But no email address is known for you."}
          {on && sends_mail && email && <Prose text={`They go to ${email}.`} />}
        </Notice>
        <Form action={NOTICES_PATH} hidden={{ turn: on ? "off" : "on" }}>
          <div class="row">
            <Button kind="primary">Turn notices {on ? "off" : "on"}</Button>
          </div>
        </Form>
      </Card>
    </Page>
  );
}
