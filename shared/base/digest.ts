import { createHmac, hash } from "node:crypto";
import canonicalize from "canonicalize";
import { present } from "./assert.ts";

/** The one spelling of a JSON value, by RFC 8785. */
export function canonicalJson(value: unknown): string {
  return present(canonicalize(value), "a value that JSON can hold");
}

/** `sha256:` and the hex SHA-256 of the value's canonical JSON. */
export function digest(value: unknown): string {
  return `sha256:${hash("sha256", canonicalJson(value))}`;
}

/** A hex HMAC, for values that could be guessed from a plain digest. Each purpose stands apart. */
export function keyedDigest(key: string, purpose: string, value: unknown): string {
  return createHmac("sha256", key)
    .update(canonicalJson([purpose, value]))
    .digest("hex");
}
