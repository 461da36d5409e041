import { constantNamed, namesIn, scopeKeys, sidesOf } from "./implied.ts";
import type { Boundary, Link, Resource } from "./model.ts";
import { handlerOf, returnedKey, rowFieldsOf } from "./placeholders.ts";
import type { CapabilitySpec, Grant, Metric, ResourceSpec } from "./schema.ts";

/* Which of a resource's names a `GRANT` covers, and what is left of a boundary for some roles. */

/** A field by its name, or a metric or a band by its name and the fields that it is made from. */
export interface FieldUsed {
  name: string;
  inputs?: string[];
}

/** As much of a capability as is known without a lock. */
interface Tool {
  spec: CapabilitySpec;
  resource: Pick<Resource, "spec">;
}

/** The grants that these roles hold. Undefined for a resource that needs none. */
export function heldGrants(
  { grants }: ResourceSpec,
  roles: readonly string[],
): Grant[] | undefined {
  return grants?.filter((grant) => grant.roles?.some((role) => roles.includes(role)) ?? true);
}

/** The held grants whose rows may be seen with all of these fields. */
export function coveringGrants(
  { spec, whole }: Pick<Resource, "spec" | "whole">,
  roles: readonly string[],
  fields: FieldUsed[],
): Grant[] | undefined {
  return heldGrants(spec, roles)?.filter((grant) =>
    fields.every((field) => covers(whole?.spec ?? spec, grant, field)),
  );
}

export function covers(spec: ResourceSpec, grant: Grant, field: FieldUsed): boolean {
  const isListed = ({ name, inputs = derivedFrom(spec, name) }: FieldUsed): boolean => {
    if (!grant.fields || grant.fields.includes(name)) return true;
    // What lies behind a link is for the grants of that resource to cover.
    return inputs?.every((input) => isPath(spec, input) || isListed({ name: input })) ?? false;
  };
  // No grant can list a key that is not readable, and a lookup must still find its row by it.
  const isHiddenKey = spec.primaryKey.includes(field.name) && !spec.read.includes(field.name);
  return (isHiddenKey && !field.inputs) || isListed(field);
}

export function metricUsed(metric: Metric): FieldUsed {
  const parts = sidesOf(metric).flatMap((side) => [side, ...side.where]);
  return { name: metric.name, inputs: parts.flatMap(({ field }) => field ?? []) };
}

function derivedFrom({ derived, read }: ResourceSpec, name: string): string[] | undefined {
  const { expression } = derived.find((each) => each.name === name) ?? {};
  const isField = (input: string): boolean => read.includes(input) || !constantNamed(input);
  return expression && namesIn(expression).filter(isField);
}

function isPath({ relationships, read }: ResourceSpec, name: string): boolean {
  return !read.includes(name) && relationships.some((link) => name.startsWith(`${link.name}.`));
}

/**
 * The boundary without the resources, links and fields that these roles hold no grant for, so that
 * no answer, refusal or description can tell one of them from a name that does not exist.
 */
export function narrowBoundary(whole: Boundary, roles: readonly string[]): Boundary {
  const boundary: Boundary = { ...whole, resources: new Map() };
  for (const resource of whole.resources.values()) {
    if (heldGrants(resource.spec, roles)?.length === 0) continue;
    boundary.resources.set(resource.name, narrowResource(resource, boundary, roles));
  }
  for (const from of boundary.resources.values()) {
    for (const spec of from.spec.relationships) {
      const to = boundary.resources.get(spec.resource);
      if (!to) continue;
      const link: Link = { spec, from, to };
      from.links.set(spec.name, link);
      if (spec.reverse) to.children.set(spec.reverse, link);
    }
  }
  return boundary;
}

function narrowResource(whole: Resource, boundary: Boundary, roles: readonly string[]): Resource {
  const { spec } = whole;
  const sees = (name: string, inputs?: string[]): boolean =>
    isVisible(whole, roles, { name, inputs });
  return {
    ...{ ...whole, whole, boundary, links: new Map(), children: new Map() },
    fields: new Map([...whole.fields].filter(([name]) => sees(name))),
    spec: {
      ...spec,
      grants: heldGrants(spec, roles),
      title: spec.title !== undefined && sees(spec.title) ? spec.title : undefined,
      derived: spec.derived.filter(({ name }) => sees(name)),
      metrics: spec.metrics.filter((metric) => isVisible(whole, roles, metricUsed(metric))),
      bands: spec.bands.filter(({ name, column }) => sees(name, [column])),
      protection: spec.protection && {
        ...spec.protection,
        groups: spec.protection.groups.filter((path) => sees(path)),
        measures: spec.protection.measures.filter((name) => sees(name)),
      },
    },
  };
}

function isVisible(resource: Resource, roles: readonly string[], field: FieldUsed): boolean {
  const isCovered = coveringGrants(resource, roles, [field])?.length !== 0;
  return (
    isCovered && (field.inputs ?? [field.name]).every((name) => reaches(resource, roles, name))
  );
}

/** Whether the roles may see all that this name reads of other resources. */
function reaches(resource: Resource, roles: readonly string[], name: string): boolean {
  const [step = "", ...rest] = name.split(".");
  const to = isPath(resource.spec, name) && resource.links.get(step)?.to;
  if (!to)
    return derivedFrom(resource.spec, name)?.every((n) => reaches(resource, roles, n)) ?? true;
  const further = rest.join(".");
  return isPath(to.spec, further)
    ? heldGrants(to.spec, roles)?.length !== 0 && reaches(to, roles, further)
    : isVisible(to, roles, { name: further });
}

/**
 * The fields that a proposer's grants must cover: those that the proposal sets, removes, sends or
 * gets back, and those that pick its rows or can refuse it, since a refusal tells of the stored
 * value. The scope's own keys come from the caller.
 */
export function fieldsChanged({ spec, resource }: Tool): FieldUsed[] {
  const { body, lookup, read } = spec;
  if (body.kind !== "proposal") return [];
  const keys = body.dedupKey.filter(({ value }) => value.from !== "proposal_id");
  const returns = handlerOf(body)?.returns ?? [];
  const tested = [
    ...body.where.map(({ field }) => field),
    ...body.transitions.map(({ fromColumn }) => fromColumn),
    ...body.maxTotals.map(({ column }) => column),
    ...rowFieldsOf(body),
    ...returns.map((returned) => returnedKey(returned).key),
  ];
  const names = [
    ...[...body.patches, ...keys].map(({ column }) => column),
    ...(body.operation === "delete" ? read : []),
    ...(lookup && body.operation !== "insert" && !body.set ? [lookup.column] : []),
    ...tested.filter((name) => resource.spec.read.includes(name)),
  ];
  const scope = scopeKeys(resource.spec);
  return names.flatMap((name) => (scope.includes(name) ? [] : { name }));
}

/** A lookup with the fields that are left to these roles, or a change if they have all of its own. */
export function grantedTool(
  tool: Tool,
  roles: readonly string[],
  readable: string[],
): CapabilitySpec | undefined {
  const { spec, resource } = tool;
  const isCovered = (fields: FieldUsed[]): boolean =>
    coveringGrants(resource, roles, fields)?.length !== 0;
  if (spec.body.kind === "proposal") return isCovered(fieldsChanged(tool)) ? spec : undefined;
  const read = spec.read.filter((field) => readable.includes(field));
  const used = [...read, ...(spec.lookup ? [spec.lookup.column] : [])];
  if (read.length === 0 || !isCovered(used.map((name) => ({ name })))) return undefined;
  return { ...spec, read, withheld: spec.withheld.filter((field) => read.includes(field)) };
}
