import { refuse } from "../../base/errors.ts";
import { canonicalZone } from "../../base/zones.ts";
import type { Resource } from "../../contract/model.ts";
import { FieldUse, type Expression as Formula } from "../../contract/schema.ts";
import type { Derivation } from "../../plan/schema.ts";
import { aNumber, aTime, numberLiteral } from "../operators/coercion.ts";
import { secondsBetween } from "../operators/intervals.ts";
import { difference, exactQuotient, sum, times } from "../operators/numbers.ts";
import { readColumn } from "../operators/storage.ts";
import { instantAt } from "../operators/zones.ts";
import { column, field, integer, linked, select, subquery, table } from "../tree/build.ts";
import type { Expr, Rights } from "../tree/tree.ts";

/* A contract's columns and derived fields, as values of the tree. */

export const EVERY_USE = FieldUse.options;

const ARITHMETIC = { add: sum, subtract: difference, multiply: times, divide: exactQuotient };
const UNIT_SECONDS = { days_between: 86_400, hours_between: 3600, minutes_between: 60 };

/** One appearance of a resource in a statement, under an alias that Ambit chose. */
export interface Row {
  alias: string;
  resource: Resource;
}

/** A column with no restrictions, for what the contract itself says about it. */
export function columnValue({ alias, resource }: Row, name: string): Expr {
  const stored = column(alias, resource, name);
  const { storedIn = "UTC", unit } = resource.spec.fields.find((f) => f.column === name) ?? {};
  if (stored.type !== "instant" || stored.column.zoned) return readColumn({ ...stored, unit });
  const zone = canonicalZone(storedIn);
  if (zone === "UTC") return { ...stored, storedIn: zone };
  return instantAt({ ...stored, type: "timestamp" }, zone, zone);
}

/** A column or a derived field, with the rights that the contract gives a caller over it. */
export function fieldOf(row: Row, name: string): Expr {
  const { value, rights } = partsOf(row, name);
  return field(value, rights);
}

export function partsOf(row: Row, name: string): { value: Expr; rights: Rights } {
  const { fields, spec, boundary } = row.resource;
  const own = fields.get(name);
  const { only, values, unit } = own?.spec ?? spec.fields.find((f) => f.column === name) ?? {};
  const rights: Rights = {
    name,
    uses: only ?? EVERY_USE,
    withheld: own?.withheld ?? spec.withheld.includes(name),
  };
  const derived = spec.derived.find((candidate) => candidate.name === name);
  if (!derived) {
    const tests = { testable: only?.includes("filter"), values };
    return { value: columnValue(row, name), rights: { ...rights, ...tests } };
  }

  // A derived field is as restricted as those that it is made from.
  const build = (formula: Formula): Expr => {
    if ("number" in formula) return numberLiteral(formula.number);
    if ("column" in formula) {
      const part = partsAt(row, formula.column);
      rights.uses = rights.uses.filter((use) => part.rights.uses.includes(use));
      rights.withheld ||= part.rights.withheld;
      return part.value;
    }
    const [left, right] = [build(formula.of[0]), build(formula.of[1])];
    return derive(formula.fn, left, right, canonicalZone(boundary.spec.timeZone));
  };
  return { value: { ...build(derived.expression), name, unit }, rights };
}

/** Behind a link, a value is a subquery, which is NULL where the link finds none of the caller's rows. */
function partsAt(row: Row, path: string): { value: Expr; rights: Rights } {
  const { links, table: own } = row.resource;
  const [step = "", ...rest] = path.split(".");
  const link = rest.length > 0 && !own.columns.some(({ name }) => name === path) && links.get(step);
  if (!link) return partsOf(row, path);
  const alias = `${row.alias}_d${[...links.keys()].indexOf(step)}`;
  const { value, rights } = partsAt({ alias, resource: link.to }, rest.join("."));
  const from = [table(alias, { kind: "scan", resource: link.to })];
  const where = [linked(link, row.alias, alias)];
  return { value: subquery("scalar", select(from, [value], { where })), rights };
}

/** The arithmetic of a contract's `DERIVE` and of a plan's `derive`, whose division is exact. */
export function derive(fn: Derivation["fn"], left: Expr, right: Expr, zone: string): Expr {
  if (fn === "days_between" || fn === "hours_between" || fn === "minutes_between") {
    const seconds = secondsBetween(aTime(left, fn), aTime(right, fn), zone);
    return exactQuotient(seconds, integer(UNIT_SECONDS[fn]));
  }
  return ARITHMETIC[fn](aNumber(left, fn), aNumber(right, fn));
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
  refuse(
    "NOT_ALLOWED",
    `${name} is protected, so no other resource's plan can reach it.`,
    `Start the plan from ${name}.`,
  );
}
