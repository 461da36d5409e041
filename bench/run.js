// Runs a benchmark. Node 20 cannot run the TypeScript that it imports, so it is bundled first.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

// One folder below the root, where `packagePath` expects to be.
const bundle = new URL(`../.wrangler/bench-${process.argv[2]}.js`, import.meta.url);

await build({
  entryPoints: [fileURLToPath(new URL(`${process.argv[2]}/main.js`, import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
process.argv.splice(2, 1);
await import(bundle);
