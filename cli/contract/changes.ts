import type { Change } from "../../shared/contract/diff.ts";
import { print, safeText } from "../output.ts";

const HEADINGS: Record<Change["effect"], string> = {
  widens: "Widens",
  narrows: "Narrows",
  neutral: "Other changes",
};

export function printChanges(changes: Change[]): void {
  if (!changes.some(({ effect }) => effect === "widens")) print("Nothing widens.");
  for (const [effect, heading] of Object.entries(HEADINGS)) {
    const found = changes.filter((change) => change.effect === effect);
    if (found.length > 0) print(`${heading} (${found.length}):`);
    for (const { subject, text } of found) print(safeText(`  ${subject}: ${text}`));
  }
}
