import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "drizzle-orm";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startGateway } from "../../cli/gateway/gateway.ts";
import { withPlainSslMode } from "../../cli/gateway/postgres.ts";
import { type Ledger, openLedger } from "../../shared/ledger/ledger.ts";
import { migrateLedger } from "../../shared/ledger/migrate.ts";
import { findDrift } from "../../shared/source/drift.ts";
import { openSource } from "../../shared/source/open.ts";
import { createDatabase, MIGRATIONS, type TestDatabase } from "../support/databases.ts";
import { lockOf, resource } from "./contracts.ts";

const options = { timeoutMs: 5000 };
let db: TestDatabase;
let ledger: Ledger;

beforeAll(async () => {
  db = await createDatabase("pglite", "create table notes (id int primary key, tenant text)");
  ({ ledger } = await db.createLedger());
  vi.spyOn(console, "warn").mockImplementation(() => {});
});
afterAll(() => db.close());

describe("the gateway on the embedded database", () => {
  test("keeps parallel callers' roles and settings apart on its one connection", async () => {
    const whoAmI = sql`select current_user, current_setting('app.caller')`;
    const calls = Array.from({ length: 20 }, async (_, i) => {
      const settings = new Map([["app.caller", `${i}`]]);
      const { rows } = await (i % 2 ? db.read : db.write).read(whoAmI, { ...options, settings });
      expect(rows).toEqual([[i % 2 ? "reader" : "writer", `${i}`]]);
    });
    await Promise.all(calls);
  });

  test("gives each role only its own rights", async () => {
    const denied = { failure: "denied" };
    await expect(db.read.transact([sql`delete from notes`], options)).rejects.toMatchObject(denied);
    const migrations = sql`select * from ambit_migrations.applied`;
    await expect(db.write.read(migrations, options)).rejects.toMatchObject(denied);
  });

  test("refuses one database's password for another", async () => {
    const url = new URL(db.urls.write);
    url.password = new URL(db.urls.read).password;
    db.traffic.requests = [];
    const read = openSource({ url: url.href }, "url").read(sql`select 1`, options);
    await expect(read).rejects.toMatchObject({ failure: "unreachable" });
    expect(db.traffic.requests).toEqual([]);
  });

  test("answers a malformed request with an error, and goes on", async () => {
    const endpoint = new URL(db.urls.read).searchParams.get("http_endpoint") ?? "";
    const headers = { "Neon-Connection-String": db.urls.read };
    expect((await fetch(endpoint, { method: "POST", headers, body: "{" })).status).toBe(400);
    expect((await fetch(endpoint)).status).toBe(404);
    expect((await db.read.read(sql`select 1`, options)).rows).toEqual([["1"]]);
  });

  test("says which address is wrong, without quoting it", async () => {
    const started = startGateway({ main: "reader:hunter2@localhost" });
    await expect(started).rejects.toThrow(/^(?!.*hunter2).*address of main is not/);
  });

  test("serves a lock and its drift", async () => {
    const lock = await lockOf(db.read, resource("notes"));
    expect(await findDrift(lock, () => db.read)).toEqual([]);
    await db.sql("alter table notes drop tenant");
    expect(await findDrift(lock, () => db.read)).toMatchObject([
      { table: "notes", column: "tenant" },
    ]);
  });
});

describe("the ledger", () => {
  test("fails as UNAVAILABLE, with no parameter in the error or the log", async () => {
    const bad = () => ledger.execute(sql`select ${"private"}::int`);
    const select = ledger.select({ n: sql`${"private"}::int` }).from(sql`pg_class`);
    for (const query of [bad, () => ledger.batch([bad()]), () => select]) {
      const error = await query().then(
        () => undefined,
        (thrown) => thrown,
      );
      expect(error).toMatchObject({
        refusal: { code: "UNAVAILABLE" },
        reason: { failure: "data" },
      });
      expect(JSON.stringify([error, error.stack, error.cause])).not.toContain("private");
    }
    expect(JSON.stringify(vi.mocked(console.warn).mock.calls)).not.toContain("private");
  });

  test("names its variable when that is missing or is not Postgres", () => {
    expect(() => openLedger(undefined)).toThrow(/UNAVAILABLE.*AMBIT_LEDGER_URL/);
    expect(() => openLedger("mysql://u:p@aws.connect.psdb.cloud/x")).toThrow(/AMBIT_LEDGER_URL/);
  });

  test("migrates once, wholly or not at all, whatever the line endings", async () => {
    expect(await migrateLedger(ledger, MIGRATIONS)).toBe(0);
    await db.sql("delete from ambit_migrations.applied");
    const folder = mkdtempSync(join(tmpdir(), "ambit-migrations-"));
    const migrate = (...files: string[]) => {
      mkdirSync(join(folder, "meta"), { recursive: true });
      const entries = files.map((text, i) => {
        writeFileSync(join(folder, `${i}.sql`), text);
        return { tag: `${i}`, when: i };
      });
      writeFileSync(join(folder, "meta/_journal.json"), JSON.stringify({ entries }));
      return migrateLedger(ledger, folder);
    };
    const first = "create schema one;\n--> statement-breakpoint\ncreate table one.a (\nid int);";

    await expect(migrate(first, "broken")).rejects.toThrow(/UNAVAILABLE/);
    expect(await db.sql("select to_regclass('one.a')")).toEqual([[null]]);
    expect((await Promise.all([migrate(first), migrate(first)])).sort()).toEqual([0, 1]);
    expect(await migrate(first.replaceAll("\n", "\r\n"), "create table one.b ()")).toBe(1);
    await expect(migrate(first, "create schema other")).rejects.toThrow(/another build/);
    await expect(migrate(first)).rejects.toThrow(/newer Ambit/);
    rmSync(folder, { recursive: true });
  });
});

test.each([
  ["localhost", "prefer", "disable"],
  ["127.0.0.1", "allow", "disable"],
  ["localhost", "require", "verify-full"],
  ["db.example", "prefer", "verify-full"],
  ["db.example", "no-verify", "no-verify"],
])("Postgres at %s with sslmode=%s is reached with %s", (host, given, used) => {
  const url = withPlainSslMode(new URL(`postgres://reader@${host}/app?sslmode=${given}`));
  expect(url.searchParams.get("sslmode")).toBe(used);
});
