import { type SQL, sql } from "drizzle-orm";
import type { Engine } from "../../contract/lock.ts";
import { call } from "../tree/build.ts";
import type { Expr, Facts, Spelling } from "../tree/tree.ts";
import { isInteger, type Type } from "../tree/types.ts";
import { MYSQL_EXACT_TEXT } from "./storage.ts";
import { define, fill } from "./table.ts";
import { instantAt, localTime } from "./zones.ts";

/*
 * Text as a value of another type. Postgres raises an error for text that spells none, and MySQL
 * reads 'many' as 0, so each type has a pattern that admits only what both read rightly.
 */

const LEAP_YEAR = String.raw`(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)`;
const DAY = String.raw`((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`;
const DATE = String.raw`(?!0000)(\d{4}-${DAY}|${LEAP_YEAR}-02-29)`;
const CLOCK = String.raw`[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,9})?)?`;
const OFFSET = String.raw` ?(Z|UTC|[+-](0\d|1[0-5])(:?[0-5]\d)?)`;
const TIME = `${DATE}(${CLOCK}(${OFFSET})?)?`;
const NUMBER = String.raw`[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?`;
const MAX_LENGTH = 1000;

/** How text that matches `pattern` becomes a value, or NULL if the type has no room for it. */
interface Reader extends Record<Engine, string> {
  pattern: string;
  facts?: Partial<Facts>;
}

const MYSQL_DECIMAL = "(case when abs({0} + 0e0) < 1e35 then cast({0} as decimal(65, 30)) end)";
const MYSQL_CLOCK = "cast(regexp_substr({0}, '^.{10}(.[0-9:.]+)?') as datetime(6))";
/** Such as `-0530`, or `+00`. */
const MYSQL_OFFSET =
  "replace(coalesce(regexp_substr(substring({0}, 11), '[+-].+'), '+00'), ':', '')";
const TRUTH = `(case when lower({0}) in ('true', 't', 'yes', 'y', 'on', '1') then true
  when lower({0}) in ('false', 'f', 'no', 'n', 'off', '0') then false end)`;

function wholeNumber(bits: bigint): Reader {
  const most = 2n ** (bits - 1n) - 1n;
  const checked = (number: string, type: string): string =>
    `(case when ${number} between ${-most - 1n} and ${most} and ${number} = floor(${number})
      then cast(${number} as ${type}) end)`;
  return {
    pattern: NUMBER,
    facts: { digits: `${most}`.length, decimals: 0 },
    postgres: checked("cast({0} as numeric)", "bigint"),
    mysql: checked(MYSQL_DECIMAL, "signed"),
  };
}

const READERS: Partial<Record<Type, Reader>> = {
  int: wholeNumber(32n),
  bigint: wholeNumber(64n),
  decimal: { pattern: NUMBER, postgres: "cast({0} as numeric)", mysql: MYSQL_DECIMAL },
  float: {
    pattern: NUMBER,
    postgres: `(case when abs(cast({0} as numeric)) < 5e-324 then 0
      when abs(cast({0} as numeric)) <= 1.797e308 then cast({0} as double precision) end)`,
    mysql: "(case when abs({0} + 0e0) <= 1.797e308 then {0} + 0e0 end)",
  },
  boolean: { pattern: "[a-zA-Z01]+", postgres: TRUTH, mysql: TRUTH },
  uuid: {
    pattern: "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    postgres: "cast({0} as uuid)",
    mysql: "lower({0})",
  },
  date: { pattern: TIME, postgres: "cast({0} as date)", mysql: "cast(left({0}, 10) as date)" },
  timestamp: { pattern: TIME, postgres: "cast({0} as timestamp)", mysql: MYSQL_CLOCK },
  instant: {
    pattern: TIME,
    postgres: "cast({0} as timestamptz)",
    mysql: `(${MYSQL_CLOCK} - interval concat(left(${MYSQL_OFFSET}, 3), ':',
      rpad(substring(${MYSQL_OFFSET}, 4), 2, '0')) hour_minute)`,
  },
};

export const PARSED_TYPES = Object.keys(READERS) as Type[];

/** Both engines' `\d` takes the digits of other scripts, and MySQL's `$` a last line break. */
function matches(engine: Engine, text: SQL, pattern: string): SQL {
  const whole = `^(${pattern.replaceAll("\\d", "[0-9]")})`;
  return engine === "postgres"
    ? sql`(cast(${text} as text) collate "C" ~ ${`${whole}$`})`
    : sql`regexp_like(${text}, ${`${whole}\\z`}, 'c')`;
}

function read(engine: Engine, given: SQL, type: Type, pattern?: string): SQL | undefined {
  const reader = READERS[type];
  const text = engine === "mysql" ? fill(MYSQL_EXACT_TEXT, [given]) : given;
  return (
    reader &&
    sql`(case when char_length(${text}) > ${sql.raw(`${MAX_LENGTH}`)} then null
      when ${matches(engine, text, pattern ?? reader.pattern)} then ${fill(reader[engine], [text])} end)`
  );
}

function onEachEngine(
  spelling: (engine: Engine, args: [SQL, ...SQL[]], node: Expr) => SQL | undefined,
): Record<Engine, Spelling> {
  const on = (engine: Engine): Spelling => {
    return ([first, ...rest], node) => first && spelling(engine, [first, ...rest], node);
  };
  return { postgres: on("postgres"), mysql: on("mysql") };
}

const parse = define({
  name: "parse",
  use: "plain",
  fails: false,
  ...onEachEngine((engine, [text], { type }) => read(engine, text, type)),
});

const POSTGRES_NAMES: Partial<Record<Type, string>> = {
  ...{ int: "integer", bigint: "bigint", decimal: "numeric", float: "double precision" },
  ...{ boolean: "boolean", uuid: "uuid", date: "date", timestamp: "timestamp" },
};

const fromText = define({
  name: "cast_from_text",
  postgres([text = sql``], { type }) {
    const name = POSTGRES_NAMES[type];
    if (name) return sql`cast(${text} as ${sql.raw(name)})`;
    // Postgres would read any other spelling of an instant in UTC, whatever the boundary's zone.
    const instant = read("postgres", sql`btrim(${text})`, type);
    return sql`coalesce(${instant}, cast('not ISO 8601: ' || ${text} as timestamptz))`;
  },
  // MySQL has no way to raise an error in a query, so `exp(1000)` overflows on purpose.
  mysql([text], node) {
    const pattern = isInteger(node) ? String.raw`[+-]?\d+` : undefined;
    const value = read("mysql", sql`trim(${text})`, node.type, pattern);
    return sql`if(exp(1000 * (${text} is not null and ${value} is null)), ${value}, null)`;
  },
});

/** Its arguments are a text, and its values as a time with an offset and as one without. */
const byOffset = define({
  name: "by_offset",
  use: "plain",
  fails: false,
  ...onEachEngine((engine, [text, zoned, local]) => {
    const hasOffset = matches(engine, text, ` *.{10}${CLOCK}${OFFSET} *`);
    return sql`(case when ${hasOffset} then ${zoned} else ${local} end)`;
  }),
});

/**
 * The value that a text spells. Any other text gives NULL, or with `strict` an error, as a cast
 * does. An instant with no offset is read on the clocks of `zone`.
 */
export function parsed(text: Expr, type: Type, zone: string, mode?: "strict"): Expr {
  const value = call(mode ? fromText : parse, type, [text], READERS[type]?.facts);
  if (type !== "instant" || zone === "UTC") return value;
  return call(byOffset, type, [text, value, instantAt(localTime(value, "UTC"), zone)]);
}
