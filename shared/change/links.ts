import { canonicalJson } from "../base/digest.ts";
import { scopeKeys } from "../contract/implied.ts";
import type { ForeignKey } from "../contract/lock.ts";
import { type Resource, resourceNamed } from "../contract/model.ts";
import type { Context } from "../contract/schema.ts";
import type { Write } from "./write.ts";

/** Columns of the written table that point to a row, which must be in the caller's scope. */
export interface WrittenLink {
  columns: string[];
  /** The table that they point to, for messages. */
  table: string;
  /** Missing if the contract has no way to tell whose that row is. Activation refuses that. */
  target: Resource | undefined;
  targetColumns: string[];
}

/** Every relationship, `REFERENCE` and foreign key that a write of these columns could redirect. */
export function writtenLinks(write: Write, written: string[]): WrittenLink[] {
  const { resource, body, model } = write;
  const chosen = written.filter((column) => !scopeKeys(resource.spec).includes(column));
  const isWritten = ({ columns }: { columns: string[] }): boolean =>
    columns.some((column) => chosen.includes(column));

  const related = [...resource.links.values()].map(({ spec, to }) => linkTo(to, spec.columns));
  const referenced = body.references.flatMap(({ column, target }) =>
    target ? [referenceTo(write, resourceNamed(model, target), column)] : [],
  );
  const declared = [...related, ...referenced].filter(isWritten);

  const acknowledged = body.references.filter(({ target }) => !target).map(({ column }) => column);
  const undeclared = resource.table.foreignKeys
    .filter(isWritten)
    .filter(({ columns }) => !columns.some((column) => acknowledged.includes(column)))
    .filter((key) => !declared.some((link) => covers(link, key, chosen)))
    .filter((key) => widestResourceOn(write, key) || !isOneTenants(resource, key))
    .map((key) => ({
      columns: key.columns,
      table: key.table.name,
      target: widestResourceOn(write, key),
      targetColumns: key.targetColumns,
    }));
  return [...declared, ...undeclared];
}

/** Whether every row that the key can name is in scope, as where the whole database is one tenant's. */
function isOneTenants({ spec, table, boundary }: Resource, key: ForeignKey): boolean {
  const { perTenant } = boundary.spec;
  const ownsOneSchema = perTenant === "schema" || (perTenant && boundary.source.engine === "mysql");
  return (
    spec.tenant.mode === "organization" && (!ownsOneSchema || key.table.schema === table.schema)
  );
}

/** One scope serves both resources, so one transaction can check them together. */
export function sharesScope(a: Resource, b: Resource): boolean {
  const bound = (context: Context): string => canonicalJson({ ...context, name: "" });
  const [own, other] = [a, b].map(({ boundary }) => boundary.spec.perTenant);
  return (
    // A tenant's schema lies in the same database as the shared tables.
    (own === other || (own === "schema" && other === undefined)) &&
    a.boundary.source.name === b.boundary.source.name &&
    bound(a.boundary.context) === bound(b.boundary.context) &&
    (b.boundary.spec.organization ?? a.boundary.spec.organization) === a.boundary.spec.organization
  );
}

function linkTo(target: Resource, columns: string[]): WrittenLink {
  return {
    columns,
    table: target.table.name,
    target: target.spec.tenant.mode === "by_reference" ? undefined : target,
    targetColumns: target.spec.primaryKey,
  };
}

/** A `REFERENCE` names the target's primary key, unless a foreign key says which columns match. */
function referenceTo({ resource }: Write, target: Resource, column: string): WrittenLink {
  const key = resource.table.foreignKeys.find(
    (candidate) => candidate.columns.includes(column) && pointsTo(candidate, target),
  );
  if (!key) return linkTo(target, [column]);
  return { ...linkTo(target, key.columns), targetColumns: key.targetColumns };
}

/** The contract's own word on these columns stands, even where it points to a view of the table. */
function covers(link: WrittenLink, key: ForeignKey, chosen: string[]): boolean {
  return key.columns.every((column) => link.columns.includes(column) || !chosen.includes(column));
}

function pointsTo({ table }: ForeignKey, resource: Resource): boolean {
  return table.schema === resource.table.schema && table.name === resource.table.name;
}

/** Of the contract's views of a table, the one with the fewest restrictions within a tenant. */
function widestResourceOn({ model, resource }: Write, key: ForeignKey): Resource | undefined {
  const boundaries = [
    resource.boundary,
    ...model.boundaries.values(),
    ...[...model.capabilities.values()].map((capability) => capability.resource.boundary),
  ];
  const restrictions = ({ spec }: Resource): number =>
    spec.always.length + (spec.principal ? 1 : 0);
  return boundaries
    .flatMap((boundary) => [...boundary.resources.values()])
    .filter((other) => pointsTo(key, other) && sharesScope(resource, other))
    .filter((other) => other.spec.tenant.mode !== "by_reference")
    .sort((a, b) => restrictions(a) - restrictions(b))[0];
}
