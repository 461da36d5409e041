import type * as z from "zod";
import { parseSigningKeys } from "../../../shared/auth/sign.ts";
import { seal, unseal } from "../../../shared/base/seal.ts";
import type { Services } from "../base/services.ts";

/** One kind of text that only this Worker can make or read. The purpose ends in its version. */
export interface SealedFormat<T> {
  purpose: string;
  schema: z.ZodType<T>;
}

export function sealAs<T>(
  { env }: Services,
  { purpose }: SealedFormat<T>,
  value: T,
  expiresAt: Date,
): Promise<string> {
  const [key] = parseSigningKeys(env.AMBIT_SIGNING_KEYS);
  return seal(value, { secret: key.d, purpose, boundTo: null }, expiresAt);
}

/** Tries each signing key, so that a link outlives a rotation. */
export async function unsealAs<T>(
  services: Services,
  { purpose, schema }: SealedFormat<T>,
  text: string,
): Promise<T | undefined> {
  for (const key of parseSigningKeys(services.env.AMBIT_SIGNING_KEYS)) {
    const value = await unseal(text, { secret: key.d, purpose, boundTo: null }, services.now());
    if (value !== undefined) return schema.parse(value);
  }
  return undefined;
}
