import type { Scan } from "../../../shared/api/operations/contract.ts";
import { attempt } from "../../../shared/base/errors.ts";
import { groupBy } from "../../../shared/base/group-by.ts";
import { findTable, type Lock } from "../../../shared/contract/lock.ts";
import type { Contract, ResourceSpec } from "../../../shared/contract/schema.ts";
import type { Catalog } from "../../../shared/database/catalog.ts";
import type { Source } from "../../../shared/database/source.ts";
import { listTables, readCatalog, tablesIn } from "../../../shared/source/catalog.ts";
import { findDrift } from "../../../shared/source/drift.ts";
import { type Need, needsOf } from "../../../shared/source/needs.ts";
import type { Services } from "../base/services.ts";
import { lockContract } from "./lock-contract.ts";

/** A block that has a table and a `KEEP OUT`. */
interface Keeper {
  boundary?: string;
  name: string;
  source: string;
  resource: ResourceSpec;
  keptOut: string[];
}

/** What the catalogs hold that a contract does not name, and the reverse. It changes nothing. */
export async function scanContract(
  services: Pick<Services, "readSource" | "now">,
  contract: Contract,
  activeLock?: Lock,
): Promise<Scan> {
  const scan: Scan = { new_columns: [], other_tables: [], gone_kept_out: [], drift: null };
  const needs = needsOf(contract);
  for (const source of new Set(needs.map((need) => need.source))) {
    const own = needs.filter((need) => need.source === source);
    const catalog = await catalogFor(contract, services.readSource(source), own);
    const needsByTable = groupBy(own, (need) => findTable(catalog, need.table));
    const others = catalog.tables.filter((table) => !needsByTable.has(table));
    scan.other_tables.push(...others.map(({ schema, name }) => `${schema}.${name}`));

    for (const keeper of keepersOf(contract).filter((each) => each.source === source)) {
      const { boundary, name, resource, keptOut } = keeper;
      const table = findTable(catalog, resource.table);
      if (!table) continue;
      const existing = table.columns.map((column) => column.name);
      // A column that any part of the contract uses is a decision already, and stays as it is.
      const derived = resource.derived.map((field) => field.name);
      const used = needsByTable.get(table)?.flatMap((need) => need.columns) ?? [];
      const named = new Set([...used, ...keptOut, ...derived]);
      const columns = existing.filter((column) => !named.has(column));
      if (columns.length > 0) scan.new_columns.push({ boundary, name, columns });
      const gone = keptOut.filter((column) => !existing.includes(column));
      scan.gone_kept_out.push(...gone.map((column) => `${table.name}.${column}`));
    }
  }
  const locked = await attempt(() => lockContract(services, contract));
  return {
    ...scan,
    gone_kept_out: [...new Set(scan.gone_kept_out)],
    drift: activeLock ? await findDrift(activeLock, services.readSource) : null,
    misfit: locked.ok ? undefined : locked.message,
  };
}

/** Under SCHEMA PER TENANT, the tenants' schemas would each be listed as tables that the contract lacks. */
async function catalogFor(
  { boundaries }: Contract,
  source: Source,
  needs: Need[],
): Promise<Catalog> {
  const hasSchemas = boundaries.some(
    (one) => one.perTenant === "schema" && one.source === needs[0]?.source,
  );
  if (!hasSchemas) return readCatalog(source);
  const list = await listTables(source);
  const schemas = needs.map(({ table }) => table.schema ?? list.defaultSchema);
  return readCatalog(source, tablesIn(list, schemas));
}

function keepersOf({ boundaries, capabilities }: Contract): Keeper[] {
  return [
    ...boundaries.flatMap(({ name: boundary, source, resources }) =>
      resources.map((resource) => ({ ...resource, boundary, source, resource })),
    ),
    ...capabilities.flatMap(({ name, on, keptOut }) =>
      on.kind === "table"
        ? on.resources
            .slice(0, 1)
            .map((resource) => ({ name, source: on.source, resource, keptOut }))
        : [],
    ),
  ];
}
