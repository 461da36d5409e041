import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ENGINES } from "../support/databases.ts";
import { startStack, type TestStack } from "../support/stack.ts";

const CONTRACT = `
CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
  BIND principal FROM HTTP_CLAIM sub REQUIRED
END

CREATE BOUNDARY people
  USING CONTEXT app
  SOURCE main
END

CREATE RESOURCE pay IN people
  ON pay
  PRIMARY KEY id
  TENANT KEY tenant_id
  MIN GROUP SIZE 5 BY person
  ALLOW GROUP team, paid_on
  ALLOW MEASURE amount, bonus
END

CREATE RESOURCE visits IN people
  ON visits
  PRIMARY KEY id
  TENANT KEY tenant_id
  MIN GROUP SIZE 5 BY person
  ALLOW GROUP clinic
  ALLOW MEASURE fee
END

CREATE CAPABILITY pay.sales_total
  USING CONTEXT app
  SOURCE main
  ON pay
  TENANT KEY tenant_id
  AGGREGATE READ SUM amount
  SELECT WHERE team = 'sales'
  MIN GROUP SIZE 5
END

CREATE CAPABILITY pay.board_total
  USING CONTEXT app
  SOURCE main
  ON pay
  TENANT KEY tenant_id
  AGGREGATE READ SUM amount
  SELECT WHERE team = 'board'
  MIN GROUP SIZE 5
END
`;

// Each test has a tenant of its own: 40 people in sales, 30 in support, and one on the board.
const TENANTS = 10;
const people = Array.from({ length: 71 }, (_, n) => n + 1);
const teamOf = (person: number) => (person <= 40 ? "sales" : person <= 70 ? "support" : "board");
const rows = Array.from({ length: TENANTS }, (_, tenant) =>
  people.flatMap((person) =>
    ["2026-01-31", "2026-02-28"].map((day, month) => {
      const id = tenant * 1000 + person * 2 + month;
      const bonus = person === 1 ? "null" : "5";
      return `(${id}, ${tenant}, ${person}, '${teamOf(person)}', '${day}', 100.25, ${bonus})`;
    }),
  ),
);
// A tenant for each case: its visits, as a person and a fee, and the sum that it may be shown.
const times = (count: number, visit: (n: number) => unknown[]) =>
  Array.from({ length: count }, (_, n) => visit(n));
const CLINICS = {
  "four people with many visits": [times(600, (n) => [n % 4, 1]), undefined],
  "four people, and visits of nobody": [times(9, (n) => [n < 4 ? n : null, 1]), undefined],
  "four people, and others with no fee": [times(9, (n) => [n, n < 4 ? 1 : null]), undefined],
  "five people, of whom one paid nothing": [times(5, (n) => [n, n]), 10],
  "six hundred people": [times(600, (n) => [n, 1]), 600],
};
const visits = Object.values(CLINICS).flatMap(([list], tenant) =>
  list.map(([person, fee], n) => `(${tenant * 1000 + n}, ${tenant}, ${person}, 'a', ${fee})`),
);
const SETUP = `
  create table visits (
    id int primary key, tenant_id int not null, person int, clinic varchar(9) not null, fee int
  );
  insert into visits values ${visits.join(", ")};
  create table pay (
    id int primary key, tenant_id int not null, person int not null, team varchar(20) not null,
    paid_on date not null, amount decimal(10,2) not null, bonus int
  );
  insert into pay values ${rows.flat().join(", ")};
`;

const sum = { fn: "sum", field: "amount", as: "paid" };
const total = { from: "pay", measures: [sum] };
const withoutBoard = [{ field: "team", op: "neq", value: "board" }];
const WITHHELD = { ok: true, rows: [], withheld: { groups: 1 } };

