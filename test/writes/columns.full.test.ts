import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { receiptsScript } from "../../shared/change/statements/receipts.ts";
import { CONTEXT } from "../support/context.ts";
import { ENGINES } from "../support/databases.ts";
import { capability } from "./billing.ts";
import { ADMIN, codeOf, DANA, openDesk } from "./desk.ts";

/** A type, what the column holds at first (as SQL), a value to write, and one that does not fit. */
type Case = [type: string, held: string, written: string, unfit?: string];

const CASES: Record<"postgres" | "mysql", Case[]> = {
  postgres: [
    ["numeric", "1.50", "2.500"],
    ["numeric(4,1)", "'NaN'", "999.9", "1000"],
    ["real", "0.1", "0.3", "16777217"],
    ["smallint", "1", "-32768", "32768"],
    ["char(4)", "'a'", "b", "abcde"],
    ["mood", "'sad'", "glad", "mad"],
    ["positive", "1", "2", "1.5"],
    ["positive", "1", "2", "-1"],
    ["mood[]", "'{sad}'", '["glad"]', '["mad"]'],
    ["jsonb", "'1'", '"a"', '"\\u0000"'],
    ["interval(0)", "'1 day'", "1 hour", "1/3 hour"],
    ["interval day", "'1 day'", "2 days", "36 hours"],
    ["cidr", "'10.0.0.0/8'", "192.168.1", "10.0.0.1/8"],
    ["macaddr", "'08:00:2b:01:02:03'", "0800.2B01.0204", "08:00"],
    ["bit(3)", "'101'", "111", "1111"],
    ["money", "'1'", "1234.5", "much"],
    ["int4range", "'[1,2)'", "[1,5]", "[5,1]"],
    ["tsquery", "'a'", "a & b", "a &"],
    ["point", "'(1,2)'", "3, 4", "3"],
    ["uuid", "gen_random_uuid()", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "nope"],
    ["jsonb", `'{"n": 12345678901234567890.5}'`, '{"b":1,  "a":[]}', "{"],
    ["text[]", `'{"a,b",NULL,"NULL"}'`, '["q\\"\\\\", null, ""]', "a"],
    ["numeric(4,1)[]", "'{{1,2},{3,4}}'", "[1.5]", "[1.55]"],
    ["bytea[]", `array['\\x00ff'::bytea]`, '["AP+A"]'],
    ["inet", "'10.0.0.1'", "10.0.0.0/8", "nowhere"],
    ["interval", "'1 day'", "90 minutes", "soon"],
    ["timestamp(0)", "'infinity'", "2026-01-01T01:00:00+01:00", "2026-01-01T00:00:00.5Z"],
    ["time(0)", "'01:02:03'", "10:00", "10:00:00.5"],
    ["time", "'01:02:03'", "10:00:00.500", "25:00"],
    ["date", "'0044-03-15 BC'", "2026-01-01", "2026-01-01T10:00:00Z"],
  ],
  mysql: [
    ["decimal(30,10)", "12345678901234567890.0123456789", "0.0000000001", "1e-11"],
    ["bigint unsigned", "18446744073709551615", "18446744073709551614", "-1"],
    ["tinyint(1)", "2", "true", "128"],
    ["bit(3)", "5", "7", "8"],
    ["double", "0.1", "1e-300"],
    ["double(5,2)", "0.1", "0.07", "0.001"],
    ["char(4)", "'a'", "b  ", "abcde"],
    ["varchar(4) character set latin1", "'é'", "Ü\\", "abcde"],
    ["text character set latin1", "'é'", "€", "東"],
    ["text character set utf8mb3", "'é'", "東", "😀"],
    ["tinytext", "'a'", "é".repeat(127), "é".repeat(128)],
    ["enum('sad','glad')", "'sad'", "glad", "GLAD"],
    ["set('a','b')", "'b'", "b,a", "a,c"],
    ["binary(2)", "x'00ff'", "AAA=", "AA=="],
    ["json", `'{"n": 1.0}'`, '{"b":1,  "a":[]}', "[0.12345678901234567890]"],
    [
      "timestamp(3) null",
      "'2026-01-01 00:00:00.001'",
      "2026-07-01T00:00:00.5Z",
      "2026-07-01T00:00:00.0005Z",
    ],
    ["time", "'01:02:03'", "10:00:00", "10:00:00.5"],
    ["time(3)", "'01:02:03'", "-100:00:00.5", "900:00"],
    ["timestamp null", "'2026-01-01'", "2038-01-01T00:00:00Z", "2039-01-01T00:00:00Z"],
    ["varchar(4) character set greek", "'a'", "λ", "ж"],
    ["point", "point(1, 2)", "AAAAAAEBAAAAAAAAAAAACEAAAAAAAAAQQA==", "AAAA"],
    ["year", "2020", "2026"],
  ],
};

const TYPES = `create type mood as enum ('sad', 'glad'); create domain positive as integer check (value > 0);`;

