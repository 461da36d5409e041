import { createHash } from "node:crypto";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { casesPathFor, readCases } from "../../cli/contract/cases.ts";
import { readContractText } from "../../cli/contract-file.ts";
import { compileContract } from "../../shared/contract/compile.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { EVERYTHING, edited } from "./samples.ts";

const { digest } = compileContract(EVERYTHING);

function folderWith(files: Record<string, string | Buffer>) {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return {
    path: (name: string) => join(cwd, name),
    read: (name: string) => readFileSync(join(cwd, name), "utf8"),
    contract: (line: string) => runCli(["contract", ...line.split(" ")], { cwd }),
  };
}

test("check passes a warning unless it is strict, and shows where it is", async () => {
  const { contract } = folderWith({ "c.sql": edited(" MIN 0 MAX 500", "") });
  const shown = expect.stringMatching(
    /^c\.sql:\d+:3: warning UNBOUNDED_NUMBER.*\n.*PATCH total.*\n.*\^/,
  );
  expect(await contract("check c.sql")).toMatchObject({ status: 0, stderr: shown });
  const strict = await contract("check c.sql --strict --json");
  expect(strict.status).toBe(1);
  expect(JSON.parse(strict.stdout)).toMatchObject({
    ok: false,
    diagnostics: [{ severity: "error" }],
  });
});

test("compile writes a file whose SHA-256 is the digest, and never over its source", async () => {
  const { contract, read } = folderWith({ "c.sql": EVERYTHING });
  expect(await contract("compile c.sql --out c.json")).toMatchObject({
    status: 0,
    stdout: `${digest}\n`,
  });
  expect(`sha256:${createHash("sha256").update(read("c.json")).digest("hex")}`).toBe(digest);
  expect(await contract("compile c.sql --out ./c.sql")).toMatchObject({ status: 2 });
  expect(read("c.sql")).toBe(EVERYTHING);
});

test("format rewrites a file, but not one that it cannot read", async () => {
  const broken = edited("AREA 'Sales'", "AREA Sales");
  const { contract, read } = folderWith({
    "c.sql": edited("  ALLOW SQL", "allow sql;"),
    "bad.sql": broken,
  });
  expect(await contract("format c.sql --check")).toMatchObject({ status: 1 });
  expect(await contract("format c.sql --write")).toMatchObject({ status: 0 });
  expect(await contract("format bad.sql --write")).toMatchObject({ status: 1 });
  expect([read("c.sql"), read("bad.sql")]).toEqual([EVERYTHING, broken]);
});

test("diff says what widens, and can fail a pipeline for it", async () => {
  const { contract } = folderWith({
    "old.sql": EVERYTHING,
    "new.sql": edited("REQUIRE 2", "REQUIRE 1"),
  });
  expect(await contract("diff old.sql new.sql --exit-code")).toMatchObject({
    status: 1,
    stdout:
      "Widens (1):\n  Capability shop.cancel_open: The number of approvals falls from 2 to 1.\n",
  });
  expect(await contract("diff new.sql old.sql --exit-code")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Nothing widens."),
  });
});

test("a file is read as Windows saves it, or refused with the cause", () => {
  const { path } = folderWith({
    utf16: Buffer.from(`\uFEFF${EVERYTHING}`, "utf16le"),
    latin1: Buffer.from(EVERYTHING, "latin1"),
    huge: "",
  });
  truncateSync(path("huge"), 2 ** 32);
  expect(compileContract(readContractText(path("utf16"))).digest).toBe(digest);
  expect(() => readContractText(path("latin1"))).toThrow("not UTF-8");
  expect(() => readContractText(path("huge"))).toThrow("at most 2 MiB");
  expect(() => readContractText(path("none"))).toThrow("no file");
});

test("a misspelled expectation is refused, not passed over", () => {
  const cases = [{ name: "n", tool: "t", expect: "allow", rowcount: 1 }];
  const file = { format: 1, caller: { tenant: "acme", principal: "agent" }, cases };
  const { path } = folderWith({ "c.tests.json": JSON.stringify(file, null, 2) });
  expect(() => readCases(casesPathFor(path("c.ambit.sql")))).toThrow(
    /c\.tests\.json:12:7.*rowcount/,
  );
});
