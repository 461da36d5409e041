import { quote } from "../../base/words.ts";
import type { Plan } from "../../plan/schema.ts";
import { PERIOD_SUFFIXES } from "../lower/protected-read.ts";
import type { CapabilitySpec, PlanBody } from "../schema.ts";
import type { At, Checker } from "./checker.ts";

/** Whatever names a plan's output must name a real one. A misspelled withheld name would be shown. */
export function checkOutputs(
  checker: Checker,
  capability: CapabilitySpec,
  body: PlanBody,
  plan: Plan,
): void {
  const at: At = [body, "plan"];
  const outputs = new Map<string, true>();
  for (const name of outputNames(plan)) {
    if (outputs.has(name)) {
      const message = `Two outputs are named ${quote(name)}.`;
      checker.report("DUPLICATE_NAME", at, message, "Give one of them another alias.");
    }
    outputs.set(name, true);
  }
  const { withheld, read } = capability;
  for (const [index, name] of withheld.entries()) {
    checker.find(outputs, "output", name, [withheld, index]);
  }
  for (const name of body.outputs ?? []) checker.find(outputs, "output", name, at);
  if (plan.select) {
    const isSame = read.length === 0 || read.join() === plan.select.join();
    if (isSame) return;
  } else {
    for (const { field } of plan.order_by ?? []) checker.find(outputs, "output", field, at);
    if (read.length === 0) return;
  }
  const message = "The plan decides what is shown, so ALLOW READ would restrict nothing.";
  checker.report("MISPLACED_CLAUSE", [capability, "read"], message, "Remove it.");
}

function outputNames({
  select = [],
  group_by = [],
  measures = [],
  calculate = [],
  compare,
}: Plan): string[] {
  const suffixes = compare ? PERIOD_SUFFIXES : [""];
  return [
    ...select,
    ...group_by.flatMap(({ as, field, band }) => as ?? field ?? band ?? []),
    ...measures
      .map(({ as, metric, fn = "count", field }) => as ?? metric ?? (field ? `${fn}_${field}` : fn))
      .flatMap((name) => suffixes.map((suffix) => name + suffix)),
    ...calculate.map(({ as }) => as),
  ];
}
