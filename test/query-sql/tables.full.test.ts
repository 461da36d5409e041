import { describe, test } from "vitest";
import { openFolders } from "./folders.ts";

const LARGEST =
  "select id, bytes from files where folder_id = f.id order by bytes desc, id limit 2";

describe.each(await openFolders())("on $engine", ({ engine, expectSame, expectRefused }) => {
  describe("LATERAL", () => {
    test.each([
      `select f.name, x.bytes from folders f, lateral (${LARGEST}) x`,
      `select f.id, x.id from folders f left join lateral (${LARGEST}) x on x.bytes > 10 where f.id < 9`,
      `select f.kind, sum(x.bytes), count(*) from folders f cross join lateral (${LARGEST}) x group by 1`,
      "select sum(f.size), sum(x.bytes) from folders f left join lateral (select bytes from files where folder_id = f.id order by made limit 1) x on true",
      "select sum(f.size), sum(x.n) from folders f, lateral (select count(*) n from files where folder_id = f.id) x",
      "select f.id, b.c from folders f, lateral (select f.size * 2 as d) a, lateral (select a.d + f.id as c) b where b.c > 3 and f.id < 9",
      "select f.id, x.label from folders f left join lateral (select label from files where folder_id = f.id) x on true where f.id < 9",
      "select id, (select max(x.id) from folders c, lateral (select id from files where folder_id = c.id and bytes > p.size order by id limit 1) x where c.parent_id = p.id) from folders p where id < 9",
      // Each of these would overflow on another tenant's row.
      "select i.id, x.e > 1 from files i, lateral (select exp(i.bytes::float) as e) x where x.e > 0",
      "select i.id from files i, lateral (select i.bytes as b limit 1) x where exp(x.b::float) > 0",
      "select i.id, x.id from files i, lateral (select id from folders where size < exp(i.bytes::float) order by id limit 1) x",
      "select f.id, x.id from folders f, lateral (select id from files where folder_id = f.id and exp(f.size::float) > 0 order by id limit 1) x",
      ...(engine === "postgres"
        ? [
            "select f.id, sum(n) from folders f, generate_series(1, f.size) n where f.id < 9 group by 1",
          ]
        : []),
    ])("%s", expectSame);

    test.each([
      [`select sum(f.size) from folders f, lateral (${LARGEST}) x`, "twice"],
      [
        `select sum(x.bytes) from folders f, lateral (${LARGEST}) x, lateral (${LARGEST}) y`,
        "twice",
      ],
      [
        "select sum(x.size) from folders f, lateral (select f.size from files where folder_id = f.id) x",
        "twice",
      ],
      [
        "select sum(x.s) from folders f join files i on i.folder_id = f.id, lateral (select f.size as s) x",
        "twice",
      ],
      [
        "select 1 from folders f, lateral (select id from files where bytes > f.size) x",
        "relationship",
      ],
      [
        "select x.o from folders f, lateral (select f.owner as o) x where x.o like 'a%'",
        "withheld",
      ],
      [`select 1 from folders f right join lateral (${LARGEST}) x on true`, "LATERAL"],
    ])("refused with $1: $0", expectRefused);
  });

  describe("grouping sets", () => {
    test.each([
      "select kind, name, sum(size), avg(price), grouping(kind, name) from folders group by rollup (kind, name)",
      "select kind, parent_id is null, count(*), max(name) from folders group by cube (1, 2) order by 1, 2",
      "select kind, name, count(*) from folders group by grouping sets ((), (), kind, (name), ())",
      "select kind, name, size, count(*) from folders group by kind, rollup ((name, size))",
      "select kind, count(*), sum(size) from folders where id < 0 group by rollup (kind)",
      "select kind from folders group by rollup (kind) order by grouping(kind) desc, kind",
      "select 1 from folders group by ()",
      "select grouping(kind), count(*) from folders group by (kind, name)",
      "select coalesce(name, 'all'), sum(size), rank() over (partition by grouping(name) order by sum(size)) from folders group by rollup (name) having grouping(name) = 1 or name <> 'loop'",
      "select date_trunc('month', made)::date, label, count(distinct f.id), sum(bytes) from files i join folders f on f.id = i.folder_id group by cube (1, label)",
      "select * from (select made, label, count(*) n from files group by cube (made, label)) s where extract(month from made) = 1 or label is null",
      "select id, name, kind, sum(size) from folders where id < 9 group by id, rollup (kind)",
      "select name, percentile_cont(0.5) within group (order by size) from folders group by rollup (name)",
      "select owner, count(*) from folders group by rollup (owner)",
    ])("%s", expectSame);

    test.each([
      [
        "select i.id, sum(f.size) from folders f join files i on i.folder_id = f.id group by rollup (i.id)",
        "twice",
      ],
      ["select id, name from folders group by rollup (id)", "neither grouped"],
      ["select count(*) from folders group by rollup (rank_)", "cannot be grouped"],
      ["select count(*) from folders group by rollup (owner) order by owner", "withheld"],
      ["select grouping(size) from folders group by rollup (kind)", "keys of GROUP BY"],
      ["select kind from folders where grouping(kind) = 0 group by kind", "grouping() here"],
      ["select 1 from folders group by cube (id, name, kind, size, price, parent_id)", "32"],
    ])("refused with $1: $0", expectRefused);
  });

  describe("VALUES, and no table", () => {
    test.each([
      "values (2, 'b'), (1.5, null), (null, 'longer')",
      "values (2), (1) order by column1 limit 1",
      "select date '2026-03-01' - 1, 7 / 2",
      "select count(*) where false",
      "with given(low) as (values (4)) select sum(size) from folders, given where size > low",
      "select v.word, sum(f.size) from folders f join (values ('root', 'top'), ('taxes', 'dull')) v(name, word) using (name) group by 1",
      "select id from folders where id in (values (1), (4))",
      "with bands(low, high) as (values (0, 9), (10, 99)) select low, count(distinct id) from bands left join folders on size between low and high group by 1",
      "select v.what, sum(v.n) from folders f, lateral (values ('size', f.size), ('price', f.price)) v(what, n) group by 1",
    ])("%s", expectSame);

    test.each([
      ["select sum(size) from folders join (values (1), (1.0)) v(id) using (id)", "twice"],
      ["values (1), (2, 3)", "differ in length"],
      ["select v.* from folders f, lateral (values (f.owner), (f.name)) v", "withheld"],
    ])("refused with $1: $0", expectRefused);
  });
});
