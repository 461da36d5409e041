import type { Engine } from "../../../shared/contract/lock.ts";

/* The types of the world's columns on each engine, and the values that they hold. */

/** A `listed` column holds the `values` of its entry below, and is never computed with in a plan. */
export type Kind =
  "integer" | "decimal" | "float" | "text" | "enum" | "date" | "timestamp" | "listed";

/** PGlite is Postgres without its extensions. */
export type Server = Engine | "pglite";

export const TIERS = ["silver", "gold", "bronze"];
export const WORDS = ["ash", "ashen", "birch", "cedar", "dash", "elm"];
export const STORED_IN = "Europe/Berlin";

export interface Native extends Partial<Record<Engine, string>> {
  /** As an answer shows them, in the type's own order. */
  values?: string[];
  /** Other spellings of the first values, which a filter may use. */
  also?: string[];
  /** The most that it allows. The default is `min` and `max`. */
  upTo?: "presence" | "equality" | "order";
  /** For other tenants' rows: values on which formulas fail, on Postgres and on MySQL. */
  hostile?: [postgres: string, mysql: string];
  /** A plan compares its values by the column's collation, of which the interpreter knows nothing. */
  onlyInSql?: boolean;
  /** What Ambit takes the column for, in the words of Postgres. */
  means?: (column: string, engine: Engine) => string;
  /** The code that is stored for each label. A world's rows hold the labels. */
  codes?: Record<string, string>;
}

const both = (type: string) => ({ postgres: type, mysql: type });
const MYSQL_ENUM = `enum('${TIERS.join("', '")}')`;
const LATEST: Native["hostile"] = ["294276-12-31 23:00:00", "9999-12-31 23:00:00"];
const zoneless = (zone: string): Native => ({
  ...{ postgres: "timestamp", mysql: "datetime(3)", hostile: LATEST },
  means: (column) => `(${column} at time zone '${zone}')`,
});

const labelled = (type: string, codes: Record<string, string>, unlisted: string[]): Native => ({
  ...{ ...both(type), codes, values: [...Object.keys(codes), ...unlisted] },
  means(column) {
    const branches = Object.entries(codes).map(([label, code]) => `when ${code} then '${label}'`);
    return `(case ${column} ${branches.join(" ")} else ${column}::text end)`;
  },
});

const KINDS: Record<Kind, Native> = {
  integer: { ...both("integer"), hostile: ["-2147483648", "-2147483648"] },
  decimal: { ...both("decimal(12, 2)"), hostile: ["9999999999.99", "9999999999.99"] },
  float: { ...both("double precision"), hostile: ["1.7e308", "1.7e308"] },
  text: both("varchar(20)"),
  enum: { postgres: "tier", mysql: MYSQL_ENUM, values: TIERS },
  date: { ...both("date"), hostile: ["5874897-12-31", "9999-12-31"] },
  timestamp: {
    ...{ postgres: "timestamptz", mysql: "timestamp(3) null" },
    hostile: [LATEST[0], "2038-01-19 03:00:00"],
  },
  listed: {},
};

/** Each key but `v` has values of one kind. */
const FACTS = [
  {},
  { word: "ash", n: 3, price: 2.5, at: "2024-03-10T06:30:00Z", list: ["ash", "elm"], v: 1 },
  { word: "elm", n: -1, price: "0.1", at: "2024-03-10", list: [], v: "1", lines: [{ qty: 2 }] },
  {
    word: null,
    n: 10,
    at: "2024-11-02 23:30:00-05",
    list: ["elm", null, "elm"],
    v: [1, [1], "ash"],
  },
  { word: "ashen", n: 3, v: null, lines: [{ qty: 1 }, {}, { qty: 2, v: true }, { qty: null }] },
  { n: 0, price: 99.99, at: "2024-03-31T04:00:00+02:00", v: { 0: [1], n: 3 }, lines: [] },
  { word: "birch", list: ["ash"], v: true, lines: [{ qty: 5 }, { qty: 5 }] },
];
const ODD_FACTS =
  '{"n": "many", "price": "", "at": "2024-02-30", "list": 1, "lines": [{"qty": "x"}]}';

