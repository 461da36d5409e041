import { eventText } from "../../../shared/audit/chain.ts";
import type { AuditEvent } from "../../../shared/audit/event.ts";
import type { Outcome } from "../../../shared/base/errors.ts";
import { Accounts, type Charge } from "./accounts.ts";
import { InFlight, type Statement, statementOf } from "./in-flight.ts";
import type { CallStart, Grant, Reservation } from "./messages.ts";
import { type Link, Spending } from "./spending.ts";
import { DAY_MS, MINUTE_MS } from "./storage.ts";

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
  /** Its statement, if that may be running yet. */
  statement?: Statement;
}

interface Entry {
  event: AuditEvent;
  attachment?: string;
  /** The call that the event ends. Its charges take the place of any that it held. */
  call?: ClosedCall;
}

type UnsentEvent = { sequence: number; event: string; attachment: string | null };

/** As `LOAD` selects it. A running call has no sequence. */
type StoredRow = [
  row: number,
  id: string,
  sequence: number | null,
  keepUntil: number,
  call: string | null,
];

const LOAD = `
  select row, id, sequence, ended_at + ${KEEP_CLOSED_MS},
    case when sequence <= ?1 and ended_at + ${KEEP_CLOSED_MS} <= ?2 then null else call end
  from journal order by sequence`;

/**
 * Recent calls, each in one row with its charges and its event. The row is written when the call is
 * admitted and again when it ends. Deleting is billed as writing is, so a later call takes it over.
 */
export class Journal {
  readonly accounts: Accounts;
  readonly inFlight = new InFlight();
  readonly running = new Map<string, OpenCall>();
  private readonly spending: Spending;
  /** The row of each call that is running or lately ended. */
  private readonly rows = new Map<string, number>();
  /** In the order of their events, of which the last are the unsent ones. */
  private readonly ended: { id: string; row: number; keepUntil: number }[] = [];
  /** The row that was used last is taken first, so that rows which are not needed grow old. */
  private readonly freeRows: number[] = [];
  private lastRow = 0;
  private lastSequence: number;

  constructor(
    private readonly sql: SqlStorage,
    now: number,
  ) {
    this.spending = new Spending(sql);
    this.accounts = new Accounts(this.spending.byAccount(now));
    this.lastSequence = this.confirmed.sequence;
    for (const row of sql.exec(LOAD, this.confirmed.sequence, now).raw<StoredRow>()) this.load(row);
  }

  /** How far the ledger has the chain. */
  get confirmed(): Link {
    return this.spending.confirmed;
  }

  get unsentCount(): number {
    return this.lastSequence - this.confirmed.sequence;
  }

  find(id: string): OpenCall | ClosedCall | undefined {
    const row = this.rows.get(id);
    return this.running.get(id) ?? (row === undefined ? undefined : this.callsIn([row])[0]);
  }

  open(call: OpenCall): void {
    const { id } = call.start;
    this.sql.exec(
      "replace into journal (row, id, call) values (?, ?, ?)",
      ...[this.rowFor(id), id, JSON.stringify(call)],
    );
    this.running.set(id, call);
    this.inFlight.set(id, statementOf(call));
    this.accounts.add(call.charges);
  }

  /** Gives an event its place in the chain. */
  append({ event, attachment, call }: Entry, now: number): void {
    const { id } = event;
    const row = this.rowFor(id);
    this.sql.exec(
      "replace into journal values (?, ?, ?, ?, ?, ?, ?)",
      ...[row, id, this.lastSequence + 1, now, call ? JSON.stringify(call) : null],
      ...[eventText(event), attachment ?? null],
    );
    this.lastSequence++;
    this.ended.push({ id, row, keepUntil: now + KEEP_CLOSED_MS });
    this.accounts.giveBack(this.running.get(id)?.charges ?? []);
    this.accounts.add(call?.charges ?? []);
    this.inFlight.set(id, call?.statement);
    this.running.delete(id);
  }

  /** What running calls hold of the same account and unit. */
  held({ account, unit }: Charge): number {
    return [...this.running.values()]
      .flatMap((call) => call.charges)
      .filter((charge) => charge.account === account && charge.unit === unit)
      .reduce((sum, charge) => sum + charge.amount, 0);
  }

  /** The oldest events that the ledger has not confirmed. */
  unsent(most: number): UnsentEvent[] {
    return this.select("sequence, event, attachment", this.unsentRows(most));
  }

  /** The ledger has the chain up to this link, so those calls' charges move to their minute's row. */
  confirm(link: Link, now: number): void {
    const count = link.sequence - this.confirmed.sequence;
    if (count <= 0) return;
    const charges = this.callsIn(this.unsentRows(count)).flatMap((call) => call.charges);
    const ofTheDay = charges.filter((charge) => !isRate(charge));
    this.spending.add(ofTheDay, link, now);
  }

  /** Frees the rows of calls that are in the ledger, and too old for their messages to come again. */
  forgetOld(now: number): void {
    const sent = this.ended.length - this.unsentCount;
    const kept = this.ended.findIndex(({ keepUntil }, index) => index >= sent || keepUntil > now);
    for (const { id, row } of this.ended.splice(0, kept < 0 ? sent : kept)) {
      this.rows.delete(id);
      this.freeRows.push(row);
    }
  }

  /** Deletes expired spending, and the rows that no call has needed for a day. */
  purge(now: number): void {
    const unneeded = "delete from journal where sequence <= ? and ended_at <= ?";
    this.sql.exec(unneeded, this.confirmed.sequence, now - DAY_MS);
    this.spending.purge(now);
    this.accounts.forgetEmpty(now);
  }

  private load([row, id, sequence, keepUntil, text]: StoredRow): void {
    const isConfirmed = sequence !== null && sequence <= this.confirmed.sequence;
    this.lastRow = Math.max(this.lastRow, row);
    this.rows.set(id, row);
    if (sequence !== null) this.ended.push({ id, row, keepUntil });
    if (sequence !== null && !isConfirmed) this.lastSequence = sequence;
    if (text === null) return;

    const call: OpenCall | ClosedCall = JSON.parse(text);
    if (call.state === "open") this.running.set(id, call);
    this.inFlight.set(id, call.state === "open" ? statementOf(call) : call.statement);
    this.accounts.add(isConfirmed ? call.charges.filter(isRate) : call.charges);
  }

  private rowFor(id: string): number {
    const row = this.rows.get(id) ?? this.freeRows.pop() ?? ++this.lastRow;
    this.rows.set(id, row);
    return row;
  }

  private unsentRows(most: number): number[] {
    const first = this.ended.length - this.unsentCount;
    return this.ended.slice(first, first + most).map(({ row }) => row);
  }

  private callsIn(rows: number[]): ClosedCall[] {
    const stored = this.select<{ call: string | null }>("call", rows);
    return stored.flatMap(({ call }) => (call === null ? [] : JSON.parse(call)));
  }

  /** In the order given, since SQLite never reorders a cross join. */
  private select<T extends Record<string, SqlStorageValue>>(columns: string, rows: number[]): T[] {
    const query = `select ${columns} from json_each(?) cross join journal on row = value`;
    return this.sql.exec<T>(query, JSON.stringify(rows)).toArray();
  }
}

/** A charge for the rate is over before its call's row is free, so it never has to move. */
function isRate({ unit }: Charge): boolean {
  return unit === "ratePerMinute";
}
