import { execFileSync } from "node:child_process";
import { expect, onTestFinished, vi } from "vitest";
import { LocalPeople } from "../../cli/stack/people.ts";
import { freePortPair } from "../../cli/stack/ports.ts";
import { runningStack } from "../../cli/stack/running.ts";
import { localToken } from "../../cli/stack/token.ts";
import { openLedger } from "../../shared/ledger/ledger.ts";
import { testAgent } from "./agent.ts";
import { type CliOptions, scratchFolder, spawnCli } from "./cli.ts";

export interface DevOptions extends CliOptions {
  state?: string;
  port?: number;
}

/** The real `ambit dev`, under wrangler, until the present test ends. It takes seconds to start. */
export async function startDev(words: string[] = [], options: DevOptions = {}) {
  const { state = scratchFolder(), port = await freePortPair() } = options;
  const command = ["dev", "--state", state, "--port", `${port}`, ...words];
  const { child, output, ended } = spawnCli(command, { cwd: scratchFolder(), ...options });
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  const isSettled = () => /"mcp_url"|is ready/.test(output.stdout) || child.exitCode !== null;
  await vi.waitUntil(isSettled, { timeout: 110_000, interval: 50 });
  expect(child.exitCode, output.stderr).toBeNull();

  const running = await runningStack(state);
  return {
    ...{ state, port, child, output, ended },
    ledger: openLedger(running.stack.ledger_url),
    people: new LocalPeople(running),
    agent: (tenant: string) =>
      testAgent(
        running.stack.local_mcp_url,
        localToken(running, { tenant, principal: "agent", roles: ["admin"] }),
      ),
    /** The command's own process and every one below it. */
    processes: () => familyOf(Number(child.pid), liveProcesses()),
  };
}

export function stillAlive(pids: number[]) {
  const live = liveProcesses();
  return pids.filter((pid) => live.has(pid));
}

function familyOf(pid: number, parents: Map<number, number>): number[] {
  const children = [...parents].filter(([, parent]) => parent === pid);
  return [pid, ...children.flatMap(([child]) => familyOf(child, parents))];
}

/** Each process's parent. One that has ended and only waits to be reaped does not count. */
function liveProcesses() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" });
  const rows = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/ +/));
  return new Map(rows.filter((row) => !row[2].startsWith("Z")).map((row) => [+row[0], +row[1]]));
}
