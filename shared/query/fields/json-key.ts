import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { FilterValue, Operator, Scalar } from "../../plan/schema.ts";
import { closed, openedLeniently } from "../operators/documents.ts";
import { partAt, textAt } from "../operators/json.ts";
import { parsed } from "../operators/parsing.ts";
import { fixedText } from "../tree/build.ts";
import { readDecimal } from "../tree/literal.ts";
import type { Expr } from "../tree/tree.ts";
import type { Type } from "../tree/types.ts";

/*
 * A plan's path into a JSON field, such as `facts.usage.tokens`. JSON has no schema, so a key is its
 * text until a use calls for another type. A value whose text does not spell that type is then NULL.
 */

const SUFFIXES = new Map<string, Type>([
  ["text", "text"],
  ["number", "decimal"],
  ["boolean", "boolean"],
  ["date", "date"],
  ["timestamp", "instant"],
]);

/** `path` is what follows the field: keys and indexes with dots between, and perhaps `::type`. */
export function keyOf(document: Expr, path: string, name: string, zone: string): Expr {
  const [, keys = path, suffix] = /^(.*)::(\w+)$/s.exec(path) ?? [];
  const steps = keys.replace(/\[(-?\d+)\]/g, ".$1").split(".");
  const text = { ...textAt(openedLeniently(document, "a key"), steps), name };
  if (suffix === undefined) return { ...text, isJsonKey: true };
  const type =
    SUFFIXES.get(suffix.toLowerCase()) ??
    refuse(
      "INVALID_ARGUMENTS",
      `A key cannot be read as ${quote(suffix)}.`,
      `Use one of ${choices(SUFFIXES.keys())}.`,
    );
  return type === "text" ? text : parsed(text, type, zone);
}

/**
 * A key as a value of the type that its use calls for. Any other value stays as it is. A time with
 * no offset is on the clocks of `zone`, so that a bare date stays on its day.
 */
export function keyAs(value: Expr, type: Type, zone = "UTC"): Expr {
  if (!value.isJsonKey) return value;
  const wanted = ["int", "bigint", "whole", "float"].includes(type) ? "decimal" : type;
  return wanted !== "text" && [...SUFFIXES.values()].includes(wanted)
    ? parsed(value, wanted, zone)
    : value;
}

/** The JSON that a key's text was made from. */
export function keyAsJson(value: Expr): Expr {
  const [document, ...keys] = value.isJsonKey && value.kind === "call" ? value.args : [];
  if (!document) return value;
  const steps = keys.flatMap((key) => fixedText(key) ?? []);
  return { ...closed(partAt(document, steps)), name: value.name };
}

/** The type in which a filter compares a key with these values. */
export function typeCalledFor(op: Operator, value: FilterValue): Type {
  if (op === "within" || (typeof value === "object" && !Array.isArray(value))) return "instant";
  const values: Scalar[] = [value].flat();
  if (["eq", "neq", "in", "not_in"].includes(op)) {
    return values.every((each) => typeof each === "number") ? "decimal" : "text";
  }
  if (!["lt", "lte", "gt", "gte", "between"].includes(op)) return "text";
  if (values.every((each) => readDecimal(`${each}`) !== undefined)) return "decimal";
  const isMoment = /^(\d{4}-\d\d-\d\d|(now|today|yesterday|tomorrow)$|in \d|.* ago$)/i;
  return values.every((each) => isMoment.test(`${each}`.trim())) ? "instant" : "text";
}
