import { beforeAll, describe, expect, test } from "vitest";
import { dialectOf } from "../../../shared/engines/reads.ts";
import { explain } from "../../../shared/query/statement.ts";
import { CONTEXT } from "../../support/context.ts";
import type { TestDatabase } from "../../support/databases.ts";
import { count, createReader, is, type Reader } from "../support/reader.ts";

const SETUP = `
  create table homes (id int primary key, city text, phone text);
  create table grades (id int primary key, home_id int);
  create table crew (id int primary key, org text, boss_id int, home_id int, name text, email text, badge text,
    role text, salary numeric, age int, hired date, seen timestamptz, secret text, doc jsonb, gone date, woke timestamp);
  create table polls (id int primary key, org text, staff_id int, score int, taken timestamptz);
  insert into crew (id, org, name, email, badge, role, salary, age, hired, gone) values
    (1, 'acme', 'Ann', 'z@x', 'b1', 'lead', 90, 41, '2024-01-31', null),
    (2, 'acme', 'Bob', 'a@x', 'b2', 'crew', 30, 25, '2024-02-29', null),
    (3, 'acme', 'Cy', null, 'b3', 'crew', 10, 60, '2024-03-01', '2024-04-01')`;

const CONTRACT = `${CONTEXT}
CREATE BOUNDARY work
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE staff IN work
  ON crew
  PRIMARY KEY id
  TENANT KEY org
  ALWAYS WHERE gone IS NULL
  RELATIONSHIP boss ON boss_id REFERENCES staff REVERSE reports
  RELATIONSHIP home ON home_id REFERENCES homes
  ALLOW READ id, name, email, badge, role, salary, age, hired, seen, doc, woke
  FIELD woke STORED IN 'Asia/Tokyo'
  MODEL WITHHELD email, badge
  KEEP OUT secret
  FIELD badge ONLY SELECT, FILTER
  FIELD role VALUES ('lead', 'crew')
  FIELD salary UNIT 'USD' ONLY MEASURE ACKNOWLEDGED
  DERIVE months = age * 12
  METRIC crew_pay = SUM salary WHERE role = 'crew' / COUNT ROWS UNIT 'USD'
  BAND generation ON age EDGES (30, 50)
END
CREATE RESOURCE homes IN work
  ON homes
  PRIMARY KEY id
  SCOPED BY REFERENCE
  ALLOW READ city
  KEEP OUT phone
END
CREATE RESOURCE polls IN work
  ON polls
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP person ON staff_id REFERENCES staff
  MIN GROUP SIZE 5 BY staff_id
  ALLOW GROUP taken, person.role
  ALLOW MEASURE score
END`;

const where = (...filters: unknown[]) => ({ measures: [count], where: filters });
const measure = (fn: string, field?: string, rest = {}) => ({ measures: [{ fn, field, ...rest }] });
const grouped = (group: unknown, rest = {}) => ({ group_by: [group], measures: [count], ...rest });
const derive = (fn: string, ...of: unknown[]) => ({ derive: [{ as: "d", fn, of }], select: ["d"] });
const poll = (plan: object) => ({ ...plan, from: "polls" });
const doubling = Array.from({ length: 12 }, (_, i) => ({
  as: `d${i}`,
  fn: "add",
  of: i ? [`d${i - 1}`, `d${i - 1}`] : ["age", 1],
}));

