// What governance costs, against the same question through `pg`. docs/performance.md has the method.
import { parseArgs } from "node:util";
import { runThenExit } from "../../cli/stack/teardown.ts";
import { startPostgres } from "../support/durable-stack.js";
import { AGAINST_THE_FLOOR } from "./against-the-floor.js";
import { FOOTPRINT } from "./footprint.js";
import { OTHER_CALLS } from "./other-calls.js";
import { installPeers, startPeers } from "./peers.js";
import { profile } from "./profile.js";
import { startWorld } from "./world.js";

const PARTS = { ...AGAINST_THE_FLOOR, ...OTHER_CALLS, profile, ...FOOTPRINT };

const { values: flags, positionals } = parseArgs({
  options: { json: { type: "boolean" }, peers: { type: "boolean" } },
  allowPositionals: true,
});
const chosen = positionals.length > 0 ? positionals : Object.keys(PARTS);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) {
  console.error(`No part is named ${unknown}. Use any of ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}

await runThenExit(async (teardown) => {
  if (flags.peers) installPeers();
  await startPostgres(teardown);
  const world = await startWorld(flags.peers ? startPeers : () => ({}), teardown);
  const figures = {};
  const details = {};
  for (const name of chosen) {
    const { detail, ...found } = await PARTS[name](world, teardown);
    Object.assign(figures, found);
    details[name] = detail;
    for (const [key, value] of Object.entries(found)) console.log(`${key}: ${value}`);
    if (detail) console.table(detail);
  }
  if (flags.json) console.log(JSON.stringify({ ...figures, details }));
  return 0;
}, 130);
