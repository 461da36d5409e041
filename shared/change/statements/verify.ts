import Big from "big.js";
import { type SQL, sql } from "drizzle-orm";
import type { Value } from "../../base/value.ts";
import { scopeKeys } from "../../contract/implied.ts";
import { scopeLinks } from "../../contract/model.ts";
import type { ProposalPart } from "../../contract/schema.ts";
import { writeDialectOf } from "../../engines/writes.ts";
import { binaryTextSql, shownTextSql } from "../../query/operators/storage.ts";
import { numberSql } from "../../query/operators/table.ts";
import { allOfSql, columnSql } from "../../query/writer/writer.ts";
import { amountOf } from "../amounts.ts";
import { nextStates } from "../bounds.ts";
import { type RowChange, valueIn, writtenColumns } from "../change-set.ts";
import { type Advancer, advancingGuard, mayHaveUpdateTriggers } from "../guard.ts";
import type { LiveTable } from "../reach.ts";
import { storedValue } from "../stored-value.ts";
import { columnInWords, visibilityOf } from "../terms.ts";
import { isAdjustable, versionColumn } from "../write.ts";
import { rowsByKey } from "./checks.ts";
import { grantsOver, isCoveredSql } from "./grants.ts";
import type { ScopedChange } from "./rows.ts";
import { anyOf, holdsSql, ROW, valueSql } from "./rows.ts";

/*
 * A trigger or a rule can store another value than the approved one, move the row, or skip it. So
 * a commit reads its rows back after all of them have run, and aborts in SQL if they are not right.
 */

/** A change with the circumstances of one try at committing it. */
export interface Commit extends ScopedChange {
  table: LiveTable;
  advancer: Advancer;
  now: Date;
  /** No person approved it, so an adjusted value must still be one that policy approves. */
  byPolicy: boolean;
}

/** Something that must be true of the stored rows. */
export interface Postcondition {
  holds: SQL;
  /** Completes "The database would have …". It quotes no stored value, since the agent reads it. */
  otherwise: string;
  /** A statement that must run before the change. */
  prepare?: SQL;
  isAboutGuard?: true;
}

/** In the order in which they are tested. A delete has none: its table may have no trigger. */
export function postconditionsOf(commit: Commit): Postcondition[] {
  const { change } = commit;
  if (change.operation === "delete") return [];
  const values = writtenColumns(change).flatMap((name) => valueConditions(commit, name));
  const updated =
    change.operation === "update" ? [...cascadeConditions(commit), ...guardConditions(commit)] : [];
  return [
    placeCondition(commit),
    ...values,
    ...totalConditions(commit),
    ...grantConditions(commit),
    ...updated,
  ];
}

/** One statement, whose error names the first condition that does not hold. */
export function verifySql({ write }: ScopedChange, conditions: Postcondition[]): SQL {
  const cases = conditions.map(
    ({ holds }, index) => sql`when (${holds}) is not true then ${sql.raw(`'${checkName(index)}'`)}`,
  );
  const name = sql`case ${sql.join(cases, sql` `)} end`;
  return sql`select ${writeDialectOf(write.resource).raise(name)}`;
}

/** The condition that a `SourceError`'s `constraint` names, if any. */
export function brokenCondition(
  conditions: Postcondition[],
  constraint: string | undefined,
): Postcondition | undefined {
  return conditions.find((_condition, index) => checkName(index) === constraint);
}

/** True while the source holds what an applied change left there. */
export function stillAppliedSql(scoped: ScopedChange): SQL {
  const { write, change } = scoped;
  if (change.operation === "delete") return sql`${countSql(scoped, change.rows)} = 0`;
  const grants = grantsOver(scoped);
  const isSeen = grants ? [isCoveredSql(scoped, grants)] : [];
  return everyRow(scoped, change.rows, ({ after }) =>
    allOfSql([holdsSql(write.resource, after), ...isSeen]),
  );
}

function checkName(index: number): string {
  return `ambit_check_${index}`;
}

