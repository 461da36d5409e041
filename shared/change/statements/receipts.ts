import { type SQL, sql } from "drizzle-orm";
import type { Engine } from "../../contract/lock.ts";
import { WRITE_DIALECTS, writeDialectOf } from "../../engines/writes.ts";
import { numberSql } from "../../query/operators/table.ts";
import { rowVersionsSql } from "./commit.ts";
import type { ScopedChange } from "./rows.ts";

export const RECEIPT_FORMAT = 1;

/** It shares the change's transaction, and its primary key makes a second commit fail. */
export function insertReceiptSql(scoped: ScopedChange, id: string, digest: string): SQL {
  const { write, scope, change } = scoped;
  const { table, now } = writeDialectOf(write.resource).receipts;
  return sql`insert into ${table}
    (proposal_id, format, tenant, capability, digest, rows_affected, row_versions, applied_at)
    values (${id}, ${numberSql(RECEIPT_FORMAT)}, ${scope.tenant}, ${write.spec.name}, ${digest},
      ${numberSql(change.rows.length)}, ${rowVersionsSql(scoped)}, ${now})`;
}

export function selectReceiptSql(engine: Engine, id: string): SQL {
  const { table } = WRITE_DIALECTS[engine].receipts;
  return sql`select row_versions, applied_at from ${table} where proposal_id = ${id}`;
}

/** What an owner runs once, so that the write credential needs no right to create anything. */
export function receiptsScript(engine: Engine, writer: string): string {
  const { ddl, grants } = WRITE_DIALECTS[engine].receipts;
  const creations = ddl.map(({ create }) => create.replace(/^create \w+/, "$& if not exists"));
  return [...creations, ...grants(writer)].map((statement) => `${statement};\n`).join("\n");
}
