import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { unmetInWords } from "../../shared/audit/unmet.ts";
import { printSavedPlan } from "../../shared/contract/print.ts";
import { events as table } from "../../shared/ledger/tables/events.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";

const SETUP = `
create table places (id int primary key, city text, phone text);
create table people (id int primary key, org text, name text, email text, salary int, grade int, secret text, place_id int);
create table bills (id int primary key, person_id int, amount numeric(8, 2), paid timestamptz);
create table calls (id int primary key, person_id int, minutes int, at time);
create table visits (id int primary key, org text, ward text, cost int);
insert into places values (1, 'Oslo', '555'), (2, 'not a number', '556'), (3, '7', '557');
insert into people values (1, 'acme', 'Ann', 'z@x', 10, 1, 's', 1), (2, 'acme', 'bob', 'a@x', 20, 2, 's', 3),
  (3, 'acme', '12', null, 30, 2, 's', null), (4, 'globex', 'Eve', 'e@x', 40, 3, 's', 2);
insert into bills values (1, 1, 1.50, '2026-03-31 00:00Z'), (2, 1, 2.25, '2026-03-31 12:00Z'), (3, 2, null, null), (4, 4, 100, null);
insert into calls values (1, 1, 5, '09:30'), (2, 1, 6, '14:00'), (3, 4, 7, '08:00');
insert into visits select n, 'acme', case when n < 3 then 'rare' else 'common' end, n from generate_series(1, 22) n;`;

const CONTRACT = `${CONTEXT}
CREATE BUDGET
  PER PRINCIPAL RATE PER MINUTE 1000
END
CREATE BOUNDARY firm
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
  LIMITS ROWS 3
END
CREATE RESOURCE people IN firm
  ON people
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP place ON place_id REFERENCES places
  ALLOW READ id, name, email, salary, grade
  MODEL WITHHELD email
  FIELD salary ONLY MEASURE ACKNOWLEDGED
  FIELD grade ONLY GROUP
  KEEP OUT secret
END
CREATE RESOURCE places IN firm
  ON places
  PRIMARY KEY id
  SCOPED BY REFERENCE
  ALLOW READ city
END
CREATE RESOURCE bills IN firm
  ON bills
  PRIMARY KEY id
  RELATIONSHIP person ON person_id REFERENCES people REVERSE bills
  TENANT THROUGH person
  ALLOW READ id, person_id, amount, paid
END
CREATE RESOURCE calls IN firm
  ON calls
  PRIMARY KEY id
  RELATIONSHIP person ON person_id REFERENCES people REVERSE calls
  TENANT THROUGH person
  ALLOW READ id, minutes, at
END
CREATE RESOURCE visits IN firm
  ON visits
  PRIMARY KEY id
  TENANT KEY org
  MIN GROUP SIZE 5
  ALLOW GROUP ward
  ALLOW MEASURE cost
END
CREATE BOUNDARY quiet
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE staff IN quiet
  ON people
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id
END`;

const byName = { fn: "eq", of: ["name", { value: { arg: "name" } }] };
const SAVED = printSavedPlan({
  name: "firm.named",
  context: "app",
  plan: { from: "people", steps: [{ from: ["people"], where: byName, select: ["id"] }] },
}).replace("  PLAN", "  ARG name STRING REQUIRED\n  PLAN");

const stack = await startStack({ contract: `${CONTRACT}\n${SAVED}`, setup: SETUP });
afterAll(stack.stop);
const agent = stack.agent("acme");
const ask = (sql: string, cursor?: string) => agent.call("query_sql", { sql, cursor });
const sent = () => stack.database.traffic.requests.filter(({ database }) => database === "read");

