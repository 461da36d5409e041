import type { Command } from "commander";
import { CONTRACT_FILE } from "../paths.ts";
import { WRANGLER_FILES } from "../project.ts";

export const SETTINGS_FILE = ".env.ambit";

export interface DeploymentOptions {
  settings?: string;
  contract?: string;
  mcpConfig?: string;
  approvalConfig?: string;
  json?: boolean;
}

/** Adds the options that say where a deployment is described. */
export function withDeployment(command: Command): Command {
  return command
    .option("--settings <file>", `its URLs and secrets (default: ${SETTINGS_FILE}, or the shell)`)
    .option("--contract <file>", `the contract that it is to serve (default: ${CONTRACT_FILE})`)
    .option("--mcp-config <file>", `(default: ${WRANGLER_FILES.mcp})`)
    .option("--approval-config <file>", `(default: ${WRANGLER_FILES.approval})`);
}
