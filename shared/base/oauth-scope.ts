/** RFC 6749's alphabet for a scope. None of it can end a header's quoted text. */
export const OAUTH_SCOPE = /^[\x21\x23-\x5b\x5d-\x7e]+$/;
