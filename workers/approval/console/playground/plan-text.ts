import { refuse } from "../../../../shared/base/errors.ts";
import { parseExactJson } from "../../../../shared/base/json.ts";

export function readPlan(text = ""): unknown {
  const plan = parseExactJson(text.trim());
  if (plan !== undefined) return plan;
  return refuse(
    "INVALID_ARGUMENTS",
    "The plan is not JSON.",
    "Look for a missing bracket, a last comma, or a name without double quotes.",
  );
}

export function readRoles(text: string | undefined): string[] | undefined {
  const roles = text
    ?.split(",")
    .map((role) => role.trim())
    .filter(Boolean);
  return roles?.length ? roles : undefined;
}

export function readBindings(text = ""): unknown {
  if (text.trim() === "") return undefined;
  const next = `Write them like {"region": "Europe"}.`;
  return (
    parseExactJson(text.trim()) ?? refuse("INVALID_ARGUMENTS", "The bindings are not JSON.", next)
  );
}

/** A plan with one line for each key, or for each item of a list. */
export function writePlan(plan: Record<string, unknown>): string {
  const inline = (value: unknown): string => JSON.stringify(value, null, 1).replace(/\n */g, " ");
  const lines = Object.entries(plan)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      const items = Array.isArray(value) && value.map((item) => `    ${inline(item)}`).join(",\n");
      return `  "${key}": ${items ? `[\n${items}\n  ]` : inline(value)}`;
    });
  return `{\n${lines.join(",\n")}\n}`;
}
