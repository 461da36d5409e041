import { type SQL, sql } from "drizzle-orm";
import { canonicalJson } from "../../base/digest.ts";
import { isWithin } from "../../contract/lock.ts";
import { columnOf, type Resource } from "../../contract/model.ts";
import { dialectOf } from "../../engines/reads.ts";
import { writeDialectOf } from "../../engines/writes.ts";
import { commas, numberSql } from "../../query/operators/table.ts";
import { storedSql } from "../../query/statement.ts";
import { allOfSql, columnSql } from "../../query/writer/writer.ts";
import { type RowChange, valueIn, writtenColumns } from "../change-set.ts";
import { advancingGuard, nextGuard } from "../guard.ts";
import { receiptColumns, type Write } from "../write.ts";
import { dependedRow, grantChecks, linkChecks, rowsByKey, unchangedRows } from "./checks.ts";
import type { ScopedChange } from "./rows.ts";
import { holdsSql, ROW, scopedTable, valueSql } from "./rows.ts";
import { type Commit, type Postcondition, verifySql } from "./verify.ts";

/** The statements that make a change, in order. Each guard among them aborts the transaction. */
export function changeSql(scoped: Commit, conditions: Postcondition[]): SQL[] {
  const { write, change } = scoped;
  const { hold, abortUnless, runDeferred } = writeDialectOf(write.resource);
  const verify = conditions.length > 0 ? [...runDeferred, verifySql(scoped, conditions)] : [];
  const dependencies = change.dependencies.map((dependency) =>
    hold({ ...dependedRow(scoped, dependency), count: 1 }),
  );
  const granted = grantChecks(scoped);
  const links = [...linkChecks(scoped), ...granted].map(({ holds }) => holds);
  // A row must not leave the grant between the check and the change.
  const isHeld = granted.length > 0 && change.operation !== "insert";
  return [
    ...dependencies,
    ...(isHeld ? [hold({ ...rowsByKey(scoped, change.rows), count: change.rows.length })] : []),
    ...(links.length > 0 ? [sql`select ${abortUnless(allOfSql(links))}`] : []),
    ...conditions.flatMap(({ prepare }) => prepare ?? []),
    ...(change.operation === "insert"
      ? insertSql(scoped, verify)
      : [...alterSql(scoped), ...verify]),
  ];
}

/** A JSON array with each row's key and version, to be read once the change is made. */
export function rowVersionsSql(scoped: ScopedChange): SQL {
  const { write, change } = scoped;
  const rows = change.operation === "delete" ? [] : change.rows;
  return rowsJsonSql({ ...scoped, change: { ...change, rows } }, receiptColumns(write));
}

/** A JSON array with these columns of each row as text, or with null for a row that is absent. */
export function rowsJsonSql(scoped: ScopedChange, columns: string[]): SQL {
  const { write, change } = scoped;
  const { resource } = write;
  const { jsonArray, jsonObject, wireText } = writeDialectOf(resource);
  const pairs = columns.map((name): [string, SQL] => {
    const shown = storedSql(resource, ROW, name, dialectOf(resource));
    return [name, wireText(shown, columnOf(resource, name))];
  });
  const rows = change.rows.map((row) => {
    const { table, where } = rowsByKey(scoped, [row]);
    return sql`(select ${jsonObject(pairs)} from ${table} where ${where})`;
  });
  return jsonArray(rows);
}

/** The keys must be free before, and afterwards each must name one row in the caller's scope. */
function insertSql(scoped: ScopedChange, verify: SQL[]): SQL[] {
  const { write, scope, change } = scoped;
  const { abortUnless, contestedInsert, overridingIdentity } = writeDialectOf(write.resource);
  const columns = writtenColumns(change);
  const tuples = change.rows.map(({ after }) => {
    const values = columns.map((name) => {
      const value = valueIn(after, name);
      return value === undefined ? sql`default` : valueSql(write.resource, name, value);
    });
    return sql`(${commas(values)})`;
  });
  const { name } = scopedTable(write.resource, scope);
  const names = commas(columns.map((column) => sql`${sql.identifier(column)}`));
  const overriding = change.reversal ? overridingIdentity : sql``;
  const inserted = { ...rowsByKey(scoped, change.rows), count: change.rows.length };
  const counted = (count: number): SQL =>
    sql`select ${abortUnless(sql`count(*) = ${numberSql(count)}`)}
      from ${inserted.table} where ${inserted.where}`;
  const statements = [
    counted(0),
    sql`insert into ${name} (${names}) ${overriding} values ${commas(tuples)}`,
    ...verify,
    counted(inserted.count),
  ];
  const lockName = `ambit ${write.resource.table.name} ${scope.tenant}`;
  return isContested(write) ? contestedInsert(statements, inserted, lockName) : statements;
}

/** Two proposals can carry the same item, and no index would keep both from committing. */
function isContested({ body, resource }: Write): boolean {
  const key = body.dedupKey.map(({ column }) => column);
  return (
    body.operation === "insert" &&
    !body.dedupKey.some(({ value }) => value.from === "proposal_id") &&
    !resource.table.uniqueKeys.some((unique) => isWithin(unique, key))
  );
}

/** One statement for the whole set, since over HTTP each statement can be a request of its own. */
function alterSql(scoped: Commit): SQL[] {
  const { write, change } = scoped;
  const { resource } = write;
  const { table, where } = unchangedRows(scoped, change.rows);
  const count = change.rows.length;
  const { guardedUpdate, guardedDelete } = writeDialectOf(resource);
  if (change.operation === "delete") {
    return guardedDelete({ table, where, count }, resource.boundary.source.version);
  }

  const guard = scoped.advancer === "ambit" ? advancingGuard(write) : undefined;
  const rows = change.rows.map((row) => {
    if (!guard) return row;
    const next = nextGuard(write, guard, valueIn(row.guard, guard.name) ?? null, scoped.now);
    return { ...row, after: { ...row.after, [guard.name]: next } };
  });
  const assignments = writtenColumns({ ...change, rows }).map(
    (name) => sql`${sql.identifier(name)} = ${newValueSql(resource, name, rows)}`,
  );
  const statement = sql`update ${table} set ${commas(assignments)} where ${where}`;
  return guardedUpdate({ statement, table, where, count }, resource.table.kind);
}

function newValueSql(resource: Resource, name: string, rows: RowChange[]): SQL {
  const values = rows.map(({ after }) => valueIn(after, name) ?? null);
  if (new Set(values.map(canonicalJson)).size === 1) {
    return valueSql(resource, name, values[0] ?? null);
  }
  const cases = rows.map(({ key }, index) => {
    const value = valueSql(resource, name, values[index] ?? null);
    return sql`when ${holdsSql(resource, key)} then ${value}`;
  });
  return sql`case ${sql.join(cases, sql` `)} else ${columnSql(ROW, name)} end`;
}
