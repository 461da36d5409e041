import type { Engine } from "../contract/lock.ts";
import type { Resource } from "../contract/model.ts";
import type { WriteDialect } from "../database/write-dialect.ts";
import { mysqlWrites } from "./mysql/writes.ts";
import { postgresWrites } from "./postgres/writes.ts";

/* Apart from reads.ts, so that the MCP Worker holds none of it. */

export const WRITE_DIALECTS: Record<Engine, WriteDialect> = {
  postgres: postgresWrites,
  mysql: mysqlWrites,
};

export function writeDialectOf(resource: Resource): WriteDialect {
  return WRITE_DIALECTS[resource.boundary.source.engine];
}
