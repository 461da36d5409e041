import { present } from "../../shared/base/assert.ts";
import { Dice } from "./dice.ts";
import { COMPLAINTS, CREDIT_REASONS, PLACES, PLANS, REGIONS, TENANTS, TRADES } from "./names.ts";

export type Row = Record<string, string | number | null>;

const SEED = 20_260_426;
const DAY_MS = 86_400_000;
const CYCLE_DAYS = 30;
const TERMS_DAYS = 14;
const LATE_FEE_CENTS = 5_500;

/** What a customer's rows have in common. Times are counted in days before today. */
interface Account {
  ids: { tenant_id: string; customer_id: number };
  plan: (typeof PLANS)[number];
  seats: number;
  method: string;
  signedUp: number;
  /** Zero for a customer who is still here. */
  churned: number;
  paysLate: boolean;
}

/** The demo's rows by table, parents first. Only the dates depend on `today`. */
export function generateRows(today: Date): Map<string, Row[]> {
  return new Generator(today).run();
}

class Generator {
  private readonly dice = new Dice(SEED);
  private readonly tables = new Map<string, Row[]>();
  private readonly midnightMs: number;

  constructor(today: Date) {
    this.midnightMs = today.getTime() - (today.getTime() % DAY_MS);
  }

  run(): Map<string, Row[]> {
    for (const { id, name, baseCents, seatCents } of PLANS) {
      this.add("plans", { id, name, base_price: usd(baseCents), seat_price: usd(seatCents) });
    }
    for (const { id, name, customers } of TENANTS) {
      this.add("tenants", { id, name });
      for (let n = 0; n < customers; n++) this.history(this.customer(id));
    }
    return this.tables;
  }

  private customer(tenant: string): Account {
    const { dice } = this;
    const id = this.nextId("customers");
    const plan = dice.pick([...PLANS.slice(0, 2), ...PLANS.slice(0, 3), ...PLANS]);
    const signedUp = dice.between(20, 540);
    const account: Account = {
      ids: { tenant_id: tenant, customer_id: id },
      plan,
      seats: dice.between(Math.ceil(plan.mostSeats / 4), plan.mostSeats),
      method: dice.pick(["card", "card", "card", "bank_transfer", "direct_debit"]),
      signedUp,
      churned: signedUp > 120 && dice.chance(18) ? dice.between(5, signedUp - 90) : 0,
      paysLate: dice.chance(25),
    };

    // The lists' lengths share no factor, so no two customers get the same name.
    const trade = inTurn(TRADES, id);
    const name = `${inTurn(PLACES, id * 5)} ${trade.word}`;
    this.add("customers", {
      id,
      tenant_id: tenant,
      plan_id: plan.id,
      name,
      region: dice.pick(REGIONS),
      industry: trade.industry,
      status: account.churned ? "churned" : "active",
      seats: account.seats,
      billing_email: `billing@${name.toLowerCase().replace(" ", "-")}.example`,
      card_token: `tok_${dice.between(10_000_000, 99_999_999)}`,
      signed_up_on: this.day(signedUp),
      churned_on: account.churned ? this.day(account.churned) : null,
    });
    return account;
  }

  private history(account: Account): void {
    for (let issued = account.signedUp; issued > account.churned; issued -= CYCLE_DAYS) {
      const someDay = (): number =>
        this.dice.between(Math.max(account.churned + 1, issued - CYCLE_DAYS), issued);
      this.invoice(account, issued);
      if (this.dice.chance(35)) this.ticket(account, someDay());
      if (this.dice.chance(30)) this.surveyAnswer(account, someDay());
      if (this.dice.chance(4)) this.credit(account, someDay());
    }
  }

