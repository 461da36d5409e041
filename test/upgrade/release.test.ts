import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../cli/paths.ts";
import { compileContract } from "../../index.ts";
import { releaseSuite } from "./release.suite.ts";

describe("what 0.1.0 stored on Postgres", () => releaseSuite("0.1.0", "postgres"));

test("every clause of 0.1.0 keeps its JSON and its digest", () => {
  const read = (name: string) => readFileSync(packagePath(`test/upgrade/0.1.0/${name}`), "utf8");
  const { contract, digest } = JSON.parse(read("every-clause.json"));
  expect(compileContract(read("every-clause.ambit.sql"))).toMatchObject({ contract, digest });
  expect(compileContract(JSON.stringify(contract)).digest).toBe(digest);
});
