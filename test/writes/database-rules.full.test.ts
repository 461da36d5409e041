import { eq } from "drizzle-orm";
import pg from "pg";
import { afterAll, describe, expect, test, vi } from "vitest";
import { seedPerson } from "../../shared/ledger/people.ts";
import { proposals } from "../../shared/ledger/tables/proposals.ts";
import { findPerson } from "../../workers/approval/people/people.ts";
import { CONTEXT } from "../support/context.ts";
import { capability } from "./billing.ts";
import { ADMIN, agent, codeOf, openDesk, person } from "./desk.ts";

const NOTES = `ON notes; SOURCE main; TENANT KEY tenant_id; PRINCIPAL SCOPE KEY author; ALLOW READ id, body`;
const EDIT = `${NOTES}; LOOKUP id BY id; ARG body STRING; PROPOSE ACTION edit; PATCH body = ARG body
  CONFLICT GUARD stamp; ADVANCE VERSION stamp USING DATABASE GENERATED`;
const CAPABILITIES = [
  capability("note", `${NOTES}; LOOKUP id BY id`),
  capability("edit", `${EDIT}; REVERSIBLE`),
  capability("staged", `${EDIT}; APPLY ROLE operator`),
  capability("reply", `${EDIT}; ARG to NUMBER REQUIRED; DEPENDS ON b.note BY ARG to`),
  capability(
    "add",
    `${NOTES}; PROPOSE ACTION add INSERT; PATCH body = 'added'
    DEDUP KEY tenant_id = TRUSTED TENANT, request = PROPOSAL ID`,
  ),
].join("");

