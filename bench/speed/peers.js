import { execFileSync, spawn } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packagePath } from "../../cli/paths.ts";
import { freePort } from "../../test/support/servers.ts";
import { mcpClient } from "../support/mcp-client.js";
import { sumByRegionSql } from "../support/orders.js";

const PACKAGES = [
  "@bytebase/dbhub@2.1.0",
  "@toolbox-sdk/server@1.12.0",
  "drizzle-cube@0.5.5",
  "drizzle-orm@0.45",
  "hono@4",
  "@hono/node-server@1",
  "pg@8",
];
const FOLDER = join(tmpdir(), "ambit-bench-peers");
const START_LIMIT_MS = 60_000;

const rawSql = (table, tenant) => ["execute_sql", { sql: sumByRegionSql(table, tenant) }];
const texts = ({ content }) => content.map(({ text }) => JSON.parse(text));

/** How each is started, what it is asked, and where the rows are in its reply. */
const PEERS = {
  dbhub: {
    launch: (url, port) => ({
      args: [
        bin("dbhub"),
        "--transport=http",
        "--host=127.0.0.1",
        `--port=${port}`,
        `--dsn=${url}`,
      ],
    }),
    question: rawSql,
    rows: (reply) => texts(reply)[0].data.statements[0].rows,
  },
  toolbox: {
    launch: (url, port) => ({
      args: [bin("toolbox"), "--prebuilt=postgres", "--disable-version-check", `--port=${port}`],
      env: {
        POSTGRES_HOST: url.hostname,
        POSTGRES_PORT: url.port,
        POSTGRES_DATABASE: url.pathname.slice(1),
        POSTGRES_USER: url.username,
        POSTGRES_PASSWORD: url.password,
      },
    }),
    question: rawSql,
    rows: texts,
  },
  "drizzle-cube": {
    launch: (url, port) => ({ args: ["cube-server.mjs", url.href, String(port)] }),
    question: (table) => [
      "load",
      { query: { dimensions: [`${table}.region`], measures: [`${table}.total`] } },
    ],
    rows: (reply) => texts(reply)[0].data,
  },
};

/** Installs them once, in a temporary folder that is no part of the project. */
export function installPeers() {
  if (Number.parseInt(process.versions.node, 10) < 22) throw new Error("DBHub needs Node 22.");
  mkdirSync(FOLDER, { recursive: true });
  copyFileSync(packagePath("bench/speed/cube-server.js"), join(FOLDER, "cube-server.mjs"));
  if (existsSync(join(FOLDER, "node_modules/.package-lock.json"))) return;
  writeFileSync(join(FOLDER, "package.json"), "{}");
  // drizzle-cube's optional peers, which are for its charts, disagree about React.
  const args = ["install", "--legacy-peer-deps", "--no-audit", "--no-fund", ...PACKAGES];
  execFileSync("npm", args, { cwd: FOLDER, stdio: ["ignore", 2, 2] });
}

/** Starts each on a database, and returns its way to ask the question. */
export async function startPeers(databaseUrl, teardown) {
  const asking = {};
  for (const [name, { launch, question, rows }] of Object.entries(PEERS)) {
    const port = await freePort();
    const { args, env } = launch(new URL(databaseUrl), port);
    // In a group of its own, since the program of one is a child of its launcher.
    const options = { cwd: FOLDER, env, detached: true, stdio: "ignore" };
    const { pid } = spawn(process.execPath, args, options);
    teardown.add(() => process.kill(-pid, "SIGKILL"));
    const client = await connectTo(name, `http://127.0.0.1:${port}/mcp`);
    asking[name] = async (table, tenant) =>
      rows(await client.call(...question(table, tenant))).map(Object.values);
  }
  return asking;
}

async function connectTo(name, url) {
  const client = mcpClient(url);
  const deadline = Date.now() + START_LIMIT_MS;
  for (;;) {
    try {
      await client.initialize();
      return client;
    } catch (cause) {
      if (Date.now() > deadline) throw new Error(`${name} did not start.`, { cause });
      await sleep(200);
    }
  }
}

function bin(name) {
  return join(FOLDER, "node_modules/.bin", name);
}
