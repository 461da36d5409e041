import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingHttpHeaders } from "node:http";
import { join, relative, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { present } from "../../shared/base/assert.ts";
import { Refused, refusal, refuse } from "../../shared/base/errors.ts";
import { packagePath } from "../paths.ts";
import { wranglerPath } from "./installed-wrangler.ts";
import { entryWithMailbox, type Mailbox } from "./mailbox.ts";
import { LOOPBACK } from "./ports.ts";
import type { Variables } from "./variables.ts";
import { QUIET_WRANGLER, WORKERS, type WorkerName } from "./workers.ts";

const LOG_LINES_SHOWN = 12;

/** All that wrangler takes from this process's environment, which may hold any credential. */
const INHERITED = [
  "PATH",
  "HOME",
  "USERPROFILE",
  "SystemRoot",
  "NODE_EXTRA_CA_CERTS",
  "NODE_COMPILE_CACHE",
];

export interface WranglerDev {
  /** The port that the system gave it. */
  port: Promise<number>;
  /** Says why the process ended. */
  ended: Promise<Refused>;
  logPath: string;
  kill(): void;
  /** Kills it, and removes its settings, which hold credentials. */
  stop(): Promise<void>;
}

/** Wrangler's settings, logs and scratch files. Nothing in it outlives the next start. */
export function wranglerFolder(state: string): string {
  return resolve(state, "wrangler-dev");
}

/** Runs one Worker under `wrangler dev`, in a process group of its own. */
export function startWrangler(
  worker: WorkerName,
  state: string,
  variables: Variables,
  mailbox?: Mailbox,
): WranglerDev {
  const folder = join(wranglerFolder(state), worker);
  mkdirSync(folder, { recursive: true });
  const config = { ...WORKERS[worker], tsconfig: relative(folder, packagePath("tsconfig.json")) };
  if (mailbox) {
    writeFileSync(join(folder, "entry.js"), entryWithMailbox(config.main, mailbox));
    config.main = "entry.js";
  }
  writeFileSync(join(folder, "wrangler.json"), JSON.stringify(config, null, 2));
  writeFileSync(join(folder, ".dev.vars"), dotenvText(variables));

  const logPath = `${folder}.log`;
  const log = openSync(logPath, "a");
  const command = [
    ...["--no-warnings", "--require", packagePath("bin/lifeline.cjs"), wranglerPath(), "dev"],
    ...["--config", "wrangler.json", "--persist-to", resolve(state, "objects", worker)],
    ...["--ip", LOOPBACK, "--port", "0", "--inspector-port", "0"],
  ];
  const child = spawn(process.execPath, command, {
    cwd: folder,
    env: environmentFor(state, folder),
    stdio: ["ignore", log, log, "ipc"],
    detached: true,
  });
  closeSync(log);

  const exited = once(child, "exit");
  // The Workers are written to survive being cut off, so there is nothing to wait for.
  const kill = (): void => endGroup(present(child.pid, "a started process"));
  return {
    logPath,
    kill,
    port: once(child, "message").then(([ready]) => JSON.parse(ready).port),
    ended: exited.then(() => endedEarly(worker, logPath)),
    async stop() {
      kill();
      await exited;
      // Its entry would send the other Worker to a port that is closed.
      rmSync(join(registryFolder(state), config.name), { force: true });
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/**
 * Whether a reply is wrangler's own, for a request that it lost on the way to the Worker: a 503 in
 * plain text, or a 500 for the error that its proxy threw. The Workers say such things in JSON or HTML.
 */
export function isWranglerFailure(
  status: number | undefined,
  headers: IncomingHttpHeaders,
): boolean {
  const type = headers["content-type"] ?? "text/plain";
  return (status === 500 || status === 503) && type.startsWith("text/plain");
}

function registryFolder(state: string): string {
  return join(wranglerFolder(state), "registry");
}

function environmentFor(state: string, folder: string): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
    ...QUIET_WRANGLER,
    // The two processes find each other here, and never a Worker of another stack.
    WRANGLER_REGISTRY_PATH: registryFolder(state),
    WRANGLER_LOG_PATH: folder,
    WRANGLER_CACHE_DIR: folder,
    XDG_CONFIG_HOME: folder,
    TMPDIR: folder,
  };
}

/** Dotenv has no escapes, so each value takes a kind of quotation mark that it does not hold. */
function dotenvText(variables: Variables): string {
  const lines = Object.entries(variables).map(([name, value]) => {
    const mark = ["'", "`"].find((candidate) => !value.includes(candidate));
    if (mark && !value.endsWith("\\")) return `${name}=${mark}${value}${mark}\n`;
    return refuse(
      "INVALID_ARGUMENTS",
      `Wrangler cannot be given ${name}: it holds both ' and \`, or ends in a backslash.`,
      "Change its value.",
    );
  });
  return lines.join("");
}

function endGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // Every process of the group has ended already.
  }
}

function endedEarly(worker: WorkerName, logPath: string): Refused {
  const lines = stripVTControlCharacters(readFileSync(logPath, "utf8")).trimEnd().split("\n");
  const tail = lines.slice(-LOG_LINES_SHOWN).join("\n");
  const message = `The ${worker} Worker stopped. Its log ends:\n${tail}`;
  return new Refused(refusal("UNAVAILABLE", message, `Read ${logPath}, then start again.`));
}
