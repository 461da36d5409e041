import { ambitClient } from "../support/mcp-client.js";
import {
  inParallel,
  latencies,
  mapValues,
  median,
  medianLatencies,
  medianRates,
  quantile,
  rounded,
} from "../support/measure.js";
import { sumByRegionPlan } from "../support/orders.js";
import { joinSubjects } from "./join.js";
import { CLIENTS, TENANT, TENANTS } from "./world.js";

const WARMING_CALLS = 2000;
const AGING_CALLS = 15_000;

export const AGAINST_THE_FLOOR = {
  async read(world) {
    const subjects = await world.subjects();
    // V8 optimizes a function only after many calls.
    for (const ask of Object.values(subjects)) await inParallel(4, (n) => n < WARMING_CALLS, ask);
    const times = await latencies(subjects, { turns: 20, calls: 50 });
    const { read_p50, detail } = compared("read_p50", mapValues(times, median));
    const slowest = compared(
      "read_p99",
      mapValues(times, (all) => quantile(all, 0.99)),
    );
    for (const [name, { ms, ratio }] of Object.entries(slowest.detail)) {
      Object.assign(detail[name], { p99_ms: ms, p99_ratio: ratio });
    }
    return { read_p50, read_p99: slowest.read_p99, detail };
  },

  /** The isolate has no statement for any of these, since each names its sum differently. */
  async new(world) {
    const { floor, bare } = await world.subjects();
    const { measures, ...plan } = sumByRegionPlan("orders");
    let asked = 0;
    const renamed = () => measures.map((measure) => ({ ...measure, as: `total_${asked++}` }));
    const ambit = () => world.agent.ask("explore_data", { ...plan, measures: renamed() });
    await inParallel(4, (n) => n < WARMING_CALLS, ambit);
    const times = await medianLatencies({ floor, bare, ambit }, { turns: 20, calls: 25 });
    return compared("read_p50_new", times);
  },

  async far(world) {
    const subjects = await world.subjects({ resource: "far_orders", distance: "far" });
    return compared("read_p50_far", await medianLatencies(subjects, { turns: 15, calls: 10 }));
  },

  async "10x"(world) {
    const subjects = await world.subjects({ table: "orders_10x" });
    return compared("read_p50_10x", await medianLatencies(subjects, { turns: 10, calls: 10 }));
  },

  async join(world) {
    const subjects = await joinSubjects(world, TENANT);
    return compared("join_p50", await medianLatencies(subjects, { turns: 12, calls: 10 }));
  },

  async throughput(world) {
    const turns = { turns: 7, clients: CLIENTS, turnMs: 1000 };
    return compared(
      "throughput_share",
      await medianRates(await world.subjects(), turns),
      "calls/s",
    );
  },

  async protected(world) {
    const { floor, ambit } = await world.subjects({ resource: "protected_orders" });
    const times = await medianLatencies({ floor, ambit }, { turns: 15, calls: 30 });
    return compared("protected_p50", times);
  },

  async aged({ stack }) {
    const [old, fresh] = [await ambitClient(stack, "t2"), await ambitClient(stack, "t3")];
    const lookup = (n) => old.ask("orders_inspect", { order_id: 2 + (n % 5000) * TENANTS });
    await inParallel(CLIENTS, (n) => n < AGING_CALLS, lookup);
    const plan = sumByRegionPlan("orders");
    const subjects = mapValues({ fresh, ambit: old }, (a) => () => a.ask("explore_data", plan));
    return compared("aged", await medianLatencies(subjects, { turns: 15, calls: 30 }));
  },
};

/** Ambit's figure as a multiple of the first subject's, and a table of them all. */
function compared(key, figures, unit = "ms") {
  const [first] = Object.values(figures);
  const detail = mapValues(figures, (figure) => ({
    [unit]: rounded(figure),
    ratio: rounded(figure / first),
  }));
  return { [key]: detail.ambit.ratio, detail };
}
