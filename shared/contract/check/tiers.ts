import { quote } from "../../base/words.ts";
import { UNNAMED } from "../lower/lowering.ts";
import { type Limits, limitsOf, NO_TIER } from "../schema.ts";
import type { Checker } from "./checker.ts";

const TIER_NAME = /^\w[\w.-]{0,62}$/;

export function checkTiers(checker: Checker): void {
  const { budget } = checker.contract;
  const { tiers = [], tierClaim } = budget;
  checker.unique(tiers, "budget tier", ({ name }) => name.toLowerCase());
  for (const tier of tiers) {
    const { name } = tier;
    if (tierClaim !== undefined && hasLowerFigure(limitsOf(budget, tier), limitsOf(budget))) {
      checker.report(
        "AVOIDABLE_TIER",
        [tier],
        `The tier ${quote(name)} allows less than a caller without the claim gets, such as a key that the tenant's own administrator makes.`,
        "Give CREATE BUDGET the lowest figures, and raise them in the other tiers.",
      );
    }
    if (name === UNNAMED || (TIER_NAME.test(name) && name.toLowerCase() !== NO_TIER)) continue;
    const remedy = `Use up to 63 letters, digits, underscores, dots and hyphens, other than ${NO_TIER}.`;
    checker.report("INVALID_NAME", [tier], `${quote(name)} cannot name a budget tier.`, remedy);
  }
  if (tierClaim !== undefined && tiers.length === 0) {
    const message = `The claim ${quote(tierClaim)} has no budget tier to name.`;
    const remedy = "Add a CREATE BUDGET TIER for each of its values.";
    checker.report("MISSING_CLAUSE", [budget, "tierClaim"], message, remedy);
  }
}

function hasLowerFigure(tier: Limits, base: Limits): boolean {
  return (["principal", "tenant"] as const).some((holder) => {
    const own: Record<string, number> = tier[holder];
    return Object.entries(base[holder]).some(([unit, most]) => (own[unit] ?? most) < most);
  });
}
