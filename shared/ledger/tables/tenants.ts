import { index, json, text, timestamp } from "drizzle-orm/pg-core";
import type { Refusal } from "../../base/errors.ts";
import type { SchemaChange } from "../../contract/lock.ts";
import type { PlaceNames } from "../../query/writer/placed-names.ts";
import type { PlaceKind } from "../../source/layout.ts";
import { ledgerSchema } from "./schema.ts";

/** What a tenant has of one source, and what its last check found. */
export interface StoredPlace {
  source: string;
  kind: PlaceKind;
  id: string;
  /** Each is sealed under AMBIT_TENANT_KEY, for this tenant, source and use. */
  urls?: { read: string; write?: string };
  /** Digests of what the read and the write credential reach, in that order. */
  claims: string[];
  names: PlaceNames;
  changes: SchemaChange[];
  /** Why it serves nothing, in words for the operator. */
  problem?: Refusal;
}

/** Only a tenant of a PER TENANT boundary needs a record. */
export const tenants = ledgerSchema.table(
  "tenants",
  {
    id: text("id").primaryKey(),
    schema: text("schema"),
    places: json("places").$type<StoredPlace[]>().notNull(),
    /** New at each registration, so that a check which began earlier cannot undo a move. */
    revision: text("revision").notNull(),
    setBy: text("set_by").notNull(),
    setAt: timestamp("set_at", { withTimezone: true }).notNull(),
    /** The activation with whose lock the places were last compared. */
    activation: text("activation").notNull(),
    checkedAt: timestamp("checked_at", { withTimezone: true }).notNull(),
  },
  (table) => [index("tenants_by_check").on(table.checkedAt)],
);

export type Tenant = typeof tenants.$inferSelect;

/** Its key keeps two tenants from one place, even if both are registered at the same moment. */
export const placeClaims = ledgerSchema.table(
  "place_claims",
  {
    claim: text("claim").primaryKey(),
    tenant: text("tenant")
      .notNull()
      .references(() => tenants.id, { onDelete: "cascade" }),
  },
  (table) => [index("place_claims_by_tenant").on(table.tenant)],
);
