import { assert } from "../base/assert.ts";
import { refuseUnmet } from "../base/errors.ts";
import { parseArguments } from "../contract/arguments.ts";
import {
  type Boundary,
  type Capability,
  exposing,
  type Model,
  type Resource,
} from "../contract/model.ts";
import type { PlanBody } from "../contract/schema.ts";
import { type Plan, parsePlan } from "../plan/schema.ts";
import { findResource } from "../query/fields/resources.ts";
import { bindPlan } from "../query/plan/saved.ts";
import { resolvePlan } from "../query/resolve.ts";
import type { Query } from "../query/tree/query.ts";
import type { Now } from "../query/tree/tree.ts";

/** What a read asks, whichever tool it came through. */
export interface Question {
  plan: Plan;
  resource: Resource;
  capability?: Capability;
}

export interface Paging {
  now: Now;
  offset: number;
  /** Only a query whose rows are shown to a model needs one. */
  shuffleKey?: () => string;
}

export function explorableBoundaries(model: Model): Boundary[] {
  return [...model.boundaries.values()].filter(({ spec }) => spec.explorable);
}

/** Steps can ask all that SQL can, so an agent's own need `ALLOW SQL`. A saved plan's were reviewed. */
export function exploringQuestion(boundaries: Boundary[], args: unknown): Question {
  const plan = parsePlan(args);
  const resource = findResource(boundaries, plan.from);
  const { name, allowSql } = resource.boundary.spec;
  if (plan.steps && !allowSql) {
    const message = `The boundary ${name} does not say ALLOW SQL, which steps need.`;
    refuseUnmet(
      { kind: "construct", name: "Steps without ALLOW SQL" },
      "NOT_ALLOWED",
      message,
      "Ask with the plan's other keys.",
    );
  }
  return { plan, resource };
}

/** A lookup is a plan with one filter. A saved plan gets its arguments filled in. */
export function namedQuestion(capability: Capability, sent: Record<string, unknown>): Question {
  const { spec, resource } = capability;
  const args = parseArguments(spec, sent);
  if (spec.body.kind === "plan") {
    const plan = bindPlan(spec.body, args);
    const limit = Math.min(plan.limit ?? Infinity, spec.maxRows ?? Infinity);
    return { capability, resource, plan: Number.isFinite(limit) ? { ...plan, limit } : plan };
  }

  const { lookup } = spec;
  assert(lookup, "a LOOKUP in a capability with no body");
  const plan = parsePlan({
    from: resource.name,
    select: spec.read,
    where: [{ field: lookup.column, op: "eq", value: args[lookup.arg] }],
    limit: 1,
  });
  return { capability, plan, resource: exposing(resource, [lookup.column]) };
}

export function savedPlanOf({ capability }: Question): PlanBody | undefined {
  return capability?.spec.body.kind === "plan" ? capability.spec.body : undefined;
}

export function resolveQuestion(question: Question, paging: Paging): Query {
  const { plan, resource, capability } = question;
  const { limits, outputs, minGroupSize } = savedPlanOf(question) ?? {};

  // A lookup's own column was exposed for its filter, which must not show a withheld value.
  const inherited = capability?.spec.body.kind === "lookup" ? resource.spec.withheld : [];
  const withheld = [
    ...(capability?.spec.withheld ?? []),
    ...inherited.filter((name) => plan.select?.includes(name)),
  ];
  return resolvePlan(plan, resource, { ...paging, limits, outputs, minGroupSize, withheld });
}
