import { reportFailure } from "../output.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Undoes what was started, last first. A step that fails does not keep the others from running. */
export class Teardown {
  private readonly steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  async run(): Promise<void> {
    const failures: unknown[] = [];
    for (let step = this.steps.pop(); step; step = this.steps.pop()) {
      await Promise.resolve()
        .then(step)
        .catch((error) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Runs `work` until it ends or a signal comes, tears down what it started, and exits. */
export async function runThenExit(
  work: (teardown: Teardown) => Promise<number>,
  exitCodeOnSignal: number,
): Promise<never> {
  const teardown = new Teardown();
  // The listeners stay, because npm passes on a Ctrl-C that has already arrived once.
  const signaled = new Promise<number>((resolve) => {
    for (const signal of SIGNALS) process.on(signal, () => resolve(exitCodeOnSignal));
  });
  const report = (error: unknown): number => reportFailure(error, false);
  const exitCode = await Promise.race([signaled, work(teardown)]).catch(report);
  process.exitCode = await teardown.run().then(() => exitCode, report);
  await new Promise((flushed) => process.stdout.write("", flushed));
  // Work that a signal cut short may still be waiting for something, so the process is ended here.
  process.exit();
}
