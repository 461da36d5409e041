import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../../auth/scope.ts";
import { canonicalJson } from "../../base/digest.ts";
import { attemptSync } from "../../base/errors.ts";
import type { Value } from "../../base/value.ts";
import { columnOf, type Resource, scopeLinks } from "../../contract/model.ts";
import type { Selection } from "../../database/write-dialect.ts";
import { dialectOf } from "../../engines/reads.ts";
import { commas } from "../../query/operators/table.ts";
import { conditionSql, visibleSql } from "../../query/statement.ts";
import { readLiteral } from "../../query/tree/literal.ts";
import { allOfSql } from "../../query/writer/writer.ts";
import { type Dependency, type RowChange, valueIn, writtenColumns } from "../change-set.ts";
import { type WrittenLink, writtenLinks } from "../links.ts";
import { keyColumnOf, keysGiven, referencesOf } from "../references.ts";
import { storedValue } from "../stored-value.ts";
import { dependencyNamed, unfiltered } from "../write.ts";
import { grantsOver, staysCoveredSql } from "./grants.ts";
import { anyOf, holdsSql, ROW, type ScopedChange, scopedTable } from "./rows.ts";

/** Something that must be true of the source for the change to go ahead. */
export type Check = { holds: SQL } & (
  | { about: "row" | "grant"; index: number }
  | { about: "link"; link: WrittenLink; rows: number[] }
  | { about: "dependency"; capability: string }
  | { about: "reference"; name: string; value: string }
);

/** What the commit will insist on, asked in advance. Both are built from the same selections. */
export function checksOf(scoped: ScopedChange): Check[] {
  const { operation, rows, dependencies } = scoped.change;
  const rowChecks = rows.map((row, index): Check => {
    const holds =
      operation === "insert"
        ? sql`not ${exists(rowsByKey(scoped, [row]))}`
        : exists(unchangedRows(scoped, [row]));
    return { about: "row", index, holds };
  });
  const dependencyChecks = dependencies.map(
    (dependency): Check => ({
      about: "dependency",
      capability: dependency.capability,
      holds: exists(dependedRow(scoped, dependency)),
    }),
  );
  return [
    ...rowChecks,
    ...linkChecks(scoped),
    ...referenceChecks(scoped),
    ...dependencyChecks,
    ...grantChecks(scoped),
  ];
}

export function grantChecks(scoped: ScopedChange): Check[] {
  const grants = grantsOver(scoped);
  return scoped.change.rows.flatMap((row, index): Check[] =>
    grants ? [{ about: "grant", index, holds: staysCoveredSql(scoped, grants, row) }] : [],
  );
}

/** One row with a column for each check: 1 if it holds. */
export function probeSql(checks: Pick<Check, "holds">[]): SQL {
  const columns = checks.map(
    ({ holds }, index) => sql`case when ${holds} then 1 else 0 end as ${sql.raw(`c${index}`)}`,
  );
  return sql`select ${commas(columns)}`;
}

/** The rows to change, as long as each is as it was proposed and the capability still selects it. */
export function unchangedRows(scoped: ScopedChange, rows: RowChange[]): Selection {
  const { write, scope, change } = scoped;
  const { resource, body } = write;
  // The first change may itself have taken a row out of the selection, as a soft delete does.
  const patched = change.operation === "delete" ? undefined : writtenColumns(change);
  const visible = change.reversal ? unfiltered(resource, patched) : resource;
  const selected = conditionSql(
    resource,
    ROW,
    change.reversal ? [] : body.where,
    dialectOf(resource),
  );
  const each = rows.map(({ key, guard, before }) => holdsSql(resource, before, guard, key));
  return select(visible, scope, allOfSql([selected, anyOf(each)]));
}

