import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { Miniflare } from "miniflare";
import { MAX_ANSWER_SKETCHES } from "../../shared/query/release/protection/disclosure.ts";
import { wideContract } from "../../test/contract/samples.ts";
import { bundleOf, parserModule } from "../../test/support/bundles.ts";
import { workerOptions } from "../../test/support/workerd.ts";
import { MAX_STORED_SKETCHES } from "../../workers/mcp/budget/disclosures.ts";
import { ROOMY_BUDGET, startBenchStack } from "../support/durable-stack.js";
import {
  liveHeapAtThrowMb,
  liveHeapMb,
  peakHeapMb,
  peakLiveHeapMb,
  workerdUsage,
} from "../support/inspector.js";
import { ambitClient } from "../support/mcp-client.js";
import { mapValues, median, repeat, rounded, timeMs } from "../support/measure.js";
import * as orders from "../support/orders.js";
import { TENANT } from "./world.js";

const TABLES = 500;
const AT_ONCE = 32;
const COLUMNS = Array.from({ length: 20 }, (_, index) => `column_${index}`);

/** A protected table whose `batch`es fill a tenant's store: 999 `cell`s of 20 rows, and their total. */
const BATCHES = MAX_STORED_SKETCHES / 1000;
const VISITS_TABLE = `
  create table visits as
  select n as id, 't0' as tenant_id, n / 20000 as batch, n % 999 as cell, n / 5 as five
  from generate_series(0, ${BATCHES * 20_000 - 1}) as n;
  alter table visits add primary key (id), alter tenant_id set not null;`;
const VISITS = orders.resource("visits", {
  rules: "MIN GROUP SIZE 5\n ALLOW GROUP batch, cell, five",
});

export const FOOTPRINT = {
  async size() {
    const gzipKb = (contents) => Math.round(gzipSync(contents).length / 1024);
    const code = gzipKb(await bundleOf("mcp"));
    return {
      mcp_gzip_kb: code + gzipKb((await parserModule()).contents),
      approval_gzip_kb: gzipKb(await bundleOf("approval")),
    };
  },

  /** The CPU time that each bundle adds to the start of a workerd, and then an isolate's first call. */
  async start({ stack, agent }) {
    const workers = {
      empty: { modules: true, script: "export default { fetch() {} }" },
      mcp: await workerOptions("mcp"),
      approval: await workerOptions("approval"),
    };
    const times = mapValues(workers, () => []);
    for (const [name, worker] of Array(5).fill(Object.entries(workers)).flat()) {
      const miniflare = new Miniflare({ host: "127.0.0.1", cf: false, ...worker });
      await miniflare.ready;
      times[name].push(workerdUsage().cpuMs);
      await miniflare.dispose();
    }
    const { empty, mcp, approval } = mapValues(times, median);
    const firstCalls = await repeat(5, async () => {
      await stack.restart();
      return timeMs(() => agent.ask("explore_data", orders.sumByRegionPlan("orders")));
    });
    const firstSql = await timeMs(() => agent.ask("query_sql", { sql: orders.SUM_BY_REGION }));
    return {
      start_ms: Math.round(mcp - empty),
      approval_start_ms: Math.round(approval - empty),
      first_read_ms: Math.round(median(firstCalls)),
      first_sql_ms: Math.round(firstSql),
    };
  },

  async heap(_world, teardown) {
    const detail = { ...(await largestAnswers(teardown)), ...(await widestContract(teardown)) };
    const { tables, all_at_once, check, idle_with_parser: _, ...answers } = detail;
    const parser = await parserMemoryMb();
    return {
      heap_answer_mb: Math.max(...Object.values(answers)),
      heap_contract_mb: tables,
      heap_concurrent_mb: all_at_once,
      heap_check_mb: check,
      // Checks run one at a time, and one can begin between any two tasks.
      memory_concurrent_mb: rounded(all_at_once + check + parser, 1),
      detail: { ...detail, parser },
    };
  },
};

/** What the SQL parser's WebAssembly reserves, which the inspector does not count. Most is unused stack. */
async function parserMemoryMb() {
  const functions = new Proxy({}, { get: () => () => {} });
  const imports = new Proxy({}, { get: () => functions });
  const { instance } = await WebAssembly.instantiate((await parserModule()).contents, imports);
  const memory = Object.values(instance.exports).find((each) => each instanceof WebAssembly.Memory);
  return memory.buffer.byteLength / 2 ** 20;
}

