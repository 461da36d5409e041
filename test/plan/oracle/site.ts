import type { TestDatabase } from "../../support/databases.ts";
import { createReader, type Reader } from "../support/reader.ts";
import { nativeOf, type Server, TIERS, typeOn } from "./columns.ts";
import { seeded } from "./random.ts";
import {
  BOUNDARIES,
  type Cell,
  contractText,
  type Data,
  randomData,
  randomInstant,
  SHAPES,
  TENANTS,
  visibleData,
} from "./world.ts";

/* The world in a real database. */

const CASES_PER_WORLD = 50;
const FIRST_SEED = Number(process.env.AMBIT_TEST_SEED ?? 0);

export type World = Awaited<ReturnType<Site["world"]>>;

/** A database that has none of the world's tables yet. */
export class Site {
  private tables?: { isIndexed: boolean; reader: Reader };

  constructor(
    readonly database: TestDatabase,
    readonly server: Server = database.engine,
  ) {}

  /** One world for each 50 cases. Those with the same tables come together. */
  async *worlds(count: number) {
    const length = Math.ceil(count / CASES_PER_WORLD);
    const seeds = Array.from({ length }, (_, index) => FIRST_SEED + index);
    for (const seed of seeds.sort((a, b) => (a % 2) - (b % 2))) yield await this.world(seed);
  }

  /** Loads one seed's rows. An odd seed has integer tenant keys, and an index on each column. */
  async world(seed: number) {
    const isIndexed = seed % 2 === 1;
    const reader = await this.reader(isIndexed);
    const random = seeded(seed);
    const data = randomData(random);
    const load = (rows: Data) => this.database.sql(rowsSql(this.server, rows, isIndexed));
    await load(withHostileRows(data, this.server, 0.5));
    const cases = Array.from({ length: CASES_PER_WORLD }, () => ({
      boundary: random.pick(BOUNDARIES),
      now: new Date(randomInstant(random)),
    }));
    return { seed, random, data, reader, load, cases };
  }

  async reader(isIndexed = false) {
    if (this.tables?.isIndexed === isIndexed) return this.tables.reader;
    const { database, server } = this;
    if (this.tables) await database.sql(`drop table ${Object.keys(SHAPES).join(", ")}`);
    await database.sql(this.tables ? tablesSql(server, isIndexed) : schemaSql(server, isIndexed));
    this.tables = { isIndexed, reader: await this.readerWith({}, isIndexed) };
    return this.tables.reader;
  }

  /** A reader of the present tables, under a contract with further clauses. */
  readerWith(rules: Record<string, string[]>, isIndexed = this.tables?.isIndexed) {
    return createReader(this.database, contractText(rules), { tenant: isIndexed ? "1" : "acme" });
  }
}

export function schemaSql(server: Server, isIndexed = false) {
  const enums = ["tier", "level"].map((name) => `type ${name} as enum ('${TIERS.join("', '")}')`);
  const extensions = ["citext", "ltree"].map((name) => `extension ${name} schema extras`);
  const types = { mysql: [], pglite: enums, postgres: [...enums, "schema extras", ...extensions] };
  return [...types[server].map((each) => `create ${each}`), tablesSql(server, isIndexed)].join(";");
}

function tablesSql(server: Server, isIndexed: boolean) {
  // This collation holds acme, ACME and "acme " equal.
  const name = server === "mysql" ? "varchar(20) collate utf8mb4_general_ci" : "varchar(20)";
  const scope = `org ${isIndexed ? "integer" : name}, author ${name}, hidden integer`;
  const statements = Object.entries(SHAPES).flatMap(([table, { key, columns }]) => {
    const own = Object.entries(columns).map(
      ([column, kind]) => `${column} ${typeOn(server, column, kind) ?? "varchar(40)"}`,
    );
    const indexed = isIndexed
      ? ["org", ...Object.keys(columns)].filter((c) => c !== "extra" && c !== "facts")
      : [];
    const parts = [...own, scope, `primary key (${key.join(", ")})`];
    return server === "mysql"
      ? `create table ${table} (${[...parts, ...indexed.map((c) => `index (${c})`)].join(", ")})`
      : [
          `create table ${table} (${parts.join(", ")})`,
          ...indexed.map((column) => `create index on ${table} (${column})`),
        ];
  });
  return statements.join(";\n");
}

/** Replaces every row of the database with these. The session must be in UTC. */
export function rowsSql(server: Server, data: Data, isIndexed = false) {
  const statements = Object.entries(data).flatMap(([table, rows]) => {
    const names = Object.keys(rows[0] ?? {});
    const spell = (cell: Cell | undefined, name: string) => {
      const kind = SHAPES[table]?.columns[name];
      if (cell === null || cell === undefined) return "null";
      if (name === "org" && isIndexed) return TENANTS.indexOf(`${cell}`) + 1;
      const code = kind && nativeOf(name, kind).codes?.[cell];
      if (code) return code;
      if (name === "digest")
        return server === "mysql" ? `from_base64('${cell}')` : `decode('${cell}', 'base64')`;
      if (kind === "timestamp" && typeof cell === "number")
        return `'${new Date(cell).toISOString().replace("T", " ").replace("Z", "")}'`;
      return kind === "integer" ? cell : `'${cell}'`;
    };
    const tuples = rows.map((row) => `(${names.map((name) => spell(row[name], name)).join(", ")})`);
    const insert = `insert into ${table} (${names.join(", ")}) values ${tuples.join(", ")}`;
    return [`delete from ${table}`, ...(rows.length > 0 ? [insert] : [])];
  });
  return ["begin", ...statements, "commit"].join(";\n");
}

/** In the rows that the caller may not see, this share of the values are ones that formulas fail on. */
export function withHostileRows(data: Data, server: Server, share: number): Data {
  const visible = visibleData(data);
  const { chance } = seeded(0);
  const tables = Object.entries(SHAPES).map(([table, { key, columns, links }]) => {
    const keys = [...key, ...Object.values(links).flatMap(({ on }) => on)];
    const hostile = Object.entries(columns).flatMap(([column, kind]) => {
      const value = nativeOf(column, kind).hostile?.[Number(server === "mysql")];
      return value && !keys.includes(column) ? [[column, value]] : [];
    });
    const rows = data[table]?.map((row) =>
      visible[table]?.includes(row)
        ? row
        : { ...row, ...Object.fromEntries(hostile.filter(() => chance(share))) },
    );
    return [table, rows];
  });
  return Object.fromEntries(tables);
}
