import { afterAll, describe, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { createReader } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import { createDatabase } from "../support/databases.ts";
import { agrees, askSql } from "./support.ts";

/* What generated SELECTs leave out: other types of column, and constructs with one spelling. */

const setup = (uuid: string, time: string, real: string, year: string, mood: string) => `
create table moods (id int primary key, org varchar(9), mood ${mood});
insert into moods values (1, 'acme', 'glad'), (2, 'acme', 'sad'), (3, 'acme', null), (4, 'acme', 'sad');
create table sizes (id int primary key, org varchar(9), vast decimal(60, 0), made ${year}, serial bigint);
insert into sizes values (1, 'acme', ${"7".repeat(50)}, 2024, 9007199254740993);
create table jobs (id int primary key, org varchar(9), token ${uuid}, code char(4), title varchar(20),
  ratio ${real}, fee decimal(8, 2), is_done boolean, day date, at time, began ${time}, ended ${time});
insert into jobs values
  (1, 'acme', '${"a".repeat(8)}-0000-0000-0000-${"0".repeat(12)}', 'ab', 'Éclair 12', 0.1, 1234.5, true,
    '2024-01-31', '09:30', '2024-01-31 10:00:00.25', '2024-02-01 23:00'),
  (2, 'acme', null, 'abcd', '', 2.5, -0.5, false, '2024-03-02', '23:59:59', '2024-03-02 01:00', '2024-03-02 21:00:01'),
  (3, 'acme', null, null, 'x%y', null, null, null, null, null, '2023-12-31 23:59:59', null),
  (4, 'acme', null, 'AB', 'eclair', 7, 0, true, '2024-03-02', '00:00', '2024-05-05 05:00', '2024-05-04 01:00')`;

const MOOD = "enum ('sad', 'ok', 'glad')";

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY work
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END
CREATE RESOURCE jobs IN work
  ON jobs
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, token, code, title, ratio, fee, is_done, day, at, began, ended
END
CREATE RESOURCE moods IN work
  ON moods
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, mood
END
CREATE RESOURCE sizes IN work
  ON sizes
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, vast, made, serial
END`;

const TOKEN = "'AAAAAAAA-0000-0000-0000-000000000000'";

const ON_BOTH = [
  "select mood from moods union select 'ok' union all select null order by 1",
  "select mood from moods except select mood from moods where id = 1",
  "select min(m), max(m) from (select mood m from moods intersect select mood from moods) s",
  "select id, coalesce(nullif(title, '')::char(2), 'none'), case when id = 1 then title::char(3) else title end from jobs",
  "select id, (day, id) > ('2024-03-02', 2), (fee, id) <= (0, 4), (id, fee) < (3, null) from jobs",
  "select date_trunc('day', began::timestamptz, 'Asia/Tokyo'), date_trunc('month', day::timestamptz, 'America/New_York') from jobs",
  "select x, count(j.id) from unnest(array['eclair', 'tart']) x left join jobs j on j.title = x group by 1",
  "select id, id / '3e40'::float * '1e40', avg(id * '1e-40'::float) over () * '1e40' from jobs",
  "select id, id * 1e28 / 3.0 / 7 * (id / 9.0), id / 3e15 / 7 * 1e18 from jobs",
  "select id, floor((id + 4) / 3.0 * 3), ceil(id / 6.0 * 6), id / 1.5 * 1.5 >= id from jobs",
  "select (select count(*) from jobs k where k.day = j.day) as n, count(*) from jobs j group by n",
  "select distinct (select count(*) from jobs k where k.day = j.day) as n from jobs j order by n",
  "select id, title::varchar(3), day + extract(month from day) * interval '1 month' from jobs",
  "select id from jobs where began >= '2024-1-31 10:00' and day <= '20240302'",
  "select id, (id, fee) in ((1, 1234.5), (3, 1)), (id, fee) not in ((2, null), (4, 0)) from jobs",
  "select round((0.285::float * 100 * id)::numeric), (ratio::numeric - 0.1) * 1e9 from jobs",
  "select made = 24, made < 70, made from sizes",
  "select id from jobs where is_done or not is_done and fee < 0",
  "select count(*) filter (where is_done is not true), bool_and(is_done) from jobs",
  "select id from jobs where title = 'eclair' or title like 'x\\%_' or title = ' '",
  "select id, upper(title), length(title), lpad(title, 8, '.'), starts_with(title, 'É') from jobs where id <> 1",
  "select id from jobs where id = any ('{1, 3}') or title = any ('{eclair}')",
  "select id, extract(second from began), extract(second from ended - began) from jobs",
  "select id, date_part('year', day) || '-' || date_part('month', day) from jobs",
  "select id, day + (interval '1 month' - interval '1 day'), began + interval '01:30' from jobs",
  "select id, began + (id || ' months')::interval, began - make_interval(days => id) from jobs",
  "select extract(epoch from avg(ended - began)), log(max(id) * 25) from jobs",
  "select id from jobs where at < '12:00' and at in (select at from jobs where id < 4)",
  "select count(*) from jobs where '09:30' in (select at from jobs)",
  "select a.fee / b.id from (select fee from jobs where id = 1) a, (select id from jobs where id = 2) b",
  "select day, n from (select day from jobs where id < 3 group by 1) a right join (select day, count(*) n from jobs group by 1) b using (day)",
  "select j.id from jobs j where j.id in (select id from jobs order by fee desc limit 2)",
  "select id from jobs where id in (select count(*) from jobs limit 1)",
  "select id from jobs where exists (select count(*) from jobs where false) and id < 3",
  "select id, (select count(*) from jobs k where k.id >= j.id group by k.title order by 1 desc limit 1) from jobs j",
  "select id from jobs j where exists (select 1 from jobs k where k.id >= j.id group by k.id + 1 having count(*) > 1)",
  "select id, 2 in (select row_number() over () from jobs k where k.day = j.day) from jobs j",
  "select id, day in (select day from jobs group by 1 having count(*) > 1) from jobs",
  "with s as (select id, fee from jobs) select id from jobs where id = 3 or id in (select id from s where fee > 0)",
  "select id, id in (select id from jobs where exp(id) > 9) from jobs",
  "select id / 2 from jobs join (select distinct id * 1.0 as id from jobs) s using (id)",
  "select day from jobs left join (select distinct date_trunc('day', began) as day from jobs) s using (day)",
  "select id, +fee, (id, title) = (4, 'eclair'), (fee, title) <> (0, 'x%y'), every(is_done) from jobs group by id",
  "select id, sum(fee) over (w rows 1 preceding), rank() over (p order by fee) from jobs window p as (partition by day), w as (p order by id)",
  "select id, variance(fee) over (order by id rows 1 preceding), var_pop(ratio) over () is null from jobs",
  "select id, variance(id::float / 1e18) over () * 1e36, stddev(ratio + id) over (order by id rows 1 preceding), var_pop(id * 1e18::float) over (order by id) / 1e30 from jobs",
  "select id, began + interval '1 month - 1 day', began + interval '-1 day 02:00', began - interval '90' from jobs",
  "select day, id from jobs union select '2020-01-01', '7'",
  "select extract(epoch from avg((ended - began) / 100000)) from jobs",
  "select a.id, count(b.id) from jobs a left join jobs b on a.id = b.id and b.fee > 0 or a.id = b.id and a.is_done group by 1",
  "with y as (select extract(month from day) m, sum(fee) t from jobs group by 1) select a.m, sum(a.t - b.t) over (order by a.m) from y a left join y b on a.m = b.m + 2",
  "with m as (select distinct date_trunc('month', day) m from jobs) select count(a.m), count(b.m) from m a left join m b on b.m + interval '2 months' = a.m",
  "select id, last_value(fee) over (order by id desc), last_value(day) over (order by day) from jobs",
  "with a as (select count(*) n, day from jobs group by 2), b as (select max(id) m, day from jobs where id > 1 group by 2) select * from a right join b using (day) join (select 4 as m, 'x' as x) c using (m)",
  "select serial = 9007199254740992::float from sizes",
  "select id, day < case when id = 3 then null else began end from jobs",
  "select id, day < nullif(began, ended), nullif(day, date '2024-01-31') < began from jobs",
  "select id, 'a' from jobs except select id, case when id = 1 then 'a' end from jobs",
  "select id, nullif(id, id) from jobs intersect select id, 0 from jobs",
  "select ratio, day, began, fee, at from jobs except select ratio, day, began, fee, at from jobs where id = 2",
];

const ON_POSTGRES = [
  "select day + g from (select day, age(began, ended) g from jobs) s",
  "select extract(epoch from g), g from (select distinct age(began, ended) g from jobs) s",
  "select id * interval '1 month' from jobs union select ended - began from jobs",
  "with m as (select (date '2024-05-01' - interval '1 month' * generate_series(1, 6))::date as m) select m, count(id) from m left join jobs on date_trunc('month', day) = m group by 1",
  "with d as (select day, sum(ended - began) t, avg(ended - began) m from jobs group by 1) select t, m, extract(hour from t), max(m) over () from d order by t",
  "select day, coalesce(sum(ended - began), interval '0'), avg(sum(ended - began)) over () from jobs group by 1",
  "with a as (select id, age(began, '1999-12-31') g from jobs) select g, extract(year from g), extract(month from g), extract(epoch from g), g > interval '290 months' from a",
  "select avg(age(began, '1999-12-31')), extract(epoch from max(age(began, '1999-12-31'))) from jobs",
  "select id, stddev(fee) over (), stddev_pop(id::float) over (order by id) from jobs",
  "select variance((id + 1234567)::real) over (), variance(ratio) over () from jobs",
  "select floor(id / 2) * 2 || '+', ratio::text from jobs",
  "with r as (select date_trunc('month', generate_series(date '2024-01-15', '2024-04-15', '1 month'))::date as m) select m, count(id) from r left join jobs on date_trunc('month', day) = m group by 1",
  "select to_char(began, 'yyyy-mm FMMonth WW hh PM') from jobs",
  `select id, token from jobs where token = ${TOKEN}::uuid and ${TOKEN} in (select token from jobs)`,
  "select id, code || '|', length(code), code = 'ab  ', code like 'ab' from jobs",
  "select id, -ratio, case when id = 3 then null else ratio end, id::real / 3, ratio = 0.1 from jobs",
  "select id, began::time, to_char(at, 'HH12:MI AM'), extract(hour from at) from jobs where began::time > time '04:00'",
  "select id, title ~ '^[a-z]+$', title !~* 'CLAIR', regexp_replace(title, '\\D', '', 'g'), rtrim(title, '12 ') from jobs",
  "select id, to_char(fee, 'FM9,990.00'), to_timestamp('2024031' || id, 'YYYYMMDD') from jobs",
  "select sum(ended - began), avg(ended - began), avg(ended - began) filter (where id < 3) from jobs",
  "select is_done, avg(ended - began - interval '34 minutes') * 2 as mean from jobs group by 1 order by mean",
  "select extract(hour from sum(ended - began)), extract(day from avg(ended - began)) from jobs where id < 3",
  "select id, coalesce(ended - began, interval '0 days'), lag(ended - began) over (order by id) from jobs",
  "select id, age(began, '1999-12-31') as lived, extract(epoch from age(began, '1999-12-31')) from jobs order by lived",
  "select id from jobs where age(began, '1984-03-02') >= interval '40 years'",
  "select n, n / 2 from generate_series(7, 1, -3) n where n not in (select id from jobs)",
  "select m, count(j.id) from generate_series(date '2023-12-31', '2024-05-01', '1 month') m left join jobs j on date_trunc('month', j.day) = date_trunc('month', m) group by 1",
  "select to_char(m, 'YYYY-MM'), sum(j.fee) from generate_series(timestamp '2024-01-01', '2024-04-01', '1 month') s(m) left join jobs j on date_trunc('month', j.day) = m group by 1",
  "with days as (select generate_series(min(day), max(day), '1 week')::date as day from jobs) select day, count(id) from days left join jobs using (day) group by 1",
  "with ends as (select min(id) a, max(id) b from jobs where id > 9) select generate_series(a, b) from ends",
];

const oracle = await createDatabase(
  "postgres",
  `set time zone 'UTC'; create type mood as ${MOOD}; ${setup("uuid", "timestamp", "real", "int", "mood")}`,
);
const mysql = await createDatabase(
  "mysql",
  setup("char(36)", "datetime(6)", "float", "year", MOOD),
);
afterAll(() => Promise.all([oracle.close(), mysql.close()]));

describe.each([oracle, mysql])("on $engine", async (database) => {
  const reader = await createReader(database, CONTRACT);

  test.each([...ON_BOTH, ...(database === oracle ? ON_POSTGRES : [])])("%s", async (sql) => {
    const { rows, columns } = await askSql(reader, sql);
    expect(await agrees(rows, columns.length, sql, oracle.sql), JSON.stringify(rows)).toBe(true);
  });

  test.each([
    "select x from (select vast / 3 as x from sizes) s",
    "select vast * 1.000000000000000000001 as x from sizes group by 1",
    "select sum(vast / 7.5) from sizes",
    "select avg(vast) from sizes",
    "select avg(vast) over () from sizes",
    "select max(vast / 7) over () / 1e29 from sizes",
    "select rank() over (order by id * 1e29 * 1e10 / 7) from jobs",
    "select sum(id * 1e29 * 2e5 / 1.1) over () / 1e29 from jobs",
    "select variance(id / 3.0 + 1e18) over () from jobs",
    "select (id * 1e50::float)::numeric / 1e40 from sizes",
  ])("a number too long for the engine is never cut down: %s", async (sql) => {
    const answer = await attempt(() => askSql(reader, sql));
    if (database === mysql) expect(answer).toMatchObject({ code: "INVALID_ARGUMENTS" });
    else expect(answer.ok && (await agrees(answer.value.rows, 1, sql, oracle.sql))).toBe(true);
  });

  const derive = [{ as: "part", fn: "divide", of: ["vast", 7] }];
  test.each([
    { measures: [{ fn: "avg", field: "vast" }] },
    { measures: [{ fn: "median", field: "vast" }] },
    { derive, measures: [{ fn: "max", field: "part" }] },
    { derive, group_by: ["part"] },
  ])("nor in a plan without steps: %j", async (plan) => {
    const answer = await attempt(() => reader.rows({ from: "sizes", ...plan }));
    if (database === mysql) expect(answer).toMatchObject({ code: "INVALID_ARGUMENTS" });
    else expect(answer).toMatchObject({ value: [[expect.stringMatching(/^(1{50}|7{50})\b/)]] });
  });

  test.each([
    [
      "with d as (select distinct day from jobs) select count(a.day) from d a join d b on b.day + interval '1 month' = a.day",
      "twice",
    ],
  ])("refused with $1: $0", async (sql, words) => {
    const refusal = await attempt(() => askSql(reader, sql));
    expect(refusal).toMatchObject({ message: expect.stringContaining(words) });
  });

  test("an enum is text in a UNION with other text", async () => {
    const { rows } = await askSql(
      reader,
      "select mood from moods where id < 3 union select 'total' order by 1",
    );
    expect(rows).toEqual([["glad"], ["sad"], ["total"]]);
  });

  test("a series that is too long is refused, and never cut short", async () => {
    const counted = (last: number) =>
      attempt(() =>
        askSql(
          reader,
          `select count(*) from generate_series(0, ${last}) n where n not in (select id from jobs)`,
        ),
      );
    expect(await counted(10_001)).toMatchObject({ code: "INVALID_ARGUMENTS" });
    expect(await counted(10_000)).toMatchObject(
      database === oracle ? { value: { rows: [[9997]] } } : { source_queried: false },
    );
  });
});
