import { createHash } from "node:crypto";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { casesPathFor, readCases } from "../../cli/contract/cases.ts";
import { protect, templateOf } from "../../cli/contract/protect.ts";
import { editContract, readContractText } from "../../cli/contract-file.ts";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { keepOut } from "../../shared/contract/syntax/keep-out.ts";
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
    "loose.sql": edited(" MIN 0 MAX 500", ""),
  });
  expect(await contract("format loose.sql --strict")).toMatchObject({ status: 1, stdout: "" });
  expect(await contract("format c.sql --check")).toMatchObject({ status: 1 });
  expect(await contract("format c.sql --write")).toMatchObject({ status: 0 });
  expect(await contract("format bad.sql --write")).toMatchObject({ status: 1 });
  expect([read("c.sql"), read("bad.sql")]).toEqual([EVERYTHING, broken]);
});

test.each(["utf8", "utf16le"] as const)("format keeps a Windows file's %s", async (encoding) => {
  const saved = (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, encoding);
  const { contract, path } = folderWith({ c: saved(edited("  ALLOW SQL", "allow sql;")) });
  await contract("format c --write");
  expect(readFileSync(path("c")).equals(saved(EVERYTHING))).toBe(true);
  expect(await contract("format c --check")).toMatchObject({ status: 0 });
});

test("diff says what widens, and can fail a pipeline for it", async () => {
  const { contract, read } = folderWith({
    "old.sql": EVERYTHING,
    "new.sql": edited("REQUIRE 2", "REQUIRE 1"),
  });
  expect(await contract("diff old.sql new.sql --exit-code")).toMatchObject({
    status: 1,
    stdout:
      "Widens (1):\n  Capability shop.cancel_open: The number of approvals falls from 2 to 1.\n",
  });
  expect(await contract("diff new.sql old.sql --exit-code --out d.txt")).toMatchObject({
    status: 0,
  });
  expect(read("d.txt")).toContain("Nothing widens.");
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

test("new columns join KEEP OUT, and every other byte of the file stays", () => {
  const saved = (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const { path } = folderWith({ c: saved(edited("KEEP OUT card", "keep out card ; -- why")) });
  editContract(path("c"), (text) =>
    keepOut(text, [
      { boundary: "shop", name: "customers", columns: ["end", 'a"b', "line\nbreak"] },
      { boundary: "handbook", name: "pages", columns: ["x"] },
      { name: "shop.drop_task", columns: ["y"] },
    ]),
  );
  const expected = edited(
    ...["KEEP OUT card", 'keep out card, -- why\n    end, "a""b" -- found by a rescan'],
    ...["id, name\nEND", "id, name\n  KEEP OUT x -- found by a rescan\nEND"],
    ...["KEEP OUT owner", "KEEP OUT owner,\n    y -- found by a rescan"],
  );
  expect(readFileSync(path("c")).equals(saved(expected))).toBe(true);
});

test("a protected plan keeps its values but for the chosen ones, and a clash changes no file", () => {
  const { path, read } = folderWith({ "c.ambit.sql": EVERYTHING });
  const where = (second: unknown) => [
    { field: "status", op: "in", value: ["0123456789abcdef", second] },
    { field: "placed_at", op: "within", value: "last_6_months" },
    { field: "shipped_at", op: "within", value: { from: "2026-01-01", until: "2026-02-01" } },
  ];
  const template = templateOf({ from: "orders", where: where("it's"), select: ["id"] });
  expect(template.slots.map(({ label }) => label).join()).toBe(
    "status,status_2,shipped_at,shipped_at_2",
  );
  Object.assign(template.slots[1] ?? {}, { arg: { name: "state", type: "string" } });
  const caller = { tenant: "acme", principal: "agent" };
  const request = {
    file: path("c.ambit.sql"),
    name: "shop.saved",
    origin: { evidenceId: "ev_1", digest },
    caller,
  };
  protect(template, request);

  const files = () => [read("c.ambit.sql"), read("c.tests.json")];
  const [text = "", cases] = files();
  expect(text.startsWith(`${EVERYTHING}\n-- Made from the answer ev_1.`)).toBe(true);
  expect(contractOf(text).capabilities.at(-1)?.body).toMatchObject({
    plan: { where: where({ arg: "state" }) },
    provenance: { boundaryDigest: digest },
  });
  expect(readCases(path("c.tests.json")).cases).toMatchObject([
    { arguments: { state: "it's" }, caller: { scopes: expect.arrayContaining(["shop:read"]) } },
  ]);
  expect(() => protect(template, request)).toThrow("given twice");
  expect(files()).toEqual([text, cases]);
});
