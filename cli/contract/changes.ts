import type { Change } from "../../shared/contract/diff/diff.ts";
import { safeText } from "../output.ts";

const HEADINGS: Record<Change["effect"], string> = {
  widens: "Widens",
  narrows: "Narrows",
  neutral: "Other changes",
};

export function changesInWords(changes: Change[]): string {
  const lines = changes.some(({ effect }) => effect === "widens") ? [] : ["Nothing widens."];
  for (const [effect, heading] of Object.entries(HEADINGS)) {
    const found = changes.filter((change) => change.effect === effect);
    if (found.length > 0) lines.push(`${heading} (${found.length}):`);
    for (const { subject, text } of found) lines.push(safeText(`  ${subject}: ${text}`));
  }
  return lines.join("\n");
}
