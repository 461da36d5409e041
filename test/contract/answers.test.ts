import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import type { Case } from "../../cli/contract/cases.ts";
import { DryRun } from "../../cli/contract/dry-run.ts";
import { runCases } from "../../cli/contract/run-cases.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../shared/contract/model.ts";
import { lockContract } from "../../workers/approval/contracts/lock-contract.ts";
import { createDatabase } from "../support/databases.ts";
import { EVERYTHING, edited } from "./samples.ts";

const database = await createDatabase(
  "pglite",
  readFileSync(new URL("schema.sql", import.meta.url), "utf8"),
);
afterAll(database.close);

const scopes = ["ambit.read", "ambit.propose", "shop:read", "shop:write"];
const caller = { tenant: "acme", principal: "agent", scopes };

async function benchOf(text: string) {
  const services = { readSource: () => database.read, now: () => new Date("2026-04-01") };
  const contract = contractOf(text);
  return { ...services, model: buildModel(contract, await lockContract(services, contract)) };
}

const bench = await benchOf(EVERYTHING);
const call = (tool: string, args = {}, on = bench) => new DryRun(on, caller).call(tool, args);
const numbers = (rows: unknown[][] = []) =>
  rows.map((row) => row.map((value) => (/^-?\d+\.\d+$/.test(`${value}`) ? Number(value) : value)));

test("a scalar aggregate counts the tenant's selected rows", async () => {
  expect(await call("shop.open_total")).toMatchObject({
    columns: ["sum_total"],
    rows: [["90.00"]],
  });
});

test("a saved plan takes its argument, or does without", async () => {
  expect((await call("shop_by_status", { least: 30 })).rows).toEqual([
    ["open", 2],
    ["paid", 1],
  ]);
  expect((await call("shop_by_status")).rows).toEqual([
    ["open", 3],
    ["paid", 2],
  ]);
});

test("a protected read of rows filters, orders and limits", async () => {
  expect((await call("shop.largest", { state: "open" })).rows).toEqual([
    [4, "50.00"],
    [3, "30.00"],
  ]);
});

test("a window is half-open, and the steps of a calculation are not shown", async () => {
  const { columns, rows } = await call("shop.monthly");
  expect(columns).toEqual(["month", "sold", "so_far", "place", "smooth"]);
  expect(numbers(rows)).toEqual([
    ["2026-02-01", 80, 130, 2, 2],
    ["2026-01-01", 50, 50, 1, 2],
  ]);
});

test("two ranges are compared across a chain of links", async () => {
  const { columns, rows } = await call("shop.movers", { until: "2026-03-01T00:00:00Z" });
  const periods = (name: string) =>
    ["", "_before", "_change", "_percent_change"].map((end) => name + end);
  expect(columns).toEqual(["region", ...periods("sold"), ...periods("fee_rate")]);
  expect(numbers(rows)).toEqual([
    ["North", 30, 10, 20, 200, 20, 10, 10, 100],
    ["South", 50, 40, 10, 25, 0, 5, -5, -100],
  ]);
});

test("two ranges are shown bucket by bucket when no change is ranked", async () => {
  const text = edited("ABSOLUTE CHANGE sold", "MEASURE sold", "week BY WEEK", "month BY MONTH");
  const { rows } = await call(
    "shop.movers",
    { until: "2026-02-05T00:00:00Z" },
    await benchOf(text),
  );
  expect(numbers(rows)).toEqual([
    ["South", "2026-01-01", 40, 5],
    ["North", "2026-02-01", 30, 20],
    ["North", "2026-01-01", 10, 10],
  ]);
});

test("bands have their labels, and a withheld alias stays withheld", async () => {
  const { rows, withheld } = await call("shop.sizes");
  expect(withheld).toEqual(["state"]);
  expect(rows).toContainEqual(["large", "open", 3]);
});

/** Asks one more protected aggregate, of orders or customers. */
async function aggregate(table: string, ...clauses: string[]) {
  const header = ["CREATE CAPABILITY a.b", "USING CONTEXT app", `ON ${table}`, "TENANT KEY org_id"];
  const lines = [...header, "PROTECTED READ AGGREGATE", ...clauses, "MIN GROUP SIZE 1", "END"];
  return numbers((await call("a.b", {}, await benchOf(EVERYTHING + lines.join("\n")))).rows);
}

test("a protected read's shares and rates are out of 100, as Runner's are", async () => {
  expect(
    await aggregate(
      "orders",
      "GROUP DIMENSION state BY status",
      "MEASURE part POST SHARE_OF_RELEASED_TOTAL OF COUNT ROWS",
      "MEASURE part_base COMPLETION_RATE placed_at",
      "MEASURE shipped COMPLETION_RATE shipped_at",
    ),
  ).toEqual([
    ["open", 60, 100, 0],
    ["paid", 40, 100, 0],
  ]);
});

