import { afterAll, describe, expect, test } from "vitest";
import type { GatewayRequest } from "../../cli/gateway/gateway.ts";
import { CONTEXT } from "../support/context.ts";
import { ENGINES } from "../support/databases.ts";
import { capability } from "./billing.ts";
import { openDesk } from "./desk.ts";

/* What a row's `note` makes the triggers do. */
const MEDDLINGS = {
  inflate: ["fee", "1000"],
  emigrate: ["org", "'globex'"],
  recase: ["org", "'ACME'"],
  renumber: ["id", "new.id + 5000"],
  round: ["fee", "round(new.fee, -1)"],
  double: ["fee", "new.fee * 2"],
  erase: ["fee", "null"],
  shout: ["state", "upper(new.state)"],
};

function schema(engine: "postgres" | "mysql") {
  const table = `create table bills (id integer primary key, org varchar(9) not null,
    fee numeric(8,2) default 55, state varchar(9) default 'open', note varchar(12), pool integer,
    runs integer not null default 0, version integer not null default 1);`;
  const set = engine === "mysql" ? "set " : "";
  const meddle = Object.entries(MEDDLINGS)
    .map(([note, [name, to]]) => `if new.note = '${note}' then ${set}new.${name} = ${to}; end if;`)
    .join("\n");
  const onUpdate = `${meddle} ${set}new.runs = old.runs + 1;
    if new.note = 'keep' then ${set}new.fee = old.fee; end if;
    if new.note = 'freeze' then ${set}new.version = old.version; end if;
    if new.note = 'count' then ${set}new.version = new.version + 1; end if;`;
  const arm = `${set}new.runs = 0; ${set}new.note = replace(new.note, '?', '');`;
  if (engine === "mysql") {
    return `${table}
      create trigger on_update before update on bills for each row begin ${onUpdate} end;
      create trigger on_insert before insert on bills for each row begin ${meddle} ${arm} end`;
  }
  const trigger = (name: string, when: string, body: string) => `
    create function ${name}() returns trigger language plpgsql as $$ begin ${body} return new; end $$;
    create ${when.includes("deferred") ? "constraint" : ""} trigger ${name} ${when}
      for each row execute function ${name}();`;
  const skip = "if new.note = 'skip' then return null; end if;";
  const overwrite = (note: string) =>
    `if new.note = '${note}' and new.fee = 12 then update bills set fee = 99 where id = new.id; end if;`;
  return `${table}
    ${trigger("on_update", "before update on bills", skip + onUpdate)}
    ${trigger("on_insert", "before insert on bills", `${skip} ${meddle} ${arm}`)}
    ${trigger("afterwards", "after insert or update on bills", overwrite("after"))}
    ${trigger("at_commit", "after insert or update on bills initially deferred", overwrite("deferred"))}`;
}

const ON = "ON bills; SOURCE main; TENANT KEY org; ALLOW READ id, fee, state, note";
const FEE = "ARG fee NUMBER REQUIRED; PATCH fee = ARG fee; BOUND fee 0..100; REVERSIBLE";
const ONE = `${ON}; LOOKUP id BY id; PROPOSE ACTION put; CONFLICT GUARD version`;
const ALL = `${ON}; PROPOSE ACTION put UPDATE SET; CONFLICT GUARD version; SELECT WHERE pool = 1
  MAX ROWS 9; MAX TOTAL fee AFTER 100; ${FEE}`;
const ADD = `${ON}; ARG items ROWS MAX 9 REQUIRED; ITEM FIELD items.id NUMBER REQUIRED
  ITEM FIELD items.note STRING REQUIRED; PROPOSE ACTION add INSERT SET; BATCH ITEMS FROM ARG items
  PATCH note = ITEM note; MAX ROWS 9; MAX TOTAL fee AFTER 900; DEDUP KEY org = TRUSTED TENANT, id = ITEM id; ${FEE}`;
const ADJUST = "DATABASE MAY ADJUST fee";
const CAPABILITIES = {
  fee: `${ONE}; ${FEE}`,
  fees: ALL,
  add: ADD,
  remove: `${ON}; LOOKUP id BY id; PROPOSE ACTION remove DELETE; CONFLICT GUARD version; REVERSIBLE`,
  loose_fee: `${ONE}; ${FEE}; ${ADJUST}`,
  loose_fees: `${ALL}; ${ADJUST}`,
  loose_add: `${ADD}; ${ADJUST}`,
  loose_state: `${ONE}; ARG to STRING; PATCH state = ARG to; DATABASE MAY ADJUST state
    TRANSITION state ALLOW open -> paid|PAID|void`,
  loose_policy: `${ONE}; ${FEE.replace("; REVERSIBLE", "")}; ${ADJUST}; AUTO APPROVE WHEN fee <= 20
    ALLOW SUPERVISED WORKER APPLY`,
};

