import { Hono } from "hono";
import { APP_CALLBACK_PATH } from "../../../../shared/auth/app-login.ts";
import { attempt, ERRORS, type Refusal, refusal, refuse } from "../../../../shared/base/errors.ts";
import type { Account } from "../../../../shared/ledger/people.ts";
import { pathWith } from "../../base/paths.ts";
import type { Env } from "../../base/services.ts";
import { Button, Field, Form, LinkButton, Select } from "../../console/components/form.tsx";
import type { Markup } from "../../console/components/markup.ts";
import { RefusalNotice } from "../../console/components/notice.tsx";
import { CardPage } from "../../console/layout.tsx";
import { type AppContext, type AppEnv, ownPath, readForm } from "../../http/request.ts";
import { browserSession, clearCookie, waitingDraft } from "../../http/session.ts";
import { type Provider, providerOf } from "../../people/provider.ts";
import { endSession } from "../../people/sessions.ts";
import {
  APP_SIGN_IN_PATH,
  type Application,
  applicationOf,
  beginAppLogin,
  signInWithApplication,
} from "../application.ts";
import { beginOidc, CALLBACK_PATH } from "../oidc.ts";
import { signInWithPassword } from "../password.ts";
import { signInWithProvider } from "../provider-people.ts";
import { type Departure, finishSignIn, type Visitor } from "../sign-in.ts";

const SESSION_ENDED = refusal(
  "NOT_ALLOWED",
  "Your session had ended, so nothing was done.",
  "Sign in to get back to the form, and send it again.",
);

export const signInRoutes = new Hono<AppEnv>();

signInRoutes.get("/sign-in", async (c) => {
  const next = nextPage(c, c.req.query("next"));
  const hasChoice = applicationOf(c.env) ?? providerOf(c.env);
  const refusal = (await waitingDraft(c)) && SESSION_ENDED;
  return c.html(
    hasChoice ? (
      <ChoicePage env={c.env} {...departureOf(c)} refusal={refusal} />
    ) : (
      <PasswordPage next={next} refusal={refusal} />
    ),
  );
});

// With a provider no page links here: it is the first administrator's way in when that is down.
signInRoutes.get("/sign-in/password", (c) =>
  c.html(<PasswordPage next={nextPage(c, c.req.query("next"))} />),
);

signInRoutes.post("/sign-in", async (c) => {
  const form = await readForm(c);
  const next = nextPage(c, form.get("next"));
  const outcome = await attempt(() => signInWithPassword(c, form));
  const email = form.get("email") ?? "";
  if (outcome.ok && outcome.value.length === 0) return c.redirect(next, 303);
  if (outcome.ok)
    return c.html(<PasswordPage next={next} email={email} accounts={outcome.value} />);
  const page = <PasswordPage next={next} email={email} refusal={outcome} />;
  return c.html(page, ERRORS[outcome.code].status);
});

signInRoutes.get("/sign-in/provider", async (c) =>
  c.redirect(await beginOidc(c, requireProvider(c), departureOf(c)), 303),
);

signInRoutes.get(CALLBACK_PATH, (c) => {
  const provider = requireProvider(c);
  return arrive(c, "provider", (visitor) => signInWithProvider(c, provider, visitor));
});

signInRoutes.get(APP_SIGN_IN_PATH, async (c) =>
  c.redirect(await beginAppLogin(c, requireApplication(c), departureOf(c)), 303),
);

signInRoutes.get(APP_CALLBACK_PATH, (c) => {
  requireApplication(c);
  return arrive(c, "application", (visitor) => signInWithApplication(c, visitor));
});

signInRoutes.post("/sign-out", async (c) => {
  const session = await browserSession(c);
  if (session) await endSession(c.var.services, session.hash);
  clearCookie(c, "session");
  const next = (await readForm(c)).get("next");
  return c.redirect(next ? pathWith("/sign-in", { next, switch: "1" }) : "/sign-in", 303);
});

function departureOf(c: AppContext): Departure {
  return { next: ownPath(c.req.query("next")), isSwitching: c.req.query("switch") === "1" };
}

/** Someone who is refused can try again from where they are, and still end at the page that they came for. */
async function arrive(
  c: AppContext,
  method: "provider" | "application",
  work: (visitor: Visitor) => Promise<void>,
): Promise<Response> {
  const { next = "/", wasVouchedFor = false, refusal } = await finishSignIn(c, method, work);
  if (!refusal) return c.redirect(next, 303);
  const isSwitching = wasVouchedFor && refusal.code === "NOT_ALLOWED";
  const page = <ChoicePage env={c.env} next={next} isSwitching={isSwitching} refusal={refusal} />;
  return c.html(page, ERRORS[refusal.code].status);
}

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

function requireApplication(c: AppContext): Application {
  return (
    applicationOf(c.env) ??
    refuse("NOT_FOUND", "Sign-in through the application is not set up.", "Sign in another way.")
  );
}

function ChoicePage(props: Departure & { env: Env; refusal?: Refusal }): Markup {
  const { env, next, isSwitching, refusal } = props;
  const [application, provider] = [applicationOf(env), providerOf(env)];
  const query = { next, switch: isSwitching ? "1" : undefined };
  const lead = isSwitching
    ? "Use another account. If you come back as the same person, log out there first."
    : "Use the account that you already have.";
  return (
    <CardPage title="Sign in" lead={lead}>
      <RefusalNotice refusal={refusal} />
      {application && (
        <LinkButton kind="primary" href={pathWith(APP_SIGN_IN_PATH, query)}>
          Continue with {application.name}
        </LinkButton>
      )}
      {provider ? (
        <LinkButton
          kind={application ? undefined : "primary"}
          href={pathWith("/sign-in/provider", query)}
        >
          Continue with {provider.name}
        </LinkButton>
      ) : (
        <LinkButton kind="quiet" href={pathWith("/sign-in/password", { next })}>
          Staff: sign in with a password
        </LinkButton>
      )}
    </CardPage>
  );
}

interface PasswordProps {
  next: string;
  email?: string;
  refusal?: Refusal;
  /** Those that the password opened, to choose among. */
  accounts?: Account[];
}

function PasswordPage(props: PasswordProps): Markup {
  const options = props.accounts?.map(
    ({ id, homeTenant }) =>
      [id, homeTenant === null ? "Your main account" : `Tenant ${homeTenant}`] as const,
  );
  const lead = options && "That password opens several accounts. Choose one, and type it again.";
  return (
    <CardPage title="Sign in" lead={lead}>
      <RefusalNotice refusal={props.refusal} />
      <Form action="/sign-in" hidden={{ next: props.next }} repeatable>
        <Field
          label="Email"
          name="email"
          type="email"
          value={props.email}
          autocomplete="username"
          required
          autofocus
        />
        {options && <Select label="Account" name="account" options={options} />}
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
