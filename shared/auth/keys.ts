import { createHash } from "node:crypto";
import { newId } from "../base/ids.ts";

/** A secret's prefix says what it opens, to Ambit and to tools that scan for leaks. */
const PREFIXES = {
  agent: "ambit_key",
  service: "ambit_service",
  pipeline: "ambit_pipeline",
  session: "ambit_session",
  code: "ambit_code",
  client: "ambit_client",
};

export function newSecret(kind: keyof typeof PREFIXES): string {
  return newId(PREFIXES[kind], 32);
}

export function isApiKey(credential: string): boolean {
  return credential.startsWith(`${PREFIXES.agent}_`);
}

export function isServiceKey(credential: string): boolean {
  return [PREFIXES.service, PREFIXES.pipeline].some((kind) => credential.startsWith(`${kind}_`));
}

/** What the ledger keeps of a secret. 256 random bits need no salt and no slow hash. */
export function hashKey(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** What `ambit login` shows and the person types, so that a link alone cannot sign a stranger in. */
export function loginCode(sessionHash: string): string {
  const code = hashKey(`login ${sessionHash}`).toUpperCase();
  return `${code.slice(0, 4)}-${code.slice(4, 8)}`;
}
