import type { BoundarySpec, Contract, ResourceSpec } from "../../shared/contract/schema.ts";

/* What a contract asks of the stack that serves it. */

type Ground = Pick<BoundarySpec, "source" | "resources">;

export function sourcesOf(contract: Contract): string[] {
  return [...new Set(groundsOf(contract).map(({ source }) => source))];
}

export function tablesOf(contract: Contract): string[] {
  return groundsOf(contract).flatMap(({ resources }) => resources.map(({ table }) => table.name));
}

export function resourcesOf(contract: Contract, source: string): ResourceSpec[] {
  return groundsOf(contract).flatMap((ground) =>
    ground.source === source ? ground.resources : [],
  );
}

/** The sources that an approved proposal is written to by SQL. */
export function writtenSourcesOf({ boundaries, capabilities }: Contract): string[] {
  const written = capabilities.flatMap(({ on, body }) => {
    if (body.kind !== "proposal" || body.writeback.via !== "sql") return [];
    if (on.kind === "table") return on.source;
    return boundaries.find(({ name }) => name === on.boundary)?.source ?? [];
  });
  return [...new Set(written)];
}

export function rolesOf({ capabilities, workflows }: Contract): string[] {
  const named = [
    ...capabilities.flatMap(({ body }) =>
      body.kind === "proposal" ? [body.approval.role, body.approval.applyRole] : [],
    ),
    ...workflows.map(({ approvalRole }) => approvalRole),
  ];
  return [...new Set(named.filter((role) => role !== undefined))];
}

function groundsOf({ boundaries, capabilities }: Contract): Ground[] {
  return [...boundaries, ...capabilities.flatMap(({ on }) => (on.kind === "table" ? on : []))];
}
