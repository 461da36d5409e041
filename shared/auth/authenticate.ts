import type { Caller } from "./caller.ts";
import type { Issuer } from "./issuers.ts";
import { hashKey, isApiKey } from "./keys.ts";
import { type Denial, isDenial, isRevoked, type Revocations, verifyToken } from "./token.ts";

/** What a Worker checks an agent's credential against. */
export interface Trust {
  issuers: Issuer[];
  checkKey(hash: string): Promise<Caller | null>;
  revocations(): Promise<Revocations>;
}

/** Both Workers run this, so the approval Worker takes no one's word for who is proposing. */
export async function authenticate(credential: string, trust: Trust): Promise<Caller | Denial> {
  const caller = isApiKey(credential)
    ? await trust.checkKey(hashKey(credential))
    : await verifyToken(credential, trust.issuers);
  if (!caller)
    return {
      status: 401,
      reason: "The key is unknown, paused or revoked, or its person has lost access.",
    };
  if (isDenial(caller)) return caller;
  if (isRevoked(caller, await trust.revocations())) {
    return { status: 401, reason: "The credential has been revoked." };
  }
  return caller;
}
