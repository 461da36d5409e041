import type { Budget } from "../contract/schema.ts";

/** The figures that an operator has set for one tenant in place of the contract's. */
export interface BudgetOverride {
  principal?: Partial<Budget["principal"]>;
  tenant?: Partial<Budget["tenant"]>;
}

/** Figures to set. Null restores the contract's. */
export type OverrideChange = {
  [Holder in keyof Budget]?: { [Figure in keyof Budget[Holder]]?: number | null };
};

/** Pairs of tenant and override, since a tenant's id may be any text. They travel with the authority. */
export type BudgetOverrides = [tenant: string, override: BudgetOverride][];

export function budgetFor(tenant: string, budget: Budget, overrides: BudgetOverrides): Budget {
  const override = overrides.find(([id]) => id === tenant)?.[1];
  return {
    principal: { ...budget.principal, ...override?.principal },
    tenant: { ...budget.tenant, ...override?.tenant },
  };
}
