import type { SQL } from "drizzle-orm";
import type { Engine } from "../contract/lock.ts";
import type { Resource } from "../contract/model.ts";
import type { Source } from "../database/source.ts";
import type { Dialect } from "../query/writer/dialect.ts";
import { MYSQL_IDENTITY, MYSQL_TABLE_NAMES } from "./mysql/catalog.ts";
import { mysqlDialect } from "./mysql/dialect.ts";
import { hyperdriveMysql } from "./mysql/hyperdrive.ts";
import { planetScaleSource } from "./mysql/planetscale.ts";
import { POSTGRES_IDENTITY, POSTGRES_TABLE_NAMES } from "./postgres/catalog-query.ts";
import { postgresDialect } from "./postgres/dialect.ts";
import { hyperdrivePostgres } from "./postgres/hyperdrive.ts";
import { neonSource } from "./postgres/neon.ts";

interface ReadEngine {
  dialect: Dialect;
  /** Selects the server, the database and the user that a credential reaches. */
  identity: SQL;
  /** Selects each readable schema in order, its tables as a JSON list, and the default schema. */
  tableNames: SQL;
  overHttp(url: URL): Source;
  overHyperdrive(url: URL): Source;
}

export const ENGINES: Record<Engine, ReadEngine> = {
  postgres: {
    dialect: postgresDialect,
    identity: POSTGRES_IDENTITY,
    tableNames: POSTGRES_TABLE_NAMES,
    overHttp: neonSource,
    overHyperdrive: hyperdrivePostgres,
  },
  mysql: {
    dialect: mysqlDialect,
    identity: MYSQL_IDENTITY,
    tableNames: MYSQL_TABLE_NAMES,
    overHttp: planetScaleSource,
    overHyperdrive: hyperdriveMysql,
  },
};

export function dialectOf(resource: Resource): Dialect {
  return ENGINES[resource.boundary.source.engine].dialect;
}
