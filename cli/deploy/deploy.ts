import { randomBytes } from "node:crypto";
import { generateSigningKeys, publicKeysOf } from "../../shared/auth/sign.ts";
import { refuse } from "../../shared/base/errors.ts";
import { Findings } from "../../shared/base/findings.ts";
import { objectLocation } from "../../shared/base/object-location.ts";
import { plural } from "../../shared/base/words.ts";
import { type Ledger, openLedger } from "../../shared/ledger/ledger.ts";
import { migrateLedger } from "../../shared/ledger/migrate.ts";
import { recordLocation } from "../../shared/ledger/object-location.ts";
import { EXIT, note, print, printData, printFields } from "../output.ts";
import { packagePath } from "../paths.ts";
import { printFindings } from "../print-findings.ts";
import { ledgerOwner } from "../stack/ledger.ts";
import type { Teardown } from "../stack/teardown.ts";
import type { Variables } from "../stack/variables.ts";
import type { WorkerName } from "../stack/workers.ts";
import { checkDatabases } from "./check-databases.ts";
import { missing, type SecretNames } from "./check-settings.ts";
import { type Deployment, readDeployment } from "./deployment.ts";
import { checkDeployedWorkers, checkSettings, deployedSecrets } from "./doctor.ts";
import type { DeploymentOptions } from "./options.ts";
import { httpUrlOf } from "./reach.ts";
import { upload } from "./wrangler.ts";

export type DeployOptions = DeploymentOptions & { dryRun?: boolean; newKeys?: boolean };

/** The MCP Worker binds the other, which must exist first. */
const ORDER = ["approval", "mcp"] as const;
const NO_SECRETS: SecretNames = { approval: [], mcp: [] };

/** Every step leaves alone what is already so, and so a run that failed can simply be repeated. */
export async function deploy(options: DeployOptions, teardown: Teardown): Promise<number> {
  const deployment = await readDeployment(options);
  if (options.dryRun) return dryRun(deployment, options);

  note("Checking the settings and the databases…");
  const secretNames = await deployedSecrets(deployment);
  const before = new Findings();
  await checkSettings(deployment, secretNames, before);
  if (before.count("failed") === 0) await checkDatabases(deployment, before, teardown);
  if (before.count("failed") > 0) return stop(before, options);

  const ledger = await migrate(deployment, teardown);
  await recordLocation(ledger, objectLocation(deployment.settings));
  const kept = secretNames.approval.filter(
    (name) => !options.newKeys || name !== "AMBIT_SIGNING_KEYS",
  );
  const variables = await withKeys(deployment, { ...secretNames, approval: kept });
  for (const worker of ORDER) {
    note(`Deploying ${deployment.workers[worker].name}…`);
    await upload(deployment.workers[worker], variables[worker], false);
  }

  const findings = new Findings();
  await checkSettings(deployment, secretNames, findings);
  await checkDatabases(deployment, findings, teardown);
  await checkDeployedWorkers(deployment, findings);
  const { AMBIT_MCP_URL: mcp_url, AMBIT_CONSOLE_URL: console_url } = deployment.settings;
  const ok = findings.count("failed") === 0;
  printData(options, { ok, mcp_url, console_url, findings: findings.all }, () => {
    printFindings(findings);
    print("\nBoth Workers are deployed.");
    printFields({ "Connector URL": mcp_url, Console: console_url });
    const env = options.env ? ` --env ${options.env}` : "";
    print(`\nOnce a contract is active, test it from outside: ambit verify --tenant ID${env}`);
  });
  return ok ? EXIT.ok : EXIT.refused;
}

/** Builds both Workers and says what they would be given. It contacts no account or database. */
async function dryRun(deployment: Deployment, options: DeployOptions): Promise<number> {
  const findings = new Findings();
  await checkSettings(deployment, undefined, findings);
  if (findings.count("failed") > 0) return stop(findings, options);

  const { workers, settingsPath } = deployment;
  for (const worker of ORDER) await upload(workers[worker], workers[worker].given, true);
  const unset = missing(deployment, NO_SECRETS);
  const plan = ORDER.map((worker) => workers[worker]).map(({ name, given }) => ({
    name,
    variables: Object.keys(given).sort(),
  }));
  printData(options, { ok: true, workers: plan, unset, findings: findings.all }, () => {
    if (findings.count("warning") > 0) printFindings(findings);
    print(
      "\nBoth Workers build. A deploy would migrate the ledger, make any missing keys, and set:",
    );
    for (const { name, variables } of plan) {
      print(`  ${name}: ${variables.join(", ") || "nothing"}`);
    }
    if (unset.length > 0) {
      print(`A first deploy also needs, in ${settingsPath}: ${unset.join(", ")}`);
    }
  });
  return EXIT.ok;
}

function stop(findings: Findings, options: DeployOptions): number {
  printData(options, { ok: false, findings: findings.all }, () => printFindings(findings));
  note("Nothing was changed.");
  return EXIT.refused;
}

async function migrate(
  { settings, settingsPath }: Deployment,
  teardown: Teardown,
): Promise<Ledger> {
  const url =
    settings.AMBIT_LEDGER_URL ??
    refuse(
      "INVALID_ARGUMENTS",
      "Each deploy migrates AMBIT_LEDGER_URL.",
      `Set it in ${settingsPath}. For a ledger behind Hyperdrive, give the database's own URL.`,
    );
  const ledger = openLedger(await httpUrlOf("AMBIT_LEDGER_URL", url, teardown));
  if ((await ledgerOwner(ledger)) === "local") {
    refuse(
      "NOT_ALLOWED",
      "A local stack has used that ledger, so it holds made-up people with known passwords.",
      "Set AMBIT_LEDGER_URL to an empty database.",
    );
  }
  const applied = await migrateLedger(ledger, packagePath("migrations/ledger"));
  note(`The ledger needed ${plural(applied, "migration")}.`);
  return ledger;
}

/** Adds the keys that neither the settings nor Cloudflare have. They are kept at Cloudflare alone. */
export async function withKeys(
  { workers, settings }: Deployment,
  secretNames: SecretNames,
): Promise<Record<WorkerName, Variables>> {
  const approval = { ...workers.approval.given };
  const mcp = { ...workers.mcp.given };
  // Half a pair is left by a first deploy that stopped between the Workers, and signs for nobody.
  const hasPair =
    secretNames.approval.includes("AMBIT_SIGNING_KEYS") &&
    (secretNames.mcp.includes("AMBIT_PUBLIC_KEYS") || "AMBIT_PUBLIC_KEYS" in settings);
  if (!hasPair) approval.AMBIT_SIGNING_KEYS ??= await generateSigningKeys();
  if (approval.AMBIT_SIGNING_KEYS) {
    mcp.AMBIT_PUBLIC_KEYS = publicKeysOf(approval.AMBIT_SIGNING_KEYS);
  }
  if (!secretNames.mcp.includes("AMBIT_DATA_KEY"))
    mcp.AMBIT_DATA_KEY ??= randomBytes(32).toString("hex");
  if (!secretNames.approval.includes("AMBIT_TENANT_KEY"))
    approval.AMBIT_TENANT_KEY ??= randomBytes(32).toString("hex");
  return { approval, mcp };
}
