import { namesIn } from "../../contract/implied.ts";
import type { Resource } from "../../contract/model.ts";
import { expressionInWords } from "../../contract/prose.ts";
import type { Condition, Expression, MeasureSpec } from "../../contract/schema.ts";
import { ANY_TIME, constantAt, partsAt } from "../../query/fields/field.ts";
import { labelledIn } from "../../query/operators/labels.ts";

/* A formula that uses a column which the model may not know of is not shown at all. */

/** The fields that a formula may be shown with. One that tests a withheld field would spell its labels. */
export function quotable(resource: Resource, names: string[]): Set<string> {
  const hidesLabels = (name: string): boolean => {
    if (resource.fields.get(name)?.withheld === false) return false;
    const { value, rights } = partsAt({ alias: "t", resource }, name, ANY_TIME);
    return !!rights.withheld && !!labelledIn(value);
  };
  return new Set(names.filter((name) => !hidesLabels(name)));
}

export function derivationInWords(
  resource: Resource,
  expression: Expression,
  visible: Set<string>,
): string | undefined {
  const isShown = namesIn(expression).every(
    (name) => visible.has(name) || constantAt(resource, name),
  );
  return isShown ? expressionInWords(expression) : undefined;
}

export function measureInWords(measure: MeasureSpec, visible: Set<string>): string | undefined {
  const used = [measure, ...measure.where].flatMap(({ field }) => field ?? []);
  if (!used.every((field) => visible.has(field))) return undefined;
  const call = `${measure.fn}(${measure.field ?? ""})`;
  const conditions = measure.where.map(conditionInWords).join(" and ");
  return conditions ? `${call} where ${conditions}` : call;
}

export function conditionInWords({ field, op, value }: Condition): string {
  return value === undefined ? `${field} ${op}` : `${field} ${op} ${JSON.stringify(value)}`;
}
