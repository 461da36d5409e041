import { afterAll, describe } from "vitest";
import { activationSuite } from "./activation.suite.ts";
import { openBilling } from "./billing.ts";
import { guardsSuite } from "./guards.suite.ts";
import { operationsSuite } from "./operations.suite.ts";
import { policySuite } from "./policy.suite.ts";
import { recoverySuite } from "./recovery.suite.ts";
import { valuesSuite } from "./values.suite.ts";

describe.each(["postgres", "mysql"] as const)("%s", async (kind) => {
  const billing = await openBilling(kind);
  afterAll(billing.close);

  valuesSuite(billing);
  guardsSuite(billing);
  operationsSuite(billing);
  recoverySuite(billing);
  policySuite(billing);
  activationSuite(billing);
});
