import { and, eq, gt } from "drizzle-orm";
import * as z from "zod";
import { refuse } from "../../../shared/base/errors.ts";
import { readJson } from "../../../shared/base/json.ts";
import { log } from "../../../shared/base/log.ts";
import { oauthClients } from "../../../shared/ledger/tables/people.ts";
import { DAY_MS, type Env, fromNow, type Services } from "../base/services.ts";
import { ClientMetadata, type OAuthClient } from "./clients.ts";
import { fail } from "./parameters.ts";
import { isRedirectUri } from "./redirects.ts";

const MAX_DOCUMENT_BYTES = 16 * 1024;
const MAX_URL_LENGTH = 500;
const TIMEOUT_MS = 5000;
const COPY_MS = 30 * DAY_MS;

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

/** With documents off, clients register themselves instead. */
export function takesDocuments(env: Env): boolean {
  const setting = env.AMBIT_CLIENT_DOCUMENTS?.trim().toLowerCase() || "on";
  if (setting === "on" || setting === "off") return setting === "on";
  const message = "AMBIT_CLIENT_DOCUMENTS must be on or off.";
  return refuse("UNAVAILABLE", message, "Ask the operator to fix it.");
}

/**
 * The client that a document describes. A publisher's bot protection may turn away some of
 * Cloudflare's addresses, as claude.ai's has, so the last good copy serves when a fetch fails.
 */
export async function findDocumented(services: Services, id: string): Promise<OAuthClient> {
  const { ledger, env } = services;
  if (!takesDocuments(env)) fail("invalid_client", "Clients must register themselves here.");
  if (!isDocumentUrl(id)) {
    fail("invalid_client", "A client_id URL must be plain https, with a public name and a path.");
  }
  const publisher = new URL(id).host;
  const { status, json } = await download(id).catch(() => ({ status: 0, json: undefined }));
  const ofClient = eq(oauthClients.id, id);

  if (json !== undefined || status === 404 || status === 410) {
    // The publisher has answered, so the copy is void even if this answer is refused.
    await ledger.delete(oauthClients).where(ofClient);
    const client = { id, ...parseDocument(id, json) };
    await ledger
      .insert(oauthClients)
      .values({ ...client, expiresAt: fromNow(services, COPY_MS) })
      .onConflictDoNothing();
    return { ...client, publisher };
  }

  const [copy] = await ledger
    .select()
    .from(oauthClients)
    .where(and(ofClient, gt(oauthClients.expiresAt, services.now())));
  log("warn", "client_document_failed", { publisher, status, used_copy: copy !== undefined });
  if (copy) return { ...copy, publisher };
  return refuse(
    "INVALID_ARGUMENTS",
    `The client's metadata document could not be read: ${publisher} ${status ? `answered HTTP ${status} without one` : "did not answer"}.`,
    "Try again. If it lasts, ask the operator to set AMBIT_CLIENT_DOCUMENTS=off, and add the connection again.",
  );
}

function parseDocument(id: string, json: unknown): Pick<OAuthClient, "name" | "redirectUris"> {
  const document = ClientDocument.safeParse(json).data;
  if (document?.client_id !== id) {
    fail("invalid_client", "The client's metadata document is gone, or is not its own.");
  }
  const methods = [
    document.token_endpoint_auth_method ?? "none",
    ...document.token_endpoint_auth_methods_supported,
  ];
  if (!methods.includes("none")) {
    fail("invalid_client", "A client with a metadata document must be a public client.");
  }
  return { name: document.client_name, redirectUris: document.redirect_uris.filter(isRedirectUri) };
}

function isDocumentUrl(id: string): boolean {
  if (id.length > MAX_URL_LENGTH || !URL.canParse(id)) return false;
  const { hostname, pathname, search } = new URL(id);
  // A URL that equals this spelling has no user, port, fragment or dot segment.
  const isPlain = id === `https://${hostname}${pathname}${search}`;
  return isPlain && pathname !== "/" && DOMAIN.test(hostname) && !PRIVATE_DOMAIN.test(hostname);
}

/** A stranger chooses this URL. So: a public name, no redirect, and bounds on time and size. */
async function download(url: string): Promise<{ status: number; json: unknown }> {
  const response = await fetch(url, {
    headers: { accept: "application/json" },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { status } = response;
  if (status === 200) return { status, json: await readJson(response, MAX_DOCUMENT_BYTES) };
  await response.body?.cancel();
  return { status, json: undefined };
}
