import { afterAll, describe, expect, test } from "vitest";
import { scopeOf } from "../../shared/auth/scope.ts";
import { attempt } from "../../shared/base/errors.ts";
import { type Source, SourceError } from "../../shared/database/source.ts";
import { mysqlDialect } from "../../shared/engines/mysql/dialect.ts";
import { resolvePlan } from "../../shared/query/resolve.ts";
import { runQuery } from "../../shared/source/run.ts";
import { activeAuthority } from "../../workers/approval/contracts/authority.ts";
import { checkDrift } from "../../workers/approval/contracts/check-drift.ts";
import { CONTEXT } from "../support/context.ts";
import { ENGINES } from "../support/databases.ts";
import { capability } from "./billing.ts";
import { agent, codeOf, openDesk } from "./desk.ts";

/* What the schema around a written row does to a change: foreign keys, guards and altered types. */

describe.each(ENGINES)("%s", async (engine) => {
  const isMysql = engine === "mysql";
  const desk = await openDesk(engine, "");
  const elsewhere = `${desk.roles.reader}_elsewhere`;
  await desk.sql(`create schema ${elsewhere} ${isMysql ? "character set utf8mb4" : ""}`);
  afterAll(async () => {
    if (isMysql) await desk.sql(`drop schema ${elsewhere}`);
    await desk.close();
  });
  const here = isMysql ? String(await desk.one("select database()")) : "public";

  let count = 0;
  /** A new table with one row, and an active contract that can change or delete it. */
  async function setUp({
    guard = "integer default 1",
    code = "varchar(9)",
    more = "",
    ddl = "",
  } = {}) {
    const name = `docs${++count}`;
    const sql = (text: string) => desk.sql(text.replaceAll("docs", name));
    await sql(`create table docs (id integer primary key, org varchar(9), fee integer,
        code ${code}, slug varchar(9) unique, guard ${guard}, unique (code));
      insert into docs (id, org, fee, code, slug) values (1, 'acme', 5, 'a', 'a'); ${ddl}`);
    const on = `ON ${name}; SOURCE main; TENANT KEY org; ALLOW READ id, fee, code; LOOKUP id BY id
      CONFLICT GUARD guard; REVERSIBLE`;
    const put = `${on}; PROPOSE ACTION put; ${more}`;
    await desk.activate(
      CONTEXT +
        capability(`fee${count}`, `${put}; ARG to NUMBER; PATCH fee = ARG to`) +
        capability(`code${count}`, `${put}; ARG to STRING; PATCH code = ARG to`) +
        capability(`remove${count}`, `${on}; PROPOSE ACTION remove DELETE`),
    );
    const propose = (tool: string, to?: unknown) =>
      desk.propose(`b.${tool}${count}`, { id: 1, ...(to !== undefined && { to }) });
    return {
      sql,
      propose,
      commit: async (tool: string, to?: unknown) => desk.approve(await propose(tool, to)),
      guard: async () => String(await sql("select guard from docs")),
    };
  }
  const child = (column: string, action: string, schema = here) =>
    `create table ${schema}.docs_pages (parent ${column === "id" ? "integer" : "varchar(9)"},
      foreign key (parent) references ${here}.docs (${column}) ${action})`;
  const actions = ["cascade", "set null", ...(isMysql ? [] : ["set default"])];

  describe("foreign keys", () => {
    test.each(actions)(
      "ON UPDATE %s, added later, stops a change of its column alone",
      async (action) => {
        const docs = await setUp();
        const earlier = await docs.propose("code", "b");
        await docs.sql(child("code", `on update ${action}`, elsewhere));
        expect(await attempt(() => docs.propose("code", "c"))).toMatchObject({
          code: "NOT_ALLOWED",
          message: expect.stringMatching(/change to code would reach other rows/),
        });
        expect((await desk.approve(earlier)).state).toBe("failed");
        expect((await docs.commit("fee", 6)).state).toBe("applied");
        expect((await docs.commit("remove")).state).toBe("applied");
      },
    );

    test.each(actions)(
      "ON DELETE %s in a table that the reader has no right on stops a delete",
      async (action) => {
        const docs = await setUp({ ddl: child("id", `on delete ${action}`, elsewhere) });
        expect(await codeOf(docs.propose("remove"))).toBe("NOT_ALLOWED");
        await docs.sql(`drop table ${elsewhere}.docs_pages`);
        expect((await docs.commit("remove")).state).toBe("applied");
      },
    );

    test("a revert is refused where its own change would cascade", async () => {
      const docs = await setUp();
      const applied = await docs.commit("code", "b");
      await docs.sql(child("code", "on update cascade"));
      expect(await codeOf(desk.revert(applied))).toBe("NOT_ALLOWED");
    });

    test("a trigger may not set off a cascade", async () => {
      const body = "new.slug = new.code";
      const trigger = isMysql
        ? `create trigger docs_slug before update on docs for each row set ${body}`
        : `create function docs_slug() returns trigger language plpgsql as 'begin ${body}; return new; end';
          create trigger slug before update on docs for each row execute function docs_slug()`;
      const docs = await setUp({
        ddl: `${child("slug", "on update cascade")}; insert into docs_pages values ('a'); ${trigger}`,
      });
      expect((await docs.commit("fee", 6)).state).toBe("applied");
      expect((await docs.commit("code", "b")).reason).toMatch(/foreign key carries/);
      expect(await docs.sql("select parent from docs_pages")).toEqual([["a"]]);
    });

    test("an update through a view is refused if a table beneath it cascades", async () => {
      const docs = await setUp({ ddl: child("code", "on update cascade") });
      await docs.sql("create view docs_view as select id, org, guard, code as label from docs");
      const clauses = `ON docs${count}_view; SOURCE main; TENANT KEY org; ALLOW READ id; LOOKUP id BY id
        PROPOSE ACTION put; CONFLICT GUARD guard; PATCH label = 'b'`;
      await desk.activate(CONTEXT + capability("label", clauses));
      expect(await codeOf(desk.propose("b.label", { id: 1 }))).toBe("NOT_ALLOWED");
    });

    if (isMysql)
      test("a server that hides its keys is told which grant shows them", async () => {
        const docs = await setUp();
        const { readSource } = desk.services;
        const hiding = (source: Source): Source => ({
          ...source,
          read: (statement, options) =>
            mysqlDialect.print(statement).includes("innodb_foreign")
              ? Promise.reject(new SourceError("denied", "1227"))
              : source.read(statement, options),
        });
        desk.services.readSource = (name) => hiding(readSource(name));
        const outcomes = [
          await attempt(() => docs.propose("remove")),
          await attempt(() => docs.propose("code", "b")),
          await attempt(() => docs.propose("fee", 6)),
        ];
        desk.services.readSource = readSource;
        const refused = { code: "NOT_ALLOWED", next: expect.stringContaining("GRANT PROCESS") };
        expect(outcomes).toMatchObject([refused, refused, { ok: true }]);
      });

    if (isMysql)
      test("on a server that does not say what a key does, every key counts", async () => {
        // Such a key has the TYPE 0, as all have on that server.
        const docs = await setUp({ ddl: child("id", "on delete restrict on update restrict") });
        const { readSource } = desk.services;
        const early = (source: Source): Source => ({
          ...source,
          async read(statement, options) {
            const result = await source.read(statement, options);
            if (!mysqlDialect.print(statement).includes("@@version")) return result;
            return { ...result, rows: result.rows.map(([, ...rest]) => ["8.0.18", ...rest]) };
          },
        });
        desk.services.readSource = (name) => early(readSource(name));
        const codes = [await codeOf(docs.propose("remove")), await codeOf(docs.propose("fee", 6))];
        desk.services.readSource = readSource;
        expect([...codes, await codeOf(docs.propose("remove"))]).toEqual([
          "NOT_ALLOWED",
          "ok",
          "ok",
        ]);
      });
  });

  describe("guards", () => {
    const time = isMysql ? "datetime" : "timestamp";
    const old = "default '2020-01-01'";
    const ownTypes = isMysql
      ? [`timestamp ${old} on update current_timestamp`, "bigint unsigned default 0"]
      : [`timestamptz ${old}`, "bigint default 9007199254740993"];

    test.each([
      ...[0, 3, 6].map((digits) => `${time}(${digits}) ${old}`),
      `${time}(0)`,
      `${time}(0) default '2099-01-01'`,
      "integer",
      "numeric(9,0) default 1",
      ...ownTypes,
    ])("%s rises with each change and revert, however quick", async (guard) => {
      const docs = await setUp({ guard });
      const first = await docs.guard();
      await docs.commit("fee", 6);
      const second = await docs.guard();
      const applied = await docs.commit("fee", 7);
      const third = await docs.guard();
      await desk.approve(await desk.revert(applied));
      const seen = [first, second, third, await docs.guard()];
      expect([...new Set(seen)].sort()).toEqual(seen);
      if (guard.includes(old)) {
        const ageMs = desk.services.now().getTime() - Date.parse(`${second.slice(0, 19)}Z`);
        expect(Math.abs(ageMs)).toBeLessThan(3_600_000);
      }
    });

    test("a date becomes today's, and a UUID a new one", async () => {
      const dated = await setUp({ guard: `date ${old}` });
      await dated.commit("fee", 6);
      expect(Date.now() - Date.parse(await dated.guard())).toBeLessThan(2 * 86_400_000);
      if (isMysql) return;
      const random = await setUp({ guard: "uuid default gen_random_uuid()" });
      const before = await random.guard();
      expect((await random.commit("fee", 6)).state).toBe("applied");
      expect(await random.guard()).not.toBe(before);
    });

    test("DATABASE GENERATED advances where the database does not", async () => {
      const docs = await setUp({ more: "ADVANCE VERSION guard USING DATABASE GENERATED" });
      await docs.commit("fee", 6);
      expect(await docs.guard()).toBe("2");
    });

    test("a trigger that stamps whole seconds is given its next second", async () => {
      const ddl = isMysql
        ? "create trigger docs_stamp before update on docs for each row set new.guard = now()"
        : `create function docs_stamp() returns trigger language plpgsql as 'begin new.guard = now(); return new; end';
          create trigger stamp before update on docs for each row execute function docs_stamp()`;
      const docs = await setUp({ guard: `${time}(0) ${old}`, ddl });
      const seen = new Set();
      for (const fee of [6, 7, 8]) {
        expect((await docs.commit("fee", fee)).state).toBe("applied");
        seen.add(await docs.guard());
      }
      expect(seen.size).toBe(3);
    });

    test("a text that nothing advances lets no update through", async () => {
      const docs = await setUp({ guard: "varchar(9) default 'etag'" });
      const outcome = await attempt(() => docs.commit("fee", 6));
      expect(outcome.ok ? outcome.value.reason : outcome.message).toMatch(/the guard, guard/);
      expect(await docs.sql("select fee from docs")).toEqual([["5"]]);
    });
  });

  describe("altered columns", () => {
    const retype = (column: string, type: string) =>
      `alter table docs ${isMysql ? `modify ${column}` : `alter ${column} type`} ${type}`;

    async function read(where: object[] = []) {
      const { model, drift } = (await activeAuthority(desk.services)) ?? {};
      const resource = model?.capabilities.get(`b.fee${count}`)?.resource;
      if (!resource) throw new Error("no resource");
      const plan = { from: resource.name, select: ["fee", "code"], where } as never;
      const { limits } = resource.boundary.spec;
      const query = resolvePlan(plan, resource, { now: new Date(), limits });
      const { rows } = await runQuery(
        query,
        scopeOf(agent(), resource.boundary, desk.env),
        desk.read,
      );
      return { drift, rows };
    }

    test("a widening stops no read and no open proposal, and its new values can be used", async () => {
      if (!isMysql) await desk.sql("create type letter as enum ('a', 'z')");
      const docs = await setUp({ code: isMysql ? "enum('a', 'z')" : "letter" });
      const earlier = await docs.propose("fee", 6);
      await docs.sql(retype("fee", "bigint"));
      await docs.sql(
        isMysql
          ? retype("code", "enum('a', 'm', 'z')")
          : "alter type letter add value 'm' after 'a'",
      );
      expect((await desk.approve(earlier)).state).toBe("applied");
      expect((await docs.commit("fee", 3_000_000_000)).state).toBe("applied");
      const applied = await docs.commit("code", "m");
      expect((await read()).rows).toEqual([[3_000_000_000, "m"]]);

      desk.wait(300);
      await checkDrift(desk.services);
      expect(await read([{ field: "code", op: "eq", value: "m" }])).toEqual({
        drift: [],
        rows: [[3_000_000_000, "m"]],
      });
      expect((await desk.approve(await desk.revert(applied))).state).toBe("applied");
    });

    test("a dropped NOT NULL is a widening, unless its column is in a key", async () => {
      const nullability = (column: string, type: string, isNullable: boolean) =>
        isMysql
          ? `alter table docs modify ${column} ${type} ${isNullable ? "" : "not"} null`
          : `alter table docs alter ${column} ${isNullable ? "drop" : "set"} not null`;
      const docs = await setUp({ ddl: nullability("fee", "integer", false) });
      const earlier = await docs.propose("code", "b");
      await docs.sql(nullability("fee", "integer", true));
      expect((await desk.approve(earlier)).state).toBe("applied");
      await docs.sql("update docs set fee = null");
      desk.wait(300);
      await checkDrift(desk.services);
      expect(await read()).toEqual({ drift: [], rows: [[null, "b"]] });

      const key = isMysql ? "primary key" : "constraint docs_pkey";
      await docs.sql(`alter table docs drop ${key}, add unique (id)`);
      expect(await codeOf(docs.propose("code", "c"))).toBe("ok");
      await docs.sql(nullability("id", "integer", true));
      expect(await codeOf(docs.propose("code", "c"))).toBe("DRIFT");
    });

    test("drift is found when proposing, and names its column", async () => {
      const docs = await setUp();
      const earlier = await docs.propose("fee", 6);
      await docs.sql(retype("fee", "smallint"));
      const named = expect.stringContaining("The column fee");
      expect(await attempt(() => docs.propose("fee", 7))).toMatchObject({
        code: "DRIFT",
        message: named,
      });
      expect(await desk.approve(earlier)).toMatchObject({ state: "failed", reason: named });
      await docs.sql(retype("fee", "integer"));
      expect(await codeOf(docs.propose("fee", 7))).toBe("ok");
    });

    test("drift in a column that the agent is not shown does not name it", async () => {
      const docs = await setUp();
      await docs.sql(retype("slug", "varchar(5)"));
      const refused = await attempt(() => docs.propose("remove"));
      expect(refused).toMatchObject({
        code: "DRIFT",
        message: expect.not.stringContaining("slug"),
      });
    });

    test("a reversible delete is refused while it would lose a new column", async () => {
      const docs = await setUp();
      const earlier = await docs.propose("remove");
      await docs.sql("alter table docs add added integer default 7");
      expect(await codeOf(docs.propose("remove"))).toBe("DRIFT");
      expect((await desk.approve(earlier)).state).toBe("failed");
      expect((await docs.commit("fee", 6)).state).toBe("applied");
    });
  });
});
