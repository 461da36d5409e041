import { buildModel } from "../../shared/contract/model.ts";
import type { Contract } from "../../shared/contract/schema.ts";
import type { Source } from "../../shared/database/source.ts";
import { asTemplate } from "../../shared/source/place.ts";
import { lockContract } from "../../workers/approval/contracts/lock-contract.ts";
import { EXIT, print, printJson, safeText } from "../output.ts";
import { casesPathFor, readCases } from "./cases.ts";
import { runCases, type Verdict } from "./run-cases.ts";
import { type SourceOptions, withSources } from "./sources.ts";

export type TestOptions = SourceOptions & { cases?: string; json?: boolean };

export async function testContract(
  path: string,
  contract: Contract,
  options: TestOptions,
): Promise<void> {
  const cases = readCases(options.cases ?? casesPathFor(path));
  const now = (): Date => new Date(cases.now ?? Date.now());
  const verdicts: Verdict[] = [];
  await withSources(path, options, async (open) => {
    const readSource = (name: string): Source => asTemplate(open(name));
    const model = buildModel(contract, await lockContract({ readSource, now }, contract));
    for await (const verdict of runCases({ model, readSource, now }, cases)) {
      verdicts.push(verdict);
      if (options.json) continue;
      print(safeText(`${verdict.passed ? "pass" : "FAIL"}  ${verdict.name}`));
      if (verdict.reason) print(safeText(`      ${verdict.reason}`));
    }
  });
  const failed = verdicts.filter(({ passed }) => !passed).length;
  const passed = verdicts.length - failed;
  if (failed > 0) process.exitCode = EXIT.refused;
  if (options.json) printJson({ ok: failed === 0, passed, failed, cases: verdicts });
  else print(`${passed} passed, ${failed} failed.`);
}
