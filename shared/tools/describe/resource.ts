import type { Boundary, Link, Resource } from "../../contract/model.ts";
import type { Metric } from "../../contract/schema.ts";
import { isProtected } from "../../query/fields/field.ts";
import { joinInWords } from "../../query/steps/join-rules.ts";
import { examplePlan } from "./example-plan.ts";
import { describeFields } from "./fields.ts";
import { measureInWords, quotable } from "./formula.ts";
import { clip, fieldNames, openChildren, openLinks, planName } from "./names.ts";
import type { Description, Entry } from "./page.ts";

/** A linked resource's own page has the rest. */
const MAX_LINKED_FIELDS = 20;

/** All that a model needs to write a plan on one resource. */
export function describeResource(resource: Resource, boundaries: Boundary[]): Description {
  const { spec } = resource;
  const name = planName(resource, boundaries);
  const fields = describeFields(resource);
  const linked = (name: string, link: Link, other: Resource): Record<string, unknown> => {
    const names = fieldNames(other);
    return {
      name,
      on: resource.boundary.spec.allowSql ? joinInWords(link) : undefined,
      resource: planName(other, boundaries),
      fields: names.slice(0, MAX_LINKED_FIELDS),
      more_fields: names.length > MAX_LINKED_FIELDS || undefined,
    };
  };
  const visible = new Set(fields.map((field) => field.name));
  const quoted = quotable(resource, [...visible]);

  return {
    head: {
      resource: name,
      description: clip(spec.description, 800),
      caveat: clip(spec.caveat, 800),
      key: spec.primaryKey.every((column) => visible.has(column)) ? spec.primaryKey : undefined,
      title: spec.title,
      use: restrictionOf(resource),
      example:
        spec.tenant.mode === "by_reference" ? undefined : examplePlan(name, fields, resource),
    },
    entries: [
      ...fields.map((field): Entry => ["fields", field]),
      ...openLinks(resource).map(([name, link]): Entry => {
        const drops = link.spec.unmatched === "exclude" || undefined;
        return ["links", { ...linked(name, link, link.to), drops_unmatched_rows: drops }];
      }),
      ...openChildren(resource).map(
        ([name, link]): Entry => ["children", linked(name, link, link.from)],
      ),
      ...spec.metrics.map((metric): Entry => ["metrics", describeMetric(metric, quoted)]),
      ...spec.bands.map(({ name, column, edges }): Entry => {
        return ["bands", { name, field: visible.has(column) ? column : undefined, edges }];
      }),
    ],
  };
}

function restrictionOf(resource: Resource): string | undefined {
  const { protection, tenant } = resource.spec;
  if (tenant.mode === "by_reference") return "No plan starts here: reach it through a link.";
  if (!isProtected(resource)) return undefined;
  return (
    `Aggregates only. A group of fewer than ${protection?.minGroupSize} is withheld, and so is ` +
    "one that differs from an earlier answer by fewer. Filter time by whole days."
  );
}

function describeMetric(metric: Metric, visible: Set<string>): Record<string, unknown> {
  const sides = [metric.measure, ...(metric.dividedBy ? [metric.dividedBy] : [])];
  const words = sides.map((side) => measureInWords(side, visible));
  return {
    name: metric.name,
    is: words.includes(undefined) ? undefined : clip(words.join(" / ")),
    description: clip(metric.description),
    unit: clip(metric.unit),
  };
}
