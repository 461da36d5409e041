// Fails if folders import each other, directly or by way of others. Imports of types count.
// Usage: node scripts/check-folders.js FOLDER...
import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import ts from "typescript";

/**
 * The two parts of the nearest common folder in which two files lie. A part is a subfolder with
 * all that is below it, or else the folder's own files, which count as one.
 */
function partsOf(from, to) {
  const [a, b] = [from, to].map((file) => posix.dirname(file).split("/"));
  let depth = 0;
  while (depth < a.length && a[depth] === b[depth]) depth++;
  const part = (names) =>
    `${names.slice(0, depth + 1).join("/")}/${depth < names.length ? "" : "*"}`;
  return [part(a), part(b)];
}

/** For each part, the parts that it imports, each with one import that shows it. */
function readImports(roots) {
  const graph = new Map();
  const files = roots.flatMap((root) =>
    readdirSync(root, { recursive: true }).map((name) =>
      posix.join(root, name.replaceAll(sep, "/")),
    ),
  );
  for (const file of files.filter((name) => /\.tsx?$/.test(name) && !name.includes("/.")).sort()) {
    for (const { fileName } of ts.preProcessFile(readFileSync(file, "utf8")).importedFiles) {
      if (!fileName.startsWith(".")) continue;
      const imported = posix.join(posix.dirname(file), fileName);
      const [from, to] = partsOf(file, imported);
      if (from === to) continue;
      if (!graph.has(from)) graph.set(from, new Map());
      graph.get(from).set(to, `${file} imports ${imported}`);
    }
  }
  return graph;
}

/** The parts along a shortest way from `start` back to itself, if there is one. */
function cycleThrough(graph, start) {
  const ways = new Map([[start, [start]]]);
  for (const [part, way] of ways) {
    for (const next of graph.get(part)?.keys() ?? []) {
      if (next === start) return way;
      if (!ways.has(next)) ways.set(next, [...way, next]);
    }
  }
}

const graph = readImports(process.argv.slice(2));
const cycles = new Map();
for (const part of graph.keys()) {
  const cycle = cycleThrough(graph, part);
  if (cycle) cycles.set(cycle.toSorted().join(", "), cycle);
}
for (const [parts, cycle] of cycles) {
  console.error(`These import each other: ${parts}`);
  for (const [index, part] of cycle.entries()) {
    console.error(`  ${graph.get(part).get(cycle[(index + 1) % cycle.length])}`);
  }
}
process.exitCode = cycles.size > 0 ? 1 : 0;
