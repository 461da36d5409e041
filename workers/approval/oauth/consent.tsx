import { Hono } from "hono";
import { PROPOSE_SCOPE, READ_SCOPE } from "../../../shared/auth/caller.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { personPath } from "../base/paths.ts";
import { Fact, Facts } from "../console/components/card.tsx";
import { Button, Checkbox, Form, Select } from "../console/components/form.tsx";
import type { Markup } from "../console/components/markup.ts";
import { Notice } from "../console/components/notice.tsx";
import { CardPage } from "../console/layout.tsx";
import { type AppContext, type AppEnv, readForm } from "../http/request.ts";
import { requirePerson } from "../http/session.ts";
import {
  type AuthorizationRequest,
  findRequester,
  grantAccess,
  parseRequest,
  tenantsOf,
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
    const shown = { request, person, tenants: tenantsOf(session) };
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
  const consent = {
    tenant: form.get("tenant") ?? "",
    scopes: mayPropose ? [READ_SCOPE, PROPOSE_SCOPE] : [READ_SCOPE],
  };
  return { code: await grantAccess(c.var.services, c.var.session, request, consent) };
}

interface ConsentProps {
  action: string;
  request: AuthorizationRequest;
  person: Person;
  tenants: string[];
}

function ConsentPage({ action, request, person, tenants }: ConsentProps): Markup {
  const { client, redirectUri, wantsToPropose } = request;
  const only = tenants.length === 1 ? tenants[0] : undefined;
  return (
    <CardPage
      title={`Connect ${client.name}?`}
      lead="It will read your organisation's data in your name. Allow it only if you began this yourself."
    >
      <Facts>
        <Fact name="You">{person.name}</Fact>
        <Fact name="Tenant">{only}</Fact>
        <Fact name="Published by">{client.publisher ?? "Unknown: it chose its own name"}</Fact>
        <Fact name="Access goes to">{destinationOf(redirectUri)}</Fact>
      </Facts>
      <Form action={action} hidden={{ tenant: only }}>
        {tenants.length === 0 && (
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
        {tenants.length > 1 && (
          <Select label="Tenant" name="tenant" options={tenants.map((id) => [id, id] as const)} />
        )}
        {tenants.length > 0 && wantsToPropose && (
          <Checkbox name="propose" label="Let it also propose changes for approval" checked />
        )}
        <div class="row">
          {tenants.length > 0 && (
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