/** Each plan, and words that its refusal must hold. */
const REFUSED: Record<string, [object, string][]> = {
  UNKNOWN_RESOURCE: [
    [{ from: "stuff", ...where() }, "staff"],
    [{ from: "constructor", ...where() }, "staff"],
  ],
  UNKNOWN_FIELD: [
    [{ select: ["nmae"] }, "name"],
    [{ select: ["__proto__"] }, "name"],
    [{ select: ["id"], order_by: ["home.phone"] }, "home.city"],
    [where(is("org", "eq", "globex")), "no field"],
    [{ select: ["reports.name"] }, "has_no"],
    [where({ has: "boss" }), "reports"],
    [{ measures: [{ metric: "pay" }] }, "crew_pay"],
    [measure("sum", "crew_pay"), "metric"],
    [grouped({ band: "era" }), "generation"],
    [grouped("role", { having: [is("n", "gt", 1)] }), "count"],
    [poll(grouped("staff_id")), "person.role"],
  ],
  NOT_ALLOWED: [
    [{ from: "homes", select: ["city"] }, "home from staff"],
    [{ select: ["salary"] }, "measured"],
    [derive("multiply", "salary", 1), "measured"],
    [where(is("salary", "gt", 50)), "measured"],
    [where({ field: "age", op: "lt", value_of: "salary" }), "measured"],
    [where(is("email", "eq", "a@x")), "withheld"],
    [where(is("badge", "starts_with", "b")), "withheld"],
    [where({ field: "name", op: "eq", value_of: "badge" }), "withheld"],
    [where({ has: "reports", where: [is("boss.email", "gt", "m")] }), "withheld"],
    [{ select: ["id"], order_by: ["email"] }, "withheld"],
    [grouped({ field: "email", as: "e" }, { order_by: ["e"] }), "withheld"],
    [grouped({ field: "email", as: "e" }, { having: [is("e", "lt", "m")] }), "withheld"],
    [measure("min", "email"), "withheld"],
    [poll({ select: ["score"] }), "select"],
    [poll(measure("median", "score")), "median"],
    [poll(grouped("score")), "measured"],
    [poll(grouped({ field: "taken", by: "hour" })), "hour"],
    [poll(where({ any: [is("person.role", "eq", "lead")] })), "any"],
    [poll(where(is("person.name", "neq", "Ann"))), "person.role"],
    [poll(grouped("taken")), "whole days"],
    [poll(where(is("taken", "lte", "2024-03-01T00:00:00Z"))), "whole days"],
    [poll(where(is("taken", "lt", "2024-03-01T00:00:00+01:00"))), "whole days"],
    // A midnight passes the grammar, and gets as far as the threshold.
    [poll(where(is("taken", "lt", "2024-03-01T01:00:00+01:00"))), "at least 5"],
    [poll(where(is("taken", "lt", "now"))), "whole days"],
    [poll(where(is("taken", "within", "last_2_hours"))), "whole days"],
    [poll({ ...where(), time_zone: "Asia/Tokyo" }), "time zone"],
    [poll(measure("sum", "score")), "at least 5"],
  ],
  INVALID_ARGUMENTS: [
    [
      { select: ["hired", "age"], calculate: [{ as: "so_far", fn: "running_total", of: ["age"] }] },
      "does not go with select",
    ],
    [{ select: ["name"], where: { email: null } }, "has no key"],
    [{}, "asks for nothing"],
    [{ select: ["id"], group_by: ["role"] }, "group_by"],
    [{ select: ["role"], measures: [count] }, "group_by"],
    [{ measures: [count, count] }, '"as"'],
    [where(is("id", "eq", "abc")), "whole number"],
    [where(is("id", "eq", 1.5)), "whole number"],
    [where(is("id", "gt", "1e999")), "number"],
    [where(is("role", "in", ["crew", "Lead"])), "lead"],
    [where(is("name", "eq", null)), "is_null"],
    [where(is("name", "is_null", false)), "no value"],
    [where(is("name", "eq", ["a"])), "in for a list"],
    [where(is("name", "in", [])), "empty"],
    [where(is("name", "eq", "a\0b")), "NUL"],
    [where(is("age", "contains", "4")), "integer"],
    [where(is("age", "between", [1])), "two values"],
    [where(is("doc", "eq", "{}")), "json"],
    [where(is("hired", "eq", "2024-02-30")), "not a date"],
    [where(is("hired", "gt", "this_month")), "within"],
    [where(is("hired", "gt", "2024-02-01T10:00:00Z")), "whole days"],
    [where(is("seen", "within", "last_month")), "previous_"],
    [where(is("seen", "within", "last_99999_days")), "10000"],
    [where(is("seen", "within", ["2024-02-02", "2024-02-01"])), "empty"],
    [where({ field: "age", op: "eq", value_of: "name" }), "cannot be compared"],
    [{ ...where(), time_zone: "Mars/Olympus" }, "IANA"],
    [{ ...where(), time_zone: "EST" }, "IANA"],
    [measure("sum", "name"), "number"],
    [measure("sum"), "needs a field"],
    [measure("percentile", "age"), "needs p"],
    [grouped({ field: "hired", by: "hour" }), "no hours"],
    [grouped({ field: "age", bands: [5, 5] }), "rise"],
    [grouped({ field: "age", bands: [5], labels: ["one"] }), "2 bands"],
    [grouped("role", { fill: true }), "time bucket"],
    [grouped("role", { calculate: [{ as: "c", fn: "change", of: ["count"] }] }), "time bucket"],
    [
      { ...where(), compare: { field: "hired", window: "this_month", to: "before" } },
      "preceding_period",
    ],
    [derive("days_between", "age", "now"), "date"],
    [{ derive: [{ as: "age", fn: "add", of: ["age", 1] }], select: ["age"] }, "already"],
  ],
  TOO_LARGE: [
    [{ select: ["boss.boss.boss.boss.boss.name"] }, "4 links"],
    [{ derive: doubling, select: ["d11"] }, "100 parts"],
    [where(...Array(30).fill({ has: "reports" })), "24 tables"],
    [where(...Array(5).fill({ any: Array(50).fill(is("id", "eq", 1)) })), "250 filters"],
    [where(...Array(6).fill(is("id", "in", Array(1000).fill(1)))), "6,000 values"],
  ],
};

