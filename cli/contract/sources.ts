import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Source } from "../../shared/database/source.ts";
import { openSource, sourceVariable } from "../../shared/source/open.ts";
import { type Database, startGateway } from "../gateway/gateway.ts";
import { note } from "../output.ts";
import { sourcesOf } from "../stack/needs.ts";
import { type Recipe, recipeFor } from "../stack/recipe.ts";
import { Teardown } from "../stack/teardown.ts";

export interface SourceOptions {
  source?: string[];
  state: string;
}

/** Finds a contract's sources as `ambit dev` does, and opens only their read credentials. */
export async function withSources<T>(
  contract: string,
  { source, state }: SourceOptions,
  work: (readSource: (name: string) => Source) => Promise<T>,
): Promise<T> {
  const recipe = recipeFor({ contract, source, state, port: 0 }, process.env, { stored: true });
  const teardown = new Teardown();
  try {
    const { urls, close } = await startGateway(await readDatabases(recipe, teardown));
    teardown.add(close);
    return await work((name) => openSource(urls, sourceVariable("read", name)));
  } finally {
    await teardown.run();
  }
}

async function readDatabases(
  { contract, sources }: Recipe,
  teardown: Teardown,
): Promise<Record<string, Database>> {
  const variables = sourcesOf(contract).map((name) => sourceVariable("read", name));
  if (sources !== "demo") {
    return Object.fromEntries(Object.entries(sources).filter(([name]) => variables.includes(name)));
  }
  note("No source is given, so it is the demo's…");
  const { openEmbedded, ROLES, seedDemo } = await import("../stack/embedded.ts");
  const folder = mkdtempSync(join(tmpdir(), "ambit-demo-"));
  teardown.add(() => rmSync(folder, { recursive: true, force: true }));
  const pglite = await openEmbedded(folder);
  teardown.add(() => pglite.close());
  await seedDemo(pglite);
  return Object.fromEntries(variables.map((name) => [name, { pglite, role: ROLES.read }]));
}
