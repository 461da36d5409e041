import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { createConnection } from "mysql2/promise";
import pg from "pg";
import type { Database } from "../../cli/gateway/gateway.ts";
import { packagePath } from "../../cli/paths.ts";
import { mysql2Options } from "../../shared/engines/mysql/mysql2.ts";
import { AS_TEXT } from "../../shared/engines/postgres/session.ts";

/* How each engine makes an empty database with its roles. Tests use databases.ts. */

export type Rows = (string | null)[][];

export interface Provisioned {
  /** The reader may SELECT. The writer may change rows and create the receipt table. */
  roles: { reader: string; writer: string };
  /** Each role's way in, as `startGateway` takes it: a direct URL, except on PGlite. */
  targets: { read: Database; write: Database; ledger?: Database };
  /** Runs any number of statements as the owner, and returns the last one's rows as text. */
  sql(text: string): Promise<Rows>;
  drop(): Promise<void>;
}

const PASSWORD = "secret";

/** Emptying a PGlite is much quicker than starting one, so a dropped one waits here for its next use. */
const idlePglites: PGlite[] = [];

const EMPTY_AGAIN = `
  do $$ declare name text; begin
    for name in select nspname from pg_namespace where nspname !~ '^(pg_|information_schema$)' loop
      execute format('drop schema %I cascade', name);
    end loop;
    for name in select rolname from pg_roles where rolname !~ '^(pg_|postgres$)' loop
      execute format('drop owned by %I; drop role %1$I', name);
    end loop;
  end $$;
  create schema public authorization pg_database_owner;
  grant usage on schema public to public;
  alter database postgres reset all`;

export async function provisionPglite(): Promise<Provisioned> {
  const pglite = idlePglites.pop() ?? (await PGlite.create({ loadDataDir: await emptyCluster() }));
  const roles = { reader: "reader", writer: "writer", keeper: "keeper" };
  await pglite.exec(postgresRoles("postgres", roles));
  return {
    roles,
    targets: {
      read: { pglite, role: roles.reader },
      write: { pglite, role: roles.writer },
      ledger: { pglite, role: roles.keeper },
    },
    async sql(text) {
      const asText = Object.keys(pglite.parsers).map((oid) => [oid, (value: string) => value]);
      const results = await pglite.exec(text, {
        rowMode: "array",
        parsers: Object.fromEntries(asText),
      });
      return (results.at(-1)?.rows ?? []) as Rows;
    },
    async drop() {
      for (const statement of ["rollback", "discard all", EMPTY_AGAIN])
        await pglite.exec(statement);
      idlePglites.push(pglite);
    },
  };
}

export async function provisionPostgres(): Promise<Provisioned> {
  const server = serverUrl("AMBIT_TEST_POSTGRES_URL");
  const name = freshName();
  const roles = { reader: `${name}_reader`, writer: `${name}_writer`, keeper: `${name}_keeper` };
  const admin = new pg.Client(server.href);
  await admin.connect();
  await admin.query(`create database ${name}`);
  const owner = new pg.Client(urlOf(server, name));
  await owner.connect();
  await owner.query(postgresRoles(name, roles));
  return {
    roles,
    targets: {
      read: urlOf(server, name, roles.reader),
      write: urlOf(server, name, roles.writer),
      ledger: urlOf(server, name, roles.keeper),
    },
    async sql(text) {
      const results = await owner.query({ text, rowMode: "array", types: AS_TEXT });
      return [results].flat().at(-1)?.rows ?? [];
    },
    async drop() {
      await owner.end();
      await admin.query(`drop database ${name} with (force)`);
      await admin.query(`drop role ${Object.values(roles).join(", ")}`);
      await admin.end();
    },
  };
}

export async function provisionMysql(name = freshName()): Promise<Provisioned> {
  const server = serverUrl("AMBIT_TEST_MYSQL_URL");
  const roles = { reader: `${name}_reader`, writer: `${name}_writer` };
  const settings = { multipleStatements: true, allowPublicKeyRetrieval: true };
  const owner = await createConnection({ ...mysql2Options(server), ...settings });
  await owner.query(`
    create database ${name} character set utf8mb4;
    use ${name}; set time_zone = '+00:00';
    create user ${roles.reader} identified by '${PASSWORD}', ${roles.writer} identified by '${PASSWORD}';
    grant select on ${name}.* to ${roles.reader};
    grant select, insert, update, delete, create on ${name}.* to ${roles.writer}`);
  return {
    roles,
    targets: { read: urlOf(server, name, roles.reader), write: urlOf(server, name, roles.writer) },
    async sql(text) {
      // The added statement makes the driver return a list of results, however many there are.
      const [results] = await owner.query({
        sql: `do 0; ${text.trim()}`,
        rowsAsArray: true,
        typeCast: (field) => field.string("utf8"),
      });
      const last = (results as unknown[]).at(-1);
      return Array.isArray(last) ? last : [];
    },
    async drop() {
      await owner.query(
        `rollback; drop database ${name}; drop user ${roles.reader}, ${roles.writer}`,
      );
      await owner.end();
    },
  };
}

/** Default privileges cover whatever the owner creates later, in any schema. */
function postgresRoles(database: string, roles: Record<"reader" | "writer" | "keeper", string>) {
  const { reader, writer, keeper } = roles;
  return `
    set time zone 'UTC';
    create role ${reader} login password '${PASSWORD}';
    create role ${writer} login password '${PASSWORD}';
    create role ${keeper} login password '${PASSWORD}';
    grant create on database ${database} to ${keeper};
    create schema ambit authorization ${writer};
    alter default privileges grant usage on schemas to ${reader}, ${writer};
    alter default privileges grant select on tables to ${reader};
    alter default privileges grant select, insert, update, delete on tables to ${writer};
    alter default privileges grant usage on sequences to ${writer}`;
}

/** Loading a saved empty cluster is several times quicker than making one. */
async function emptyCluster() {
  const manifest = readFileSync(
    packagePath("node_modules/@electric-sql/pglite/package.json"),
    "utf8",
  );
  const file = packagePath(`node_modules/.cache/pglite-${JSON.parse(manifest).version}.tar`);
  if (!existsSync(file)) {
    const pglite = await PGlite.create();
    const archive = await pglite.dumpDataDir("none");
    await pglite.close();
    const partial = `${file}.${freshName()}`;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(partial, Buffer.from(await archive.arrayBuffer()));
    renameSync(partial, file);
  }
  return new Blob([readFileSync(file)]);
}

function serverUrl(variable: string) {
  const url = process.env[variable];
  if (!url) throw new Error(`${variable} is not set. Only *.full.test.ts files get real servers.`);
  return new URL(url);
}

function urlOf(server: URL, database: string, user?: string) {
  const url = new URL(server);
  url.pathname = database;
  if (user) Object.assign(url, { username: user, password: PASSWORD });
  return url.href;
}

function freshName() {
  return `ambit${randomBytes(6).toString("hex")}`;
}
