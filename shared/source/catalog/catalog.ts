import { Refused } from "../../base/errors.ts";
import type { SourceLock, Table } from "../../contract/lock.ts";
import type { TableName } from "../../contract/schema.ts";
import { refusalFor } from "../failure.ts";
import { type Source, SourceError } from "../source.ts";
import { readMysqlCatalog } from "./mysql.ts";
import { readPostgresCatalog } from "./postgres.ts";

export interface CatalogTable extends Table {
  /** The columns that the credential sees in the catalog but may not select. */
  unreadable: string[];
  /** Every column that comes first in some index. */
  indexed: string[];
  /** What the schema's authors wrote, or "". */
  comment: string;
  columnComments: Map<string, string>;
  /** The values that a `CHECK (column IN (...))` allows. Only Postgres shows a reader those. */
  allowedValues: Map<string, string[]>;
}

/** What one credential can learn of a database without reading a row. */
export interface Catalog extends Omit<SourceLock, "name"> {
  tables: CatalogTable[];
  /** Why Ambit cannot use this server, in sentences. */
  unsupported: string[];
}

const READERS = { postgres: readPostgresCatalog, mysql: readMysqlCatalog };

/**
 * Reads the wanted tables, or else all that the credential can read, partitions aside. A wanted
 * table that does not exist is left out. The number of requests does not grow with the tables.
 */
export async function readCatalog(source: Source, wanted?: TableName[]): Promise<Catalog> {
  try {
    return await READERS[source.engine](source, wanted);
  } catch (error) {
    throw error instanceof SourceError ? new Refused(refusalFor(error)) : error;
  }
}

export function catalogTable(catalog: Catalog, wanted: TableName): CatalogTable | undefined {
  const schema = wanted.schema ?? catalog.defaultSchema;
  return catalog.tables.find((table) => table.name === wanted.name && table.schema === schema);
}
