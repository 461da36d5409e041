// Makes a fresh clone ready for `npm start` and `npm test`: installs what is missing, and builds.
import "../bin/check-node.js";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

function packagesIn(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, "utf8")).packages : {};
}

/** npm writes its record of node_modules last, so an interrupted install counts as none. */
function isInstalled() {
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      !path || optional || (path in installed && installed[path].version === version),
  );
}

function runNode(...args) {
  // Progress goes to stderr, so that the stdout of `npm start -- --json` stays one line.
  return spawnSync(process.execPath, args, { stdio: ["ignore", 2, 2] }).status === 0;
}

if (isInstalled()) {
  process.exitCode = runNode("scripts/build.js") ? 0 : 1;
} else {
  console.error("Installing dependencies. This happens once.");
  // The install ends by running the build.
  const done = runNode(process.env.npm_execpath, "ci", "--include=dev", "--no-audit", "--no-fund");
  process.exitCode = done ? 0 : 1;
}