describe.each(ENGINES)("%s", async (engine) => {
  const cases = CASES[engine];
  const [table, time] = engine === "mysql" ? ["`user`", "datetime"] : ['"user"', "timestamp"];
  const desk = await openDesk(
    engine,
    `${engine === "postgres" ? TYPES : ""}
    create table ${table} (region varchar(4), id integer, tenant_id varchar(9), version integer,
      state varchar(9), wall ${time}, ${cases.map(([type], n) => `c${n} ${type}`)},
      primary key (region, id), unique (tenant_id, id))`,
  );
  afterAll(desk.close);

  const guarded =
    "ON RESOURCE users; CONFLICT GUARD version; ADVANCE VERSION version USING INTEGER INCREMENT; REVERSIBLE";
  const patch = (column: string) =>
    `${guarded}; LOOKUP id BY id; PROPOSE ACTION put; ARG to STRING; PATCH ${column} = ARG to`;
  await desk.activate(`${CONTEXT}
    CREATE BOUNDARY all_types\nUSING CONTEXT app\nSOURCE main\nEND
    CREATE RESOURCE users IN all_types
      ON "user"\nPRIMARY KEY region, id\nTENANT KEY tenant_id
      ALLOW READ region, id, wall, ${cases.map((_, n) => `c${n}`)}
      FIELD wall STORED IN 'America/New_York'
    END
    ${cases.map((_, n) => capability(`c${n}`, patch(`c${n}`))).join("")}
    ${capability("wall", patch("wall"))}
    ${capability("remove", "ON RESOURCE users; LOOKUP id BY id; PROPOSE ACTION remove DELETE; CONFLICT GUARD version; REVERSIBLE")}`);

  let lastId = 0;
  async function insert() {
    const id = ++lastId;
    await desk.sql(`insert into ${table} values ('eu', ${id}, 'acme', 1, 'new', '2026-01-15 09:00:00',
      ${cases.map(([, held]) => held)})`);
    return {
      id,
      read: (columns: string) => desk.one(`select ${columns} from ${table} where id = ${id}`),
    };
  }

  test.each(cases.map((each, n) => [...each.slice(0, 1), n] as const))(
    "%s is written and put back",
    async (_type, n) => {
      const [, , to, unfit] = cases[Number(n)] ?? [];
      const { id, read } = await insert();
      const held = await read(`c${n}`);
      if (unfit)
        expect(await codeOf(desk.propose(`b.c${n}`, { id, to: unfit }))).toBe("INVALID_ARGUMENTS");

      const applied = await desk.commit(`b.c${n}`, { id, to });
      expect([applied.state, applied.reason]).toEqual(["applied", undefined]);
      expect(await read(`c${n}`)).not.toEqual(held);
      expect((await desk.approve(await desk.revert(applied))).state).toBe("applied");
      expect(await read(`c${n}`)).toEqual(held);
    },
  );

  test("the reviewer is shown the spelling that is stored", async () => {
    const spellings =
      engine === "mysql"
        ? [["json", '{"b":1,"a":2,"b":3}', '{"a": 2, "b": 3}']]
        : [
            ["inet", "2001:DB8:0::1", "2001:db8::1"],
            ["interval", "90 minutes", "01:30:00"],
            ["int4range", "[1,5]", "[1,6)"],
            ["jsonb", '{"b":1,"a":2,"b":3}', '{"a": 2, "b": 3}'],
          ];
    for (const [type, to, stored] of spellings) {
      const column = `c${cases.findIndex(([each]) => each === type)}`;
      const { id, read } = await insert();
      const { changes } = await desk.commit(`b.${column}`, { id, to });
      expect([changes[0]?.after, await read(column)]).toEqual([{ [column]: stored }, [stored]]);
    }
  });

  test("a deleted row with every one of those types comes back the same", async () => {
    const { id, read } = await insert();
    const row = await read("*");
    const restored = await desk.approve(await desk.revert(await desk.commit("b.remove", { id })));
    expect([restored.state, await read("*")]).toEqual(["applied", row]);
  });

  test("a STORED IN column is shown in UTC and written on its own clock", async () => {
    const { id, read } = await insert();
    const { changes } = await desk.commit("b.wall", { id, to: "2026-07-15T16:00:00Z" });
    expect(changes[0]?.before).toEqual({ wall: "2026-01-15T14:00:00Z" });
    expect(await read("wall")).toEqual(["2026-07-15 12:00:00"]);

    // New York's clocks show 01:30 at both of these times.
    const twice = ["2026-11-01T05:30:00Z", "2026-11-01T06:30:00Z"];
    const codes = await Promise.all(twice.map((to) => codeOf(desk.propose("b.wall", { id, to }))));
    expect(codes).toEqual(["INVALID_ARGUMENTS", "ok"]);
  });

  test("without its receipt table nothing is written, until the printed SQL has been run", async () => {
    await desk.sql(engine === "mysql" ? "drop table ambit_receipts" : "drop schema ambit cascade");
    desk.env.AMBIT_RECEIPTS = "precreated";
    const { id, read } = await insert();
    const held = await desk.commit("b.c0", { id, to: "3" });
    expect(held).toMatchObject({
      state: "approved",
      reason: expect.stringContaining("ambit receipts sql"),
    });
    expect(await read("version")).toEqual(["1"]);

    await desk.sql(receiptsScript(engine, desk.roles.writer));
    await desk.as(DANA, "applyProposal", { id: held.proposal_id });
    expect((await desk.as(ADMIN, "getProposal", { id: held.proposal_id })).state).toBe("applied");
  });

  test("migrations/receipts holds what the command prints", () => {
    const file = new URL(`../../migrations/receipts/${engine}.sql`, import.meta.url);
    expect(readFileSync(file, "utf8")).toBe(receiptsScript(engine, "ambit_writer"));
  });
});
