import { NO_HASH } from "../../../shared/audit/chain.ts";
import { assert } from "../../../shared/base/assert.ts";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export type Storage = Pick<DurableObjectStorage, "sql" | "transactionSync">;

/*
 * Each step takes the storage one version further. Never edit one that has been released.
 * Every index is one more billed write for each row, so there are none beside the primary keys.
 */
export const STEPS = [
  `
  -- The chain as far as the ledger has it. Its name is random, so a wiped object starts another.
  create table chain (name text not null, sequence integer not null, hash text not null);
  insert into chain values ('calls:' || lower(hex(randomblob(12))), 0, '${NO_HASH}');

  create table outbox (
    sequence integer primary key, hash text not null, event text not null, attachment text);

  -- Calls that are running, or so recent that their messages may come again.
  create table calls (id text primary key, keep_until integer, call text not null) without rowid;

  -- What older calls spent, by the minute.
  create table spending (
    account text, unit text, expires_at integer, amount integer not null,
    primary key (account, unit, expires_at)) without rowid;

  create table turned_away (
    principal text, outcome text, minute integer not null, calls integer not null,
    start text not null, primary key (principal, outcome)) without rowid;

  -- Questions and proposals that have been paid for.
  create table marks (key text primary key, value text not null, expires_at integer not null)
    without rowid;

  create table sketches (
    field text, id text, expires_at integer not null, buckets blob not null,
    primary key (field, id));
  create table answers (question text primary key, expires_at integer not null, answer text not null);

  create table purge (at integer not null);
  insert into purge values (0);
  `,
  `
  -- A row holds a call from its admission until its event is in the ledger, and then another call.
  -- While the call runs it has no sequence. A count of calls turned away has an event and no call.
  create table journal (
    row integer primary key, id text not null, sequence integer, ended_at integer,
    call text, hash text, event text, attachment text);
  insert into journal (id, sequence, ended_at, hash, event, attachment)
    select 'event ' || sequence, sequence, 0, hash, event, attachment from outbox;
  insert into journal (id, sequence, ended_at, call)
    select id, case when keep_until is not null then 0 end, keep_until - 120000, call from calls;

  -- What the calls whose events are in the ledger spent, as {expiry: {account: {unit: amount}}}.
  -- The last row also says how far the ledger has the chain.
  create table minutes (
    row integer primary key, sequence integer not null, hash text not null,
    expires_at integer not null, spent text not null);
  insert into spending
    select value ->> 'account', value ->> 'unit', value ->> 'expiresAt', value ->> 'amount'
    from calls, json_each(call, '$.charges')
    where keep_until is not null and value ->> 'unit' <> 'ratePerMinute'
    on conflict do update set amount = amount + excluded.amount;
  insert into minutes (sequence, hash, expires_at, spent)
    select sequence, hash, expires_at, json_object('' || expires_at, json_group_object(account, json(units)))
    from chain, (
      select expires_at, account, json_group_object(unit, amount) as units
      from spending group by expires_at, account)
    group by expires_at order by expires_at;
  insert into minutes (sequence, hash, expires_at, spent) select sequence, hash, 0, '{}' from chain;

  alter table chain drop column sequence;
  alter table chain drop column hash;
  drop table outbox;
  drop table calls;
  drop table spending;
  drop table purge;
  `,
  "alter table journal drop column hash",
];

export function migrate(storage: Storage): void {
  const { sql } = storage;
  storage.transactionSync(() => {
    sql.exec("create table if not exists versions (version integer primary key)");
    const version = numberFrom(sql, "select count(*) from versions");
    assert(version <= STEPS.length, "storage no newer than this Worker");
    for (const step of STEPS.slice(version)) {
      sql.exec(step);
      sql.exec("insert into versions default values");
    }
  });
}

export function numberFrom(sql: SqlStorage, query: string, ...values: SqlStorageValue[]): number {
  const [row] = [...sql.exec(query, ...values).raw()];
  return Number(row?.[0] ?? 0);
}

/** The end of the period in which `time` falls. */
export function endOf(periodMs: number, time: number): number {
  return (Math.floor(time / periodMs) + 1) * periodMs;
}
