// Compiles the command line and the package's exports into dist/. Node 20 cannot run TypeScript.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const common = {
  absWorkingDir: root,
  outdir: dist,
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  write: false,
};

const commandLine = {
  entryPoints: { main: "cli/commands/main.ts", "example-app-login": "examples/app-login/start.ts" },
  // Each command becomes a file of its own, so that one does not pay for loading the others.
  splitting: true,
  // Node takes much longer to load libraries file by file, so most are bundled. These are
  // CommonJS, or find their own files at run time.
  external: [
    "@electric-sql/pglite",
    "@modelcontextprotocol/sdk/client/stdio.js",
    "commander",
    "cli-table3",
    "jsonc-parser",
    "libpg-query",
    "miniflare",
    "mysql2",
    "pg",
    "wrangler",
  ],
};

const exported = {
  entryPoints: {
    index: "index.ts",
    "app-login": "shared/auth/app-login.ts",
    "mcp-worker": "workers/mcp/index.ts",
    "approval-worker": "workers/approval/index.ts",
  },
  packages: "external",
};

const builds = [commandLine, exported].map((options) => build({ ...common, ...options }));
// esbuild has printed its errors already.
const results = await Promise.all(builds).catch(() => process.exit(1));

// Files that did not change are left alone, since a running command may still load them.
mkdirSync(dist, { recursive: true });
const stale = new Set(readdirSync(dist).map((name) => join(dist, name)));
for (const { path, text } of results.flatMap(({ outputFiles }) => outputFiles)) {
  stale.delete(path);
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}
for (const path of stale) rmSync(path, { recursive: true, force: true });
