import { type SQL, sql } from "drizzle-orm";
import { Temporal } from "temporal-polyfill";
import type { Scope } from "../../auth/scope.ts";
import type { Value } from "../../base/value.ts";
import { columnOf, type Resource } from "../../contract/model.ts";
import { dialectOf } from "../../engines/reads.ts";
import { writeDialectOf } from "../../engines/writes.ts";
import { scopeSql } from "../../query/statement.ts";
import { readLiteral } from "../../query/tree/literal.ts";
import { allOfSql, columnSql, tableSql } from "../../query/writer/writer.ts";
import type { Values } from "../../tools/proposal.ts";
import type { ChangeSet } from "../change-set.ts";
import type { Write } from "../write.ts";

/** A change set, with all that is needed to write SQL for it. */
export interface ScopedChange {
  write: Write;
  scope: Scope;
  change: ChangeSet;
}

/** The alias of the one table that each part of a write speaks of. */
export const ROW = "t";

/** The resource's table under the alias `ROW`, with what keeps a statement to the caller's rows. */
export function scopedTable(
  resource: Resource,
  scope: Scope,
): { name: SQL; table: SQL; inScope: SQL } {
  const name = tableSql(resource);
  const inScope = scopeSql(resource, ROW, scope, dialectOf(resource));
  return { name, table: sql`${name} as ${sql.identifier(ROW)}`, inScope };
}

/** A value of a change set, to be assigned to this column. */
export function valueSql(resource: Resource, name: string, value: Value): SQL {
  if (value === null) return sql`null`;
  return writeDialectOf(resource).value(
    onItsClock(resource, name, value),
    columnOf(resource, name),
  );
}

/** The text that the column would store for a value, if only the database can tell. */
export function parsedSql(
  resource: Resource,
  scope: Scope,
  name: string,
  value: NonNullable<Value>,
  declaredType: string | undefined,
): SQL | undefined {
  const { table } = scopedTable(resource, scope);
  const typedNull = sql`(select ${columnSql(ROW, name)} from ${table} where false)`;
  const column = columnOf(resource, name);
  return writeDialectOf(resource).parsed(value, column, { declaredType, typedNull });
}

/** True of a row that holds exactly these values. */
export function holdsSql(resource: Resource, ...parts: (Values | null)[]): SQL {
  const entries = new Map(parts.flatMap((values) => Object.entries(values ?? {})));
  const conditions = [...entries].map(([name, value]) => {
    const [stored, column] = [columnSql(ROW, name), columnOf(resource, name)];
    if (value === null) return writeDialectOf(resource).isNull(stored);
    return writeDialectOf(resource).same(stored, onItsClock(resource, name, value), column);
  });
  return allOfSql(conditions);
}

export function anyOf(conditions: SQL[]): SQL {
  return sql`(${sql.join(conditions, sql` or `)})`;
}

/** A change set holds times in UTC, as answers do. A `STORED IN` column holds its zone's. */
function onItsClock(
  resource: Resource,
  name: string,
  value: NonNullable<Value>,
): NonNullable<Value> {
  const zone = resource.spec.fields.find(({ column }) => column === name)?.storedIn;
  const column = columnOf(resource, name);
  const isWallClock = zone && column.type === "timestamp" && !column.zoned;
  if (!isWallClock || readLiteral(String(value), column) === undefined) return value;
  return `${Temporal.Instant.from(String(value)).toZonedDateTimeISO(zone).toPlainDateTime()}Z`;
}
