import { afterAll, describe, expect, test } from "vitest";
import { createDatabase } from "../support/databases.ts";
import { createProperties } from "./oracle/properties.ts";

// For a long run, set AMBIT_TEST_PLANS, and AMBIT_TEST_SEED to start elsewhere.
const LONG_MS = 3_600_000;

describe.each(["postgres", "mysql"] as const)("generated plans on %s", async (kind) => {
  const database = await createDatabase(kind);
  afterAll(database.close);
  const properties = await createProperties(database);

  test("agree with an interpreter", { timeout: LONG_MS }, async () => {
    const tally = await properties.agreesWithInterpreter(300);
    if (process.env.AMBIT_TEST_PLANS) console.log(kind, JSON.stringify(tally));
    expect(tally.withRows).toBeGreaterThan(tally.plans / 2);
  });

  test("give the same answers whatever other tenants' rows hold", {
    timeout: LONG_MS,
  }, async () => {
    expect(await properties.ignoresOtherTenants(100)).toBeGreaterThan(25);
  });

  test("with steps agree with an interpreter", { timeout: LONG_MS }, async () => {
    const tally = await properties.agreesWithInterpreter(100, "steps");
    if (process.env.AMBIT_TEST_PLANS) console.log(kind, JSON.stringify(tally));
    expect(tally.withRows).toBeGreaterThan(tally.plans / 3);
  });

  test("with steps take no notice of other tenants' rows", { timeout: LONG_MS }, async () => {
    expect(await properties.ignoresOtherTenants(50, "steps")).toBeGreaterThan(15);
  });
});
