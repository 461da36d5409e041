import { sql } from "drizzle-orm";
import { afterAll, describe, expect, test } from "vitest";
import { scopeOf } from "../../shared/auth/scope.ts";
import { attempt } from "../../shared/base/errors.ts";
import { dialectOf } from "../../shared/engines/reads.ts";
import { sqlQuestion } from "../../shared/query/sql/translate.ts";
import { compile } from "../../shared/query/statement.ts";
import { describeResource } from "../../shared/tools/describe/resource.ts";
import { searchCatalog } from "../../shared/tools/describe/search.ts";
import { namedQuestion } from "../../shared/tools/question.ts";
import { count, createReader, is } from "../plan/support/reader.ts";
import { askSql, FIRM } from "../query-sql/support.ts";
import { agent, openDesk } from "../writes/desk.ts";

const parser = await import("libpg-query");

const schema = (json: string, time: string) => `
  create table tiers (id int primary key, name varchar(9), above int);
  create table teams (id int primary key, org varchar(9), name varchar(9), fee int);
  create table subs (
    id int primary key, org varchar(9), team_id int, tier_id int, status int, kind char(2),
    risk int, every int, cents int, note varchar(20), facts ${json}, starts date, seen_at ${time},
    version int not null default 1
  );
  create index by_status on subs (status);
  create index by_kind on subs (kind);
  insert into tiers values (1, 'First', null), (2, 'Second', 1);
  insert into teams values (1, 'acme', 'Red', null), (2, 'globex', 'Blue', 5);
  insert into subs values
    (1, 'acme', 1, 1, 1, 'M', 1, 1, 1000, 'Ann', '{"n": 9007199254740993}', '2026-03-01', '2026-03-01 23:30:00', 1),
    (2, 'acme', 2, 2, 1, 'Y', 0, 12, 100, 'ann', '{"n": "many"}', '2026-03-02', null, 1),
    (3, 'acme', null, 1, 0, 'm', 0, 0, 500, null, '{}', null, null, 1),
    (4, 'acme', 1, null, 7, null, null, 3, 1, 'Bo', null, null, null, 1),
    (5, 'acme', 1, 1, 9, 'M', 0, 1, 1, null, null, null, null, 1),
    (6, 'globex', 2, 1, 1, 'M', 1, 1, 1, null, null, null, null, 1);
  insert into subs (id, org, status, kind)
    with recursive n (i) as (select 100 union all select i + 1 from n where i < 999)
    select i, 'initech', 2, 'Q' from n;`;

const contract = (
  more = "",
  capabilities = "",
) => `${FIRM.replace("ALLOW SQL", "ALLOW SQL\n  TIME ZONE 'Europe/Berlin'")}
CREATE RESOURCE tiers IN firm
  ON tiers
  PRIMARY KEY id
  SHARED REFERENCE
  RELATIONSHIP higher ON above REFERENCES tiers
  ALLOW READ id, name, above
  FIELD id VALUES (1 AS 'gold', 2 AS 'basic')
END
CREATE RESOURCE teams IN firm
  ON teams
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id, name
  DERIVE due = coalesce(fee, 0)
  DERIVE free = CASE WHEN fee IS NULL THEN 1 ELSE 0 END
END
CREATE RESOURCE subs IN firm
  ON subs
  PRIMARY KEY id
  TENANT KEY org
  RELATIONSHIP team ON team_id REFERENCES teams
  RELATIONSHIP tier ON tier_id REFERENCES tiers
  ALWAYS WHERE status <> 'deleted'
  ALLOW READ id, tier_id, status, kind, risk, cents, starts
  MODEL WITHHELD risk
  FIELD status VALUES (0 AS 'pending', 1 AS 'active', 2 AS 'ended', 9 AS 'deleted')
  FIELD kind VALUES ('M' AS 'monthly', 'Y' AS 'yearly', 'Q' AS 'quarterly')
  FIELD risk VALUES (0 AS 'sound', 1 AS 'shaky') ONLY SELECT, GROUP, FILTER
  METRIC active = SUM cents WHERE status IN ('active', '7')
  METRIC doubtful = COUNT ROWS WHERE risk = 'shaky'
  ${more}
END
CREATE RESOURCE totals IN firm
  ON subs
  PRIMARY KEY id
  TENANT KEY org
  MIN GROUP SIZE 2
  DERIVE is_large = cents >= 100
  ALLOW GROUP status, is_large
  FIELD status VALUES (1 AS 'active')
END
${capabilities}`;

