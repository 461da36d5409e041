import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { packagePath } from "../../cli/paths.ts";
import { WRANGLER_FILES } from "../../cli/project.ts";
import { QUIET_WRANGLER, type WorkerName } from "../../cli/stack/workers.ts";

const CACHE = packagePath(".wrangler/bundles");
const KEPT_MS = 60 * 60_000;
/** A build that has taken this long was cut off. */
const BUILD_LIMIT_MS = 60_000;
const DIGEST = sourcesDigest();

/** A Worker's code as `wrangler deploy --dry-run` builds it. It is kept until a source changes. */
export async function bundleOf(worker: WorkerName) {
  const kept = join(CACHE, `${worker}-${DIGEST}.js`);
  const claim = `${kept}.building`;
  // Other test processes need it at the same moment, and wait for the first.
  while (!existsSync(kept) && ageOf(claim) < BUILD_LIMIT_MS) await sleep(100);
  if (!existsSync(kept)) {
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(claim, "");
    await build(worker, kept).finally(() => rmSync(claim, { force: true }));
  }
  return readFileSync(kept, "utf8");
}

async function build(worker: WorkerName, kept: string) {
  dropOldBundles();
  const folder = mkdtempSync(join(CACHE, "building-"));
  await dryRun(worker, folder);
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".wasm"))) {
    renameSync(join(folder, name), `${kept}.wasm`);
  }
  renameSync(join(folder, "index.js.map"), `${kept}.map`);
  renameSync(join(folder, "index.js"), kept);
  rmSync(folder, { recursive: true });
}

export async function sourceMapOf(worker: WorkerName) {
  await bundleOf(worker);
  return JSON.parse(readFileSync(join(CACHE, `${worker}-${DIGEST}.js.map`), "utf8"));
}

/** The WebAssembly module beside the MCP Worker's bundle, as Miniflare takes it. */
export async function parserModule() {
  const [, name] = /"\.\/([^"]+\.wasm)"/.exec(await bundleOf("mcp")) ?? [];
  const contents = readFileSync(join(CACHE, `mcp-${DIGEST}.js.wasm`));
  return { type: "CompiledWasm" as const, path: `/${name}`, contents };
}

async function dryRun(worker: WorkerName, folder: string) {
  const wrangler = packagePath("node_modules/wrangler/wrangler-dist/cli.js");
  const args = [
    wrangler,
    "deploy",
    "--dry-run",
    "--config",
    WRANGLER_FILES[worker],
    "--outdir",
    folder,
  ];
  const env = { ...process.env, ...QUIET_WRANGLER, WRANGLER_LOG_PATH: folder };
  return (await promisify(execFile)(process.execPath, args, { cwd: packagePath(""), env })).stdout;
}

function sourcesDigest() {
  const sources = ["shared", "workers"].flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" })
      .filter((path) => /\.(tsx?|toml)$/.test(path) && !path.includes(".wrangler"))
      .map((path) => `${folder}/${path}`),
  );
  const hash = createHash("sha256");
  for (const path of [
    ...sources.sort(),
    WRANGLER_FILES.mcp,
    "dist/view.js",
    "package-lock.json",
    "tsconfig.json",
  ]) {
    hash.update(path).update(readFileSync(packagePath(path)));
  }
  return hash.digest("hex").slice(0, 16);
}

function dropOldBundles() {
  for (const path of readdirSync(CACHE).map((name) => join(CACHE, name))) {
    if (ageOf(path) > KEPT_MS) rmSync(path, { recursive: true, force: true });
  }
}

function ageOf(path: string) {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}
