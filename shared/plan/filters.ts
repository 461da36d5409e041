import { resolveComparison } from "./comparison.ts";
import type { Fields } from "./fields.ts";
import type { Operand } from "./operand.ts";
import type { Predicate } from "./query.ts";
import type { Comparison, Filter, Plan, RowFilter } from "./schema.ts";
import type { Timing } from "./time-filter.ts";

export function resolveFilters(
  filters: Filter[] | undefined,
  fields: Fields,
  timing: Timing,
): Predicate[] {
  return (filters ?? []).map((filter): Predicate => {
    if ("op" in filter || "any" in filter) return resolveRowFilter(filter, fields.find, timing);
    const child = fields.children("has" in filter ? filter.has : filter.has_no);
    const where = resolveFilters(filter.where, child.fields, timing);
    const exists: Predicate = { kind: "exists", branch: child.branch, where };
    return "has" in filter ? exists : { kind: "not", of: exists };
  });
}

export function resolveRowFilter(
  filter: RowFilter,
  find: (name: string) => Operand,
  timing: Timing,
): Predicate {
  if ("op" in filter) return resolveComparison(filter, find, timing);
  return { kind: "or", of: filter.any.map((each) => resolveComparison(each, find, timing)) };
}

/** Every `{field, op, value}` of a plan, wherever it stands. */
export function comparisonsOf({ where, measures, having }: Plan): Comparison[] {
  const inside = (filter: Filter): Comparison[] => {
    if ("op" in filter) return [filter];
    return "any" in filter ? filter.any : (filter.where ?? []).flatMap(inside);
  };
  const lists = [where, having, ...(measures ?? []).map((measure) => measure.where)];
  return lists.flatMap((filters): Filter[] => filters ?? []).flatMap(inside);
}
