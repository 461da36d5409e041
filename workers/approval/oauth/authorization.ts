import { eq } from "drizzle-orm";
import { Id, PROPOSE_SCOPE } from "../../../shared/auth/caller.ts";
import { hashKey, newSecret } from "../../../shared/auth/keys.ts";
import { rolesInTenant } from "../../../shared/auth/person.ts";
import { Refused, refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { oauthClients, oauthGrants, oauthTokens } from "../../../shared/ledger/tables/people.ts";
import { recordAct } from "../base/record.ts";
import { DAY_MS, fromNow, MINUTE_MS, type Services } from "../base/services.ts";
import { requireAccount } from "../people/people.ts";
import type { Session } from "../people/sessions.ts";
import { findDocumented, hasDocument } from "./client-document.ts";
import { findRegistered, type OAuthClient } from "./clients.ts";
import { checkResource, fail, OAuthFailure, optional, required } from "./parameters.ts";
import { redirectMatches } from "./redirects.ts";

const CODE_MS = 2 * MINUTE_MS;
const GRANT_MS = 90 * DAY_MS;
/** Ambit learns only at a sign-in that the provider has taken a person's tenant away. */
const CLAIMED_GRANT_MS = DAY_MS;

/** A client, and an address that it really listed. Only then may a browser be sent there. */
export interface Requester {
  client: OAuthClient;
  redirectUri: string;
}

export interface AuthorizationRequest extends Requester {
  codeChallenge: string;
  wantsToPropose: boolean;
}

export async function findRequester(
  services: Services,
  query: URLSearchParams,
): Promise<Requester> {
  try {
    const id = required(query, "client_id");
    const client = await (hasDocument(id) ? findDocumented : findRegistered)(services, id);
    const listed = client.redirectUris;
    const redirectUri = optional(query, "redirect_uri") ?? (listed.length === 1 && listed[0]);
    if (!redirectUri || !listed.some((uri) => redirectMatches(uri, redirectUri))) {
      fail("invalid_request", "The redirect_uri is not one that this client has listed.");
    }
    return { client, redirectUri };
  } catch (error) {
    if (!(error instanceof OAuthFailure)) throw error;
    return refuse("INVALID_ARGUMENTS", error.message, "Remove the connection and add it again.");
  }
}

export function parseRequest(
  { env }: Services,
  requester: Requester,
  query: URLSearchParams,
): AuthorizationRequest {
  if (required(query, "response_type") !== "code") {
    fail("unsupported_response_type", "The only response_type is code.");
  }
  const codeChallenge = required(query, "code_challenge");
  if (optional(query, "code_challenge_method") !== "S256" || !/^[\w-]{43}$/.test(codeChallenge)) {
    fail("invalid_request", "PKCE with S256 is required.");
  }
  checkResource(env, query);

  // Clients add scopes of their own, such as `offline_access`. Those are passed over.
  const asked = (optional(query, "scope") ?? "").split(" ").filter((s) => s.startsWith("ambit."));
  const wantsToPropose = asked.length === 0 || asked.includes(PROPOSE_SCOPE);
  return { ...requester, codeChallenge, wantsToPropose };
}

/** Records a person's consent, and returns the code that the client trades for tokens. */
export async function grantAccess(
  services: Services,
  session: Session,
  { client, redirectUri, codeChallenge }: AuthorizationRequest,
  { tenant, scopes }: { tenant: string; scopes: string[] },
): Promise<string> {
  const own = session.tenants.find(({ id }) => id === tenant);
  if (!own && !(Id.safeParse(tenant).success && rolesInTenant(session.person, tenant).length > 0)) {
    if (session.person.unread) throw new Refused(session.person.unread);
    refuse("NOT_ALLOWED", "You do not belong to that tenant.", "Go back and choose one of yours.");
  }
  const { ledger } = services;
  const account = await requireAccount(services, session.personId);
  const claimed = session.claimed.find((one) => one.tenant === tenant);
  const id = newId("con");
  const code = newSecret("code");
  await ledger.batch([
    ledger.insert(oauthGrants).values({
      id,
      clientId: client.id,
      clientName: client.name,
      personId: account.id,
      tenant,
      principal: own?.principal ?? account.principal,
      claimedRoles: claimed?.roles,
      scopes,
      redirectUri,
      codeChallenge,
      createdAt: services.now(),
      expiresAt: fromNow(services, claimed ? CLAIMED_GRANT_MS : GRANT_MS),
    }),
    ledger.insert(oauthTokens).values({
      hash: hashKey(code),
      kind: "code",
      grantId: id,
      expiresAt: fromNow(services, CODE_MS),
    }),
    // A registration is kept for good from here on. The copy of a document must still expire.
    ...(hasDocument(client.id)
      ? []
      : [
          ledger
            .update(oauthClients)
            .set({ expiresAt: null })
            .where(eq(oauthClients.id, client.id)),
        ]),
    recordAct(
      { services, person: account },
      {
        kind: "connection.allowed",
        tenant,
        subject: id,
        details: { client_id: client.id, client: client.name, scopes },
      },
    ),
  ]);
  return code;
}
