import { ParseError } from "../diagnostic.ts";
import {
  BOUNDARY_DEFAULTS,
  BUDGET_DEFAULTS,
  type CapabilitySpec,
  type PlanBody,
} from "../schema.ts";
import { readJson } from "../syntax/json.ts";
import type { CapabilityBlock } from "./capability.ts";
import { type Lowering, UNNAMED } from "./lowering.ts";
import { lowerSelection } from "./proposal.ts";

type PlanJson = PlanBody["plan"];

export function readSavedPlan(block: CapabilityBlock, lowering: Lowering): PlanJson | undefined {
  const clause = block.one("PLAN");
  if (!clause) return undefined;
  try {
    const origin = { ...clause.span, column: clause.span.column + 1 };
    const plan = readJson(clause.json, lowering.sourceMap, origin);
    const isObject = typeof plan === "object" && plan !== null && !Array.isArray(plan);
    if (isObject && typeof plan.from === "string") return plan;
    const remedy = `Write: ${block.usage("PLAN")}`;
    lowering.report("INVALID_PLAN", clause.span, `A plan is an object with a "from".`, remedy);
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    lowering.diagnostics.push(error.diagnostic);
  }
  return undefined;
}

export function lowerSavedPlan(
  block: CapabilityBlock,
  plan: PlanJson | undefined,
  lowering: Lowering,
): PlanBody {
  return planBody(block, plan ?? { from: UNNAMED }, lowering);
}

export function lowerAggregate(
  block: CapabilityBlock,
  capability: CapabilitySpec,
  lowering: Lowering,
): PlanBody {
  lowering.required(block, "MIN GROUP SIZE");
  lowering.needs(block, ["ARG"], "PROTECTED READ or PLAN in place of AGGREGATE READ");
  const measure = block.one("AGGREGATE READ");
  const where = lowerSelection(block, lowering);
  if (capability.on.kind === "table") {
    const columns = [measure?.field ?? [], where.map(({ field }) => field)].flat();
    for (const resource of capability.on.resources) resource.read = [...new Set(columns)];
  }
  return planBody(block, { from: fromOf(capability), where, measures: [measure] }, lowering);
}

export function fromOf({ on }: CapabilitySpec): string {
  return on.kind === "resource" ? on.resource : (on.resources[0]?.name ?? UNNAMED);
}

/** Wraps a plan with the clauses that every kind of plan takes. Empty steps are left out. */
export function planBody(
  block: CapabilityBlock,
  steps: Record<string, unknown>,
  lowering: Lowering,
): PlanBody {
  const filled = Object.entries(steps).filter(
    ([, step]) => !Array.isArray(step) || step.length > 0,
  );
  const plan = block.has("PLAN") ? steps : JSON.parse(JSON.stringify(Object.fromEntries(filled)));
  const boundaryDigest = block.one("BOUNDARY DIGEST");
  const generationLock = block.one("GENERATION LOCK");
  const body: PlanBody = {
    kind: "plan",
    plan,
    minGroupSize: block.one("MIN GROUP SIZE"),
    ...lowerLimits(block),
    provenance: boundaryDigest || generationLock ? { boundaryDigest, generationLock } : undefined,
  };
  return lowering.place(body, block, {
    plan: ["PLAN", "AGGREGATE READ", "PROTECTED READ"],
    minGroupSize: "MIN GROUP SIZE",
    limits: "PROTECTED LIMITS",
    budget: "PROTECTED LIMITS",
    provenance: ["BOUNDARY DIGEST", "GENERATION LOCK"],
  });
}

function lowerLimits(block: CapabilityBlock): Pick<PlanBody, "limits" | "budget"> {
  const written = block.one("PROTECTED LIMITS");
  if (!written) return {};
  const { queries, extracted, differencing, ratePerMinute, ...limits } = written;
  const defaults = BUDGET_DEFAULTS.tenant;
  return {
    limits: {
      ...BOUNDARY_DEFAULTS.limits,
      rankedGroups: limits.groups ?? BOUNDARY_DEFAULTS.limits.rankedGroups,
      ...limits,
    },
    budget: {
      queries: queries ?? defaults.queries,
      cells: extracted ?? defaults.cells,
      differencing: differencing ?? defaults.differencing,
      ratePerMinute: ratePerMinute ?? defaults.ratePerMinute,
    },
  };
}
