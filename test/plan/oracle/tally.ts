import { expect } from "vitest";
import type { Server } from "./columns.ts";

interface Refusal {
  message: string;
  source_queried?: boolean;
}

/** The only reasons for which a generated question may be refused, and but for a recursion only before it runs. */
const EXPECTED: [reason: string, message: RegExp, only?: Server][] = [
  ["counts a row twice", /count a row twice/],
  ["no such label", /is not a value of (\w+\.)*(phase|channel|v\d)\.|holds labels/],
  [
    "an outer join against the contract",
    /RIGHT or FULL join beside|tenant's own rows|drops the rows of/,
  ],
  ["past the limit on steps", /^There are more than \d+ steps/],
  [
    "not on MySQL",
    /^This database has no exact|^FULL JOIN on this|^An interval of months/,
    "mysql",
  ],
];

/** How the questions of one generated test ended. */
export class Tally {
  private readonly counts: Record<string, number> = {};
  private withRows = 0;

  constructor(
    private readonly name: string,
    private readonly server: Server,
  ) {}

  add(outcome: string) {
    this.counts[outcome] = (this.counts[outcome] ?? 0) + 1;
  }

  fault(label: string, what: string) {
    this.add("DIFFERENT");
    console.log(`${this.name}, ${label}\n  ${what}`);
  }

  refused({ message, source_queried }: Refusal, label: string) {
    const [reason] =
      EXPECTED.find(([, form, only = this.server]) => only === this.server && form.test(message)) ??
      [];
    if (reason && (!source_queried || message.includes("from more than one start")))
      this.add(`refused: ${reason}`);
    else this.fault(label, `refused: ${message}`);
  }

  compared(isSame: boolean, label: string, rows: unknown[][], expected: unknown[][]) {
    const shown = (all: unknown[][]) => `${all.length}: ${JSON.stringify(all).slice(0, 600)}`;
    this.withRows += Number(rows.length > 0);
    if (isSame) this.add("same");
    else this.fault(label, `gave ${shown(rows)}\n  want ${shown(expected)}`);
  }

  /** Prints it. No question may differ, and this share must have been answered with rows. */
  check(share: number) {
    const asked = Object.values(this.counts).reduce((sum, count) => sum + count, 0);
    const { name, counts, withRows } = this;
    console.log(`${name}: ${JSON.stringify({ asked, ...counts })}`);
    expect(counts.DIFFERENT ?? 0, "the faults that are printed above").toBe(0);
    expect(withRows).toBeGreaterThan(asked * share);
  }
}
