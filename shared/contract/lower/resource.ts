import { holdsOneTenant } from "../implied.ts";
import type { BoundarySpec, Protection, ResourceSpec } from "../schema.ts";
import type { BlockOf } from "../syntax/parse.ts";
import { type Lowering, UNNAMED } from "./lowering.ts";

type ResourceBlock = BlockOf<"resource">;

const TENANT_CLAUSES = [
  "TENANT KEY",
  "TENANT THROUGH",
  "SHARED REFERENCE",
  "SCOPED BY REFERENCE",
] as const;

export function lowerResource(
  block: ResourceBlock,
  boundary: BoundarySpec,
  lowering: Lowering,
): ResourceSpec {
  const resource: ResourceSpec = {
    name: block.name,
    description: block.one("DESCRIPTION"),
    area: block.one("AREA"),
    caveat: block.one("CAVEAT"),
    title: block.one("TITLE"),
    table: lowering.required(block, "ON") ?? { name: UNNAMED },
    primaryKey: lowering.required(block, "PRIMARY KEY") ?? [UNNAMED],
    tenant: lowerTenant(block, boundary, lowering),
    principal: lowerPrincipal(block, lowering),
    always: block.one("ALWAYS WHERE") ?? [],
    relationships: block.all("RELATIONSHIP"),
    read: block.one("ALLOW READ") ?? [],
    withheld: block.one("MODEL WITHHELD") ?? [],
    keptOut: block.one("KEEP OUT") ?? [],
    fields: block.all("FIELD"),
    derived: block.all("DERIVE"),
    metrics: block.all("METRIC"),
    bands: block.all("BAND"),
    protection: lowerProtection(block, lowering),
    grants: block.has("GRANT") ? block.all("GRANT") : undefined,
  };
  return lowering.place(resource, block, {
    tenant: [...TENANT_CLAUSES],
    principal: ["PRINCIPAL SCOPE KEY", "PRINCIPAL THROUGH"],
    protection: "MIN GROUP SIZE",
    read: "ALLOW READ",
    title: "TITLE",
    grants: "GRANT",
  });
}

/** A resource that grants nothing yet, for the tables that only one capability can see. */
export function privateResource(
  facts: Pick<ResourceSpec, "name" | "table" | "primaryKey" | "tenant" | "principal">,
): ResourceSpec {
  return {
    ...facts,
    always: [],
    relationships: [],
    read: [],
    withheld: [],
    keptOut: [],
    fields: [],
    derived: [],
    metrics: [],
    bands: [],
  };
}

export function scopeKey(column: string | undefined): { mode: "key"; column: string } | undefined {
  return column === undefined ? undefined : { mode: "key", column };
}

function through(
  relationship: string | undefined,
): { mode: "through"; relationship: string } | undefined {
  return relationship === undefined ? undefined : { mode: "through", relationship };
}

function lowerTenant(
  block: ResourceBlock,
  boundary: BoundarySpec,
  lowering: Lowering,
): ResourceSpec["tenant"] {
  const clause = lowering.choose(block, [...TENANT_CLAUSES]);
  if (clause === "SHARED REFERENCE") return { mode: "shared" };
  if (clause === "SCOPED BY REFERENCE") return { mode: "by_reference" };
  const scoped = scopeKey(block.one("TENANT KEY")) ?? through(block.one("TENANT THROUGH"));
  if (scoped) return scoped;
  if (holdsOneTenant(boundary)) return { mode: "organization" };
  const message = `The resource ${block.name} does not say whose rows it holds.`;
  lowering.report(
    "MISSING_CLAUSE",
    block.span,
    message,
    `Add one of ${TENANT_CLAUSES.join(", ")}.`,
  );
  return { mode: "key", column: UNNAMED };
}

function lowerPrincipal(block: ResourceBlock, lowering: Lowering): ResourceSpec["principal"] {
  lowering.choose(block, ["PRINCIPAL SCOPE KEY", "PRINCIPAL THROUGH"]);
  return scopeKey(block.one("PRINCIPAL SCOPE KEY")) ?? through(block.one("PRINCIPAL THROUGH"));
}

function lowerProtection(block: ResourceBlock, lowering: Lowering): Protection | undefined {
  const size = block.one("MIN GROUP SIZE");
  if (size && size.minGroupSize !== 1) {
    const groups = block.one("ALLOW GROUP") ?? [];
    return { ...size, groups, measures: block.one("ALLOW MEASURE") ?? [] };
  }
  lowering.needs(block, ["ALLOW GROUP", "ALLOW MEASURE"], "a MIN GROUP SIZE above 1");
  return undefined;
}
