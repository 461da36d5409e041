import { present } from "../../base/assert.ts";
import { refuseUnmet } from "../../base/errors.ts";
import { canonicalZone } from "../../base/zones.ts";
import { ARITHMETIC, constantNamed, labelsOf } from "../../contract/implied.ts";
import type { Resource } from "../../contract/model.ts";
import { type Expression, FieldUse } from "../../contract/schema.ts";
import { typed } from "../operators/coercion.ts";
import { labelled } from "../operators/labels.ts";
import { isNull, negated, onlyIf } from "../operators/logic.ts";
import { exactText, inForm, readColumn } from "../operators/storage.ts";
import { instantAt } from "../operators/zones.ts";
import { column, field, linked, select, subquery, table } from "../tree/build.ts";
import type { Expr, Now, Rights } from "../tree/tree.ts";
import { lowerExpression } from "./formula.ts";

/* A contract's columns and derived fields, as values of the tree. */

export const EVERY_USE = FieldUse.options;

/** A stand-in for `now`, where only a field's type or rights are wanted. */
export const ANY_TIME = new Date("2001-01-01T00:00Z");

/** One appearance of a resource in a statement, under an alias that Ambit chose. */
export interface Row {
  alias: string;
  resource: Resource;
}

interface Parts {
  value: Expr;
  rights: Rights;
}

/** A column with no restrictions, for what the contract itself says about it. */
export function columnValue(row: Row, name: string): Expr {
  const { alias, resource } = row;
  const stored = column(alias, resource, name);
  const { storedIn = "UTC", unit } = resource.spec.fields.find((f) => f.column === name) ?? {};
  if (stored.type !== "instant" || stored.column.zoned) {
    return withLabels(row, readColumn({ ...stored, unit }), name);
  }
  const zone = canonicalZone(storedIn);
  if (zone === "UTC") return { ...stored, storedIn: zone };
  return instantAt({ ...stored, type: "timestamp" }, zone, zone);
}

function withLabels({ resource }: Row, value: Expr, name: string): Expr {
  const labels = labelsOf(resource.spec, name);
  return labels ? labelled(value, labels) : value;
}

/** A column that Ambit sorts by to break ties, with its rights. It needs no grant. */
export function fieldOf(row: Row, name: string): Expr {
  const { value, rights } = partsOf(row, name, ANY_TIME);
  return field(value, { ...rights, cells: undefined });
}

/** A column or a derived field, and the rights that the contract gives a caller over it. */
export function partsOf(row: Row, name: string, now: Now): Parts {
  const { fields, whole, boundary } = row.resource;
  const { spec } = whole ?? row.resource;
  const own = fields.get(name);
  const { only, values, labels, unit } =
    own?.spec ?? spec.fields.find((f) => f.column === name) ?? {};
  const rights: Rights = {
    name,
    uses: only ?? EVERY_USE,
    withheld: own?.withheld ?? spec.withheld.includes(name),
    values: labels?.map(({ label }) => label) ?? values,
    cells: spec.grants && [{ alias: row.alias, name }],
  };
  const { expression } = spec.derived.find((candidate) => candidate.name === name) ?? {};
  if (!expression) {
    const testable = only?.includes("filter");
    return { value: columnValue(row, name), rights: { ...rights, testable } };
  }

  // A derived field is as restricted as those that it is made from.
  const clock = { zone: canonicalZone(boundary.spec.timeZone), now };
  const find = (path: string): Expr => {
    const constant = constantAt(row.resource, path);
    if (constant) return lowerExpression(constant, find, clock);
    const part = partsAt(row, path, now);
    rights.uses = rights.uses.filter((use) => part.rights.uses.includes(use));
    rights.withheld ||= part.rights.withheld;
    if (!("column" in expression)) return asInSql(part.value);
    rights.values ??= part.rights.values;
    return part.value;
  };
  const result = typed(lowerExpression(expression, find, clock));
  // Like a column without a zone, a time on the boundary's clocks is an instant.
  const computed = result.type === "timestamp" ? instantAt(result, clock.zone, clock.zone) : result;
  // Where an outer join finds no row, `coalesce(fee, 0)` must be NULL, as each of its columns is.
  const key = column(row.alias, row.resource, present(spec.primaryKey[0], "a primary key"));
  const hasRow = isNullWithoutRow(expression) ? [] : [negated(isNull(key))];
  const value = withLabels(row, { ...onlyIf(hasRow, computed), name }, name);
  return { value: { ...value, unit }, rights };
}

/** What a name such as `CURRENT_DATE` stands for, unless the resource has a field of that name. */
export function constantAt(resource: Resource, path: string): Expression | undefined {
  const { table, spec } = resource.whole ?? resource;
  const isField = [...table.columns, ...spec.derived].some(({ name }) => name === path);
  return isField ? undefined : constantNamed(path);
}

function isNullWithoutRow(expression: Expression): boolean {
  if ("column" in expression) return !constantNamed(expression.column);
  const passesNull =
    "fn" in expression && [...ARITHMETIC, "cast", "json_value"].includes(expression.fn);
  return passesNull && expression.of.some(isNullWithoutRow);
}

/** SQL compares text exactly, as Postgres does, whatever the column's collation. */
export function asInSql(value: Expr): Expr {
  return ["text", "enum", "nominal"].includes(value.type) ? inForm(exactText, value) : value;
}

/** Behind a link, a value is a subquery, which is NULL where the link finds none of the caller's rows. */
export function partsAt(row: Row, path: string, now: Now): Parts {
  const { links, table: own } = row.resource;
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 && !own.columns.some(({ name }) => name === path) && links.get(step);
  if (!link) return partsOf(row, path, now);
  const alias = `${row.alias}_d${[...links.keys()].indexOf(step)}`;
  const { value, rights } = partsAt({ alias, resource: link.to }, rest.join("."), now);
  const from = [table(alias, { kind: "scan", resource: link.to })];
  const where = [linked(link, row.alias, alias)];
  const used = rights.cells
    ? field(value, { name: path, uses: EVERY_USE, cells: rights.cells })
    : value;
  return {
    value: subquery("scalar", select(from, [used], { where })),
    rights: { ...rights, cells: undefined },
  };
}

export function isProtected({ spec }: Resource): boolean {
  return (spec.protection?.minGroupSize ?? 1) > 1;
}

/** The names that a caller may use on an unprotected resource. */
export function readableNames({ fields, spec }: Resource): string[] {
  return [...fields.keys(), ...spec.derived.map(({ name }) => name)];
}

/** The name that `wanted` stands for: itself, or the only one that differs from it by case. */
export function nameAmong(names: Iterable<string>, wanted: string): string | undefined {
  const alike = [...names].filter((name) => name.toLowerCase() === wanted.toLowerCase());
  if (alike.includes(wanted)) return wanted;
  return alike.length === 1 ? alike[0] : undefined;
}

export function refuseReach({ name }: Resource): never {
  refuseUnmet(
    { kind: "resource", name, use: "reached from another" },
    "NOT_ALLOWED",
    `${name} is protected, so no other resource's plan can reach it.`,
    `Start the plan from ${name}.`,
  );
}
