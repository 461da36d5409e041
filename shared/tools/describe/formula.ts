import type { Condition, Expression, MeasureSpec } from "../../contract/schema.ts";

/* A formula that uses a column which the model may not know of is not shown at all. */

const SIGNS = { add: "+", subtract: "-", multiply: "*", divide: "/" };

export function expressionInWords(
  expression: Expression,
  visible: Set<string>,
): string | undefined {
  if ("number" in expression) return expression.number;
  if ("column" in expression) return visible.has(expression.column) ? expression.column : undefined;
  const [a, b] = expression.of.map((side) => expressionInWords(side, visible));
  if (a === undefined || b === undefined) return undefined;
  if (expression.fn === "days_between") return `days_between(${a}, ${b})`;
  return `(${a} ${SIGNS[expression.fn]} ${b})`;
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
