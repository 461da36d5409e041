import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { refuse } from "../../shared/base/errors.ts";
import type { Contract } from "../../shared/contract/schema.ts";
import { readContract } from "../contract-file.ts";
import { parseEnvFile, tidyUrl } from "../env-file.ts";
import { CONTRACT_FILE } from "../paths.ts";
import { WRANGLER_FILES } from "../project.ts";
import { checkWrangler } from "../stack/installed-wrangler.ts";
import { boundVariables, divide, only, type Variables } from "../stack/variables.ts";
import type { WorkerName } from "../stack/workers.ts";
import { readText } from "../text-file.ts";
import { type DeploymentOptions, SETTINGS_FILE } from "./options.ts";

export interface DeployedWorker {
  name: string;
  config: string;
  /** Its environment in that file. The top level's is empty. */
  env: string;
  /** What its wrangler file gives it: variables with their values, and bindings by name. */
  vars: Variables;
  bindings: string[];
  /** Whether that file leaves old versions public, and has Cloudflare record each request's URL. */
  hasPreviewUrls: boolean;
  recordsUrls: boolean;
  /** Whether its fetches reach other Workers on its own zone. */
  fetchesPublicly: boolean;
  crons: string[];
  /** The ids of the Hyperdrive configurations that it binds. */
  hyperdrives: string[];
  /** What `ambit deploy` gives it besides. */
  given: Variables;
  /** The account and token for wrangler, where the settings file has them. */
  cloudflare: Variables;
}

/** A deployment as this folder describes it. Reading it contacts nothing. */
export interface Deployment {
  settingsPath: string;
  /** Every value that either Worker gets, and the direct URL of a source behind Hyperdrive. */
  settings: Variables;
  contract: Contract | undefined;
  workers: Record<WorkerName, DeployedWorker>;
}

export async function readDeployment(options: DeploymentOptions): Promise<Deployment> {
  const { env = "" } = options;
  const settingsPath = options.settings ?? (env ? `${SETTINGS_FILE}.${env}` : SETTINGS_FILE);
  const stated = readSettings(settingsPath, options.settings !== undefined);
  const contractPath = options.contract ?? (existsSync(CONTRACT_FILE) ? CONTRACT_FILE : undefined);
  const contract =
    contractPath === undefined ? undefined : readContract(contractPath, { stored: true }).contract;

  const mcp = await readConfig(options.mcpConfig ?? WRANGLER_FILES.mcp, env);
  const approval = await readConfig(options.approvalConfig ?? WRANGLER_FILES.approval, env);
  if (env) await refuseUnlessApart(mcp, approval);
  // Secrets must never reach a Worker of the team's own that happens to have this file name.
  if (!mcp.bindings.includes("TENANT_BUDGET") || mcp.approvalName !== approval.name) {
    refuse(
      "INVALID_ARGUMENTS",
      `${mcp.config} does not bind TENANT_BUDGET, and APPROVAL to the Worker ${approval.name}.`,
      "If it is another Worker's file, name Ambit's with --mcp-config and --approval-config.",
    );
  }

  const settings: Variables = {
    ...(mcp.origin && { AMBIT_MCP_URL: `${mcp.origin}/mcp` }),
    ...(approval.origin && { AMBIT_CONSOLE_URL: approval.origin }),
    ...stated,
    ...mcp.vars,
    ...approval.vars,
  };
  if (env) refuseSharedSettings(settings, settingsPath);
  const bound = contract && boundVariables(contract, settings, ["environment"]);
  const divided = divide(settings, bound ?? {});
  const cloudflare = only(stated, (name) => name.startsWith("CLOUDFLARE_"));
  const workerOf = (
    { origin, routes, hasOwnTable, approvalName, ledgerId, ...worker }: Config,
    all: Variables,
  ): DeployedWorker => {
    const { vars, bindings } = worker;
    const given = only(all, (key) => !Object.hasOwn(vars, key) && !bindings.includes(key));
    return { ...worker, given, cloudflare };
  };
  const workers = {
    approval: workerOf(approval, divided.approval),
    mcp: workerOf(mcp, divided.mcp),
  };
  return { settingsPath, settings, contract, workers };
}

/** Wrangler lets an environment inherit routes, and with no table of its own the production bindings too. */
async function refuseUnlessApart(mcp: Config, approval: Config): Promise<void> {
  const { env } = mcp;
  const bind = (name: string, className: string): string =>
    `[[env.${env}.durable_objects.bindings]]\nname = "${name}"\nclass_name = "${className}"`;
  const service = `[[env.${env}.services]]\nbinding = "APPROVAL"\nservice = "${approval.name}"\nentrypoint = "ApprovalService"`;
  const needs = ({ config }: Config, ...tables: (string | false)[]): string[] =>
    tables.some(Boolean)
      ? [`${[`${config} needs:`, ...tables.filter(Boolean)].join("\n\n")}\n`]
      : [];
  const hasObjects = mcp.hasOwnTable && mcp.bindings.includes("TENANT_BUDGET");
  const lacking = [
    ...needs(
      mcp,
      mcp.approvalName !== approval.name && service,
      !hasObjects && bind("TENANT_BUDGET", "TenantBudget"),
    ),
    ...needs(approval, !approval.hasOwnTable && bind("SCHEDULER", "Scheduler")),
  ];
  if (lacking.length > 0) {
    refuse(
      "INVALID_ARGUMENTS",
      `The environment ${env} must have bindings of its own.\n\n${lacking.join("\n")}\n`,
      "Add those lines, or check --env.",
    );
  }
  for (const { config, name, routes, ledgerId } of [mcp, approval]) {
    const top = await readConfig(config, "");
    if (ledgerId && ledgerId === top.ledgerId) {
      refuse(
        "CONFLICT",
        `In ${config}, the environment ${env} binds the top level's Hyperdrive as its ledger.`,
        "Give it a database of its own, and a Hyperdrive for that.",
      );
    }
    const shared =
      name === top.name
        ? `name ${name}`
        : routes.filter((r) => top.routes.includes(r)).map((r) => `route ${r}`)[0];
    if (!shared) continue;
    refuse(
      "CONFLICT",
      `In ${config}, the environment ${env} would take over the top level's ${shared}.`,
      `Under [env.${env}], give it another \`name\` and other \`routes\`. \`routes = []\` leaves it on workers.dev.`,
    );
  }
}

