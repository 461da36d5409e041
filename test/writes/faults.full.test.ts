import { afterAll, describe, expect, test, vi } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { events } from "../../shared/ledger/tables/events.ts";
import { type Proposal, proposals } from "../../shared/ledger/tables/proposals.ts";
import { CONTEXT } from "../support/context.ts";
import { ENGINES } from "../support/databases.ts";
import { seeded } from "../support/random.ts";
import { capability } from "./billing.ts";
import { ADMIN, agent, type Desk, openDesk, person } from "./desk.ts";
import { faultyApi, KEY_KEPT_HOURS } from "./faulty-api.ts";

/*
 * Agents, reviewers, rival writers and the cron handler run at once over a network that loses
 * requests and replies. The seed fixes what each of them wants; the scheduler orders it.
 * Triggers meddle with some changes, and cascades come and go between proposal and approval.
 * Some proposals are requests to an API, which loses messages too.
 */

const PROPOSALS = Number(process.env.AMBIT_FAULT_PROPOSALS ?? 50);
const SEED = Number(process.env.AMBIT_FAULT_SEED ?? 1);
const WAVE = { changes: 10, actions: 4 };
/** The share of requests that are lost, or whose replies are. A commit is singled out. */
const LOSS = { commit: 0.3, other: 0.03 };

const SCHEMA = `
  create table accounts (id integer primary key, tenant_id varchar(9) not null, pool integer,
    balance bigint not null default 0, from_rivals bigint not null default 0, left_with bigint,
    trap integer not null default 0, stamps integer not null default 0,
    version integer not null default 1);
  create table folders (id integer primary key, tenant_id varchar(9) not null, amount bigint unique,
    version integer not null default 1);
  create table files (id integer primary key, folder bigint);
  create table entries (request varchar(40) primary key, tenant_id varchar(9) not null, amount bigint);`;

/** A trigger alters the amount of an entry that divides by this. */
const TRAPPED_ENTRY = 5;

/** An account's `trap` makes a trigger alter the balance, keep it, or move the row. */
function triggers(engine: "postgres" | "mysql") {
  const set = engine === "mysql" ? "set" : "";
  const bodies = {
    "update on accounts": `${set} new.stamps = old.stamps + 1;
      if new.trap = 1 then ${set} new.balance = new.balance + 1; end if;
      if new.trap = 2 then ${set} new.balance = old.balance; end if;
      if new.trap = 3 then ${set} new.tenant_id = 'globex'; end if;`,
    "insert on entries": `if new.amount % ${TRAPPED_ENTRY} = 0 then ${set} new.amount = 1; end if;`,
  };
  const statements = Object.entries(bodies).map(([event, body], n) =>
    engine === "mysql"
      ? `create trigger meddle${n} before ${event} for each row begin ${body} end`
      : `create function meddle${n}() returns trigger language plpgsql as $$ begin ${body} return new; end $$;
        create trigger meddle before ${event} for each row execute function meddle${n}()`,
  );
  return statements.join(";");
}

const ON = "SOURCE main; TENANT KEY tenant_id; ARG amount NUMBER REQUIRED MIN 1 MAX 9000000000";
const ADD = `ON accounts; ${ON}; ALLOW READ id, balance; PATCH balance = balance + ARG amount
  CONFLICT GUARD version; ADVANCE VERSION version USING INTEGER INCREMENT`;
const ADD_ONE = `${ADD}; LOOKUP id BY id; PROPOSE ACTION add`;
const FOLDER = `ON folders; ${ON}; ALLOW READ id, amount; LOOKUP id BY id; CONFLICT GUARD version`;
const CALL = `ON accounts; ${ON}; ALLOW READ id; LOOKUP id BY id; PROPOSE ACTION pay CALL
  CONFLICT GUARD version; REQUIRE 2 APPROVALS; WRITEBACK APP HANDLER EXECUTOR api
  REQUEST POST '/payments'; RETURN number FROM 'number'
  BODY '{"proposal": {"trusted": "proposal_id"}, "account": {"field": "id"}, "amount": {"arg": "amount"}}'`;
