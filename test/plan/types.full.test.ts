import { afterAll, describe, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { askSql, FIRM } from "../query-sql/support.ts";
import { createDatabase } from "../support/databases.ts";
import { count, createReader, is } from "./support/reader.ts";

/* Every type of column is compared, sorted and grouped by its own meaning, or refused by name. */

interface Sample {
  type: string;
  /** Three values as SQL, smallest first. Their text sorts in another order wherever it can. */
  stored: string[];
  /** As an answer shows them. */
  shown?: unknown[];
  /** Another way to write the second. */
  spelling?: unknown;
  lacks?: "extremes" | "order" | "equality";
  sum?: unknown;
}

const quoted = (...values: string[]) => ({ stored: values.map((v) => `'${v}'`), shown: values });
const numbers = (...shown: (number | string)[]) => ({ stored: shown.map(String), shown });
const UUIDS = ["0", "9", "a"].map((digit) => `${digit.repeat(8)}-0000-7000-8000-00000000005c`);
const base64 = (hex: string) => Buffer.from(hex.replaceAll("-", ""), "hex").toString("base64");

const POSTGRES: Sample[] = [
  { type: "smallint", ...numbers(-2, 9, 10), sum: 17 },
  { type: "bigint", ...numbers(9, 10, "9007199254740993"), sum: "9007199254741012" },
  { type: "numeric", ...quoted("-1.5", "10", "NaN"), spelling: "10.00", sum: "NaN" },
  { type: "real", stored: ["0.1", "1234567.1", "'Infinity'"], shown: [0.1, 1234567.1, "Infinity"] },
  {
    type: "double precision",
    stored: ["'-Infinity'", "0.1", "'NaN'"],
    shown: ["-Infinity", 0.1, "NaN"],
  },
  {
    type: "money",
    ...numbers("9.50", "1200.00", "8000.25"),
    spelling: "$1,200.00",
    sum: "9209.75",
  },
  { type: "boolean", stored: ["false", "true"], shown: [false, true], lacks: "extremes" },
  { type: "char(3)", ...quoted("a  ", "ab ", "abc"), spelling: "ab" },
  { type: "ext.citext", ...quoted("a", "B", "c"), spelling: "b" },
  { type: "level", ...quoted("low", "mid", "high") },
  { type: "uuid", ...quoted(...UUIDS), spelling: UUIDS[1]?.replaceAll("-", ""), lacks: "extremes" },
  {
    ...{ type: "bytea", stored: ["'\\x00'", "'\\x80'", "'\\xff'"], lacks: "extremes" },
    ...{ shown: ["00", "80", "ff"].map(base64), spelling: "\\x80" },
  },
  { type: "date", ...quoted("0044-03-15 BC", "2026-01-05", "infinity") },
  { type: "date", ...quoted("-infinity", "9999-12-30", "10000-01-01") },
  { type: "timestamp", ...quoted("-infinity", "2026-01-05T10:00:00.5Z", "infinity") },
  { type: "timestamptz", ...quoted("2026-01-05T10:00:00Z", "2026-01-05T10:00:00.5Z", "infinity") },
  { type: "time(3)", ...quoted("09:00:00", "09:30:00.5", "24:00:00"), spelling: "9:30:00.50" },
  { type: "timetz", ...quoted("12:00:00+05", "10:00:00+00", "09:00:00-05"), spelling: "10:00+00" },
  {
    ...{ type: "interval", ...quoted("09:00:00", "2 days", "100:00:00"), spelling: "PT48H" },
    sum: "2 days 109:00:00",
  },
  { type: "interval day", ...quoted("-1 days", "9 days", "10 days"), spelling: "1 week 2 days" },
  { type: "inet", ...quoted("9.0.0.1", "10.0.0.1", "::1"), spelling: "10.0.0.1/32" },
  { type: "cidr", ...quoted("9.0.0.0/8", "10.0.0.0/8", "::/64"), spelling: "10.0.0.0/8" },
  {
    ...{ type: "macaddr", spelling: "0800.2B01.0203" },
    ...quoted("00:00:00:00:00:01", "08:00:2b:01:02:03", "ff:00:00:00:00:00"),
  },
  { type: "bit(3)", ...quoted("001", "010", "111") },
  { type: "int4range", ...quoted("[9,10)", "[10,13)", "[10,)"), spelling: "[10,12]" },
  { type: "oid", ...quoted("9", "10", "200") },
  {
    type: "point",
    ...quoted("(1,1)", "(1.5,2)", "(3,3)"),
    spelling: "( 1.50, 2.0 )",
    lacks: "order",
  },
  {
    type: "tsvector",
    stored: ["'a'", "'c b'"],
    shown: ["'a'", "'b' 'c'"],
    spelling: "c b",
    lacks: "order",
  },
  { type: "pair", ...quoted("(1,a)", "(2,b)"), spelling: '(02,"b")', lacks: "order" },
  { type: "json", ...quoted("[1]", '{"a": 1}'), lacks: "equality" },
  { type: "integer[]", stored: ["'{1}'", "'{2,3}'"], shown: [[1], [2, 3]], lacks: "equality" },
];

const MYSQL: Sample[] = [
  { type: "tinyint unsigned", ...numbers(9, 10, 255), sum: 274 },
  { type: "int(5) zerofill", ...numbers(9, 10, 200), sum: 219 },
  {
    type: "bigint unsigned",
    ...numbers(9, 10, "18446744073709551615"),
    sum: "18446744073709551634",
  },
  { type: "bit(1)", ...numbers(0, 1), spelling: true, sum: 1 },
  { type: "bit(64)", ...numbers(49, 257, "18446744073709551615"), sum: "18446744073709551921" },
  { type: "year", ...numbers(1901, 2024, 2155) },
  { type: "decimal(8, 2)", ...numbers("-1.50", "9.00", "10.00"), spelling: 9, sum: "17.50" },
  { type: "float", ...numbers(0.1, 1234567, 3e30) },
  { type: "float(9, 2)", ...numbers(0.1, 1234.56, 9999.99) },
  { type: "double", ...numbers(-1e300, 0.1, 1234567.1234567) },
  { type: "char(3)", ...quoted("a", "ab", "abc") },
  { type: "enum('low', 'mid', 'high')", ...quoted("low", "mid", "high") },
  { type: "set('x', 'y', 'z')", ...quoted("x", "x,z", "y"), spelling: "z, x", lacks: "order" },
  {
    ...{ type: "binary(16)", stored: UUIDS.map((id) => `uuid_to_bin('${id}')`), lacks: "extremes" },
    ...{ shown: UUIDS.map(base64), spelling: UUIDS[1] },
  },
  {
    ...{ type: "blob", stored: ["x'00'", "x'80'", "x'ff'"], lacks: "extremes" },
    shown: ["00", "80", "ff"].map(base64),
  },
  { type: "date", ...quoted("0000-00-00", "2026-01-05", "9999-12-31") },
  { type: "datetime(3)", ...quoted("2026-01-05T10:00:00Z", "2026-01-05T10:00:00.5Z") },
  { type: "time", ...quoted("-10:00:00", "20:00:00", "100:00:00"), spelling: "20:00" },
  { type: "json", ...quoted("[1]", '{"a": 1}'), lacks: "equality" },
  { type: "point", stored: ["point(1, 1)", "point(2, 2)"], lacks: "equality" },
];

const TYPES = `create schema ext; create extension citext schema ext; grant usage on schema ext to public;
  create type level as enum ('low', 'mid', 'high'); create type pair as (n int, s text); set time zone 'UTC'`;

describe.each([
  ["postgres", POSTGRES, TYPES],
  ["mysql", MYSQL, "set sql_mode = ''"],
] as const)("on %s", async (kind, samples, start) => {
  // The rows go in largest first, so that no key gives their order away.
  const tables = samples.map(({ type, stored }, n) => {
    const rows = [...stored, "null"].map(
      (value, place) => `(${9 - place}, 'acme', ${value.replace(/(\d)Z'/, "$1'")})`,
    );
    return `create table t${n} (id int primary key, org varchar(9), v ${type}); insert into t${n} values ${rows}`;
  });
  const resources = samples.map(
    (_, n) =>
      `CREATE RESOURCE t${n} IN firm\nON t${n}\nPRIMARY KEY id\nTENANT KEY org\nALLOW READ id, v\nEND`,
  );
  const database = await createDatabase(kind, [start, ...tables].join(";\n"));
  afterAll(database.close);
  const reader = await createReader(database, [FIRM, ...resources].join("\n"));

  test.each(samples.map((sample, n) => ({ ...sample, from: `t${n}` })))("$type", async (sample) => {
    const { from, stored, shown = stored.map(() => expect.any(String)), lacks, sum } = sample;
    const [, second] = shown;
    const both = async (plan: object, sql: string, expected: unknown[] | undefined) => {
      const answers = [
        await attempt(() => reader.ask({ from, ...plan })),
        await attempt(() => askSql(reader, sql.replaceAll("%t", from))),
      ];
      for (const answer of answers) {
        const refused = { source_queried: false, message: expect.stringContaining("is of type") };
        if (expected)
          expect.soft(answer.ok ? answer.value.rows.flat() : answer, sql).toEqual(expected);
        else expect.soft(answer, sql).toMatchObject(refused);
      }
    };
    const [isCompared, isOrdered] = [
      lacks !== "equality",
      lacks !== "equality" && lacks !== "order",
    ];
    const ids = (op: string, value: unknown) => ({ select: ["id"], where: [is("v", op, value)] });

    await both({ select: ["v"] }, "select v from %t", [null, ...shown.toReversed()]);
    await both({ measures: [{ fn: "count", field: "v" }] }, "select count(v) from %t", [
      shown.length,
    ]);
    for (const value of new Set([isCompared ? second : "1", sample.spelling ?? second])) {
      // JSON and arrays are compared by operators of their own.
      if (typeof value === "object" || /json|\[]/.test(sample.type)) continue;
      const text = String(value === true && kind === "mysql" ? 1 : value).replaceAll("'", "''");
      await both(
        ids("eq", value),
        `select id from %t where v = '${text}'`,
        isCompared ? [8] : undefined,
      );
      await both(
        ids("lt", value),
        `select id from %t where v < '${text}'`,
        isOrdered ? [9] : undefined,
      );
    }
    const sorted = isOrdered ? [...shown, null] : undefined;
    // SQL sorts an array, as the path of a recursion needs.
    if (!sample.type.endsWith("[]")) {
      await both({ select: ["v"], order_by: ["v"] }, "select v from %t order by v", sorted);
    }
    await both(
      { group_by: ["v"], order_by: ["v"] },
      "select distinct v from %t order by v",
      sorted,
    );
    await both(
      { measures: [{ fn: "count_distinct", field: "v" }] },
      "select count(*) from (select v from %t where v is not null group by 1) s",
      isCompared ? [shown.length] : undefined,
    );
    await both(
      { measures: ["min", "max"].map((fn) => ({ fn, field: "v" })) },
      "select min(v), max(coalesce(v, v)) from %t",
      lacks ? undefined : [shown[0], shown.at(-1)],
    );
    if (isCompared) {
      await both(
        { group_by: ["v"], measures: [count], having: [is("v", "eq", sample.spelling ?? second)] },
        "select (select v from %t where id = 8), count(*) from %t where v in (select v from %t where id = 8)",
        [second, 1],
      );
    }
    if (sum) await both({ measures: [{ fn: "sum", field: "v" }] }, "select sum(v) from %t", [sum]);
  });
});