describe("Postgres with row security and triggers", async () => {
  const desk = await openDesk(
    "postgres",
    `create table notes (id serial primary key, tenant_id text not null, author text not null,
      request uuid, body text check (body <> 'banned'), stamp timestamptz not null default now());
    alter table notes enable row level security;
    create policy own on notes using (tenant_id = current_setting('app.tenant', true));
    create function touch() returns trigger language plpgsql as $$ begin
      if new.body = 'skipped' then return null; end if;
      if new.body = 'gated' then perform pg_advisory_xact_lock(1); end if;
      new.stamp = clock_timestamp(); return new; end $$;
    create trigger touch before update on notes for each row execute function touch()`,
  );
  afterAll(desk.close);
  const context = CONTEXT.replace("END", "ROW SECURITY SETTING 'app.tenant' FROM tenant_id\nEND");
  await desk.activate(context + CAPABILITIES);

  const note = async () =>
    Number(
      await desk.one(
        "insert into notes (tenant_id, author, body) values ('acme', 'agent', 'old') returning id",
      ),
    );
  const bodyOf = async (id: number) =>
    String(await desk.one(`select body from notes where id = ${id}`));

  test("a version that the database makes is in the receipt, and guards the revert", async () => {
    const [kept, touched] = [await note(), await note()];
    const first = await desk.commit("b.edit", { id: kept, body: "new" });
    const second = await desk.commit("b.edit", { id: touched, body: "new" });
    await desk.sql(`update notes set body = body where id = ${touched}`);
    await desk.approve(await desk.revert(first));
    expect([await bodyOf(kept), await codeOf(desk.revert(second))]).toEqual(["old", "CONFLICT"]);
  });

  test("a principal scope limits an update, and marks an insert", async () => {
    const edit = desk.propose("b.edit", { id: await note(), body: "new" }, agent("acme", "other"));
    expect(await codeOf(edit)).toBe("NOT_FOUND");
    const { proposal_id } = await desk.approve(
      await desk.propose("b.add", {}, agent("acme", "other")),
    );
    expect(
      await desk.one(
        "select author, replace(request::text, '-', '') from notes where body = 'added'",
      ),
    ).toEqual(["other", proposal_id.replace("pr_", "00000000")]);
  });

  test.each([
    ["skipped", "failed"],
    ["banned", "failed"],
  ])("an update that the database has %s ends in %s, with no receipt", async (body, state) => {
    const id = await note();
    const view = await desk.commit("b.edit", { id, body });
    expect([view.state, await bodyOf(id)]).toEqual([state, "old"]);
    expect(view.reason).not.toContain(body);
    expect(
      await desk.sql(`select from ambit.receipts where proposal_id = '${view.proposal_id}'`),
    ).toEqual([]);
  });

  test("while a slow commit runs, its dependency is locked and more approvals add nothing", async () => {
    const [id, to] = [await note(), await note()];
    const proposal = await desk.propose("b.reply", { id, to, body: "gated" });
    const gate = new pg.Client(String(desk.targets.read));
    await gate.connect();
    await gate.query("select pg_advisory_lock(1)");
    const approvals = Array.from({ length: 20 }, () => desk.approve(proposal));
    const waiting = `select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
    await vi.waitFor(async () => expect(await desk.one(waiting)).toEqual(["1"]), 60_000);
    const free = await desk.sql(`select id from notes where id = ${to} for update skip locked`);
    await gate.end();
    await Promise.all(approvals);

    expect([free, await bodyOf(id)]).toEqual([[], "gated"]);
    expect(
      await desk.sql(`select from ambit.receipts where proposal_id = '${proposal.proposal_id}'`),
    ).toHaveLength(1);
  });

  const apply = ({ proposal_id: id }: { proposal_id: string }) =>
    desk.as(person("otto", ["operator"]), "applyProposal", { id });

  test("a change that was altered in the ledger after its approval is not applied", async () => {
    const id = await note();
    const approved = await desk.commit("b.staged", { id, body: "approved" });
    const stored = eq(proposals.id, approved.proposal_id);
    const [row] = await desk.ledger.select().from(proposals).where(stored);
    const change = JSON.parse(JSON.stringify(row?.change).replace("approved", "altered"));
    await desk.ledger.update(proposals).set({ change }).where(stored);
    expect([(await apply(approved)).state, await bodyOf(id)]).toEqual(["failed", "old"]);
  });

  test("the approval of a person who has been disabled since does not count", async () => {
    const email = "lee@example.com";
    const roles = [{ tenant: "acme", role: "lead" }];
    await seedPerson(desk.ledger, {
      email,
      name: "Lee",
      password: "a long enough password",
      roles,
    });
    const id = await note();
    const proposal = await desk.propose("b.staged", { id, body: "new" });
    await desk.approve(proposal, await findPerson(desk.services, email));
    await desk.as(ADMIN, "disablePerson", { person: email });
    expect([(await apply(proposal)).state, await bodyOf(id)]).toEqual(["failed", "old"]);
  });
});

describe("MySQL", async () => {
  const desk = await openDesk(
    "mysql",
    `create table notes (id integer auto_increment primary key, tenant_id varchar(9) not null,
      author varchar(9) not null, request varchar(40), body text, weight float, due date,
      stamp timestamp not null default '2026-01-01' on update current_timestamp)`,
  );
  afterAll(desk.close);
  const hashed = `${NOTES}, weight, due; LOOKUP id BY id; PROPOSE ACTION weigh; ARG to NUMBER MIN 0 MAX 9999999
    CONFLICT GUARD WEAK ROW HASH ACKNOWLEDGED; PATCH weight = ARG to`;
  const remove = `${NOTES}; LOOKUP id BY id; PROPOSE ACTION remove DELETE; CONFLICT GUARD stamp`;
  await desk.activate(
    CONTEXT + CAPABILITIES + capability("weigh", hashed) + capability("remove", remove),
  );
  await desk.sql(`set sql_mode = ''; insert into notes (id, tenant_id, author, body, weight, due)
    values (1, 'acme', 'agent', 'old', 0, null), (2, 'acme', 'agent', 'old', 1234567, '2026-05-00')`);

  test("ON UPDATE CURRENT_TIMESTAMP serves as a version", async () => {
    const applied = await desk.commit("b.edit", { id: 1, body: "new" });
    expect(applied.receipt?.rows[0]?.stamp).not.toBe("2026-01-01T00:00:00Z");
    expect((await desk.approve(await desk.revert(applied))).state).toBe("applied");
  });

  test("a trigger that the reader cannot see still stops the delete that it would widen", async () => {
    await desk.sql(`create table pins (id integer); insert into pins values (1);
      create trigger unpin after delete on notes for each row delete from pins`);
    expect((await desk.commit("b.remove", { id: 1 })).reason).toMatch(/A trigger/);
    expect(await desk.one("select count(*) from notes, pins")).toEqual(["2"]);
  });

  test("a FLOAT and a date with no day can be compared, and a FLOAT takes six digits", async () => {
    expect(await codeOf(desk.propose("b.weigh", { id: 2, to: 7654321 }))).toBe("INVALID_ARGUMENTS");
    expect((await desk.commit("b.weigh", { id: 2, to: 0.1 })).state).toBe("applied");
    expect((await desk.commit("b.weigh", { id: 2, to: 0.2 })).changes[0]?.before).toEqual({
      weight: 0.1,
    });
  });

  test("nothing is written to a table that can no longer undo a failed change", async () => {
    const pending = [
      await desk.propose("b.edit", { id: 2, body: "new" }),
      await desk.propose("b.add", {}),
      await desk.propose("b.remove", { id: 1 }),
    ];
    const before = await desk.sql("select id, body from notes order by id");
    await desk.sql("alter table notes engine = MyISAM");
    const states = [];
    for (const proposal of pending) states.push((await desk.approve(proposal)).state);

    expect(states).toEqual(["failed", "failed", "failed"]);
    expect(await desk.sql("select id, body from notes order by id")).toEqual(before);
  });
});
