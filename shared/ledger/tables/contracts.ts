import { bigserial, json, text, timestamp } from "drizzle-orm/pg-core";
import type { Lock, SchemaChange } from "../../contract/lock.ts";
import type { Contract } from "../../contract/schema.ts";
import { ledgerSchema } from "./schema.ts";

export const contracts = ledgerSchema.table("contracts", {
  digest: text("digest").primaryKey(),
  contract: json("contract").$type<Contract>().notNull(),
  /** The file as it was first pushed, comments included. */
  text: text("text").notNull(),
  pushedBy: text("pushed_by").notNull(),
  pushedAt: timestamp("pushed_at", { withTimezone: true }).notNull(),
});

/** The latest row is the authority. One without a digest serves nothing. */
export const activations = ledgerSchema.table("activations", {
  position: bigserial("position", { mode: "number" }).primaryKey(),
  /** Random, so that a copy made from another ledger is never taken for this one. */
  id: text("id").notNull(),
  digest: text("digest").references(() => contracts.digest),
  lock: json("lock").$type<Lock>(),
  activatedBy: text("activated_by").notNull(),
  activatedAt: timestamp("activated_at", { withTimezone: true }).notNull(),
  drift: json("drift").$type<SchemaChange[]>().notNull(),
  driftCheckedAt: timestamp("drift_checked_at", { withTimezone: true }).notNull(),
});
