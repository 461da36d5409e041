import * as z from "zod";
import { Count } from "./values.ts";

/** Counts are for a rolling 24 hours, but for the rate. */
export const Allowance = z.strictObject({
  queries: Count,
  cells: Count,
  proposals: Count,
  ratePerMinute: Count,
});
export type Allowance = z.infer<typeof Allowance>;

export const Budget = z.strictObject({
  principal: Allowance,
  tenant: Allowance.extend({ differencing: Count }),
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
