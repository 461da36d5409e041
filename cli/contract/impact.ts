import { present } from "../../shared/base/assert.ts";
import { attemptSync } from "../../shared/base/errors.ts";
import { isRestorable } from "../../shared/change/build.ts";
import {
  findWrite,
  settableColumns,
  versionColumn,
  type Write,
} from "../../shared/change/write.ts";
import { mayDelete, memberPaths, scopeKeys, sidesOf } from "../../shared/contract/implied.ts";
import { type Column, type Drift, findTable } from "../../shared/contract/lock.ts";
import {
  type Capability,
  type Link,
  type Model,
  type Resource,
  resourceNamed,
} from "../../shared/contract/model.ts";
import type { CatalogTable } from "../../shared/database/catalog.ts";
import { ANY_TIME, partsAt, readableNames } from "../../shared/query/fields/field.ts";
import { samplePlan } from "../../shared/query/plan/saved.ts";
import { tablesUsed } from "../../shared/query/resolve.ts";
import { linked, select, table } from "../../shared/query/tree/build.ts";
import type { TableUse } from "../../shared/query/tree/query.ts";
import { concernsOnlyDeletes } from "../../shared/source/drift.ts";
import { refuseDriftedRead } from "../../shared/tools/drifted.ts";
import { resolveQuestion } from "../../shared/tools/question.ts";
import { refuseDriftOf } from "../../workers/approval/proposals/active-write.ts";
import type { ScratchComparison } from "./scratch-database.ts";

/* What of a contract would stop on a changed database, by the tests that refuse a call. */

export interface Stops {
  /** As `boundary.resource`. Every read of these is refused. */
  resources: string[];
  /** As `boundary.resource.name`, for the other resources: fields, bands, metrics and relationships. */
  fields: string[];
  capabilities: string[];
  /** Roles could not be read from the application's table. */
  members: boolean;
}

export interface Impact {
  changes: Drift[];
  stops: Stops;
  /** What may stop a write, where the catalog cannot tell. */
  warnings: Drift[];
}

export function impactOf(model: Model, compared: ScratchComparison[]): Impact {
  const drift = compared.flatMap((each) => each.drift);
  const changes = [...drift];
  const warnings = compared.flatMap((each) => each.uncertain);
  const capabilities: string[] = [];
  for (const [name, capability] of model.capabilities) {
    const write = findWrite(model, name);
    const { certain = [], possible = [] } = (write && obstaclesTo(write, compared)) ?? {};
    const isDrifted = write
      ? stopsWrite(drift, write)
      : stopsRead(drift, capability.resource, usesOfCapability(capability));
    if (isDrifted || certain.length > 0) capabilities.push(name);
    changes.push(...certain);
    warnings.push(...possible);
  }
  const stops = {
    ...stoppedReads(model, drift),
    capabilities,
    members: stopsMembers(model, drift),
  };
  return { changes, stops, warnings };
}

function stoppedReads(model: Model, drift: Drift[]): Pick<Stops, "resources" | "fields"> {
  const resources: string[] = [];
  const fields: string[] = [];
  for (const resource of [...model.boundaries.values()].flatMap((b) => [...b.resources.values()])) {
    const name = `${resource.boundary.spec.name}.${resource.name}`;
    const { entity = [] } = resource.spec.protection ?? {};
    if (stopsRead(drift, resource, usesOfPaths(resource, [entity].flat()))) {
      resources.push(name);
      continue;
    }
    for (const [field, uses] of usesByField(resource)) {
      if (stopsRead(drift, resource, uses)) fields.push(`${name}.${field}`);
    }
  }
  return { resources, fields };
}

function* usesByField(resource: Resource): Generator<[name: string, uses: TableUse[]]> {
  const { bands, metrics, protection } = resource.spec;
  const { groups = [], measures = [] } = protection ?? {};
  for (const path of new Set([...readableNames(resource), ...groups, ...measures])) {
    yield [path, usesOfPaths(resource, [path])];
  }
  for (const { name, column } of bands) yield [name, usesOfPaths(resource, [column])];
  for (const metric of metrics) {
    const paths = sidesOf(metric).flatMap(({ field, where }) =>
      [field ?? [], where.map((condition) => condition.field)].flat(),
    );
    yield [metric.name, usesOfPaths(resource, paths)];
  }
  for (const [name, link] of resource.links) yield [name, usesOfLink(link)];
}

