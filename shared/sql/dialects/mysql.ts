import { type SQL, sql } from "drizzle-orm";
import { MySqlDialect } from "drizzle-orm/mysql-core";
import { isTime } from "../../plan/query.ts";
import { zoneHistory } from "../../plan/zones.ts";
import { commas, type Dialect, numberSql } from "./dialect.ts";
import { ifItFits, MYSQL_OPERATIONS } from "./mysql-operations.ts";
import { fillTemplate } from "./operations.ts";

/** What `to_seconds` gives for 1970-01-01. */
const EPOCH_SECONDS = 62_167_219_200;

const HIGHEST_CHARACTER: Record<string, number> = {
  utf8mb4: 0x10ffff,
  utf8mb3: 0xffff,
  utf8: 0xffff,
  latin1: 0xff,
};

export const mysql: Dialect = {
  operations: MYSQL_OPERATIONS,
  // Where MySQL knows beforehand that there is one row, a second window counts that row twice.
  windowInput: (tables) =>
    sql`${tables} inner join (select 1 as n union all select 2 limit 2) as spare on spare.n + 0 = 1`,
  print: (statement) => new MySqlDialect().sqlToQuery(statement).sql,

  literal(value, { type, native, collation }) {
    const text = String(value);
    switch (type) {
      case "integer":
      case "decimal":
        return numberSql(value);
      case "float": {
        // A FLOAT holding 0.1 is not equal to the double 0.1.
        const number = native?.startsWith("float") ? Math.fround(Number(text)) : Number(text);
        return numberSql((Number.isFinite(number) ? number : Number(text)).toExponential());
      }
      case "boolean":
        return value ? sql`true` : sql`false`;
      case "date":
        return sql`cast(${text} as date)`;
      case "timestamp":
        return sql`cast(${text.replace("T", " ").replace("Z", "")} as datetime(6))`;
      case "binary":
        return sql.raw(`x'${Buffer.from(text, "base64").toString("hex")}'`);
      default:
        return textSql(text, collation);
    }
  },

  text: unicode,
  exactText: (value) => sql`cast(${unicode(value)} as binary)`,
  // In a WHERE, IS NULL is also true of the date 0000-00-00.
  isNull: (value, type) => (isTime(type) ? sql`(${value} <=> null)` : sql`${value} is null`),
  like: (value, pattern) =>
    sql`lower(${unicode(value)}) collate utf8mb4_bin like lower(${unicode(sql`${pattern}`)}) escape '!'`,
  hash: (key, value) => sql`sha2(concat(${key}, hex(concat(${value}))), 256)`,
  fingerprint(key, values) {
    const parts = [sql`${key}`, ...values].map((value) => sql`cast(${value} as binary)`);
    return sql`cast(conv(left(sha2(concat_ws('|', ${commas(parts)}), 256), 8), 16, 10) as signed)`;
  },
  // GROUP_CONCAT would cut its text short without an error.
  objectOf: (key, value) => sql`json_objectagg(if(${value} is null, 'none', ${key}), ${value})`,
  decimal: (value) => sql`cast(${value} as decimal(65, 0))`,
  held: (value, type) => fillTemplate(ifItFits(type, "{0}"), [value]),
  double: (value) => sql`(${value} + 0e0)`,

  squareRoot(value) {
    // `sqrt` gives a double. One step of Newton's method doubles its digits.
    const guess = sql`cast(sqrt(${value}) as decimal(65, 20))`;
    return sql`coalesce((${guess} + ${value} / nullif(${guess}, 0)) / 2, ${guess})`;
  },

  // A bare EXISTS becomes a nested join, which rules out a hash join: with stale statistics, the
  // table would then be scanned once for every outer row. Inside a function it stays a key lookup.
  unjoined: (condition) => sql`coalesce(${condition}, false)`,

  sortKey(value, descending, nullable) {
    if (descending) return sql`${value} desc`;
    return nullable ? sql`${value} is null, ${value}` : value;
  },

  // A source's sessions are in UTC.
  fromInstant: (column) => column,
  fromDate: (date) => sql`cast(${date} as datetime)`,

  // CONVERT_TZ gives NULL on a server without zone tables, so the offsets travel in the statement.
  toZone(utc, zone) {
    const { changes, offsets } = zoneHistory(zone);
    return sql`(${utc} + interval ${offsetAt(utc, changes, offsets)} second)`;
  },

  fromZone(local, zone) {
    const { changes, offsets } = zoneHistory(zone);
    const localChanges = changes.map((change, index) => change + (offsets[index + 1] ?? 0));
    return sql`(${local} - interval ${offsetAt(local, localChanges, offsets)} second)`;
  },

  secondsBetween: (from, to) => sql`(timestampdiff(microsecond, ${from}, ${to}) * 0.000001)`,

  part(part, time) {
    if (part === "day_of_week") return sql`(weekday(${time}) + 1)`;
    return part === "hour_of_day" ? sql`hour(${time})` : sql`nullif(month(${time}), 0)`;
  },

  hourStart: (utc, local) =>
    sql`cast(${utc} - interval date_format(${local}, '%i:%s.%f') minute_microsecond as datetime)`,
  daysBefore: (time, days) => sql`(cast(${time} as date) - interval (${days}) day)`,
  monthsBefore: (time, months) =>
    sql`(cast(date_format(${time}, '%Y-%m-01') as date) - interval (${months}) month)`,
};

/** Text that a column's character set lacks is an error, unless the text brings its own collation. */
function textSql(text: string, collation = "utf8mb4"): SQL {
  const [charset = ""] = collation.split("_");
  const highest = HIGHEST_CHARACTER[charset] ?? 0x7f;
  if ([...text].every((letter) => Number(letter.codePointAt(0)) <= highest)) return sql`${text}`;
  const wide = collation.endsWith("_ci") ? "utf8mb4_0900_as_ci" : "utf8mb4_bin";
  return sql`${unicode(sql`${text}`)} collate ${sql.raw(wide)}`;
}

function unicode(value: SQL): SQL {
  return sql`convert(${value} using utf8mb4)`;
}

/** INTERVAL() finds a time's place among the changes by binary search. */
function offsetAt(time: SQL, changes: number[], offsets: number[]): SQL {
  if (changes.length === 0) return numberSql(offsets[0] ?? 0);
  const edges = sql.raw(changes.map((change) => change + EPOCH_SECONDS).join(","));
  const place = sql`interval(to_seconds(${time}), ${edges}) + 1`;
  return sql`cast(elt(${place}, ${sql.raw(offsets.join(","))}) as signed)`;
}
