import { afterAll, expect, test } from "vitest";
import { createDatabase } from "../support/databases.ts";
import { createProperties } from "./oracle/properties.ts";
import { describeCookbook } from "./suites/cookbook.ts";
import { describeRefusals } from "./suites/refusals.ts";
import { describeScope } from "./suites/scope.ts";
import { describeValues } from "./suites/values.ts";

const database = await createDatabase("pglite");
afterAll(database.close);

describeValues(database);
describeScope(database);
describeRefusals(database);
describeCookbook(database);

test("generated plans agree with an interpreter", async () => {
  const tally = await (await createProperties(database)).agreesWithInterpreter(50);
  expect(tally.withRows).toBeGreaterThan(20);
});
