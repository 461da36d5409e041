// Reserve and settle on an object's SQLite, before and after 100,000 calls in the same 24 hours.
import { test } from "vitest";
import { withTenant } from "../test/budget/harness.ts";
import { summary, timed } from "./timing.js";

const ROOMY = { queries: 1e7, cells: 1e9, ratePerMinute: 1e6 };

test("the cost of a call", () =>
  withTenant({ principal: ROOMY, tenant: ROOMY }, async (tenant) => {
    function thousandCalls() {
      for (let call = 0; call < 1000; call++) {
        tenant.now += 750;
        tenant.read({ principal: `agent ${call % 10}` });
      }
      tenant.drain();
    }

    async function report(when) {
      const times = [];
      for (let run = 0; run < 7; run++) times.push(await timed(thousandCalls));
      const { read, written } = tenant.cost(thousandCalls);
      const cold = await timed(() => [tenant.reset(), tenant.read({ principal: "agent 0" })]);
      console.log(
        `${when}: 1,000 calls take a ${summary(times)}, read ${read} rows and write ${written}`,
      );
      console.log(`${when}: the first call after a restart takes ${cold.toFixed(1)} ms`);
    }

    await report("At first");
    for (let thousands = 8; thousands < 100; thousands++) await timed(thousandCalls);
    await report("After 100,000");
  }));
