import { scopeKeys } from "../contract/implied.ts";
import type { SourceLock } from "../contract/lock.ts";
import type { Resource } from "../contract/model.ts";
import { scopeLinks } from "../contract/model.ts";
import type { TableUse } from "../query/tree/query.ts";
import { columnsToRead } from "./build.ts";
import { writtenLinks } from "./links.ts";
import { referencesOf } from "./references.ts";
import {
  dependencyColumns,
  dependencyNamed,
  receiptColumns,
  settableColumns,
  type Write,
} from "./write.ts";

/** The tables and columns that a capability's proposals rely on. */
export function tablesOf(write: Write): TableUse[] {
  const { resource, body } = write;
  const settable = settableColumns(write);
  const own = [
    ...columnsToRead(write),
    ...receiptColumns(write),
    ...settable,
    ...body.where.map(({ field }) => field),
  ];
  const linked = writtenLinks(write, settable).flatMap(({ target, targetColumns }) =>
    target ? usesOf(target, targetColumns) : [],
  );
  const depended = body.dependsOn
    .map(({ capability }) => dependencyNamed(write, capability))
    .flatMap((dependency) => usesOf(dependency.resource, dependencyColumns(write, dependency)));
  const referenced = referencesOf(write).flatMap(({ target }) => usesOf(target, []));
  return [...usesOf(resource, own), ...linked, ...referenced, ...depended];
}

/** The part of the lock that holds those tables. */
export function lockOf(write: Write): SourceLock {
  const { source } = write.resource.boundary;
  const uses = tablesOf(write);
  const tables = source.tables.filter(({ schema, name }) =>
    uses.some((use) => use.schema === schema && use.table === name),
  );
  return { ...source, tables };
}

function usesOf(resource: Resource, columns: string[]): TableUse[] {
  const { spec, table, boundary } = resource;
  const owners = scopeLinks(resource);
  const scoping = [
    ...spec.primaryKey,
    ...spec.always.map(({ field }) => field),
    ...owners.flatMap((link) => link.spec.columns),
    ...scopeKeys(spec),
  ];
  const use = {
    source: boundary.source.name,
    schema: table.schema,
    table: table.name,
    columns: [...columns, ...scoping],
  };
  return [use, ...owners.flatMap(({ to }) => usesOf(to, []))];
}