/** A file that began as a copy of production's must not still name its ledger or its addresses. */
function refuseSharedSettings(settings: Variables, settingsPath: string): void {
  if (!existsSync(SETTINGS_FILE) || resolve(settingsPath) === resolve(SETTINGS_FILE)) return;
  const top = readSettings(SETTINGS_FILE, true);
  const shared = ["AMBIT_LEDGER_URL", "AMBIT_MCP_URL", "AMBIT_CONSOLE_URL"].find(
    (name) => name in top && top[name] === settings[name],
  );
  if (!shared) return;
  refuse(
    "CONFLICT",
    `This environment has the same ${shared} as ${SETTINGS_FILE}.`,
    `Give it one of its own, in ${settingsPath}.`,
  );
}

/** A shell may hold a developer's own databases, so it counts only where there is no file. */
function readSettings(path: string, isRequired: boolean): Variables {
  const hasFile = existsSync(path);
  if (!hasFile && isRequired) refuse("NOT_FOUND", `There is no file ${path}.`, "Check --settings.");
  const entries = hasFile ? [...parseEnvFile(readText(path))] : Object.entries(process.env);
  return Object.fromEntries(
    entries.flatMap(([name, value]) => {
      if (!value) return [];
      if (/^AMBIT_(MCP|CONSOLE)_URL$/.test(name)) return [[name, value.replace(/\/+$/, "")]];
      return [[name, /^AMBIT_((WRITE_)?SOURCE_|LEDGER_URL)/.test(name) ? tidyUrl(value) : value]];
    }),
  );
}

interface Config extends Omit<DeployedWorker, "given" | "cloudflare"> {
  /** Its first custom domain. */
  origin: string | undefined;
  routes: string[];
  /** Whether the file has an `[env.NAME]` for it. */
  hasOwnTable: boolean;
  approvalName: string | undefined;
  /** The Hyperdrive configuration that it binds as the ledger. */
  ledgerId: string | undefined;
}

async function readConfig(path: string, env: string): Promise<Config> {
  if (!existsSync(path)) {
    refuse("NOT_FOUND", `There is no file ${path}.`, "Run `ambit init`, which writes it.");
  }
  checkWrangler();
  const { unstable_readConfig: read } = await import("wrangler");
  let config: ReturnType<typeof read>;
  try {
    config = read({ config: path, env }, { hideWarnings: true });
  } catch (error) {
    refuse("INVALID_ARGUMENTS", `${path} is not valid: ${(error as Error).message}`, "Fix it.");
  }
  const services: { binding: string; service: string }[] = config.services ?? [];
  const hyperdrives: { binding: string; id: string }[] = config.hyperdrive;
  const routes: (string | { pattern: string; custom_domain?: boolean })[] = config.routes ?? [];
  const domain = routes.filter((route) => typeof route !== "string").find((r) => r.custom_domain);
  const vars = Object.entries(config.vars).map(([name, value]) => {
    if (typeof value === "string") return [name, value];
    return refuse("INVALID_ARGUMENTS", `${name} in ${path} is not text.`, "Put it in quotes.");
  });
  const { enabled, logs, traces } = config.observability ?? {};
  const hasInvocationLogs = (logs?.enabled ?? enabled) && logs?.invocation_logs !== false;
  return {
    name: String(config.name),
    config: path,
    env,
    hasOwnTable: config.definedEnvironments?.includes(env) ?? false,
    routes: [...routes, config.route ?? []].flat().map((route) => route.pattern ?? route),
    vars: Object.fromEntries(vars),
    bindings: [
      ...[...services, ...hyperdrives].map(({ binding }) => binding),
      ...[...config.durable_objects.bindings, ...config.send_email].map(({ name }) => name),
    ],
    hasPreviewUrls: config.preview_urls !== false || routes.some((r) => Object(r).previews_enabled),
    recordsUrls: Boolean(hasInvocationLogs || traces?.enabled),
    fetchesPublicly: config.compatibility_flags.includes("global_fetch_strictly_public"),
    crons: config.triggers.crons ?? [],
    hyperdrives: hyperdrives.map(({ id }) => id),
    ledgerId: hyperdrives.find(({ binding }) => binding === "AMBIT_LEDGER_URL")?.id,
    origin: domain && `https://${domain.pattern}`,
    approvalName: services.find(({ binding }) => binding === "APPROVAL")?.service,
  };
}
