import type { AuthorityUpdate } from "../../shared/api/approval-calls.ts";
import type { BudgetOverrides } from "../../shared/audit/override.ts";
import type { Revocations } from "../../shared/auth/token.ts";
import { present } from "../../shared/base/assert.ts";
import { attempt, type Outcome, unwrap } from "../../shared/base/errors.ts";
import { buildModel } from "../../shared/contract/model.ts";
import type { Env } from "./env.ts";
import { type Background, LedgerCopy } from "./ledger-copy.ts";
import type { ActiveContract } from "./tools/tool.ts";

export interface Rules {
  authority: ActiveContract | undefined;
  overrides: BudgetOverrides;
  revocations: Revocations;
}

const copy = new LedgerCopy<Rules>();

export function currentRules(env: Env, background: Background): Promise<Rules> {
  return copy.get((last) => load(env, last?.authority), background);
}

function load(env: Env, held: ActiveContract | undefined): Promise<Outcome<Rules>> {
  return attempt(async () => {
    const { active, overrides, revocations } = unwrap(await env.APPROVAL.authority(held?.modelId));
    return { authority: active && authorityOf(active, held), overrides, revocations };
  });
}

function authorityOf(
  { id, modelId, digest, drift, definition }: NonNullable<AuthorityUpdate["active"]>,
  held: ActiveContract | undefined,
): ActiveContract {
  if (held?.id === id && held.modelId === modelId) return { ...held, drift };
  const { contract, lock } = present(definition, "the contract of a new activation");
  return { id, modelId, digest, drift, model: buildModel(contract, lock) };
}
