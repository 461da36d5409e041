import { writeFileSync } from "node:fs";
import { packagePath } from "../../cli/paths.ts";
import { bundleOf } from "../../test/support/bundles.ts";
import { inspecting } from "../support/inspector.js";
import { repeat, rounded } from "../support/measure.js";

const CALLS = 2000;
const SHOWN = 16;

/** Where the MCP Worker and its object spend a read. Chrome's DevTools open the file. */
export async function profile(world) {
  const { ambit } = await world.subjects();
  await repeat(CALLS, ambit);
  const { profile } = await inspecting(world.stack, "mcp", async (send) => {
    await send("Profiler.enable");
    await send("Profiler.setSamplingInterval", { interval: 200 });
    await send("Profiler.start");
    await repeat(CALLS, ambit);
    return send("Profiler.stop");
  });
  writeFileSync(packagePath(".wrangler/read.cpuprofile"), JSON.stringify(profile));

  const samples = samplesByOwner(profile, ownersByLine(await bundleOf("mcp")));
  const total = samples.reduce((sum, [, count]) => sum + count, 0);
  const shares = samples
    .slice(0, SHOWN)
    .map(([owner, n]) => [owner, rounded((100 * n) / total, 1)]);
  return { detail: Object.fromEntries(shares) };
}

/** The package or the folder that each line of a bundle came from, by the bundler's comments. */
function ownersByLine(bundle) {
  const origin = /^\/\/ (?:.*node_modules\/((?:@[^/]+\/)?[^/]+)|((?:shared|workers)\/.*))\/\S+$/;
  let owner;
  return bundle.split("\n").map((line) => {
    const match = origin.exec(line);
    if (match) owner = match[1] ?? match[2];
    return owner;
  });
}

/** Time in the runtime's own functions goes to the code that called them. */
function samplesByOwner({ nodes }, owners) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const counts = new Map();
  function visit({ callFrame, hitCount = 0, children = [] }, caller) {
    const own = callFrame.url.endsWith("bundle.js") ? owners[callFrame.lineNumber] : undefined;
    const owner = own ?? caller;
    const name = owner ?? "(runtime)";
    counts.set(name, (counts.get(name) ?? 0) + hitCount);
    for (const id of children) visit(byId.get(id), owner);
  }
  visit(nodes[0]);
  return [...counts].sort(([, a], [, b]) => b - a);
}
