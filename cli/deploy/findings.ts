import { attempt } from "../../shared/base/errors.ts";
import { plural } from "../../shared/base/words.ts";
import { print } from "../output.ts";

/** `failed` keeps Ambit from working, and stops a deploy. `warning` is unsafe or slow. */
export type Finding =
  | { check: string; status: "ok" | "skipped"; message: string }
  | { check: string; status: "warning" | "failed"; message: string; fix: string };

export class Findings {
  readonly all: Finding[] = [];

  /** Runs one check. A refusal fails it, and if it reports nothing it has passed. */
  async check<T>(
    check: string,
    passed: string,
    work: (report: Report) => T | Promise<T>,
  ): Promise<T | undefined> {
    const before = this.all.length;
    const outcome = await attempt(() =>
      work({
        warn: (message, fix) => this.all.push({ check, status: "warning", message, fix }),
        fail: (message, fix) => this.all.push({ check, status: "failed", message, fix }),
        skip: (message) => this.all.push({ check, status: "skipped", message }),
      }),
    );
    if (!outcome.ok) {
      const fix = outcome.next.replace(/ If it lasts, an operator can run `ambit doctor`\./, "");
      this.all.push({ check, status: "failed", message: outcome.message.trim(), fix });
    }
    if (this.all.length === before) this.all.push({ check, status: "ok", message: passed });
    return outcome.ok ? outcome.value : undefined;
  }

  count(...statuses: Finding["status"][]): number {
    return this.all.filter(({ status }) => statuses.includes(status)).length;
  }

  print(): void {
    for (const finding of this.all) {
      const fix = "fix" in finding ? `\nFix: ${finding.fix}` : "";
      const text = `${finding.check}: ${finding.message}${fix}`;
      print(`${finding.status.padEnd(8)} ${text.replaceAll("\n", `\n${" ".repeat(9)}`)}`);
    }
    const found = this.count("warning", "failed");
    print(found === 0 ? "\nNothing to fix." : `\n${plural(found, "thing")} to fix.`);
  }
}

export interface Report {
  warn(message: string, fix: string): void;
  fail(message: string, fix: string): void;
  skip(message: string): void;
}
