import type { Engine } from "../../shared/contract/lock.ts";
import { allows, type Kind, type Native, TIERS, WORDS } from "../plan/oracle/columns.ts";
import type { Random } from "../plan/oracle/random.ts";
import { collections } from "./generate-json.ts";

/*
 * Random formulas, by type. A new function is one more option in the list of the type that it
 * gives. None may fail on the caller's rows, though many do on other tenants'.
 */

export interface Field {
  sql: string;
  column: string;
  kind: Kind;
  native: Native;
}

type Option = () => string;
/** A formula of at most this depth. */
type Maker = (depth: number) => string;

const RELATIONS = ["=", "<>", "<", "<=", ">", ">="];
const DAYS = ["01-01", "03-01", "03-10", "03-31", "10-27", "11-03"];
const ZONES = ["America/New_York", "Europe/Berlin", "UTC"];
const UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];
const PARTS = [...UNITS, "isoyear", "dow", "isodow", "doy", "epoch", "decade", "century"];
const SPANS = [
  "1 month",
  "1 year 2 days",
  "90 minutes",
  "2 weeks",
  "1 day",
  "1.5 months",
  "1-2",
  "3 days ago",
];
const FORMATS = ["YYYY-MM-DD HH24", 'IYYY-"W"IW Dy', "FMMonth DDth, HH:MI am", "Q DDD SS.MS"];

