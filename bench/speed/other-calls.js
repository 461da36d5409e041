import assert from "node:assert/strict";
import { workerdUsage } from "../support/inspector.js";
import { median, repeat, rounded, timeMs } from "../support/measure.js";
import { TENANT, TENANTS } from "./world.js";

const orderOf = (index) => 1 + index * TENANTS;

/** The first third only warms up. */
async function medianMs(calls, work) {
  const times = await repeat(calls, (index) => timeMs(() => work(index)));
  return rounded(median(times.slice(calls / 3)));
}

export const OTHER_CALLS = {
  /** All of workerd: both Workers, the object, its SQLite, and the runtime's own HTTP. */
  async cpu(world) {
    const { ambit } = await world.subjects();
    const calls = 2000;
    await repeat(calls, ambit);
    const before = workerdUsage().cpuMs;
    await repeat(calls, ambit);
    return { read_cpu_ms: rounded((workerdUsage().cpuMs - before) / calls) };
  },

  /** The part of a read that passes between the gateway and Postgres. */
  async source(world) {
    const { traffic } = world.stack.database;
    async function inSource(resource) {
      const { ambit } = await world.subjects({ resource });
      const times = [];
      traffic.intercept = async ({ database }, run) => {
        const start = performance.now();
        const reply = await run();
        if (database === "read") times.push(performance.now() - start);
        return reply;
      };
      await repeat(500, ambit);
      traffic.intercept = undefined;
      return rounded(median(times));
    }
    return {
      source_ms: await inSource("orders"),
      protected_source_ms: await inSource("protected_orders"),
    };
  },

  async lookup({ agent }) {
    const lookUp = (index) => agent.ask("orders_inspect", { order_id: orderOf(index) });
    return { lookup_ms: await medianMs(900, lookUp) };
  },

  async sql({ agent }) {
    const sql = "select region, sum(amount) from orders group by region order by region";
    const ask = () => agent.ask("query_sql", { sql });
    return { first_sql_ms: rounded(await timeMs(ask)), sql_ms: await medianMs(900, ask) };
  },

  async write({ agent, stack }) {
    const ids = [];
    const proposal_ms = await medianMs(150, async (index) => {
      const args = { order_id: orderOf(index), note: "Checked" };
      ids.push((await agent.ask("orders_propose_note", args)).proposal_id);
    });
    const reviewer = await stack.reviewer({ tenant: TENANT });
    const shown = await repeat(ids.length, (index) => reviewer.getProposal({ id: ids[index] }));
    const commit_ms = await medianMs(ids.length, async (index) => {
      const { state } = await reviewer.approveProposal({
        id: ids[index],
        digest: shown[index].digest,
      });
      assert.equal(state, "applied");
    });
    // The other parts should meet the table as it was.
    await stack.sql("vacuum analyze orders");
    return { proposal_ms, commit_ms };
  },
};
