import type { Caller } from "../../../shared/auth/caller.ts";
import { scopeOf } from "../../../shared/auth/scope.ts";
import { attempt } from "../../../shared/base/errors.ts";
import { contractOf } from "../../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../../shared/contract/model.ts";
import { parsePlan } from "../../../shared/plan/schema.ts";
import { findResource } from "../../../shared/query/fields/resources.ts";
import { type ResolveOptions, resolvePlan } from "../../../shared/query/resolve.ts";
import { makeLock } from "../../../shared/source/make-lock.ts";
import { runQuery } from "../../../shared/source/run.ts";
import { visibleModel } from "../../../shared/tools/visible.ts";
import type { TestDatabase } from "../../support/databases.ts";

export interface Asking extends Partial<ResolveOptions> {
  tenant?: string;
  principal?: string;
  roles?: string[];
  claims?: Record<string, unknown>;
}

export type Reader = Awaited<ReturnType<typeof createReader>>;

/** The whole read path below the Worker, on a contract that is locked against this database. */
export async function createReader(database: TestDatabase, text: string, defaults: Asking = {}) {
  const contract = contractOf(text);
  const model = buildModel(contract, await makeLock(contract, () => database.read));

  function boundariesFor(asking: Asking = {}) {
    return [...visibleModel(model, asking.roles ?? defaults.roles ?? []).boundaries.values()];
  }

  function resolve(raw: unknown, asking: Asking = {}) {
    const plan = parsePlan(raw);
    const resource = findResource(boundariesFor(asking), plan.from);
    return resolvePlan(plan, resource, { now: new Date(), ...defaults, ...asking });
  }

  async function ask(raw: unknown, asking: Asking = {}) {
    const {
      tenant = "acme",
      principal = "ann",
      roles = [],
      claims: more,
    } = { ...defaults, ...asking };
    const query = resolve(raw, asking);
    const claims = { tenant_id: tenant, sub: principal, ...more };
    const caller = {
      tenant,
      principal: { subject: principal },
      roles,
      claims,
    } as unknown as Caller;
    return runQuery(query, scopeOf(caller, query.resource.boundary, {}), database.read);
  }

  return {
    model,
    boundariesFor,
    resolve,
    ask,
    rows: async (raw: unknown, asking?: Asking) => (await ask(raw, asking)).rows,
    /** The refusal, with the number of requests that reached the database. */
    async refusal(raw: unknown, asking?: Asking) {
      const before = database.traffic.requests.length;
      const outcome = await attempt(() => ask(raw, asking));
      if (outcome.ok) throw new Error(`Answered: ${JSON.stringify(outcome.value.rows)}`);
      return { ...outcome, requests: database.traffic.requests.length - before };
    },
  };
}

export const is = (field: string, op: string, value?: unknown) => ({ field, op, value });
export const count = { fn: "count" };
