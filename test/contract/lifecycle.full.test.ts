import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { DEMO } from "../../examples/billing/demo.ts";
import { compileContract } from "../../shared/contract/compile.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { startStack } from "../support/stack.ts";

const stack = await startStack({ engine: "postgres" });
afterAll(stack.stop);

const original = readFileSync(DEMO.contractPath, "utf8");
const wider = original.replace("EDGES (10, 50, 100)", "EDGES (5, 50, 100)");

const contract = (...words: string[]) => stack.cli("contract", ...words);
const activeDigest = async () => (await (await stack.admin()).getModel({})).active?.digest;

test("a pushed version grants nothing until it is activated, and an older one rolls back", async () => {
  const [first = "", second = ""] = [original, wider].map((text) => compileContract(text).digest);
  const path = join(scratchFolder(), "contract.ambit.sql");
  writeFileSync(path, wider);

  expect((await contract("diff", path)).stdout).toContain(
    "Now allows the band size, of seats at 5",
  );
  expect(await contract("push", path)).toMatchObject({ status: 0, stdout: `${second}\n` });
  expect(await activeDigest()).toBe(first);
  await contract("activate", second);
  expect(await activeDigest()).toBe(second);
  await contract("disable");
  expect(await activeDigest()).toBeUndefined();
  await contract("activate", first.slice("sha256:".length, 15));
  expect(await activeDigest()).toBe(first);

  const { activations } = JSON.parse((await contract("history", "--json")).stdout);
  expect(activations).toMatchObject([first, null, second, first].map((digest) => ({ digest })));
  expect(await contract("activate", "0123456789")).toMatchObject({ status: 1 });
  expect(await contract("activate", path)).toMatchObject({ status: 2 });
});

test("the demo's cases pass with a read credential, and fail on a contract that shows more", async () => {
  const source = ["--source", `main=${stack.database.targets.read}`];
  const passing = await runCli(["contract", "test", DEMO.contractPath, ...source]);
  expect(passing).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("8 passed, 0 failed"),
  });

  const path = join(scratchFolder(), "contract.ambit.sql");
  writeFileSync(path, original.replace("  MODEL WITHHELD billing_email\n", ""));
  const cases = ["--cases", DEMO.contractPath.replace(".ambit.sql", ".tests.json")];
  const failing = await runCli(["contract", "test", path, ...cases, ...source]);
  expect(failing).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("FAIL  billing addresses"),
  });
});