/** Under a contract that sets no limit of its own, so that only Ambit's are left. */
async function largestAnswers(teardown) {
  const rows = 300_000;
  const setup = `${orders.ordersTable("orders", { rows, tenants: 1 })}
    update orders set note = repeat(md5(id::text), 250) where id <= 1280;
    ${VISITS_TABLE}`;
  const limits = `LIMITS ROWS ${rows} GROUPS ${rows} CELLS 10000000 BYTES 1000000000 TIMEOUT MS 60000`;
  const contract = [ROOMY_BUDGET, orders.CONTEXT, orders.boundary("main", `ALLOW SQL\n${limits}`)];
  // Every tenant reads the same rows.
  const shared = orders.resource("orders").replace("TENANT KEY tenant_id", "SHARED REFERENCE");
  const stack = await startBenchStack(
    { setup, contract: [...contract, shared, VISITS].join("\n") },
    teardown,
  );
  const agent = await ambitClient(stack, "t0");
  const plans = {
    long_rows: { select: ["id", "note"] },
    long_groups: { group_by: ["note"], where: [{ field: "id", op: "lte", value: 1250 }] },
    many_rows: { select: ["id"] },
    many_cells: { select: ["id", "customer_id", "region", "amount", "placed_at"] },
    many_groups: { group_by: ["customer_id"], measures: [{ fn: "sum", field: "amount" }] },
  };
  const ask = (client, plan) =>
    client.ask("explore_data", { from: "orders", limit: rows, ...plan });
  const peaks = {};
  for (const [name, plan] of Object.entries(plans)) {
    peaks[name] = await coldPeak(stack, () => ask(agent, plan));
  }

  await agent.ask("query_sql", { sql: "select count(*) from orders" });
  const idle_with_parser = rounded(await liveHeapMb(stack), 1);
  const clients = await repeat(AT_ONCE, (index) => ambitClient(stack, `t${index}`));
  // Every kind together, and then only the kind whose answers are the longest to send.
  const together = async () => {
    for (const kinds of [Object.values(plans), [plans.long_rows]]) {
      await Promise.all(clients.map((one, i) => ask(one, kinds[i % kinds.length])));
    }
  };
  return {
    ...peaks,
    idle_with_parser,
    all_at_once: rounded(await peakLiveHeapMb(stack, together), 1),
    check: rounded(await largestCheckMb(stack, agent), 1),
  };
}

/**
 * What the largest protected answer adds to the heap, in the Worker and the object, against a full store.
 * Its groups are the smallest, which need the most bands. It is refused when its check holds the most.
 */
async function largestCheckMb(stack, agent) {
  const countBy = (field, filter) => ({
    from: "visits",
    where: [filter],
    group_by: [field],
    measures: [{ fn: "count" }],
    limit: 1,
  });
  for (let value = 0; value < BATCHES; value++) {
    await agent.ask("explore_data", countBy("cell", { field: "batch", op: "eq", value }));
  }
  const largest = countBy("five", { field: "five", op: "lt", value: MAX_ANSWER_SKETCHES });
  const before = await liveHeapMb(stack);
  const peak = await liveHeapAtThrowMb(stack, async () => {
    const { message } = await agent.call("explore_data", largest);
    assert.match(message, /too many groups to check/);
  });
  return peak - before;
}

async function widestContract(teardown) {
  const columns = COLUMNS.map((name) => `${name} integer`).join(", ");
  const tables = Array.from(
    { length: TABLES },
    (_, index) => `create table table_${index} (
      id integer primary key, tenant_id text not null, parent_id integer, ${columns});`,
  );
  const options = { setup: tables.join("\n"), contract: wideContract(TABLES) };
  const stack = await startBenchStack(options, teardown);
  const agent = await ambitClient(stack, TENANT);
  const peak = await coldPeak(stack, async () => {
    await agent.ask("describe_data", {});
    await agent.ask("explore_data", { from: "table_499", measures: [{ metric: "total" }] });
  });
  return { tables: peak };
}

async function coldPeak(stack, work) {
  await stack.restart();
  return rounded(await peakHeapMb(stack, work), 1);
}
