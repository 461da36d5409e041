import { randomBytes } from "node:crypto";
import { generateSigningKeys, publicKeysOf } from "../../shared/auth/sign.ts";
import type { Variables } from "../stack/variables.ts";
import type { WorkerName } from "../stack/workers.ts";
import type { Held } from "./check-settings.ts";
import type { Deployment } from "./deployment.ts";

/** Adds the keys that neither the settings nor Cloudflare have. They are kept at Cloudflare alone. */
export async function withKeys(
  { workers, settings }: Deployment,
  held: Held,
): Promise<Record<WorkerName, Variables>> {
  const approval = { ...workers.approval.given };
  const mcp = { ...workers.mcp.given };
  // Half a pair is left by a first deploy that stopped between the Workers, and signs for nobody.
  const hasPair =
    held.approval.includes("AMBIT_SIGNING_KEYS") &&
    (held.mcp.includes("AMBIT_PUBLIC_KEYS") || "AMBIT_PUBLIC_KEYS" in settings);
  if (!hasPair) approval.AMBIT_SIGNING_KEYS ??= await generateSigningKeys();
  if (approval.AMBIT_SIGNING_KEYS) {
    mcp.AMBIT_PUBLIC_KEYS = publicKeysOf(approval.AMBIT_SIGNING_KEYS);
  }
  if (!held.mcp.includes("AMBIT_DATA_KEY")) mcp.AMBIT_DATA_KEY ??= randomBytes(32).toString("hex");
  return { approval, mcp };
}
