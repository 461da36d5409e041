import { allBoundaries } from "../../shared/contract/model.ts";
import type { Contract, ResourceSpec } from "../../shared/contract/schema.ts";

/* What a contract asks of the stack that serves it. */

export function sourcesOf(contract: Contract): string[] {
  return [...new Set(allBoundaries(contract).map(({ source }) => source))];
}

export function tablesOf(contract: Contract): string[] {
  return allBoundaries(contract).flatMap(({ resources }) =>
    resources.map(({ table }) => table.name),
  );
}

export function resourcesOf(contract: Contract, source: string): ResourceSpec[] {
  return allBoundaries(contract).flatMap((boundary) =>
    boundary.source === source ? boundary.resources : [],
  );
}

/** The sources that an approved proposal is written to by SQL, under a credential that tenants share. */
export function writtenSourcesOf({ boundaries, capabilities }: Contract): string[] {
  const written = capabilities.flatMap(({ on, body }) => {
    if (body.kind !== "proposal" || body.writeback.via !== "sql") return [];
    if (on.kind === "table") return on.source;
    const { source = [], perTenant = "schema" } =
      boundaries.find(({ name }) => name === on.boundary) ?? {};
    return perTenant === "schema" ? source : [];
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
