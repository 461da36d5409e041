import { json, text } from "drizzle-orm/pg-core";
import type { BudgetOverride } from "../../audit/override.ts";
import { ledgerSchema } from "./schema.ts";

export const budgetOverrides = ledgerSchema.table("budget_overrides", {
  tenant: text("tenant").primaryKey(),
  override: json("override").$type<BudgetOverride>().notNull(),
});
