import { describe, expect, test } from "vitest";
import { lackedBy } from "../../shared/query/operators/table.ts";
import { openFolders } from "./folders.ts";

const rows = (type: string, values: string[]) =>
  `(values ${values.map((value) => `('${value}'::${type})`)}, (null)) v(x)`;
const TIMES = rows("timestamp", [
  "2021-01-03 00:04:05.012345",
  "2005-12-31 12:00",
  "2024-09-11 23:59:59.9",
  "0987-05-22 13:01:02",
]);
const AMOUNTS = rows("numeric", [
  "0",
  "0.5",
  "-0.5",
  "-0.001",
  "5",
  "-12.345",
  "100",
  "999.996",
  "-1234.5",
  "1234567.891",
  "-99999999",
]);
const KEYWORDS =
  "YYYY YYY YY Y IYYY IYY IY IW ID CC Q MM WW W DDD DD D J HH24 HH12 HH MI SSSS SS MS US FF2 Month MONTH Mon Day Dy DY RM AM P.M.";

const engines = await openFolders();

describe.each(engines)("on $engine", ({ engine, expectSame, expectRefused }) => {
  test.each([
    KEYWORDS,
    KEYWORDS.toLowerCase(),
    KEYWORDS.replace(/^| /g, "|FM"),
    'FMMonth DDth, YYYY "at" HH:MIam DDDTH',
    'YYYY-"Q"Q IYYY-"W"IW YYYYMMDD"T"HH24MISS 100% 年',
    '"plain"',
  ])("a time as %s", (format) => expectSame(`select to_char(x, '${format}') from ${TIMES}`));

  test.each(
    [
      "999",
      "000",
      "9099",
      "9.99",
      "0.00",
      "990.09",
      "9,999.00",
      "0,000",
      "$9,999,999.90",
      "990.0%",
    ].flatMap((format) => [format, `FM${format}`]),
  )("a number as %s", (format) =>
    expectSame(`select x, '[' || to_char(x, '${format}') || ']' from ${AMOUNTS}`),
  );

  test.each([
    ...[
      "1.5 months",
      "-1.51 mon",
      "1.5 years",
      "0.375 y",
      "2 weeks ago",
      "@ 1 day, 2 hours ago",
      ".5 days",
      "1 decade",
      "1 century",
      "1500 ms",
      "7 microseconds",
      "1-6",
      "-1-6",
      "3 04:05:06",
      "1.5",
    ].map((text) => `interval '${text}'`),
    "interval '1-6' year to month",
    "interval '3 4:05' day to minute",
    "interval '3 4:05:06' day to second",
    "interval '4:05' hour to minute",
    "make_interval(months => 1, days => 2, secs => 1.5)",
    "make_interval(1, 0, 2, 3)",
    "concat(2, ' days')::interval",
  ])("%s", (interval) => expectSame(`select x + ${interval}, x - ${interval} from ${TIMES}`));

  test.each([
    `select date_trunc('second', x), extract(decade from x), extract(century from x) from ${TIMES}`,
    "select to_char(time '13:05', 'FMHH12:MI pm'), extract(minute from time '13:05')",
    "select translate(name, 'oatso', 'aoé'), translate('añb😀', 'ñ😀b', '😀b'), translate(name, '', 'x') from folders where id < 9",
    "select name::char(6), name::char, length(name::char(6)), name::char(6) || '|', concat(name::char(6), '|'), name::char(6)::text from folders where id < 9",
    "select name::char(6) = 'root ', name::char(6) like 'root', name::char(6) like 'root %', name::char(6) = name, name::char(4) in ('cut', 'loop  ') from folders where id < 9",
    "select c, count(*), max(i) from (select name::char(5) c, id::char(4) i from folders where id < 9) s group by rollup (1)",
    ...(engine === "postgres"
      ? [
          "select to_char(interval '26 hours 5 minutes', 'HH24:MI'), justify_hours(interval '50 hours'), to_char(-5, '999PR')",
        ]
      : []),
  ])("%s", expectSame);

  test.each([
    ["select translate(owner, 'a', 'b') from folders", "withheld"],
    ["select translate(name, name, 'b') from folders", "translate"],
    ["select to_char(now(), 'HH24 TZ')", "format"],
  ])("refused with $1: $0", expectRefused);
});

describe.each(engines.filter(({ engine }) => engine === "mysql"))(
  "a refusal",
  ({ expectRefused }) => {
    test.each([
      ["select 1 from folders where name ~ 'a'", "~"],
      ["select * from generate_series(1, 2)", "generate_series"],
      ["select now() - now()", "an interval as an output"],
      ["select initcap(name) from folders", "initcap"],
      ["select price::text from folders", "a decimal, float or timestamp as text"],
    ])("refused in the words of the tool's description: %s", async (sql, words) => {
      await expectRefused(sql, words);
      expect(lackedBy("mysql")).toContain(words);
    });

    test.each([
      ["default", "DEFAULT"],
      ["merge_action()", "merge_action"],
      ["xmlelement(name a)", "XML"],
      ["name is document", "XML"],
      ["xmlserialize(content name as text)", "XMLSERIALIZE"],
      ["json_object('a': 1)", "JSON_OBJECT"],
      ["json_array(1)", "JSON_ARRAY"],
      ["json_array(select 1)", "JSON_ARRAY"],
      ["json_objectagg(name: 1)", "JSON_OBJECTAGG"],
      ["json_arrayagg(1)", "JSON_ARRAYAGG"],
      ["json(name)", "JSON()"],
      ["json_scalar(1)", "JSON_SCALAR"],
      ["json_serialize(name)", "JSON_SERIALIZE"],
      ["name is json", "IS JSON"],
      ["json_query(name, '$')", "JSON_QUERY"],
      ["$1", "parameter"],
      ["(1, 2)", "row"],
      ['name collate "C"', "COLLATE"],
      ["abs(x => 1)", "named"],
      ["name like 'a' escape '!'", "ESCAPE"],
      ["name similar to 'a'", "SIMILAR TO"],
      ["name is normalized", "IS NORMALIZED"],
      ["collation for (name)", "COLLATION FOR"],
      ["(now(), now()) overlaps (now(), now())", "OVERLAPS"],
      ["now() at local", "AT LOCAL"],
      ["current_time(2)", "CURRENT_TIME(n)"],
      ["id between symmetric 1 and 2", "BETWEEN SYMMETRIC"],
      ["n'a'", "char"],
      ["1 from xmltable('a' passing 'b' columns c text) x,", "XMLTABLE"],
      ["1 from json_table('1', '$' columns (c text)) x,", "JSON_TABLE"],
      ["1 from folders f tablesample system (1),", "TABLESAMPLE"],
    ])("%s is refused as %s", async (part, words) => {
      const sql = `select ${part} ${part.endsWith(",") ? "" : "from "}folders`;
      await expectRefused(sql, words);
    });
  },
);
