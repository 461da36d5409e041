import * as z from "zod";
import { readJson } from "../../../shared/base/json.ts";
import { ClientMetadata, type OAuthClient } from "./clients.ts";
import { fail } from "./parameters.ts";
import { isRedirectUri } from "./redirects.ts";

const MAX_DOCUMENT_BYTES = 16 * 1024;
const MAX_URL_LENGTH = 500;
const TIMEOUT_MS = 5000;

/** A name with a dot and a lettered ending, so never an IP address. */
const DOMAIN = /^([a-z0-9-]+\.)+[a-z][a-z0-9-]+$/;
const PRIVATE_DOMAIN = /\.(localhost|local|localdomain|internal|lan|home|corp|arpa)$/;

const ClientDocument = ClientMetadata.extend({
  client_id: z.string(),
  token_endpoint_auth_methods_supported: z.array(z.string()).default([]),
});

/** Such a client's id is the URL of its client ID metadata document. */
export function hasDocument(clientId: string): boolean {
  return clientId.includes("://");
}

/** A stranger chooses this URL. So: a public name, no redirect, and bounds on time and size. */
export async function fetchClient(id: string): Promise<OAuthClient> {
  if (!isDocumentUrl(id)) {
    fail("invalid_client", "A client_id URL must be plain https, with a public name and a path.");
  }
  const document = ClientDocument.safeParse(await download(id).catch(() => undefined)).data;
  if (document?.client_id !== id) {
    fail("invalid_client", "The client's metadata document could not be read, or is not its own.");
  }
  const methods = [
    document.token_endpoint_auth_method ?? "none",
    ...document.token_endpoint_auth_methods_supported,
  ];
  if (!methods.includes("none")) {
    fail("invalid_client", "A client with a metadata document must be a public client.");
  }
  return {
    id,
    name: document.client_name,
    redirectUris: document.redirect_uris.filter(isRedirectUri),
    publisher: new URL(id).host,
  };
}

function isDocumentUrl(id: string): boolean {
  if (id.length > MAX_URL_LENGTH || !URL.canParse(id)) return false;
  const { hostname, pathname, search } = new URL(id);
  // A URL that equals this spelling has no user, port, fragment or dot segment.
  const isPlain = id === `https://${hostname}${pathname}${search}`;
  return isPlain && pathname !== "/" && DOMAIN.test(hostname) && !PRIVATE_DOMAIN.test(hostname);
}

async function download(url: string): Promise<unknown> {
  const response = await fetch(url, {
    headers: { accept: "application/json" },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status !== 200) return response.body?.cancel();
  return readJson(response, MAX_DOCUMENT_BYTES);
}
