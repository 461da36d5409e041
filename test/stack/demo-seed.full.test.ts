import { expect, onTestFinished, test } from "vitest";
import { openEmbedded, ROLES, seedDemo } from "../../cli/stack/embedded.ts";
import { demoSql, staffSql } from "../../examples/billing/demo.ts";
import { scratchFolder } from "../support/cli.ts";

test("a demo that has no staff yet gains them, and keeps its changed rows", async () => {
  const pglite = await openEmbedded(scratchFolder());
  onTestFinished(() => pglite.close());
  await pglite.exec(`${demoSql().replace(staffSql(), "")} update customers set seats = 499`);
  await seedDemo(pglite);
  await seedDemo(pglite);
  await pglite.exec(`set role ${ROLES.read}`);
  const { rows } = await pglite.query(
    "select count(*)::int as n, min(seats) as seats from assignments join customers on id = customer_id",
  );
  expect(rows).toEqual([{ n: 135, seats: 499 }]);
}, 120_000);
