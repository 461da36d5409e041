import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeState } from "../../cli/state.ts";
import { scratchFolder } from "../support/cli.ts";

test("git ignores the secrets in a folder of the user's own, and nothing else of theirs", () => {
  const cwd = scratchFolder();
  const git = (...words: string[]) => execFileSync("git", words, { cwd, encoding: "utf8" });
  git("init", "--quiet");
  writeFileSync(join(cwd, ".gitignore"), "theirs.log");
  for (const name of ["theirs.log", "notes.txt"]) writeFileSync(join(cwd, name), "");

  writeState(cwd, "sources", { urls: { AMBIT_SOURCE_MAIN: "postgres://reader:secret@db/app" } });
  expect(git("ls-files", "--others", "--exclude-standard")).toBe(".gitignore\nnotes.txt\n");
});
