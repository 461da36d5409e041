import type { BudgetAlert, Usage } from "../../../../shared/api/operations/budget.ts";
import { tenantPath } from "../../base/paths.ts";
import { percent } from "../charts/scale.ts";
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
] satisfies { unit: keyof Usage; name: string }[];

export function countText(count: number): string {
  return count.toLocaleString("en-US");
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
