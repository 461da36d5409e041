import { type SQL, sql } from "drizzle-orm";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startGateway } from "../../cli/gateway/gateway.ts";
import { findTable } from "../../shared/contract/lock.ts";
import { refusalFor } from "../../shared/database/failure.ts";
import type { Source } from "../../shared/database/source.ts";
import { decodeValue } from "../../shared/database/values.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { openSource } from "../../shared/source/open.ts";
import { createDatabase, type TestDatabase } from "../support/databases.ts";

const options = { timeoutMs: 20_000 };

const COMMON = `
  create table notes (id bigint primary key, body text, amount decimal(30, 2), constraint positive check (id > 0));
  insert into notes values (9007199254740992, 'a', 123456789012345678.90), (9007199254740993, 'b', 0.01);
  create table visits (id int);`;

const SETUP = {
  postgres: `${COMMON}
    create table "user" ("order" int, "group" int, "paid?" text, "größe netto" text, "a""b\`$1" text);
    create table stored (doc jsonb, bytes bytea, at timestamptz, wall timestamp, day date, ratio float8,
      flag boolean, texts text[], times timestamptz[], blobs bytea[], span interval, spot point);
    create function visit() returns int language sql security definer
      as 'insert into visits values (1) returning id';
    create view sneaky as select visit() as id;
    create view slow as select id from notes, pg_sleep(10)`,
  mysql: `${COMMON}
    create table \`user\` (\`order\` int, \`group\` int, \`paid?\` text, \`größe netto\` text, \`a"b\`\`$1\` text);
    create table \`stored\` (doc json, bytes blob, at timestamp(6), wall datetime(6), day date, ratio double,
      flag tinyint(1), bits bit(9), big bigint unsigned, latin varchar(9) character set latin1, span time);
    create function visit() returns int deterministic begin insert into visits values (1); return 1; end;
    create view sneaky as select visit() as id;
    create view slow as select id from notes where sleep(10) = 0`,
};

const RUNNING = {
  postgres:
    "select pid from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'",
  mysql:
    "select id from performance_schema.processlist where db = database() and state = 'User sleep'",
};

