import * as z from "zod";
import { AuditEvent } from "../../audit/event.ts";
import { Unmet } from "../../base/errors.ts";
import type { Operations } from "./operation.ts";

const Text = z
  .string()
  .min(1)
  .max(2000)
  .refine((text) => !text.includes("\0"), "Expected text without NUL");

const Time = z.union([z.iso.date(), z.iso.datetime({ offset: true })], {
  error: "Expected a date such as 2026-03-31, or a time such as 2026-03-31T09:00:00Z",
});

export const ActivityFilter = z.object({
  tenant: Text.optional(),
  /** An actor's id or name. */
  actor: Text.optional(),
  /** A kind, or its first word: `proposal` finds `proposal.approved`. */
  kind: Text.optional(),
  tool: Text.optional(),
  /** `ok`, a refusal's code, or `refused` for every outcome but `ok`. */
  outcome: Text.optional(),
  subject: Text.optional(),
  thread: Text.optional(),
  /** Words that must each be in one of the event's values, in any case. */
  search: Text.optional(),
  /** Both ends are included, and a date stands for that whole day in UTC. */
  since: Time.optional(),
  until: Time.optional(),
});
export type ActivityFilter = z.infer<typeof ActivityFilter>;

/** An event with its place in a chain. */
export const ChainedEvent = z.object({
  chain: z.string(),
  sequence: z.int(),
  previous: z.string(),
  hash: z.string(),
  event: AuditEvent,
});
export type ChainedEvent = z.infer<typeof ChainedEvent>;

/** A chain's last event at some time. Kept outside the ledger, it shows a later rewrite. */
export const Anchor = z.object({ chain: Text, sequence: z.int().positive(), hash: Text });
export type Anchor = z.infer<typeof Anchor>;

export const UnmetRank = Unmet.extend({
  calls: z.int(),
  principals: z.int(),
  tenants: z.int(),
  last_at: z.string(),
  /** The id of the newest call that asked for it. */
  last_event: z.string(),
});
export type UnmetRank = z.infer<typeof UnmetRank>;

export const MAX_ANCHORS = 200;

export const ChainFault = z.object({ chain: z.string(), sequence: z.int(), fault: z.string() });
export type ChainFault = z.infer<typeof ChainFault>;

/** Present while there is more. Send it back with the same input. */
const Cursor = Text.optional();

/** `id` is that of the prune's own event. */
const PrunedPart = z.object({ id: z.string(), events: z.int(), more: z.boolean() });

export const activityOperations = {
  listActivity: {
    method: "GET",
    path: "/activity",
    summary: "Audit events, newest first.",
    access: "tenant_admin",
    right: "activity",
    input: ActivityFilter.extend({
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      cursor: Cursor,
      number_turns: z.boolean().optional(),
    }),
    output: z.object({
      events: z.array(ChainedEvent),
      cursor: Cursor,
      /** With `number_turns`, by event id: the place of its turn in the whole conversation. */
      turns: z.record(z.string(), z.int()).optional(),
    }),
  },
  listUnmet: {
    method: "GET",
    path: "/activity/unmet",
    summary:
      "What agents asked for and could not have, the most wanted first. By default in 30 days.",
    access: "tenant_admin",
    right: "activity",
    input: ActivityFilter.pick({ tenant: true, since: true, until: true }),
    output: z.object({ unmet: z.array(UnmetRank), more: z.boolean() }),
  },
  exportActivity: {
    method: "GET",
    path: "/activity/export",
    summary: "Audit events as JSON Lines or CSV, oldest first, in parts to be joined end to end.",
    access: "tenant_admin",
    right: "activity",
    input: ActivityFilter.extend({
      format: z.enum(["jsonl", "csv"]).default("jsonl"),
      /** CSV begins with a byte order mark, and marks as text what Excel would make a number or date. */
      excel: z.boolean().optional(),
      cursor: Cursor,
    }),
    output: z.object({ text: z.string(), events: z.int(), cursor: Cursor }),
  },
  getActivity: {
    method: "GET",
    path: "/activity/events/:id",
    summary: "One audit event, by its id or an answer's evidence_id.",
    access: "tenant_admin",
    right: "activity",
    input: z.object({ id: Text }),
    output: ChainedEvent,
  },
  verifyActivity: {
    method: "POST",
    path: "/activity/verify",
    summary: "Check the hash chains, a part at a time.",
    access: "admin",
    right: "activity",
    input: z.object({ cursor: Cursor }),
    output: z.object({
      events: z.int(),
      faults: z.array(ChainFault),
      /** In the last part, the end of every chain. */
      anchors: z.array(Anchor),
      cursor: Cursor,
    }),
  },
  checkAnchors: {
    method: "POST",
    path: "/activity/anchors",
    summary: "Check that the chains still pass through the anchors of an earlier verification.",
    access: "admin",
    right: "activity",
    input: z.object({ anchors: z.array(Anchor).max(MAX_ANCHORS) }),
    output: z.object({ faults: z.array(ChainFault) }),
  },
  pruneActivity: {
    method: "POST",
    path: "/activity/prune",
    summary: "Start to delete the events from before a time. What remains still verifies.",
    access: "admin",
    confirm: true,
    input: z.object({ before: Time }),
    output: PrunedPart,
  },
  continuePrune: {
    method: "POST",
    path: "/activity/prune/:id",
    summary: "Delete the next part of a prune that was started, and so confirmed, earlier.",
    access: "admin",
    input: z.object({ id: Text }),
    output: PrunedPart,
  },
} satisfies Operations;
