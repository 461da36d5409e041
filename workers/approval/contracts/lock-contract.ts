import { attemptSync, refuse } from "../../../shared/base/errors.ts";
import { checkWrites } from "../../../shared/change/check.ts";
import type { Lock } from "../../../shared/contract/lock.ts";
import { buildModel, type Capability } from "../../../shared/contract/model.ts";
import type { Contract } from "../../../shared/contract/schema.ts";
import { samplePlan } from "../../../shared/query/plan/saved.ts";
import { makeLock } from "../../../shared/source/make-lock.ts";
import { resolveQuestion } from "../../../shared/tools/question.ts";
import type { Services } from "../base/services.ts";

/** Reads the catalogs, and refuses a contract with any tool that could not work on them. */
export async function lockContract(
  services: Pick<Services, "readSource" | "now">,
  contract: Contract,
): Promise<Lock> {
  const lock = await makeLock(contract, services.readSource);
  const model = buildModel(contract, lock);
  checkWrites(model);
  for (const capability of model.capabilities.values()) checkSavedPlan(capability, services.now());
  return lock;
}

function checkSavedPlan(capability: Capability, now: Date): void {
  const { spec, resource } = capability;
  const { name, body, args } = spec;
  if (body.kind !== "plan") return;
  const tried = attemptSync(() => {
    const plan = samplePlan(body, args);
    return resolveQuestion({ plan, resource, capability }, { now, offset: 0 });
  });
  if (!tried.ok) refuse(tried.code, `The plan of ${name} cannot run. ${tried.message}`, tried.next);
}
