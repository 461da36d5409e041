import { hash } from "node:crypto";
import * as z from "zod";
import { canonicalJson } from "../base/digest.ts";
import type { AuditEvent } from "./event.ts";

/** What the first event of a chain names as the hash before it. */
export const NO_HASH = "0".repeat(64);

const Hash = z.string().regex(/^[0-9a-f]{64}$/);

/** Part of one tenant's chain of calls, on its way from the outbox to the ledger. */
export const EventBatch = z.object({
  chain: z.string().regex(/^calls:[0-9a-f]+$/),
  entries: z.array(
    z.object({
      sequence: z.int().positive(),
      previous: Hash,
      hash: Hash,
      /** The event as `eventText` wrote it. */
      event: z.string(),
      /** The sealed plan behind a `view_url`. It is kept for a day, and is no part of the chain. */
      attachment: z.string().optional(),
    }),
  ),
});
export type EventBatch = z.infer<typeof EventBatch>;

/** The exact text that is hashed and stored. */
export function eventText(event: AuditEvent): string {
  return canonicalJson(storable(event));
}

export function chainHash(previous: string, text: string): string {
  return hash("sha256", previous + text);
}

/** Postgres can read neither NUL nor half a surrogate pair, and one such event would stop a chain. */
export function storableText(text: string): string {
  return text.replaceAll("\0", "\uFFFD").replace(/\p{Surrogate}/gu, "\uFFFD");
}

function storable(value: unknown): unknown {
  if (typeof value === "string") return storableText(value);
  if (Array.isArray(value)) return value.map(storable);
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, part]) => [storableText(key), storable(part)]);
  return Object.fromEntries(entries);
}
