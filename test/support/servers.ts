import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestProject } from "vitest/node";
import { startGateway } from "../../cli/gateway/gateway.ts";
import { Teardown } from "../../cli/stack/teardown.ts";

/* Vitest's global setup for a Postgres, and for the full tests a MySQL too, unless the variables name some. */

const START_LIMIT_MS = 60_000;
const isRoot = process.getuid?.() === 0;

export default async function startServers({ name }: TestProject) {
  const teardown = new Teardown();
  try {
    process.env.AMBIT_TEST_POSTGRES_URL ||= await startServer(postgres("fsync=off"), teardown);
    if (name === "full") process.env.AMBIT_TEST_MYSQL_URL ||= await startServer(mysql, teardown);
  } catch (error) {
    await teardown.run();
    throw error;
  }
  return () => teardown.run();
}

type Launch = (folder: string, port: number) => { server: ChildProcess; url: string };

export async function startServer(launch: Launch, teardown: Teardown) {
  const folder = mkdtempSync(join(tmpdir(), "ambit-test-"));
  let running: ChildProcess | undefined;
  teardown.add(async () => {
    // The servers take SIGQUIT to mean "stop now".
    if (running?.exitCode === null && running.kill("SIGQUIT")) await once(running, "exit");
    rmSync(folder, { recursive: true, force: true });
  });
  const { server, url } = launch(folder, await freePort());
  running = server;
  let log = "";
  server.stderr?.on("data", (chunk) => {
    log = (log + chunk).slice(-2000);
  });
  const deadline = Date.now() + START_LIMIT_MS;
  while (!(await answers(url))) {
    if (server.exitCode !== null || Date.now() > deadline) {
      throw new Error(`The test server did not start:\n${log}`);
    }
    await sleep(100);
  }
  return url;
}

export const postgres =
  (...more: string[]): Launch =>
  (folder, port) => {
    const help = "Install Postgres's server, or set PG_BIN or AMBIT_TEST_POSTGRES_URL.";
    const bin = process.env.PG_BIN ?? run("pg_config", ["--bindir"], help).trim();
    const options = unprivilegedIn(folder);
    const cluster = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
    run(join(bin, "initdb"), ["-D", "data", ...cluster], help, options);
    const settings = ["listen_addresses=127.0.0.1", "max_connections=400", ...more];
    const args = ["-D", "data", "-p", `${port}`, "-k", "", ...settings.flatMap((s) => ["-c", s])];
    return {
      server: spawn(join(bin, "postgres"), args, {
        ...options,
        stdio: ["ignore", "ignore", "pipe"],
      }),
      url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    };
  };

/** PgBouncer in transaction mode before one database, for the roles of these URLs. Each has one connection. */
export const pgbouncer =
  (...targets: string[]): Launch =>
  (folder, port) => {
    const urls = targets.map((target) => new URL(target));
    const [{ hostname, port: upstream }] = urls;
    writeFileSync(
      join(folder, "users"),
      urls.map((u) => `"${u.username}" "${u.password}"\n`).join(""),
    );
    const settings = [
      ...["[databases]", `* = host=${hostname} port=${upstream}`, "[pgbouncer]"],
      ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="],
      ...["auth_type = scram-sha-256", "auth_file = users"],
      ...["pool_mode = transaction", "default_pool_size = 1", "max_client_conn = 500"],
    ];
    writeFileSync(join(folder, "pgbouncer.ini"), `${settings.join("\n")}\n`);
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    run("pgbouncer", ["--version"], "Install PgBouncer.", { env });
    return {
      server: spawn("pgbouncer", ["pgbouncer.ini"], {
        ...unprivilegedIn(folder),
        env,
        stdio: ["ignore", "ignore", "pipe"],
      }),
      url: Object.assign(urls[0], { host: `127.0.0.1:${port}` }).href,
    };
  };

/** Postgres and PgBouncer refuse to run as root. */
function unprivilegedIn(folder: string) {
  const idOfNobody = (flag: string) => Number(run("id", [flag, "nobody"], ""));
  const user = isRoot ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  return { ...user, cwd: folder };
}

/** It has no time zone tables, like many that people run. */
const mysql: Launch = (folder, port) => {
  const help = "Install MySQL 8, or set MYSQL_BIN or AMBIT_TEST_MYSQL_URL.";
  const mysqld = join(process.env.MYSQL_BIN ?? "", "mysqld");
  const base = [
    "--no-defaults",
    `--datadir=${join(folder, "data")}`,
    ...(isRoot ? ["--user=root"] : []),
    // Its data is thrown away, so nothing need reach the disk.
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
    "--loose-innodb-log-writer-threads=OFF",
  ];
  run(mysqld, [...base, "--initialize-insecure"], help);
  const settings = [
    `--port=${port}`,
    `--socket=${join(folder, "socket")}`,
    "--bind-address=127.0.0.1",
    "--mysqlx=OFF",
    "--skip-log-bin",
    "--innodb-flush-log-at-trx-commit=0",
    "--max-connections=400",
  ];
  return {
    server: spawn(mysqld, [...base, ...settings], { stdio: ["ignore", "ignore", "pipe"] }),
    url: `mysql://root@127.0.0.1:${port}/mysql`,
  };
};

function run(program: string, args: string[], help: string, options = {}) {
  try {
    return execFileSync(program, args, { ...options, encoding: "utf8", stdio: "pipe" });
  } catch (cause) {
    throw new Error(`The full tests could not run ${program}. ${help}`, { cause });
  }
}

function answers(url: string) {
  return startGateway({ server: url }).then(
    (gateway) => gateway.close().then(() => true),
    () => false,
  );
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
