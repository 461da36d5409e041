import Big from "big.js";
import {
  type Contract,
  type Expression,
  FieldUse,
  type Label,
  type MeasureSpec,
  type Metric,
  type ProposalBody,
  type ResourceSpec,
} from "./schema.ts";

/* What a contract grants, where that follows from several of its parts. */

/** What a plan may do with a column, before its type has a say. */
export function usesOf(resource: ResourceSpec, column: string): FieldUse[] {
  if (!resource.read.includes(column)) return [];
  const only = resource.fields.find((field) => field.column === column)?.only;
  if (!resource.withheld.includes(column)) return only ?? FieldUse.options;
  return only?.filter((use) => use !== "sort") ?? ["select", "group", "measure"];
}

/** The readable columns that no `ONLY` keeps from being selected. */
export function selectable({ read, fields }: ResourceSpec): Set<string> {
  const columns = new Set(read);
  for (const { column, only } of fields) {
    if (only && !only.includes("select")) columns.delete(column);
  }
  return columns;
}

export function labelsOf({ fields }: ResourceSpec, name: string): Label[] | undefined {
  return fields.find(({ column }) => column === name)?.labels;
}

export const DEFAULT_ROLE = "local_reviewer";

/** The roles that an approver must hold. A workflow's role takes the place of the default. */
export function approvalRoles(contract: Contract, capability: string, role: string): string[] {
  const fromWorkflows = contract.workflows
    .filter(({ capabilities }) => capabilities.includes(capability))
    .flatMap(({ approvalRole }) => approvalRole ?? []);
  const isReplaced = role === DEFAULT_ROLE && fromWorkflows.length > 0;
  return [...new Set([...(isReplaced ? [] : [role]), ...fromWorkflows])];
}

const CONSTANTS = new Map<string, Expression>([
  ["NULL", { fn: "null", of: [] }],
  ["TRUE", { fn: "true", of: [] }],
  ["FALSE", { fn: "false", of: [] }],
  ["CURRENT_DATE", { fn: "today", of: [] }],
  ["CURRENT_TIMESTAMP", { fn: "now", of: [] }],
  ["LOCALTIMESTAMP", { fn: "cast", of: [{ fn: "now", of: [] }], option: "timestamp" }],
]);

/**
 * One of SQL's constants. A column may have such a name, so in plain arithmetic the word is kept as
 * a name, and means the constant only if the table has no such column.
 */
export function constantNamed(word: string): Expression | undefined {
  return CONSTANTS.get(word.toUpperCase());
}

export const ARITHMETIC = ["add", "subtract", "multiply", "divide", "days_between"];

/** The columns, paths and derived fields that an expression reads. */
export function namesIn(expression: Expression): string[] {
  if ("of" in expression) return expression.of.flatMap(namesIn);
  return "column" in expression ? [expression.column] : [];
}

/** Whether a band's edges rise, so that each number falls in one band. */
export function ascends(edges: string[]): boolean {
  return edges.slice(1).every((edge, index) => new Big(edge).gt(edges[index] ?? edge));
}

/** The columns that hold the tenant or the principal itself. */
export function scopeKeys({ tenant, principal }: ResourceSpec): string[] {
  return [tenant, principal].flatMap((rule) => (rule?.mode === "key" ? rule.column : []));
}

/** A metric's measure, and the one that it is divided by, if any. */
export function sidesOf({ measure, dividedBy }: Metric): MeasureSpec[] {
  return dividedBy ? [measure, dividedBy] : [measure];
}

/** Reverting an insert deletes too. */
export function mayDelete({ operation, reversible }: ProposalBody): boolean {
  return operation === "delete" || (operation === "insert" && reversible);
}
