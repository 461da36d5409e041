import type { Arg, PlanBody } from "../../contract/schema.ts";
import { type Plan, parsePlan } from "../../plan/schema.ts";

/** Stands where an argument was left out, until whatever holds it is dropped. */
const MISSING = Symbol("missing");

/**
 * A saved plan with its `{"arg": name}` values filled in. An optional argument that was left out
 * drops its filter, its item of an `in` list, or its option, such as `limit`.
 */
export function bindPlan({ plan }: Pick<PlanBody, "plan">, args: object): Plan {
  const values = new Map<string, unknown>(Object.entries(args));

  function bind(node: unknown): unknown {
    if (typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map(bind);
    const { arg } = Object(node);
    if (typeof arg === "string") return values.get(arg) ?? MISSING;
    const bound = Object.entries(node).map(([key, value]) => [key, bind(value)]);
    return withoutMissing(Object.fromEntries(bound));
  }
  return parsePlan(bind(plan));
}

/**
 * A saved plan with something harmless for each argument, so that resolving it finds the plan's own
 * faults. A filter on an argument becomes a test for NULL, which suits a field of any type.
 */
export function samplePlan(body: Pick<PlanBody, "plan">, args: Arg[]): Plan {
  const hasArg = (node: unknown): boolean => /\{"arg":/.test(JSON.stringify(node) ?? "");
  const plan = JSON.parse(JSON.stringify(body.plan), (key, node) => {
    if (!hasArg(node)) return node;
    if (key === "window" || key === "to") return ["2001-01-01", "2001-01-02"];
    if (key === "time_zone") return null;
    if (body.plan.steps && hasArg(node.value)) return sampleLiteral(node.type);
    return node.op && hasArg(node.value) ? { field: node.field, op: "not_null" } : node;
  });
  const scalars = args.filter((arg) => arg.type !== "rows");
  const samples = scalars.map(({ name, values, min }) => [name, values?.[0] ?? min ?? "1"]);
  return bindPlan({ plan }, Object.fromEntries(samples));
}

/** In steps, a NULL takes the type of whatever it meets. */
function sampleLiteral(type: string | undefined): object {
  if (type === undefined) return { fn: "null" };
  return {
    value: type === "interval" ? "1 day" : /date|time/.test(type) ? "2001-01-01" : "1",
    type,
  };
}

function withoutMissing(node: Record<string, unknown>): unknown {
  if ("op" in node) return boundComparison(node);
  // The two ends of a range are settled by the filter that holds them.
  if ("until" in node) return node;
  const entries = Object.entries(node).flatMap(([key, value]) => {
    if (value === MISSING) return [];
    const isFilters = Array.isArray(value) && ["where", "having", "any"].includes(key);
    return [[key, isFilters ? value.filter((filter) => filter !== MISSING) : value]];
  });
  const kept = Object.fromEntries(entries);
  return "any" in kept && kept.any.length === 0 ? MISSING : kept;
}

/** A range with one end left out keeps the other, rather than letting every row through. */
function boundComparison(filter: Record<string, unknown>): unknown {
  const { op, value } = filter;
  if (value === MISSING) return MISSING;
  if (typeof value !== "object" || value === null) {
    // An argument is one value, even if its text spells a list.
    return op === "in" || op === "not_in" ? { ...filter, value: [value] } : filter;
  }
  const given = Object.values(value).filter((item) => item !== MISSING);
  if (given.length === Object.values(value).length) return filter;
  if (given.length === 0) return MISSING;
  if (op === "in" || op === "not_in") return { ...filter, value: given };
  const isPair = Array.isArray(value);
  const hasStart = Reflect.get(value, isPair ? 0 : "from") !== MISSING;
  return { ...filter, op: hasStart ? "gte" : isPair ? "lte" : "lt", value: given[0] };
}
