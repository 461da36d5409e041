import { beforeAll, describe, expect, test, vi } from "vitest";
import { SourceError } from "../../../shared/database/source.ts";
import { runQuery } from "../../../shared/source/run.ts";
import { CONTEXT } from "../../support/context.ts";
import type { TestDatabase } from "../../support/databases.ts";
import { count, createReader, is, type Reader } from "../support/reader.ts";

const SETUP = {
  postgres: `
    create table amounts (id bigint primary key, amount numeric(20, 2), at timestamptz, day date);
    create table "user" (id int primary key, "order" int, "group" text, "paid?" int, "größe netto" text, "a.b" int);
    create type mood as enum ('sad', 'fine');
    create table oddities (id int primary key, doc json, bytes bytea, ratio real, token uuid, code char(4), flag boolean,
      clock time, mood mood, tags text[], address inet, small smallint, note text, wall timestamp(6));
    insert into oddities values (1, '["a"]', '\\x00ff80', 0.1, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'ab', true,
      '09:30', 'fine', '{x,y}', '10.0.0.1', 7, 'École 100%', '2026-01-15 04:30:00.000001');`,
  mysql: `
    create table amounts (id bigint primary key, amount decimal(20, 2), at timestamp null, day date);
    create table user (id int primary key, \`order\` int, \`group\` text, \`paid?\` int, \`größe netto\` text, \`a.b\` int);
    create table oddities (id int primary key, doc json, bytes blob, ratio float, token char(36), code char(4), flag tinyint(1),
      clock time, mood enum('sad', 'fine'), tags set('x', 'y'), address year, small bit(4), note text character set latin1, wall datetime(6));
    insert into oddities values (1, '["a"]', x'00ff80', 0.1, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'ab', true,
      '09:30', 'fine', 'x,y', 2026, 7, 'École 100%', '2026-01-15 04:30:00.000001');`,
};
const quoted = (database: TestDatabase) => (database.engine === "mysql" ? "user" : '"user"');
const ODD = "doc, bytes, ratio, token, code, flag, clock, mood, tags, address, small, note, wall";

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY b
  USING CONTEXT app
  SOURCE main
  SINGLE ORGANIZATION 'acme' ACKNOWLEDGED
END
CREATE RESOURCE amounts IN b
  ON amounts
  PRIMARY KEY id
  ALLOW READ id, amount, at, day
END
CREATE RESOURCE users IN b
  ON "user"
  PRIMARY KEY id
  ALLOW READ id, "order", "group", "paid?", "größe netto", "a.b"
END
CREATE RESOURCE oddities IN b
  ON oddities
  PRIMARY KEY id
  ALLOW READ id, ${ODD}
