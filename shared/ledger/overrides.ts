import type { BudgetOverrides } from "../audit/override.ts";
import type { Ledger } from "./ledger.ts";
import { budgetOverrides } from "./tables/overrides.ts";

export async function listOverrides(ledger: Ledger): Promise<BudgetOverrides> {
  const rows = await ledger.select().from(budgetOverrides);
  return rows.map(({ tenant, override }) => [tenant, override]);
}
