import { present } from "../base/assert.ts";
import { attemptSync } from "../base/errors.ts";
import type { ValueType } from "../base/value.ts";
import { isNumeric } from "../base/value.ts";
import { comparisonsOf, scopeKeys, sidesOf } from "../contract/implied.ts";
import { type Column, isWithin } from "../contract/lock.ts";
import {
  type Capability,
  columnOf,
  type Link,
  type Model,
  type Resource,
  resourceNamed,
} from "../contract/model.ts";
import type { Condition, MeasureSpec } from "../contract/schema.ts";
import { dialectOf } from "../engines/reads.ts";
import { calendarOf } from "../query/fields/calendar.ts";
import { bound, lowerComparison, lowerConditions } from "../query/fields/comparison.ts";
import { ANY_TIME, partsAt } from "../query/fields/field.ts";
import { labelled, requireLabel } from "../query/operators/labels.ts";
import { allOf } from "../query/operators/logic.ts";
import { rightsOf } from "../query/passes/field-rules.ts";
import { requireSupported } from "../query/statement.ts";
import { literalFor } from "../query/tree/literal.ts";
import type { Expr } from "../query/tree/tree.ts";
import { shownType } from "../query/tree/types.ts";
import { nodesOf, unwrapped } from "../query/tree/walk.ts";

const COUNTING: MeasureSpec["fn"][] = ["count", "null_count", "completion_rate"];
const COMPARING: MeasureSpec["fn"][] = ["count_distinct", "min", "max"];

/** Every resource of the model with the name that a message gives it, private ones included. */
export function namedResources({ boundaries, capabilities }: Model): [string, Resource][] {
  const declared = [...boundaries.values()].flatMap(({ resources }) => [...resources]);
  const own = [...capabilities.values()]
    .filter(({ spec }) => spec.on.kind === "table")
    .flatMap(({ spec, resource }) =>
      [...resource.boundary.resources.values()].map((each): [string, Resource] => [
        spec.name,
        each,
      ]),
    );
  return [...declared, ...own];
}

/** Each place where the contract uses a column in a way that its type does not allow. */
export function misfits(model: Model): string[] {
  return [
    ...namedResources(model).flatMap(([name, resource]) =>
      [...keyMisfits(resource), ...fieldMisfits(resource), ...grantMisfits(resource)].map(
        (misfit) => `${name}: ${misfit}`,
      ),
    ),
    ...[...model.capabilities].flatMap(([name, capability]) =>
      [...capabilityMisfits(capability)].map((misfit) => `${name}: ${misfit}`),
    ),
    ...[...memberMisfits(model)].map((misfit) => `MEMBERS: ${misfit}`),
  ];
}

/** Sixteen bytes are taken for a UUID. */
export function canScope({ type, maxLength }: Column): boolean {
  return ["integer", "decimal", "text"].includes(type) || (type === "binary" && maxLength === 16);
}

function* keyMisfits(resource: Resource): Generator<string> {
  for (const name of scopeKeys(resource.spec)) {
    const column = columnOf(resource, name);
    if (!canScope(column)) {
      yield `the scope key ${name} is ${column.native}, but must be a whole number, text or a UUID.`;
    }
  }
  for (const name of resource.spec.primaryKey) {
    const { type, native } = columnOf(resource, name);
    if (!hasEquality(type)) yield `the key ${name} is ${native}, which cannot be compared.`;
  }
  for (const link of resource.links.values()) yield* linkMisfits(link);
}

function* linkMisfits({ spec, from, to }: Link): Generator<string> {
  for (const [position, name] of spec.columns.entries()) {
    const column = columnOf(from, name);
    const key = columnOf(to, to.spec.primaryKey[position] ?? "");
    const joins = (ours: string, theirs: string): string =>
      `RELATIONSHIP ${spec.name} joins ${name} (${ours}) to ${key.name} of ${to.table.name} (${theirs})`;
    if (joinFamily(column) !== joinFamily(key)) {
      yield `${joins(column.native, key.native)}, which do not compare exactly.`;
    } else if (collationsClash(column, key)) {
      const [ours = "default", theirs = "default"] = [column.collation, key.collation];
      yield `${joins(ours, theirs)}. Give both one collation.`;
    }
  }
}