function stopsMembers(model: Model, drift: Drift[]): boolean {
  const { members } = model.contract;
  if (!members?.resource) return false;
  const resource = resourceNamed(model, members.resource);
  return stopsRead(drift, resource, usesOfPaths(resource, memberPaths(members)));
}

function stopsRead(drift: Drift[], { boundary }: Resource, uses: TableUse[]): boolean {
  return !attemptSync(() => refuseDriftedRead(drift, uses, boundary)).ok;
}

function stopsWrite(drift: Drift[], write: Write): boolean {
  const { body, resource } = write;
  const widensItsDelete = (found: Drift): boolean =>
    concernsOnlyDeletes(found) &&
    found.source === resource.boundary.source.name &&
    found.schema === resource.table.schema &&
    found.table === resource.table.name;
  if (body.writeback.via === "sql" && mayDelete(body) && drift.some(widensItsDelete)) return true;
  return !attemptSync(() => refuseDriftOf(write, drift)).ok;
}

/** What a read of these fields depends on, with the resource's scope and grants. */
function usesOfPaths(resource: Resource, paths: string[]): TableUse[] {
  const values = paths.map((path) => {
    const { column = path } = resource.spec.bands.find(({ name }) => name === path) ?? {};
    return partsAt({ alias: "t", resource }, column, ANY_TIME).value;
  });
  return tablesUsed(select([table("t", { kind: "scan", resource })], values));
}

function usesOfLink(link: Link): TableUse[] {
  const from = table("f", { kind: "scan", resource: link.from });
  const to = table("t", { kind: "scan", resource: link.to });
  return tablesUsed(select([from, to], [], { where: [linked(link, "f", "t")] }));
}

function usesOfCapability(capability: Capability): TableUse[] {
  const { spec, resource } = capability;
  if (spec.body.kind !== "plan") {
    return usesOfPaths(resource, [...spec.read, present(spec.lookup, "a LOOKUP").column]);
  }
  const question = { plan: samplePlan(spec.body, spec.args), resource, capability };
  return resolveQuestion(question, { now: ANY_TIME, offset: 0 }).uses;
}

/** Changes that are no drift, and that a proposal or its commit would meet all the same. */
function obstaclesTo(
  write: Write,
  compared: ScratchComparison[],
): { certain?: Drift[]; possible?: Drift[] } {
  const { body, resource, spec } = write;
  const source = resource.boundary.source.name;
  const catalog = compared.find((each) => each.source === source)?.catalog;
  const now = catalog && findTable(catalog, resource.table);
  if (!now || body.writeback.via !== "sql") return {};
  const about = (columns: string[], change: string): Drift[] =>
    columns.map((column) => ({ source, schema: now.schema, table: now.name, column, change }));

  if (body.operation === "insert") {
    const found = about(
      newlyRequired(write, now),
      `needs a value, which ${spec.name} does not set`,
    );
    const mayBeFilled = now.effects.triggers.some(({ operation }) => operation === "insert");
    return mayBeFilled ? { possible: found } : { certain: found };
  }
  if (body.operation === "delete" && body.reversible) {
    const known = resource.table.columns.map(({ name }) => name);
    const added = now.columns.filter((each) => isRestorable(each) && !known.includes(each.name));
    const names = added.map(({ name }) => name);
    return { certain: about(names, `is new, and a revert of ${spec.name} would lose it`) };
  }
  // The lock does not say whether such a key is new.
  const altered = body.operation === "update" ? settableColumns(write) : [];
  const cascading = altered.filter((name) => now.effects.cascadingColumns.includes(name));
  return { possible: about(cascading, `cascades to other rows, so ${spec.name} cannot change it`) };
}

function newlyRequired(write: Write, now: CatalogTable): string[] {
  const { table: was, spec } = write.resource;
  const isRequired = ({ nullable, hasDefault, generated }: Column): boolean =>
    !(nullable || hasDefault || generated);
  const known = [
    ...[...settableColumns(write), ...scopeKeys(spec), versionColumn(write)],
    ...was.columns.filter(isRequired).map(({ name }) => name),
  ];
  return now.columns
    .filter(isRequired)
    .map(({ name }) => name)
    .filter((name) => !known.includes(name));
}
