import type { TableName } from "../contract/schema.ts";
import type { Catalog } from "../database/catalog.ts";
import { asRefusal } from "../database/failure.ts";
import type { Source } from "../database/source.ts";
import { readMysqlCatalog } from "../engines/mysql/catalog.ts";
import { readPostgresCatalog } from "../engines/postgres/catalog.ts";

const READERS = { postgres: readPostgresCatalog, mysql: readMysqlCatalog };

/**
 * Reads the wanted tables, or else all that the credential can read, partitions aside. A wanted
 * table that does not exist is left out. The number of requests does not grow with the tables.
 */
export function readCatalog(source: Source, wanted?: TableName[]): Promise<Catalog> {
  return READERS[source.engine](source, wanted).catch(asRefusal);
}
