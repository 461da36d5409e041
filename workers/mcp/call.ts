import { refuseIfStopped } from "../../shared/api/approval-calls.ts";
import type { CallFacts } from "../../shared/audit/event.ts";
import { limitsFor, overrideOf, type TenantLimits } from "../../shared/audit/override.ts";
import { safeToKeep } from "../../shared/audit/unmet.ts";
import type { Caller } from "../../shared/auth/caller.ts";
import { claimAt } from "../../shared/auth/scope.ts";
import { type Refusal, Refused, refuse, refuseUnmet } from "../../shared/base/errors.ts";
import { refuseRoundedNumbers } from "../../shared/base/json.ts";
import { log } from "../../shared/base/log.ts";
import { located } from "../../shared/base/object-location.ts";
import { choices, quote } from "../../shared/base/words.ts";
import { BUDGET_DEFAULTS } from "../../shared/contract/schema.ts";
import { traceOf } from "../../shared/tools/trace.ts";
import type { Rules } from "./authority.ts";
import { Meter } from "./budget/meter.ts";
import type { Env } from "./env.ts";
import { faultRefusal } from "./fault.ts";
import type { Background } from "./ledger-copy.ts";
import type { Success, Tool } from "./tools/tool.ts";
import { findTool } from "./tools/toolbox.ts";

/** One request from a verified caller. */
export interface AgentRequest {
  env: Env;
  requestId: string;
  credential: string;
  caller: Caller;
  /** Why the caller's roles could not be read. No tool then runs. */
  unread?: Refusal;
  rules: Rules;
  /** Those of this endpoint, whether or not the caller may use them. */
  tools: Tool[];
  /** The request as it was sent, before a parser could round its numbers. */
  body: string;
  background: Background;
}

function limitsOf({ caller, rules: { authority, overrides } }: AgentRequest): TenantLimits {
  const budget = authority?.model.contract.budget ?? BUDGET_DEFAULTS;
  const claimed = budget.tierClaim && claimAt(caller.claims, budget.tierClaim);
  return limitsFor(budget, overrideOf(caller.tenant, overrides), claimed);
}

export function meterFor(
  request: AgentRequest,
  facts: CallFacts,
  { limits, tier }: TenantLimits = limitsOf(request),
): Meter {
  const { env, requestId, caller, rules } = request;
  return new Meter(located(env.TENANT_BUDGET, env), {
    requestId,
    caller,
    budget: limits,
    facts: { ...facts, contract: rules.authority?.digest, tier },
  });
}

export function usableTools({ tools, caller, env, unread }: AgentRequest): Tool[] {
  return tools.filter((tool) => !unread && !tool.denial(caller, env));
}

/** Runs one tool. Whatever happens, the call spends rate and leaves exactly one event. */
export async function callTool(
  request: AgentRequest,
  name: string,
  args: Record<string, unknown>,
): Promise<Success | Refusal> {
  const tool = findTool(request.tools, name);
  const budget = limitsOf(request);
  const meter = meterFor(request, { tool: tool?.definition.name ?? name }, budget);
  const result = await run(request, meter, budget, tool ?? name, args).catch((error) => {
    if (error instanceof Refused && error.unmet) meter.note({ unmet: safeToKeep(error.unmet) });
    return refusalOf(error, request.requestId);
  });
  const sent = (await meter.finish(result.ok ? undefined : result)) ?? result;
  const line = {
    request_id: request.requestId,
    evidence_id: meter.evidenceId,
    tool: tool?.definition.name,
    outcome: sent.ok ? "ok" : sent.code,
  };
  // The reply does not wait for its log line.
  request.background(scheduler.wait(0).then(() => log("info", "call", line)));
  return sent;
}

async function run(
  request: AgentRequest,
  meter: Meter,
  { unknownTier }: TenantLimits,
  tool: Tool | string,
  { trace: sentTrace, ...args }: Record<string, unknown>,
): Promise<Success | Refusal> {
  const trace = traceOf(sentTrace);
  meter.note({ trace });
  const { authority, stops } = request.rules;
  refuseIfStopped(stops, request.caller.tenant);
  if (!authority) {
    refuse("UNAVAILABLE", "No contract is active.", "Ask the operator to activate one.");
  }
  if (unknownTier) throw new Refused(unknownTier);
  if (request.unread) throw new Refused(request.unread);
  if (typeof tool === "string") {
    const names = usableTools(request).map(({ definition }) => definition.name);
    refuseUnmet(
      { kind: "tool", name: tool },
      "NOT_FOUND",
      `No tool is named ${quote(tool)}.`,
      `Use ${choices(names, tool)}.`,
    );
  }
  const denial = tool.denial(request.caller, request.env);
  if (denial) {
    const unmet = { kind: "tool", name: tool.definition.name } as const;
    refuseUnmet(unmet, "NOT_ALLOWED", denial.reason, "Ask an administrator of your tenant for it.");
  }
  refuseRoundedNumbers(request.body);
  return tool.run(args, { ...request, authority, meter, trace });
}

function refusalOf(error: unknown, requestId: string): Refusal {
  return error instanceof Refused ? error.refusal : faultRefusal("call_failed", error, requestId);
}
