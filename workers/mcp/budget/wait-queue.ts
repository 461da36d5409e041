const MAX_WAITING = 1000;

/** A waiting call gives up if no running call has ended for this long. */
const STALL_MS = 2000;

/** Calls that wait for running calls to end, in the order in which they came. */
export class WaitQueue {
  private readonly waiting = new Set<() => void>();
  private ended = 0;

  get isFull(): boolean {
    return this.waiting.size >= MAX_WAITING;
  }

  /** Resolves when the call should try again: to true if the queue is moving. */
  wait(): Promise<boolean> {
    const endedBefore = this.ended;
    return new Promise((resolve) => {
      const leave = (isMoving: boolean): void => {
        clearTimeout(timer);
        this.waiting.delete(wake);
        resolve(isMoving);
      };
      const wake = (): void => leave(true);
      const timer = setTimeout(() => leave(this.ended > endedBefore), STALL_MS);
      this.waiting.add(wake);
    });
  }

  callEnded(): void {
    this.ended++;
    this.wakeNext();
  }

  wakeNext(): void {
    const [wake] = this.waiting;
    wake?.();
  }
}
