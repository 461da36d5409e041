import { expect, test } from "vitest";
import { MAX_STORED_SKETCHES } from "../../workers/mcp/budget/disclosures.ts";
import { HOUR_MS } from "../../workers/mcp/budget/storage.ts";
import { START, withTenant } from "../budget/harness.ts";
import { disclosureOf } from "./questions.ts";

const SIZES = { north: 20, south: 12, east: 6, isle: 1 };
const ROWS = Object.entries(SIZES)
  .flatMap(([region, size]) => Array(size).fill(region))
  .map((region, entity) => ({ id: entity, entity, region, amount: 10 }));

const inRegions = (...regions) => ({ where: (row) => regions.includes(row.region) });
const raised = (count) => ROWS.map((row) => (row.entity < count ? { ...row, amount: 11 } : row));
const QUESTIONS = {
  total: {},
  mainland: inRegions("north", "south", "east"),
  north: inRegions("north"),
  southAndEast: inRegions("south", "east"),
  byRegion: { by: ["region"] },
  count: { measures: [["count"]] },
  twoCounts: { measures: [["count"], ["count", (row) => row.region !== "isle"]] },
};

function disclosure(question, rows = ROWS) {
  const { cells, ...rest } = disclosureOf(rows, QUESTIONS[question] ?? question);
  return { ...rest, cells: cells.map(({ parts: _, ...cell }) => cell) };
}

function ask(tenant, question, { rows = ROWS, principal = "ann" } = {}) {
  const { value } = tenant.read({
    question,
    principal,
    cells: 200,
    disclosure: disclosure(question, rows),
  });
  return { ...value, rows: value.cells.map(({ labels, values }) => [...labels, ...values]) };
}

test.each([
  [["total", "mainland"]],
  [["mainland", "total"]],
  [["north", "southAndEast", "total"]],
  [["total", "north", "southAndEast"]],
  [["byRegion", "total"]],
  [["twoCounts"]],
])("the last of %j is withheld, whoever asks and across restarts", (questions) =>
  withTenant({}, (tenant) => {
    const answers = questions.map((question) => {
      tenant.reset();
      return ask(tenant, question, { principal: question });
    });
    expect(answers.pop()).toMatchObject({ rows: [], withheld: 1 });
    for (const { rows } of answers) expect(rows).not.toEqual([]);
    expect(tenant.drain().at(-1).call).toMatchObject({ rows: 0, withheld: { too_near: 1 } });
  }),
);

test("of two questions that ran side by side, the second to settle is withheld", () =>
  withTenant({}, (tenant) => {
    const calls = ["total", "mainland"].map((question) => ({ question, start: tenant.start() }));
    for (const { start, question } of calls) tenant.reserve(start, { cells: 1, question });
    const shown = calls.reverse().map(({ start, question }) => {
      const delivery = { rows: 1, columns: 1, disclosure: disclosure(question) };
      const outcome = tenant.settle(start.id, delivery);
      expect(tenant.settle(start.id, delivery)).toEqual(outcome);
      return outcome.value.cells.length;
    });
    expect(shown).toEqual([1, 0]);
  }));

test("groups that would add up to nearly the total lose their smallest, every time", () =>
  withTenant({}, (tenant) => {
    ask(tenant, "total");
    const answer = ask(tenant, "byRegion");
    expect(answer).toMatchObject({
      rows: [
        ["north", 200],
        ["south", 120],
      ],
      withheld: 2,
    });
    expect(ask(tenant, "byRegion")).toEqual(answer);
    expect(tenant.drain().map(({ call }) => call.withheld.too_near)).toEqual([0, 1, 0]);
  }));

test("one field's answers do not hold back another's", () =>
  withTenant({}, (tenant) => {
    ask(tenant, "mainland");
    expect(ask(tenant, "count").rows).toEqual([[39]]);
  }));

test("entities whose value is zero are no padding", () =>
  withTenant({}, (tenant) => {
    const rows = ROWS.map((row) => ({ ...row, amount: row.region === "isle" ? 55 : 0 }));
    expect(ask(tenant, "north", { rows }).rows).toEqual([[0]]);
    expect(ask(tenant, "total", { rows }).rows).toEqual([]);
  }));