END`;

export function describeValues(database: TestDatabase) {
  describe("values", () => {
    let reader: Reader;
    beforeAll(async () => {
      await database.sql(`${SETUP[database.engine]}
        insert into oddities (id) values (2);
        insert into amounts values (9007199254740992, 123456789012345678.90, '2026-01-15 04:30:00', '9999-12-31'),
          (9007199254740993, 0.01, '2026-07-15 04:30:00', '2026-03-31');
        insert into ${quoted(database)} values (1, 5, '007', 1, 'groß', 3), (2, 6, '7', 0, 'x''; COMMIT; DELETE FROM amounts; --', 4)`);
      reader = await createReader(database, CONTRACT);
    });
    const ids = async (from: string, ...where: unknown[]) =>
      (await reader.rows({ from, select: ["id"], where })).flat();

    test("neighbouring ids beyond 2^53 are told apart, and a JSON number for one is refused", async () => {
      expect(await ids("amounts", is("id", "eq", "9007199254740993"))).toEqual([
        "9007199254740993",
      ]);
      expect(await ids("amounts", is("id", "in", ["9007199254740992", "1"]))).toEqual([
        "9007199254740992",
      ]);
      const refusal = await reader.refusal({
        from: "amounts",
        select: ["id"],
        where: [is("id", "eq", 2 ** 53)],
      });
      expect(refusal).toMatchObject({ code: "INVALID_ARGUMENTS", requests: 0 });
    });

    test("sums, averages, medians and spreads keep every digit", async () => {
      const measures = ["sum", "avg", "median", "stddev_pop"].map((fn) => ({
        fn,
        field: "amount",
      }));
      expect(await reader.rows({ from: "amounts", measures })).toEqual([
        [
          "123456789012345678.91",
          "61728394506172839.455000",
          expect.stringMatching(/^61728394506172839\.4550*$/),
          "61728394506172839.445000",
        ],
      ]);
    });

    test("a day in a named zone follows its summer time", async () => {
      const plan = {
        from: "amounts",
        group_by: [{ field: "at", by: "day" }],
        time_zone: "america/new_york",
      };
      expect(await reader.rows(plan)).toEqual([["2026-01-14"], ["2026-07-15"]]);
    });

    test("a DATE never shifts, and the last day of all can be named", async () => {
      const where = [is("day", "lte", "9999-12-31"), is("at", "lte", "9999-12-31")];
      const plan = {
        from: "amounts",
        group_by: [{ field: "day", by: "day" }],
        where,
        time_zone: "Pacific/Honolulu",
      };
      expect(await reader.rows(plan)).toEqual([["2026-03-31"], ["9999-12-31"]]);
    });

    test("keywords, question marks, dots and spaces are names like any other", async () => {
      const select = ["order", "group", "paid?", "größe netto", "a.b"];
      const plan = { from: "users", select, where: [is("paid?", "eq", 1)], order_by: ["order"] };
      expect(await reader.rows(plan)).toEqual([[5, "007", 1, "groß", 3]]);
    });

    test("text stays text, and an alias never becomes SQL", async () => {
      expect(await ids("users", is("group", "eq", "007"))).toEqual([1]);
      expect(await ids("users", is("group", "eq", 7))).toEqual([2]);
      expect(await ids("users", is("größe netto", "in", [0, "?' or 1=1 -- \\"]))).toEqual([]);
      expect(
        await ids("users", is("größe netto", "eq", "x'; COMMIT; DELETE FROM amounts; --")),
      ).toEqual([2]);
      const alias = "n /*! , secret */";
      const answer = await reader.ask({
        from: "amounts",
        measures: [{ ...count, as: alias }],
        order_by: [alias],
      });
      expect([answer.columns[0]?.name, answer.rows]).toEqual([alias, [[2]]]);
      expect(JSON.stringify(database.traffic.requests.at(-1))).not.toContain("secret */");
    });

    test("text matching is literal, and ignores case but not accents", async () => {
      const matches = async (op: string, text: string) =>
        (await ids("oddities", is("note", op, text))).length;
      expect([await matches("contains", "éCOLE"), await matches("ends_with", "0%")]).toEqual([
        1, 1,
      ]);
      for (const text of ["ecole", "_", "1%", "\\", "!", "😀"])
        expect(await matches("contains", text), text).toBe(0);
    });

    test("a character that a column cannot hold matches nothing", async () => {
      expect(await ids("oddities", is("note", "eq", "😀"))).toEqual([]);
      expect(await ids("oddities", is("note", "in", ["日本", "École 100%", "😀"]))).toEqual([1]);
    });

    test("every kind of column can be selected, tested for NULL and counted", async () => {
      const fields = ODD.split(", ");
      const [full, empty] = await reader.rows({ from: "oddities", select: fields });
      expect(full?.slice(0, 4)).toEqual([
        '["a"]',
        "AP+A",
        0.1,
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
      ]);
      expect(full?.slice(-3)).toEqual([7, "École 100%", "2026-01-15T04:30:00.000001Z"]);
      expect(empty).toEqual(fields.map(() => null));
      expect(await ids("oddities", ...fields.map((field) => is(field, "is_null")))).toEqual([2]);
      const measures = fields.map((field) => ({ fn: "count", field }));
      expect(await reader.rows({ from: "oddities", measures })).toEqual([fields.map(() => 1)]);
    });

    test("a value that an answer shows finds its row and its group again", async () => {
      const fields = ODD.split(", ").filter((field) => field !== "doc" && field !== "tags");
      const [values = []] = await reader.rows({ from: "oddities", select: fields, limit: 1 });
      for (const [index, field] of fields.entries()) {
        expect(await ids("oddities", is(field, "eq", values[index])), field).toEqual([1]);
        const groups = await reader.rows({
          from: "oddities",
          group_by: [field],
          measures: [count],
        });
        expect(groups, field).toEqual([
          [values[index], 1],
          [null, 1],
        ]);
      }
    });

    test("a time of day is compared as a time, however it is spelled", async () => {
      expect(await ids("oddities", is("clock", "eq", "9:30"))).toEqual([1]);
      expect(await ids("oddities", is("clock", "between", ["9:00", "09:30"]))).toEqual([1]);
      expect(await ids("oddities", is("clock", "lt", "9:00"))).toEqual([]);
      const latest = { from: "oddities", measures: [{ fn: "max", field: "clock" }] };
      expect(await reader.rows(latest)).toEqual([["09:30:00"]]);
      const noon = { ...latest, where: [is("clock", "eq", "noon")] };
      expect(await reader.refusal(noon)).toMatchObject({ code: "INVALID_ARGUMENTS", requests: 0 });
    });

    test("having tests text as where does, padding and case included", async () => {
      const plan = { from: "oddities", group_by: ["code", "clock"], measures: [count] };
      const filters = [
        is("code", "eq", "ab"),
        is("code", "in", ["AB"]),
        is("code", "not_in", ["ab"]),
        is("code", "lt", "B"),
        is("clock", "lte", "9:30"),
      ];
      for (const filter of filters) {
        const kept = await reader.rows({ ...plan, having: [filter] });
        expect(kept, filter.op).toEqual(await reader.rows({ ...plan, where: [filter] }));
      }
    });

    test("no contract can allow an answer that would fill a Worker's memory", () => {
      const plan = { from: "amounts", select: ["id", "amount"] };
      const limits = { ...reader.resolve(plan).limits, rows: 1e6, cells: 1e9, bytes: 1e9 };
      const query = reader.resolve(plan, { limits });
      expect([query.limit, query.limits.bytes]).toEqual([25_000, 2 ** 21]);
    });

    test("a page that is too large to fetch is fetched shorter, and says so", async () => {
      const query = reader.resolve({ from: "amounts", select: ["id"] });
      const read = vi.fn(database.read.read).mockRejectedValueOnce(new SourceError("too_large"));
      const scope = { tenant: "acme", principal: "ann", settings: [] };
      const page = await runQuery(query, scope, { ...database.read, read });
      expect(page).toMatchObject({ rows: [["9007199254740992"]], more: true });
    });

    test("a changed type stops the plans that read the column, and no others", async () => {
      const change = {
        postgres: 'alter "order" type numeric(8, 2)',
        mysql: "modify `order` decimal(8, 2)",
      };
      await database.sql(
        `alter table ${quoted(database)} ${change[database.engine]}, add extra int`,
      );
      for (const plan of [
        { select: ["order"] },
        { measures: [{ fn: "sum", field: "order" }] },
        { select: ["id"], where: [is("order", "gt", 100)] },
      ]) {
        expect(await reader.refusal({ from: "users", ...plan })).toMatchObject({ code: "DRIFT" });
      }
      expect(await ids("users")).toEqual([1, 2]);
      expect(await reader.refusal({ from: "users", select: ["extra"] })).toMatchObject({
        code: "UNKNOWN_FIELD",
      });
    });
  });
}
