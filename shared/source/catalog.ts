import { sql } from "drizzle-orm";
import { refuse } from "../base/errors.ts";
import type { TableName } from "../contract/schema.ts";
import { CATALOG_READ, type Catalog } from "../database/catalog.ts";
import { asRefusal } from "../database/failure.ts";
import { type Source, SourceError } from "../database/source.ts";
import { readMysqlCatalog } from "../engines/mysql/catalog.ts";
import { readPostgresCatalog } from "../engines/postgres/catalog.ts";
import { ENGINES } from "../engines/reads.ts";
import type { PlaceNames } from "../query/writer/placed-names.ts";
import type { PlacedSource } from "./place.ts";

const SCHEMAS_PER_PAGE = 1000;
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

export interface TableList extends Pick<Catalog, "engine" | "defaultSchema"> {
  bySchema: Map<string, string[]>;
}

/** Only the names of what the credential can read. With a schema for each tenant, the whole catalog is too much. */
export async function listTables(source: Source): Promise<TableList> {
  const list: TableList = { engine: source.engine, bySchema: new Map(), defaultSchema: "" };
  for (let offset = 0; ; offset += SCHEMAS_PER_PAGE) {
    const page = sql.raw(`limit ${SCHEMAS_PER_PAGE} offset ${offset}`);
    const statement = sql`${ENGINES[source.engine].tableNames} ${page}`;
    const { rows } = await source.read(statement, CATALOG_READ).catch(explain);
    for (const [schema, tables, defaultSchema] of rows) {
      list.bySchema.set(schema ?? "", JSON.parse(tables ?? "[]"));
      list.defaultSchema = defaultSchema ?? "";
    }
    if (rows.length < SCHEMAS_PER_PAGE) return list;
  }
}

export function tablesIn({ bySchema }: TableList, schemas: string[]): TableName[] {
  return [...new Set(schemas)].flatMap((schema) =>
    (bySchema.get(schema) ?? []).map((name) => ({ schema, name })),
  );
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
