import { type SQL, sql } from "drizzle-orm";
import { assert } from "../../base/assert.ts";
import type { ValueType } from "../../base/value.ts";
import type { Typed } from "../../plan/literal.ts";
import type { Literal } from "../../plan/query.ts";
import type { Operations } from "./operations.ts";

/**
 * All that differs between engines in a read. Inside a statement, a timestamp is a wall-clock time
 * with no zone: UTC's, unless it has been through `toZone`.
 */
export interface Dialect {
  /** What steps compute with. */
  operations: Operations;
  /** The same rows as these tables, in a form that is safe under several windows. */
  windowInput(tables: SQL): SQL;
  /** A statement as text, with placeholders for its parameters. */
  print(statement: SQL): string;
  /** A value that has passed `literalFor`, in a form that compares exactly with such a column. */
  literal(value: Literal, typed: Typed): SQL;
  /** Any value as the text that an answer shows for it. */
  text(value: SQL): SQL;
  /** Text in a form that equals only the very same characters, whatever its collation. */
  exactText(value: SQL): SQL;
  isNull(value: SQL, type: ValueType): SQL;
  /** Tests a LIKE pattern whose escape is `!`, ignoring case and nothing else. */
  like(value: SQL, pattern: string): SQL;
  /** A digest of a secret and a value. */
  hash(key: string, value: SQL): SQL;
  /** A whole number below 2^32 that depends on a secret of 15 hex digits and on these values. */
  fingerprint(key: string, values: SQL[]): SQL;
  /** An aggregate: the text of a JSON object, whose numbered keys are those with a value. */
  objectOf(key: SQL, value: SQL): SQL;
  /** An integer as a decimal, which does not overflow. */
  decimal(value: SQL): SQL;
  /** The same computed number, or an error if a column of a subquery has no room for it. */
  held(value: SQL, type: "integer" | "decimal"): SQL;
  double(value: SQL): SQL;
  /** The square root of a decimal, as a decimal. */
  squareRoot(value: SQL): SQL;
  /** A condition that holds a subquery, which must not become a join: in an outer join's ON, say. */
  unjoined(condition: SQL): SQL;
  sortKey(value: SQL, descending: boolean, nullable: boolean): SQL;

  /** A column that stores an instant, as a timestamp. */
  fromInstant(column: SQL): SQL;
  fromDate(date: SQL): SQL;
  toZone(utc: SQL, zone: string): SQL;
  /** A time that the zone's clocks show twice, or skip, is read as the later of its two meanings. */
  fromZone(local: SQL, zone: string): SQL;
  /** Exact to the microsecond. */
  secondsBetween(from: SQL, to: SQL): SQL;
  /** `day_of_week` is 1 for Monday. */
  part(part: "hour_of_day" | "day_of_week" | "month_of_year", time: SQL): SQL;
  /** The UTC time at which the hour of `local` began. */
  hourStart(utc: SQL, local: SQL): SQL;
  /** A date. */
  daysBefore(time: SQL, days: SQL): SQL;
  /** The first day of the month that many months back. */
  monthsBefore(time: SQL, months: SQL): SQL;
}

/** A number written into the statement. As a parameter it could be compared as a float, or as text. */
export function numberSql(value: Literal | number): SQL {
  const text = String(value);
  assert(/^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text), "a number that has been checked");
  return sql.raw(text.startsWith("-") ? `(${text})` : text);
}

export function commas(parts: SQL[]): SQL {
  return sql.join(parts, sql`, `);
}
