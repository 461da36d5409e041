import { present } from "../base/assert.ts";
import { digest } from "../base/digest.ts";
import { type Capability, columnOf, type Resource, scopeLinks } from "../contract/model.ts";
import type { GrantCondition } from "../contract/schema.ts";
import { columnsToRead } from "./build.ts";
import { writtenLinks } from "./links.ts";
import { referencesOf } from "./references.ts";
import { rolesOf } from "./terms.ts";
import { dependencyNamed, settableColumns, type Write } from "./write.ts";

/**
 * Covers all that gives a proposal its meaning, and no more. An open proposal outlives an
 * activation that leaves this alone, such as one that adds a resource or rewords a description.
 */
export function capabilityDigest(write: Write): string {
  const { body, resource } = write;
  return digest({
    ...meaningOf(write),
    roles: rolesOf(write),
    columns: columnsToRead(write).map((name) => {
      const field = resource.spec.fields.find(({ column }) => column === name);
      const { native, widenedFrom = native } = columnOf(resource, name);
      return [name, widenedFrom, field?.storedIn ?? null];
    }),
    labels: labelsOn(resource, [
      ...settableColumns(write),
      ...body.transitions.map(({ fromColumn }) => fromColumn),
      ...body.where.map(({ field }) => field),
    ]),
    links: writtenLinks(write, settableColumns(write)).map((link) => ({
      ...link,
      target: link.target && scopingOf(link.target),
      targetGrants: link.target && grantsOf(link.target),
    })),
    references:
      body.argReferences &&
      referencesOf(write).map(({ target }) => [scopingOf(target), grantsOf(target) ?? null]),
    dependencies: body.dependsOn.map(({ capability }) =>
      meaningOf(dependencyNamed(write, capability)),
    ),
  });
}

/** The resources whose rows decide whether this one's are in scope, itself first. */
function scopeChain(resource: Resource): Resource[] {
  return [resource, ...scopeLinks(resource).flatMap(({ to }) => scopeChain(to))];
}

/** The labels by which clauses name these columns' codes. Without any, it adds nothing to a digest. */
function labelsOn({ spec }: Pick<Resource, "spec">, columns: string[]): object[] | undefined {
  const found = spec.fields.filter(({ column, labels }) => labels && columns.includes(column));
  return found.length > 0 ? found.map(({ column, labels }) => ({ column, labels })) : undefined;
}

function meaningOf({ spec, context, resource }: Capability): object {
  const { name, lookup, maxRows, body } = spec;
  const args = spec.args.map((arg) => ({ ...arg, description: undefined }));
  const roles = {
    requireRoles: spec.requireRoles,
    boundaryRoles: resource.boundary.spec.requireRoles,
  };
  return {
    name,
    args,
    lookup,
    maxRows,
    body,
    context,
    ...roles,
    scoping: scopingOf(resource),
    grants: grantsOf(resource),
  };
}

/** A resource's grants, with what each of their paths leads through. */
function grantsOf(resource: Resource): object[] | undefined {
  return resource.spec.grants?.map(({ where, ...grant }) => ({
    ...grant,
    where: where.map((condition) => conditionOf(resource, condition)),
  }));
}

function conditionOf(from: Resource, condition: GrantCondition): object {
  const path =
    "field" in condition ? condition.field : "has" in condition ? condition.has : condition.canSee;
  const steps = path.split(".");
  const column = "field" in condition ? steps.pop() : undefined;
  let end = from;
  const links = (from.fields.has(path) && column ? [] : steps).map((step) => {
    const up = end.links.get(step);
    const link = present(up ?? end.children.get(step), `the relationship ${step}`);
    end = up ? link.to : link.from;
    return [link.spec.columns, scopingOf(end)];
  });
  if ("canSee" in condition) return { links, grants: grantsOf(end) };
  if ("has" in condition)
    return { links, where: condition.where.map((each) => conditionOf(end, each)) };
  return { links, ...condition, labels: labelsOn(end, [column ?? path]) };
}

function scopingOf(resource: Resource): object[] {
  return scopeChain(resource).map(({ spec, table, boundary, links }) => ({
    table: [boundary.source.name, table.schema, table.name],
    organization: boundary.spec.organization,
    perTenant: boundary.spec.perTenant,
    primaryKey: spec.primaryKey,
    rules: [spec.tenant, spec.principal ?? null].map((rule) =>
      rule?.mode === "through" ? links.get(rule.relationship)?.spec.columns : rule,
    ),
    always: spec.always,
    labels: labelsOn(
      { spec },
      spec.always.map(({ field }) => field),
    ),
  }));
}
