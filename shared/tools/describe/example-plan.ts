import { covers, type FieldUsed, metricUsed } from "../../contract/coverage.ts";
import type { Resource } from "../../contract/model.ts";
import type { FieldUse, Grant } from "../../contract/schema.ts";
import type { FieldDescription } from "./fields.ts";

/** A plan that runs as it stands, made from the resource's most telling fields. */
export function examplePlan(
  from: string,
  all: FieldDescription[],
  { spec, whole }: Resource,
): Record<string, unknown> {
  // One grant must cover all that a plan uses, so they come from the one that has the most.
  const isIn = (grant: Grant | undefined, field: FieldUsed): boolean =>
    !grant || covers(whole?.spec ?? spec, grant, field);
  const size = (grant: Grant): number => all.filter((field) => isIn(grant, field)).length;
  const [widest] = spec.grants?.toSorted((a, b) => size(b) - size(a)) ?? [];
  const fields = all.filter((field) => isIn(widest, field));

  const usable = (use: FieldUse): FieldDescription[] =>
    fields.filter(({ only, withheld }) => !withheld && (only?.includes(use) ?? true));
  const isTime = ({ type }: FieldDescription): boolean => type === "date" || type === "timestamp";

  const time = usable("filter").find(isTime);
  const month = usable("group").find(isTime);
  const category = usable("group").find(({ values }) => values);
  const amount = usable("measure").find(({ type }) => type === "decimal");
  const metric = spec.metrics.find((each) => isIn(widest, metricUsed(each)));

  const group = category ? { field: category.name } : month && { field: month.name, by: "month" };
  const measure = metric ? { metric: metric.name } : amount && { fn: "sum", field: amount.name };
  return {
    from,
    where: time && [{ field: time.name, op: "within", value: "last_12_months" }],
    group_by: group && [group],
    measures: [measure ?? { fn: "count" }],
  };
}