export function formulas(random: Random, engine: Engine, fields: Field[]) {
  const { pick, chance, int } = random;
  const one = (...options: Option[]) => pick(options)();
  /** MySQL refuses these, so they are seldom tried there. */
  const onPostgres = (...options: Option[]) =>
    engine === "postgres" || chance(0.02) ? options : [];
  const among = (fits: (field: Field) => boolean, otherwise: Option) => {
    const fitting = fields.filter(fits);
    return fitting.length > 0 && chance(0.85) ? pick(fitting).sql : otherwise();
  };
  const field = (kind: Kind, otherwise: Option) => among((f) => f.kind === kind, otherwise);
  /** Options for a column of this name, if there is one. */
  const given = (name: string, ...options: ((column: string) => string)[]): Option[] =>
    fields.flatMap(({ column, sql }) => (column === name ? options.map((o) => () => o(sql)) : []));
  const nested =
    (leaf: Option, options: (depth: number) => Option[]): Maker =>
    (depth) =>
      depth <= 0 || chance(0.3) ? leaf() : one(...options(depth - 1));
  const either = (depth: number, ...makers: Maker[]) => pick(makers)(depth);
  const day = () => `'2024-${pick(DAYS)}'`;
  const choice = (make: Maker, d: number): Option[] => [
    () => `case when ${condition(d)} then ${make(d)}${chance(0.7) ? ` else ${make(d)}` : ""} end`,
    () => `${pick(["coalesce", "nullif", "greatest", "least"])}(${make(d)}, ${make(d)})`,
  ];
  /** From -6 to 6. */
  const small = () => `(${integer(0)} % 7)::int`;
  const inside = collections(random, fields, small);

  /** A small integer, which overflows on both engines for the values in other tenants' rows. */
  const fragile = () => {
    const power = one(
      () =>
        `-least(${among(
          (f) => f.kind === "integer" && !!f.native.hostile && !/id$|^n$/.test(f.column),
          () => "1",
        )}, 0)`,
      () =>
        `abs(${among(
          (f) => f.kind === "decimal" && !!f.native.hostile,
          () => "1",
        )})::float / 1e6`,
    );
    return `floor(exp(${power}))::int`;
  };

  const integer: Maker = nested(
    () => (chance(0.1) ? fragile() : field("integer", () => `(${int(-3, 7)})`)),
    (d) => [
      () => `(${integer(d)} ${pick(["+", "-", "*"])} ${integer(d)})`,
      () => `(${integer(d)} ${pick(["/", "%"])} nullif(${integer(d)}, 0))`,
      () => `${pick(["-", "abs"])}(${integer(d)})`,
      () => pick([`length(${text(d)})`, `position('sh' in ${text(d)})`]),
      () => `(${date(d)} - ${date(d)})`,
      () => `(${either(d, decimal, exactFloat)})::bigint`,
      () => `(${condition(d)})::int`,
      ...given("digits", (digits) => `${digits}::int`),
      ...inside.integer,
      ...choice(integer, d),
    ],
  );
  const decimal: Maker = nested(
    () => field("decimal", () => pick(["2.50", "0.1", "100.0"])),
    (d) => [
      () => `(${decimal(d)} ${pick(["+", "-", "*"])} ${either(d, decimal, integer)})`,
      () => `${pick(["round", "trunc"])}(${decimal(d)} / nullif(${integer(d)}, 0), ${int(0, 3)})`,
      () => {
        // Exact arithmetic would land on a whole number.
        const by = pick([3, 7, 11, 30_000]);
        return `${pick(["floor", "ceil"])}(${either(0, integer, decimal)} / ${by}.0 * ${by})`;
      },
      () => `${pick(["abs", "floor", "ceil", "round", "trunc", "sign", "-"])}(${decimal(d)})`,
      () =>
        `round(${decimal(d)} / ${pick(["3", "7.0", "0.03"])} / nullif(${decimal(0)}, 0) * 21, 4)`,
      () => `(${decimal(d)} % nullif(${decimal(0)}, 0))`,
      () => `(${either(d, integer, exactFloat)})::numeric`,
      () => `extract(${pick(PARTS)} from ${time(d)})`,
      () => `extract(${pick(["epoch", "day", "hour", "minute", "second"])} from ${gap(d)})`,
      () => `extract(epoch from ${interval(d)})`,
      () => `extract(year from age(${date(d)}, date '2020-02-29'))`,
      ...given("ratio", (ratio) => `${ratio}::numeric`),
      ...given("opens", (opens) => `extract(minute from ${opens})`),
      ...onPostgres(() => `extract(${pick(["year", "month", "day"])} from ${interval(d)})`),
      ...inside.decimal,
      ...choice(decimal, d),
    ],
  );
  /** A multiple of a quarter, so that no sum of them depends on its order. */
  const exactFloat: Maker = nested(
    () => field("float", () => "2.5::float"),
    (d) => [
      () => `${pick(["round", "floor", "abs", "-", "sign"])}(${exactFloat(d)})`,
      () => `(${exactFloat(d)} ${pick(["+", "-", "*"])} ${either(0, small, exactFloat)})`,
      () => `(${small()}::float / 4)`,
    ],
  );
  const float: Maker = (d) =>
    one(
      () => exactFloat(d),
      () => exactFloat(d),
      () => `(${either(0, integer, decimal)})::float`,
      () => `${pick(["sqrt", "ln", "log"])}(${field("float", () => "2")} + 2)`,
      () => pick([`exp(${field("float", () => "1")})`, `power(${small()}, 2)`]),
      ...given("ratio", (ratio) => `(${ratio} * 2::float)`),
      ...onPostgres(() => `(${small()})::real`),
    );
  const text: Maker = nested(
    () => field("text", () => `'${pick([...WORDS, "Ash", "ash "])}'::text`),
    (d) => [
      () => `${pick(["upper", "lower", "trim", "ltrim", "rtrim"])}(${text(d)})`,
      () => `(${text(d)} || ${either(0, text, integer, date)})`,
      () => pick([`concat(${text(d)}, '-', ${text(d)})`, `concat_ws('-', ${text(d)}, ${small()})`]),
      () => `substring(${text(d)} from ${int(-1, 3)}${chance(0.6) ? ` for ${int(0, 3)}` : ""})`,
      () => `${pick(["left", "right"])}(${text(d)}, ${chance(0.7) ? int(-2, 3) : small()})`,
      () => `replace(${text(d)}, 'sh', 'X')`,
      () => `${pick(["lpad", "rpad"])}(${text(d)}, ${int(0, 7)}${pick(["", ", 'xy'"])})`,
      () => `to_char(${time(d)}, '${pick(FORMATS)}')`,
      () => `to_char(${decimal(0)}, '${pick(["FM9999990.00", "9,999.9", "FM990.99"])}')`,
      () => `translate(${text(d)}, 'ash', '${pick(["sa", "é", "hhh!"])}')`,
      () => pick([`(${text(d)}::char(4) || '|')`, `concat(${text(d)}::char(4), '|')`]),
      () => `(${either(d, text, integer, tier)})::text`,
      ...["grade", "code", "token", "tags"].flatMap((name) => given(name, (c) => `${c}::text`)),
      ...onPostgres(
        () => pick([`initcap(${text(d)})`, `split_part(${text(d)}, 's', ${int(1, 2)})`]),
        () => pick([`regexp_replace(${text(d)}, '[ae]', '_')`, `btrim(${text(d)}, 'ah')`]),
        () => `to_char(${interval(0)}, 'DD HH24:MI')`,
      ),
      ...inside.text,
      ...choice(text, d),
    ],
  );
  const date: Maker = nested(
    () => field("date", () => (chance(0.2) ? "current_date" : `date ${day()}`)),
    (d) => [
      () => `(${date(d)} ${pick(["+", "-"])} ${chance(0.7) ? int(0, 40) : small()})`,
      () => `(${time(d)})::date`,
      ...onPostgres(
        () => `make_date(2024, 2, ${small()} + 7)`,
        () => `to_date(to_char(${date(d)}, 'DD.MM.YYYY'), 'DD.MM.YYYY')`,
      ),
      ...inside.date,
      ...choice(date, d),
    ],
  );
  const isZoneless = ({ kind, native }: Field) => kind === "timestamp" && !!native.means;
  const timeOf = (fits: (field: Field) => boolean): Maker => {
    const own: Maker = nested(
      () =>
        among(
          (each) => each.kind === "timestamp" && fits(each),
          () => pick(["now()", `timestamp ${day()}`, `timestamptz ${day()}`]),
        ),
      (d) => [
        () => `date_trunc('${pick(UNITS)}', ${either(d, own, own, plainDate)})`,
        () => `(${either(d, own, plainDate)} ${pick(["+", "-"])} interval '${pick(SPANS)}')`,
        () => `(${own(d)} - ${small()} * interval '${pick(["1 month", "3 days"])}')`,
        () => `(${own(d)} + ${interval(d)})`,
        () => `(${zoned(d)} at time zone '${pick(ZONES)}')`,
        () => pick([`(${zoned(d)})::timestamp`, `(${either(d, own, plainDate)})::timestamptz`]),
        () => `to_timestamp(1710054000 + ${small()} * 1800)`,
        ...given("packed", (packed) => `${packed}::timestamptz`),
        ...fields.filter(isZoneless).map(
          ({ sql }) =>
            () =>
              chance(0.2) ? `${sql}::timestamptz` : `(${sql} at time zone '${pick(ZONES)}')`,
        ),
        ...onPostgres(
          () => `to_timestamp(to_char(${own(d)}, 'YYYY-MM-DD HH24'), 'YYYY-MM-DD HH24')`,
        ),
        ...choice(own, d),
      ],
    );
    return own;
  };
  const plainDate = () => date(0);
  const time = timeOf(() => true);
  /** No column without a zone is in it, for which AT TIME ZONE has a meaning of its own. */
  const zoned = timeOf((each) => !isZoneless(each));
  const gap: Maker = (d) => `(${time(d)} - ${time(0)})`;
  const interval: Maker = nested(
    () =>
      among(
        ({ column }) => column === "took",
        () => gap(0),
      ),
    (d) => [
      () => `(${interval(d)} ${pick(["+", "-"])} ${interval(d)})`,
      () => `(${interval(d)} ${pick(["* 2", "/ 2", "* -1"])})`,
      () => `make_interval(${pick(["days", "hours"])} => ${small()})`,
      ...onPostgres(
        () => `age(${date(d)}, ${date(0)})`,
        () => `justify_${pick(["days", "hours", "interval"])}(${interval(d)})`,
      ),
    ],
  );
  const number: Maker = (d) => either(d, integer, decimal, float);
  const tier = () => field("enum", () => "'gold'::text");

  /** Options for the listed columns that allow this use, each with a literal of its type. */
  const listed = (
    use: Parameters<typeof allows>[1],
    make: (column: string, literal: (asStored?: boolean) => string) => string,
  ): Option[] => {
    const fitting = fields.filter(({ kind, native }) => kind === "listed" && allows(native, use));
    const option = () => {
      const { sql, column, native } = pick(fitting);
      const { values = [], also = [] } = native;
      // Of two spellings of one value, a group may show either.
      const literal = (asStored = false) =>
        column === "digest"
          ? `'\\x${Buffer.from(pick(values), "base64").toString("hex")}'`
          : `'${pick(asStored ? values : [...values, ...also])}'`;
      return make(sql, literal);
    };
    // As likely as all the other options of a short list together.
    return fitting.length > 0 ? [option, option, option, option] : [];
  };
  const value: Maker = (d) =>
    one(
      ...[number, number, text, date, time, tier].map((make) => () => make(d)),
      ...(chance(0.2) ? [() => `${text(d)}::char(4)`] : []),
      ...listed("equality", (column) => column),
      ...listed("equality", (column, literal) =>
        chance(0.5) ? column : `${pick(["coalesce", "nullif"])}(${column}, ${literal(true)})`,
      ),
      ...onPostgres(() => pick([`(${time(d)})::time`, `(${condition(0)})`, gap(0)])),
    );

  const sortable: Maker = (d) =>
    one(...[text, date, time, tier].map((make) => () => make(d)), ...listed("order", (c) => c));

  const comparison: Maker = (d) =>
    one(
      () => `${number(d)} ${pick(RELATIONS)} ${number(d)}`,
      () => `${text(d)} ${pick(["=", "<>"])} '${pick([...WORDS, "ASH", "ash "])}'`,
      () =>
        `${text(d)} ${pick(["like", "ilike", "not like"])} '${pick(["%sh%", "A%", "_sh", "%\\_%", "%n"])}'`,
      () => `${either(d, time, date)} ${pick(RELATIONS)} ${either(0, day, date, time)}`,
      () => `starts_with(${text(d)}, ${text(0)})`,
      () => `${time(d)} between '2024-01-01' and ${day()}`,
      () => `${interval(d)} ${pick(RELATIONS)} interval '${pick(["1 day", "-36 hours"])}'`,
      () => `${tier()} ${pick(RELATIONS)} ${chance(0.1) ? "null" : `'${pick(TIERS)}'`}`,
      () => `${integer(d)} ${pick(["in", "not in"])} (1, 2${chance(0.3) ? ", null" : ""})`,
      () => `${value(d)} is ${pick(["null", "not null"])}`,
      () => `${integer(d)} is distinct from ${integer(d)}`,
      ...listed("order", (column, literal) => `${column} ${pick(RELATIONS)} ${literal()}`),
      ...listed("equality", (column, literal) => `${column} in (${literal()}, ${literal()})`),
      ...inside.comparison,
      ...given("extra", (extra) => `${extra} is null`),
      ...given("ratio", (ratio) => `${ratio} ${pick(RELATIONS)} 0.1`),
      ...given("code", (code) => `${code} like 'r%'`),
      ...given("digits", (digits) => `${text(d)} like ${digits}`),
      ...onPostgres(() => `${text(d)} ${pick(["~", "~*", "!~"])} ${either(0, text, () => "'^A'")}`),
    );
  const condition: Maker = nested(
    () => (chance(0.15) ? `${fragile()} < 2` : comparison(int(0, 1))),
    (d) => [
      () =>
        `(${condition(d)} ${pick(["and", "or"])} ${condition(d)} ${pick(["and", "or"])} ${condition(d)})`,
      () => `not ${condition(d)}`,
      () => `(${condition(d)}) is not ${pick(["true", "false"])}`,
    ],
  );
  const aggregate = () => {
    const extreme = pick(["min", "max"]);
    const call = one(
      () => "count(*)",
      () => `${pick(["bool_or", "bool_and"])}(${condition(0)})`,
      () => `count(${chance(0.6) ? "distinct " : ""}${value(1)})`,
      () => `${pick(["sum", "sum", "avg", "min", "max"])}(${number(1)})`,
      () =>
        `${pick(["stddev", "stddev_pop", "variance", "var_pop"])}(${either(0, small, exactFloat)})`,
      () => `${extreme}(${either(0, date, time, text, tier)})`,
      () => `percentile_cont(0.25) within group (order by ${decimal(0)})`,
      () => `sum(${integer(0)}) / nullif(count(${value(0)}), 0) + count(*)`,
      ...listed("extremes", (column) => `${extreme}(${column})`),
      ...onPostgres(() => `${pick(["sum", "avg"])}(${interval(0)})`),
    );
    return chance(0.25) ? `${call} filter (where ${condition(1)})` : call;
  };
  return {
    zoned,
    sortable,
    expansion: inside.expansion,
    integer,
    decimal,
    number,
    text,
    value,
    condition,
    aggregate,
    small,
    day,
    onPostgres,
  };
}