  private invoice(account: Account, issued: number): void {
    const { dice } = this;
    const id = `INV-${1000 + this.nextId("invoices")}`;
    const lines = [
      { kind: "subscription", quantity: 1, cents: account.plan.baseCents },
      { kind: "seats", quantity: account.seats, cents: account.plan.seatCents },
    ];
    if (dice.chance(30)) lines.push({ kind: "usage", quantity: dice.between(50, 900), cents: 7 });
    const totalCents = lines.reduce((sum, line) => sum + line.quantity * line.cents, 0);

    const due = issued - TERMS_DAYS;
    const paid = issued - (account.paysLate ? dice.between(8, 70) : dice.between(0, TERMS_DAYS));
    // The first invoice is always overdue, so that examples can name it.
    const isPaid = paid > 0 && id !== "INV-1001" && !dice.chance(account.paysLate ? 6 : 0);
    const isLate = isPaid ? paid < due : due > 0;
    const feeCents = isLate ? LATE_FEE_CENTS : 0;
    const unpaidStatus = isLate ? "overdue" : "open";
    this.add("invoices", {
      id,
      ...account.ids,
      status: isPaid ? "paid" : unpaidStatus,
      issued_on: this.day(issued),
      due_on: this.day(due),
      paid_on: isPaid ? this.day(paid) : null,
      total: usd(totalCents),
      late_fee: usd(feeCents),
    });

    for (const { kind, quantity, cents } of lines) {
      this.addNumbered("invoice_lines", { invoice_id: id, kind, quantity, unit_price: usd(cents) });
    }
    const attempt = (status: string, cents: number, daysAgo: number): void =>
      this.addNumbered("payments", {
        tenant_id: account.ids.tenant_id,
        invoice_id: id,
        method: account.method,
        status,
        amount: usd(cents),
        attempted_at: this.moment(daysAgo, dice.between(0, 1439)),
      });
    if (paid < issued && dice.chance(isLate ? 45 : 5)) attempt("failed", totalCents, issued);
    if (isPaid) attempt("succeeded", totalCents + feeCents, paid);
  }

  private ticket(account: Account, opened: number): void {
    const { dice } = this;
    const priority = dice.pick(["low", "normal", "normal", "normal", "high", "urgent"]);
    const minute = dice.between(420, 1140);
    const workMinutes = dice.between(20, priority === "urgent" ? 360 : 5_000);
    const isResolved = opened > 5 && !dice.chance(opened < 60 ? 35 : 0);
    const resolvedStatus = opened > 45 ? "closed" : "resolved";
    this.addNumbered("tickets", {
      ...account.ids,
      ...dice.pick(COMPLAINTS),
      priority,
      status: isResolved ? resolvedStatus : "open",
      opened_at: this.moment(opened, minute),
      resolved_at: isResolved ? this.moment(opened, minute + workMinutes) : null,
    });
  }

  private surveyAnswer(account: Account, answered: number): void {
    this.addNumbered("survey_answers", {
      ...account.ids,
      channel: this.dice.pick(["email", "in_app"]),
      score: account.churned ? this.dice.between(2, 8) : this.dice.between(6, 10),
      answered_on: this.day(answered),
    });
  }

  /** The database numbers credits, because agents add to them. */
  private credit(account: Account, granted: number): void {
    this.add("credits", {
      ...account.ids,
      request_id: `imported-${this.nextId("credits")}`,
      amount: usd(this.dice.between(2, 30) * 500),
      reason: this.dice.pick(CREDIT_REASONS),
      granted_at: this.moment(granted, 600),
    });
  }

  private add(table: string, row: Row): void {
    const rows = this.tables.get(table) ?? [];
    rows.push(row);
    this.tables.set(table, rows);
  }

  private addNumbered(table: string, row: Row): void {
    this.add(table, { id: this.nextId(table), ...row });
  }

  private nextId(table: string): number {
    return (this.tables.get(table)?.length ?? 0) + 1;
  }

  private day(daysAgo: number): string {
    return this.moment(daysAgo, 0).slice(0, 10);
  }

  private moment(daysAgo: number, minute: number): string {
    const time = new Date(this.midnightMs - daysAgo * DAY_MS + minute * 60_000);
    return `${time.toISOString().slice(0, 19).replace("T", " ")}+00:00`;
  }
}

function inTurn<T>(options: T[], turn: number): T {
  return present(options[turn % options.length], "an option in turn");
}

function usd(cents: number): string {
  return (cents / 100).toFixed(2);
}
