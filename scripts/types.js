// Writes the exports' declarations into types/, for a tarball or an install from git.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";

// It is slow, and a clone that is only being set up has no use for them.
if (process.env.npm_command !== "ci") {
  rmSync("types", { recursive: true, force: true });
  const tsc = ["node_modules/typescript/bin/tsc", "--project", "tsconfig.types.json"];
  process.exitCode = spawnSync(process.execPath, tsc, { stdio: ["ignore", 2, 2] }).status ?? 1;
}
