import { FOR_EVER, type Seal, seal, unseal } from "../base/seal.ts";
import { type Address, ENDPOINT_PARAMETER } from "./address.ts";

/*
 * The local gateway has a new port at each start, so the ledger keeps a tenant's own URL. A Worker
 * hands that to the gateway sealed, as the password, which both HTTP protocols carry.
 */

export const TENANT_USER = "tenant";

/** `gateway` is its origin, with its key as the password. */
export async function throughGateway(gateway: string, { engine, url }: Address): Promise<string> {
  const { origin, host, password: key } = new URL(gateway);
  const password = await seal(url.href, sealOf(key), FOR_EVER);
  return `${engine}://${TENANT_USER}:${password}@${host}/${TENANT_USER}?${ENDPOINT_PARAMETER}=${origin}/sql`;
}

/** The URL that a password stands for, if it was made with this key. */
export async function urlBehind(password: string, key: string): Promise<string | undefined> {
  const url = await unseal(password, sealOf(key), new Date());
  return typeof url === "string" ? url : undefined;
}

function sealOf(key: string): Seal {
  return { secret: key, purpose: "gateway", boundTo: null };
}
