// Many tenants, two outages and a noisy neighbor. docs/performance.md has the method.
import { parseArgs } from "node:util";
import { runThenExit } from "../../cli/stack/teardown.ts";
import { startBenchStack, startPostgres } from "../support/durable-stack.js";
import * as orders from "../support/orders.js";
import { mixedLoad } from "./mixed.js";
import { noisyNeighbor } from "./neighbor.js";

const ROWS_PER_TENANT = 100;

const { values } = parseArgs({
  options: {
    calls: { type: "string", default: "100000" },
    tenants: { type: "string", default: "1000" },
  },
});
const [calls, tenants] = [Number(values.calls), Number(values.tenants)];

/** With no CREATE BUDGET, so every tenant has the default limits. */
const CONTRACT = [
  orders.CONTEXT,
  orders.boundary("main", "ALLOW SQL"),
  orders.resource("orders"),
  orders.boundary("protected"),
  orders.resource("protected_orders", { within: "protected", rules: orders.PROTECTED }),
  orders.ORDER_TOOLS,
];

await runThenExit(async (teardown) => {
  await startPostgres(teardown);
  const size = { rows: tenants * ROWS_PER_TENANT, tenants };
  const setup = ["orders", "protected_orders"].map((name) => orders.ordersTable(name, size));
  const options = { setup: setup.join("\n"), contract: CONTRACT.join("\n") };
  const stack = await startBenchStack(options, teardown);
  const mixed = await mixedLoad(stack, { calls, tenants });
  console.log(JSON.stringify(mixed, null, 2));
  const neighbor = await noisyNeighbor(stack);
  console.log(JSON.stringify(neighbor, null, 2));
  return mixed.isSound && neighbor.isSound ? 0 : 1;
}, 130);
