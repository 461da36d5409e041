import { refuse } from "../base/errors.ts";
import { choices } from "../base/words.ts";
import type { Resource } from "../contract/model.ts";
import type { FieldUse } from "../contract/schema.ts";
import { calendarOf } from "./calendar.ts";
import type { Operand } from "./operand.ts";
import type { Filter, Plan } from "./schema.ts";

/* The narrow grammar of a protected resource: nothing in it can single out one entity. */

export const SINGLING_MEASURES = ["min", "max", "median", "percentile"];
const TEXT_MATCHES = ["contains", "starts_with", "ends_with"];

interface Lookup {
  resource: Resource;
  granted(name: string): Operand;
  readable(name: string): Operand;
}

export function isProtected({ spec }: Resource): boolean {
  return (spec.protection?.minGroupSize ?? 1) > 1;
}

/** Its `ALLOW GROUP` paths and `ALLOW MEASURE` columns are all the fields that it has. */
export function protectedOperand(lookup: Lookup, name: string): Operand {
  const { groups = [], measures = [] } = lookup.resource.spec.protection ?? {};
  const uses: FieldUse[] = [];
  if (groups.includes(name)) uses.push("filter", "group", "sort");
  if (measures.includes(name)) uses.push("measure");
  if (uses.length > 0) return { ...lookup.granted(name), uses, wholeDays: true };
  // A field that is visible elsewhere is forbidden here. Any other is unknown, which this refuses.
  lookup.readable(name);
  refuseNarrow(lookup.resource, `the field ${name}`);
}

export function checkNarrowGrammar(plan: Plan, resource: Resource): void {
  const measures = plan.measures ?? [];
  const groups = plan.group_by ?? [];
  const filters = [...(plan.where ?? []), ...measures.flatMap(({ where }) => where ?? [])];
  const metrics = resource.spec.metrics
    .filter(({ name }) =>
      measures.some(({ metric }) => metric?.toLowerCase() === name.toLowerCase()),
    )
    .flatMap(({ measure, dividedBy }) => [measure, dividedBy ?? measure]);
  const { spec } = resource.boundary;

  const constructs = [
    plan.select && "select",
    plan.derive && "derive",
    ...filters.map(forbiddenIn),
    measures.some(({ over }) => over) && "over",
    ...[...measures, ...metrics].map(({ fn }) => SINGLING_MEASURES.find((name) => name === fn)),
    groups.some(({ bands }) => bands) && "bands that the contract does not name",
    ...groups.map(({ by }) => by?.match(/^(hour.*|quantile|equal_width)$/) && `groups by ${by}`),
    calendarOf(spec, plan.time_zone).zone !== calendarOf(spec).zone && "another time zone",
  ];
  const forbidden = constructs.find((construct) => typeof construct === "string");
  if (forbidden) refuseNarrow(resource, forbidden);
}

export function refuseReach(resource: Resource): never {
  refuse(
    "NOT_ALLOWED",
    `${resource.name} is protected, so no other resource's plan can reach it.`,
    `Start the plan from ${resource.name}.`,
  );
}

function forbiddenIn(filter: Filter): string | undefined {
  if (!("op" in filter)) return ["any", "has", "has_no"].find((key) => key in filter);
  return filter.value_of ? "value_of" : TEXT_MATCHES.find((op) => op === filter.op);
}

function refuseNarrow(resource: Resource, construct: string): never {
  const { groups = [], measures = [] } = resource.spec.protection ?? {};
  const sums = measures.length > 0 ? `, sums and averages of ${choices(measures)}` : "";
  const cuts = groups.length > 0 ? `, grouped and filtered by ${choices(groups)}` : "";
  refuse(
    "NOT_ALLOWED",
    `${resource.name} is protected, and does not allow ${construct}.`,
    `Ask for counts${sums}${cuts}.`,
  );
}
