import { randomUUID } from "node:crypto";
import { calculateJwkThumbprint, exportJWK, generateKeyPair, importJWK, SignJWT } from "jose";
import * as z from "zod";
import { ROLES_CLAIM } from "./caller.ts";
import { parseVariable } from "./variable.ts";

const SigningKey = z.object({
  kty: z.literal("EC"),
  crv: z.literal("P-256"),
  kid: z.string().min(1),
  x: z.string(),
  y: z.string(),
  d: z.string().min(43),
});
type SigningKey = z.infer<typeof SigningKey>;

const SigningKeys = z.object({ keys: z.tuple([SigningKey], SigningKey) });

export interface AgentToken {
  /** The approval Worker's URL. */
  issuer: string;
  /** The MCP endpoint's URL. */
  audience: string;
  tenant: string;
  principal: string;
  /** The person who owns the principal. The default is the person of the principal's name. */
  owner?: string;
  scopes: string[];
  /** Held for the token's life, besides those that its principal has from elsewhere. */
  roles?: string[];
  claims?: Record<string, unknown>;
  lifetimeSeconds: number;
}

/** The private keys in `AMBIT_SIGNING_KEYS`. The first signs; all of them verify. */
export function parseSigningKeys(signingKeys: string): [SigningKey, ...SigningKey[]] {
  return parseVariable("AMBIT_SIGNING_KEYS", SigningKeys, signingKeys).keys;
}

/** A value for `AMBIT_SIGNING_KEYS`, with one new key. */
export async function generateSigningKeys(): Promise<string> {
  const { privateKey } = await generateKeyPair("ES256", { extractable: true });
  const key = await exportJWK(privateKey);
  const kid = await calculateJwkThumbprint(key);
  return JSON.stringify({ keys: [SigningKey.parse({ ...key, kid })] });
}

/** A value for `AMBIT_PUBLIC_KEYS`: the same key set without its private parts. */
export function publicKeysOf(signingKeys: string): string {
  const keys = parseSigningKeys(signingKeys).map(({ d, ...publicPart }) => publicPart);
  return JSON.stringify({ keys: keys.map((key) => ({ ...key, alg: "ES256", use: "sig" })) });
}

/** An access token in the profile of RFC 9068. */
export async function signAgentToken(signingKeys: string, token: AgentToken): Promise<string> {
  const [key] = parseSigningKeys(signingKeys);
  const claims = {
    ...token.claims,
    ...(token.owner !== undefined && { owner: token.owner }),
    tenant_id: token.tenant,
    scope: token.scopes.join(" "),
    [ROLES_CLAIM]: token.roles?.length ? token.roles : undefined,
    // `iat` is in seconds, too coarse to tell a token from before a Disable from one after Enable.
    iat_ms: Date.now(),
  };
  return new SignJWT(claims)
    .setProtectedHeader({ alg: "ES256", typ: "at+jwt", kid: key.kid })
    .setIssuer(token.issuer)
    .setAudience(token.audience)
    .setSubject(token.principal)
    .setJti(randomUUID())
    .setIssuedAt()
    .setExpirationTime(`${token.lifetimeSeconds}s`)
    .sign(await importJWK(key, "ES256"));
}
