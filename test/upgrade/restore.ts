import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Miniflare } from "miniflare";
import { startGateway } from "../../cli/gateway/gateway.ts";
import { packagePath } from "../../cli/paths.ts";
import { freePortPair, LOOPBACK } from "../../cli/stack/ports.ts";
import { ensureSecrets } from "../../cli/stack/secrets.ts";
import { addressesOf } from "../../cli/stack/start.ts";
import type { Teardown } from "../../cli/stack/teardown.ts";
import { workerVariables } from "../../cli/stack/variables.ts";
import { runCron, WORKERS } from "../../cli/stack/workers.ts";
import { createClient } from "../../index.ts";
import { present } from "../../shared/base/assert.ts";
import { openLedger } from "../../shared/ledger/ledger.ts";
import { migrateLedger } from "../../shared/ledger/migrate.ts";
import { testAgent } from "../support/agent.ts";
import { MIGRATIONS } from "../support/databases.ts";
import { provisionMysql, provisionPglite, provisionPostgres } from "../support/engines.ts";
import { startWorkerd } from "../support/workerd.ts";

/** The stored tokens, links and principals name these origins. */
const ORIGINS = ["https://agents.example", "https://console.example"];
/** A lock on MySQL names its database. */
const MYSQL_DATABASE = "ambit_release_0_1_0";
/** Longer than a commit's lease, and shorter than an access token's life. */
const DOWNTIME_MS = 2 * 60_000;

export type Restored = Awaited<ReturnType<typeof restoreRelease>>;

/**
 * Upgrades what a release stored, and serves it with the present Workers. Their clocks start just
 * after the fixture was recorded, so that nothing in it ever expires.
 */
export async function restoreRelease(
  release: string,
  engine: "postgres" | "mysql",
  teardown: Teardown,
) {
  const fixture = packagePath(`test/upgrade/${release}/${engine}`);
  const read = (name: string) => readFileSync(join(fixture, name), "utf8");
  const issued = JSON.parse(read("issued.json"));
  const state = mkdtempSync(join(tmpdir(), "ambit-upgrade-"));
  teardown.add(() => rmSync(state, { recursive: true, force: true }));
  copyFileSync(join(fixture, "secrets.json"), join(state, "secrets.json"));

  const source = await (engine === "mysql" ? provisionMysql(MYSQL_DATABASE) : provisionPglite());
  teardown.add(source.drop);
  await source.sql(read("source.sql"));
  const keeper = engine === "mysql" ? await provisionPostgres() : source;
  if (keeper !== source) teardown.add(keeper.drop);
  const role = keeper.roles.reader.replace(/reader$/, "keeper");
  await keeper.sql(`set role ${role}; ${read("ledger.sql")}`);
  await keeper.sql("reset role");
  const [[contractJson]] = await keeper.sql(
    `select contract from ambit_ledger.contracts where digest = '${issued.digests.lenient}'`,
  );

  const gateway = await startGateway({
    AMBIT_SOURCE_MAIN: source.targets.read,
    AMBIT_WRITE_SOURCE_MAIN: source.targets.write,
    ledger: present(keeper.targets.ledger, "a ledger role"),
  });
  teardown.add(gateway.close);
  const { ledger: ledgerUrl, ...sources } = gateway.urls;
  await migrateLedger(openLedger(ledgerUrl), MIGRATIONS);
  const folder = join(state, "objects");
  await loadObjects(folder, { acme: read("object-acme.sql"), globex: read("object-globex.sql") });

  const port = await freePortPair();
  const contract = JSON.parse(String(contractJson));
  const recipe = { port, contract, publicOrigins: ORIGINS, environment: {} };
  const stack = addressesOf(recipe, ledgerUrl, sources);
  const secrets = await ensureSecrets(state);
  const miniflare = await startWorkerd({
    port,
    folder,
    variables: workerVariables({ stack, secrets }, contract, {}),
    clockOffsetMs: Date.parse(issued.recorded_at) + DOWNTIME_MS - Date.now(),
    onLog(line) {
      if (process.env.AMBIT_TEST_LOGS || line.includes('"level":"error"')) console.error(line);
    },
  });
  teardown.add(() => miniflare.dispose());

  /** Requests a page of the console, as a browser at its public origin would. */
  function visit(url: string, { form, cookie = "" }: { form?: object; cookie?: string } = {}) {
    return fetch(stack.local_console_url + new URL(url, stack.console_url).pathname, {
      redirect: "manual",
      headers: { origin: stack.console_url, cookie },
      ...(form && { method: "POST", body: new URLSearchParams({ ...form }) }),
    });
  }

  return {
    issued,
    answers: JSON.parse(read("answers.json")),
    secrets,
    sql: source.sql,
    visit,
    client: (credential: string) => createClient({ url: stack.local_console_url, credential }),
    agent: (credential: string) => testAgent(stack.local_mcp_url, credential),
    cron: () => runCron(stack.local_console_url),
  };
}

/** A stand-in with the names of the MCP Worker and its class writes to the same storage. */
async function loadObjects(folder: string, dumps: Record<string, string>) {
  const miniflare = new Miniflare({
    name: WORKERS.mcp.name,
    compatibilityDate: WORKERS.mcp.compatibility_date,
    host: LOOPBACK,
    cf: false,
    modules: true,
    script: `
      import { DurableObject } from "cloudflare:workers";
      export class TenantBudget extends DurableObject {
        load(dump) { this.ctx.storage.sql.exec(dump); }
      }
      export default {
        async fetch(request, { OBJECTS }) {
          for (const [tenant, dump] of Object.entries(await request.json())) {
            await OBJECTS.getByName(JSON.stringify(tenant)).load(dump);
          }
          return new Response();
        },
      };`,
    durableObjects: { OBJECTS: { className: "TenantBudget", useSQLite: true } },
    durableObjectsPersist: folder,
  });
  try {
    const body = JSON.stringify(dumps);
    const response = await fetch(await miniflare.ready, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
  } finally {
    await miniflare.dispose();
  }
}
