import { type SQL, sql } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";
import { commas, type Dialect, numberSql } from "./dialect.ts";
import { POSTGRES_OPERATIONS } from "./postgres-operations.ts";

const PARTS = { hour_of_day: "hour", day_of_week: "isodow", month_of_year: "month" };

export const postgres: Dialect = {
  operations: POSTGRES_OPERATIONS,
  windowInput: (tables) => tables,
  print: (statement) => new PgDialect().sqlToQuery(statement).sql,

  literal(value, { type, zoned, native }) {
    const text = String(value);
    switch (type) {
      case "integer":
      case "decimal":
        return numberSql(value);
      case "float":
        // A `real` holding 0.1 is not equal to the double 0.1.
        return sql`cast(${text} as ${sql.raw(native === "real" ? "real" : "double precision")})`;
      case "boolean":
        return value ? sql`true` : sql`false`;
      case "date":
        return sql`cast(${text} as date)`;
      case "timestamp":
        return sql`cast(${text} as ${sql.raw(zoned ? "timestamptz" : "timestamp")})`;
      case "binary":
        return sql`decode(${text}, 'base64')`;
      default:
        // Left without a type, it takes that of the column that it meets: an enum, a UUID, citext.
        return sql`${text}`;
    }
  },

  // A cast to text is not always what the type shows: it adds a mask to an `inet`.
  text: (value) => sql`(case when num_nonnulls(${value}) = 1 then format('%s', ${value}) end)`,
  exactText,
  isNull: (value) => sql`${value} is null`,

  like(value, pattern) {
    // What `lower` does beyond ASCII depends on the database's locale, so those letters are listed.
    const letters = [...new Set(pattern)].filter((letter) => letter > "\x7f");
    const pairs = letters.flatMap((letter) =>
      caseForms(letter).map((form) => [form, folded(letter)]),
    );
    const [from, to] = [0, 1].map((side) => pairs.map((pair) => pair[side]).join(""));
    const subject = from ? sql`translate(${exactText(value)}, ${from}, ${to})` : exactText(value);
    return sql`lower(${subject}) like ${[...pattern].map(folded).join("")} escape '!'`;
  },

  hash: (key, value) => sql`sha256(convert_to(${key} || cast(${value} as text), 'UTF8'))`,
  fingerprint(key, values) {
    const seed = sql`cast(${BigInt(`0x${key}`).toString()} as bigint)`;
    const text = sql`concat_ws('|', ${commas(values)}) collate "C"`;
    return sql`(hashtextextended(${text}, ${seed}) & 4294967295)`;
  },
  objectOf: (key, value) =>
    sql`json_object_agg(${key}, ${value}) filter (where ${value} is not null)`,
  decimal: (value) => sql`cast(${value} as numeric)`,
  held: (value) => value,
  double: (value) => sql`cast(${value} as double precision)`,
  squareRoot: (value) => sql`sqrt(${value})`,
  unjoined: (condition) => condition,
  sortKey: (value, descending, nullable) =>
    descending ? sql`${value} desc${sql.raw(nullable ? " nulls last" : "")}` : value,

  fromInstant: (column) => sql`(${column} at time zone 'UTC')`,
  fromDate: (date) => sql`cast(${date} as timestamp)`,
  toZone: (utc, zone) => sql`(${utc} at time zone 'UTC' at time zone cast(${zone} as text))`,
  fromZone: (local, zone) => sql`(${local} at time zone cast(${zone} as text) at time zone 'UTC')`,
  secondsBetween: (from, to) => sql`cast(extract(epoch from ${to} - ${from}) as numeric)`,
  part: (part, time) => sql`cast(extract(${sql.raw(PARTS[part])} from ${time}) as integer)`,
  hourStart: (utc, local) => sql`(${utc} - (${local} - date_trunc('hour', ${local})))`,
  daysBefore: (time, days) => sql`(cast(${time} as date) - ${days})`,
  monthsBefore: (time, months) =>
    sql`cast(date_trunc('month', ${time}) - ${months} * interval '1 month' as date)`,
};

function exactText(value: SQL): SQL {
  return sql`(cast(${value} as text) collate "C")`;
}

/** A letter's one-character forms in either case. */
function caseForms(letter: string): string[] {
  const forms = [letter, letter.toUpperCase(), letter.toLowerCase(), folded(letter)];
  return [...new Set(forms)].filter((form) => [...form].length === 1);
}

function folded(letter: string): string {
  const lower = letter.toLowerCase();
  return [...lower].length === 1 ? lower : letter;
}