/** Only rows in the caller's scope can be read, so the columns that could have moved one are named. */
function placeCondition(commit: Commit): Postcondition {
  const { write, change } = commit;
  const { resource } = write;
  const placing = new Set([
    ...scopeKeys(resource.spec),
    ...scopeLinks(resource).flatMap(({ spec }) => spec.columns),
    ...Object.keys(change.rows[0]?.key ?? {}),
  ]);
  const names = new Set([...placing].map((name) => columnInWords(write, name)));
  const other = change.operation === "insert" ? "skipped the row" : "removed the row";
  return {
    holds: sql`${countSql(commit, change.rows)} >= ${numberSql(change.rows.length)}`,
    otherwise: `changed ${[...names].join(" or ")}, or ${other}`,
  };
}

function grantConditions(commit: Commit): Postcondition[] {
  const grants = grantsOver(commit);
  if (!grants) return [];
  const holds = everyRow(commit, commit.change.rows, () => isCoveredSql(commit, grants));
  return [{ holds, otherwise: "left a row outside the proposer's grants" }];
}

function valueConditions(commit: Commit, name: string): Postcondition[] {
  const { write, change } = commit;
  // To the row that a revert puts back, what its reviewer is not shown is a column like any other.
  const isRestored = change.reversal && change.operation === "insert";
  const mayBeStamped = name === versionColumn(write) || visibilityOf(write, name) === "kept_out";
  if (isRestored && mayBeStamped) return [];

  const rows = change.rows.filter(({ after }) => valueIn(after, name) !== undefined);
  const isApproved = (row: RowChange): SQL =>
    holdsSql(write.resource, { [name]: valueIn(row.after, name) ?? null });
  const shown = columnInWords(write, name);
  if (!isAdjustable(write, name)) {
    const otherwise = `stored another value in ${shown} than the approved one`;
    return [{ holds: everyRow(commit, rows, isApproved), otherwise }];
  }
  const holds = everyRow(commit, rows, (row) =>
    anyOf([isApproved(row), allOfSql(limitsOn(commit, name, row))]),
  );
  return [{ holds, otherwise: `adjusted ${shown} beyond what the capability allows` }];
}

/** All that the contract would have asked of an adjusted value, had the agent proposed it. */
function limitsOn(commit: Commit, name: string, row: RowChange): SQL[] {
  const { write, change } = commit;
  const { resource, body } = write;
  const stored = columnSql(ROW, name);
  const isOneOf = (values: Value[]): SQL =>
    anyOf([sql`false`, ...values.map((value) => holdsSql(resource, { [name]: value }))]);

  const bounds = body.bounds
    .filter(({ column }) => column === name)
    .flatMap(({ min, max }) => [
      // Postgres sorts NaN and Infinity above every minimum.
      sql`${stored} - ${stored} = 0`,
      ...(min === undefined ? [] : [sql`${stored} >= ${numberSql(min)}`]),
      ...(max === undefined ? [] : [sql`${stored} <= ${numberSql(max)}`]),
    ]);
  const moves = body.transitions
    .filter(({ column }) => column === name)
    .map((transition) => isOneOf(change.reversal ? [] : nextStates(write, transition, row)));
  const { values, labels } = resource.spec.fields.find(({ column }) => column === name) ?? {};
  const listed = (labels?.map(({ code }) => code) ?? values)?.map((value) =>
    storedValue(value, resource, name),
  );
  return [
    ...bounds,
    ...moves,
    ...(listed ? [isOneOf(listed)] : []),
    ...policyLimits(commit, name, row),
  ];
}

/** A daily total has been charged the approved amount, so under one the amount may only shrink. */
function policyLimits({ write, byPolicy }: Commit, name: string, row: RowChange): SQL[] {
  const { autoApprove, patches } = write.body;
  if (!byPolicy || autoApprove?.column !== name) return [];
  const patch = patches.find(({ column }) => column === name)?.value;
  const origin = patch?.from === "increment" ? amountOf(valueIn(row.before, name)) : Big(0);
  const sign = patch?.from === "increment" && patch.sign === "-" ? -1 : 1;
  const farthest = autoApprove.dailyLimits.some(({ of }) => of === "total")
    ? amountOf(valueIn(row.after, name))
    : origin.plus(Big(autoApprove.max).times(sign));
  const [least, most] = sign > 0 ? [origin, farthest] : [farthest, origin];
  const range = sql`${numberSql(least.toFixed())} and ${numberSql(most.toFixed())}`;
  return [sql`${columnSql(ROW, name)} between ${range}`];
}

