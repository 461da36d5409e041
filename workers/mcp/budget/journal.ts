import type { Outcome } from "../../../shared/base/errors.ts";
import { Accounts, type Charge } from "./accounts.ts";
import type { CallStart, Grant, Reservation } from "./messages.ts";
import { MINUTE_MS } from "./storage.ts";

/** Longer than a meter goes on retrying, and than a call counts toward the rate. */
const KEEP_CLOSED_MS = 2 * MINUTE_MS;

export interface OpenCall {
  state: "open";
  start: Omit<CallStart, "budget">;
  need: Reservation;
  grant: Grant;
  charges: Charge[];
  at: number;
  deadline: number;
}

export interface ClosedCall {
  state: "closed";
  charges: Charge[];
  /** What to say if its last message comes again. */
  reply: Outcome<undefined>;
  question?: string;
}

/** Recent calls and what each was charged. The totals in memory are made from these rows. */
export class Journal {
  readonly accounts: Accounts;
  readonly running = new Map<string, OpenCall>();

  constructor(private readonly sql: SqlStorage) {
    this.accounts = new Accounts(sql);
    const calls = this.read("select call from calls");
    for (const call of calls) if (call.state === "open") this.running.set(call.start.id, call);
    const charges = calls.flatMap((call) => call.charges);
    this.accounts.add(charges.sort((a, b) => a.expiresAt - b.expiresAt));
  }

  find(id: string): OpenCall | ClosedCall | undefined {
    return this.running.get(id) ?? this.read("select call from calls where id = ?", id)[0];
  }

  open(call: OpenCall): void {
    this.sql.exec("insert into calls values (?, null, ?)", call.start.id, JSON.stringify(call));
    this.running.set(call.start.id, call);
    this.accounts.add(call.charges);
  }

  /** The call's final charges take the place of any that it held. */
  close(id: string, call: ClosedCall, now: number): void {
    this.sql.exec(
      `insert into calls values (?, ?, ?)
       on conflict do update set keep_until = excluded.keep_until, call = excluded.call`,
      ...[id, now + KEEP_CLOSED_MS, JSON.stringify(call)],
    );
    this.accounts.giveBack(this.running.get(id)?.charges ?? []);
    this.accounts.add(call.charges);
    this.running.delete(id);
  }

  /** What running calls hold of the same account and unit. */
  held({ account, unit }: Charge): number {
    return [...this.running.values()]
      .flatMap((call) => call.charges)
      .filter((charge) => charge.account === account && charge.unit === unit)
      .reduce((sum, charge) => sum + charge.amount, 0);
  }

  forgetOld(now: number): void {
    const old = this.read("delete from calls where keep_until <= ? returning call", now);
    const charges = old.flatMap((call) => call.charges);
    this.accounts.archive(charges, now);
  }

  private read(query: string, ...values: SqlStorageValue[]): (OpenCall | ClosedCall)[] {
    const rows = this.sql.exec<{ call: string }>(query, ...values).toArray();
    return rows.map((row) => JSON.parse(row.call));
  }
}
