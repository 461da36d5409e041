import { refuse } from "../base/errors.ts";
import type { TableName } from "../contract/schema.ts";
import { CATALOG_READ, type Catalog } from "../database/catalog.ts";
import { asRefusal } from "../database/failure.ts";
import { SourceError } from "../database/source.ts";
import { readMysqlCatalog } from "../engines/mysql/catalog.ts";
import { readPostgresCatalog } from "../engines/postgres/catalog.ts";
import type { PlaceNames } from "../query/writer/placed-names.ts";
import type { PlacedSource } from "./place.ts";

const READERS = { postgres: readPostgresCatalog, mysql: readMysqlCatalog };

/**
 * Reads the wanted tables, or else all that the credential can read, partitions aside. A wanted
 * table that does not exist is left out. A tenant's place is asked, and answers, in the template's
 * names. Only foreign keys and declared types are left as the place has them.
 */
export async function readCatalog(source: PlacedSource, wanted?: TableName[]): Promise<Catalog> {
  const { names } = source;
  const { template, own, except = [] } = names?.schema ?? {};
  const renamed = <T extends TableName>(table: T, from?: string, to?: string): T =>
    to && table.schema === from && !except.includes(table.name) ? { ...table, schema: to } : table;
  const asked = wanted?.map((table) => renamed(table, template, own));
  const catalog = await READERS[source.engine](source, asked).catch(explain);
  if (!names) return catalog;
  const tables = catalog.tables.map((table) => renamed(table, own, template));
  return withTemplateTypes({ ...catalog, tables }, names);
}

export function withTemplateTypes(catalog: Catalog, { types }: PlaceNames): Catalog {
  const templates = new Map(types.map(([template, own]) => [own, template]));
  const tables = catalog.tables.map((table) => ({
    ...table,
    columns: table.columns.map((one) => ({
      ...one,
      native: templates.get(one.native) ?? one.native,
    })),
  }));
  return { ...catalog, tables };
}

/** The usual advice for these two failures is about a query's filters, which nobody wrote here. */
function explain(error: unknown): never {
  const failure = error instanceof SourceError ? error.failure : undefined;
  const narrow = "use a database user that may read only the tables that Ambit needs.";
  if (failure === "timeout") {
    refuse(
      "TIMEOUT",
      `The database did not list its tables and columns within ${CATALOG_READ.timeoutMs / 1000} seconds.`,
      `A migration may hold a lock, so try again. If it lasts, ${narrow}`,
    );
  }
  if (failure === "too_large") {
    refuse(
      "TOO_LARGE",
      "The list of the database's tables and columns is too long to read.",
      `To shorten it, ${narrow}`,
    );
  }
  asRefusal(error);
}