export function describeRefusals(database: TestDatabase) {
  describe("the contract's rules", () => {
    let reader: Reader;
    beforeAll(async () => {
      await database.sql(SETUP);
      reader = await createReader(database, CONTRACT, { now: new Date("2024-03-31T10:00:00Z") });
    });
    const ask = (plan: object) => reader.ask({ from: "staff", ...plan });
    const refusal = (plan: object) => reader.refusal({ from: "staff", ...plan });

    test.each(Object.entries(REFUSED))(
      "%s names the cause, and runs no query",
      async (code, cases) => {
        for (const [plan, words] of cases) {
          const { message, next, ...rest } = await refusal(plan);
          const label = JSON.stringify(plan).slice(0, 200);
          expect.soft(rest, label).toMatchObject({ code, source_queried: false, requests: 0 });
          expect.soft(`${message} ${next}`, label).toContain(words);
        }
      },
    );

    test("a kept-out column cannot be told from one that does not exist", async () => {
      const [keptOut, missing] = [
        await refusal({ select: ["secret"] }),
        await refusal({ select: ["secrez"] }),
      ];
      expect(keptOut.message.replace("secret", "secrez")).toBe(missing.message);
      expect(keptOut.code).toBe(missing.code);
      expect(keptOut.next + missing.next).not.toContain("secret");
    });

    test("a withheld field can be selected, counted and tested for NULL, and matched if ONLY says so", async () => {
      const answer = await ask({
        select: ["name", "email"],
        where: [is("email", "not_null"), is("badge", "eq", "b2")],
      });
      expect(answer.rows).toEqual([["Bob", "a@x"]]);
      expect(answer.columns.map(({ withheld }) => withheld)).toEqual([false, true]);
      expect(await ask(measure("count_distinct", "email"))).toMatchObject({
        rows: [[2]],
        columns: [{ withheld: false }],
      });
    });

    test("a contract's metrics, bands and derived fields, under their default names", async () => {
      const measures = [
        { metric: "crew_pay" },
        { fn: "max", field: "months" },
        { fn: "sum", field: "salary" },
      ];
      const { columns, rows } = await ask({ group_by: [{ band: "generation" }], measures });
      expect(columns).toMatchObject([
        { name: "generation", type: "text" },
        { name: "crew_pay", type: "decimal", unit: "USD" },
        { name: "max_months", type: "integer" },
        { name: "sum_salary", type: "decimal", unit: "USD" },
      ]);
      expect(rows).toEqual([
        ["<30", "30.000000", 300, "30"],
        ["30..50", "0.000000", 492, "90"],
      ]);
    });

    test("bands take labels, and a range leaves its end out", async () => {
      const range = is("hired", "within", { from: "2024-01-31T00:00:00Z", until: "2024-02-29" });
      const plan = grouped(
        { field: "age", bands: [30], labels: ["young", "old"] },
        { where: [range] },
      );
      expect((await ask(plan)).rows).toEqual([["old", 1]]);
    });

    test("notes give each resolved range, and warn of a parent's repeated field", async () => {
      const compare = { field: "seen", window: "month_to_date", to: "preceding_period" };
      const plan = {
        ...measure("sum", "boss.age"),
        where: [is("hired", "within", "last_2_weeks")],
        compare,
      };
      expect((await ask(plan)).notes).toEqual([
        "last_2_weeks is 2024-03-18 through 2024-03-31 (UTC).",
        "Compared 2024-03-01 until 2024-03-31T10:00:00+00:00 (UTC) with 2024-02-01 through 2024-02-29 (UTC).",
        "boss.age counts once for each row of staff.",
      ]);
    });

    test("a name in another case, or behind its resource's, is understood", async () => {
      expect((await ask({ from: "Work.STAFF", select: ["staff.Name"] })).rows).toEqual([
        ["Ann"],
        ["Bob"],
      ]);
    });

    test("count(*), a number for a name and {} for nothing are understood", async () => {
      const answer = await ask({ ...measure("count", "*", { as: 2024 }), where: {}, compare: {} });
      expect(answer).toMatchObject({ columns: [{ name: "2024" }], rows: [[2]] });
    });

    test("a plan with many outputs works on fewer groups", () => {
      const measures = Array.from({ length: 25 }, (_, n) => ({ fn: "count", as: `n${n}` }));
      const compare = { field: "hired", window: "this_year", to: "preceding_period" };
      const plan = { from: "staff", group_by: ["id"], measures, compare, order_by: ["n0"] };
      expect(reader.resolve(plan).maxFetched).toBe(1980);
    });

    test("a query tells its cost, what it uses, and its statement without the caller", () => {
      const query = reader.resolve({ from: "staff", select: ["name", "home.city"], limit: 7 });
      expect(query.worstCaseCells).toBe(14);
      expect(query.uses.map(({ table, columns }) => [table, columns.toSorted()])).toEqual([
        ["crew", ["gone", "home_id", "id", "name", "org"]],
        ["homes", ["city", "id"]],
      ]);
      expect(explain(query, dialectOf(query.resource))).toContain('"t0"."org" = :tenant');
      expect(reader.resolve({ from: "staff", ...where() }).worstCaseCells).toBe(1);
    });
  });
}