/** By the column's name. On an engine that its entry lacks, no question names the column. */
const NATIVES: Record<string, Native> = {
  serial: { ...both("bigint"), hostile: ["9223372036854775807", "9223372036854775807"] },
  packed: zoneless(STORED_IN),
  seen: zoneless("UTC"),
  cost: { postgres: "money", mysql: "decimal(12, 2)", means: (column) => `${column}::numeric` },
  mass: { postgres: "numeric", mysql: "decimal(60, 2)", hostile: ["1e100000", "1e57"] },
  flag: { postgres: "smallint", mysql: "tinyint(1)", values: ["0", "1", "2"] },
  mask: { postgres: "smallint", mysql: "bit(4)", values: ["0", "1", "5", "15"] },
  made: { postgres: "smallint", mysql: "year", values: ["1999", "2001", "2024"] },
  stock: {
    ...{ postgres: "bigint", mysql: "bigint unsigned", values: ["0", "1", "4"] },
    hostile: ["-1", "18446744073709551615"],
  },
  digits: { ...both("varchar(20)"), values: ["12", "3", "7"], hostile: ["(none\\", "(none"] },
  phase: labelled("integer", { elm: "0", dash: "1", ash: "2", cedar: "-3", birch: "10" }, ["7"]),
  channel: labelled("varchar(20)", { birch: "'1'", ash: "'2'", elm: "'z'" }, ["cedar", "dash"]),
  quarter: both("decimal(20, 4)"),
  title: {
    ...{ ...both("varchar(20)"), onlyInSql: true },
    values: ["", "ASH", "Ash", "a_sh", "ash", "ash ", "a€sh"],
  },
  ratio: { postgres: "real", mysql: "float", values: ["-1.5", "0.1", "0.3", "1234567"] },
  grade: {
    ...{ ...both("char(4)"), values: ["a", "ab", "abcd", "b"] },
    means: (column, engine) => (engine === "mysql" ? `${column}::text` : column),
  },
  level: { postgres: "level", mysql: MYSQL_ENUM, values: TIERS },
  opens: { ...both("time"), values: ["00:00:00", "09:30:00", "23:59:59"], also: ["0:00", "9:30"] },
  digest: {
    ...{ postgres: "bytea", mysql: "binary(16)", upTo: "order" },
    values: ["AAAAAAAAAAAAAAAAAAAAAA==", "f/8AAAAAAAAAAAAAAAAAIA==", "/wAAAAAAAAAAAAAAAAAAAQ=="],
    also: ["00000000-0000-0000-0000-000000000000", "7fff0000-0000-0000-0000-000000000020"],
  },
  extra: { postgres: "jsonb", mysql: "json", values: ["[]", "{}"], upTo: "presence" },
  facts: {
    ...{ postgres: "jsonb", mysql: "json", upTo: "presence", hostile: [ODD_FACTS, ODD_FACTS] },
    values: FACTS.map((each) => JSON.stringify(each)),
  },
  labels: {
    ...{ postgres: "varchar(9)[]", upTo: "presence" },
    values: ["{}", "{ash}", "{elm,ash,elm}", "{dash,NULL}"],
  },
  sizes: {
    ...{ postgres: "integer[]", upTo: "presence", hostile: ["{-2147483648}", ""] },
    values: ["{}", "{2}", "{3,-1,3}", "{NULL,1}"],
  },
  levels: { postgres: "tier[]", values: ["{}", "{gold}", "{bronze,silver}"], upTo: "presence" },
  active: { postgres: "boolean", values: ["false", "true"], upTo: "order" },
  token: {
    ...{ postgres: "uuid", upTo: "order", also: ["0A000000000000000000000000000001"] },
    values: ["0a000000-0000-0000-0000-000000000001", "f0000000-0000-0000-0000-000000000000"],
  },
  address: { postgres: "inet", values: ["9.0.0.1", "10.0.0.0/8", "10.0.0.2", "::1"] },
  took: {
    ...{ postgres: "interval", also: ["-90 minutes", "23 hours", "24 hours"] },
    values: ["-01:30:00", "23:00:00", "1 day", "9 days 00:00:00.5", "1 mon", "1 year 2 days"],
    hostile: ["178000000 years", ""],
  },
  code: { postgres: "extras.citext", values: ["blue", "Green", "RED"], also: ["BLUE", "green"] },
  trail: { postgres: "extras.ltree", values: ["top", "top.left", "top.right"], upTo: "equality" },
  tags: { mysql: "set('new', 'sale')", values: ["new", "new,sale", "sale"], upTo: "equality" },
};

export function nativeOf(column: string, kind: Kind): Native {
  return NATIVES[column] ?? KINDS[kind];
}

/** The column's type on a server that has it. */
export function typeOn(server: Server, column: string, kind: Kind) {
  const type = nativeOf(column, kind)[server === "mysql" ? "mysql" : "postgres"];
  return server === "pglite" && type?.startsWith("extras.") ? undefined : type;
}

export function allows({ upTo }: Native, use: "equality" | "order" | "extremes") {
  const uses = ["presence", "equality", "order", "extremes"];
  return uses.indexOf(upTo ?? "extremes") >= uses.indexOf(use);
}

/** The place of each listed value, in any of its spellings, in the order of its type. */
export const PLACES = new Map(
  Object.values(NATIVES)
    .filter((native) => native !== NATIVES.digits && !native.codes && !native.onlyInSql)
    .flatMap(({ values = [], also = [] }) => [...values.entries(), ...also.entries()])
    .map(([place, value]) => [value, place]),
);
