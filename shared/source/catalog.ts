import { refuse } from "../base/errors.ts";
import type { TableName } from "../contract/schema.ts";
import { CATALOG_READ, type Catalog } from "../database/catalog.ts";
import { asRefusal } from "../database/failure.ts";
import { type Source, SourceError } from "../database/source.ts";
import { readMysqlCatalog } from "../engines/mysql/catalog.ts";
import { readPostgresCatalog } from "../engines/postgres/catalog.ts";

const READERS = { postgres: readPostgresCatalog, mysql: readMysqlCatalog };

/**
 * Reads the wanted tables, or else all that the credential can read, partitions aside. A wanted
 * table that does not exist is left out.
 */
export function readCatalog(source: Source, wanted?: TableName[]): Promise<Catalog> {
  return READERS[source.engine](source, wanted).catch(explain);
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
