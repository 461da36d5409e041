import type { BudgetAlert, TenantUsage, Usage } from "../../../../shared/api/operations/budget.ts";
import type { OverrideChange } from "../../../../shared/audit/override.ts";
import { percent } from "../../../../shared/display/scale.ts";
import { tenantPath } from "../../base/paths.ts";
import type { Markup, Tone } from "../components/markup.ts";
import { Notice } from "../components/notice.tsx";
import { Exact, Prose } from "../components/value.tsx";

const NEAR_LIMIT = 0.8;

/** What a rolling 24 hours counts. */
export const UNITS = [
  { unit: "queries", name: "Queries" },
  { unit: "cells", name: "Cells" },
  { unit: "proposals", name: "Proposals" },
  { unit: "differencing", name: "Protected questions" },
  { unit: "databaseSeconds", name: "Database seconds" },
] satisfies { unit: keyof Usage; name: string }[];

/** Protected questions are counted for the tenant alone. */
export const PRINCIPAL_UNITS = UNITS.flatMap(({ unit, name }) =>
  unit === "differencing" ? [] : { unit, name },
);

export function countText(count: number): string {
  return count.toLocaleString("en-US", { maximumFractionDigits: count < 10 ? 2 : 0 });
}

export function Meter({ used, limit }: { used: number; limit: number }): Markup {
  const share = used === 0 ? 0 : Math.min(1, used / limit);
  return (
    <>
      <span class="key exact">
        {countText(used)} <span class="muted">of {countText(limit)}</span>
      </span>
      <svg class={`meter ${toneOf(share)}`} aria-hidden="true">
        <rect width={percent(share > 0 ? Math.max(share, 0.02) : 0)} height="100%" />
      </svg>
    </>
  );
}

function toneOf(share: number): Tone {
  if (share >= 1) return "bad";
  return share >= NEAR_LIMIT ? "warn" : "info";
}

export function Alerts({ alerts }: { alerts: BudgetAlert[] }): Markup | null {
  if (alerts.length === 0) return null;
  return (
    <Notice tone="warn" title="Alerts">
      <ul>
        {alerts.map(({ tenant, message }) => (
          <li>
            <a href={tenantPath(tenant)}>
              Tenant <Exact value={tenant} />
            </a>
            : <Prose text={message} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}

/** The limits on rate and concurrency. `UNITS` are the ones on 24 hours' use. */
export const PACES = [
  { unit: "ratePerMinute", name: "Calls a minute" },
  { unit: "inFlight", name: "Queries in flight" },
] as const;

/** Each figure that an override sets, such as "Queries 1,000". Null stands for the contract's. */
export function overrideInWords(override: OverrideChange): string[] {
  const tier =
    override.tier === undefined ? [] : [override.tier ? `Tier ${override.tier}` : "No tier"];
  const set = (["tenant", "principal"] as const).flatMap((level) => {
    const figures: Partial<Record<string, number | null>> = override[level] ?? {};
    return [...UNITS, ...PACES].flatMap(({ unit, name }) => {
      const figure = figures[unit];
      if (figure === undefined) return [];
      const amount = figure === null ? "as in the contract" : countText(figure);
      return `${name} ${amount}${level === "principal" ? " for each principal" : ""}`;
    });
  });
  return [...tier, ...set];
}

/** Why none of a tenant's calls can run, if that is so. */
export function stoppage({ stopped, limits, tier, unknown_tier }: TenantUsage): string | undefined {
  if (stopped) return "All its agents are stopped by the switch under People and keys.";
  if (unknown_tier) return `The active contract has no tier ${tier}, so every call is refused.`;
  const isZero = limits.tenant.ratePerMinute === 0 || limits.principal.ratePerMinute === 0;
  return isZero ? "It is allowed 0 calls a minute, so every call is refused." : undefined;
}
