import { refuse } from "../base/errors.ts";
import { plural } from "../base/words.ts";
import { type Resource, scopeLinks } from "../contract/model.ts";
import type { AnswerLimits } from "../contract/schema.ts";
import { PLAN_LIMITS } from "../plan/limits.ts";
import type { Plan } from "../plan/schema.ts";
import { checkFieldRules } from "./passes/field-rules.ts";
import { checkGrain } from "./passes/grain.ts";
import { checkGrants, everyGrantCondition, fieldsUsed } from "./passes/grants.ts";
import { anchorsOf } from "./passes/ownership.ts";
import { orderOf } from "./passes/sorting.ts";
import { lowerPlan, type PlanOptions } from "./plan/lower.ts";
import { lowerSteps } from "./steps/lower.ts";
import { select, table } from "./tree/build.ts";
import { ANSWER, type Lowered, type Query, type TableUse } from "./tree/query.ts";
import type { Now, Select } from "./tree/tree.ts";
import { expressionsOf, nodesOf, relsOf } from "./tree/walk.ts";

const BESIDE_STEPS = ["from", "steps", "limit", "cursor"];

export interface ResolveOptions extends Partial<PlanOptions> {
  now: Now;
  /** A capability's own `MIN GROUP SIZE`. */
  minGroupSize?: number;
}

/** Lowers a plan to the tree, and checks that against every rule that holds for all callers. */
export function resolvePlan(plan: Plan, resource: Resource, options: ResolveOptions): Query {
  const { offset = 0, shuffleKey = () => "" } = options;
  const limits = limitsOf(options.limits ?? resource.boundary.spec.limits);
  const { maxRows, ...lowered } = lower(plan, resource, { ...options, offset, shuffleKey, limits });
  const { tree, terms, columns, having, order } = lowered;

  const values = terms.map(({ value }) => value);
  const shown = columns.flatMap(({ term }) => values[term] ?? []);
  anchorsOf(tree);
  checkFieldRules(
    select([table(ANSWER, tree)], shown, { where: having, order: orderOf(order, values) }),
  );
  const used = fieldsUsed(tree);
  const notes = [...new Set([...lowered.notes, ...checkGrants(tree, used), ...checkGrain(tree)])];

  const limit = pageSize(plan, limits, columns.length);
  return {
    ...{ ...lowered, notes, resource, offset, limit, limits, shuffleKey },
    minGroupSize: Math.max(resource.spec.protection?.minGroupSize ?? 1, options.minGroupSize ?? 1),
    worstCaseCells: Math.max(1, Math.min(limit, maxRows)) * columns.length,
    uses: tablesUsed(tree),
    fieldsUsed: used,
  };
}

function lower(plan: Plan, resource: Resource, options: ResolveOptions & PlanOptions): Lowered {
  if (!plan.steps) return lowerPlan(plan, resource, options);
  const other = Object.entries(plan).find(([key, value]) => value && !BESIDE_STEPS.includes(key));
  if (other)
    refuse("INVALID_ARGUMENTS", `${other[0]} does not go with steps.`, "Put it in a step.");
  if (options.outputs || options.withheld?.length || (options.minGroupSize ?? 1) > 1) {
    const message = "A capability cannot withhold or protect the outputs of steps.";
    refuse("NOT_ALLOWED", message, "Put that rule on the resource.");
  }
  return lowerSteps(plan.steps, resource.boundary, options);
}

function limitsOf(limits: AnswerLimits): AnswerLimits {
  const cells = Math.min(limits.cells, PLAN_LIMITS.answerCells);
  return { ...limits, cells, bytes: Math.min(limits.bytes, PLAN_LIMITS.answerBytes) };
}

/** A limit above the boundary's gets a shorter page, with `more`. */
function pageSize({ limit = Infinity }: Plan, limits: AnswerLimits, columns: number): number {
  const size = Math.min(limit, limits.rows, Math.floor(limits.cells / columns));
  if (size > 0) return size;
  refuse(
    "TOO_LARGE",
    `One row has ${plural(columns, "cell")}, and an answer holds ${limits.cells}.`,
    "Ask for fewer columns.",
  );
}

export function tablesUsed(tree: Select): TableUse[] {
  const used = new Map<Resource["table"], TableUse>();
  const add = ({ table, boundary }: Resource, names: string[]): void => {
    const columns = [...new Set([...(used.get(table)?.columns ?? []), ...names])];
    used.set(table, {
      source: boundary.source.name,
      schema: table.schema,
      table: table.name,
      columns,
    });
  };
  const addScope = (resource: Resource): void => {
    const { primaryKey, tenant, principal, always } = resource.spec;
    const keys = [tenant, principal].flatMap((rule) => (rule?.mode === "key" ? [rule.column] : []));
    add(resource, [...primaryKey, ...keys, ...always.map(({ field }) => field)]);
    for (const { spec, to } of scopeLinks(resource)) {
      add(resource, spec.columns);
      addScope(to);
    }
  };
  const rels = relsOf(tree);
  const scans = rels.filter((rel) => rel.kind === "scan");
  for (const { resource } of scans) addScope(resource);
  const granting = relsOf(
    select(
      [],
      scans.flatMap(({ resource }) => everyGrantCondition(resource)),
    ),
  );
  for (const { kind, origin } of nodesOf([...rels, ...granting].flatMap(expressionsOf))) {
    if (kind === "column" && origin) add(origin.resource, [origin.column.name]);
  }
  return [...used.values()];
}
