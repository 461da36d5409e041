import { afterAll, test } from "vitest";
import { createDatabase } from "../support/databases.ts";
import { agreesWithInterpreter } from "./oracle/properties.ts";
import { Site } from "./oracle/site.ts";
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
  (await agreesWithInterpreter(new Site(database, "pglite"), 50)).check(0.4);
});
