import * as z from "zod";
import { Count, Name } from "./values.ts";

/** Counts are for a rolling 24 hours, but for the rate and the queries in flight. */
const Allowance = z.strictObject({
  queries: Count,
  cells: Count,
  proposals: Count,
  ratePerMinute: Count,
  databaseSeconds: Count,
  inFlight: Count,
});
export type Allowance = z.infer<typeof Allowance>;

/** Every figure that holds for a tenant. */
export const Limits = z.strictObject({
  principal: Allowance,
  tenant: Allowance.extend({ differencing: Count }),
});
export type Limits = z.infer<typeof Limits>;

/** Some of them, as a tier or an override sets them. */
export const Figures = z.strictObject({
  principal: Limits.shape.principal.partial().optional(),
  tenant: Limits.shape.tenant.partial().optional(),
});
export type Figures = z.infer<typeof Figures>;

export const Tier = Figures.extend({ name: Name });
export type Tier = z.infer<typeof Tier>;

/** The defaults of these two follow from other figures, so a contract holds them only if it sets them. */
const DERIVED = { databaseSeconds: true, inFlight: true } as const;

export const Budget = z.strictObject({
  principal: Limits.shape.principal.partial(DERIVED),
  tenant: Limits.shape.tenant.partial(DERIVED),
  tierClaim: Name.optional(),
  tiers: z.array(Tier).optional(),
});
export type Budget = z.infer<typeof Budget>;

export const BUDGET_DEFAULTS: Budget = {
  principal: { queries: 2000, cells: 200_000, proposals: 100, ratePerMinute: 120 },
  tenant: {
    queries: 20_000,
    cells: 2_000_000,
    proposals: 1000,
    ratePerMinute: 1200,
    differencing: 300,
  },
};

const DEFAULT_IN_FLIGHT = 8;

/** The name that stands for no tier, as in `ambit tenants set ID --tier default`. */
export const NO_TIER = "default";

/** A tier's figures take the place of the contract's, and an override's take the place of both. */
export function limitsOf(budget: Budget, tier?: Figures, override?: Figures): Limits {
  const principal = { ...budget.principal, ...tier?.principal, ...override?.principal };
  const tenant = { ...budget.tenant, ...tier?.tenant, ...override?.tenant };
  const inFlight = tenant.inFlight ?? DEFAULT_IN_FLIGHT;
  // A second for each query, so that whoever raises QUERIES does not meet a limit that they never set.
  const secondsFor = (holder: keyof Limits, { queries }: { queries: number }): number =>
    Math.max(queries, BUDGET_DEFAULTS[holder].queries);
  return {
    principal: { databaseSeconds: secondsFor("principal", principal), inFlight, ...principal },
    tenant: { databaseSeconds: secondsFor("tenant", tenant), inFlight, ...tenant },
  };
}

/** Whatever its letter case, and any spaces around it. */
export function findTier({ tiers }: Budget, name: string): Tier | undefined {
  return tiers?.find((tier) => tier.name.toLowerCase() === name.trim().toLowerCase());
}

/** Whether a typed name asks for no tier. */
export function isNoTier(name: string): boolean {
  return ["", NO_TIER].includes(name.trim().toLowerCase());
}
