import { explore } from "../../../../shared/api/explore.ts";
import type { playgroundOperations } from "../../../../shared/api/operations/playground.ts";
import { PLAYGROUND_CLAIM, READ_SCOPE } from "../../../../shared/auth/caller.ts";
import { signAgentToken } from "../../../../shared/auth/sign.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { choices, quote } from "../../../../shared/base/words.ts";
import { capabilityNameFault } from "../../../../shared/contract/check/check.ts";
import { rolesNamed } from "../../../../shared/contract/implied.ts";
import type { Model } from "../../../../shared/contract/model.ts";
import { printSavedPlan } from "../../../../shared/contract/print.ts";
import type { Binding, Context } from "../../../../shared/contract/schema.ts";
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
import { visibleModel } from "../../../../shared/tools/visible.ts";
import type { Services } from "../../base/services.ts";
import { activeModel } from "../../contracts/authority.ts";
import type { Handlers } from "./handler.ts";
import { openView } from "./open-view.ts";

const TOKEN_LIFETIME_SECONDS = 60;

export const playgroundHandlers: Handlers<typeof playgroundOperations> = {
  async explainPlan(input, { services }) {
    const model = await activeModel(services);
    const roles = rolesFor(model, input);
    const { plan, resource, query } = resolved(services, visibleModel(model, roles), input.plan);
    const { source } = resource.boundary.spec;
    return { source, sql: explain(query, dialectOf(resource), roles), words: planInWords(plan) };
  },

  async runPlan(input, { services, person }) {
    const { plan, tenant, principal, bindings = {} } = input;
    const { env } = services;
    const model = await activeModel(services);
    const { boundary } = questionOf(model, plan).resource;
    // The administrator may be a member too, whose own roles and rows would join those asked for.
    const subject = principal ?? (input.roles ? `playground:${person.name}` : person.name);
    const token = await signAgentToken(env.AMBIT_SIGNING_KEYS, {
      issuer: env.AMBIT_CONSOLE_URL,
      audience: env.AMBIT_MCP_URL,
      tenant,
      principal: subject,
      owner: person.id,
      scopes: [READ_SCOPE, boundary.spec.requireScope].filter((scope) => scope !== undefined),
      roles: rolesFor(model, input),
      claims: {
        ...claimsFor(model, boundary.context, { tenant, principal: subject, bindings }),
        [PLAYGROUND_CLAIM]: true,
      },
      lifetimeSeconds: TOKEN_LIFETIME_SECONDS,
    });
    return explore(env.AMBIT_MCP_URL, token, plan);
  },

  async protectPlan({ name, description, ...input }, { services }) {
    const model = await activeModel(services);
    const fault = capabilityNameFault(name, model.contract);
    if (fault) refuse("INVALID_ARGUMENTS", `Name: ${fault[0]}`, fault[1]);
    const { plan, resource } = resolved(services, model, input.plan);
    const { cursor, ...kept } = plan;
    const context = resource.boundary.context.name;
    return { text: printSavedPlan({ name, context, description, plan: kept }) };
  },

  openView: ({ id }, call) => openView(call, id),
};

function questionOf(model: Model, plan: unknown): Question {
  return exploringQuestion(explorableBoundaries(model), plan);
}

function resolved(services: Services, model: Model, plan: unknown): Question & { query: Query } {
  const question = questionOf(model, plan);
  const paging = { now: services.now(), offset: 0 };
  return { ...question, query: resolveQuestion(question, paging) };
}

/** A misspelled role would give the answer of a caller without it, which looks like a right one. */
function rolesFor({ contract }: Model, asked: { principal?: string; roles?: string[] }): string[] {
  const named = rolesNamed(contract);
  const { principal, roles = principal === undefined ? named : [] } = asked;
  const unknown = roles.find((role) => !named.includes(role));
  if (unknown === undefined) return roles;
  const next = named.length > 0 ? `Use one of ${choices(named, unknown)}.` : "Leave roles out.";
  refuse("INVALID_ARGUMENTS", `The contract has no role ${quote(unknown)} for agents.`, next);
}

interface Asker {
  tenant: string;
  principal: string;
  bindings: Record<string, unknown>;
}

/** The asker's values, under whatever claim names the plan's context and the members' bind. */
function claimsFor({ contract, boundaries }: Model, own: Context, asker: Asker): object {
  const settable = claimBindings(own).map(({ name }) => name);
  const unknown = Object.keys(asker.bindings).find((name) => !settable.includes(name));
  if (unknown !== undefined) {
    const message = `The context ${own.name} binds no ${quote(unknown)} from a claim.`;
    refuse("INVALID_ARGUMENTS", message, `Use one of ${choices(settable, unknown)}.`);
  }
  const ofMembers = boundaries.get(contract.members?.resource?.boundary ?? "")?.context ?? own;
  const claims = [ofMembers, own].flatMap((context) => {
    const values = new Map([
      ...Object.entries(asker.bindings),
      [context.principalBinding, asker.principal],
      [context.tenantBinding, asker.tenant],
    ]);
    return claimBindings(context).flatMap(({ name, key }) =>
      values.has(name) ? [[key, values.get(name)]] : [],
    );
  });
  return Object.fromEntries(claims);
}

function claimBindings({ bindings }: Context): Binding[] {
  return bindings.filter(({ from }) => from === "http_claim" || from === "cloud_session");
}
