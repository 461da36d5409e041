// Compiling a contract of 500 resources, each with 20 described columns, in Node.
import { expect, test } from "vitest";
import { compileContract } from "../shared/contract/compiler/compile.ts";
import { wideContract } from "../test/contract/samples.ts";
import { summary, timed } from "./timing.js";

test("compile 500 resources", async () => {
  const text = wideContract(500);
  const times = [];
  for (let run = 0; run < 7; run++) {
    times.push(await timed(() => expect(compileContract(text).diagnostics).toEqual([])));
  }
  console.log(`${text.length} bytes: ${summary(times)}`);
});
