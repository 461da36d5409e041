import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../../auth/scope.ts";
import { isTime, type ValueType } from "../../base/value.ts";
import type { Column } from "../../contract/lock.ts";
import type { Resource } from "../../contract/model.ts";
import type { Condition } from "../../contract/schema.ts";
import { dialectOf as readDialectOf } from "../../engines/dialects.ts";
import { mysqlLiteral } from "../../engines/mysql/dialect.ts";
import { BINARY_TEXT, SHOWN_TEXT } from "../../query/operators/storage.ts";
import { fill } from "../../query/operators/table.ts";
import { conditionSql, scopeSql, storedSql } from "../../query/statement.ts";
import { typeOfColumn } from "../../query/tree/types.ts";
import { tableSql } from "../../query/writer/writer.ts";

export { allOfSql as allOf, columnSql } from "../../query/writer/writer.ts";

export const postgres = {
  text: (value: SQL): SQL => fill(SHOWN_TEXT.postgres, [value]),
  exactText: (value: SQL): SQL => fill(BINARY_TEXT.postgres, [value]),
  isNull: (value: SQL, _: ValueType): SQL => sql`${value} is null`,
};

export const mysql = {
  text: (value: SQL): SQL => fill(SHOWN_TEXT.mysql, [value]),
  exactText: (value: SQL): SQL => fill(BINARY_TEXT.mysql, [value]),
  isNull: (value: SQL, type: ValueType): SQL =>
    isTime(type) ? sql`(${value} <=> null)` : sql`${value} is null`,
  literal(value: string | boolean, column: Column): SQL {
    const type = column.type === "binary" ? "bytes" : typeOfColumn(column);
    return mysqlLiteral(value, { type, storedAs: column, collation: column.collation });
  },
};

export function dialectOf(resource: Resource): typeof postgres {
  return { postgres, mysql }[resource.boundary.source.engine];
}

export function scopedTable(
  resource: Resource,
  scope: Scope,
  alias: string,
): { name: SQL; table: SQL; inScope: SQL } {
  const name = tableSql(resource);
  const inScope = scopeSql(resource, alias, scope, readDialectOf(resource));
  return { name, table: sql`${name} as ${sql.identifier(alias)}`, inScope };
}

export function conditionsSql(resource: Resource, alias: string, conditions: Condition[]): SQL[] {
  return [conditionSql(resource, alias, conditions, readDialectOf(resource))];
}

export function shownSql(resource: Resource, alias: string, name: string): SQL {
  return storedSql(resource, alias, name, readDialectOf(resource));
}
