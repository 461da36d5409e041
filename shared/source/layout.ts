import { present } from "../base/assert.ts";
import {
  findTable,
  type Lock,
  type SchemaChange,
  type SourceLock,
  type Table,
} from "../contract/lock.ts";
import { allBoundaries } from "../contract/model.ts";
import type { BoundarySpec, Contract } from "../contract/schema.ts";

export type PlaceKind = NonNullable<BoundarySpec["perTenant"]>;

/** What each tenant must have of one source. */
export interface Layout {
  kind: PlaceKind;
  /** The lock, with only the tables that each tenant has. */
  locked: SourceLock;
  /** The schema for which a tenant's own stands in. On MySQL, a database is a schema. */
  template: string | undefined;
  /** The tables that boundaries without PER TENANT read, in the shared source. */
  shared: Table[];
}

/** One for each source that has a PER TENANT boundary. */
export function layoutsOf(contract: Contract, lock: Lock): Layout[] {
  return lock.sources.flatMap((source) => {
    const boundaries = boundariesOn(contract, source.name);
    const kind = boundaries.find(({ perTenant }) => perTenant)?.perTenant;
    if (!kind) return [];
    const tablesWhere = (isPlaced: boolean): Table[] => {
      const chosen = boundaries.filter(({ perTenant }) => Boolean(perTenant) === isPlaced);
      const specs = chosen.flatMap(({ resources }) => resources);
      return [
        ...new Set(specs.map(({ table }) => present(findTable(source, table), "a locked table"))),
      ];
    };
    const tables = tablesWhere(true);
    const hasOwnSchema = kind === "schema" || source.engine === "mysql";
    const schema = kind === "credential" ? source.defaultSchema : tables[0]?.schema;
    const template = hasOwnSchema ? schema : undefined;
    return { kind, locked: { ...source, tables }, template, shared: tablesWhere(false) };
  });
}

/** The contracts under which a tenant could be served a table that is not its own. */
export function* layoutProblems(contract: Contract, lock: Lock): Generator<string> {
  for (const { kind, locked, template, shared } of layoutsOf(contract, lock)) {
    const clause = `${kind.toUpperCase()} PER TENANT`;
    if (kind === "credential" || template === undefined) continue;
    for (const table of locked.tables) {
      const name = `${table.schema}.${table.name}`;
      if (table.schema !== template) {
        yield `${name}: under ${clause}, every table must be in one schema, here ${template}. Put a table that tenants share in another boundary.`;
      } else if (kind === "schema" && shared.includes(table)) {
        yield `${name}: each tenant has its own under ${clause}, but another boundary or capability reads it for all.`;
      }
    }
  }
}

/** The template's drift concerns a tenant only in the tables that it reads there. */
export function changesForTenant(
  layouts: Layout[],
  ofTemplate: SchemaChange[],
  ofPlaces: SchemaChange[],
): SchemaChange[] {
  const concernsTenant = (change: SchemaChange): boolean => {
    const layout = layouts.find(({ locked }) => locked.name === change.source);
    const isChanged = ({ schema, name }: Table): boolean =>
      schema === change.schema && name === change.table;
    if (!layout?.locked.tables.some(isChanged)) return true;
    return "change" in change && layout.shared.some(isChanged);
  };
  return [...ofTemplate.filter(concernsTenant), ...ofPlaces];
}

function boundariesOn(contract: Contract, source: string): BoundarySpec[] {
  return allBoundaries(contract).filter((boundary) => boundary.source === source);
}
