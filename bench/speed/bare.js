import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Miniflare } from "miniflare";
import { packagePath } from "../../cli/paths.ts";
import { LOOPBACK } from "../../cli/stack/ports.ts";
import { WORKERS } from "../../cli/stack/workers.ts";
import { mcpClient } from "../support/mcp-client.js";

/** Starts `bare-worker.js`, and returns a function that has it send SQL to the gateway at a URL. */
export async function startBare(teardown) {
  const folder = mkdtempSync(join(tmpdir(), "ambit-bare-"));
  teardown.add(() => rmSync(folder, { recursive: true, force: true }));
  const miniflare = new Miniflare({
    host: LOOPBACK,
    cf: false,
    modules: true,
    scriptPath: packagePath("bench/speed/bare-worker.js"),
    compatibilityDate: WORKERS.mcp.compatibility_date,
    unsafeDirectSockets: [{ host: LOOPBACK }],
    durableObjects: { COUNTER: { className: "Counter", useSQLite: true } },
    durableObjectsPersist: folder,
  });
  teardown.add(() => miniflare.dispose());
  const client = mcpClient(await miniflare.unsafeGetDirectURL());
  return async (url, query) => (await client.call("bare", { url, query })).rows;
}
