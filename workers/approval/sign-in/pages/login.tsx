import { Hono } from "hono";
import { loginCode } from "../../../../shared/auth/keys.ts";
import { sessions } from "../../../../shared/ledger/tables/people.ts";
import { recordAct } from "../../base/record.ts";
import { DAY_MS, fromNow } from "../../base/services.ts";
import { Button, Field, Form } from "../../console/components/form.tsx";
import type { Markup } from "../../console/components/markup.ts";
import { Notice } from "../../console/components/notice.tsx";
import { CardPage } from "../../console/layout.tsx";
import { type AppContext, type AppEnv, readForm } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";

const TERMINAL_SESSION_MS = 7 * DAY_MS;

/** `ambit login` makes the session's secret itself, and sends only its hash through the browser. */
const PATH = "/login/:hash{[0-9a-f]{64}}";

export const loginRoutes = new Hono<AppEnv>();

loginRoutes.get(PATH, requirePerson, (c) =>
  c.html(<LoginPage action={c.req.path} name={c.var.person.name} />),
);

loginRoutes.post(PATH, requirePerson, async (c) => {
  const hash = c.req.param("hash");
  const typed = (await readForm(c)).get("code") ?? "";
  if (bare(typed) !== bare(loginCode(hash))) {
    return c.html(<LoginPage action={c.req.path} name={c.var.person.name} wrong />, 400);
  }
  await admitTerminal(c, hash);
  return c.html(<CardPage title="Your terminal is signed in" lead="You can close this page." />);
});

async function admitTerminal(c: AppContext, hash: string): Promise<void> {
  const { services, session } = c.var;
  const { personId, claimed, passwordTag } = session;
  // Roles from claims are only as fresh as the sign-in that brought them.
  const expiresAt = claimed.length > 0 ? session.expiresAt : fromNow(services, TERMINAL_SESSION_MS);
  await services.ledger.batch([
    services.ledger
      .insert(sessions)
      .values({ hash, kind: "terminal", personId, claimed, passwordTag, expiresAt })
      .onConflictDoNothing(),
    recordAct(c.var, {
      kind: "person.signed_in",
      subject: personId,
      details: { method: "terminal" },
    }),
  ]);
}

function bare(code: string): string {
  return code.replace(/[\s-]/g, "").toUpperCase();
}

function LoginPage(props: { action: string; name: string; wrong?: boolean }): Markup {
  return (
    <CardPage title="Sign in your terminal" lead={`The command line will act as ${props.name}.`}>
      {props.wrong && <Notice tone="bad" title="That is not the code for this link." />}
      <Form action={props.action}>
        <Field
          label="Code"
          name="code"
          hint="Go on only if you ran “ambit login” yourself just now. Never type a code that someone sent you."
          autocomplete="off"
          required
          autofocus
        />
        <Button kind="primary">Sign in the terminal</Button>
      </Form>
    </CardPage>
  );
}