describe("SQL keeps its own meaning", () => {
  test.each([
    ["select sum(amount), count(*) from bills where id > 9", [[null, 0]]],
    ["select count(*) from bills where paid <= '2026-03-31'", [[1]]],
    ["select name from people where name like 'B%'", []],
    [
      "select 7 / 2, -7 / 2, sum(id) / 4, 9007199254740993 + 2, round(2.5), round(2.5::float) from bills",
      [[3, -3, 1, "9007199254740995", 3, 2]],
    ],
    ["select id from bills order by amount desc", [[3], [2], [1]]],
    ["select id from people where id not in (select amount from bills)", []],
    [
      "select p.name, a.city from people p join places a on a.id = p.place_id",
      [
        ["Ann", "Oslo"],
        ["bob", "7"],
      ],
    ],
    [
      "select p.id from people p left join calls c on c.person_id = p.id where c.person_id is null",
      [[2], [3]],
    ],
    [
      "select p.id from people p where exists (select 1 from calls c where c.person_id = p.id)",
      [[1]],
    ],
    [
      "select grade, sum(salary) from people group by grade",
      [
        [1, 10],
        [2, 50],
      ],
    ],
    [
      "select at, at::text as t from calls where at < '13:00' order by at",
      [["09:30:00", "09:30:00"]],
    ],
    [
      "select b.id, sum(p.salary) from people p join bills b on b.person_id = p.id group by b.id",
      [
        [1, 10],
        [2, 10],
        [3, 20],
      ],
    ],
    ["select max(paid) - min(paid) from bills", [["12:00:00"]]],
    [
      "select count(*), sum(b.amount) from people p full join bills b on b.person_id = p.id",
      [[4, "3.75"]],
    ],
  ])("%s", async (sql, rows) => {
    expect(await ask(sql)).toMatchObject({ ok: true, rows, more: false });
  });
});

