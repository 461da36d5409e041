import type { Engine } from "../../contract/lock.ts";
import type { Resource } from "../../contract/model.ts";
import type { Dialect } from "./dialect.ts";
import { mysql } from "./mysql.ts";
import { postgres } from "./postgres.ts";

const DIALECTS: Record<Engine, Dialect> = { postgres, mysql };

export function dialectOf(resource: Resource): Dialect {
  return DIALECTS[resource.boundary.source.engine];
}
