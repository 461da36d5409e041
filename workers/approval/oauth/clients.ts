import { eq } from "drizzle-orm";
import * as z from "zod";
import { hashKey, newSecret } from "../../../shared/auth/keys.ts";
import { newId } from "../../../shared/base/ids.ts";
import { oauthClients } from "../../../shared/ledger/tables/people.ts";
import { DAY_MS, fromNow, type Services } from "../base/services.ts";
import { fail } from "./parameters.ts";
import { isRedirectUri } from "./redirects.ts";

export const AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"] as const;
export const GRANT_TYPES = ["authorization_code", "refresh_token"];

const UNUSED_CLIENT_MS = 30 * DAY_MS;
const MAX_NAME_LENGTH = 80;

export interface OAuthClient {
  id: string;
  /** The client's own choice, and so no proof of anything. */
  name: string;
  redirectUris: string[];
  /** The host that serves its metadata document. */
  publisher?: string;
}

/** The part of RFC 7591's client metadata that Ambit uses. */
export const ClientMetadata = z.object({
  client_name: z.string().nullish().transform(displayName),
  redirect_uris: z.array(z.string()).min(1).max(20),
  token_endpoint_auth_method: z.string().nullish(),
});

/** Dynamic registration. It grants nothing: a person still has to sign in and consent. */
export async function registerClient(services: Services, body: unknown): Promise<object> {
  const parsed = ClientMetadata.safeParse(body).data;
  if (!parsed) fail("invalid_client_metadata", "Send a JSON object with 1 to 20 redirect_uris.");
  const { client_name, redirect_uris } = parsed;
  if (!redirect_uris.every(isRedirectUri)) {
    fail(
      "invalid_redirect_uri",
      "Use https, http on loopback or an app's scheme, and no fragment.",
    );
  }
  const method = parsed.token_endpoint_auth_method ?? "none";
  if (!AUTH_METHODS.some((known) => known === method)) {
    fail("invalid_client_metadata", `Authenticate by one of ${AUTH_METHODS.join(", ")}.`);
  }

  const id = newId("cli");
  const secret = method === "none" ? undefined : newSecret("client");
  await services.ledger.insert(oauthClients).values({
    id,
    name: client_name,
    redirectUris: redirect_uris,
    secretHash: secret && hashKey(secret),
    expiresAt: fromNow(services, UNUSED_CLIENT_MS),
  });
  return {
    client_id: id,
    client_id_issued_at: Math.floor(services.now().getTime() / 1000),
    ...(secret && { client_secret: secret, client_secret_expires_at: 0 }),
    client_name,
    redirect_uris,
    token_endpoint_auth_method: method,
    grant_types: GRANT_TYPES,
    response_types: ["code"],
  };
}

export async function findRegistered(
  { ledger }: Services,
  id: string,
): Promise<typeof oauthClients.$inferSelect> {
  const [client] = await ledger.select().from(oauthClients).where(eq(oauthClients.id, id));
  return client ?? fail("invalid_client", "No client is registered under this client_id.");
}

/** Without the invisible characters that could reorder or hide the words around it. */
function displayName(name: string | null | undefined): string {
  const visible = (name ?? "").replace(/[\s\p{C}]+/gu, " ").trim();
  return [...visible].slice(0, MAX_NAME_LENGTH).join("") || "An unnamed client";
}
