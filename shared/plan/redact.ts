import type { Comparison, Filter, FilterValue, Plan, RowFilter, Scalar } from "./schema.ts";

/**
 * A plan for the audit trail. Each value that a filter, a period or a derivation names is replaced
 * by its keyed hash, so equal values can be told but not read. Names, band edges and limits stay.
 */
export function redactPlan(plan: Plan, hash: (literal: Scalar) => string): Plan {
  const hide = (value: FilterValue): FilterValue => {
    if (typeof value !== "object") return hash(value);
    if (Array.isArray(value)) return value.map((item) => hash(item));
    return { from: hash(value.from), until: hash(value.until) };
  };
  // A window's name holds no data, and tells a reader what was asked.
  const period = (value: FilterValue): FilterValue =>
    typeof value === "string" && WINDOW_NAME.test(value) ? value : hide(value);

  const comparison = (filter: Comparison): Comparison => {
    if (filter.value === undefined) return filter;
    return { ...filter, value: (filter.op === "within" ? period : hide)(filter.value) };
  };
  const rowFilter = (filter: RowFilter): RowFilter =>
    "any" in filter ? { any: filter.any.map(comparison) } : comparison(filter);
  const anyFilter = (filter: Filter): Filter => {
    if ("op" in filter || "any" in filter) return rowFilter(filter);
    return { ...filter, ...(filter.where && { where: filter.where.map(rowFilter) }) };
  };
  const filtered = <Part extends { where?: Filter[] }>(part: Part): Part => ({
    ...part,
    ...(part.where && { where: part.where.map(anyFilter) }),
  });

  const { cursor: _, ...rest } = filtered(plan);
  const { derive, measures, having, compare } = rest;
  const part = (each: string | number): string | number =>
    /^[-+.\d]/.test(String(each)) ? hash(each) : each;
  const literals = (key: string, node: Scalar): Scalar => (key === "value" ? hash(node) : node);
  return {
    ...rest,
    ...(rest.steps && { steps: JSON.parse(JSON.stringify(rest.steps, literals)) }),
    ...(derive && { derive: derive.map((each) => ({ ...each, of: each.of.map(part) })) }),
    ...(measures && { measures: measures.map(filtered) }),
    ...(having && { having: having.map(rowFilter) }),
    ...(compare && {
      compare: { ...compare, window: period(compare.window), to: period(compare.to) },
    }),
  };
}

const UNIT = "(hour|day|week|month|(fiscal_)?(quarter|year))s?";
const WINDOW_NAME = new RegExp(
  `^(today|yesterday|tomorrow|preceding_period|same_period_last_year|${UNIT}_to_date|` +
    `(this|previous|(last|next)_\\d{1,5})_${UNIT})$`,
);
