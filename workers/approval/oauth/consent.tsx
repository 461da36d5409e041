import { Hono } from "hono";
import { PROPOSE_SCOPE, READ_SCOPE } from "../../../shared/auth/caller.ts";
import { ALL_TENANTS, type Person } from "../../../shared/auth/person.ts";
import { personPath } from "../base/paths.ts";
import { Fact, Facts } from "../console/components/card.tsx";
import { Button, Checkbox, Field, Form, Select } from "../console/components/form.tsx";
import type { Markup } from "../console/components/markup.ts";
import { Notice } from "../console/components/notice.tsx";
import { Prose } from "../console/components/value.tsx";
import { CardPage } from "../console/layout.tsx";
import { type AppContext, type AppEnv, readForm } from "../http/request.ts";
import { requirePerson } from "../http/session.ts";
import type { Session } from "../people/sessions.ts";
import {
  type AuthorizationRequest,
  findRequester,
  grantAccess,
  parseRequest,
} from "./authorization.ts";
import { OAuthFailure } from "./parameters.ts";
import { destinationOf } from "./redirects.ts";

export const AUTHORIZE_PATH = "/oauth/authorize";

export const consentRoutes = new Hono<AppEnv>();

// Sign-in comes first, so that a stranger can neither make Ambit fetch a URL nor use it as an open redirect.
consentRoutes.on(["GET", "POST"], AUTHORIZE_PATH, requirePerson, async (c) => {
  const { services, session, person } = c.var;
  const { search, searchParams: query } = new URL(c.req.url);
  const requester = await findRequester(services, query);
  const answer = (parameters: Record<string, string>): Response => {
    const url = new URL(requester.redirectUri);
    const state = query.get("state");
    const all = { ...parameters, ...(state && { state }), iss: c.env.AMBIT_CONSOLE_URL };
    for (const [name, value] of Object.entries(all)) url.searchParams.set(name, value);
    return c.redirect(url.href, 303);
  };

  try {
    const request = parseRequest(services, requester, query);
    if (c.req.method === "POST") return answer(await decide(c, request));
    c.set("formLeavesSite", true);
    const shown = { request, person, tenants: session.tenants };
    return c.html(<ConsentPage action={AUTHORIZE_PATH + search} {...shown} />);
  } catch (error) {
    if (!(error instanceof OAuthFailure)) throw error;
    return answer({ error: error.code, error_description: error.message });
  }
});

async function decide(
  c: AppContext,
  request: AuthorizationRequest,
): Promise<Record<string, string>> {
  const form = await readForm(c);
  if (form.get("decision") !== "allow") return { error: "access_denied" };
  const mayPropose = request.wantsToPropose && form.has("propose");
  const tenant = form.get("tenant") ?? "";
  const consent = {
    tenant: c.var.session.tenants.some(({ id }) => id === tenant) ? tenant : tenant.trim(),
    scopes: mayPropose ? [READ_SCOPE, PROPOSE_SCOPE] : [READ_SCOPE],
  };
  return { code: await grantAccess(c.var.services, c.var.session, request, consent) };
}

interface ConsentProps {
  action: string;
  request: AuthorizationRequest;
  person: Person;
  tenants: Session["tenants"];
}

/** By name, with the id wherever two tenants share one: a customer can give theirs another's name. */
function optionsOf(tenants: Session["tenants"]): [id: string, label: string][] {
  const names = tenants.map(({ id, name = id }) => name.trim().toLowerCase());
  return tenants
    .map(({ id, name = id }, index): [string, string] => {
      const isShared = names.some((other, at) => at !== index && other === names[index]);
      return [id, isShared ? `${name} (${id})` : name];
    })
    .sort(([, a], [, b]) => a.localeCompare(b));
}

function ConsentPage({ action, request, person, tenants }: ConsentProps): Markup {
  const { client, redirectUri, wantsToPropose } = request;
  const isEverywhere = person.roles.some(({ tenant }) => tenant === ALL_TENANTS);
  const hasTenant = isEverywhere || tenants.length > 0;
  const options = optionsOf(tenants);
  const [only, onlyName] = (!isEverywhere && options.length === 1 && options[0]) || [];
  return (
    <CardPage
      title={`Connect ${client.name}?`}
      lead="It will read your organisation's data in your name. Allow it only if you began this yourself."
    >
      <Facts>
        <Fact name="You">{person.name}</Fact>
        <Fact name="Tenant">{onlyName && <Prose text={onlyName} />}</Fact>
        <Fact name="Published by">{client.publisher ?? "Unknown: it chose its own name"}</Fact>
        <Fact name="Access goes to">{destinationOf(redirectUri)}</Fact>
      </Facts>
      <Form action={action} hidden={{ tenant: only }}>
        {person.unread && (
          <Notice tone="warn" title="Some of your tenants may be missing.">
            <Prose text={`${person.unread.message} ${person.unread.next}`} />
          </Notice>
        )}
        {!hasTenant && (
          <Notice tone="bad" title="You do not belong to a tenant yet.">
            {person.admin ? (
              <>
                <a href={personPath(person.id)}>Give yourself a role</a> in one
              </>
            ) : (
              "Ask an administrator for a role in one"
            )}
            , and then connect again.
          </Notice>
        )}
        {isEverywhere ? (
          <Field label="Tenant" name="tenant" hint="Its id. You have a role in all tenants." />
        ) : (
          options.length > 1 && <Select label="Tenant" name="tenant" options={options} />
        )}
        {hasTenant && wantsToPropose && (
          <Checkbox name="propose" label="Let it also propose changes for approval" checked />
        )}
        <div class="row">
          {hasTenant && (
            <Button kind="primary" name="decision" value="allow">
              Allow
            </Button>
          )}
          <Button name="decision" value="deny">
            Cancel
          </Button>
        </div>
      </Form>
      <Form action="/sign-out" hidden={{ next: action }}>
        <Button kind="quiet">Use another account</Button>
      </Form>
    </CardPage>
  );
}
