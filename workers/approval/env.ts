/** The approval Worker's variables, secrets and bindings. docs/configuration.md describes each. */
export interface Env {
  AMBIT_MCP_URL: string;
  AMBIT_CONSOLE_URL: string;
  AMBIT_LEDGER_URL: string;
  /** A JSON key set of private ES256 keys. The first signs; all of them verify. */
  AMBIT_SIGNING_KEYS: string;
  AMBIT_ADMIN_EMAIL: string;
  AMBIT_ADMIN_PASSWORD: string;
  AMBIT_ISSUERS?: string;
  AMBIT_OIDC?: string;
  AMBIT_OIDC_SECRET?: string;
  AMBIT_RECEIPTS?: string;
  AMBIT_AUTO_APPLY?: string;
  AMBIT_HANDLER_SECRET?: string;
  /** `AMBIT_SOURCE_<NAME>`, `AMBIT_WRITE_SOURCE_<NAME>`, `AMBIT_HANDLER_<NAME>`, and bound values. */
  [name: string]: unknown;
}
