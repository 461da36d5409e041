import { refuse } from "../base/errors.ts";
import { plural } from "../base/words.ts";
import { LOCK_FORMAT, type Lock } from "../contract/lock.ts";
import { buildModel } from "../contract/model.ts";
import type { Contract } from "../contract/schema.ts";
import type { Source } from "../database/source.ts";
import { misfits } from "./fit.ts";
import { layoutProblems } from "./layout.ts";
import { lockSource } from "./lock-source.ts";
import { needsOf } from "./needs.ts";
import { asTemplate } from "./place.ts";
import { repeatedKeys } from "./repeated-keys.ts";

const MAX_PROBLEMS_SHOWN = 50;

/**
 * Reads the facts that a contract relies on from its sources' catalogs. It refuses a contract that
 * does not fit them, with every problem of the first kind that it finds: names, types, then keys.
 */
export async function makeLock(
  contract: Contract,
  readSource: (name: string) => Source,
): Promise<Lock> {
  const needs = needsOf(contract);
  const names = [...new Set(needs.map(({ source }) => source))].sort();

  const sources = await Promise.all(
    names.map((name) => {
      const own = needs.filter(({ source }) => source === name);
      return lockSource(name, readSource(name), own);
    }),
  );
  refuseAny(sources.flatMap(({ problems }) => problems));

  const lock: Lock = { format: LOCK_FORMAT, sources: sources.map((source) => source.lock) };
  const model = buildModel(contract, lock);
  refuseAny([...layoutProblems(contract, lock), ...misfits(model)]);
  refuseAny(await repeatedKeys(model, (name) => asTemplate(readSource(name))));
  return lock;
}

function refuseAny(found: string[]): void {
  const problems = [...new Set(found)];
  if (problems.length === 0) return;
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => `- ${problem}\n`);
  refuse(
    "INVALID_ARGUMENTS",
    `The contract does not fit the database, in ${plural(problems.length, "place")}:\n${lines.join("")}`,
    "Change the contract, or the database or its grants, and activate again.",
    { source_queried: true },
  );
}
