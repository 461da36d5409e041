import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { zoneHistory } from "../../shared/base/zones.ts";
import { redactPlan } from "../../shared/plan/redact.ts";
import { parsePlan, STEPPED_PLAN_JSON_SCHEMA } from "../../shared/plan/schema.ts";
import { planInWords } from "../../shared/plan/words.ts";
import { bindPlan, samplePlan } from "../../shared/query/plan/saved.ts";
import { randomPlan } from "./oracle/generate.ts";
import { seeded } from "./oracle/random.ts";
import { BOUNDARIES } from "./oracle/world.ts";

const from = "orders";
const is = (field: string, op: string, value: unknown) => ({ field, op, value }) as never;

describe("parsing a plan", () => {
  test("forgives JSON text, numbers as text, and options that are filled with nothing", () => {
    const plan = parsePlan({
      from,
      where:
        '[{"field": "code", "op": "=", "value": "007"}, {"field": "id", "op": "IN", "value": "[1, 2]"}]',
      having: {
        field: "",
        op: null,
        value: "",
        any: [{ field: "n", op: "gt", value: 1, any: [], has: "" }],
      },
      group_by: "region",
      order_by: [{ field: "n", dir: "DESC" }],
      select: [],
      fill: "true",
      limit: "25",
      cursor: null,
      time_zone: "",
    });
    expect(plan).toEqual({
      from,
      where: [is("code", "eq", "007"), is("id", "in", [1, 2])],
      having: [{ any: [is("n", "gt", 1)] }],
      group_by: [{ field: "region" }],
      order_by: [{ field: "n", dir: "desc" }],
      fill: true,
      limit: 25,
    });
  });

  test.each(["", "[1]", "null", "true"])("the value %j stays text", (value) => {
    expect(parsePlan({ from, where: [is("a", "eq", value)] }).where).toEqual([
      is("a", "eq", value),
    ]);
  });

  test.each<[unknown, RegExp]>([
    [null, /The plan must be an object/],
    [{}, /from must be text/],
    [{ from, limit: "2.5" }, /limit must be a whole number/],
    [{ from, limit: 0 }, /limit must be a whole number of at least 1/],
    [{ from, filters: [] }, /no key "filters"/],
    [JSON.parse('{"from": "a", "__proto__": {}}'), /no key "__proto__"/],
    [{ from, where: "[{" }, /where\[0\] must be an object/],
    [
      { from, where: [is("a", "like", "b")] },
      /where\[0\].op must be one of .*contains.*not "like"/,
    ],
    [{ from, where: [is("a", "in", [[1]])] }, /where\[0\].value\[0\] must be text/],
    [{ from, where: [{ any: [] }] }, /where\[0\]/],
    [{ from, where: [{ any: [{ has: "b" }] }] }, /any\[0\] has no key "has"/],
    [{ from, where: [{ has: "b", field: "c" }] }, /no key "field"/],
    [{ from, where: '[{"field": "id", "op": "eq", "value": 9007199254740993}]' }, /more digits/],
    [{ from, measures: [{ fn: "count", as: "a\0b" }] }, /control character/],
    [{ from, measures: [{ fn: "percentile", p: 90 }] }, /p must be a number from 0 to 1/],
  ])("refuses %j", (plan, message) => {
    expect(() => parsePlan(plan)).toThrow(/^\[INVALID_ARGUMENTS\]/);
    expect(() => parsePlan(plan)).toThrow(message);
  });

  test("refuses what is past a limit, however far", () => {
    for (const where of [
      Array(100_000).fill(is("a", "eq", 1)),
      [is("a", "in", Array(1001).fill(1))],
      [is("a", "eq", "x".repeat(1_000_000))],
    ]) {
      expect(() => parsePlan({ from, where })).toThrow(/^\[TOO_LARGE\]/);
    }
    const nested = `${'{"any":['.repeat(20_000)}${"]}".repeat(20_000)}`;
    expect(() => parsePlan({ from, where: nested })).toThrow(/^\[INVALID_ARGUMENTS\]/);
  });

  test("a parsed plan parses to itself, and the published schema has all its keys", () => {
    const random = seeded(1);
    for (let round = 0; round < 100; round++) {
      const plan = parsePlan(randomPlan(random, random.pick(BOUNDARIES), "postgres"));
      expect(parsePlan(JSON.parse(JSON.stringify(plan)))).toEqual(plan);
      expect(Object.keys(STEPPED_PLAN_JSON_SCHEMA.properties)).toEqual(
        expect.arrayContaining(Object.keys(plan)),
      );
    }
  });

  test("the published schema is small and plain", () => {
    const text = JSON.stringify(STEPPED_PLAN_JSON_SCHEMA);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(6000);
    expect(text).not.toMatch(/\$ref|anyOf|oneOf/);
  });
});

