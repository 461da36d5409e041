import assert from "node:assert/strict";
import { sumByRegionPlan } from "../support/orders.js";

/** What each tenant's agent should be told, as the database's owner reads it. */
export async function readTruth(stack) {
  const truth = new Map();
  const of = (tenant) =>
    truth.get(tenant) ?? truth.set(tenant, { orders: [], sums: [] }).get(tenant);
  const orders = "select tenant_id, id, region, amount from orders order by id";
  for (const [tenant, id, region, amount] of await stack.sql(orders)) {
    of(tenant).orders.push([Number(id), region, amount]);
  }
  const sums = "select tenant_id, region, sum(amount) from orders group by 1, 2 order by 1, 2";
  for (const [tenant, region, sum] of await stack.sql(sums)) {
    of(tenant).sums.push([region, sum]);
  }
  return truth;
}

const exact = (rows) =>
  rows.map((row) => row.map((v) => (Number.isNaN(Number(v)) ? v : Number(v))));
const sameRows = (rows) => (result) =>
  assert.deepEqual(exact(result.rows).sort(), exact(rows).sort());

/** Each kind of call: how many in a hundred, and what it sends and must get. */
const KINDS = [
  [35, ({ own }) => ["explore_data", sumByRegionPlan("orders"), sameRows(own.sums)]],
  [
    30,
    ({ own, random }) => {
      const order = random.pick(own.orders);
      return ["orders_inspect", { order_id: order[0] }, sameRows([order])];
    },
  ],
  [
    10,
    ({ own }) => {
      const plan = {
        from: "orders",
        select: ["id", "region", "amount"],
        order_by: ["id"],
        limit: 20,
      };
      return ["explore_data", plan, sameRows(own.orders.slice(0, 20))];
    },
  ],
  [
    5,
    ({ own }) => {
      const sql = "select region, sum(amount) from orders group by region";
      return ["query_sql", { sql }, sameRows(own.sums)];
    },
  ],
  [
    5,
    ({ own }) => [
      "explore_data",
      sumByRegionPlan("protected_orders"),
      ({ rows, withheld }) => {
        const shown = own.sums.filter(([region]) => rows.some((row) => row[0] === region));
        sameRows(shown)({ rows });
        assert.equal(rows.length + withheld.groups, own.sums.length);
      },
    ],
  ],
  [4, () => ["describe_data", {}, () => {}]],
  [
    5,
    ({ other, random }) => [
      "orders_inspect",
      { order_id: random.pick(other.orders)[0] },
      "NOT_FOUND",
    ],
  ],
  [4, () => ["explore_data", { from: "orders", select: ["tenant_id"] }, "UNKNOWN_FIELD"]],
  [
    2,
    ({ own, random }) => [
      "orders_propose_note",
      { order_id: random.pick(own.orders)[0], note: "Checked" },
      ({ state }) => assert.equal(state, "pending"),
    ],
  ],
];

const HUNDRED = KINDS.flatMap(([share, make]) => Array(share).fill(make));

/** A tool, its arguments, and either a check of its answer or the code that must refuse it. */
export function randomCall(own, other, random) {
  const [tool, args, expected] = random.pick(HUNDRED)({ own, other, random });
  return { tool, args, expected };
}
