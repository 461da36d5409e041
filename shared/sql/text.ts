import type { SQL } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";

const speller = new PgDialect();

/** SQL with its parameters, as text by which to compare it. It is never run. */
export function statementText(statement: SQL): string {
  const { sql, params } = speller.sqlToQuery(statement);
  return JSON.stringify([sql, params]);
}