/** The rows with these keys, whatever they hold now, or those of them that pass a test. */
export function rowsByKey(
  { write, scope }: ScopedChange,
  rows: RowChange[],
  test?: (row: RowChange) => SQL,
): Selection {
  const keys = rows.map((row) =>
    allOfSql([holdsSql(write.resource, row.key), ...(test ? [test(row)] : [])]),
  );
  return select(unfiltered(write.resource), scope, anyOf(keys));
}

export function dependedRow({ write, scope }: ScopedChange, dependency: Dependency): Selection {
  const { resource } = dependencyNamed(write, dependency.capability);
  const seen = visibleSql(resource, ROW, [], scope, dialectOf(resource));
  return select(
    resource,
    scope,
    allOfSql([holdsSql(resource, dependency.guard, dependency.key), ...seen]),
  );
}

export function linkChecks(scoped: ScopedChange): Check[] {
  const { write, change } = scoped;
  return writtenLinks(write, writtenColumns(change)).flatMap((link) => {
    const pointed = new Map<string, { values: (Value | undefined)[]; rows: number[] }>();
    for (const [index, { key, guard, after }] of change.rows.entries()) {
      if (link.columns.every((column) => valueIn(after, column) === undefined)) continue;
      const values = link.columns.map((column) => valueIn({ ...key, ...guard, ...after }, column));
      const id = canonicalJson(values);
      pointed.set(id, { values, rows: [...(pointed.get(id)?.rows ?? []), index] });
    }
    return [...pointed.values()].flatMap(({ values, rows }): Check[] => {
      const holds = pointsIntoScope(scoped, link, values);
      return holds ? [{ about: "link", link, rows, holds }] : [];
    });
  });
}

function referenceChecks({ write, scope, change }: ScopedChange): Check[] {
  return referencesOf(write).flatMap((reference) => {
    const { name, target } = reference;
    const column = keyColumnOf(reference);
    return keysGiven(change, reference).map((value): Check => {
      // A value that the column cannot hold, such as 1.5 in an integer, names no row.
      const key = attemptSync(() => storedValue(value, target, column));
      if (!key.ok) return { about: "reference", name, value, holds: sql`false` };
      const seen = visibleSql(target, ROW, [column], scope, dialectOf(target));
      const isRow = allOfSql([holdsSql(target, { [column]: key.value }), ...seen]);
      return { about: "reference", name, value, holds: exists(select(target, scope, isRow)) };
    });
  });
}

function exists({ table, where }: Selection): SQL {
  return sql`exists (select 1 from ${table} where ${where})`;
}

/** Undefined if there is nothing to check. A part that is `undefined` is left to its default. */
function pointsIntoScope(
  { write, scope, change }: ScopedChange,
  { columns, target, targetColumns }: WrittenLink,
  values: (Value | undefined)[],
): SQL | undefined {
  if (!target) return change.reversal ? undefined : sql`false`;
  const isNull = (name: string, index: number): boolean =>
    values[index] === null ||
    (values[index] === undefined && !columnOf(write.resource, name).hasDefault);
  const givesScope = scopeLinks(write.resource).some(
    ({ spec }) => canonicalJson(spec.columns) === canonicalJson(columns),
  );
  if (columns.some(isNull)) return givesScope ? sql`false` : undefined;

  const key = targetColumns.flatMap((name, index): [string, Value][] => {
    const value = values[index];
    const literal = readLiteral(String(value), columnOf(target, name));
    return value === undefined || literal === undefined ? [] : [[name, literal]];
  });
  if (key.length < targetColumns.length) return sql`false`;
  const visible = change.reversal ? unfiltered(target) : target;
  const seen = change.reversal ? [] : visibleSql(target, ROW, [], scope, dialectOf(target));
  return exists(
    select(visible, scope, allOfSql([holdsSql(target, Object.fromEntries(key)), ...seen])),
  );
}

function select(resource: Resource, scope: Scope, condition: SQL): Selection {
  const { table, inScope } = scopedTable(resource, scope);
  return { table, where: allOfSql([inScope, condition]) };
}
