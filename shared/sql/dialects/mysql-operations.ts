import { type SQL, sql } from "drizzle-orm";
import {
  fillTemplate,
  type Operation,
  type Operations,
  STANDARD_OPERATIONS,
} from "./operations.ts";

/** Text that equals only the very same characters, and sorts by their code points. */
const EXACT = "(convert({0} using utf8mb4) collate utf8mb4_0900_bin)";

const FORMATS = new Map(
  Object.entries({ YYYY: "%Y", YY: "%y", MM: "%m", Mon: "%b", DD: "%d", Dy: "%a" }).concat(
    Object.entries({ HH24: "%H", HH12: "%h", MI: "%i", SS: "%s", AM: "%p" }),
  ),
);

export const MYSQL_OPERATIONS: Operations = {
  ...STANDARD_OPERATIONS,
  stored_text: EXACT,
  // Beside a bare YEAR, 24 would mean 2024.
  stored_integer: ([value], native) => (native.startsWith("year") ? sql`(${value} + 0)` : value),
  given_text: EXACT,
  bare_text: EXACT,
  // If one side of INTERSECT or EXCEPT cannot be NULL, a NULL of the other is read as some value.
  nullable: "(case when true then {0} end)",
  unindexed: "coalesce({0})",
  // A hash join over another can keep a row of its last run, so this joins in nested loops.
  select_again: "select /*+ NO_BNL() */",
  // Its own `nullif` gives a time as text, which beside a date it would cut to a day.
  nullif_of_time: "(case when {0} = {1} then null else {0} end)",
  same: "({0} <=> {1})",
  like: "({0} like {1} escape x'5c')",
  ilike: "(lower({0}) like lower({1}) escape x'5c')",
  greatest: skippingNulls("greatest"),
  least: skippingNulls("least"),

  // A quotient takes its decimals from the dividend, so that is given more. MySQL then cuts it
  // off, where Postgres rounds it, and 5 / 3.0 * 3 would fall short of 5.
  divide: `round({0} * 1.${"0".repeat(30)} / nullif({1}, 0), 30)`,
  divide_whole: "({0} div nullif({1}, 0))",
  log: "log10({0})",
  trunc: "truncate({0}, 0)",
  round_to: "round({0}, {1})",
  trunc_to: "truncate({0}, {1})",

  // Adding zero turns -0 into 0, which EXCEPT and INTERSECT would hold to be different.
  float_result: "({0} + 0e0)",
  as_float: "({0} + 0e0)",
  as_decimal: toSignificantDigits(15),
  as_decimal_from_real: toSignificantDigits(6),
  as_integer: ifItFits("integer", "cast(round({0}) as decimal(65, 0))"),
  as_timestamp: "cast({0} as datetime(6))",
  as_text: EXACT,
  as_text_from_whole: EXACT,

  strpos: "locate({1}, {0})",
  left: "left({0}, if({1} < 0, char_length({0}) + {1}, {1}))",
  right: "right({0}, if({1} < 0, char_length({0}) + {1}, {1}))",
  substring: "substring({0}, greatest({1}, 1), {2} + least({1}, 1) - 1)",
  substring_from: "substring({0}, greatest({1}, 1))",
  append: "concat({*})",
  concat: "concat_ws('', {*})",

  add_days: "({0} + interval ({1}) day)",
  add_months: "({0} + interval ({1}) month)",
  add_seconds: "({0} + interval round({1} * 1000000) microsecond)",
  days_between: "datediff({1}, {0})",
  age_in_years: "timestampdiff(year, {1}, {0})",
  part_year: "year({0})",
  part_isoyear: "(yearweek({0}, 3) div 100)",
  part_quarter: "quarter({0})",
  part_month: "month({0})",
  part_week: "week({0}, 3)",
  part_day: "dayofmonth({0})",
  part_dow: "(dayofweek({0}) - 1)",
  part_isodow: "(weekday({0}) + 1)",
  part_doy: "dayofyear({0})",
  part_hour: "hour({0})",
  part_minute: "minute({0})",
  part_second: "(second({0}) + microsecond({0}) * 0.000001)",
  start_of_year: startOf("%Y-01-01"),
  start_of_quarter: `(${startOf("%Y-01-01")} + interval (quarter({0}) - 1) quarter)`,
  start_of_month: startOf("%Y-%m-01"),
  start_of_week: `(${startOf("%Y-%m-%d")} - interval weekday({0}) day)`,
  start_of_day: startOf("%Y-%m-%d"),
  start_of_hour: startOf("%Y-%m-%d %H:00:00"),
  start_of_minute: startOf("%Y-%m-%d %H:%i:00"),
  to_char([time], format) {
    const parts = format.split(/([-/:., ]+)/).filter((part) => part !== "");
    const spelled = parts.map((part) => (/^\W+$/.test(part) ? part : FORMATS.get(part)));
    if (spelled.includes(undefined)) return undefined;
    return fillTemplate(EXACT, [sql`date_format(${time}, ${spelled.join("")})`]);
  },

  asc_nulls_last: "{0} is null, {0}",
  asc_nulls_first: "{0}",
  desc_nulls_last: "{0} desc",
  desc_nulls_first: "{0} is null desc, {0} desc",
};

/** MySQL would store the largest number that fits, and only warn. `exp(1000)` is an error. */
export function ifItFits(type: "integer" | "decimal", template: string): string {
  const limit = type === "integer" ? "1e65" : "1e35";
  return `if(exp(1000 * (abs({0}) >= ${limit})), ${template}, null)`;
}

/** Postgres drops a float's last digits, so that 28.499999999999996 is 28.5 and rounds up. */
function toSignificantDigits(digits: number): string {
  const decimals = `${digits - 1} - floor(log10(greatest(abs({0}), 1e-30)))`;
  return ifItFits("decimal", `round(cast({0} as decimal(65, 30)), ${decimals})`);
}

function startOf(format: string): string {
  return `cast(date_format({0}, '${format}') as datetime)`;
}

/** MySQL's own gives NULL if any value is. */
function skippingNulls(name: string): Operation {
  return (args): SQL => {
    const values = [...args, ...args.slice(0, 1)].map((arg) =>
      fillTemplate("coalesce({*})", [arg, ...args]),
    );
    return fillTemplate(`${name}({*})`, values);
  };
}