const KINDS = {
  once: CALL,
  keyed: `${CALL}; IDEMPOTENT FOR ${KEY_KEPT_HOURS} HOURS`,
  recode: `${FOLDER}; PROPOSE ACTION recode; PATCH amount = ARG amount`,
  drop: `${FOLDER}; PROPOSE ACTION drop DELETE`,
  plain: ADD_ONE,
  quorum: `${ADD_ONE}; REQUIRE 2 APPROVALS`,
  policy: `${ADD_ONE}; AUTO APPROVE WHEN balance <= 9000000000; LIMIT 1 PER OBJECT DAY; ALLOW SUPERVISED WORKER APPLY`,
  set: `${ADD}; PROPOSE ACTION add UPDATE SET; SELECT WHERE pool = 1; MAX ROWS 9; MAX TOTAL balance ABSOLUTE DELTA 90000000000`,
  insert: `ON entries; PRIMARY KEY request; ${ON}; ALLOW READ request, amount; PROPOSE ACTION add INSERT
    PATCH amount = ARG amount; DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID`,
};

/** What one agent wants. Its amount is its own, so the rows show whose changes they hold. */
interface Wish {
  kind: keyof typeof KINDS;
  account: number;
  amount: number;
  /** No one else touches its row. */
  isAlone: boolean;
  /** What a trigger does to its change, or 0. The API refuses an action that has one. */
  trap: number;
  key: string | undefined;
  reviewers: string[];
  /** The proposals and approvals that were acknowledged. */
  told: Set<string>;
  approvedBy: Set<string>;
}

type Api = ReturnType<typeof faultyApi>;
type Random = ReturnType<typeof seeded>;

describe.each(ENGINES)("%s under faults", async (engine) => {
  const desk = await openDesk(engine, SCHEMA + triggers(engine));
  afterAll(desk.close);

  test(`${PROPOSALS} proposals agree with the model`, {
    timeout: 120_000 + PROPOSALS * 2000,
  }, async () => {
    vi.spyOn(console, "warn").mockReturnValue();
    vi.spyOn(console, "error").mockReturnValue();
    const contract = Object.entries(KINDS).map(([name, clauses]) => capability(name, clauses));
    desk.env.AMBIT_AUTO_APPLY = await desk.activate(CONTEXT + contract.join(""));

    const api = faultyApi(desk, seeded(SEED));
    desk.env.AMBIT_HANDLER_API = api;

    const wishes: Wish[] = [];
    const losses = loseMessages(desk, seeded(SEED));
    for (let wave = 0; (await desk.ledger.$count(proposals).catch(() => 0)) < PROPOSALS; wave++) {
      desk.env.AMBIT_RECEIPTS = wave % 4 === 3 ? "ledger" : "auto";
      wishes.push(...(await runWave(desk, api, wave)));
      desk.wait(61);
    }

    desk.reconnect();
    api.isFaulty = false;
    await desk.endAbandoned();
    for (let run = 0; run < 5; run++) {
      desk.wait(3601);
      await desk.cron();
    }
    const stored = await desk.ledger.select().from(proposals);
    expect([...(await violations(desk, wishes, stored)), ...apiViolations(api, stored)]).toEqual(
      [],
    );

    const count = (...states: string[]) =>
      stored.filter(({ state }) => states.includes(state)).length;
    const actions = stored.filter(({ operation }) => operation === "call");
    const flagged = actions.filter(({ state }) => state === "unknown");
    // The columns of the table in docs/writes.md.
    console.log(engine, {
      Proposals: stored.length,
      "Lost requests": losses.requests,
      "Lost replies": losses.replies,
      Applied: count("applied"),
      Conflict: count("conflict"),
      Failed: count("failed"),
      "Pending or canceled": count("pending", "canceled"),
      "Flagged to reconcile": count("unknown"),
      "Actions among them": actions.length,
      "Requests to the API": api.sent.length,
      "Carried out by it": api.done.length,
    });
    expect(count("applied")).toBeGreaterThan(PROPOSALS / 10);
    expect(
      Math.min(count("failed"), count("conflict"), losses.requests, losses.replies),
    ).toBeGreaterThan(0);
    expect(new Set(flagged.map(({ capability }) => capability)).size).toBe(2);
    expect(api.done.length).toBeGreaterThan(0);
  });
});

