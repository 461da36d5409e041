import type { AuthorityUpdate, OnBehalf } from "../../shared/api/approval-calls.ts";
import type { AgentStop } from "../../shared/api/operations/agents.ts";
import type { BudgetOverrides } from "../../shared/audit/override.ts";
import type { Revocations } from "../../shared/auth/token.ts";
import { present } from "../../shared/base/assert.ts";
import { attempt, type Outcome, unwrap } from "../../shared/base/errors.ts";
import { type ObjectLocation, refuseIfMoved } from "../../shared/base/object-location.ts";
import { Recent } from "../../shared/base/recent.ts";
import { buildModel } from "../../shared/contract/model.ts";
import type { Env } from "./env.ts";
import { type Background, LedgerCopy } from "./ledger-copy.ts";
import { withCheckedLock } from "./lock-check.ts";
import type { ActiveContract } from "./tools/tool.ts";

export interface Rules {
  authority: ActiveContract | undefined;
  overrides: BudgetOverrides;
  revocations: Revocations;
  stops: AgentStop[];
  location?: ObjectLocation;
}

const MAX_TENANTS = 2000;

const copy = new LedgerCopy<Rules>();
const tenantCopies = new Recent<string, LedgerCopy<ActiveContract | undefined>>(MAX_TENANTS);
/** Tenants share a model, unless a migration has widened a column for some and not for others. */
const byModelId = new Recent<string, ActiveContract>(8);

export function currentRules(env: Env, background: Background): Promise<Rules> {
  return copy.get((last) => load(env, last?.authority), background);
}

/** The rules with the authority as this caller's tenant is served, under a lock that was lately checked. */
export async function tenantRules(
  env: Env,
  background: Background,
  { tenant, ...from }: OnBehalf & { tenant: string },
): Promise<Rules> {
  const rules = await currentRules(env, background);
  refuseIfMoved(rules.location, env);
  const shared = rules.authority;
  const served = shared?.model.contract.boundaries.some(({ perTenant }) => perTenant)
    ? await tenantCopy(shared, tenant).get(
        (last) => attempt(async () => unwrap(await load(env, last ?? shared, from)).authority),
        background,
      )
    : shared;
  if (!served) return { ...rules, authority: undefined };
  const onChange = (): void => background(env.APPROVAL.authority(served.modelId, from, true));
  return { ...rules, authority: await withCheckedLock(served, { env, background, onChange }) };
}

/** With the activation in the key, a new contract reaches a tenant as soon as it reaches the isolate. */
function tenantCopy(
  { id }: ActiveContract,
  tenant: string,
): LedgerCopy<ActiveContract | undefined> {
  const key = `${id} ${tenant}`;
  const own = tenantCopies.get(key) ?? new LedgerCopy();
  tenantCopies.set(key, own);
  return own;
}

function load(
  env: Env,
  held: ActiveContract | undefined,
  from?: OnBehalf,
): Promise<Outcome<Rules>> {
  return attempt(async () => {
    const update = await env.APPROVAL.authority(held?.modelId, from);
    const { active, stops = [], ...rules } = unwrap(update);
    return { ...rules, authority: active && authorityOf(active, held), stops };
  });
}

function authorityOf(
  { definition, ...active }: NonNullable<AuthorityUpdate["active"]>,
  held: ActiveContract | undefined,
): ActiveContract {
  const alike = held?.modelId === active.modelId ? held : byModelId.get(active.modelId);
  if (alike) return { ...alike, ...active };
  const { contract, lock } = present(definition, "the contract of a new activation");
  const model = buildModel(contract, lock);
  const authority = { ...active, model };
  byModelId.set(active.modelId, authority);
  return authority;
}
