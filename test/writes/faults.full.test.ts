import { afterAll, describe, expect, test, vi } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { events } from "../../shared/ledger/tables/events.ts";
import { type Proposal, proposals } from "../../shared/ledger/tables/proposals.ts";
import { seeded } from "../support/random.ts";
import { capability } from "./billing.ts";
import { ADMIN, agent, CONTEXT, type Desk, openDesk, person } from "./desk.ts";

/*
 * Agents, reviewers, rival writers and the cron handler run at once over a network that loses
 * requests and replies. The seed fixes what each of them wants; the scheduler orders it.
 */

const PROPOSALS = Number(process.env.AMBIT_FAULT_PROPOSALS ?? 40);
const SEED = Number(process.env.AMBIT_FAULT_SEED ?? 1);
const WAVE = 10;
/** The share of requests that are lost, or whose replies are. A commit is singled out. */
const LOSS = { commit: 0.3, other: 0.03 };

const SCHEMA = `
  create table accounts (id integer primary key, tenant_id varchar(9) not null, pool integer,
    balance bigint not null default 0, from_rivals bigint not null default 0, left_with bigint,
    version integer not null default 1);
  create table entries (request varchar(40) primary key, tenant_id varchar(9) not null, amount bigint);`;

const ON = "SOURCE main; TENANT KEY tenant_id; ARG amount NUMBER REQUIRED MIN 1 MAX 9000000000";
const ADD = `ON accounts; ${ON}; ALLOW READ id, balance; PATCH balance = balance + ARG amount
  CONFLICT GUARD version; ADVANCE VERSION version USING INTEGER INCREMENT`;
const ADD_ONE = `${ADD}; LOOKUP id BY id; PROPOSE ACTION add`;
const KINDS = {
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
  reviewers: string[];
  /** The proposals and approvals that were acknowledged. */
  told: Set<string>;
  approvedBy: Set<string>;
}

type Random = ReturnType<typeof seeded>;

describe.each(["postgres", "mysql"] as const)("%s under faults", async (engine) => {
  const desk = await openDesk(engine, SCHEMA);
  afterAll(desk.close);

  test(`${PROPOSALS} proposals agree with the model`, {
    timeout: 120_000 + PROPOSALS * 2000,
  }, async () => {
    vi.spyOn(console, "warn").mockReturnValue();
    vi.spyOn(console, "error").mockReturnValue();
    const contract = Object.entries(KINDS).map(([name, clauses]) => capability(name, clauses));
    desk.env.AMBIT_AUTO_APPLY = await desk.activate(CONTEXT + contract.join(""));

    const wishes: Wish[] = [];
    const losses = loseMessages(desk, seeded(SEED));
    for (let wave = 0; (await desk.ledger.$count(proposals).catch(() => 0)) < PROPOSALS; wave++) {
      desk.env.AMBIT_RECEIPTS = wave % 4 === 3 ? "ledger" : "auto";
      wishes.push(...(await runWave(desk, wave)));
      desk.wait(61);
    }

    desk.reconnect();
    await desk.endAbandoned();
    for (let run = 0; run < 5; run++) {
      desk.wait(3601);
      await desk.cron();
    }
    const stored = await desk.ledger.select().from(proposals);
    expect(await violations(desk, wishes, stored)).toEqual([]);

    const states: Record<string, number> = {};
    for (const { state } of stored) states[state] = (states[state] ?? 0) + 1;
    console.log(engine, JSON.stringify({ proposals: stored.length, lost: losses, states }));
    expect(states.applied).toBeGreaterThan(PROPOSALS / 10);
    expect(Math.min(states.conflict ?? 0, losses.requests, losses.replies)).toBeGreaterThan(0);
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

async function runWave(desk: Desk, wave: number) {
  const { below, chance, pick } = seeded(SEED * 1_000_003 + wave * 7919);
  const first = wave * 100;
  const contested = [first, first + 1, first + 2];
  const wishes = Array.from({ length: WAVE }, (_, n): Wish => {
    const kind = pick<Wish["kind"]>([
      "plain",
      "plain",
      "quorum",
      "policy",
      "policy",
      "set",
      "insert",
    ]);
    const isAlone = kind === "insert" || (kind !== "set" && chance(0.4));
    return {
      kind,
      isAlone,
      account: isAlone ? first + 10 + n : pick(contested),
      amount: (1 + below(900_000)) * 10_000 + ((wave * WAVE + n) % 10_000),
      reviewers: pick([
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
  const ids = [...contested, ...wishes.map((_, n) => first + 10 + n)];
  await desk.sql(`update accounts set pool = null where pool = 1;
    insert into accounts (id, tenant_id, pool) values
    ${ids.map((id) => `(${id}, 'acme', ${id < first + 2 ? 1 : "null"})`)}, (${first + 99}, 'globex', 1)`);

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
  return wishes;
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
  const { kind, account: id, amount } = wish;
  const args = kind === "set" || kind === "insert" ? { amount } : { id, amount };
  const key = chance(0.5) ? `key ${amount}` : undefined;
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

/** The model: a row holds the amounts of its applied proposals and its rivals', and nothing else. */
async function violations(desk: Desk, wishes: Wish[], stored: Proposal[]) {
  const found: string[] = [];
  const expectThat = (holds: unknown, rule: string) => holds || found.push(rule);
  const amountOf = ({ change: { rows } }: Proposal) =>
    Number(
      rows[0]?.after?.amount ?? Number(rows[0]?.after?.balance) - Number(rows[0]?.before?.balance),
    );
  const receipts = new Set((await desk.sql(`select proposal_id from ${desk.receipts}`)).flat());
  const entries = await desk.sql("select request, tenant_id, amount from entries");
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
      isFlagged || !["approved", "applying", "unknown", "failed"].includes(state),
      `${id}: left ${state}`,
    );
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
    expectThat(
      own.filter(({ state }) => state === "applied").length <= 1,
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

  const accounts = await desk.sql(
    "select id, balance - from_rivals, balance - left_with from accounts",
  );
  for (const [id, held, gainedAbroad] of accounts) {
    const own = stored.filter(({ change }) => change.rows.some(({ key }) => key.id === Number(id)));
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
