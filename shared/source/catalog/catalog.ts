import type { SourceLock, Table, WriteEffects } from "../../contract/lock.ts";
import type { TableName } from "../../contract/schema.ts";
import { asRefusal } from "../failure.ts";
import type { Source } from "../source.ts";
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
  /** On Postgres, each column's type as SQL, a domain by its own name, if the reader may name it. */
  declaredTypes: Map<string, string>;
  effects: WriteEffects;
}

/** What one credential can learn of a database without reading a row. */
export interface Catalog extends Omit<SourceLock, "name" | "tables"> {
  tables: CatalogTable[];
  /** Why Ambit cannot use this server, in sentences. */
  unsupported: string[];
}

const READERS = { postgres: readPostgresCatalog, mysql: readMysqlCatalog };

/**
 * Reads the wanted tables, or else all that the credential can read, partitions aside. A wanted
 * table that does not exist is left out. The number of requests does not grow with the tables.
 */
export function readCatalog(source: Source, wanted?: TableName[]): Promise<Catalog> {
  return READERS[source.engine](source, wanted).catch(asRefusal);
}
