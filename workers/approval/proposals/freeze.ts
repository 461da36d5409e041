import type { Scope } from "../../../shared/auth/scope.ts";
import { attempt, Refused } from "../../../shared/base/errors.ts";
import { buildChange } from "../../../shared/change/build.ts";
import type { ChangeSet } from "../../../shared/change/change-set.ts";
import type { Write } from "../../../shared/change/write.ts";
import type { Arguments } from "../../../shared/contract/arguments.ts";
import { refuseBrokenLinks } from "./freshness.ts";
import { type Reader, readDependencies, readTargets } from "./read-rows.ts";

/** Reads what the call is about, and fixes what it would do. */
export async function freezeChange(
  services: Reader,
  write: Write,
  { id, scope, args }: { id: string; scope: Scope; args: Arguments },
): Promise<ChangeSet> {
  const targets = await readTargets(services, write, scope, args);
  const dependencies = await readDependencies(services, write, scope, args);
  const ingredients = { proposalId: id, scope, args, targets, dependencies, now: services.now() };
  const change = await attempt(() => buildChange(write, ingredients));
  if (!change.ok) {
    throw new Refused({ ...change, source_queried: targets.length + dependencies.length > 0 });
  }
  await refuseBrokenLinks(services, { write, scope, change: change.value });
  return change.value;
}