function loseMessages(desk: Desk, { chance }: Random) {
  const losses = { requests: 0, replies: 0 };
  desk.traffic.intercept = async ({ database, statements }, run) => {
    const text = statements.join("\n");
    const isCommit = desk.engine === "mysql" ? text === "commit" : /(update|insert) /.test(text);
    if (!chance(database === "write" && isCommit ? LOSS.commit : LOSS.other)) return run();
    const isDelivered = chance(0.5);
    losses[isDelivered ? "replies" : "requests"]++;
    if (isDelivered) await run();
    if (database === "write" && /^(begin|commit|rollback)$/.test(text)) await desk.endAbandoned();
    throw new Error("lost");
  };
  return losses;
}

async function runWave(desk: Desk, api: Api, wave: number) {
  const { below, chance, pick } = seeded(SEED * 1_000_003 + wave * 7919);
  const first = wave * 100;
  const contested = [first, first + 1, first + 2];
  const length = WAVE.changes + WAVE.actions;
  const wishes = Array.from({ length }, (_, n): Wish => {
    const isAction = n >= WAVE.changes;
    const kind = isAction
      ? n % 2
        ? "once"
        : "keyed"
      : pick<Wish["kind"]>([
          "plain",
          "plain",
          "quorum",
          "policy",
          "policy",
          "set",
          "insert",
          pick(["recode", "drop"]),
        ]);
    const isFolder = kind === "recode" || kind === "drop";
    const isAlone = kind === "insert" || isFolder || isAction || (kind !== "set" && chance(0.5));
    const amount = (1 + below(900_000)) * 10_000 + ((wave * length + n) % 10_000);
    const accountTrap = isAlone && !isFolder && chance(isAction ? 0.1 : 0.4) ? 1 + below(3) : 0;
    if (isAction && accountTrap) api.refuses.add(amount);
    const isMuted = isAction && wave % 2 === 0 && n < WAVE.changes + 2;
    if (isMuted) api.mutes.add(amount);
    return {
      kind,
      isAlone,
      account: isAlone ? first + 10 + n : pick(contested),
      amount,
      trap: kind === "insert" ? Number(amount % TRAPPED_ENTRY === 0) : accountTrap,
      key: isFolder || chance(0.5) ? `key ${amount}` : undefined,
      reviewers: isMuted
        ? ["ann", "bo", "cy"]
        : pick([
            ["ann", "bo", "cy"],
            ["ann", "bo", "cy"],
            ["ann", "ann", "bo"],
            ["ann", "ann"],
            [],
          ]),
      told: new Set(),
      approvedBy: new Set(),
    };
  });
  const own = wishes.map(({ trap }, n) => `(${first + 10 + n}, 'acme', null, ${trap})`);
  await desk.sql(`update accounts set pool = null where pool = 1;
    insert into accounts (id, tenant_id, pool, trap) values ${own},
    ${contested.map((id) => `(${id}, 'acme', ${id < first + 2 ? 1 : "null"}, 0)`)}, (${first + 99}, 'globex', 1, 0)`);
  for (const { kind, account: id, amount, key } of wishes) {
    if (kind !== "recode" && kind !== "drop") continue;
    await desk.sql(`insert into folders (id, tenant_id, amount) values (${id}, 'acme', -${id});
      insert into files values (${id}, -${id})`);
    await attempt(() => desk.propose(`b.${kind}`, { id, amount }, agent(), key));
  }
  if (wave % 2 === 0) await addCascade(desk);

  let isBusy = true;
  const background = async (work: () => Promise<unknown>, pauseMs: number) => {
    while (isBusy) {
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
      await work().catch(() => {});
    }
  };
  const rival = () => {
    const deposit = "balance = balance + 7, from_rivals = from_rivals + 7";
    const change = pick([
      ...Array(4).fill(`${deposit}, version = version + 1`),
      ...Array(4).fill(deposit),
      "left_with = balance, tenant_id = 'globex'",
    ]);
    return desk.sql(
      `update accounts set ${change} where id = ${pick(contested)} and tenant_id = 'acme'`,
    );
  };
  const others = [background(rival, 400), background(desk.cron, 300)];
  await Promise.all(wishes.map((wish) => pursue(desk, wish, seeded(wish.amount))));
  isBusy = false;
  await Promise.all(others);
  if (wave % 2 === 0) {
    await desk.endAbandoned();
    await desk.sql("alter table files drop constraint cascades");
  }
  return wishes;
}

/** The files of folders that were changed while there was no key point nowhere, and are let be. */
async function addCascade(desk: Desk) {
  const add = `alter table files add constraint cascades foreign key (folder)
    references folders (amount) on update cascade on delete cascade`;
  await desk.endAbandoned();
  await desk.sql(
    desk.engine === "mysql"
      ? `set foreign_key_checks = 0; ${add}; set foreign_key_checks = 1`
      : `${add} not valid`,
  );
}

