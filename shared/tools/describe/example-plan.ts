import type { FieldUse, ResourceSpec } from "../../contract/schema.ts";
import type { FieldDescription } from "./fields.ts";

/** A plan that runs as it stands, made from the resource's most telling fields. */
export function examplePlan(
  from: string,
  fields: FieldDescription[],
  { metrics }: ResourceSpec,
): Record<string, unknown> {
  const usable = (use: FieldUse): FieldDescription[] =>
    fields.filter(({ only, withheld }) => !withheld && (only?.includes(use) ?? true));
  const isTime = ({ type }: FieldDescription): boolean => type === "date" || type === "timestamp";

  const time = usable("filter").find(isTime);
  const month = usable("group").find(isTime);
  const category = usable("group").find(({ values }) => values);
  const amount = usable("measure").find(({ type }) => type === "decimal");
  const [metric] = metrics;

  const group = category ? { field: category.name } : month && { field: month.name, by: "month" };
  const measure = metric ? { metric: metric.name } : amount && { fn: "sum", field: amount.name };
  return {
    from,
    where: time && [{ field: time.name, op: "within", value: "last_12_months" }],
    group_by: group && [group],
    measures: [measure ?? { fn: "count" }],
  };
}
