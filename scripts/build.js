// Compiles the command line into dist/, because Node 20 cannot run TypeScript.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: { main: "cli/main.ts" },
  outdir: dist,
  bundle: true,
  // Each command becomes a file of its own, so that one does not pay for loading the others.
  splitting: true,
  // Node takes several times longer to load libraries file by file, so most are bundled. These
  // find their own files at run time, or are CommonJS that only the local stack loads.
  external: ["@electric-sql/pglite", "commander", "cli-table3", "miniflare", "mysql2", "pg"],
  platform: "node",
  format: "esm",
  target: "node20.19",
  write: false,
}).catch(() => process.exit(1));

// Files that did not change are left alone, since a running command may still load them.
mkdirSync(dist, { recursive: true });
const stale = new Set(readdirSync(dist).map((name) => join(dist, name)));
for (const { path, text } of outputFiles) {
  stale.delete(path);
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}
for (const path of stale) rmSync(path, { recursive: true, force: true });