test("a repeat looks the same until k entities have changed", () =>
  withTenant({}, (tenant) => {
    const first = ask(tenant, "total");
    expect(first).toMatchObject({ rows: [[390]], asOf: new Date(START).toISOString() });
    tenant.now += HOUR_MS;
    expect(ask(tenant, "total")).toEqual(first);
    expect(ask(tenant, "total", { rows: raised(4) })).toEqual(first);
    const asOf = new Date(tenant.now).toISOString();
    expect(ask(tenant, "total", { rows: raised(5) })).toMatchObject({ rows: [[395]], asOf });
  }));

test("only the groups that have moved are refreshed", () =>
  withTenant({}, (tenant) => {
    const first = ask(tenant, "byRegion");
    tenant.now += HOUR_MS;
    expect(ask(tenant, "byRegion", { rows: raised(21) })).toMatchObject({
      rows: [
        ["north", 220],
        ["south", 120],
        ["east", 60],
      ],
      asOf: first.asOf,
      newestAsOf: new Date(tenant.now).toISOString(),
    });
  }));

test("a repeat does not tell that a small group has come, or slipped below the threshold", () =>
  withTenant({}, (tenant) => {
    const first = ask(tenant, "byRegion");
    const newcomer = { id: 99, entity: 99, region: "reef", amount: 1 };
    const rows = [...ROWS.filter(({ entity }) => entity !== 32 && entity !== 33), newcomer];
    expect(ask(tenant, "byRegion", { rows })).toEqual(first);
  }));

test("the count of withheld groups is refreshed once it has moved by k", () =>
  withTenant({}, (tenant) => {
    ask(tenant, "byRegion");
    const newcomers = [90, 91, 92, 93, 94].map((id) => ({ id, entity: id, region: id, amount: 1 }));
    expect(ask(tenant, "byRegion", { rows: [...ROWS, ...newcomers] }).withheld).toBe(1 + 5);
  }));

test("another question never gets a stored value", () =>
  withTenant({}, (tenant) => {
    const rows = ROWS.filter((row) => row.region !== "isle");
    ask(tenant, "total", { rows });
    const changed = rows.with(0, { ...rows[0], amount: 99 });
    expect(ask(tenant, "mainland", { rows: changed }).rows).toEqual([]);
  }));

test("a value is remembered for 24 hours from when it was last shown", () =>
  withTenant({}, (tenant) => {
    const mainlandAfter = (hours) => {
      tenant.now += hours * HOUR_MS;
      tenant.tidy();
      return ask(tenant, "mainland").rows;
    };
    ask(tenant, "total");
    expect(mainlandAfter(20)).toEqual([]);
    ask(tenant, "total");
    expect(mainlandAfter(24)).toEqual([]);
    expect(mainlandAfter(1)).toEqual([[380]]);
  }));

test("an answer of 101 groups is stored, despite the limit of 100 parameters", () =>
  withTenant({}, (tenant) => {
    const rows = Array.from({ length: 505 }, (_, id) => ({
      id,
      entity: id,
      amount: 1,
      region: Math.floor(id / 5),
    }));
    const first = ask(tenant, "byRegion", { rows });
    expect(first.rows).toHaveLength(101);
    tenant.reset();
    expect(ask(tenant, "byRegion", { rows })).toEqual(first);
  }));

test("a full store refuses new cells, forgets nothing, and still serves repeats", () =>
  withTenant({}, (tenant) => {
    const first = ask(tenant, "total");
    tenant.sql.exec(
      `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${MAX_STORED_SKETCHES - 1})
       insert into sketches select 'other', i, ${START + HOUR_MS}, x'' from n`,
    );
    const refused = tenant.read({ question: "north", disclosure: disclosure("north") });
    expect(refused).toMatchObject({ code: "BUDGET_EXHAUSTED", retry_after_ms: HOUR_MS });
    expect(ask(tenant, "total")).toEqual(first);
  }));

test("an answer with too many cells to check is refused, and its cells given back", () =>
  withTenant({}, (tenant) => {
    const one = disclosure("total");
    const many = { ...one, cells: Array(4001).fill(one.cells[0]) };
    expect(tenant.read({ question: "many", disclosure: many }).code).toBe("TOO_LARGE");
    expect(tenant.drain()[0].call.spent).toEqual({ queries: 1, differencing: 1 });
  }));