export function canJoin(column: Column, key: Column): boolean {
  return joinFamily(column) === joinFamily(key) && !collationsClash(column, key);
}

/** Across families one engine refuses to compare, and the other finds `1abc` equal to 1. */
function joinFamily({ type, textKind, native, collation, zoned }: Column): string {
  if (type === "integer" || type === "decimal") return "number";
  if (type === "timestamp") return zoned ? "instant" : type;
  if (type !== "text") return type;
  return textKind === "string" || textKind === "padded" || collation ? "string" : native;
}

/** Either the database cannot choose between them, or its choice lets one row match several keys. */
function collationsClash(column: Column, key: Column): boolean {
  const [ours, theirs] = [column.collation, key.collation];
  if (ours === undefined || ours === theirs) return false;
  if (theirs === undefined) return column.looseEquality === true && column.textKind !== "padded";
  const [ourCharset, theirCharset] = [ours, theirs].map((name) => name.replace(/_.*/, ""));
  if (ourCharset === theirCharset) return !ours.endsWith("_bin") && !theirs.endsWith("_bin");
  return !theirs.endsWith("_ci") && !ours.endsWith("_bin");
}

function* fieldMisfits(resource: Resource): Generator<string> {
  const { always, fields, derived } = resource.spec;
  for (const { column: name, values = [], labels, storedIn } of fields) {
    const column = resource.table.columns.find((each) => each.name === name);
    const isDerived = derived.some((each) => each.name === name);
    if (storedIn && (isDerived || column?.type !== "timestamp" || column.zoned)) {
      const what = isDerived ? "derived" : column?.native;
      yield `STORED IN is for a timestamp without a zone, and ${name} is ${what}.`;
    }
    if (isDerived || !column) continue;
    for (const value of values) yield* refusalOf("VALUES", () => literalFor(value, column));
    if (labels) {
      yield* refusalOf("VALUES", () => labelled(unwrapped(valueAt(resource, name)), labels));
    }
  }
  yield* conditionMisfits(resource, "ALWAYS WHERE", always);
  for (const { name } of derived) {
    const { values = [] } = fields.find(({ column }) => column === name) ?? {};
    yield* refusalOf(`DERIVE ${name}`, () => {
      const value = valueAt(resource, name);
      for (const each of values) bound(value, each);
      requireUsable(value, resource);
    });
  }
  yield* measureMisfits(resource);
}

function* measureMisfits(resource: Resource): Generator<string> {
  const { bands, metrics } = resource.spec;
  for (const { name, column } of bands) {
    yield* typeMisfits(resource, `BAND ${name}`, column, isNumeric, "a number");
  }
  for (const metric of metrics) {
    const clause = `METRIC ${metric.name}`;
    for (const { fn, field, where } of sidesOf(metric)) {
      yield* conditionMisfits(resource, clause, where);
      if (field === undefined || COUNTING.includes(fn)) continue;
      const takesAny = fn === "count_distinct" || (COMPARING.includes(fn) && !metric.dividedBy);
      yield* takesAny
        ? typeMisfits(resource, clause, field, hasEquality, "a value that can be compared")
        : typeMisfits(resource, clause, field, isNumeric, "a number");
    }
  }
}

function* grantMisfits({ spec, boundary }: Resource): Generator<string> {
  const all = (spec.grants ?? []).flatMap((grant) => comparisonsOf(boundary.spec, spec, grant));
  for (const { from, comparison } of all) {
    const { principal, binding, ...condition } = comparison;
    const [end, field] = follow(
      present(boundary.resources.get(from.name), from.name),
      condition.field,
    );
    const column = columnOf(end, field);
    const fault = `in GRANT, ${condition.field} is ${column.native}`;
    if (principal) {
      if (!canScope(column)) yield `${fault}, but a principal is a whole number, text or a UUID.`;
    } else if (binding !== undefined) {
      if (!hasEquality(column.type)) yield `${fault}, which cannot be compared with a binding.`;
    } else {
      yield* conditionMisfits(end, "GRANT", [{ ...condition, field }]);
    }
  }
}

