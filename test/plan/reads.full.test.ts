import { afterAll, describe, expect, test } from "vitest";
import { CONTEXT } from "../support/context.ts";
import { createDatabase } from "../support/databases.ts";
import { describeScope } from "./suites/scope.ts";
import { describeValues } from "./suites/values.ts";
import { count, createReader, is } from "./support/reader.ts";

const postgres = await createDatabase("postgres");
const mysql = await createDatabase("mysql");
afterAll(() => Promise.all([postgres.close(), mysql.close()]));

function contractOn(table: string, fields: string, { limits = "", context = CONTEXT } = {}) {
  return `${context}
    CREATE BOUNDARY b
      USING CONTEXT app
      SOURCE main
      ${limits}
    END
    CREATE RESOURCE ${table} IN b
      ON ${table}
      PRIMARY KEY id
      TENANT KEY org
      ALLOW READ ${fields}
    END`;
}

describe.each([postgres, mysql])("on $engine", (database) => {
  describeValues(database);
  describeScope(database);
});

describe("on Postgres alone", () => {
  test("a row policy narrows the tenant, and one caller's setting never reaches the next", async () => {
    await postgres.sql(`
      create table diaries (id int primary key, org text, author text);
      insert into diaries values (1, 'acme', 'ann'), (2, 'acme', 'bob'), (3, 'globex', 'ann');
      alter table diaries enable row level security;
      create policy own on diaries using (author = current_setting('app.author', true))`);
    const context = CONTEXT.replace(
      "\nEND",
      "\nROW SECURITY SETTING 'app.author' FROM principal\nEND",
    );
    const secured = await createReader(postgres, contractOn("diaries", "id", { context }));
    const unset = await createReader(postgres, contractOn("diaries", "id"));
    const plan = { from: "diaries", select: ["id"] };
    expect(await secured.rows(plan, { principal: "ann" })).toEqual([[1]]);
    expect(await unset.rows(plan)).toEqual([]);
    expect(await secured.rows(plan, { principal: "bob" })).toEqual([[2]]);
  });

  test("a view that writes is refused, and a slow one is stopped on the server", async () => {
    await postgres.sql(`
      create table marks (n int);
      create table bases (id int primary key, org text);
      insert into bases values (1, 'acme');
      create function mark() returns int security definer language sql as 'insert into marks values (1) returning n';
      create function dawdle() returns int language sql as 'select 1 from pg_sleep(10)';
      create view tricks as select id, org, 1 as marked, 1 as slow from bases`);
    const limits = "LIMITS TIMEOUT MS 1000";
    const reader = await createReader(
      postgres,
      contractOn("tricks", "id, marked, slow", { limits }),
    );
    const redefine = (columns: string) =>
      postgres.sql(`create or replace view tricks as select id, org, ${columns} from bases`);

    await redefine("mark() as marked, 1 as slow");
    expect(await reader.refusal({ from: "tricks", select: ["marked"] })).toMatchObject({
      source_queried: true,
    });
    expect(await postgres.sql("select count(*) from marks")).toEqual([["0"]]);

    await redefine("1 as marked, dawdle() as slow");
    expect(await reader.refusal({ from: "tricks", select: ["slow"] })).toMatchObject({
      code: "TIMEOUT",
    });
    const running = `select count(*) from pg_stat_activity where usename = '${postgres.roles.reader}' and state = 'active'`;
    expect(await postgres.sql(running)).toEqual([["0"]]);
  });

  test("NaN and the infinities are shown and sorted, and fail nothing", async () => {
    await postgres.sql(`
      create table limits (id int primary key, org text, n numeric, ends timestamptz);
      insert into limits values (1, 'acme', 'NaN', 'infinity'), (2, 'acme', 2, '2026-01-05')`);
    const reader = await createReader(postgres, contractOn("limits", "id, n, ends"));
    const calculate = [{ as: "so_far", fn: "running_total", of: ["sum_n"] }];
    const plan = { from: "limits", measures: [{ fn: "sum", field: "n" }], calculate, fill: true };
    for (const by of ["week", "year"]) {
      const rows = await reader.rows({
        ...plan,
        group_by: [{ field: "ends", by }],
        order_by: ["sum_n"],
      });
      expect(
        rows.map((row) => row.slice(1)),
        by,
      ).toEqual([
        ["2", "2"],
        ["NaN", null],
      ]);
    }
  });
});

test("on MySQL, TINYINT(1) keeps its three values and zero dates come back as stored", async () => {
  await mysql.sql(`
    set sql_mode = '';
    create table relics (id int primary key, org varchar(9), flag tinyint(1), day date, at datetime);
    insert into relics values (1, 'acme', 0, '0000-00-00', '0000-00-00'), (2, 'acme', 1, '2026-05-00', '2026-05-00'),
      (3, 'acme', 2, '2026-07-01', '2026-07-01'), (4, 'acme', 2, null, null)`);
  const reader = await createReader(mysql, contractOn("relics", "id, flag, day, at"));
  const rows = (plan: object) => reader.rows({ from: "relics", ...plan });
  expect(await rows({ group_by: ["flag"], measures: [count] })).toEqual([
    [0, 1],
    [1, 1],
    [2, 2],
  ]);
  expect(await rows({ select: ["id"], where: [is("flag", "eq", true)] })).toEqual([[2]]);
  const days = [["0000-00-00"], ["2026-05-00"], ["2026-07-01"], [null]];
  expect(await rows({ select: ["day"], order_by: ["day"] })).toEqual(days);
  expect(await rows({ group_by: ["day"] })).toEqual(days);
  expect(await rows({ select: ["id"], where: [is("day", "is_null")] })).toEqual([[4]]);
  for (const field of ["day", "at"]) {
    const months = await rows({
      group_by: [{ field, by: "month" }],
      measures: [count],
      fill: true,
      time_zone: "Asia/Tokyo",
    });
    expect(months.reduce((total, [, n]) => total + Number(n), 0)).toBe(4);
    expect(months).toContainEqual(["2026-07-01", 1]);
  }
});
