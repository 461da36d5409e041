import { beforeAll, describe, expect, test } from "vitest";
import { CONTEXT } from "../../support/context.ts";
import type { TestDatabase } from "../../support/databases.ts";
import { count, createReader, is, type Reader } from "../support/reader.ts";

/** Types under which "acme" and "acme " are equal, and on MySQL "ACME" too. */
const LOOSE = { postgres: "char(8)", mysql: "varchar(8) collate utf8mb4_general_ci" };

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
  LIMITS ROWS 20 GROUPS 45 RANKED GROUPS 60 CELLS 60 BYTES 1000
END
CREATE RESOURCE buyers IN shop
  ON buyers
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, name, status, email
  MODEL WITHHELD email
END
CREATE RESOURCE sales IN shop
  ON sales
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP buyer ON buyer_id REFERENCES buyers REVERSE sales
  ALLOW READ id, status
END
CREATE RESOURCE folders IN shop
  ON binders
  PRIMARY KEY org, id
  TENANT KEY org
  ALLOW READ id
END
CREATE RESOURCE files IN shop
  ON files
  PRIMARY KEY id
  RELATIONSHIP folder ON org, folder_id REFERENCES folders
  TENANT THROUGH folder
  ALLOW READ id
END
CREATE RESOURCE visits IN shop
  ON visits
  PRIMARY KEY id
  SHARED REFERENCE
  ALLOW READ id, day, page, visitor, body
  MODEL WITHHELD visitor
END
CREATE BOUNDARY numbered
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE stock IN numbered
  ON stock
  PRIMARY KEY id
  TENANT KEY store
  ALLOW READ id
END`;

export function describeScope(database: TestDatabase) {
  let reader: Reader;

  describe("scope and limits", () => {
    beforeAll(async () => {
      const loose = LOOSE[database.engine];
      const visits = Array.from({ length: 86 }, (_, i) => {
        const day = new Date(Date.UTC(2025, 0, 6 + 7 * (i % 43))).toISOString().slice(0, 10);
        return `(${i}, '${day}', ${i % 50}, ${i % 12}, '${"x".repeat(i === 85 ? 2000 : 300)}')`;
      });
      await database.sql(`
        create table buyers (id int primary key, org ${loose}, name text, status text, email text);
        create table sales (id int primary key, org ${loose}, buyer_id int, status text);
        create table binders (org ${loose}, id int, primary key (org, id));
        create table files (id int primary key, org ${loose}, folder_id int);
        create table stock (id int primary key, store int);
        create table visits (id int primary key, day date, page int, visitor int, body text);
        insert into buyers values (1, 'acme', 'Own', 'late', 'a@x'), (2, 'ACME', 'Other', 'late', 'b@x');
        insert into sales values (1, 'acme', 1, 'paid'), (2, 'acme', null, 'late'), (3, 'acme', 2, 'late'), (4, 'ACME', 1, 'paid');
        insert into binders values ('acme', 1);
        insert into files values (1, 'acme', 1), (2, 'ACME', 1);
        insert into stock values (1, 1), (2, 0);
        insert into visits values ${visits.join(", ")}`);
      reader = await createReader(database, CONTRACT);
    });

    test("another tenant's parent looks like none, and its children are not counted", async () => {
      const byName = { from: "sales", group_by: ["buyer.name"], measures: [count] };
      expect(await reader.rows(byName)).toEqual([
        ["Own", 1],
        [null, 2],
      ]);
      const children = { from: "buyers", select: ["id"], measures: [{ ...count, over: "sales" }] };
      expect(await reader.rows(children)).toEqual([[1, 1]]);
    });

    test("a path filters the related table, though the plan's own has that column too", async () => {
      const plan = { from: "sales", select: ["id"], where: [is("buyer.status", "eq", "late")] };
      expect(await reader.rows(plan)).toEqual([[1]]);
    });

    test("tenants that a collation holds equal stay apart, in a composite link too", async () => {
      const counts = (from: string) =>
        Promise.all(
          ["acme", "ACME", "acme "].map((tenant) =>
            reader.rows({ from, measures: [count] }, { tenant }),
          ),
        );
      expect((await counts("sales")).flat(2)).toEqual([3, 1, 0]);
      expect((await counts("files")).flat(2)).toEqual([1, 0, 0]);
    });

    test("an integer tenant has one spelling", async () => {
      const plan = { from: "stock", select: ["id"] };
      expect(await reader.rows(plan, { tenant: "1" })).toEqual([[1]]);
      for (const tenant of ["1abc", "01", "1.0", "+1", " 1", "1e0", "-0", "abc", "true"]) {
        expect(await reader.refusal(plan, { tenant }), tenant).toMatchObject({
          code: "NOT_ALLOWED",
          requests: 0,
        });
      }
    });

    test("43 weeks come in pages, and none is lost", async () => {
      const plan = {
        from: "visits",
        group_by: [{ field: "day", by: "week" }],
        measures: [count],
        limit: 500,
      };
      const pages = await Promise.all([0, 20, 40].map((offset) => reader.ask(plan, { offset })));
      expect(pages.map(({ rows, more }) => [rows.length, more])).toEqual([
        [20, true],
        [20, true],
        [3, false],
      ]);
      expect(new Set(pages.flatMap(({ rows }) => rows.map(([week]) => week))).size).toBe(43);
    });

    test("too many groups are refused, and more may be ranked", async () => {
      const plan = { from: "visits", group_by: ["page"], measures: [count], limit: 1 };
      expect(await reader.refusal(plan)).toMatchObject({
        code: "TOO_LARGE",
        next: expect.stringContaining("order_by"),
      });
      expect(await reader.ask({ ...plan, order_by: ["count"] })).toMatchObject({
        rows: [[36, 1]],
        more: true,
      });
      expect(
        await reader.refusal({ ...plan, group_by: ["id"], order_by: ["count"] }),
      ).toMatchObject({ code: "TOO_LARGE" });
      const filled = {
        from: "visits",
        group_by: [{ field: "day", by: "day" }],
        measures: [count],
        fill: true,
      };
      expect(await reader.refusal(filled)).toMatchObject({ code: "TOO_LARGE" });
    });

    test("CELLS and BYTES shorten a page and say so", async () => {
      const wide = await reader.ask({ from: "visits", select: ["id", "day", "page", "visitor"] });
      expect([wide.rows.length, wide.more]).toEqual([15, true]);
      const long = await reader.ask({ from: "visits", select: ["body"] });
      expect([long.rows.length, long.more]).toEqual([3, true]);
      const huge = await reader.refusal({ from: "visits", select: ["body"] }, { offset: 85 });
      expect(huge).toMatchObject({ code: "TOO_LARGE", source_queried: true });
    });

    test("withheld groups come in an order that only the secret decides", async () => {
      const order = async (shuffleKey: string) =>
        (
          await reader.rows(
            { from: "visits", group_by: ["visitor"] },
            { shuffleKey: () => shuffleKey },
          )
        ).flat();
      const sorted = Array.from({ length: 12 }, (_, visitor) => visitor);
      const first = await order("one");
      expect(first.toSorted((a, b) => Number(a) - Number(b))).toEqual(sorted);
      expect(first).not.toEqual(sorted);
      expect(await order("one")).toEqual(first);
      expect(await order("two")).not.toEqual(first);
    });
  });
}