describe("a refusal sends nothing to the source", () => {
  test.each([
    ["select id from people; select id from bills", "NOT_ALLOWED", "one SELECT"],
    ["delete from people", "NOT_ALLOWED", "one SELECT"],
    ["with d as (delete from bills returning id) select * from d", "NOT_ALLOWED", "one SELECT"],
    ["select id into copy from people", "NOT_ALLOWED", "one SELECT"],
    ["select id from people for update", "NOT_ALLOWED", "one SELECT"],
    ["-- nothing", "NOT_ALLOWED", "one SELECT"],
    ["select * from pg_catalog.pg_class", "UNKNOWN_RESOURCE", "pg_class"],
    ["select * from information_schema.tables", "UNKNOWN_RESOURCE", "tables"],
    ["select id from staff", "UNKNOWN_RESOURCE", "staff"],
    ["select pg_sleep(1) from people", "INVALID_ARGUMENTS", "pg_sleep"],
    ["select current_user from people", "INVALID_ARGUMENTS", "CURRENT_USER"],
    ["select id::regclass from people", "INVALID_ARGUMENTS", "regclass"],
    ["select * from pg_ls_dir('.')", "INVALID_ARGUMENTS", "function in FROM"],
    ["select id frm people", "INVALID_ARGUMENTS", "does not parse"],
    ["select id from people\0; drop table people", "INVALID_ARGUMENTS", "NUL"],
    [`select id from people -- ${"x".repeat(20_000)}`, "TOO_LARGE", "characters"],
    [`select ${"1+".repeat(9000)}1 from people`, "TOO_LARGE", "nested"],
    [
      `select ${"(".repeat(25)}true${" between false and true)".repeat(25)} from people`,
      "TOO_LARGE",
      "parts",
    ],
    [`select to_char(paid, '${"D".repeat(300)}!') from bills`, "INVALID_ARGUMENTS", "format"],
    ["select rank() over w from people window w as (order by rank() over w)", "TOO_LARGE", "parts"],
    [
      `select ${"((".repeat(12)}true${`, 1) in (${Array(30).fill("(true, 1)")}))`.repeat(12)} from people`,
      "TOO_LARGE",
      "parts",
    ],
    ["select secret from people", "UNKNOWN_FIELD", "no field"],
    ["select ctid from people", "UNKNOWN_FIELD", "no field"],
    ["select c.id from calls c join bills b on c.person_id = b.id", "UNKNOWN_FIELD", "no field"],
    [
      "select c.person_id from people p join calls c on c.person_id = p.id",
      "NOT_ALLOWED",
      "selected",
    ],
    [
      "select p.id from people p join bills b on b.id = p.id",
      "NOT_ALLOWED",
      "bills.person_id = people.id",
    ],
    ["select city from places", "NOT_ALLOWED", "places"],
    ["select id from people where exists (select 1 from places)", "NOT_ALLOWED", "own rows"],
    ["select a.city from people p join places a on true", "NOT_ALLOWED", "own rows"],
    [
      "select a.city from people p right join places a on a.id = p.place_id",
      "INVALID_ARGUMENTS",
      "RIGHT",
    ],
    [
      "select sum(b.amount) from people p join bills b on b.person_id = p.id join calls c on c.person_id = p.id",
      "NOT_ALLOWED",
      '"over":"bills"',
    ],
    [
      "with j as (select p.salary from people p join bills b on b.person_id = p.id) select sum(salary) from j",
      "NOT_ALLOWED",
      "twice",
    ],
    ["select id from people order by email", "NOT_ALLOWED", "withheld"],
    ["select lower(email::text) from people", "NOT_ALLOWED", "withheld"],
    ["select max(e) from (select email e from people) s", "NOT_ALLOWED", "withheld"],
    ["select id from people where 'a@x' in (select email from people)", "NOT_ALLOWED", "withheld"],
    ["select email from people intersect select 'a@x'", "NOT_ALLOWED", "withheld"],
    ["select s + 0 from (select salary s from people) t", "NOT_ALLOWED", "selected"],
    ["select sum(case when salary > 15 then 1 end) from people", "NOT_ALLOWED", "filtered"],
    ["select grade from people", "NOT_ALLOWED", "selected"],
    ["select cost from visits", "NOT_ALLOWED", "protected"],
    ["select sum(cost) from visits v(cost, a, b, c)", "NOT_ALLOWED", "protected"],
    ["select max(cost) from visits", "NOT_ALLOWED", "protected"],
    ["select (select count(*) from visits) from people", "NOT_ALLOWED", "protected"],
  ])("$1: $0", async (sql, code, words) => {
    const before = sent().length;
    const refusal = await ask(sql);
    expect(refusal).toMatchObject({ ok: false, code, source_queried: false });
    expect(`${refusal.message} ${refusal.next}`).toContain(words);
    expect(sent()).toHaveLength(before);
  });
});

test("no comment, alias or text is written into the statement", async () => {
  const answer = await ask(
    `/* marker */ select 'it''s' as "marker;" from people marker limit 1 -- marker`,
  );
  expect(answer).toMatchObject({ columns: [{ name: "marker;" }], rows: [["it's"]], more: false });
  expect(JSON.stringify(sent().at(-1))).not.toContain("marker");
});

test("another tenant's row cannot make a query fail", async () => {
  const own = await ask(
    "select id from people where id > 2 and case when id > 2 then name end::int = 12",
  );
  expect(own.rows).toEqual([[3]]);
  const reached =
    "select p.id from people p join places a on a.id = p.place_id where nullif(a.city, 'Oslo')::int = 7";
  expect((await ask(reached)).rows).toEqual([[2]]);
});

test("withheld values stay tokens through every step", async () => {
  const answer = await ask(
    "with s as (select * from (select id, email from people) t) select email, id from s",
  );
  expect(answer).toMatchObject({ ok: true, view_url: expect.any(String) });
  expect(JSON.stringify(answer.rows)).not.toContain("@");
});

test("a protected resource withholds its small groups", async () => {
  const answer = await ask(
    "select ward, sum(cost), count(1) from visits v where v.ward is not null group by 1",
  );
  expect(answer).toMatchObject({ rows: [["common", 250, 20]], withheld: { groups: 1 } });
});

