import { sql } from "drizzle-orm";
import { functions, joinedBy, type Operations, STANDARD_OPERATIONS } from "./operations.ts";

const PARTS = "year isoyear quarter month week day dow isodow doy hour minute second".split(" ");
const INTERVAL_PARTS = "epoch day hour minute second".split(" ");
const STARTS = "year quarter month week day hour minute".split(" ");

export const POSTGRES_OPERATIONS: Operations = {
  ...STANDARD_OPERATIONS,
  ...functions("greatest least trunc log initcap strpos concat regexp_replace"),
  ...Object.fromEntries([
    ...PARTS.map((part) => [`part_${part}`, partOf(part)]),
    ...INTERVAL_PARTS.map((part) => [`interval_${part}`, partOf(part)]),
    ...["btrim", "ltrim", "rtrim"].map((name) => [`${name}_characters`, `${name}({*})`]),
    ...STARTS.map((unit) => [`start_of_${unit}`, `date_trunc('${unit}', {0})`]),
    ...["year", "month", "day"].map((p) => [`age_in_${p}s`, `extract(${p} from age({0}, {1}))`]),
  ]),
  stored_text: "{0}",
  stored_integer: "{0}",
  given_text: "cast({0} as text)",
  bare_text: "{0}",
  bare_float: (_, word) => sql`${word}`,
  nullable: "{0}",
  unindexed: "{0}",
  select_again: "select",
  nullif_of_time: "nullif({0}, {1})",
  same: "({0} is not distinct from {1})",
  like: "({0} like {1})",
  ilike: "({0} ilike {1})",
  matches: "({0} ~ {1})",
  imatches: "({0} ~* {1})",

  divide: "({0} / nullif({1}, 0))",
  divide_whole: "div({0}, nullif({1}, 0))",
  round_to: "round({0}, {1})",
  trunc_to: "trunc({0}, {1})",
  sqrt_of_decimal: "sqrt({0})",
  ln_of_decimal: "ln({0})",
  log_of_decimal: "log({0})",
  exp_of_decimal: "exp({0})",
  power_of_decimal: "power({0}, {1})",

  float_result: "{0}",
  as_float: "cast({0} as double precision)",
  as_real: "cast({0} as real)",
  as_decimal: "cast({0} as numeric)",
  as_decimal_from_real: "cast({0} as numeric)",
  as_integer: "cast(round({0}) as bigint)",
  as_timestamp: "cast({0} as timestamp)",
  as_time: "cast({0} as time)",
  time_as_timestamp: "(date '2000-01-01' + {0})",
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
  seconds_as_interval: "justify_hours({0} * interval '1 second')",
  age_as_interval: "age({0}, {1})",
  // In a comparison a year has 360 days, and in an epoch 365.25.
  age_in_seconds:
    "cast(extract(epoch from age({0}, {1})) - extract(year from age({0}, {1})) * 453600 as numeric)",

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
  number_to_char: ([number], format) => sql`to_char(${number}, cast(${format} as text))`,
  to_timestamp: ([text], format) =>
    sql`(to_timestamp(${text}, cast(${format} as text)) at time zone 'UTC')`,

  // A series that is too long gets a step of zero, which is an error.
  series_of_numbers: "generate_series({0}, {1}, {2} * cast(abs({1} - {0}) <= {3} as integer))",
  series_of_times:
    "generate_series({0}, {1}, ({2} * interval '1 month' + {3} * interval '1 second') * " +
    "cast(abs(extract(epoch from {1} - {0})) <= {4} as integer))",

  asc_nulls_last: "{0}",
  asc_nulls_first: "{0} nulls first",
  desc_nulls_last: "{0} desc nulls last",
  desc_nulls_first: "{0} desc",
  full_join: "full join",
};

function partOf(part: string): string {
  return `cast(extract(${part} from {0}) as numeric)`;
}
