/** How often a waiter looks for turns whose holders have gone. */
const CHECK_MS = 250;

interface Waiter {
  holder: object;
  wake(): void;
}

/**
 * A semaphore for the requests of one isolate, whose waiters are served tenant by tenant in rotation.
 * workerd can end a request without running its `finally`, so a turn lapses after `leaseMs`.
 */
export class Turns {
  private readonly held = new Map<object, { tenant: string; lapsesAtMs: number }>();
  private readonly waiting = new Map<string, Waiter[]>();

  constructor(
    private readonly most: { inAll: number; perTenant: number },
    private readonly leaseMs: number,
  ) {}

  /** Whether `holder` got a turn before `deadlineMs`. */
  async take(holder: object, tenant: string, deadlineMs: number): Promise<boolean> {
    if (this.held.has(holder)) return true;
    const waiter: Waiter = { holder, wake() {} };
    this.waiting.set(tenant, [...(this.waiting.get(tenant) ?? []), waiter]);
    for (this.serve(); !this.held.has(holder); this.serve()) {
      if (Date.now() >= deadlineMs) {
        this.leave(tenant, waiter);
        return false;
      }
      // The timer also keeps workerd from ending a request that waits only on another.
      let timer: ReturnType<typeof setTimeout> | undefined;
      await new Promise<void>((resolve) => {
        waiter.wake = resolve;
        timer = setTimeout(resolve, CHECK_MS);
      });
      clearTimeout(timer);
    }
    return true;
  }

  release(holder: object): void {
    if (this.held.delete(holder)) this.serve();
  }

  private serve(): void {
    const nowMs = Date.now();
    for (const [holder, { lapsesAtMs }] of this.held) {
      if (nowMs >= lapsesAtMs) this.held.delete(holder);
    }
    for (const [tenant, [next, ...rest]] of this.waiting) {
      if (this.held.size >= this.most.inAll) return;
      const own = [...this.held.values()].filter((turn) => turn.tenant === tenant);
      if (own.length >= this.most.perTenant) continue;
      // Put back, the tenant goes behind the others.
      this.waiting.delete(tenant);
      if (rest.length > 0) this.waiting.set(tenant, rest);
      if (!next) continue;
      this.held.set(next.holder, { tenant, lapsesAtMs: nowMs + this.leaseMs });
      next.wake();
    }
  }

  private leave(tenant: string, waiter: Waiter): void {
    const rest = this.waiting.get(tenant)?.filter((other) => other !== waiter) ?? [];
    if (rest.length > 0) this.waiting.set(tenant, rest);
    else this.waiting.delete(tenant);
  }
}
