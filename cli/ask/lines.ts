import { createInterface } from "node:readline";

/** What a person types, or a script pipes in, one line at a time. */
export class Lines {
  readonly isTerminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  private readonly reader = createInterface({
    input: process.stdin,
    output: process.stderr,
    terminal: this.isTerminal,
  });
  private readonly lines = this.reader[Symbol.asyncIterator]();
  private isClosed = false;
  private work: AbortController | undefined;

  constructor() {
    this.reader.on("close", () => {
      this.isClosed = true;
    });
    this.reader.on("SIGINT", () => {
      if (this.work) this.work.abort();
      else if (this.reader.line === "") this.close();
      // Go to the end of the half-typed line, and erase it.
      else for (const name of "eu") this.reader.write(null, { ctrl: true, name });
    });
  }

  /** The next line, or undefined once the input has ended. */
  async read(prompt: string): Promise<string | undefined> {
    if (this.isTerminal && !this.isClosed) {
      this.reader.setPrompt(prompt);
      this.reader.prompt(true);
    }
    return (await this.lines.next()).value?.trim();
  }

  /** Ctrl-C stops `work` instead of the chat. Returns whether it ran to its end. */
  async interruptible(work: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
    this.work = new AbortController();
    const { signal } = this.work;
    // An SDK that is waiting out a rate limit notices the signal only when it wakes.
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
    try {
      await Promise.race([stopped, work(signal)]);
      return !signal.aborted;
    } finally {
      this.work = undefined;
    }
  }

  close(): void {
    this.reader.close();
  }
}
