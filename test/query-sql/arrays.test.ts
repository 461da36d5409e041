import { afterAll, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { createReader, is } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";
import { agrees, askSql, FIRM } from "./support.ts";

const ID = "00000000-0000-4000-8000-00000000000a";
const SETUP = String.raw`
create type mood as enum ('sad', 'glad');
create table posts (id int primary key, org text, views int, mood mood, tags text[], codes varchar(3)[],
  sizes int[], refs uuid[], moods mood[], times timestamptz[], hidden text[], shown text[]);
insert into posts (id, org, views, mood, tags, codes, sizes, refs, moods) values
  (1, 'acme', 5, 'sad', '{red,blue,red}', '{red}', '{1,2}', '{${ID}}', '{glad,sad}'),
  (2, 'acme', 7, 'sad', '{"a,\"b",NULL,"NULL"}', '{ab}', '{{3,4},{5,6}}', '{}', '{glad}'),
  (3, 'acme', 9, null, '{}', '{}', '{}', null, '{}'), (4, 'acme', 1, 'glad', null, null, '{NULL,4}', null, null),
  (5, 'globex', 1, 'sad', '{red,secret}', '{red}', '{1000}', '{${ID}}', '{sad}')`;

const database = await createDatabase("pglite", SETUP);
afterAll(database.close);
const reader = await createReader(
  database,
  `${FIRM}
CREATE RESOURCE posts IN firm
  ON posts
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, views, mood, tags, codes, sizes, refs, moods, times, hidden, shown
  MODEL WITHHELD hidden
  FIELD shown ONLY SELECT
END`,
);

function onOwnRows(sql: string) {
  return database.sql(`with posts as (select * from posts where org = 'acme') ${sql}`);
}

test.each([
  ...[
    "'red' = any(tags), 'red' <> all(tags), 'ab' = any(codes), 'reds' = any(codes)",
    "id = any(sizes), 2.5 < all(sizes), mood = any(moods), 'sad' < any(moods)",
    `'${ID.toUpperCase()}' = any(refs), refs @> '{${ID}}', refs && array['${ID}']::uuid[]`,
    `tags @> array['red'], tags <@ '{red,blue}', tags && array['a,"b', 'x'], tags && array['NULL']`,
    "codes @> array['red']::varchar[], tags @> codes::text[], moods @> '{sad}', moods::text[] && array['sad']",
    "sizes @> array[1], sizes && array[id, views], tags = '{}', tags <> array[]::text[]",
    "cardinality(sizes), array_length(sizes, 1), array_length(sizes, 2), cardinality(coalesce(tags, '{a}'))",
    "tags[1], sizes[id] + 1, moods[2], tags[-1], (array[views, id])[2]",
    `'a,"b' = any('{"a,\\"b", c}'), views = any(array[5, 7]::int[]), id <> all('{}'), id = any('{1,null}')`,
    "(select sum(n) from unnest(sizes) n)",
  ].map((columns) => `select id, ${columns} from posts`),
  "select tag, count(*), count(distinct id) from posts, unnest(tags) tag group by 1",
  "select unnest(codes) as code, count(*) from posts group by code",
  "select id, t, n from posts left join unnest(tags) with ordinality u(t, n) on true",
  "select m, count(*) from posts cross join unnest(moods) m where m >= 'sad' group by m order by m",
  "select min(m), max(m::text) from posts, unnest(moods) m",
  "select r from posts, unnest(refs) r",
  "select avg(n), sum(n * views) from posts, unnest(sizes) n where exp(n) > 0",
  "select w, max(p.id) from unnest(array[5, 6]) w left join posts p on p.views = w group by w",
  "select id from posts where exists (select 1 from unnest(tags) t where t like 'b%')",
])("%s", async (sql) => {
  const { rows, columns } = await askSql(reader, sql);
  expect(await agrees(rows, columns.length, sql, onOwnRows), JSON.stringify(rows)).toBe(true);
});

test("an array is shown as a list of its elements' type", async () => {
  const sql = "select array[id, 2], array['a'], coalesce(codes, '{long}') from posts where id = 4";
  expect((await askSql(reader, sql)).rows).toEqual([[[4, 2], ["a"], ["long"]]]);
});

test.each([
  [is("tags", "includes", "red"), [1]],
  [is("tags", "includes", 'a,"b'), [2]],
  [is("tags", "includes", "NULL"), [2]],
  [is("tags", "includes", ["red", "green"]), []],
  [is("codes", "includes", "reds"), []],
  [is("sizes", "includes", "4"), [2, 4]],
  [is("refs", "includes", ID.toUpperCase()), [1]],
  [is("moods", "includes", ["sad", "glad"]), [1]],
])("a plan filters by %j", async (filter, ids) => {
  const rows = await reader.rows({ from: "posts", select: ["id"], where: [filter] });
  expect(rows.flat()).toEqual(ids);
});

test.each([
  ["select tag, sum(views) from posts, unnest(tags) tag group by 1", "count a row twice"],
  ["select count(*) from posts, unnest(hidden)", "withheld"],
  ["select cardinality(hidden) from posts", "withheld"],
  ["select id from posts where 'a' = any(shown)", "cannot be filtered"],
  ["select count(*) from posts, unnest(shown)", "cannot be filtered"],
  ["select id from posts where id = any(tags)", "does not go with"],
  ["select id from posts where 'a' like any(tags)", "like with ANY"],
  ["select id from posts where tags && sizes", "does not go with"],
  ["select t from posts, unnest(times) t", "does not fit unnest"],
  ["select tags[1:2] from posts", "A slice"],
  ["select unnest(tags), rank() over (order by id) from posts", "unnest here"],
])("refused: %s", async (sql, words) => {
  const outcome = await attempt(() => askSql(reader, sql));
  expect(outcome).toMatchObject({ message: expect.stringContaining(words) });
});