test("pages end at the query's own LIMIT", async () => {
  const sql = "select id from people union all select id + 10 from bills order by 1 desc limit 5";
  const first = await ask(sql);
  const second = await ask(sql, first.cursor);
  expect([first.rows.flat(), second.rows.flat(), second.more]).toEqual([
    [13, 12, 11],
    [3, 2],
    false,
  ]);
});

test("explore_data and a saved plan take steps too", async () => {
  const from = ["people", { name: "places", via: "place" }];
  const answer = await agent.explore({ from: "people", steps: [{ from, select: ["city"] }] });
  expect(answer.rows).toEqual([["Oslo"], ["7"]]);
  expect((await agent.call("firm_named", { name: "bob" })).rows).toEqual([[2]]);
});

test("the audit trail holds the plan without its values, and protect saves it", async () => {
  const { evidence_id } = await ask(
    `with named as (select id, bool_or(name = 'Rumpelstiltskin') as is_named from people group by id)
     select id from named where is_named is true or id = 987654 and id >= all (select id from calls)`,
  );
  const events = () =>
    stack.ledger
      .select()
      .from(table)
      .then((rows) =>
        rows.map((row) => JSON.stringify(row)).filter((row) => row.includes(evidence_id)),
      );
  await expect.poll(events, { timeout: 30_000 }).toHaveLength(1);
  expect(String(await events())).toMatch(/steps/);
  expect(String(await events())).not.toMatch(/Rumpel|987654/);

  const file = join(stack.state, "protected.ambit.sql");
  writeFileSync(file, CONTRACT);
  const values = ["--arg", "name=Ann", "--value", "id=3", "--contract", file];
  await stack.cli("protect", evidence_id, "--name", "firm.either", ...values);
  expect(JSON.parse(readFileSync(file.replace("ambit.sql", "tests.json"), "utf8"))).toMatchObject({
    cases: [{ tool: "firm.either", arguments: { name: "Ann" }, expect: "allow" }],
  });
  await stack.activate(readFileSync(file, "utf8"));
  expect((await agent.call("firm_either", { name: "bob" })).rows).toEqual([[2], [3]]);
});

test("each kind of refusal that a wider contract would lift counts among what agents lacked", async () => {
  const wisher = stack.agent("wishes");
  for (const sql of [
    "select cost from visits",
    "select p.id from people p join bills b on b.id = p.id",
    "delete from bills",
  ]) {
    await wisher.call("query_sql", { sql });
  }
  await wisher.explore({ from: "staff", steps: [{ from: ["staff"], select: ["id"] }] });
  await wisher.explore({ from: "bills", group_by: [{ field: "amount", band: "size" }] });
  const admin = await stack.admin();
  const lacked = async () =>
    (await admin.listUnmet({ tenant: "wishes" })).unmet.map(unmetInWords).sort();
  await expect
    .poll(lacked, { timeout: 30_000 })
    .toEqual([
      "a statement other than one SELECT",
      "steps without ALLOW SQL",
      "the band size of bills",
      "the resource bills to be joined without a relationship",
      "the resource visits to be queried without its protection",
    ]);
});

test("without ALLOW SQL, only a saved plan has steps", async () => {
  const steps = [{ from: ["staff"], select: ["id"] }];
  expect(await agent.explore({ from: "staff", steps })).toMatchObject({ code: "NOT_ALLOWED" });

  const published = async () => JSON.stringify(await agent.rpc("tools/list"));
  expect(await published()).toContain('"steps"');
  await stack.activate(`${CONTRACT.replace("ALLOW SQL", "")}\n${SAVED}`);
  expect(await published()).not.toMatch(/"steps"|query_sql/);
  expect((await agent.call("firm_named", { name: "bob" })).rows).toEqual([[2]]);
});
