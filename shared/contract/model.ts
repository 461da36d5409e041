import { present } from "../base/assert.ts";
import { type Column, findTable, type Lock, type SourceLock, type Table } from "./lock.ts";
import {
  BOUNDARY_DEFAULTS,
  type BoundarySpec,
  type CapabilitySpec,
  type Context,
  type Contract,
  type FieldSpec,
  type Relationship,
  type ResourceName,
  type ResourceSpec,
} from "./schema.ts";

/* The model: a checked contract joined with its lock, every name replaced by the thing it names. */

export interface Model {
  contract: Contract;
  lock: Lock;
  boundaries: Map<string, Boundary>;
  capabilities: Map<string, Capability>;
  grantInputs?: GrantInputs;
}

/** What the contract's grants ask of a caller, if it has any. */
export interface GrantInputs {
  roles: string[];
  bindings: string[];
}

export interface Boundary {
  spec: BoundarySpec;
  context: Context;
  source: SourceLock;
  resources: Map<string, Resource>;
  /** The whole contract's, since a change can point at a row of another boundary. */
  grantInputs?: GrantInputs;
}

export interface Resource {
  name: string;
  spec: ResourceSpec;
  boundary: Boundary;
  table: Table;
  /** The columns that a plan may name. */
  fields: Map<string, Field>;
  /** Many-to-one, by relationship name. */
  links: Map<string, Link>;
  /** The links that point here, by their `REVERSE` name. */
  children: Map<string, Link>;
  /** Where this is what some roles may see of a resource: all of it. */
  whole?: Resource;
}

export interface Field {
  column: Column;
  spec: FieldSpec;
  withheld: boolean;
}

export interface Link {
  spec: Relationship;
  from: Resource;
  to: Resource;
}

export interface Capability {
  spec: CapabilitySpec;
  context: Context;
  /** Borrowed from a boundary, or the first of a boundary that only this capability can see. */
  resource: Resource;
}

/** Call it only with the lock that was made for this contract. */
export function buildModel(contract: Contract, lock: Lock): Model {
  const model: Model = { contract, lock, boundaries: new Map(), capabilities: new Map() };
  model.grantInputs = grantInputsOf(contract);
  for (const spec of contract.boundaries) {
    model.boundaries.set(spec.name, buildBoundary(model, spec));
  }
  for (const spec of contract.capabilities) {
    const context = contextNamed(contract, spec.context);
    model.capabilities.set(spec.name, { spec, context, resource: resourceOf(model, spec) });
  }
  return model;
}

/** Every boundary of a contract, the private ones of its capabilities included. */
export function allBoundaries(contract: Contract): BoundarySpec[] {
  return [
    ...contract.boundaries,
    ...contract.capabilities.flatMap((c) => privateBoundary(c) ?? []),
  ];
}

export function resourceNamed(model: Model, { boundary, resource }: ResourceName): Resource {
  return present(model.boundaries.get(boundary)?.resources.get(resource), `resource ${resource}`);
}

/** Any column of the resource's table that the lock holds, readable or not. */
export function columnOf(resource: Resource, name: string): Column {
  const column = resource.table.columns.find((candidate) => candidate.name === name);
  return present(column, `column ${name} of ${resource.name} in the lock`);
}

/** The links through which a resource's rows belong to a tenant or a principal. */
export function scopeLinks(resource: Resource): Link[] {
  const { spec, links } = resource.whole ?? resource;
  const names = [spec.tenant, spec.principal].flatMap((rule) =>
    rule?.mode === "through" ? [rule.relationship] : [],
  );
  return [...new Set(names)].map((name) => present(links.get(name), `the relationship ${name}`));
}

/**
 * The resource with these columns as unrestricted fields, for plans that Ambit itself writes.
 * A column still shows its labels, but no refusal lists them.
 */
export function exposing(resource: Resource, columns: Iterable<string>): Resource {
  const fields = new Map(resource.fields);
  for (const name of columns) {
    const { column, spec } = buildField(resource, name);
    fields.set(name, {
      column,
      spec: { ...spec, only: undefined, values: undefined, labels: undefined },
      withheld: false,
    });
  }
  return { ...resource, fields };
}

function privateBoundary({ name, context, on }: CapabilitySpec): BoundarySpec | undefined {
  if (on.kind !== "table") return undefined;
  const { source, organization, resources } = on;
  return {
    ...BOUNDARY_DEFAULTS,
    explorable: false,
    name,
    context,
    source,
    organization,
    resources,
  };
}

function resourceOf(model: Model, spec: CapabilitySpec): Resource {
  if (spec.on.kind === "resource") return resourceNamed(model, spec.on);
  const boundary = buildBoundary(model, present(privateBoundary(spec), "a private boundary"));
  const [own] = boundary.resources.values();
  return present(own, `a table for ${spec.name}`);
}

function grantInputsOf({ boundaries }: Contract): GrantInputs | undefined {
  const grants = boundaries.flatMap(({ resources }) => resources.flatMap((r) => r.grants ?? []));
  if (grants.length === 0) return undefined;
  const conditions = grants.flatMap(({ where }) =>
    where.flatMap((c) => ("has" in c ? c.where : c)),
  );
  return {
    roles: [...new Set(grants.flatMap(({ roles }) => roles ?? []))].sort(),
    bindings: [...new Set(conditions.flatMap((c) => ("binding" in c && c.binding) || []))].sort(),
  };
}

function contextNamed(contract: Contract, name: string): Context {
  const context = contract.contexts.find((candidate) => candidate.name === name);
  return present(context, `context ${name}`);
}

function buildBoundary({ contract, lock, grantInputs }: Model, spec: BoundarySpec): Boundary {
  const source = lock.sources.find((candidate) => candidate.name === spec.source);
  const boundary: Boundary = {
    spec,
    context: contextNamed(contract, spec.context),
    source: present(source, `source ${spec.source} in the lock`),
    resources: new Map(),
    grantInputs,
  };
  for (const resource of spec.resources) {
    boundary.resources.set(resource.name, buildResource(boundary, resource));
  }
  for (const resource of boundary.resources.values()) addLinks(resource);
  return boundary;
}

function buildResource(boundary: Boundary, spec: ResourceSpec): Resource {
  const resource: Resource = {
    name: spec.name,
    spec,
    boundary,
    table: present(findTable(boundary.source, spec.table), `${spec.table.name} in the lock`),
    fields: new Map(),
    links: new Map(),
    children: new Map(),
  };
  for (const name of spec.read) resource.fields.set(name, buildField(resource, name));
  return resource;
}

function buildField(resource: Resource, name: string): Field {
  const { fields, withheld } = resource.spec;
  return {
    column: columnOf(resource, name),
    spec: fields.find((field) => field.column === name) ?? { column: name },
    withheld: withheld.includes(name),
  };
}

function addLinks(from: Resource): void {
  for (const spec of from.spec.relationships) {
    const to = present(from.boundary.resources.get(spec.resource), `resource ${spec.resource}`);
    const link: Link = { spec, from, to };
    from.links.set(spec.name, link);
    if (spec.reverse) to.children.set(spec.reverse, link);
  }
}
