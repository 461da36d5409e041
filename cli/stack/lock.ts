import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../../shared/base/errors.ts";
import { holdPort, isFree } from "./ports.ts";

/**
 * Takes a state folder for this process, since two embedded databases in one folder would corrupt
 * it. The file `lock` names the process and a port that it holds. The system frees that port
 * however the process ends, so a lock is known to be stale even when its process id is used again.
 */
export async function lockFolder(folder: string): Promise<() => void> {
  const path = join(folder, "lock");
  const stale = lockText(folder);
  const holder = await holderOf(folder);
  if (holder !== undefined) refuseLocked(folder, ` (process ${holder})`);

  const { port, server } = await holdPort();
  server.unref();
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, `${process.pid} ${port}\n`, { mode: 0o600 });
  try {
    if (stale !== undefined && lockText(folder) === stale) rmSync(path, { force: true });
    linkSync(draft, path);
  } catch (error) {
    server.close();
    if (existsSync(path)) refuseLocked(folder, "");
    throw error;
  } finally {
    rmSync(draft);
  }
  return () => {
    rmSync(path, { force: true });
    server.close();
  };
}

/** The id of the live process that has locked a folder. */
export async function holderOf(folder: string): Promise<number | undefined> {
  const [pid, port] = (lockText(folder) ?? "").split(" ").map(Number);
  return pid && port && exists(pid) && !(await isFree(port)) ? pid : undefined;
}

function lockText(folder: string): string | undefined {
  const path = join(folder, "lock");
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return Reflect.get(Object(error), "code") === "EPERM";
  }
}

function refuseLocked(folder: string, holder: string): never {
  return refuse(
    "CONFLICT",
    `Another stack is running in ${folder}${holder}.`,
    "Stop it, or give this one its own --state and --port.",
  );
}
