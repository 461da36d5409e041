import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { refuse } from "../base/errors.ts";
import { quote } from "../base/words.ts";
import type { Column } from "../contract/lock.ts";
import { type Boundary, columnOf, type Link, type Resource } from "../contract/model.ts";
import type { Condition } from "../contract/schema.ts";
import { resolveConditions } from "../plan/comparison.ts";
import { readLiteral } from "../plan/literal.ts";
import type { Literal, TableRef } from "../plan/query.ts";
import { scopeLinks } from "../plan/uses.ts";
import { dialectOf } from "./dialects/index.ts";
import { allOf, columnSql, predicateSql } from "./expression.ts";

/** For a statement that is only shown. It is written as a placeholder that no database accepts. */
export const NOBODY = {} as Scope;

export interface ScopedTable {
  /** `schema.table`, for an INSERT. */
  name: SQL;
  /** `schema.table as alias`. */
  table: SQL;
  /** True of the caller's rows alone. It belongs in the WHERE or ON that goes with `table`. */
  inScope: SQL;
}

/**
 * The only function that names a source table. With the name comes the condition that keeps a
 * statement to the caller's rows: the tenant, the principal and `ALWAYS WHERE`.
 */
export function scopedTable(resource: Resource, scope: Scope, alias: string): ScopedTable {
  const { tenant, principal, always } = resource.spec;
  const conditions = conditionsSql(resource, alias, always);
  if (tenant.mode === "key") {
    conditions.push(ownedSql({ resource, alias }, tenant.column, scope, "tenant"));
  }
  if (principal?.mode === "key") {
    conditions.push(ownedSql({ resource, alias }, principal.column, scope, "principal"));
  }
  for (const [index, link] of scopeLinks(resource).entries()) {
    const ownerAlias = `${alias}_${index}`;
    const owner = scopedTable(link.to, scope, ownerAlias);
    const isOwner = allOf([linkSql(link, alias, ownerAlias), owner.inScope]);
    conditions.push(sql`exists (select 1 from ${owner.table} where ${isOwner})`);
  }
  const name = sql`${sql.identifier(resource.table.schema)}.${sql.identifier(resource.table.name)}`;
  return { name, table: sql`${name} as ${sql.identifier(alias)}`, inScope: allOf(conditions) };
}

/** A contract's fixed conditions, on the resource's table under `alias`. */
export function conditionsSql(resource: Resource, alias: string, conditions: Condition[]): SQL[] {
  const writer = { dialect: dialectOf(resource) };
  return resolveConditions(conditions, { alias, resource }).map((p) => predicateSql(p, writer));
}

/** True where the row under `fromAlias` points at the row under `toAlias`. */
export function linkSql(link: Link, fromAlias: string, toAlias: string): SQL {
  const { exactText } = dialectOf(link.to);
  const { primaryKey, tenant, principal } = link.to.spec;
  const scopeKeys = [tenant, principal].map((rule) => rule?.mode === "key" && rule.column);
  const conditions = link.spec.columns.flatMap((name, index) => {
    const key = present(primaryKey[index], "a key column for each column of a link");
    const [from, to] = [columnSql(fromAlias, name), columnSql(toAlias, key)];
    const isLoose = columnOf(link.to, key).looseEquality || columnOf(link.from, name).looseEquality;
    // A key that holds the tenant must not let a row of ACME point at a row of acme.
    return isLoose && scopeKeys.includes(key)
      ? [sql`${to} = ${from}`, sql`${exactText(to)} = ${exactText(from)}`]
      : [sql`${to} = ${from}`];
  });
  return allOf(conditions);
}

/**
 * A tenant or a principal as a value of its key column. Only the value's one spelling is taken:
 * if `1`, `01` and `1abc` all reached the same rows, each would have a budget of its own.
 */
export function scopeValue(column: Column, id: string): Literal {
  const isUuidBytes = column.type === "binary" && column.maxLength === 16;
  const value = readLiteral(
    id,
    isUuidBytes ? { ...column, type: "text", textKind: "uuid" } : column,
  );
  const isWhole = column.type !== "integer" || /^-?\d+$/.test(id);
  if (value === undefined || String(value) !== id || !isWhole) {
    refuse(
      "NOT_ALLOWED",
      `The token's id ${quote(id)} is not a key of this data.`,
      "Use a token that spells the id as the database does: a plain number, or a lower-case UUID.",
    );
  }
  return isUuidBytes ? Buffer.from(id.replaceAll("-", ""), "hex").toString("base64") : value;
}

/** Refuses a tenant that one of the boundary's keys does not spell so, whatever a plan reads. */
export function checkScope(boundary: Boundary, scope: Scope): void {
  for (const resource of boundary.resources.values()) {
    const { tenant } = resource.spec;
    if (tenant.mode === "key") scopeValue(columnOf(resource, tenant.column), scope.tenant);
  }
}

function ownedSql(
  { resource, alias }: TableRef,
  name: string,
  scope: Scope,
  owner: "tenant" | "principal",
): SQL {
  const dialect = dialectOf(resource);
  const column = columnOf(resource, name);
  const key = columnSql(alias, name);
  const value =
    scope === NOBODY
      ? sql.raw(`:${owner}`)
      : dialect.literal(scopeValue(column, scope[owner]), column);
  if (column.textKind === "other") {
    return sql`${dialect.exactText(dialect.text(key))} = ${dialect.exactText(value)}`;
  }
  // The plain test can use an index, and the exact one then tells acme from ACME.
  const isExact = sql`${dialect.exactText(key)} = ${dialect.exactText(value)}`;
  return column.looseEquality ? allOf([sql`${key} = ${value}`, isExact]) : sql`${key} = ${value}`;
}
