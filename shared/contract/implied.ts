import Big from "big.js";
import {
  type BoundarySpec,
  type Contract,
  type Expression,
  FieldUse,
  type Grant,
  type GrantComparison,
  type Label,
  type MeasureSpec,
  type Members,
  type Metric,
  type ProposalBody,
  type ResourceSpec,
} from "./schema.ts";

/* What a contract implies, where that follows from several of its parts. */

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

/** The parameters of `make_interval`, in their order. */
export const INTERVAL_PARTS = ["years", "months", "weeks", "days", "hours", "mins", "secs"];

/**
 * The ranges that may follow an interval's text, each with its bits in Postgres's parse tree.
 * Only a text of that `form` is taken, since the range would change any other.
 */
export const INTERVAL_RANGES = [
  { words: "YEAR TO MONTH", bits: 6, form: /^-?\d+-\d+$/ },
  { words: "DAY TO MINUTE", bits: 3080, form: /^\d+ \d+:\d+$/ },
  { words: "DAY TO SECOND", bits: 7176, form: /^\d+ \d+:\d+:[\d.]+$/ },
  { words: "HOUR TO MINUTE", bits: 3072, form: /^\d+:\d+$/ },
  { words: "HOUR TO SECOND", bits: 7168, form: /^\d+:\d+:[\d.]+$/ },
];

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

/** Whether each of a boundary's tables, as a caller reaches it, has one tenant's rows alone. */
export function holdsOneTenant({ organization, perTenant }: BoundarySpec): boolean {
  return organization !== undefined || perTenant === "schema" || perTenant === "database";
}

/** The columns that hold the tenant or the principal itself. */
export function scopeKeys({ tenant, principal }: ResourceSpec): string[] {
  return [tenant, principal].flatMap((rule) => (rule?.mode === "key" ? rule.column : []));
}

/** A metric's measure, and the one that it is divided by, if any. */
export function sidesOf({ measure, dividedBy }: Metric): MeasureSpec[] {
  return dividedBy ? [measure, dividedBy] : [measure];
}

/** The roles that decide what an agent may see or call. */
export function rolesNamed({ members, boundaries, capabilities }: Contract): string[] {
  const grants = boundaries.flatMap(({ resources }) => resources.flatMap((r) => r.grants ?? []));
  const required = [...boundaries, ...capabilities].flatMap(
    ({ requireRoles = [] }) => requireRoles,
  );
  return [
    ...new Set([
      ...(members?.roles ?? []),
      ...required,
      ...grants.flatMap(({ roles = [] }) => roles),
    ]),
  ];
}

/** The columns and paths that say who a member is. */
export function memberPaths({ principalKey, roleKey, email, name, tenantName }: Members): string[] {
  return [principalKey, roleKey, email, name, tenantName].flatMap((path) => path ?? []);
}

/** The resource at the end of a `HAS` path: relationships, and then one `REVERSE`. */
export function endOfHas(
  { resources }: BoundarySpec,
  from: ResourceSpec,
  path: string,
): ResourceSpec | undefined {
  const links = path.split(".");
  const reverse = links.pop();
  let parent: ResourceSpec | undefined = from;
  for (const name of links) {
    const target: string | undefined = parent?.relationships.find(
      (link) => link.name === name,
    )?.resource;
    parent = resources.find((resource) => resource.name === target);
  }
  return resources.find(({ relationships }) =>
    relationships.some((link) => link.reverse === reverse && link.resource === parent?.name),
  );
}

/** Each comparison of a grant, with the resource at which its path starts. */
export function comparisonsOf(
  boundary: BoundarySpec,
  resource: ResourceSpec,
  { where }: Grant,
): { from: ResourceSpec; comparison: GrantComparison }[] {
  return where.flatMap((condition) => {
    if ("canSee" in condition) return [];
    if ("field" in condition) return { from: resource, comparison: condition };
    const from = endOfHas(boundary, resource, condition.has);
    return from ? condition.where.map((comparison) => ({ from, comparison })) : [];
  });
}

/** Reverting an insert deletes too. */
export function mayDelete({ operation, reversible }: ProposalBody): boolean {
  return operation === "delete" || (operation === "insert" && reversible);
}
