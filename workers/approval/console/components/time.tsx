import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../base/services.ts";
import type { Markup } from "./markup.ts";

/** An instant, in UTC: a page without a script cannot know its reader's zone. */
export function Time({ at }: { at: string }): Markup {
  return <time datetime={at}>{utcText(at)}</time>;
}

/** How far an instant is from now. The instant itself is its tooltip. */
export function RelativeTime({ at }: { at: string }): Markup {
  return (
    <time datetime={at} title={utcText(at)}>
      {relativeText(Date.parse(at) - Date.now())}
    </time>
  );
}

function utcText(at: string): string {
  return `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

function relativeText(aheadMs: number): string {
  const distanceMs = Math.abs(aheadMs);
  if (distanceMs < MINUTE_MS) return aheadMs > 1000 ? "within a minute" : "just now";
  // Not at the top of the module, where loading the locale would slow every start.
  const words = new Intl.RelativeTimeFormat("en", { numeric: "always" });
  if (distanceMs < HOUR_MS) return words.format(Math.trunc(aheadMs / MINUTE_MS), "minute");
  if (distanceMs < 2 * DAY_MS) return words.format(Math.trunc(aheadMs / HOUR_MS), "hour");
  return words.format(Math.round(aheadMs / DAY_MS), "day");
}
