import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildModel } from "../../shared/contract/model.ts";
import { openSource, sourceVariable } from "../../shared/source/open.ts";
import type { Source } from "../../shared/source/source.ts";
import { lockContract } from "../../workers/approval/contracts/lock-contract.ts";
import { type Database, startGateway } from "../gateway/gateway.ts";
import { EXIT, note, print, printJson, safeText } from "../output.ts";
import { sourcesOf } from "../stack/needs.ts";
import { type Recipe, recipeFor } from "../stack/recipe.ts";
import { Teardown } from "../stack/teardown.ts";
import { type Cases, casesPathFor, readCases } from "./cases.ts";
import { runCases, type Verdict } from "./run-cases.ts";

interface Options {
  cases?: string;
  source?: string[];
  json?: boolean;
}

/** Finds its sources as `ambit dev` does, and opens only their read credentials. */
export async function testContract(path: string, options: Options): Promise<void> {
  const cases = readCases(options.cases ?? casesPathFor(path));
  const recipe = recipeFor(
    { contract: path, source: options.source, state: "", port: 0 },
    process.env,
  );
  const teardown = new Teardown();
  try {
    const gateway = await startGateway(await readDatabases(recipe, teardown));
    teardown.add(gateway.close);
    const readSource = (name: string): Source =>
      openSource(gateway.urls, sourceVariable("read", name));
    await report(recipe, cases, readSource, options);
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
  note("No source is given, so the cases run on the demo's data…");
  const { openEmbedded, ROLES, seedDemo } = await import("../stack/embedded.ts");
  const folder = mkdtempSync(join(tmpdir(), "ambit-contract-test-"));
  teardown.add(() => rmSync(folder, { recursive: true, force: true }));
  const pglite = await openEmbedded(folder);
  teardown.add(() => pglite.close());
  await seedDemo(pglite);
  return Object.fromEntries(variables.map((name) => [name, { pglite, role: ROLES.read }]));
}

async function report(
  { contract }: Recipe,
  cases: Cases,
  readSource: (name: string) => Source,
  { json }: Options,
): Promise<void> {
  const now = (): Date => new Date(cases.now ?? Date.now());
  const model = buildModel(contract, await lockContract({ readSource, now }, contract));
  const verdicts: Verdict[] = [];
  for await (const verdict of runCases({ model, readSource, now }, cases)) {
    verdicts.push(verdict);
    if (json) continue;
    print(safeText(`${verdict.passed ? "pass" : "FAIL"}  ${verdict.name}`));
    if (verdict.reason) print(safeText(`      ${verdict.reason}`));
  }
  const failed = verdicts.filter(({ passed }) => !passed).length;
  const passed = verdicts.length - failed;
  if (failed > 0) process.exitCode = EXIT.refused;
  if (json) printJson({ ok: failed === 0, passed, failed, cases: verdicts });
  else print(`${passed} passed, ${failed} failed.`);
}
