import type { Engine } from "../contract/lock.ts";
import type { Resource } from "../contract/model.ts";
import type { Dialect } from "../query/writer/dialect.ts";
import { mysqlDialect } from "./mysql/dialect.ts";
import { postgresDialect } from "./postgres/dialect.ts";

const DIALECTS: Record<Engine, Dialect> = { postgres: postgresDialect, mysql: mysqlDialect };

export function dialectOf(resource: Resource): Dialect {
  return DIALECTS[resource.boundary.source.engine];
}
