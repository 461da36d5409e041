// How many of Defog's public questions does query_sql answer as Postgres does?
// Usage: node bench/sql-reach.js FOLDER, which holds each NAME.sql of defog-data and CSVs of sql-eval.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startVitest } from "vitest/node";

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("Usage: node bench/sql-reach.js FOLDER");
  process.exit(2);
}
process.env.DEFOG = resolve(folder);
const config = fileURLToPath(new URL("vitest.config.js", import.meta.url));
await startVitest("test", ["sql-reach"], { config, run: true, project: "node" });