async function pursue(desk: Desk, wish: Wish, { below, chance }: Random) {
  /** Calls across the gap between the Workers, or from a browser, and tries again if unheard. */
  async function call<T>(send: () => Promise<T>) {
    for (let tries = 0; tries < 5; tries++) {
      const fate = below(10);
      const outcome = fate < 1 ? undefined : await attempt(send);
      if (outcome?.ok && fate >= 2) return outcome.value;
    }
  }
  const { kind, account: id, amount, key } = wish;
  const args = kind === "set" || kind === "insert" ? { amount } : { id, amount };
  const submit = () => call(() => desk.propose(`b.${kind}`, args, agent(), key));
  const answers = (await Promise.all([submit(), submit()])).filter(
    (answer) => answer !== undefined,
  );
  for (const { proposal_id } of answers) wish.told.add(proposal_id);
  const [proposal] = answers;
  if (!proposal) return;

  const input = { id: proposal.proposal_id };
  const approvals = wish.reviewers.map(async (name) => {
    const view = await call(() => desk.approve(proposal, person(name)));
    if (view && view.state !== "conflict") wish.approvedBy.add(`${input.id} ${name}`);
  });
  await Promise.all([
    ...approvals,
    attempt(() => desk.approve(proposal, person("outsider", ["lead"], "globex"))),
    attempt(() => desk.approve(proposal, person("agent"))),
    Promise.any(approvals.concat(Promise.resolve())).then(() =>
      attempt(() => desk.as(person("ann"), "applyProposal", input)),
    ),
    chance(0.1) && attempt(() => desk.as(ADMIN, "cancelProposal", input)),
  ]);
  await Promise.all([1, 2].map(() => attempt(() => desk.as(person("bo"), "applyProposal", input))));
}

/** Only approved requests leave, each is carried out at most once, and a state tells the truth or is flagged. */
function apiViolations(api: Api, stored: Proposal[]) {
  const found: string[] = [];
  const expectThat = (holds: unknown, rule: string) => holds || found.push(rule);
  for (const { proposal: id, body, at } of api.sent) {
    const { steps = [], change } = stored.find((proposal) => proposal.id === id) ?? {};
    const approvals = steps.filter((step) => step.action === "approved" && step.at <= at);
    expectThat(approvals.length === 2 && change?.request?.body === body, `${id}: sent unapproved`);
  }
  for (const { id, state, dueAt, receipt, operation } of stored) {
    if (operation !== "call") continue;
    const numbers = api.done.flatMap(({ proposal }, index) => (proposal === id ? index + 1 : []));
    expectThat(numbers.length <= 1, `${id}: carried out twice`);
    if (state === "unknown" && dueAt === null) continue;
    expectThat(state === "applied" || numbers.length === 0, `${id}: carried out, yet ${state}`);
    const result = receipt?.result?.number;
    expectThat(state !== "applied" || (result && result === numbers[0]), `${id}: untrue result`);
  }
  const amounts = api.done.map(({ amount }) => amount);
  expectThat(new Set(amounts).size === amounts.length, "one wish was carried out twice");
  return found;
}

