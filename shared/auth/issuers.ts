import { createLocalJWKSet, createRemoteJWKSet, type JWTVerifyGetKey } from "jose";
import * as z from "zod";
import { OAUTH_SCOPE } from "../base/oauth-scope.ts";
import { ROLES_CLAIM, SCOPES } from "./caller.ts";
import { isSecureUrl } from "./urls.ts";
import { parseVariable } from "./variable.ts";

const KeySet = z.object({ keys: z.array(z.looseObject({ kty: z.string() })).min(1) });

/** One entry of `AMBIT_ISSUERS`: an identity provider whose tokens agents may bring. */
const OutsideIssuer = z
  .strictObject({
    issuer: z.url(),
    jwks_url: z.string().refine(isSecureUrl, "Expected an https URL").optional(),
    jwks: KeySet.optional(),
    /** The default is the MCP endpoint's URL. */
    audience: z.string().min(1).optional(),
    algorithms: z.array(z.enum(["RS256", "ES256"])).default(["RS256", "ES256"]),
    tenant_claim: z.string().default("tenant_id"),
    principal_claim: z.string().default("sub"),
    /** Names the person behind the token, as `subject_claim` of `AMBIT_OIDC` does at sign-in. */
    owner_claim: z.string().default("sub"),
    scope_claim: z.string().default("scope"),
    /** Lists the caller's roles in its tenant. Unless it is named, no claim gives a role. */
    roles_claim: z.string().min(1).optional(),
    /** Granted to each of its tokens, for a provider that cannot issue Ambit's scopes. */
    scopes: z.array(z.string()).default([]),
    /** What clients are told to ask it for. A provider may refuse a sign-in over one that it does not know. */
    scopes_supported: z.array(z.string().regex(OAUTH_SCOPE, "Expected one scope")).optional(),
    /** The only tenants that it may speak for. */
    tenants: z.array(z.string()).optional(),
    /** Clients that discover where to sign in are sent here, and not to Ambit's own server. */
    preferred: z.boolean().default(false),
  })
  .refine(({ jwks, jwks_url }) => !jwks !== !jwks_url, "Give one of jwks_url and jwks");

const OutsideIssuers = z
  .array(OutsideIssuer)
  .refine((all) => new Set(all.map(({ issuer }) => issuer)).size === all.length, {
    error: "List each issuer once",
  });

export interface Issuer extends Omit<z.infer<typeof OutsideIssuer>, "jwks" | "jwks_url"> {
  audience: string;
  scopes_supported: string[];
  keys: JWTVerifyGetKey;
  own: boolean;
  /** Its audience is the MCP endpoint, so it may also make a token for one workflow's. */
  namesEndpoints: boolean;
}

export interface IssuerSettings {
  mcpUrl: string;
  consoleUrl: string;
  /** The key set of Ambit's own issuer, as JSON. Private parts are ignored. */
  ownKeys: string;
  outside: string | undefined;
}

let kept: { settings: string; issuers: Issuer[] } | undefined;

/** Every issuer that agents' tokens may come from. Kept, so that imported and fetched keys are too. */
export function trustedIssuers(settings: IssuerSettings): Issuer[] {
  const text = JSON.stringify(settings);
  if (kept?.settings !== text) {
    const issuers = [ownIssuer(settings), ...outsideIssuers(settings)];
    issuers.sort((a, b) => Number(b.preferred) - Number(a.preferred));
    kept = { settings: text, issuers };
  }
  return kept.issuers;
}

function ownIssuer({ mcpUrl, consoleUrl, ownKeys }: IssuerSettings): Issuer {
  const { keys } = parseVariable("Ambit's key set", KeySet, ownKeys);
  const publicKeys = keys.map(({ d, key_ops, ...publicPart }) => publicPart);
  return {
    issuer: consoleUrl,
    audience: mcpUrl,
    algorithms: ["ES256"],
    tenant_claim: "tenant_id",
    principal_claim: "sub",
    owner_claim: "owner",
    scope_claim: "scope",
    roles_claim: ROLES_CLAIM,
    scopes: [],
    scopes_supported: [...SCOPES],
    keys: createLocalJWKSet({ keys: publicKeys }),
    preferred: false,
    own: true,
    namesEndpoints: false,
  };
}

function outsideIssuers({ mcpUrl, outside }: IssuerSettings): Issuer[] {
  const entries = parseVariable("AMBIT_ISSUERS", OutsideIssuers, outside || "[]");
  return entries.map(({ jwks, jwks_url, audience, ...entry }) => ({
    ...entry,
    audience: audience ?? mcpUrl,
    scopes_supported:
      entry.scopes_supported ??
      (SCOPES.some((scope) => entry.scopes.includes(scope)) ? [] : [...SCOPES]),
    keys: jwks ? createLocalJWKSet(jwks) : createRemoteJWKSet(new URL(String(jwks_url))),
    own: false,
    namesEndpoints: (audience ?? mcpUrl) === mcpUrl,
  }));
}
