import { sql } from "drizzle-orm";
import { functions, joinedBy, type Operations, STANDARD_OPERATIONS } from "./operations.ts";

const PARTS = "year isoyear quarter month week day dow isodow doy hour minute".split(" ");
const STARTS = "year quarter month week day hour minute".split(" ");

export const POSTGRES_OPERATIONS: Operations = {
  ...STANDARD_OPERATIONS,
  ...functions("greatest least trunc initcap strpos concat"),
  ...Object.fromEntries([
    ...PARTS.map((part) => [`part_${part}`, `cast(extract(${part} from {0}) as numeric)`]),
    ...STARTS.map((unit) => [`start_of_${unit}`, `date_trunc('${unit}', {0})`]),
    ...["year", "month", "day"].map((p) => [`age_in_${p}s`, `extract(${p} from age({0}, {1}))`]),
  ]),
  stored_text: "{0}",
  given_text: "cast({0} as text)",
  bare_text: "{0}",
  bare_float: (_, word) => sql`${word}`,
  same: "({0} is not distinct from {1})",
  like: "({0} like {1})",
  ilike: "({0} ilike {1})",

  divide: "({0} / nullif({1}, 0))",
  divide_whole: "div({0}, nullif({1}, 0))",
  round_to: "round({0}, {1})",
  trunc_to: "trunc({0}, {1})",
  sqrt_of_decimal: "sqrt({0})",
  ln_of_decimal: "ln({0})",
  exp_of_decimal: "exp({0})",
  power_of_decimal: "power({0}, {1})",

  float_result: "{0}",
  as_float: "cast({0} as double precision)",
  as_decimal: "cast({0} as numeric)",
  as_integer: "cast(round({0}) as bigint)",
  as_timestamp: "cast({0} as timestamp)",
  as_text: "cast({0} as text)",
  as_text_from_whole: "cast({0} as text)",
  as_text_from_decimal: "cast({0} as text)",
  as_text_from_timestamp: "cast({0} as text)",
  text_as_int: "cast({0} as integer)",
  text_as_bigint: "cast({0} as bigint)",
  text_as_decimal: "cast({0} as numeric)",
  text_as_float: "cast({0} as double precision)",
  text_as_date: "cast({0} as date)",
  text_as_timestamp: "cast({0} as timestamp)",
  interval_as_text: "cast(justify_hours({0} * interval '1 second') as text)",

  left: "left({0}, cast({1} as integer))",
  right: "right({0}, cast({1} as integer))",
  substring: "substr({0}, cast({1} as integer), cast({2} as integer))",
  substring_from: "substr({0}, cast({1} as integer))",
  split_part: "split_part({0}, {1}, cast({2} as integer))",
  append: joinedBy("||"),

  add_days: "({0} + cast({1} as integer))",
  add_months: "({0} + {1} * interval '1 month')",
  add_seconds: "({0} + {1} * interval '1 second')",
  days_between: "({1} - {0})",
  make_date: "make_date(cast({0} as integer), cast({1} as integer), cast({2} as integer))",
  to_char: ([time], format) => sql`to_char(${time}, cast(${format} as text))`,
  to_date: ([text], format) => sql`to_date(${text}, cast(${format} as text))`,

  asc_nulls_last: "{0}",
  asc_nulls_first: "{0} nulls first",
  desc_nulls_last: "{0} desc nulls last",
  desc_nulls_first: "{0} desc",
  full_join: "full join",
};
