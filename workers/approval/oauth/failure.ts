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
