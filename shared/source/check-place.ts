import { present } from "../base/assert.ts";
import { type Drift, driftIn, findTable, type SchemaChange, typeName } from "../contract/lock.ts";
import type { Model, Resource } from "../contract/model.ts";
import { CATALOG_READ, type Catalog } from "../database/catalog.ts";
import { asRefusal } from "../database/failure.ts";
import type { Source } from "../database/source.ts";
import { ENGINES } from "../engines/reads.ts";
import type { PlaceNames } from "../query/writer/placed-names.ts";
import { readCatalog, withTemplateTypes } from "./catalog.ts";
import { schemaChanges } from "./drift.ts";
import type { Layout } from "./layout.ts";
import { needsOf } from "./needs.ts";
import { inPlace } from "./place.ts";
import { repeatedKeys } from "./repeated-keys.ts";

/* Compares one tenant's place with the lock that was made from the template. */

/** What a credential reaches, in the database's own words. Hosts have aliases, and poolers rename. */
export interface Identity {
  server: string;
  database: string;
  /** Empty where the server reports one account for every credential, as Vitess does. */
  user: string;
}

export interface Comparison {
  names: PlaceNames;
  /** Under the template's names. Drift stops only the calls that use what has changed. */
  changes: SchemaChange[];
  /** Each of these stops every call. */
  problems: string[];
  /** The columns that the contract uses and the credential may not select. */
  denied: string[];
}

export async function identify(source: Source): Promise<Identity> {
  const { identity } = ENGINES[source.engine];
  const { rows } = await source.read(identity, CATALOG_READ).catch(asRefusal);
  const [server, database, user] = present(rows[0], "one row");
  return { server: server ?? "", database: database ?? "", user: user ?? "" };
}

/** One read of the catalog. `schema` is the tenant's own, where it has one. */
export async function comparePlace(
  { contract }: Model,
  layout: Layout,
  source: Source,
  schema: string | undefined,
): Promise<Comparison> {
  const { locked, template, shared } = layout;
  const except = shared
    .filter((table) => table.schema === template && !locked.tables.includes(table))
    .map(({ name }) => name);
  const renamed = template && schema ? { template, own: schema, except } : undefined;
  const catalog = await readCatalog(inPlace(source, { schema: renamed, types: [] }), locked.tables);
  const names = { schema: renamed, types: typesOf(layout, catalog) };

  const denied = needsOf(contract).flatMap(({ source, table, columns }) => {
    const wanted = source === locked.name ? findTable(locked, table) : undefined;
    const unreadable = (wanted && findTable(catalog, wanted)?.unreadable) ?? [];
    return unreadable
      .filter((name) => columns.includes(name))
      .map((name) => `${table.name}.${name}`);
  });
  return {
    names,
    changes: schemaChanges(locked, withTemplateTypes(catalog, names)),
    problems: strayForeignKeys(layout, catalog, names),
    denied: [...new Set(denied)],
  };
}

/** A key that no index shows unique was checked in the template's rows, which are not this tenant's. */
export function repeatedKeysInPlace(
  model: Model,
  { locked }: Layout,
  source: Source,
  { names, changes }: Comparison,
): Promise<string[]> {
  const isAskable = ({ boundary, table, spec }: Resource): boolean => {
    const used = [...spec.primaryKey, ...spec.always.map(({ field }) => field)];
    const stopsIt = (drift: Drift): boolean =>
      drift.schema === table.schema &&
      drift.table === table.name &&
      !drift.writesOnly &&
      (drift.column === undefined || used.includes(drift.column));
    const isPlaced = boundary.spec.perTenant !== undefined && boundary.spec.source === locked.name;
    return isPlaced && !driftIn(changes).some(stopsIt);
  };
  return repeatedKeys(model, () => inPlace(source, names), isAskable);
}

/** `acme.status` stands for `template.status`. Whether its values agree is a matter of drift. */
function typesOf({ locked }: Layout, catalog: Catalog): PlaceNames["types"] {
  const types = new Map<string, string>();
  for (const table of locked.engine === "postgres" ? locked.tables : []) {
    const own = findTable(catalog, table)?.columns;
    for (const was of table.columns) {
      const now = own?.find(({ name }) => name === was.name);
      if (!now || now.native === was.native) continue;
      if (typeName(now) === typeName(was)) types.set(was.native, now.native);
    }
  }
  return [...types];
}

/** A schema that was copied carelessly can keep a foreign key into the one that it was copied from. */
function strayForeignKeys(
  { locked, template }: Layout,
  catalog: Catalog,
  { schema }: PlaceNames,
): string[] {
  if (!schema) return [];
  return locked.tables.flatMap((table) => {
    const own = findTable(catalog, table)?.foreignKeys ?? [];
    const inward = table.foreignKeys
      .filter((key) => key.table.schema === template && findTable(locked, key.table))
      .map(({ columns }) => columns.join(", "));
    return own
      .filter((key) => key.table.schema !== schema.own && inward.includes(key.columns.join(", ")))
      .map(
        ({ columns, table: to }) =>
          `The foreign key (${columns.join(", ")}) of ${table.name} leads out of the tenant's schema, to ${to.schema}.${to.name}.`,
      );
  });
}
