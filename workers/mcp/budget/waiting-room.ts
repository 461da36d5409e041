const MAX_WAITING = 1000;

/** Calls that wait for running calls to settle, in the order in which they came. */
export class WaitingRoom {
  private readonly waiting = new Set<() => void>();

  get isFull(): boolean {
    return this.waiting.size >= MAX_WAITING;
  }

  /** Resolves to true when it is this call's turn to try again, and to false when time is up. */
  wait(timeoutMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const leave = (inTime: boolean): void => {
        clearTimeout(timer);
        this.waiting.delete(wake);
        resolve(inTime);
      };
      const wake = (): void => leave(true);
      const timer = setTimeout(() => leave(false), timeoutMs);
      this.waiting.add(wake);
    });
  }

  wakeNext(): void {
    const [wake] = this.waiting;
    wake?.();
  }
}
