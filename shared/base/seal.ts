import { EncryptJWT, errors, jwtDecrypt } from "jose";
import { keyedDigest } from "./digest.ts";

/** What a sealed text is for. It opens only with the same secret, purpose and binding. */
export interface Seal {
  secret: string;
  purpose: string;
  boundTo: unknown;
}

/** The expiry of what must never expire. */
export const FOR_EVER = new Date("9999-01-01");

/** Encrypts a JSON value, so that it can pass through hands that may neither read nor change it. */
export function seal(value: unknown, under: Seal, expiresAt: Date): Promise<string> {
  return new EncryptJWT({ value })
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .setExpirationTime(expiresAt)
    .encrypt(keyOf(under));
}

/** The sealed value, or undefined if the text is altered, expired or sealed for something else. */
export async function unseal(text: string, under: Seal, now: Date): Promise<unknown> {
  try {
    const options = { currentDate: now, keyManagementAlgorithms: ["dir"] };
    return (await jwtDecrypt(text, keyOf(under), options)).payload.value;
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}

function keyOf({ secret, purpose, boundTo }: Seal): Uint8Array {
  return Buffer.from(keyedDigest(secret, purpose, boundTo), "hex");
}
