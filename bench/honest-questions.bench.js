// How many cells that pass the threshold does the check on differences withhold from honest questions?
// PAGILA names pagila-data.sql from https://github.com/devrimgunduz/pagila.
import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { startStack } from "../test/support/stack.ts";

const RUNS = 10;

const CONTRACT = `
CREATE AGENT CONTEXT app
  BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
END
CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
  LIMITS ROWS 1000
END
CREATE RESOURCE payments IN shop
  ON payments
  PRIMARY KEY id
  TENANT KEY store
  MIN GROUP SIZE 5 BY customer
  ALLOW GROUP paid_at, staff, country
  ALLOW MEASURE amount
END`;

const time = (by) => ({ field: "paid_at", by });
const between = (first, last) => ({ field: "paid_at", op: "between", value: [first, last] });
const [staff, country] = [{ field: "staff" }, { field: "country" }];

/** Groups and a filter. Each is asked for revenue, and for the number of payments. */
const QUESTIONS = [
  [[]],
  [[time("month")]],
  [[time("quarter")]],
  [[time("week")]],
  [[time("day_of_week")]],
  [[time("day")]],
  [[staff]],
  [[country]],
  [[staff, time("month")]],
  [[country, time("quarter")]],
  [[country, time("month")]],
  [[country, staff]],
  [[], between("2022-03-01", "2022-03-31")],
  [[], between("2022-05-10", "2022-06-20")],
  [[country], between("2022-04-01", "2022-06-30")],
  [[staff, time("day")], between("2022-06-01", "2022-06-30")],
  [[time("month")], { field: "country", op: "eq", value: "India" }],
  [[time("week")], { field: "country", op: "in", value: ["China", "Japan"] }],
  [[time("month")], { field: "country", op: "neq", value: "United States" }],
  [[time("week")], { field: "staff", op: "eq", value: 1 }],
];

/** Pagila's payments in one table, each with its customer's store and country. */
function setupFrom(dump) {
  const rowsOf = (table) =>
    [...dump.matchAll(new RegExp(`^COPY public\\.${table} .*\\n([^]*?)\\n\\\\\\.$`, "gm"))]
      .flatMap(([, block]) => block.split("\n"))
      .map((line) => line.split("\t"));
  const [countries, cities, addresses, customers] = ["country", "city", "address", "customer"].map(
    (table) => new Map(rowsOf(table).map((row) => [row[0], row])),
  );
  const values = rowsOf("payment_p\\w+").map(([id, customer, staff, , amount, paidAt]) => {
    const [, store, , , , address] = customers.get(customer);
    const [, country] = countries.get(cities.get(addresses.get(address)[4])[2]);
    return `(${[id, store, customer, staff, amount]}, '${paidAt}', '${country.replaceAll("'", "''")}')`;
  });
  return `
    create table payments (id int primary key, store int not null, customer int not null,
      staff int not null, amount numeric(5, 2) not null, paid_at timestamptz not null, country text);
    insert into payments values ${values}`;
}

/** What each answer lost. The events are looked up last, since a busy tenant's take seconds to arrive. */
async function lossesOf(stack, store, questions) {
  const asked = [];
  for (const [group_by, filter] of questions) {
    for (const measure of [{ fn: "sum", field: "amount" }, { fn: "count" }]) {
      const plan = { from: "payments", group_by, where: filter && [filter], measures: [measure] };
      const answer = await stack.agent(store).explore(plan);
      expect(answer).toMatchObject({ ok: true, more: false });
      asked.push({ plan, shown: answer.rows.length, id: answer.evidence_id });
    }
  }
  const admin = await stack.admin();
  const losses = [];
  for (const { id, ...answer } of asked) {
    const found = () => admin.getActivity({ id });
    const { event } = await vi.waitFor(found, { timeout: 30_000, interval: 300 });
    losses.push({ ...answer, tooNear: event.call.withheld.too_near });
  }
  return losses;
}

function tallyOf(losses) {
  const total = (key) => losses.reduce((sum, answer) => sum + answer[key], 0);
  const cells = total("shown") + total("tooNear");
  const shareOf = ({ shown, tooNear }) => tooNear / (shown + tooNear || 1);
  const worst = losses.reduce((a, b) => (shareOf(b) > shareOf(a) ? b : a));
  return {
    cells,
    withheld: total("tooNear"),
    percent: ((100 * total("tooNear")) / cells).toFixed(1),
    touched: losses.filter(({ tooNear }) => tooNear > 0).length,
    emptied: losses.filter(({ shown }) => shown === 0).length,
    worst: `${worst.tooNear} of ${worst.tooNear + worst.shown}: ${JSON.stringify(worst.plan.group_by)}`,
  };
}

test("honest questions on Pagila", async () => {
  expect(process.env.PAGILA, "PAGILA, the path of pagila-data.sql").toBeDefined();
  const setup = setupFrom(readFileSync(process.env.PAGILA, "utf8"));
  const all = [];
  // Each stack has a hash key of its own, which decides the entities that share a bucket.
  for (let run = 0; run < RUNS; run++) {
    const stack = await startStack({ engine: "postgres", contract: CONTRACT, setup });
    const stores = await Promise.all([
      lossesOf(stack, "1", QUESTIONS),
      lossesOf(stack, "2", QUESTIONS.toReversed()),
    ]).finally(stack.stop);
    console.log(JSON.stringify(tallyOf(stores.flat())));
    all.push(stores);
  }
  const ofStore = (index) => tallyOf(all.flatMap((stores) => stores[index]));
  console.table({ "Store 1": ofStore(0), "Store 2": ofStore(1), Both: tallyOf(all.flat(2)) });
});
