import { refuse } from "../../shared/base/errors.ts";
import { groupBy } from "../../shared/base/group-by.ts";
import { handlerVariable, parseExecutorHeaders } from "../../shared/change/executor-settings.ts";
import type { Contract, HandlerWriteback } from "../../shared/contract/schema.ts";
import type { Env } from "../../workers/approval/base/services.ts";
import { executorOf } from "../../workers/approval/proposals/executor.ts";
import type { Environment } from "./variables.ts";

/* The applications that a contract's actions are sent to, and their settings. */

/** The demo's API, which `ambit dev` serves beside the demo's data. */
export const DEMO_EXECUTOR = handlerVariable("billing");

/** The actions of each executor, by the name of its variable. */
export function executorsOf({ capabilities }: Contract): Map<string, HandlerWriteback[]> {
  const handlers = capabilities.flatMap(({ body }) =>
    body.kind === "proposal" && body.writeback.via === "handler" ? body.writeback : [],
  );
  return groupBy(handlers, ({ executor }) => handlerVariable(executor));
}

/** Each executor's variable, and the key that signs an envelope if some action sends one. */
export function executorSettings(contract: Contract): string[] {
  const executors = executorsOf(contract);
  const signs = [...executors.values()].flat().some(({ request }) => !request);
  return [...executors.keys(), ...(signs ? ["AMBIT_HANDLER_SECRET"] : [])];
}

/** Refuses a value that the approval Worker would refuse only after someone's approval. */
export function checkExecutors(contract: Contract | undefined, settings: Environment): void {
  for (const [name, value] of Object.entries(settings)) {
    if (value && /^AMBIT_HANDLER_\w+_HEADERS$/.test(name)) parseExecutorHeaders(name, value);
  }
  for (const [variable, handlers] of contract ? executorsOf(contract) : []) {
    if (settings[variable]) executorOf(settings as Env, variable);
    const name = `${variable}_HEADERS`;
    const secret = parseExecutorHeaders(name, settings[name]);
    for (const header of handlers.flatMap(({ request }) => request?.headers ?? [])) {
      const fixed = header.value.from === "literal" ? header.value.value : undefined;
      if (!Object.hasOwn(secret, header.name) || secret[header.name] === fixed) continue;
      const message = `${name} sets ${header.name}, which a HEADER of the contract sets too.`;
      refuse("INVALID_ARGUMENTS", message, "Take it out of one of them.");
    }
  }
}
