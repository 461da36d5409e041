import { explore } from "../../../../shared/api/explore.ts";
import type { playgroundOperations } from "../../../../shared/api/operations/playground.ts";
import { PLAYGROUND_CLAIM, READ_SCOPE } from "../../../../shared/auth/caller.ts";
import { signAgentToken } from "../../../../shared/auth/sign.ts";
import { printSavedPlan } from "../../../../shared/contract/print.ts";
import type { Context } from "../../../../shared/contract/schema.ts";
import { dialectOf } from "../../../../shared/engines/reads.ts";
import { planInWords } from "../../../../shared/plan/words.ts";
import { explain } from "../../../../shared/query/statement.ts";
import type { Query } from "../../../../shared/query/tree/query.ts";
import {
  explorableBoundaries,
  exploringQuestion,
  type Question,
  resolveQuestion,
} from "../../../../shared/tools/question.ts";
import type { Services } from "../../base/services.ts";
import { activeModel } from "../../contracts/authority.ts";
import type { Handlers } from "./handler.ts";
import { openView } from "./open-view.ts";

const TOKEN_LIFETIME_SECONDS = 60;

export const playgroundHandlers: Handlers<typeof playgroundOperations> = {
  async explainPlan(input, { services }) {
    const { plan, resource, query } = await resolved(services, input.plan);
    const { source } = resource.boundary.spec;
    return { source, sql: explain(query, dialectOf(resource)), words: planInWords(plan) };
  },

  async runPlan({ plan, tenant, principal }, { services, person }) {
    const { env } = services;
    const { boundary } = (await questionOf(services, plan)).resource;
    const subject = principal ?? person.name;
    const token = await signAgentToken(env.AMBIT_SIGNING_KEYS, {
      issuer: env.AMBIT_CONSOLE_URL,
      audience: env.AMBIT_MCP_URL,
      tenant,
      principal: subject,
      owner: person.id,
      scopes: [READ_SCOPE, boundary.spec.requireScope].filter((scope) => scope !== undefined),
      claims: { ...claimsFor(boundary.context, tenant, subject), [PLAYGROUND_CLAIM]: true },
      lifetimeSeconds: TOKEN_LIFETIME_SECONDS,
    });
    return explore(env.AMBIT_MCP_URL, token, plan);
  },

  async protectPlan({ name, description, ...input }, { services }) {
    const { plan, resource } = await resolved(services, input.plan);
    const { cursor, ...kept } = plan;
    const context = resource.boundary.context.name;
    return { text: printSavedPlan({ name, context, description, plan: kept }) };
  },

  openView: ({ id }, call) => openView(call, id),
};

async function questionOf(services: Services, plan: unknown): Promise<Question> {
  return exploringQuestion(explorableBoundaries(await activeModel(services)), plan);
}

async function resolved(services: Services, plan: unknown): Promise<Question & { query: Query }> {
  const question = await questionOf(services, plan);
  const paging = { now: services.now(), offset: 0, shuffleKey: "" };
  return { ...question, query: resolveQuestion(question, paging) };
}

/** The tenant and the principal, under whatever claim names the context binds. */
function claimsFor(context: Context, tenant: string, principal: string): Record<string, string> {
  const values = new Map([
    [context.principalBinding, principal],
    [context.tenantBinding, tenant],
  ]);
  const claims = context.bindings.flatMap(({ name, from, key }) => {
    const isClaim = from === "http_claim" || from === "cloud_session";
    return isClaim && values.has(name) ? [[key, values.get(name)]] : [];
  });
  return Object.fromEntries(claims);
}