/** The model: a row holds the amounts of its applied proposals and its rivals', and nothing else. */
async function violations(desk: Desk, wishes: Wish[], stored: Proposal[]) {
  const found: string[] = [];
  const expectThat = (holds: unknown, rule: string) => holds || found.push(rule);
  const amountOf = ({ change: { rows, remarks } }: Proposal) =>
    Number(
      remarks.amount ??
        rows[0]?.after?.amount ??
        Number(rows[0]?.after?.balance) - Number(rows[0]?.before?.balance),
    );
  const receipts = new Set((await desk.sql(`select proposal_id from ${desk.receipts}`)).flat());
  const entries = await desk.sql("select request, tenant_id, amount from entries");
  const folders = await desk.sql("select id, amount, version from folders");
  const trail = await desk.ledger.select({ subject: events.subject }).from(events);

  for (const proposal of stored) {
    const { id, state, proof, steps, terms, dueAt } = proposal;
    const wish = wishes.find(({ amount }) => amount === amountOf(proposal));
    const approvers = steps.filter(({ action }) => action === "approved").map(({ by }) => by?.id);
    const byPolicy =
      wish?.kind === "policy" && steps.some(({ action }) => action === "policy_approved");
    const isApproved = byPolicy || new Set(approvers).size >= terms.quorum;
    const isFlagged = state === "unknown" && proof === "ledger" && dueAt === null;

    expectThat(
      approvers.every((name) => wish?.reviewers.includes(String(name))),
      `${id}: a stranger approved`,
    );
    expectThat(isApproved || proposal.attempts === 0, `${id}: attempted without its approvals`);
    expectThat(
      isFlagged || !["approved", "applying", "unknown"].includes(state),
      `${id}: left ${state}`,
    );
    const isFolder = terms.table === "folders";
    expectThat(state !== "failed" || wish?.trap || isFolder, `${id}: failed for no cause`);
    expectThat(state !== "applied" || !wish?.trap, `${id}: applied, though a trigger altered it`);
    if (wish && isFolder && !isFlagged) {
      const changed = wish.kind === "drop" ? "" : `${wish.account},${wish.amount},2`;
      const expected = state === "applied" ? changed : `${wish.account},-${wish.account},1`;
      const held = folders.filter(([folder]) => Number(folder) === wish.account);
      expectThat(String(held) === expected, `${id}: wrong folder`);
    }
    expectThat(
      receipts.has(id) === (state === "applied" && proof === "source"),
      `${id}: untrue receipt`,
    );
    expectThat(!(wish?.isAlone && state === "conflict"), `${id}: lost to a conflict with no rival`);
    expectThat(
      trail.filter(({ subject }) => subject === id).length === steps.length,
      `${id}: a move without its event`,
    );
    if (wish?.kind === "insert" && !isFlagged) {
      const expected = state === "applied" ? `${id},acme,${wish.amount}` : "";
      expectThat(
        String(entries.filter(([request]) => request === id)) === expected,
        `${id}: wrong entries`,
      );
    }
  }

  for (const wish of wishes) {
    const own = stored.filter((proposal) => amountOf(proposal) === wish.amount);
    const approved = own.flatMap(({ id, steps }) => steps.map(({ by }) => `${id} ${by?.id}`));
    // Without a key, a call is a new wish once a rival has changed what the first one stored.
    const mayBeNew = !wish.key && !wish.isAlone;
    expectThat(
      mayBeNew || own.filter(({ state }) => state === "applied").length <= 1,
      `${wish.amount}: applied twice`,
    );
    for (const id of wish.told)
      expectThat(
        own.some((each) => each.id === id),
        `${id}: lost`,
      );
    for (const each of wish.approvedBy)
      expectThat(approved.includes(each), `${each}: approval lost`);
  }

  const files = await desk.one("select count(*) from files where folder = -id");
  const filed = wishes.filter(({ kind }) => kind === "recode" || kind === "drop");
  expectThat(Number(files) === filed.length, "a cascade reached a file");
  const touched = await desk.sql(`select id from accounts
    where trap > 0 and (tenant_id <> 'acme' or balance <> 0 or stamps <> 0 or version <> 1)`);
  expectThat(touched.length === 0, `accounts ${touched}: a trigger's change was kept`);

  const accounts = await desk.sql(
    "select id, balance - from_rivals, balance - left_with from accounts",
  );
  for (const [id, held, gainedAbroad] of accounts) {
    const own = stored.filter(
      ({ terms, change, operation }) =>
        operation !== "call" &&
        terms.table === "accounts" &&
        change.rows.some(({ key }) => key.id === Number(id)),
    );
    let possible = [0];
    for (const proposal of own) {
      const added = possible.map((sum) => sum + amountOf(proposal));
      if (proposal.state === "applied") possible = added;
      if (proposal.state === "unknown") possible.push(...added);
    }
    expectThat(possible.includes(Number(held)), `account ${id}: holds ${held}, not ${possible}`);
    expectThat(
      !Number(gainedAbroad) && !(Number(id) % 100 === 99 && own.length),
      `account ${id}: changed outside the tenant`,
    );
    const byPolicy = own.filter(({ steps }) =>
      steps.some(({ action }) => action === "policy_approved"),
    );
    const days = byPolicy.map(({ steps }) => steps[1]?.at.slice(0, 10));
    expectThat(new Set(days).size === days.length, `account ${id}: past its daily limit`);
  }
  return found;
}
