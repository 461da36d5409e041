import { sql } from "drizzle-orm";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import { call, fixedText, integer, literal, refuseType, unsupported } from "../tree/build.ts";
import { DAY_SECONDS, readInterval, secondsIn } from "../tree/interval.ts";
import type { Expr } from "../tree/tree.ts";
import { has, NUMBERS, TIMES } from "../tree/types.ts";
import { asDecimal } from "./casts.ts";
import { alike, commonFacts, oneOf, typed, widest } from "./coercion.ts";
import { define, numberSql } from "./table.ts";
import { instantAt, localTime } from "./zones.ts";

// A series that is too long gets a step of zero, which is an error.
const ofNumbers = define({
  name: "series_of_numbers",
  construct: "generate_series",
  postgres: "generate_series({0}, {1}, {2} * cast(abs({1} - {0}) <= {3} as integer))",
});
const ofTimes = define({
  name: "series_of_times",
  construct: "generate_series",
  postgres:
    "generate_series({0}, {1}, {2} * cast(abs(extract(epoch from {1} - {0})) <= {3} as integer))",
});

const anExactNumber = oneOf("an exact number", ...NUMBERS.filter((type) => type !== "float"));

/** Evenly spaced numbers or times, from a first to a last. */
export function seriesOf(args: Expr[], zone: string): { value: Expr; descending: boolean } {
  const ends = alike(args.slice(0, 2), zone);
  const isTime = TIMES.includes(widest(ends));
  const stride = typed(args[2] ?? integer(1), isTime ? "interval" : "int");
  const text = (stride.type === "interval") === isTime ? (fixedText(stride) ?? "") : "";
  const interval = isTime ? readInterval(text) : undefined;
  const size = Number(interval ? secondsIn(interval) : text);
  if (!size || (interval?.months && size !== interval.months * 30 * DAY_SECONDS)) {
    unsupported("That step of a series", "Give a fixed number, or an interval of one unit.");
  }
  const longest = literal("float", `${Math.abs(size) * PLAN_LIMITS.seriesSteps}`);
  const descending = size < 0;
  if (!interval) {
    const parts = [...ends, stride].map((part) => anExactNumber(part, "a series"));
    const { type, digits, decimals } = commonFacts(parts);
    const inputs = [...parts.map(asDecimal), longest];
    return { value: call(ofNumbers, type, inputs, { digits, decimals }), descending };
  }
  // Between two dates Postgres counts in instants, whose months and days go by the zone's clocks.
  const isZoned = widest(ends) !== "timestamp";
  const clocks = interval.months || interval.days || !isZoned ? zone : "UTC";
  const times = ends.map((end) => localTime(isZoned ? instantAt(end, zone) : end, clocks));
  const apart = interval.months ? "month" : interval.days ? "day" : undefined;
  const local = call(ofTimes, "timestamp", [...times, stride, longest], { apart });
  return { value: isZoned ? instantAt(local, clocks) : local, descending };
}

const nthValue = define({
  name: "nth_value_of_list",
  use: "plain",
  fails: false,
  isOneToOne(_, { args: [, ...values] }) {
    const spellings = values.map((value) => (value.kind === "literal" ? looseSpelling(value) : ""));
    return (
      values.every(({ kind }) => kind === "literal") && new Set(spellings).size === values.length
    );
  },
  sql([place, ...values]) {
    const cases = values.map((value, index) => sql`when ${numberSql(index)} then ${value}`);
    return sql`(case ${place} ${sql.join(cases, sql` `)} end)`;
  },
});

/** A key that two literals share if one value could equal both, as with 1 and 1.0. */
function looseSpelling(value: Expr): string {
  const text = fixedText(value) ?? "";
  if (NUMBERS.includes(value.type)) return String(Math.fround(Number(text)));
  const interval = value.type === "interval" && readInterval(text);
  if (interval) return secondsIn(interval).toFixed();
  return text.toLowerCase().replace(/T00:00(:00)?Z?$| +$/i, "");
}

/** One of some values of the same type, by its place from 0. */
export function valueAt(place: Expr, values: Expr[]): Expr {
  const opaque = values.find((value) => !has(value, "equality"));
  if (opaque) refuseType(opaque, "does not fit VALUES");
  const facts = commonFacts(values);
  return call(nthValue, facts.type, [place, ...values], facts);
}
