// Makes a fresh clone ready for `npm start` and `npm test`: installs what is missing, and builds.
import "../bin/check-node.js";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

function readJson(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

function isInstalled() {
  // npm writes this file last, so an interrupted install has none.
  if (!existsSync("node_modules/.package-lock.json")) return false;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) =>
      !path || optional || readJson(`${path}/package.json`).version === version,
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
