import { RollingTotal } from "./rolling-total.ts";
import { DAY_MS, endOf, MINUTE_MS } from "./storage.ts";

export type Unit = "ratePerMinute" | "queries" | "cells" | "proposals" | "differencing";

export interface Charge {
  /** `tenant`, `principal <id>` or `capability <name>`. */
  account: string;
  unit: Unit;
  amount: number;
  expiresAt: number;
}

/** A day's spending is kept by the minute, so it counts for up to a minute too long, never too short. */
export function expiryOf(unit: Unit, now: number): number {
  return unit === "ratePerMinute" ? now + MINUTE_MS : endOf(MINUTE_MS, now) + DAY_MS;
}

/**
 * Running totals in memory. A recent charge is stored with its call and an older one in
 * `spending`, so a call writes no counter, and an account loads at most one row for each minute.
 */
export class Accounts {
  private readonly totals = new Map<string, RollingTotal>();

  constructor(private readonly sql: SqlStorage) {}

  totalOf({ account, unit }: Pick<Charge, "account" | "unit">): RollingTotal {
    const key = `${unit} ${account}`;
    const total = this.totals.get(key) ?? this.load(account, unit);
    this.totals.set(key, total);
    return total;
  }

  add(charges: Charge[]): void {
    for (const charge of charges) this.totalOf(charge).add(charge.amount, charge.expiresAt);
  }

  giveBack(charges: Charge[]): void {
    this.add(charges.map((charge) => ({ ...charge, amount: -charge.amount })));
  }

  /** Stores charges, already in the totals, whose calls are about to be forgotten. */
  archive(charges: Charge[], now: number): void {
    const merged = new Map<string, Charge>();
    for (const charge of charges) {
      if (charge.expiresAt <= now || charge.amount === 0) continue;
      const key = `${charge.expiresAt} ${charge.unit} ${charge.account}`;
      merged.set(key, { ...charge, amount: charge.amount + (merged.get(key)?.amount ?? 0) });
    }
    for (const { account, unit, expiresAt, amount } of merged.values()) {
      this.sql.exec(
        `insert into spending values (?, ?, ?, ?)
         on conflict do update set amount = amount + excluded.amount`,
        ...[account, unit, expiresAt, amount],
      );
    }
  }

  private load(account: string, unit: Unit): RollingTotal {
    const total = new RollingTotal();
    const rows = this.sql.exec<{ amount: number; expires_at: number }>(
      "select amount, expires_at from spending where account = ? and unit = ? order by expires_at",
      ...[account, unit],
    );
    for (const row of rows) total.add(row.amount, row.expires_at);
    return total;
  }
}
