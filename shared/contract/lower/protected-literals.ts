import { quote } from "../../base/words.ts";
import { ascends } from "../grants.ts";
import type { CapabilityBlock } from "./capability.ts";
import type { Lowering } from "./lowering.ts";

const BEGINS_WITH_DATE = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])($|[T ])/i;

/** The times and bands of a protected read, whose faults would otherwise wait for activation. */
export function checkLiterals(block: CapabilityBlock, lowering: Lowering): void {
  const report = (clause: object, message: string, remedy: string): void =>
    lowering.report("INVALID_VALUE", lowering.places.of(clause), message, remedy);

  for (const clause of [...block.all("PROTECTED TIME WINDOW"), ...block.all("COMPARE RANGE")]) {
    const fixed = Object.values(clause.range).flatMap((end) =>
      typeof end === "object" ? [] : String(end),
    );
    const misspelled = fixed.find((time) => !BEGINS_WITH_DATE.test(time));
    const [from = Number.NaN, until = Number.NaN] = fixed.map(Date.parse);
    if (misspelled !== undefined) {
      report(clause, `${quote(misspelled)} is not a time.`, "Write it as '2026-01-31T00:00:00Z'.");
    } else if (from >= until) {
      report(clause, "This range holds no time.", "Put the earlier time first.");
    }
  }
  for (const clause of block.all("GROUP DIMENSION")) {
    const { bands, labels = [] } = clause;
    if (!bands) continue;
    const count = bands.length + 1;
    if (!ascends(bands)) {
      report(clause, "A band's edges must ascend.", "List each once, from the smallest.");
    } else if (labels.length !== count || new Set(labels).size !== count) {
      report(clause, `These edges make ${count} bands.`, "Give that many labels, all different.");
    }
  }
}