function totalConditions(commit: Commit): Postcondition[] {
  const { write, change } = commit;
  const isAtRisk = ({ column, of }: ProposalPart<"maxTotals">): boolean =>
    !change.reversal && of !== "before" && isAdjustable(write, column);
  return write.body.maxTotals.filter(isAtRisk).map(({ column, of, max }) => {
    const sizes = change.rows.map((row) => {
      const held = valueIn(row.before, column) ?? valueIn(row.guard, column);
      const origin = numberSql(of === "after" ? 0 : amountOf(held).toFixed());
      // As a decimal, an unsigned column of MySQL can be subtracted from without overflowing.
      const stored = sql`coalesce(${columnSql(ROW, column)}, 0) + 0.0`;
      const { table, where } = rowsByKey(commit, [row]);
      return sql`(select abs(${stored} - ${origin}) from ${table} where ${where})`;
    });
    return {
      holds: sql`${sql.join(sizes, sql` + `)} <= ${numberSql(max)}`,
      otherwise: `adjusted ${columnInWords(write, column)} beyond its MAX TOTAL`,
    };
  });
}

/** A trigger or a generated column can set off a cascade from a column that is not patched. */
function cascadeConditions(commit: Commit): Postcondition[] {
  const { write, change, table } = commit;
  const { resource } = write;
  const { remember, recall, jsonArray } = writeDialectOf(resource);
  const { engine } = resource.boundary.source;
  const verified = [
    ...resource.spec.primaryKey,
    ...scopeKeys(resource.spec),
    ...writtenColumns(change).filter((name) => !isAdjustable(write, name)),
  ];
  const atRisk = table.columns.filter(
    ({ name, generated, identity }) =>
      table.effects.cascadingColumns.includes(name) &&
      !verified.includes(name) &&
      ((generated && !identity) || mayHaveUpdateTriggers(table.effects)),
  );
  return atRisk.map(({ name }, slot) => {
    const values = change.rows.map((row) => {
      const { table: from, where } = rowsByKey(commit, [row]);
      return sql`(select ${columnSql(ROW, name)} from ${from} where ${where})`;
    });
    const all = shownTextSql(engine, jsonArray(values));
    return {
      prepare: remember(slot, all),
      holds: sql`${binaryTextSql(engine, all)} = ${binaryTextSql(engine, recall(slot))}`,
      otherwise: `changed ${columnInWords(write, name)}, which a foreign key carries into other rows`,
    };
  });
}

/** A date cannot advance twice in a day, so it is not held to that. */
function guardConditions(commit: Commit): Postcondition[] {
  const { write, change, advancer } = commit;
  const { resource } = write;
  const guard = advancingGuard(write);
  if (!guard || guard.type === "date") return [];
  const { name } = guard;
  const holds = everyRow(commit, change.rows, (row) => {
    const held = valueIn(row.guard, name) ?? null;
    // A clock that stamps whole seconds can step back to a value that the row had a moment ago.
    const mustRise = advancer === "database" && guard.type === "timestamp";
    return mustRise && held !== null
      ? sql`${columnSql(ROW, name)} > ${valueSql(resource, name, held)}`
      : sql`(${holdsSql(resource, { [name]: held })}) is not true`;
  });
  const otherwise = `kept the guard, ${columnInWords(write, name)}, from advancing`;
  return [{ holds, otherwise, isAboutGuard: true }];
}

function everyRow(scoped: ScopedChange, rows: RowChange[], test: (row: RowChange) => SQL): SQL {
  return sql`${countSql(scoped, rows, test)} >= ${numberSql(rows.length)}`;
}

function countSql(scoped: ScopedChange, rows: RowChange[], test?: (row: RowChange) => SQL): SQL {
  const { table, where } = rowsByKey(scoped, rows, test);
  return sql`(select count(*) from ${table} where ${where})`;
}
