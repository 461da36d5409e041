import { randomBytes } from "node:crypto";
import { generateSigningKeys } from "../../shared/auth/sign.ts";
import { readState, type State, writeState } from "../state.ts";

/** The state folder's keys and passwords, made on first use. */
export async function ensureSecrets(folder: string): Promise<State<"secrets">> {
  const stored = readState(folder, "secrets");
  if (stored) return stored;
  const secrets = {
    signing_keys: await generateSigningKeys(),
    data_key: randomHex(32),
    handler_secret: randomHex(32),
    admin_password: randomHex(10),
    reviewer_password: randomHex(10),
  };
  writeState(folder, "secrets", secrets);
  return secrets;
}

function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
}
