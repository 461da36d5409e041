import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { packagePath } from "./paths.ts";

/** Where the Workers' files are, in a clone and in a project alike. */
export const WRANGLER_FILES = { mcp: "wrangler.toml", approval: "workers/approval/wrangler.toml" };

const INSTALLED = "node_modules/ambit-edge";

/**
 * Copies Ambit's two wrangler files into a project, with `main` pointing at the package's built
 * Workers. A file that exists is left alone. Returns those that it wrote.
 */
export function writeProject(folder: string): string[] {
  // The link in node_modules outlasts an upgrade, which the folder behind it may not.
  const root = existsSync(join(folder, INSTALLED)) ? join(folder, INSTALLED) : packagePath("");
  return Object.entries(WRANGLER_FILES).flatMap(([worker, file]) => {
    const path = join(folder, file);
    if (existsSync(path)) return [];
    const main = relative(dirname(path), join(root, "dist", `${worker}-worker.js`));
    const text = readFileSync(packagePath(file), "utf8")
      .replace(/^main = .*/m, () => `main = ${JSON.stringify(main.replaceAll(sep, "/"))}`)
      .replace("docs/", `${INSTALLED}/docs/`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: "wx" });
    return file;
  });
}
