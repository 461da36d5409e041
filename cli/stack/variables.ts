import { STATIC_DEV_PREFIX } from "../../shared/auth/scope.ts";
import { publicKeysOf } from "../../shared/auth/sign.ts";
import type { Contract } from "../../shared/contract/schema.ts";
import { ADMIN_EMAIL } from "./people.ts";
import type { RunningStack } from "./running.ts";
import type { WorkerName } from "./workers.ts";

export type Variables = Record<string, string>;
export type Environment = Record<string, string | undefined>;

/** The settings that both Workers read. Any other goes to the approval Worker alone. */
const SHARED_SETTINGS = ["AMBIT_ISSUERS", "AMBIT_ALLOWED_ORIGINS"];

/** Never taken from the shell, where they may be a deployment's. */
const CREDENTIALS =
  /^AMBIT_((WRITE_)?SOURCE_.*|LEDGER_URL|SIGNING_KEYS|DATA_KEY|ADMIN_.*|API_KEY|PIPELINE_KEY|TEST_.*)$/;

/** What each Worker is given. `sources` holds the gateway's URLs, by the name of their variable. */
export function workerVariables(
  { stack, secrets }: RunningStack,
  contract: Contract,
  sources: Variables,
  environment: Environment,
): Record<WorkerName, Variables> {
  const settings = only(environment, (name) => /^AMBIT_\w+$/.test(name) && !CREDENTIALS.test(name));
  const common = {
    ...only(settings, (name) => SHARED_SETTINGS.includes(name)),
    ...only(boundVariables(contract, environment), () => true),
    ...only(sources, (name) => name.startsWith("AMBIT_SOURCE_")),
    AMBIT_MCP_URL: stack.mcp_url,
    AMBIT_CONSOLE_URL: stack.console_url,
  };
  return {
    mcp: {
      ...common,
      AMBIT_PUBLIC_KEYS: publicKeysOf(secrets.signing_keys),
      AMBIT_DATA_KEY: secrets.data_key,
    },
    approval: {
      AMBIT_RECEIPTS: "auto",
      AMBIT_HANDLER_SECRET: secrets.handler_secret,
      ...settings,
      ...common,
      ...sources,
      AMBIT_LEDGER_URL: stack.ledger_url,
      AMBIT_SIGNING_KEYS: secrets.signing_keys,
      AMBIT_ADMIN_EMAIL: ADMIN_EMAIL,
      AMBIT_ADMIN_PASSWORD: secrets.admin_password,
    },
  };
}

/** The variables that the contract's contexts bind, undefined where the shell has none. */
export function boundVariables(contract: Contract, environment: Environment): Environment {
  const bound: [string, string | undefined][] = [];
  for (const { from, key } of contract.contexts.flatMap((context) => context.bindings)) {
    const value = CREDENTIALS.test(key) ? undefined : environment[key] || undefined;
    const devKey = STATIC_DEV_PREFIX + key;
    if (from === "environment") bound.push([key, value]);
    if (from === "static_dev") bound.push([devKey, environment[devKey] || value]);
  }
  return Object.fromEntries(bound);
}

function only(variables: Environment, isKept: (name: string) => boolean): Variables {
  const kept = Object.entries(variables).filter(([name, value]) => value && isKept(name));
  return Object.fromEntries(kept) as Variables;
}
