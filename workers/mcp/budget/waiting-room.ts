const MAX_WAITING = 1000;

/** A queue that has not moved for this long is not worth standing in. */
const STALL_MS = 2000;

/** Calls that wait for running calls to end, in the order in which they came. */
export class WaitingRoom {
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
