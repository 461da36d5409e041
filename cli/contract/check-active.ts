import { refuse } from "../../shared/base/errors.ts";
import { choices, quote } from "../../shared/base/words.ts";
import type { Drift } from "../../shared/contract/lock.ts";
import { buildModel, type Model } from "../../shared/contract/model.ts";
import { layoutsOf } from "../../shared/source/layout.ts";
import { openSource } from "../../shared/source/open.ts";
import { type ConnectOptions, connect } from "../api/connect.ts";
import { tidyUrl } from "../env-file.ts";
import { startGateway } from "../gateway/gateway.ts";
import { EXIT, print, printData, printList, safeText, WrongUsage } from "../output.ts";
import { parseSourceUrls } from "../source-urls.ts";
import { type Impact, impactOf } from "./impact.ts";
import { compareScratch, type ScratchComparison } from "./scratch-database.ts";

export interface ActiveOptions extends ConnectOptions {
  source?: string[];
  tenantSchema?: string[];
}

interface Verdict extends Impact {
  digest: string;
  survives: boolean;
  checked: string[];
  unchecked: string[];
}

/** Only the contract and its lock come from the deployment, and nothing of the databases goes to it. */
export async function checkActive(options: ActiveOptions): Promise<void> {
  const urls = parseSourceUrls("--source", options.source);
  if (urls.size === 0) {
    throw new WrongUsage("--active needs --source NAME=URL, a database that has been migrated.");
  }
  const { active } = await (await connect(options)).getModel({});
  if (!active) {
    refuse("NOT_FOUND", "No contract is active, so there is none to check.", "Activate one.");
  }
  const model = buildModel(active.contract, active.lock);
  const names = model.lock.sources.map(({ name }) => name);
  const unknown = [...urls.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new WrongUsage(
      `The active contract has no source ${quote(unknown)}, only ${choices(names)}.`,
    );
  }

  const schemas = tenantSchemas(model, urls, options.tenantSchema);
  const compared = await compareAll(model, urls, schemas);
  const impact = impactOf(model, compared);
  const { resources, fields, capabilities, members } = impact.stops;
  const verdict: Verdict = {
    digest: active.digest,
    survives: !members && resources.length + fields.length + capabilities.length === 0,
    checked: names.filter((name) => urls.has(name)),
    unchecked: names.filter((name) => !urls.has(name)),
    ...impact,
  };
  if (!verdict.survives) process.exitCode = EXIT.refused;
  printData(options, verdict, () => printVerdict(verdict, hintsFor(model, compared, schemas)));
}

/** Reads `--tenant-schema NAME=SCHEMA`. */
function tenantSchemas(
  model: Model,
  urls: Map<string, string>,
  pairs: string[] = [],
): Map<string, string> {
  const entries = pairs.map((pair): [string, string] => {
    const [, name = "", schema = ""] = pair.trim().match(/^([^=]+?)\s*=\s*(.+)$/) ?? [];
    if (urls.has(name) && templateOf(model, name) !== undefined) return [name, schema];
    throw new WrongUsage(
      "--tenant-schema takes NAME=SCHEMA, for a --source that has SCHEMA PER TENANT.",
    );
  });
  return new Map(entries);
}

function templateOf({ contract, lock }: Model, source: string): string | undefined {
  const layouts = layoutsOf(contract, lock);
  return layouts.find(({ kind, locked }) => kind === "schema" && locked.name === source)?.template;
}

async function compareAll(
  model: Model,
  urls: Map<string, string>,
  schemas: Map<string, string>,
): Promise<ScratchComparison[]> {
  // The gateway's messages name a database by its key.
  const keyOf = (name: string): string => `--source ${name}`;
  const databases = [...urls].map(([name, url]) => [keyOf(name), tidyUrl(url)]);
  const gateway = await startGateway(Object.fromEntries(databases));
  try {
    const comparing = model.lock.sources
      .filter(({ name }) => urls.has(name))
      .map((locked) => {
        const scratch = openSource(gateway.urls, keyOf(locked.name));
        return compareScratch(model, locked, scratch, schemas.get(locked.name));
      });
    return await Promise.all(comparing);
  } finally {
    await gateway.close();
  }
}

/** For differences that more likely come from how the database was made than from the migration. */
function hintsFor(
  model: Model,
  compared: ScratchComparison[],
  schemas: Map<string, string>,
): string[] {
  return compared.flatMap(({ source, catalog, drift }) => {
    const template = templateOf(model, source);
    if (template !== undefined && !catalog.tables.some(({ schema }) => schema === template)) {
      return schemas.has(source)
        ? `The schema ${schemas.get(source)} of ${source} has none of a tenant's tables. Check --tenant-schema.`
        : `If a tenant's tables are not in ${template} here, add --tenant-schema ${source}=SCHEMA.`;
    }
    if (catalog.tables.length === 0) {
      return `The database for ${source} shows none of the contract's tables. Have its migrations run?`;
    }
    return catalog.engine === "mysql" && drift.some(({ change }) => change.includes("collation"))
      ? `Check that the database for ${source} was created with the deployment's default collation.`
      : [];
  });
}

function printVerdict(verdict: Verdict, hints: string[]): void {
  const { digest, survives, checked, unchecked, changes, stops, warnings } = verdict;
  const inWords = ({ source, schema, table, column, change }: Drift): string =>
    `${source}: ${schema}.${table}${column ? `.${column}` : ""} ${change}.`;
  printList("Changed:", changes.map(inWords));
  printList("Resources that would stop:", stops.resources);
  printList("Fields that would stop:", stops.fields);
  printList("Capabilities that would stop:", stops.capabilities);
  if (stops.members)
    print("The members table would stop, and with it every call that needs a role.");
  printList("To look at, since the catalog cannot tell:", warnings.map(inWords));
  for (const hint of hints) print(safeText(hint));
  if (unchecked.length > 0) print(`Not checked, for want of a --source: ${choices(unchecked)}.`);
  const contract = `The active contract, ${digest.slice(0, "sha256:".length + 12)},`;
  print(
    survives
      ? `${contract} survives on ${choices(checked)}.`
      : `${contract} does not survive.\nNext: First activate a contract that does without what changes, or split the migration: see docs/migrations.md.`,
  );
}
