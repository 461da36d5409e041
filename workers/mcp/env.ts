import type { ApprovalCalls } from "../../shared/client/approval-calls.ts";
import type { TenantBudget } from "./budget/tenant-budget.ts";

/** The MCP Worker's variables, secrets and bindings. It has no write credential and no ledger. */
export interface Env {
  APPROVAL: ApprovalCalls;
  TENANT_BUDGET: DurableObjectNamespace<TenantBudget>;
  /** The endpoint's public URL, ending in `/mcp`. Tokens name it as their audience. */
  AMBIT_MCP_URL: string;
  AMBIT_CONSOLE_URL: string;
  /** A JSON key set: the public halves of the approval Worker's signing keys. */
  AMBIT_PUBLIC_KEYS: string;
  /** A secret of 32 or more characters, for cursors, sketches and hashed literals. */
  AMBIT_DATA_KEY: string;
  AMBIT_ISSUERS?: string;
  /** Origins whose pages may call the endpoint, separated by commas. */
  AMBIT_ALLOWED_ORIGINS?: string;
  /** `AMBIT_SOURCE_<NAME>`, and the values that a context binds. */
  [name: string]: unknown;
}
