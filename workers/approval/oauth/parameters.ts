import type { Env } from "../base/services.ts";

/** An error code of RFC 6749, 7591 or 8707. Clients act on these, so Ambit's own codes will not do. */
type OAuthCode =
  | "invalid_request"
  | "invalid_client"
  | "invalid_grant"
  | "invalid_scope"
  | "invalid_target"
  | "invalid_redirect_uri"
  | "invalid_client_metadata"
  | "unsupported_grant_type"
  | "unsupported_response_type";

export class OAuthFailure extends Error {
  constructor(
    readonly code: OAuthCode,
    description: string,
  ) {
    super(description);
  }
}

export function fail(code: OAuthCode, description: string): never {
  throw new OAuthFailure(code, description);
}

/** By RFC 6749 an empty parameter is an absent one, and none may come twice. */
export function optional(parameters: URLSearchParams, name: string): string | undefined {
  const [value, ...more] = parameters.getAll(name);
  if (more.length > 0) fail("invalid_request", `${name} was sent twice.`);
  if (value?.includes("\0")) fail("invalid_request", `${name} holds a NUL.`);
  return value || undefined;
}

export function required(parameters: URLSearchParams, name: string): string {
  return optional(parameters, name) ?? fail("invalid_request", `${name} is missing.`);
}

/** Tokens are for the MCP endpoint alone, whether or not the client names it (RFC 8707). */
export function checkResource(env: Env, parameters: URLSearchParams): void {
  const named = parameters.getAll("resource").filter(Boolean);
  // A workflow's endpoint lies below the main one, and takes the same tokens.
  if (named.every((resource) => asFolder(resource).startsWith(asFolder(env.AMBIT_MCP_URL)))) return;
  fail("invalid_target", `The only resource here is ${env.AMBIT_MCP_URL}.`);
}

function asFolder(url: string): string {
  return URL.canParse(url) ? new URL(url).href.replace(/\/?$/, "/") : "";
}
