import { describe, expect, test } from "vitest";
import { openFolders } from "./folders.ts";
import { askSql } from "./support.ts";

const down = (start: string, first = "", next = "", union = "union all") =>
  `with recursive t as (select id, size${first} from folders where ${start} ${union}
   select f.id, f.size${next} from folders f join t on f.parent_id = t.id)`;
const up = (start: string, union = "union all") =>
  `with recursive t as (select id, parent_id, size from folders where ${start} ${union}
   select f.id, f.parent_id, f.size from t join folders f on f.id = t.parent_id)`;

describe.each(await openFolders())(
  "on $engine",
  ({ engine, reader, expectSame, expectRefused }) => {
    test.each([
      `${down("id = 1")} select sum(size), count(*) from t`,
      `${down("name = 'root'")} select sum(size) from t`,
      `${down("id = 101")} select count(*) from t`,
      `${down("id = -1")} select count(*) from t`,
      `${down("id in (1, 2)")} select * from t`,
      `${down("id in (1, 2)", "", "", "union")} select sum(size), count(*) from t`,
      `${down("id < 6", ", id as root", ", t.root")} select root, sum(size), count(*) from t group by 1`,
      `${down("id = 1", ", 0 as depth, name::text as path", ", depth + 1, path || ' > ' || f.name")} select * from t order by depth`,
      `${down("id = 101", ", id::text as path", ", path || '/' || f.id")} select max(length(path)) from t`,
      `${down("id = 1", ", kind, name, price, owner", ", f.kind, f.name, f.price, f.owner")} select * from t where kind = 'y' or name = 'taxes' order by kind`,
      `${down("id = 1", ", price::numeric as product", ", product * f.price")} select * from t`,
      `${down("id = 1", ", size::bigint * 1000000000 as total", ", total * 10 + f.size")} select id, total / 7 from t`,
      `${down("id = 1", ", 0 as depth", ", depth + 1")} select depth, count(*), avg(depth) from t group by rollup (1)`,
      `${down("id = 2")} select sum(bytes) from t join files i on i.folder_id = t.id`,
      `${down("id = 2")} select label from files where folder_id in (select id from t)`,
      `${down("id = 1", ", 0::float as e", ", exp(f.size::float) / exp(f.size::float)")} select * from t`,
      `${up("id = 3")} select * from t`,
      `${up("id = 5")} select * from t`,
      `${up("id in (3, 8)", "union")} select sum(size) from t`,
      "with recursive t(id) as (select 2 union select f.id from folders f, t where f.parent_id = t.id) select * from t",
      "with recursive t(id) as (select folder_id from files where id = 5 union all select f.parent_id from folders f join t using (id)) select * from t",
      "with recursive t(id, n) as (select id, 1 from folders where id = 100 union all select f.id, n + 1 from folders f join t on f.parent_id = t.id where n < 5) select * from t",
      "with recursive roots as (select id from folders where id = 2), t as (select id from roots union all select f.id from folders f join t on f.parent_id = t.id) select count(*) from t a join t b on a.id = b.id",
      `${down("id = 1", ", extra", ", f.extra")} select id, extra->'tags'->>0 from t`,
      `${down("id = 1", ", extra", ", f.extra")} select id, tag from t, json_array_elements_text(extra->'tags') tag`,
      ...(engine === "postgres"
        ? [
            `${down("id = 1", ", array[id] as path", ", path || f.id")} select id, array_to_string(path, '/') from t order by path`,
            `${down("id = 1", ", array[name::text] as path", ", array_append(path, f.name)")} select id, cardinality(path), path[2] from t`,
            "with recursive t as (select id, array[id] seen from folders where id = 6 union all select f.id, seen || f.id from folders f join t on f.parent_id = t.id where not f.id = any(seen)) select id from t",
          ]
        : []),
    ])("%s", expectSame);

    test.each([
      [`${down("id = 6")} select sum(size) from t`, "cycle"],
      [`${down("id = 6")} select id from t limit 1`, "cycle"],
      [`${down("id = 6", "", "", "union")} select id from t where id = 6`, "cycle"],
      [`${down("id = 6")} select id from folders where exists (select 1 from t)`, "cycle"],
      [`${up("id = 9")} select id from t limit 1`, "cycle"],
      [`${down("id = 100")} select id from t limit 1`, "100 levels"],
      [`${up("id = 201")} select count(*) from t`, "100 levels"],
      [
        `${down("id = 101", ", name::text as path", ", path || path")} select id from t`,
        "characters long",
      ],
      [`${down("id in (1, 2)")} select sum(size) from t`, "twice"],
      [`${down("id in (1, 2)")} select count(*) from t`, "twice"],
      [
        `${down("id in (1, 2)")} select sum(bytes) from t join files i on i.folder_id = t.id`,
        "twice",
      ],
      [`${down("id in (1, 2)", ", 0 as d", ", d + 1", "union")} select sum(size) from t`, "twice"],
      [`${up("id in (3, 8)")} select sum(size) from t`, "twice"],
      [`${down("id = 1")} select sum(size) from t join files i on i.folder_id = t.id`, "twice"],
      [
        `${down("id = 1", ", 0 as a, 0 as b, rank_ as c", ", b, c, a")} select id from t where a = 1`,
        "cannot be filtered",
      ],
      [`${down("id = 1", ", name as a, owner as b", ", b, a")} select a from t`, "withheld"],
      [`${down("id = 1", ", name", ", f.owner")} select name from t`, "withheld"],
      [
        `${down("id = 1", ", owner", ", f.owner")} select id from t where owner like 'a%'`,
        "withheld",
      ],
      [
        "with recursive t(n) as (select 1 union all select n + 1 from t) select * from t",
        "relationship",
      ],
      [
        "with recursive t as (select id from folders union all select f.id from folders f join t on f.size = t.id) select * from t",
        "relationship",
      ],
      [
        "with recursive t as (select id from folders union all select f.id from folders f join t on f.parent_id = t.id join files i on i.folder_id = f.id) select * from t",
        "repeats",
      ],
      [
        "with recursive t as (select id from folders union all select max(f.id) from folders f join t on f.parent_id = t.id) select * from t",
        "recursive part",
      ],
      [
        "with recursive t as (select id from folders union all select id from folders where parent_id in (select id from t)) select * from t",
        "WITH RECURSIVE",
      ],
    ])("refused with $1: $0", expectRefused);

    test("a value that is handed down is summed only with a note", async () => {
      const sql = `${down("id = 1", ", size as top", ", t.top")} select sum(top) from t`;
      expect((await askSql(reader, sql)).notes).toEqual([expect.stringContaining("once for each")]);
    });
  },
);