describe.each([
  ["postgres", "Neon"],
  ["postgres", "Hyperdrive"],
  ["mysql", "PlanetScale"],
  ["mysql", "Hyperdrive"],
] as const)("%s through %s", (engine, transport) => {
  let db: TestDatabase;
  let reader: Source;
  let writer: Source;
  const rowsOf = async (statement: SQL) => (await reader.read(statement, options)).rows;
  const stored = sql.identifier("stored");

  async function storedValues(...names: string[]) {
    const { columns = [] } = findTable(await readCatalog(reader), { name: "stored" }) ?? {};
    const wanted = names.flatMap((name) => columns.filter((column) => column.name === name));
    const rows = await rowsOf(sql`select ${sql.raw(names.join())} from ${stored}`);
    await writer.transact([sql`delete from ${stored}`], options);
    return rows.map((row) => wanted.map((column, i) => decodeValue(row[i] ?? null, column)));
  }

  beforeAll(async () => {
    db = await createDatabase(engine);
    // Defaults that would change every value's spelling, had the transport not pinned its own.
    if (engine === "postgres") {
      const defaults =
        "timezone=Asia/Kolkata datestyle=German extra_float_digits=-5 bytea_output=escape intervalstyle=iso_8601";
      for (const [name, value] of defaults.split(" ").map((setting) => setting.split("="))) {
        await db.sql(`alter role ${db.roles.reader} set ${name} = '${value}'`);
      }
      await db.sql(
        `select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = '${db.roles.reader}'`,
      );
    }
    await db.sql(SETUP[engine]);
    const env = {
      read: { connectionString: db.targets.read },
      write: { connectionString: db.targets.write },
    };
    reader = transport === "Hyperdrive" ? openSource(env, "read") : db.read;
    writer = transport === "Hyperdrive" ? openSource(env, "write") : db.write;
  });
  afterAll(() => db.close());

  test("ids beyond 2^53 stay apart, and a sum keeps every digit", async () => {
    const change = sql`update notes set body = ${"c"} where id = ${9007199254740993n}`;
    expect(await writer.transact([change], options)).toMatchObject([{ affected: 1 }]);
    expect(await rowsOf(sql`select id, body from notes order by id`)).toEqual([
      ["9007199254740992", "a"],
      ["9007199254740993", "c"],
    ]);
    expect(await rowsOf(sql`select sum(amount) from notes`)).toEqual([["123456789012345678.91"]]);
  });

  test.each(['["a"]', "[]", '{"n": 9007199254740993}'])(
    "JSON %s and bytes return as stored",
    async (doc) => {
      const bytes = Uint8Array.of(0x00, 0xff, 0x80);
      await writer.transact(
        [sql`insert into ${stored} (doc, bytes) values (${doc}, ${bytes})`],
        options,
      );
      expect(await storedValues("doc", "bytes")).toEqual([[doc, "AP+A"]]);
    },
  );

  test("times and floats keep every digit, whatever the server's defaults", async () => {
    await db.sql(`insert into ${engine === "mysql" ? "`stored`" : "stored"} (at, wall, day, ratio) values
      ('2026-01-15 04:30:00.123456', '2026-07-15 04:30:00.000001', '2026-03-04', 0.30000000000000004)`);
    expect(await storedValues("at", "wall", "day", "ratio")).toEqual([
      ["2026-01-15T04:30:00.123456Z", "2026-07-15T04:30:00.000001Z", "2026-03-04", 0.1 + 0.2],
    ]);
  });

  if (engine === "postgres") {
    test("arrays, booleans and other types", async () => {
      await db.sql(`insert into stored (flag, texts, times, blobs, span, spot) values
        (false, array['a,b', null, 'NULL', '', '"\\'], '{2026-01-01}', array['\\x00ff80'::bytea], '26 hours', '(1,2)')`);
      expect(await storedValues("flag", "texts", "times", "blobs", "span", "spot")).toEqual([
        [
          false,
          ["a,b", null, "NULL", "", '"\\'],
          ["2026-01-01T00:00:00Z"],
          ["AP+A"],
          "26:00:00",
          "(1,2)",
        ],
      ]);
    });

    test("a row security setting lasts for its own call alone", async () => {
      await db.sql(`create table secrets (owner text); insert into secrets values ('ann'), ('bob');
        alter table secrets enable row level security;
        create policy own on secrets using (owner = current_setting('app.owner', true))`);
      const seenBy = async (owner?: string, statement = sql`select owner from secrets`) => {
        const settings = new Map(owner ? [["app.owner", owner]] : []);
        return (await reader.read(statement, { ...options, settings })).rows.flat();
      };
      expect(await seenBy("ann")).toEqual(["ann"]);
      expect(await seenBy()).toEqual([]);
      await expect(seenBy("bob", sql`select 1 / 0`)).rejects.toMatchObject({ failure: "data" });
      expect(await seenBy()).toEqual([]);
      const callers = Array.from({ length: 30 }, (_, i) => ["ann", "bob", undefined][i % 3]);
      const seen = await Promise.all(callers.map((owner) => seenBy(owner)));
      expect(seen).toEqual(callers.map((owner) => (owner ? [owner] : [])));
    });
  } else {
    test("TINYINT(1), zero dates, bits and other character sets return as stored", async () => {
      await db.sql(`set sql_mode = ''; insert into \`stored\` (flag, day, wall, bits, big, latin) values
        (0, '0000-00-00', '0000-00-00', 257, 18446744073709551615, 'größe'),
        (1, '2026-05-00', null, 0, 0, ''), (2, null, null, null, null, null)`);
      expect(await storedValues("flag", "day", "wall", "bits", "big", "latin")).toEqual([
        [0, "0000-00-00", "0000-00-00 00:00:00.000000", 257, "18446744073709551615", "größe"],
        [1, "2026-05-00", null, 0, 0, ""],
        [2, null, null, null, null, null],
      ]);
    });

    test("text in a _bin collation is text, and only bytes are bytes", async () => {
      await db.sql(`alter table \`stored\` add exact varchar(9) collate utf8mb4_0900_bin,
        add padded char(9) collate utf8mb4_bin, add body text collate latin1_bin,
        add mood enum('éclair') collate utf8mb4_bin, add raw varbinary(9), add fixed binary(2);
        insert into \`stored\` (exact, padded, body, mood, raw, fixed)
        values ('éclair', 'éclair', 'éclair', 'éclair', 'é', 'a')`);
      const computed = sql`select concat(exact, '!'), 'é' collate utf8mb4_bin from ${stored}`;
      expect(await rowsOf(computed)).toEqual([["éclair!", "é"]]);
      expect(await storedValues("exact", "padded", "body", "mood", "raw", "fixed")).toEqual([
        ["éclair", "éclair", "éclair", "éclair", "w6k=", "YQA="],
      ]);
    });

    test("each statement runs in UTC, a write too", async () => {
      const zone = sql`insert into ${stored} (latin) values (@@time_zone)`;
      await writer.transact([zone], options);
      expect(await rowsOf(sql`select latin, @@time_zone from ${stored}`)).toEqual([
        ["+00:00", "+00:00"],
      ]);
      await storedValues("latin");
    });
  }

  test("names that are keywords or hold ? and quotes work, and text stays text", async () => {
    const names = ["order", "group", "paid?", "größe netto", 'a"b`$1'];
    const columns = sql.join(
      names.map((name) => sql.identifier(name)),
      sql`, `,
    );
    const values = [
      "1",
      "2",
      "x'; COMMIT; DELETE FROM notes; --",
      "?' or 1=1 -- \\",
      "\uFEFF😀\r\n/*! */",
    ];
    const user = sql.identifier("user");
    await writer.transact([sql`insert into ${user} (${columns}) values ${values}`], options);
    const where = sql`${sql.identifier("paid?")} = ${values[2]} and ${sql.identifier("größe netto")} = ${values[3]}`;
    expect(await rowsOf(sql`select ${columns} from ${user} where ${where}`)).toEqual([values]);
    expect(await rowsOf(sql`select count(*) from notes`)).toEqual([["2"]]);
  });

  test("a read cannot write, through a view's function or under the writer's credential", async () => {
    for (const source of [reader, writer]) {
      const read = source.read(sql`select id from sneaky`, options);
      await expect(read).rejects.toMatchObject({ failure: "denied" });
    }
    expect(await db.sql("select * from visits")).toEqual([]);
  });

  test.each([
    ["a select", sql`select id from slow`],
    ["a common table expression", sql`with s as (select id from slow) select count(*) from s`],
  ])("the database stops %s at its time limit", async (_what, statement) => {
    const error = await reader.read(statement, { timeoutMs: 200 }).catch((thrown) => thrown);
    expect(refusalFor(error).code).toBe("TIMEOUT");
    expect(await db.sql(RUNNING[engine])).toEqual([]);
  });

  test("a failed statement undoes its transaction, and is told without the database's words", async () => {
    const first = sql`insert into notes (id) values (1)`;
    for (const [statement, expected] of [
      [sql`insert into notes (id, body) values (1, ${"private"})`, { failure: "unique" }],
      [sql`insert into notes (id) values (-1)`, { failure: "constraint", constraint: "positive" }],
      [sql`insert into notes (id) values (${"private"})`, { failure: "data" }],
      [sql`update notes set gone = 1`, { failure: "schema" }],
      [sql`delete from gone`, { failure: "schema" }],
    ] as const) {
      const error = await writer.transact([first, statement], options).catch((thrown) => thrown);
      expect(error).toMatchObject(expected);
      expect(JSON.stringify([error, error.stack, error.cause])).not.toMatch(/private/);
    }
    expect(await rowsOf(sql`select id from notes where id = 1`)).toEqual([]);
  });

  test("a wrong password is told apart from a lost reply", async () => {
    const url = new URL(transport === "Hyperdrive" ? String(db.targets.read) : db.urls.read);
    url.username = "stranger";
    const source = openSource(
      { wrong: transport === "Hyperdrive" ? { connectionString: url.href } : url.href },
      "wrong",
    );
    await expect(source.read(sql`select 1`, options)).rejects.toMatchObject({
      failure: "unreachable",
    });
  });

  if (transport === "Hyperdrive") {
    test("a read and a transaction's reads name a function that Hyperdrive never caches", async () => {
      const ownText =
        engine === "postgres"
          ? sql`select current_query()`
          : sql`select info from performance_schema.processlist where id = connection_id()`;
      const [inTransaction] = await writer.transact([ownText], options);
      for (const rows of [await rowsOf(ownText), inTransaction?.rows]) {
        expect(rows).toEqual([[expect.stringContaining("NOW()")]]);
      }
    });
  }

  if (transport === "Neon") {
    test("a commit for which Postgres has no connection to spare never began", async () => {
      await db.sql(`alter role ${db.roles.writer} connection limit 0;
        select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = '${db.roles.writer}'`);
      onTestFinished(
        async () => void (await db.sql(`alter role ${db.roles.writer} connection limit -1`)),
      );
      // The gateway's pool may not yet have seen its connections end.
      await vi.waitFor(
        () =>
          expect(writer.transact([sql`select 1`], options)).rejects.toMatchObject({
            failure: "unreachable",
            code: "53300",
          }),
        30_000,
      );
    });
  }

  if (transport !== "Hyperdrive") {
    test("a read is one request", async () => {
      db.traffic.requests = [];
      await rowsOf(sql`select 1`);
      expect(db.traffic.requests).toHaveLength(1);
    });

    test("a lost reply to a commit is reported as doubt", async () => {
      db.traffic.dropNext(
        "reply",
        ({ statements }) => engine === "postgres" || statements[0] === "commit",
      );
      const write = writer.transact([sql`insert into visits values (7)`], options);
      await expect(write).rejects.toMatchObject({ failure: "no_reply" });
      expect(await db.sql("select id from visits")).toEqual([["7"]]);
      await db.sql("delete from visits");
    });
  }

  test("a reply too large for a Worker is refused", async () => {
    const huge = sql`select repeat('x', 15000000) from notes`;
    await expect(rowsOf(huge)).rejects.toMatchObject({ failure: "too_large" });
  });

  if (transport === "PlanetScale") {
    test("a reply lost before the commit leaves no doubt and no change", async () => {
      db.traffic.dropNext("reply", ({ statements }) => statements.join().startsWith("insert"));
      const write = writer.transact([sql`insert into visits values (8)`], options);
      await expect(write).rejects.toMatchObject({ failure: "unreachable" });
      expect(await db.sql("select id from visits for update nowait")).toEqual([]);
    });

    test("the gateway types text in a _bin collation as Vitess does", async () => {
      let reply: unknown;
      db.traffic.intercept = async (_request, run) => {
        const sent = await run();
        reply = sent;
        return sent;
      };
      await rowsOf(sql`select exact, body, raw from ${stored}`);
      db.traffic.intercept = undefined;
      expect(Object(reply).body.result.fields).toMatchObject([
        { type: "VARBINARY", charset: 255 },
        { type: "BLOB", charset: 255 },
        { type: "VARBINARY", charset: 63 },
      ]);
    });

    test("the catalog tells Vitess from MySQL", async () => {
      const gateway = await startGateway({ read: { vitess: String(db.targets.read) } });
      onTestFinished(gateway.close);
      expect((await readCatalog(openSource(gateway.urls, "read"))).version).toMatch(/Vitess/);
      expect((await readCatalog(reader)).version).not.toMatch(/Vitess/);
    });

    test("the gateway keeps PlanetScale's limit of 100,000 rows", async () => {
      const digits = sql.raw(`(values ${Array.from({ length: 400 }, (_, i) => `row(${i})`)})`);
      const many = sql`select 1 from ${digits} as a, ${digits} as b`;
      await expect(rowsOf(many)).rejects.toMatchObject({ failure: "too_large" });
    });
  }
});