describe("a saved plan", () => {
  const [a, b] = [{ arg: "a" }, { arg: "b" }];
  const where = (filter: object, args: object) =>
    bindPlan({ plan: { from, where: [filter as never] } }, args).where;

  test("takes its arguments as values, whatever they look like", () => {
    expect(where(is("x", "eq", a), { a: '{"arg": "b"}', b: "1" })).toEqual([
      is("x", "eq", '{"arg": "b"}'),
    ]);
    expect(where(is("x", "eq", a), { a: false })).toEqual([is("x", "eq", false)]);
    expect(where(is("x", "in", a), { a: '["p", "q"]' })).toEqual([is("x", "in", ['["p", "q"]'])]);
  });

  test("drops only as much as an argument that is left out stood for", () => {
    expect(where(is("x", "eq", { arg: "constructor" }), {})).toBeUndefined();
    expect(where({ any: [is("x", "eq", a), is("y", "eq", b)] }, {})).toBeUndefined();
    expect(where({ any: [is("x", "eq", a), is("y", "eq", b)] }, { b: "1" })).toEqual([
      { any: [is("y", "eq", "1")] },
    ]);
    expect(where({ has: "lines", where: [is("x", "eq", a)] }, {})).toEqual([{ has: "lines" }]);
    expect(where(is("x", "in", [a, b]), { b: "1" })).toEqual([is("x", "in", ["1"])]);
    expect(where(is("x", "between", [a, b]), { a: "1" })).toEqual([is("x", "gte", "1")]);
    expect(where(is("x", "within", { from: a, until: b }), { b: "today" })).toEqual([
      is("x", "lt", "today"),
    ]);
    expect(bindPlan({ plan: { from, limit: a } }, {})).toEqual({ from });
  });

  test("can be sampled without knowing its fields' types", () => {
    const compare = { field: "at", window: { from: a, until: b }, to: "preceding_period" };
    expect(
      samplePlan({ plan: { from, where: [is("x", "in", [a])], compare, limit: b } }, [
        { name: "b", type: "number", required: true },
      ]),
    ).toEqual({
      from,
      where: [{ field: "x", op: "not_null" }],
      compare: { ...compare, window: ["2001-01-01", "2001-01-02"] },
      limit: 1,
    });
  });
});

test("a redacted plan keeps its shape and windows, and none of its values", () => {
  const secret = is("a", "in", ["secret"]);
  const plan = parsePlan({
    from,
    derive: [{ as: "d", fn: "days_between", of: ["1984-05-06", "at"] }],
    where: [
      secret,
      { any: [secret] },
      { has: "b", where: [{ any: [secret] }] },
      is("at", "within", "last_6_months"),
    ],
    measures: [{ fn: "count", where: [is("at", "within", "secret")] }],
    compare: { field: "at", window: { from: "secret", until: "secret" }, to: ["secret", "secret"] },
    having: [secret],
    cursor: "secret",
  });
  const redacted = redactPlan(plan, (value) =>
    createHash("sha256").update(`${value}`).digest("hex"),
  );
  expect(JSON.stringify(redacted)).not.toMatch(/secret|1984/);
  expect(parsePlan(redacted).where?.[3]).toEqual(plan.where?.[3]);
});

test("a plan reads as a sentence", () => {
  const plan = parsePlan({
    from,
    where: [is("paid_at", "within", "last_6_months"), { has_no: "refunds" }],
    group_by: ["region", { field: "paid_at", by: "month" }],
    measures: [{ fn: "sum", field: "amount" }],
    limit: 3,
  });
  expect(planInWords(plan)).toBe(
    "Show the sum of amount from orders, where paid_at is within last 6 months and it has no refunds, by region and month of paid_at, the first 3.",
  );
});

test("a zone's history has each change to the second", () => {
  const { changes, offsets } = zoneHistory("Australia/Lord_Howe");
  const index = changes.indexOf(Date.parse("2024-04-06T15:00:00Z") / 1000);
  expect(offsets.slice(index, index + 2)).toEqual([11 * 3600, 10.5 * 3600]);
});
