import { DurableObject } from "cloudflare:workers";
import type { ApprovalCalls } from "../../../shared/api/approval-calls.ts";
import type { EventBatch } from "../../../shared/audit/chain.ts";
import type { Outcome } from "../../../shared/base/errors.ts";
import { log, logFault } from "../../../shared/base/log.ts";
import type { Release } from "../../../shared/query/release/protection/disclosure.ts";
import { record, reserve } from "./admit.ts";
import { expireAndPurge, nextExpiryAt } from "./expiry.ts";
import type { CallStart, Failure, Grant, Reservation, Settlement } from "./messages.ts";
import { BATCH_EVENTS } from "./outbox.ts";
import { fail, settle } from "./settle.ts";
import { openTenantState, type TenantState, type Transact } from "./tenant-state.ts";
import { WaitQueue } from "./wait-queue.ts";

/** Events gather for this long, so that a burst of calls is one request to the ledger. */
const GATHER_MS = 250;
const MAX_BACKOFF_MS = 10_000;
const SEND_TIMEOUT_MS = 20_000;
/** How long a call goes on waiting for running calls to make room. */
const MAX_WAIT_MS = 10_000;

/**
 * One tenant's counters, memory of released aggregates, and outbox. Each decision is one
 * synchronous transaction. This class adds what cannot be synchronous: waiting, and the alarm.
 */
export class TenantBudget extends DurableObject<{ APPROVAL: ApprovalCalls }> {
  private readonly transact: Transact = openTenantState(this.ctx.storage);
  private readonly queue = new WaitQueue();
  private alarmAt: number | undefined;
  private backoffMs = 0;

  async record(start: CallStart, failure?: Failure): Promise<Outcome<undefined>> {
    return this.decide((tenant, now) => record(tenant, start, failure, now));
  }

  async reserve(start: CallStart, need: Reservation): Promise<Outcome<Grant>> {
    const waitUntil = Date.now() + MAX_WAIT_MS;
    let canWait = !this.queue.isFull;
    for (;;) {
      const outcome = this.decide((tenant, now) => reserve(tenant, start, need, now, canWait));
      if (outcome !== "busy") {
        this.queue.wakeNext();
        return outcome;
      }
      canWait = (await this.queue.wait()) && Date.now() < waitUntil;
    }
  }

  async settle(id: string, settlement: Settlement): Promise<Outcome<Release | undefined>> {
    const outcome = this.decide((tenant, now) => settle(tenant, id, settlement, now));
    this.queue.callEnded();
    return outcome;
  }

  async fail(id: string, failure: Failure): Promise<Outcome<undefined>> {
    const outcome = this.decide((tenant, now) => fail(tenant, id, failure, now));
    this.queue.callEnded();
    return outcome;
  }

  /** The platform gives up on an alarm after six failures, so this one always sets its successor. */
  override async alarm(): Promise<void> {
    // While this runs, calls leave the next alarm to it.
    this.alarmAt = 0;
    let delivered = false;
    try {
      this.transact((tenant) => expireAndPurge(tenant, Date.now()));
      delivered = await this.sendBatch();
    } catch (error) {
      logFault("outbox.failed", error);
    }
    this.backoffMs = delivered ? 0 : Math.min(2 * this.backoffMs + GATHER_MS, MAX_BACKOFF_MS);

    const now = Date.now();
    this.alarmAt = undefined;
    this.wakeBy(this.transact((tenant) => this.nextAlarmAt(tenant, now)));
  }

  private nextAlarmAt(tenant: TenantState, now: number): number | undefined {
    const { size } = tenant.outbox;
    if (size === 0 && this.backoffMs === 0) return nextExpiryAt(tenant, now);
    return now + Math.max(this.backoffMs, size < BATCH_EVENTS ? GATHER_MS : 1);
  }

  private decide<T>(decision: (tenant: TenantState, now: number) => T): T {
    const now = Date.now();
    const outcome = this.transact((tenant) => decision(tenant, now));
    this.wakeBy(now + Math.max(GATHER_MS, this.backoffMs));
    return outcome;
  }

  /** The write joins the same commit as the decision before it, so no event is left without an alarm. */
  private wakeBy(time: number | undefined): void {
    if (time === undefined || (this.alarmAt !== undefined && this.alarmAt <= time)) return;
    this.alarmAt = time;
    void this.ctx.storage.setAlarm(time);
  }

  private async sendBatch(): Promise<boolean> {
    const batch = this.transact(({ outbox }) => outbox.nextBatch());
    if (!batch) return true;
    const outcome = await this.append(batch);
    if (outcome?.ok) this.transact(({ outbox }) => outbox.confirm(batch));
    else log("warn", "outbox.unsent", { chain: batch.chain, code: outcome?.code ?? "TIMEOUT" });
    return outcome?.ok === true;
  }

  private async append(batch: EventBatch): Promise<Outcome<unknown> | undefined> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeout = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), SEND_TIMEOUT_MS);
    });
    try {
      return await Promise.race([this.env.APPROVAL.appendEvents(batch), timeout]);
    } finally {
      clearTimeout(timer);
    }
  }
}