test("a protected relationship drops unmatched rows even if no field uses it", async () => {
  const link = "PROTECTED RELATIONSHIP home ON address_id REFERENCES public.addresses.id";
  const count = (options: string) =>
    aggregate("customers", `${link} PRIMARY KEY id ${options}`, "MEASURE n COUNT ROWS");
  expect(await count("")).toEqual([[0]]);
  expect(await count("UNMATCHED KEEP NULL")).toEqual([[2]]);
});

test("the links after one that keeps unmatched rows keep them too", async () => {
  const link = "PROTECTED RELATIONSHIP home LINK";
  const customers = "public.customers.id PRIMARY KEY id TENANT KEY org_id";
  expect(
    await aggregate(
      "orders",
      `${link} 1 ON customer_id REFERENCES ${customers} UNMATCHED KEEP NULL`,
      `${link} 2 ON address_id REFERENCES public.addresses.id PRIMARY KEY id`,
      "GROUP DIMENSION city BY home.city",
      "MEASURE n COUNT ROWS",
    ),
  ).toEqual([[null, 5]]);
});

test("a borrowed resource lends its columns and what it withholds", async () => {
  expect(await call("shop.customer", { customer_id: 1 })).toMatchObject({
    columns: ["id", "name", "email", "phone", "group", "größe netto"],
    withheld: ["email", "phone"],
  });
});

async function reasons(...cases: Partial<Case>[]) {
  const all = cases.map(
    (each) => ({ name: "", tool: "shop.open_total", arguments: {}, ...each }) as Case,
  );
  const found: (string | undefined)[] = [];
  for await (const { reason } of runCases(bench, { format: 1, caller, cases: all }))
    found.push(reason);
  return found;
}

const RAISE = { tool: "shop.raise_fee", arguments: { order_id: 1, buyer: 1, step: 2 } };

test("a contract's cases pass when it does as they say, and write nothing", async () => {
  expect(
    await reasons(
      { expect: "allow", rows: [["999.00"]], caller: { tenant: "globex" } },
      { ...RAISE, expect: "allow", rows: [["3.00", "held", null]] },
      { ...RAISE, expect: "deny", code: "NOT_FOUND", caller: { tenant: "globex" } },
      { ...RAISE, expect: "deny", code: "NOT_ALLOWED", caller: { scopes: scopes.slice(0, 3) } },
      {
        ...RAISE,
        arguments: { order_id: 2, buyer: 1, step: 2 },
        expect: "deny",
        code: "OUT_OF_BOUNDS",
      },
      { tool: "shop.removed", expect: "deny", code: "NOT_FOUND" },
    ),
  ).toEqual(Array(6).fill(undefined));
  expect(database.traffic.requests.filter(({ database }) => database === "write")).toEqual([]);
});

test("a case may be SQL, where the boundary allows it", async () => {
  const asking = (sql: string) => ({ tool: "query_sql", arguments: { sql } });
  const total = asking("select sum(total) as total from orders");
  expect(
    await reasons(
      { ...total, expect: "allow", columns: ["total"], rows: [["137.00"]] },
      { ...total, expect: "allow", rows: [["999.00"]], caller: { tenant: "globex" } },
      { ...asking("select email from customers"), expect: "allow", withheld: ["email"] },
      { ...asking("select org_id from orders"), expect: "deny", code: "UNKNOWN_FIELD" },
      { ...asking("delete from orders"), expect: "deny" },
      { ...total, expect: "deny" },
    ),
  ).toEqual([...Array(5).fill(undefined), "It was allowed."]);
  const without = await benchOf(edited("ALLOW SQL", ""));
  await expect(call(total.tool, total.arguments, without)).rejects.toThrow("ALLOW SQL");
});

test("a case fails when the contract does otherwise, or was never asked", async () => {
  expect(
    await reasons(
      { expect: "deny" },
      { expect: "allow", rows: [["91.00"]] },
      { expect: "allow", row_count: 2 },
      { expect: "allow", withheld: ["sum_total"] },
      { expect: "allow", arguments: { x: 1 } },
      { expect: "deny", code: "NOT_FOUND", arguments: { x: 1 } },
      { expect: "deny", tool: "shop.open_totl" },
    ),
  ).toEqual(
    [
      "allowed",
      "Row 1",
      "number of rows",
      "withheld",
      "refused",
      "INVALID_ARGUMENTS",
      "not asked",
    ].map((words) => expect.stringContaining(words)),
  );
  database.traffic.dropNext("request");
  expect(await reasons({ expect: "deny" })).toEqual([expect.stringContaining("not asked")]);
});
