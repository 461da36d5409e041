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
});
