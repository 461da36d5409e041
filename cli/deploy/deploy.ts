import { refuse } from "../../shared/base/errors.ts";
import { plural } from "../../shared/base/words.ts";
import { openLedger } from "../../shared/ledger/ledger.ts";
import { migrateLedger } from "../../shared/ledger/migrate.ts";
import { EXIT, note, print, printData, printFields } from "../output.ts";
import { packagePath } from "../paths.ts";
import { ledgerOwner } from "../stack/ledger.ts";
import type { Teardown } from "../stack/teardown.ts";
import { checkDatabases } from "./check-databases.ts";
import { type Held, missing } from "./check-settings.ts";
import { type Deployment, readDeployment } from "./deployment.ts";
import { checkDeployedWorkers, checkSettings, heldSecrets } from "./doctor.ts";
import { Findings } from "./findings.ts";
import { withKeys } from "./keys.ts";
import type { DeploymentOptions } from "./options.ts";
import { upload } from "./wrangler.ts";

export type DeployOptions = DeploymentOptions & { dryRun?: boolean; newKeys?: boolean };

/** The MCP Worker binds the other, which must exist first. */
const ORDER = ["approval", "mcp"] as const;
const NOTHING_HELD: Held = { approval: [], mcp: [] };

/** Every step leaves alone what is already so, and so a run that failed can simply be repeated. */
export async function deploy(options: DeployOptions, teardown: Teardown): Promise<number> {
  const deployment = await readDeployment(options);
  if (options.dryRun) return rehearse(deployment, options);

  note("Checking the settings and the databases…");
  const held = await heldSecrets(deployment);
  const before = new Findings();
  await checkSettings(deployment, held, before);
  if (before.count("failed") === 0) await checkDatabases(deployment, before, teardown);
  if (before.count("failed") > 0) return stop(before, options);

  await migrate(deployment);
  const variables = await withKeys(deployment, options.newKeys ? { ...held, approval: [] } : held);
  for (const worker of ORDER) {
    note(`Deploying ${deployment.workers[worker].name}…`);
    await upload(deployment.workers[worker], variables[worker], false);
  }

  const findings = new Findings();
  await checkSettings(deployment, held, findings);
  await checkDatabases(deployment, findings, teardown);
  await checkDeployedWorkers(deployment, findings);
  const { AMBIT_MCP_URL: mcp_url, AMBIT_CONSOLE_URL: console_url } = deployment.settings;
  const ok = findings.count("failed") === 0;
  printData(options, { ok, mcp_url, console_url, findings: findings.all }, () => {
    findings.print();
    print("\nBoth Workers are deployed.");
    printFields({ "Connector URL": mcp_url, Console: console_url });
  });
  return ok ? EXIT.ok : EXIT.refused;
}

/** Builds both Workers and says what they would be given. It contacts no account or database. */
async function rehearse(deployment: Deployment, options: DeployOptions): Promise<number> {
  const findings = new Findings();
  await checkSettings(deployment, undefined, findings);
  if (findings.count("failed") > 0) return stop(findings, options);

  const { workers, settingsPath } = deployment;
  for (const worker of ORDER) await upload(workers[worker], workers[worker].given, true);
  const unset = missing(deployment, NOTHING_HELD);
  const plan = ORDER.map((worker) => workers[worker]).map(({ name, given }) => ({
    name,
    variables: Object.keys(given).sort(),
  }));
  printData(options, { ok: true, workers: plan, unset, findings: findings.all }, () => {
    if (findings.count("warning") > 0) findings.print();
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
  printData(options, { ok: false, findings: findings.all }, () => findings.print());
  note("Nothing was changed.");
  return EXIT.refused;
}

async function migrate({ settings, settingsPath }: Deployment): Promise<void> {
  const url =
    settings.AMBIT_LEDGER_URL ??
    refuse(
      "INVALID_ARGUMENTS",
      "Each deploy migrates AMBIT_LEDGER_URL.",
      `Set it in ${settingsPath}.`,
    );
  const ledger = openLedger(url);
  if ((await ledgerOwner(ledger)) === "local") {
    refuse(
      "NOT_ALLOWED",
      "A local stack has used that ledger, so it holds made-up people with known passwords.",
      "Set AMBIT_LEDGER_URL to an empty database.",
    );
  }
  const applied = await migrateLedger(ledger, packagePath("migrations/ledger"));
  note(`The ledger needed ${plural(applied, "migration")}.`);
}