const change = (clauses: string) => `
CREATE CAPABILITY subs.move
  USING CONTEXT app
  ON RESOURCE firm.subs
  LOOKUP id BY id
  ALLOW READ id, status, kind, risk
  PROPOSE ACTION move UPDATE
  CONFLICT GUARD version
  ADVANCE VERSION version USING INTEGER INCREMENT
  ${clauses}
  APPROVAL ROLE lead
  WRITEBACK DIRECT SQL
  REVERSIBLE
END`;

describe.each(["postgres", "mysql"] as const)("on %s", async (kind) => {
  const isMysql = kind === "mysql";
  const desk = await openDesk(
    kind,
    isMysql ? schema("json", "datetime") : schema("jsonb", "timestamp"),
  );
  afterAll(desk.close);
  await desk.sql(isMysql ? "analyze table subs" : "analyze subs");
  const now = new Date("2026-03-10T23:30:00Z");
  const open = (more?: string, capabilities?: string) =>
    createReader(desk, contract(more, capabilities), { now });
  const reader = await open();
  const rowsOf = async (text: string) => (await askSql(reader, text)).rows;
  const refusalOf = async (call: () => Promise<unknown>) => {
    const outcome = await attempt(call);
    return outcome.ok ? "accepted" : `${outcome.message} ${outcome.next}`;
  };
  const described = ({ model }: typeof reader, name = "subs") => {
    const boundaries = [...model.boundaries.values()];
    const resource = boundaries[0]?.resources.get(name);
    return resource ? describeResource(resource, boundaries).entries.map(([, each]) => each) : [];
  };

  describe("labels", () => {
    test("are shown and sorted as text, and a code without one as itself", async () => {
      const plan = { from: "subs", select: ["status", "kind"], order_by: [{ field: "status" }] };
      const { columns, rows } = await reader.ask(plan);
      expect(columns.map(({ type }) => type)).toEqual(["text", "text"]);
      expect(rows).toEqual([
        ["7", null],
        ["active", "monthly"],
        ["active", "yearly"],
        ["pending", "m"],
      ]);
      expect(await rowsOf("select min(status), max(status) from subs")).toEqual([["7", "pending"]]);
      expect(await reader.rows({ from: "subs", measures: [{ metric: "active" }] })).toEqual([
        [1101],
      ]);
    });

    test.each([
      ["status = 'active'", [1, 2]],
      ["'7' = status", [4]],
      ["status <> 'active'", [3, 4]],
      ["status not in ('pending', '7')", [1, 2]],
      ["status not in ('pending', null)", []],
      ["status like 'act%'", [1, 2]],
      ["kind = 'monthly'", [1]],
      ["kind = 'm'", [3]],
      ["kind not in ('monthly')", [2, 3]],
      ["risk = 'shaky'", [1]],
      ["tier_id in (select id from tiers where id = 'gold')", [1, 3]],
    ])("%s", async (condition, ids) => {
      expect((await rowsOf(`select id from subs where ${condition} order by id`)).flat()).toEqual(
        ids,
      );
    });

    test.each([
      ["status = 'actve'", /one of active, /],
      ["status = '1'", /its label, "active"/],
      ["kind = 'M'", /its label, "monthly"/],
      ["status = 1", /holds labels/],
      ["status > '1'", /holds labels/],
      ["risk = '1'", /Use another value\.$/],
    ])("%s is refused", async (condition, words) => {
      expect(await refusalOf(() => rowsOf(`select id from subs where ${condition}`))).toMatch(
        words,
      );
    });

    test.each([
      ["select id from subs where status = 'pending'", "by_status"],
      ["select id from subs where status in ('pending', '7')", "by_status"],
      ["select id from subs where status <> 'ended'", "by_status"],
      ["select id from subs where status not in ('ended', 'active')", "by_status"],
      ["select id from (select id, status from subs) s where status = 'pending'", "by_status"],
      ["with s as (select id, kind from subs) select id from s where kind = 'yearly'", "by_kind"],
    ])("%s is a test of the column", async (text, index) => {
      const query = reader.resolve(
        sqlQuestion(text, [...reader.model.boundaries.values()], parser).plan,
      );
      const scope = scopeOf(agent("initech"), query.resource.boundary, {});
      const statement = compile(query, scope, dialectOf(query.resource)).sql;
      const explain = sql.raw(isMysql ? "explain format=tree" : "explain");
      const options = { timeoutMs: 5000, settings: new Map() };
      const plan = (await desk.read.read(sql`${explain} ${statement}`, options)).rows.join("\n");
      // Postgres searches no index for <>, whatever the column.
      if (!isMysql && /<>|not in/.test(text)) expect(plan).toMatch(/\(status <> (2|ALL)/);
      else expect(plan).toContain(index);
    });

    test("a labelled key joins, directly and through a subquery", async () => {
      for (const tiers of ["tiers", "(select id, name from tiers)"]) {
        const text = `select t.id, count(*) from subs s join ${tiers} t on t.id = s.tier_id group by 1`;
        expect(await rowsOf(text)).toEqual([
          ["basic", 1],
          ["gold", 2],
        ]);
      }
      const below = `with recursive t as (select id from tiers where id = 'gold'
        union all select n.id from tiers n join t on n.above = t.id) select id from t order by 1`;
      expect(await rowsOf(below)).toEqual([["basic"], ["gold"]]);
      const plan = { from: "subs", select: ["id"], where: [is("tier.id", "eq", "basic")] };
      expect(await reader.rows(plan)).toEqual([[2]]);
    });

    test("describe_data lists them, unless the field is withheld", () => {
      const entries = described(reader);
      expect(entries).toContainEqual(
        expect.objectContaining({
          name: "kind",
          type: "text",
          values: ["monthly", "yearly", "quarterly"],
        }),
      );
      expect(JSON.stringify(entries)).not.toMatch(/sound|shaky/);
      const found = (word: string) =>
        searchCatalog([...reader.model.boundaries.values()], word).entries;
      expect([found("pending").length, found("shaky").length]).toEqual([1, 0]);
      expect(described(reader, "totals")).toMatchObject([
        { name: "status", values: ["active"] },
        { name: "is_large", type: "boolean" },
      ]);
    });

    test("a lookup takes a label", async () => {
      const lookup =
        "CREATE CAPABILITY firm.tier\nUSING CONTEXT app\nON RESOURCE firm.tiers\nARG tier STRING REQUIRED\nLOOKUP tier BY id\nALLOW READ id, name\nEND";
      const own = await open("", lookup);
      const [capability] = own.model.capabilities.values();
      const plan = capability && namedQuestion(capability, { tier: "basic" }).plan;
      expect(await own.rows(plan)).toEqual([["basic", "Second"]]);
    });

    test.each([
      ["METRIC m = COUNT ROWS WHERE status <> 9", /METRIC m, .*its label, "deleted"/],
      ["METRIC m = COUNT ROWS WHERE status < 5", /METRIC m, status holds labels/],
      ["METRIC m = SUM status", /METRIC m needs a number, and status is text/],
      ["DERIVE d = status = 'actve'", /DERIVE d, "actve" is not a value of status/],
      ["FIELD cents VALUES ('a' AS 'b')", /VALUES, "a" is not a code of cents/],
      ["FIELD starts VALUES (1 AS 'b')", /VALUES, starts is of type date/],
    ])("%s does not activate", async (clause, words) => {
      expect(await refusalOf(() => open(clause))).toMatch(words);
    });
  });

  describe("formulas", () => {
    test.each([
      [
        "CASE WHEN status = 'active' THEN cents / every ELSE 0 END",
        "decimal",
        [1000, 8.333333333333, 0, 0],
      ],
      [
        "CASE kind WHEN 'monthly' THEN 'M' WHEN 'yearly' THEN 'Y' END",
        "text",
        ["M", "Y", null, null],
      ],
      ["note = 'ann'", "boolean", [false, true, null, false]],
      ["NOT cents BETWEEN 100 AND 500 AND note IS NOT NULL", "boolean", [true, false, false, true]],
      ["upper(substr(note, 1, 1)) || '-' || id::text", "text", ["A-1", "A-2", null, "B-4"]],
      ["trim(both from coalesce(team.name, ' none '))", "text", ["Red", "none", "none", "Red"]],
      ["cents / 3 * 3 = cents", "boolean", [true, true, true, true]],
      ["CAST(-cents % 7 / 4 AS numeric(5, 1))", "decimal", [-1.5, -0.5, -0.8, -0.3]],
      [
        "JSON_VALUE(facts, '$.n' RETURNING bigint)",
        "integer",
        ["9007199254740993", null, null, null],
      ],
      [
        "coalesce(facts ->> 'n', '-') = 'many' OR facts ? 'm'",
        "boolean",
        [false, true, false, null],
      ],
      [
        "facts ?| ARRAY['n', 'm'] AND id = ANY(ARRAY[1, 3])",
        "boolean",
        [true, false, false, false],
      ],
      [`facts @> '{"n": "many"}'`, "boolean", [false, true, false, null]],
      [
        "(starts + make_interval(days => every))::date",
        "date",
        ["2026-03-02", "2026-03-14", null, null],
      ],
      ["current_date - starts", "integer", [10, 9, null, null]],
      ["extract(day FROM seen_at)", "integer", [2, null, null, null]],
      [
        "starts + INTERVAL '1' DAY",
        "timestamp",
        ["2026-03-01T23:00:00Z", "2026-03-02T23:00:00Z", null, null],
      ],
    ])("%s", async (formula, type, values) => {
      const own = await open(`DERIVE d = ${formula}`);
      const { columns, rows } = await own.ask({ from: "subs", select: ["d"] });
      const read = rows.flat().map((value) => (type === "decimal" ? Number(value) : value));
      expect([columns[0]?.type, read]).toEqual([type, values]);
      expect((await askSql(own, "select d from subs order by id")).rows).toEqual(rows);
    });

    test("a derived field is a title, a group, a filter and a metric's field", async () => {
      const own = await open(`TITLE who
        DERIVE who = lower(note)
        DERIVE ends = starts + INTERVAL '1 day'
        DERIVE size = CASE WHEN cents < 500 THEN 0 ELSE 1 END
        FIELD size VALUES (0 AS 'small', 1 AS 'large')
        METRIC people = COUNT DISTINCT who WHERE size = 'small' AND ends IS NULL`);
      const where = [is("ends", "eq", "2026-03-02")];
      const plan = { from: "subs", group_by: [{ field: "size" }], measures: [count] };
      expect(await own.rows({ ...plan, where })).toEqual([["large", 1]]);
      expect(await own.rows({ from: "subs", measures: [{ metric: "people" }] })).toEqual([[1]]);
    });

    test.each(["due", "free"])(
      "a join may not repeat %s in a sum, as with a column",
      async (name) => {
        const twice = `select sum(t.${name}) from teams t join subs s on t.id = s.team_id`;
        expect(await refusalOf(() => rowsOf(twice))).toMatch(/^(?!.*fee).*twice/);
      },
    );

    test("where a join finds no row, or another tenant's, a derived field is NULL", async () => {
      expect((await reader.rows({ from: "subs", select: ["team.due"] })).flat()).toEqual([
        0,
        null,
        null,
        0,
      ]);
    });

    test("describe_data shows no formula over a column that the model cannot read", async () => {
      const own = await open(`DERIVE a = lower(note)
        DERIVE b = risk = 'shaky'
        DERIVE c = CASE WHEN status IN ('active') THEN cents / 2 END`);
      const entries = described(own);
      expect(JSON.stringify(entries)).not.toMatch(/note|shaky/);
      expect(entries).toContainEqual(expect.objectContaining({ name: "b", withheld: true }));
      expect(entries).toContainEqual(
        expect.objectContaining({ is: "case when (status in ('active')) then (cents / 2) end" }),
      );
    });

    test.each([
      ["note + 1", /note is of type text/],
      ["lowr(note)", /"lowr" is not supported. Use one of lower/],
      ["JSON_VALUE(note, '$.n')", /note is of type text/],
      ["JSON_VALUE(facts, 'n')", /The JSON path "n"/],
      ["grouping(cents)", /grouping/],
      ["sum(cents)", /Use a METRIC/],
      ["CASE WHEN cents THEN 1 END", /does not fit a condition/],
      ["date_trunc('eon', starts)", /eon/],
      ...(isMysql ? [["initcap(note)", /no exact form of initcap/] as const] : []),
    ])("%s does not activate", async (formula, words) => {
      const refusal = await refusalOf(() => open(`DERIVE d = ${formula}`));
      expect(refusal).toContain("subs: in DERIVE d, ");
      expect(refusal).toMatch(words);
    });
  });

  describe("writing labels", () => {
    const MOVE = `ARG status STRING REQUIRED
      PATCH status = ARG status
      PATCH kind = 'yearly'
      PATCH risk = 'sound'
      TRANSITION status ALLOW 'active' -> 'ended', '7' -> 'active'`;
    const stored = async () =>
      (await desk.one("select status, kind from subs where id = 1"))?.map((each) => each?.trim());

    test("people see labels, and the database gets codes, in a revert too", async () => {
      await desk.activate(contract("", change(MOVE)));
      const proposal = await desk.propose("subs.move", { id: 1, status: "ended" });
      const before = { status: "active", kind: "monthly" };
      const after = { status: "ended", kind: "yearly" };
      expect(proposal.changes).toMatchObject([{ before, after }]);
      expect(JSON.stringify(proposal)).not.toMatch(/sound|shaky/);
      const view = await desk.show(proposal);
      expect(view.changes).toMatchObject([{ before: { risk: "shaky" }, after: { risk: "sound" } }]);
      expect(view.columns).toContainEqual({ name: "status", type: "text" });

      const applied = await desk.approve(proposal);
      expect([applied.state, await stored()]).toEqual(["applied", ["2", "Y"]]);
      const revert = await desk.revert(applied);
      expect(revert.changes).toMatchObject([{ before: after, after: before }]);
      await desk.approve(revert);
      expect(await stored()).toEqual(["1", "M"]);
    });

    test.each([
      [{ id: 1, status: "2" }, /status cannot be "2". Use one of /],
      [{ id: 3, status: "ended" }, /may not become "ended" while status is "pending"/],
      [{ id: 4, status: "active" }, /accepted/],
    ])("%j", async (args, words) => {
      expect(await refusalOf(() => desk.propose("subs.move", args))).toMatch(words);
    });

    test("an open proposal is stale once its labels name other codes", async () => {
      const proposal = await desk.propose("subs.move", { id: 2, status: "ended" });
      await desk.activate(contract("", change(MOVE)).replace("2 AS 'ended'", "3 AS 'ended'"));
      expect((await desk.show(proposal)).freshness?.status).toBe("stale");
    });

    test.each([
      ["ARG n NUMBER REQUIRED MIN 1 MAX 2\nPATCH status = ARG n", /status takes labels/],
      ["ARG s STRING ENUM('ended', 'over') REQUIRED\nPATCH status = ARG s", /cannot be "over"/],
      ["PATCH status = 2", /status cannot be "2"/],
      ["PATCH status = 'ended'\nTRANSITION status ALLOW '1' -> 'ended'", /the label of that code/],
      [
        "ARG n NUMBER REQUIRED MIN 1 MAX 2\nPATCH status = status + ARG n",
        /status is not a number/,
      ],
    ])("%s does not activate", async (clauses, words) => {
      expect(await refusalOf(() => desk.activate(contract("", change(clauses))))).toMatch(words);
    });
  });
});