describe.each(ENGINES)("protection on %s", (engine) => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startStack({ engine, contract: CONTRACT, setup: SETUP });
  });
  afterAll(() => stack.stop());

  test("a small group is left out with its label, and calculations never see it", async () => {
    const answer = await stack.agent("0").explore({
      ...total,
      group_by: [{ field: "team" }],
      measures: [sum, { fn: "avg", field: "amount" }, { fn: "count" }],
      calculate: [{ as: "share", fn: "share", of: ["count"] }],
    });
    expect(answer.withheld).toEqual({ groups: 1 });
    expect(answer.rows.map((row) => row.slice(0, 4))).toEqual([
      ["sales", "8020.00", "100.250000", 80],
      ["support", "6015.00", "100.250000", 60],
    ]);
    expect(Number(answer.rows[0][4])).toBeCloseTo(80 / 140);
  });

  test("of two answers one person apart, asked at once by two principals, one is shown", async () => {
    const answers = await Promise.all([
      stack.agent("1", "a").explore(total),
      stack.agent("1", "b").explore({ ...total, where: withoutBoard }),
    ]);
    expect(answers.map(({ rows }) => rows.length).sort()).toEqual([0, 1]);
  });

  test("a filtered measure cannot do the subtraction inside one answer", async () => {
    const measures = [sum, { ...sum, as: "rest", where: withoutBoard }];
    expect(await stack.agent("2").explore({ ...total, measures })).toMatchObject(WITHHELD);
  });

  test("an average is checked against an earlier sum", async () => {
    await stack.agent("3").explore(total);
    const average = { ...total, measures: [{ fn: "avg", field: "amount" }], where: withoutBoard };
    expect(await stack.agent("3").explore(average)).toMatchObject(WITHHELD);
  });

  test("a rate of completion does not point at the one person with no value", async () => {
    const measures = [{ fn: "completion_rate", field: "bonus" }];
    expect(await stack.agent("4").explore({ ...total, measures })).toMatchObject(WITHHELD);
  });

  test("both periods of a comparison must be large enough", async () => {
    const compare = (to: string[]) => ({
      field: "paid_on",
      window: ["2026-02-01", "2026-02-28"],
      to,
    });
    const agent = stack.agent("5");
    const both = await agent.explore({ ...total, compare: compare(["2026-01-01", "2026-01-31"]) });
    expect(both.rows[0].slice(0, 2)).toEqual(["7117.75", "7117.75"]);
    const empty = { ...total, compare: compare(["2025-01-01", "2025-01-31"]) };
    expect(await agent.explore(empty)).toMatchObject(WITHHELD);
  });

  test("a repeat keeps its value and time until five people have changed", async () => {
    const first = await stack.agent("6").explore(total);
    await stack.sql("update pay set amount = 200.25 where tenant_id = 6 and person = 1");
    const repeat = await stack.agent("6", "colleague").explore({ ...total, order_by: ["paid"] });
    expect([repeat.rows, repeat.as_of]).toEqual([first.rows, first.as_of]);

    await stack.sql("update pay set amount = 200.25 where tenant_id = 6 and person <= 20");
    expect((await stack.agent("6").explore(total)).rows).toEqual([["18235.50"]]);
  });

  test("a count of distinct values does not show one person's new value", async () => {
    const plan = { from: "pay", measures: [{ fn: "count_distinct", field: "amount" }] };
    expect((await stack.agent("9").explore(plan)).rows).toEqual([[1]]);
    await stack.sql("update pay set amount = 0 where tenant_id = 9 and person = 1");
    const where = [{ field: "paid_on", op: "gte", value: "2020-01-01" }];
    expect(await stack.agent("9").explore({ ...plan, where })).toMatchObject(WITHHELD);
  });

  test.each(Object.keys(CLINICS))("the threshold counts entities: %s", async (name) => {
    const agent = stack.agent(String(Object.keys(CLINICS).indexOf(name)));
    const answer = await agent.explore({ from: "visits", measures: [{ fn: "sum", field: "fee" }] });
    expect(answer.ok).toBe(true);
    expect(answer.rows[0]?.[0]).toBe(CLINICS[name][1]);
  });

  test("a list of groups alone is held to the threshold", async () => {
    const answer = await stack.agent("7").explore({ from: "pay", group_by: [{ field: "team" }] });
    expect(answer.rows).toEqual([["sales"], ["support"]]);
  });

  test("a capability's MIN GROUP SIZE holds too", async () => {
    expect((await stack.agent("8").call("pay_sales_total")).rows).toEqual([["8020.00"]]);
    expect(await stack.agent("8").call("pay_board_total")).toMatchObject(WITHHELD);
  });
});
