import { Hono } from "hono";
import { attempt, ERRORS, type Refusal, refuse } from "../../../../shared/base/errors.ts";
import { pathWith } from "../../base/paths.ts";
import { Button, Field, Form, LinkButton } from "../../console/components/form.tsx";
import type { Markup } from "../../console/components/markup.ts";
import { RefusalNotice } from "../../console/components/notice.tsx";
import { CardPage } from "../../console/layout.tsx";
import { type AppContext, type AppEnv, ownPath, readForm } from "../../http/request.ts";
import { browserSession, clearCookie } from "../../http/session.ts";
import { type Provider, providerOf } from "../../people/provider.ts";
import { endSession } from "../../people/sessions.ts";
import { beginOidc, CALLBACK_PATH } from "../oidc.ts";
import { signInWithProvider } from "../provider-people.ts";
import { signInWithPassword } from "../sign-in.ts";

export const signInRoutes = new Hono<AppEnv>();

signInRoutes.get("/sign-in", (c) => {
  const next = nextPage(c, c.req.query("next"));
  const provider = providerOf(c.env);
  return c.html(
    provider ? <ProviderPage provider={provider} next={next} /> : <PasswordPage next={next} />,
  );
});

// No page links here: it is the first administrator's way in when the provider is down.
signInRoutes.get("/sign-in/password", (c) =>
  c.html(<PasswordPage next={nextPage(c, c.req.query("next"))} />),
);

signInRoutes.post("/sign-in", async (c) => {
  const form = await readForm(c);
  const next = nextPage(c, form.get("next"));
  const outcome = await attempt(() => signInWithPassword(c, form));
  if (outcome.ok) return c.redirect(next, 303);
  const page = <PasswordPage next={next} email={form.get("email") ?? ""} refusal={outcome} />;
  return c.html(page, ERRORS[outcome.code].status);
});

signInRoutes.get("/sign-in/provider", async (c) =>
  c.redirect(await beginOidc(c, requireProvider(c), ownPath(c.req.query("next"))), 303),
);

signInRoutes.get(CALLBACK_PATH, async (c) =>
  c.redirect(await signInWithProvider(c, requireProvider(c)), 303),
);

signInRoutes.post("/sign-out", async (c) => {
  const session = await browserSession(c);
  if (session) await endSession(c.var.services, session.hash);
  clearCookie(c, "session");
  const next = (await readForm(c)).get("next");
  return c.redirect(next ? pathWith("/sign-in", { next }) : "/sign-in", 303);
});

/** After sign-in, a faulty OAuth request redirects to its client, which `form-action 'self'` would block. */
function nextPage(c: AppContext, asked: string | null | undefined): string {
  const next = ownPath(asked);
  if (next.startsWith("/oauth/")) c.set("formLeavesSite", true);
  return next;
}

function requireProvider(c: AppContext): Provider {
  return (
    providerOf(c.env) ?? refuse("NOT_FOUND", "No provider is set up.", "Sign in with a password.")
  );
}

function ProviderPage({ provider, next }: { provider: Provider; next: string }): Markup {
  return (
    <CardPage title="Sign in" lead="Use the account that you already have.">
      <LinkButton kind="primary" href={pathWith("/sign-in/provider", { next })}>
        Continue with {provider.name}
      </LinkButton>
    </CardPage>
  );
}

function PasswordPage(props: { next: string; email?: string; refusal?: Refusal }): Markup {
  return (
    <CardPage title="Sign in">
      <RefusalNotice refusal={props.refusal} />
      <Form action="/sign-in" hidden={{ next: props.next }}>
        <Field
          label="Email"
          name="email"
          type="email"
          value={props.email}
          autocomplete="username"
          required
          autofocus
        />
        <Field
          label="Password"
          name="password"
          type="password"
          autocomplete="current-password"
          hint="If you have none, or forgot it, ask an administrator for a setup link."
          required
        />
        <Button kind="primary">Sign in</Button>
      </Form>
    </CardPage>
  );
}
