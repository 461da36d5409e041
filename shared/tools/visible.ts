import { attemptSync } from "../base/errors.ts";
import { Recent } from "../base/recent.ts";
import { grantedTool, narrowBoundary } from "../contract/coverage.ts";
import type { Capability, Model } from "../contract/model.ts";
import type { PlanBody } from "../contract/schema.ts";
import { ANY_TIME, readableNames } from "../query/fields/field.ts";
import { samplePlan } from "../query/plan/saved.ts";
import { resolveQuestion } from "./question.ts";

const ROLE_SETS_KEPT = 32;
const narrowed = new WeakMap<Model, Recent<string, Model>>();

/** The model with only what these roles hold a grant for. Every read is resolved against one. */
export function visibleModel(model: Model, held: readonly string[]): Model {
  if (!model.grantInputs) return model;
  const roles = model.grantInputs.roles.filter((role) => held.includes(role));
  const known = narrowed.get(model) ?? new Recent(ROLE_SETS_KEPT);
  const key = JSON.stringify(roles);
  const visible = known.get(key) ?? narrowModel(model, roles);
  narrowed.set(model, known.set(key, visible));
  return visible;
}

function narrowModel(whole: Model, roles: string[]): Model {
  const model: Model = { ...whole, boundaries: new Map(), capabilities: new Map() };
  for (const [name, boundary] of whole.boundaries) {
    const visible = narrowBoundary(boundary, roles);
    if (visible.resources.size > 0) model.boundaries.set(name, visible);
  }
  for (const [name, capability] of whole.capabilities) {
    const visible = capability.resource.spec.grants
      ? narrowCapability(capability, model, roles)
      : capability;
    if (visible) model.capabilities.set(name, visible);
  }
  return model;
}

/** A lookup shows the fields that are left. A saved plan or a change needs all of its own. */
function narrowCapability(
  whole: Capability,
  model: Model,
  roles: string[],
): Capability | undefined {
  const { name, boundary } = whole.resource;
  const resource = model.boundaries.get(boundary.spec.name)?.resources.get(name);
  if (!resource) return undefined;
  const { body } = whole.spec;
  if (body.kind === "plan") {
    const capability = { ...whole, resource };
    // With a field missing, `*` would mean less, and a subquery's name might mean an outer table's.
    const fields = fieldsOfPlan(capability, body);
    return fields !== undefined && fields === fieldsOfPlan(whole, body) ? capability : undefined;
  }
  const spec = grantedTool(whole, roles, readableNames(resource));
  return spec && (body.kind === "proposal" ? whole : { ...whole, resource, spec });
}

/** The fields that a saved plan uses of each of its tables, as text. Undefined if it is refused. */
function fieldsOfPlan(capability: Capability, body: PlanBody): string | undefined {
  const { resource, spec } = capability;
  const question = { capability, resource, plan: samplePlan(body, spec.args) };
  const paging = { now: ANY_TIME, offset: 0 };
  const query = attemptSync(() => resolveQuestion(question, paging));
  return query.ok ? JSON.stringify([...query.value.fieldsUsed.values()]) : undefined;
}
