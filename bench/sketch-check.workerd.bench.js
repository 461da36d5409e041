// 100 new cells against 4,000 stored: the check alone, and a whole call that loads and stores too.
import { expect, test } from "vitest";
import { decide } from "../shared/query/release/protection/decide.ts";
import { withTenant } from "../test/budget/harness.ts";
import { sketchOf } from "../test/protection/questions.ts";
import { seeded } from "../test/support/random.ts";
import { summary, timed } from "./timing.js";

const ROWS = 200_000;
const RUNS = 21;

/** Cells draw their rows from one table, so they overlap as real ones do. */
function disclosureOf(random, cellCount, entities) {
  const cells = Array.from({ length: cellCount }, (_, label) => {
    const ids = Array.from({ length: entities }, () => random.below(ROWS));
    const sketch = sketchOf(ids.map((id) => ({ id, entity: id, amount: 1 })));
    return { labels: [label], values: [entities], entities, sketches: [sketch] };
  });
  return { minGroupSize: 5, fields: ["amount"], cells, belowThreshold: 0 };
}

test.each([
  [10, 10],
  [100, 100],
  [1000, 1000],
  [10, 1000],
])("cells of %i entities against %i", (entities, stored) =>
  withTenant({}, async (tenant) => {
    const random = seeded(entities);
    const ask = (question, disclosure) => tenant.read({ question, disclosure }).value.cells.length;
    for (let part = 0; part < 40; part++) ask(`old ${part}`, disclosureOf(random, 99, stored));
    expect(tenant.sql.exec("select count(*) as n from sketches").one().n).toBe(4000);

    const rows = tenant.sql.exec("select buckets from sketches").toArray();
    const shown = new Map([["amount", rows.map(({ buckets }) => new Uint32Array(buckets))]]);
    const [checks, calls] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      const disclosure = disclosureOf(random, 100, entities);
      checks.push(await timed(() => decide(disclosure, { shown }, 0)));
      calls.push(await timed(() => expect(ask(`new ${run}`, disclosure)).toBe(100)));
      tenant.sql.exec("delete from sketches where rowid > 4000");
    }
    console.log(`Cells of ${entities} entities against cells of ${stored}`);
    console.log(`  check: ${summary(checks)}\n  call: ${summary(calls)}`);
  }),
);