/** The resource at which a path ends, and the name that is left. */
function follow(from: Resource, path: string): [Resource, string] {
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 && !from.fields.has(path) && from.links.get(step);
  return link ? follow(link.to, rest.join(".")) : [from, path];
}

function* memberMisfits(model: Model): Generator<string> {
  const {
    resource: table,
    principalKey,
    roleKey,
    email,
    name,
    tenantName,
  } = model.contract.members ?? {};
  if (!table || !principalKey || !roleKey) return;
  const resource = resourceNamed(model, table);
  const key = columnOf(resource, principalKey);
  if (!canScope(key)) {
    yield `PRINCIPAL KEY ${principalKey} is ${key.native}, but must be a whole number, text or a UUID.`;
  }
  const holdsRoles = (type: ValueType): boolean => ["text", "integer", "array"].includes(type);
  yield* typeMisfits(
    resource,
    "ROLE KEY",
    roleKey,
    holdsRoles,
    "text, a code, an array, or a DERIVE that gives the role's name",
  );
  for (const [clause, path] of Object.entries({
    EMAIL: email,
    NAME: name,
    "TENANT NAME": tenantName,
  })) {
    if (path) yield* typeMisfits(resource, clause, path, (type) => type === "text", "text");
  }
}

function* capabilityMisfits({ spec, resource }: Capability): Generator<string> {
  const lookup = spec.lookup?.column;
  if (lookup) {
    const known = [lookup, ...scopeKeys(resource.spec)];
    const keys = [resource.spec.primaryKey, ...resource.table.uniqueKeys];
    if (!keys.some((key) => isWithin(key, known))) {
      yield `LOOKUP BY ${lookup} could find several rows. Use the primary key, or add a unique index on (${known.join(", ")}).`;
    }
  }
  if (spec.body.kind === "proposal") {
    yield* conditionMisfits(resource, "SELECT WHERE", spec.body.where);
  }
}

function* typeMisfits(
  resource: Resource,
  clause: string,
  path: string,
  fits: (type: ValueType) => boolean,
  wanted: string,
): Generator<string> {
  // A field that cannot be made at all is reported at its own clause.
  const made = attemptSync(() => valueAt(resource, path));
  if (!made.ok || fits(shownType(made.value))) return;
  const { origin, storedAs } = made.value;
  const what = (origin && storedAs?.native) ?? shownType(made.value);
  yield `${clause} needs ${wanted}, and ${path} is ${what}.`;
}

function* conditionMisfits(from: Resource, clause: string, all: Condition[]): Generator<string> {
  const clock = { ...calendarOf(from.boundary.spec), now: ANY_TIME };
  for (const condition of all) {
    yield* refusalOf(clause, () => {
      const test = clause.startsWith("METRIC")
        ? [lowerComparison(condition, (path) => valueAt(from, path), { clock, notes: new Set() })]
        : lowerConditions([condition], { alias: "t", resource: from });
      requireUsable(allOf(test), from);
    });
  }
}

function valueAt(resource: Resource, path: string): Expr {
  return partsAt({ alias: "t", resource }, path, ANY_TIME).value;
}

/** No field rule looks inside a contract's own formulas, so their labels and members are checked here. */
function requireUsable(value: Expr, resource: Resource): void {
  for (const node of nodesOf([value])) {
    const subjects = node.kind === "call" && node.op.use === "equality" ? node.args : [];
    for (const subject of subjects) for (const other of subjects) requireLabel(subject, other);
  }
  rightsOf(value);
  requireSupported(value, dialectOf(resource));
}

function* refusalOf(clause: string, check: () => unknown): Generator<string> {
  const outcome = attemptSync(check);
  if (!outcome.ok) yield `in ${clause}, ${outcome.message} ${outcome.next}`;
}

function hasEquality(type: ValueType): boolean {
  return type !== "json" && type !== "array";
}
