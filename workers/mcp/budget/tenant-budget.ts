import { DurableObject } from "cloudflare:workers";
import type { EventBatch } from "../../../shared/audit/chain.ts";
import type { Outcome } from "../../../shared/base/errors.ts";
import { log, logFault } from "../../../shared/base/log.ts";
import type { Release } from "../../../shared/release/protection/disclosure.ts";
import type { Env } from "../env.ts";
import { record, reserve } from "./admit.ts";
import { type Books, openBooks, type Transact } from "./books.ts";
import type { CallStart, Delivery, Failure, Grant, Need } from "./messages.ts";
import { BATCH_EVENTS } from "./outbox.ts";
import { fail, settle } from "./settle.ts";
import { nextTidyAt, tidyThoroughly } from "./tidy.ts";
import { WaitingRoom } from "./waiting-room.ts";

/** Events gather for this long, so that a burst of calls is one request to the ledger. */
const GATHER_MS = 250;
const MAX_BACKOFF_MS = 10_000;
const SEND_TIMEOUT_MS = 20_000;
/** How long a call goes on waiting for running calls to make room. */
const PATIENCE_MS = 10_000;

/**
 * One tenant's counters, memory of released aggregates, and outbox. Each decision is one
 * synchronous transaction. This class adds what cannot be synchronous: waiting, and the alarm.
 */
export class TenantBudget extends DurableObject<Env> {
  private readonly transact: Transact = openBooks(this.ctx.storage);
  private readonly room = new WaitingRoom();
  private alarmAt: number | undefined;
  private backoffMs = 0;

  async record(start: CallStart, failure?: Failure): Promise<Outcome<undefined>> {
    return this.decide((books, now) => record(books, start, failure, now));
  }

  async reserve(start: CallStart, need: Need): Promise<Outcome<Grant>> {
    const patientUntil = Date.now() + PATIENCE_MS;
    let canWait = !this.room.isFull;
    for (;;) {
      const outcome = this.decide((books, now) => reserve(books, start, need, now, canWait));
      if (outcome !== "busy") {
        this.room.wakeNext();
        return outcome;
      }
      canWait = (await this.room.wait()) && Date.now() < patientUntil;
    }
  }

  async settle(id: string, delivery: Delivery): Promise<Outcome<Release | undefined>> {
    const outcome = this.decide((books, now) => settle(books, id, delivery, now));
    this.room.callEnded();
    return outcome;
  }

  async fail(id: string, failure: Failure): Promise<Outcome<undefined>> {
    const outcome = this.decide((books, now) => fail(books, id, failure, now));
    this.room.callEnded();
    return outcome;
  }

  /** The platform gives up on an alarm after six failures, so this one always sets its successor. */
  override async alarm(): Promise<void> {
    // While this runs, calls leave the next alarm to it.
    this.alarmAt = 0;
    let delivered = false;
    try {
      this.transact((books) => tidyThoroughly(books, Date.now()));
      delivered = await this.sendBatch();
    } catch (error) {
      logFault("outbox.failed", error);
    }
    this.backoffMs = delivered ? 0 : Math.min(2 * this.backoffMs + GATHER_MS, MAX_BACKOFF_MS);

    const now = Date.now();
    this.alarmAt = undefined;
    this.wakeBy(this.transact((books) => this.nextAlarmAt(books, now)));
  }

  private nextAlarmAt(books: Books, now: number): number | undefined {
    const { size } = books.outbox;
    if (size === 0 && this.backoffMs === 0) return nextTidyAt(books, now);
    return now + Math.max(this.backoffMs, size < BATCH_EVENTS ? GATHER_MS : 1);
  }

  private decide<T>(decision: (books: Books, now: number) => T): T {
    const now = Date.now();
    const outcome = this.transact((books) => decision(books, now));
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
