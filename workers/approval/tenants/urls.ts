import { attemptSync, refuse } from "../../../shared/base/errors.ts";
import { FOR_EVER, type Seal, seal, unseal } from "../../../shared/base/seal.ts";
import type { Engine } from "../../../shared/contract/lock.ts";
import { parseAddress, parseHttpAddress } from "../../../shared/database/address.ts";
import { throughGateway } from "../../../shared/database/gateway-url.ts";
import type { Env } from "../base/services.ts";

/* A tenant's URLs hold passwords, so no message here repeats one. */

const MIN_KEY_LENGTH = 32;

/** A sealed URL opens for nothing else, so a write URL cannot be passed off as a read URL. */
export interface UrlUse {
  tenant: string;
  source: string;
  use: "read" | "write";
}

/** Refuses a URL that a Worker could not use for a source of this engine. */
export function sealUrl(env: Env, use: UrlUse, engine: Engine, text: string): Promise<string> {
  const what = `The ${use.use} URL of ${use.source}`;
  const address = attemptSync(() => parseAddress(text, what));
  if (!address.ok) refuse("INVALID_ARGUMENTS", address.message, address.next);
  const { url } = address.value;
  if (
    address.value.engine !== engine ||
    !url.username ||
    !url.hostname ||
    url.pathname.length < 2
  ) {
    const message = `${what} is not a ${engine}:// URL with a user, a host and a database.`;
    refuse("INVALID_ARGUMENTS", message, `Write it as ${engine}://USER:PASSWORD@HOST/DATABASE.`);
  }
  const overHttp = attemptSync(() => parseHttpAddress(text, what));
  if (!overHttp.ok && !env.AMBIT_GATEWAY_URL) {
    const next =
      "A tenant's database is reached over HTTP: use a Neon or PlanetScale URL, or add ?http_endpoint=https://… for a proxy that speaks their protocol.";
    refuse("INVALID_ARGUMENTS", overHttp.message, next);
  }
  return seal(url.href, sealOf(env, use), FOR_EVER);
}

export async function unsealUrl(env: Env, use: UrlUse, sealed: string): Promise<string> {
  const url = await unseal(sealed, sealOf(env, use), new Date());
  if (typeof url === "string") return url;
  return refuse(
    "UNAVAILABLE",
    "This tenant's URL was sealed under another AMBIT_TENANT_KEY.",
    "An operator must restore that key, or give the URLs again with `ambit tenants set`.",
  );
}

/** The URL as a Worker uses it: on the local stack, a plain database is behind the gateway. */
export async function routeUrl({ AMBIT_GATEWAY_URL: gateway }: Env, url: string): Promise<string> {
  const what = "The tenant's URL";
  const isDirect = !gateway || attemptSync(() => parseHttpAddress(url, what)).ok;
  return isDirect ? url : throughGateway(gateway, parseAddress(url, what));
}

function sealOf({ AMBIT_TENANT_KEY: secret = "" }: Env, { tenant, source, use }: UrlUse): Seal {
  if (secret.length < MIN_KEY_LENGTH) {
    const message = `AMBIT_TENANT_KEY is missing, or shorter than ${MIN_KEY_LENGTH} characters.`;
    refuse("UNAVAILABLE", message, "Ask the operator to run `ambit deploy`.");
  }
  return { secret, purpose: "tenant-url-1", boundTo: [tenant, source, use] };
}