describe.each(ENGINES)("%s", async (engine) => {
  const desk = await openDesk(engine, schema(engine));
  afterAll(desk.close);
  const blocks = Object.entries(CAPABILITIES).map(([name, clauses]) => capability(name, clauses));
  desk.env.AMBIT_AUTO_APPLY = await desk.activate(CONTEXT + blocks.join(""));

  let lastId = 0;
  /** A row's note takes effect from the next statement on, which is Ambit's. */
  async function bill(note: string, pool = "null") {
    const id = ++lastId;
    await desk.sql(
      `insert into bills (id, org, pool, note) values (${id}, 'acme', ${pool}, '?${note}')`,
    );
    return id;
  }
  const table = () => desk.sql("select * from bills order by id");
  const read = (id: number, columns: string) =>
    desk.one(`select ${columns} from bills where id = ${id}`);
  const add = (note: string, name = "b.add") =>
    desk.commit(name, { fee: 12, items: ["", note].map((note) => ({ id: ++lastId, note })) });

  async function expectRolledBack(commit: () => ReturnType<typeof desk.commit>, words: RegExp) {
    const before = await table();
    const { state, reason, proposal_id } = await commit();
    expect([state, reason]).toEqual(["failed", expect.stringMatching(words)]);
    expect(await table()).toEqual(before);
    const receipt = `select 1 from ${desk.receipts} where proposal_id = '${proposal_id}'`;
    expect(await desk.sql(receipt)).toEqual([]);
  }

  const onBoth: [string, RegExp][] = [
    ["inflate", /another value in fee/],
    ["erase", /another value in fee/],
    ["emigrate", /changed org or id/],
    ["recase", /changed org or id/],
    ["renumber", /changed org or id/],
  ];
  const late: [string, RegExp][] =
    engine === "postgres" ? ["after", "deferred"].map((note) => [note, /value in fee/]) : [];
  const skipped = (words: RegExp): [string, RegExp][] =>
    engine === "postgres" ? [["skip", words]] : [];

  test.each([
    ...onBoth,
    ...late,
    ...skipped(/value in fee/),
    ["keep", /value in fee/],
    ["freeze", /guard, version/],
  ])("an update is rolled back if a trigger would %s it", async (note, words) => {
    const id = await bill(note);
    await expectRolledBack(() => desk.commit("b.fee", { id, fee: 12 }), words);
  });

  test.each([...onBoth, ...late, ...skipped(/skipped the row/)])(
    "a batch is rolled back if a trigger would %s one new row",
    (note, words) => expectRolledBack(() => add(note), words),
  );

  test("a set is rolled back for one row", async () => {
    await bill("", "1");
    await bill("inflate", "1");
    await expectRolledBack(() => desk.commit("b.fees", { fee: 12 }), /value in fee/);
    await desk.sql("delete from bills where pool = 1");
  });

  test("a trigger may stamp another column, and runs once", async () => {
    const id = await bill("");
    await desk.commit("b.fee", { id, fee: 12 });
    expect(await read(id, "fee, runs, version")).toEqual(["12.00", "1", "2"]);
  });

  test("a counter that a trigger advances is not advanced twice", async () => {
    const id = await bill("count");
    await desk.commit("b.fee", { id, fee: 12 });
    expect(await read(id, "fee, runs, version")).toEqual(["12.00", "1", "2"]);
  });

  test("a revert is held to what its reviewer saw", async () => {
    const id = await bill("round");
    const revert = await desk.revert(await desk.commit("b.fee", { id, fee: 20 }));
    await expectRolledBack(() => desk.approve(revert), /value in fee/);

    const [plain, rounded] = [await bill(""), await bill("round")];
    await desk.commit("b.fee", { id: plain, fee: 20 });
    const restore = async (id: number) =>
      desk.approve(await desk.revert(await desk.commit("b.remove", { id })));
    expect([(await restore(plain)).state, await read(plain, "runs")]).toEqual(["applied", ["0"]]);
    expect((await restore(rounded)).reason).toMatch(/value in fee/);
  });

  test("the reviewer is told of the triggers, or that they cannot be listed", async () => {
    const proposal = await desk.propose("b.fee", { id: await bill(""), fee: 1 });
    if (engine === "mysql") {
      expect((await desk.show(proposal)).triggers).toEqual({ names: [], hidden: true });
      await desk.sql(`grant trigger on bills to ${desk.roles.reader}`);
    }
    const names = engine === "mysql" ? ["on_update"] : ["afterwards", "at_commit", "on_update"];
    expect((await desk.show(proposal)).triggers).toEqual({ names, hidden: false });
  });

  describe("DATABASE MAY ADJUST", () => {
    test("the receipt, a repeat and a revert go by what was stored", async () => {
      const id = await bill("round");
      const applied = await desk.commit("b.loose_fee", { id, fee: 12 });
      expect(applied.receipt?.rows).toEqual([{ id, version: 2, fee: "10.00" }]);
      expect(await desk.propose("b.loose_fee", { id, fee: 12 })).toMatchObject({ repeat: true });
      const revert = await desk.revert(applied);
      expect(revert.changes).toMatchObject([{ before: { fee: "10.00" }, after: { fee: "55.00" } }]);
      expect((await desk.approve(revert)).receipt?.rows).toMatchObject([{ fee: "60.00" }]);
    });

    test("an adjusted insert can be reverted", async () => {
      const applied = await add("round", "b.loose_add");
      expect(applied.receipt?.rows.map(({ fee }) => fee)).toEqual(["12.00", "10.00"]);
      expect((await desk.approve(await desk.revert(applied))).state).toBe("applied");
    });

    test("recovery finds what was stored", async () => {
      const proposal = await desk.propose("b.loose_fee", { id: await bill("round"), fee: 12 });
      const commits = ({ database, statements }: GatewayRequest) =>
        database === "write" && /^commit$|"version" = \$\d+ where/.test(statements.join());
      let isCutOff = false;
      desk.traffic.intercept = async (request, run) => {
        if (isCutOff && request.database === "write") throw new Error("lost");
        const reply = await run();
        isCutOff ||= commits(request);
        if (commits(request)) throw new Error("lost");
        return reply;
      };
      const lost = await desk.approve(proposal);
      desk.reconnect();
      desk.wait(61);
      await desk.cron();
      const { receipt } = await desk.show(proposal);
      expect([lost.state, receipt?.rows[0]?.fee]).toEqual(["unknown", "10.00"]);
    });

    test.each([
      ["inflate", /adjusted fee beyond/],
      ["erase", /adjusted fee beyond/],
      ["emigrate", /changed org/],
    ])("a trigger may not %s the row even so", async (note, words) => {
      const id = await bill(note);
      await expectRolledBack(() => desk.commit("b.loose_fee", { id, fee: 12 }), words);
    });

    test("transitions, totals and policy hold for the stored value", async () => {
      const id = await bill("shout");
      await expectRolledBack(
        () => desk.commit("b.loose_state", { id, to: "void" }),
        /state beyond/,
      );
      expect((await desk.commit("b.loose_state", { id, to: "paid" })).state).toBe("applied");

      await bill("double", "1");
      await bill("double", "1");
      await expectRolledBack(() => desk.commit("b.loose_fees", { fee: 26 }), /MAX TOTAL/);
      expect((await desk.commit("b.loose_fees", { fee: 25 })).state).toBe("applied");

      const doubled = await bill("double");
      const byPolicy = async (fee: number) =>
        (await desk.propose("b.loose_policy", { id: doubled, fee })).state;
      expect([await byPolicy(11), await byPolicy(10)]).toEqual(["failed", "applied"]);
    });
  });

  if (engine === "postgres")
    test("a rule is held to the approved change too", async () => {
      await desk.sql(`create table trail (id integer);
      create rule keep_trail as on update to bills do also insert into trail values (old.id);
      create rule ignore as on update to bills where old.note = 'ruled' do instead nothing`);
      const id = await bill("ruled");
      await expectRolledBack(() => desk.commit("b.fee", { id, fee: 12 }), /value in fee/);
      expect((await desk.commit("b.fee", { id: await bill(""), fee: 12 })).state).toBe("applied");
    });

  test("the reason names the column over Hyperdrive too", async () => {
    Object.assign(desk.env, {
      AMBIT_SOURCE_MAIN: { connectionString: desk.targets.read },
      AMBIT_WRITE_SOURCE_MAIN: { connectionString: desk.targets.write },
    });
    const id = await bill("inflate");
    await expectRolledBack(() => desk.commit("b.fee", { id, fee: 12 }), /value in fee/);
  });
});
