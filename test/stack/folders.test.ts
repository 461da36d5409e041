import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../cli/paths.ts";
import { scratchFolder } from "../support/cli.ts";

test("the check of folders finds each cycle, at any depth and by any kind of import, and no other", () => {
  const cwd = scratchFolder();
  const files = {
    "types/a/deep/one.ts": 'import type { B } from "../../b/one.ts";',
    "types/b/two.ts": 'export type { A } from "../a/two.ts";',
    "parent/main.ts": 'await import("./child/one.ts");',
    "parent/child/one.ts": 'import { x } from "../helper.ts";',
    "ring/a/one.ts": 'import "../b/one.ts";',
    "ring/b/two.ts": 'import "../c/one.ts";',
    "ring/c/two.ts": 'import "../a/two.ts";',
    "layers/main.ts": 'import "./a/one.ts"; import "./b/one.ts";',
    "layers/a/one.ts": 'import "./two.ts"; import "../b/one.ts";',
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const command = [packagePath("scripts/check-folders.js"), "types", "parent", "ring", "layers"];
  const { status, stderr } = spawnSync(process.execPath, command, { cwd, encoding: "utf8" });
  expect(status).toBe(1);
  expect(stderr.match(/(?<=each other: ).*/g)).toEqual([
    "parent/*, parent/child/",
    "ring/a/, ring/b/, ring/c/",
    "types/a/, types/b/",
  ]);
});
