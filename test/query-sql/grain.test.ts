import { afterAll, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { createReader } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";
import { askSql, FIRM } from "./support.ts";

const database = await createDatabase(
  "pglite",
  `create table carts (id int primary key, org text, total int);
  create table lines (id int primary key, org text, cart_id int, n int);
  create table notes (id int primary key, org text, cart_id int);
  create table tags (id int primary key, org text, cart_id int not null, name text not null, word text,
    unique (cart_id, name), unique (cart_id, word));
  insert into tags values (1, 'acme', 1, 'size', 'big'), (2, 'acme', 1, 'colour', null), (3, 'acme', 1, 'age', null);
  insert into carts values (1, 'acme', 70), (2, 'acme', 30);
  insert into lines values (1, 'acme', 1, 1), (2, 'acme', 1, 2), (3, 'acme', 2, 4);
  insert into notes values (1, 'acme', 1), (2, 'acme', 1)`,
);
afterAll(database.close);

const resource = (name: string, fields: string, more = "") =>
  `CREATE RESOURCE ${name} IN firm\nON ${name}\nPRIMARY KEY id\nTENANT KEY org\nALLOW READ ${fields}\n${more}\nEND`;
const link = (name: string) => `RELATIONSHIP cart ON cart_id REFERENCES carts REVERSE ${name}`;
const reader = await createReader(
  database,
  [
    FIRM,
    resource("carts", "id, total"),
    resource("lines", "id, cart_id, n", link("lines")),
    resource("notes", "id", link("notes")),
    resource("tags", "name, word", link("tags")),
  ].join("\n"),
);

const DOWN = "from carts c join lines l on l.cart_id = c.id";
const UP = "from lines l join carts c on l.cart_id = c.id";
const total = (inner: string) =>
  attempt(() => askSql(reader, `select sum(total) from (${inner}) t`));

/** Each repeats a cart's total once for each of its lines. */
const repeating = (rows: string) => [
  `select c.total ${rows}`,
  `select c.total ${rows} order by l.n limit 9`,
  `select c.total, rank() over (order by l.n) ${rows}`,
  `select distinct c.total, l.id ${rows}`,
  `select distinct on (l.id) c.total ${rows}`,
  `select c.total, l.id ${rows} group by 1, 2`,
  `select l.id, max(c.total) as total ${rows} group by 1`,
  `select first_value(c.total) over (partition by c.id order by l.id) as total ${rows}`,
  `select total from (select c.total + 0 as total, l.id ${rows} limit 9) s group by total, id`,
  `select c.total, l.id ${rows} union select 0, 0`,
];

test.each(repeating(DOWN))("a row that a join repeats is not summed: %s", async (inner) => {
  expect(await total(inner)).toMatchObject({
    code: "NOT_ALLOWED",
    message: expect.stringContaining("twice"),
  });
});

test.each([
  ...repeating(UP),
  "select (select total from carts c where c.id = l.cart_id) as total from lines l",
])("a parent's value counts for each child, and the answer says so: %s", async (inner) => {
  const notes = [expect.stringContaining("total counts once for each")];
  expect(await total(inner)).toMatchObject({ value: { rows: [[170]], notes } });
});

test.each([
  `select c.id, c.total ${DOWN} group by 1, 2`,
  `select distinct c.id, c.total ${DOWN}`,
  `select distinct on (c.id) c.total ${DOWN} order by c.id, l.n`,
  `select c.id, max(c.total) as total ${DOWN} group by 1`,
  `select total from (select c.total, row_number() over (partition by c.id) k ${DOWN}) s where k = 1`,
  `select id, total from (select c.id, c.total ${DOWN} limit 9) s group by 1, 2`,
  `select c.id, c.total ${DOWN} union select 0, 0`,
])("rows that are brought back to one for each cart are summed: %s", async (inner) => {
  expect(await total(inner)).toMatchObject({ value: { rows: [[100]], notes: [] } });
});

test("two kinds of children do not multiply each other past a subquery", async () => {
  const sql = `select count(*) from (select 1 ${DOWN} join notes m on m.cart_id = c.id limit 99) t`;
  expect(await attempt(() => askSql(reader, sql))).toMatchObject({ code: "NOT_ALLOWED" });
});

test("pairs that were made distinct can be counted", async () => {
  const sql = `select count(total) from (select distinct c.total, l.n ${DOWN}) t`;
  expect((await askSql(reader, sql)).rows).toEqual([[3]]);
});

test("a link that stands in each branch of an OR is followed, though its column is unlisted", async () => {
  const sql = `select count(m.id) from notes m, carts c
    where (m.cart_id = c.id and total = 70) or (c.id = m.cart_id and m.id > 5)`;
  expect((await askSql(reader, sql)).rows).toEqual([[2]]);
});

test("a unique key with its rest fixed joins one row, unless it may be NULL", async () => {
  const sizes = (on: string, by: string) =>
    askSql(
      reader,
      `select ${by}, sum(c.total) from carts c left join tags t on t.cart_id = c.id ${on} group by 1`,
    );
  expect((await sizes("and t.name = 'size'", "t.word")).rows).toEqual([
    ["big", 70],
    [null, 30],
  ]);
  expect(await attempt(() => sizes("", "t.word"))).toMatchObject({ code: "NOT_ALLOWED" });
});

test("a sum over subtotals says that it has them", async () => {
  const subtotals = "select id, sum(total) as total from carts group by rollup (id)";
  expect((await askSql(reader, subtotals)).notes).toEqual([]);
  expect(await total(subtotals)).toMatchObject({
    value: { notes: [expect.stringContaining("reads subtotals too")] },
  });
});

test("a row counts once for each key of its JSON object, but an array may hold an item twice", async () => {
  const grouped = (rows: string) =>
    attempt(() => askSql(reader, `select k, sum(total) from carts, ${rows} as t (k) group by k`));
  const object = `'{"a": 1, "b": 1, "a": 2}'`;
  expect(await grouped(`jsonb_object_keys(${object}::jsonb)`)).toMatchObject({
    value: {
      rows: [
        ["a", 100],
        ["b", 100],
      ],
    },
  });
  for (const rows of [
    `json_object_keys(${object}::json)`,
    `jsonb_array_elements_text('["a", "a"]'::jsonb)`,
  ]) {
    expect(await grouped(rows)).toMatchObject({ next: expect.stringContaining("item twice") });
  }
});
