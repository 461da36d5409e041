import { Hono } from "hono";
import { MIN_PASSWORD_LENGTH } from "../../../../shared/auth/password.ts";
import { attempt, type Refusal, refuse } from "../../../../shared/base/errors.ts";
import { perform } from "../../api/perform.ts";
import { NOTICES_PATH } from "../../base/paths.ts";
import { type AppContext, type AppEnv, readForm } from "../../http/request.ts";
import { requirePerson, saved } from "../../http/session.ts";
import { whyNoPassword } from "../../people/passwords.ts";
import { requireAccount } from "../../people/people.ts";
import { Card } from "../components/card.tsx";
import { Button, Field, Form, LinkButton } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";
import { RefusalNotice } from "../components/notice.tsx";
import { Prose } from "../components/value.tsx";
import { Heading, Page } from "../layout.tsx";
import { render } from "../request.ts";

export const accountRoutes = new Hono<AppEnv>()
  .get("/account", requirePerson, (c) => showAccount(c))
  .post("/account", requirePerson, async (c) => {
    // A password keeps its spaces, so the form is read as it was sent.
    const { current = "", password = "", repeated } = Object.fromEntries(await readForm(c));
    const done = await attempt(() => {
      if (password !== repeated) {
        refuse("INVALID_ARGUMENTS", "The two new passwords differ.", "Type them again.");
      }
      return perform("changePassword", { current, password }, c.var);
    });
    return done.ok
      ? saved(c, "/account", "Your password is changed, and your other sessions have ended.")
      : showAccount(c, done);
  });

async function showAccount(c: AppContext, refusal?: Refusal): Promise<Response> {
  const { person, services } = c.var;
  const why = whyNoPassword(services, await requireAccount(services, person.id));
  const page = (
    <Page title="Your account" person={person}>
      <Heading title="Your account" lead={<Prose text={person.email ?? person.name} />}>
        <LinkButton href="/agents">Your agents</LinkButton>
        <LinkButton href="/connections">Connections</LinkButton>
        <LinkButton href={NOTICES_PATH}>Notices</LinkButton>
      </Heading>
      <RefusalNotice refusal={refusal} />
      <div class="columns even">
        <Card title="Password">{why ? <p class="muted">{why}</p> : <PasswordForm />}</Card>
      </div>
    </Page>
  );
  return render(c, page, refusal);
}

function PasswordForm(): Markup {
  const secret = { type: "password", autocomplete: "new-password", required: true } as const;
  return (
    <Form action="/account">
      <Field label="Current password" name="current" {...secret} autocomplete="current-password" />
      <Field
        label="New password"
        name="password"
        hint={`At least ${MIN_PASSWORD_LENGTH} characters. Your other browsers and terminals are signed out.`}
        minlength={MIN_PASSWORD_LENGTH}
        {...secret}
      />
      <Field label="Repeat it" name="repeated" {...secret} />
      <Button kind="primary">Change password</Button>
    </Form>
  );
}
