import { type SQL, sql } from "drizzle-orm";
import { present } from "../../base/assert.ts";
import { groupBy } from "../../base/group-by.ts";
import type { Column, ForeignKey } from "../../contract/lock.ts";
import type { TableName } from "../../contract/schema.ts";
import type { Source } from "../source.ts";
import type { Catalog, CatalogTable } from "./catalog.ts";
import { CATALOG_READ, hiddenDeleteEffects } from "./facts.ts";
import { mysqlType } from "./mysql-types.ts";

const OLDEST_VERSION = "8.0.16";

/** NULL is read as "". */
type Row<Key extends string> = Record<Key, string>;

/** Each query reads one schema and has no union, which is what Vitess can route. */
export async function readMysqlCatalog(source: Source, wanted?: TableName[]): Promise<Catalog> {
  const server = await readServer(source);
  const { version, defaultSchema } = server;
  const unsupported = unsupportedBy(server);
  const bySchema = wanted ? groupBy(wanted, ({ schema }) => schema ?? defaultSchema) : undefined;
  const schemas = unsupported.length > 0 ? [] : [...(bySchema?.keys() ?? [defaultSchema])];
  const tables: CatalogTable[] = [];
  let canWrite = server.deletes !== "0";
  for (const schema of schemas) {
    const names = bySchema?.get(schema)?.map(({ name }) => name);
    const rows = await readSchema(source, schema, names);
    canWrite ||= rows.columns.some(({ rights }) => /insert|update/.test(rights));
    tables.push(...tablesOf(schema, rows));
  }
  const superuser = server.administers !== "0";
  const posture = { superuser, canWrite, bypassesRowSecurity: false, ownsTables: false };
  return { engine: "mysql", version, defaultSchema, posture, tables, unsupported };
}

type Server = Row<"version" | "defaultSchema" | "mode" | "zone" | "administers" | "deletes">;

async function readServer(source: Source): Promise<Server> {
  const granted = (level: string, rights: string): string => `(
    select count(*) from information_schema.${level}_privileges
    where replace(grantee, '''', '') = current_user() and privilege_type in (${rights}))`;
  const fields = {
    // Vitess answers @@version itself, as in 8.0.31-Vitess, but passes version() on to MySQL.
    version: "@@version",
    defaultSchema: "database()",
    mode: "@@global.sql_mode",
    zone: "timediff(now(), utc_timestamp())",
    administers: granted("user", "'SUPER', 'CREATE USER'"),
    deletes: ["user", "schema", "table"]
      .map((level) => granted(level, "'DELETE', 'DROP'"))
      .join("+"),
  };
  return present((await select(source, fields, sql``))[0], "a row of server facts");
}

function unsupportedBy({ version, defaultSchema, mode, zone }: Server): string[] {
  const isTooOld = version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0;
  const reasons = [
    (isTooOld || /mariadb/i.test(version)) &&
      `Its version is ${version}, and Ambit needs MySQL ${OLDEST_VERSION} or later.`,
    mode.includes("NO_BACKSLASH_ESCAPES") &&
      "Its sql_mode has NO_BACKSLASH_ESCAPES, which must be taken out.",
    // Before 8.0.17 MySQL ignores the hint with which each statement sets its zone.
    zone !== "00:00:00" && "Its sessions cannot be put in UTC: set its time_zone to '+00:00'.",
    defaultSchema === "" && "Its URL names no database.",
  ];
  return reasons.filter((reason) => reason !== false);
}

interface SchemaRows {
  tables: Row<"table" | "type" | "engine" | "options" | "comment">[];
  columns: Row<
    | "table"
    | "name"
    | "native"
    | "nullable"
    | "hasDefault"
    | "extra"
    | "length"
    | "collation"
    | "rights"
    | "comment"
  >[];
  indexes: Row<"table" | "name" | "column" | "nonUnique">[];
  keys: Row<"table" | "name" | "column" | "targetSchema" | "target" | "targetColumn">[];
  cascades: Row<"table" | "name" | "child">[];
  triggers: Row<"table" | "name">[];
}

async function readSchema(source: Source, schema: string, names?: string[]): Promise<SchemaRows> {
  const from = (
    view: string,
    schemaColumn = "table_schema",
    tableColumn = "table_name",
  ): SQL => sql`
    from information_schema.${sql.raw(view)} where ${sql.raw(schemaColumn)} = ${schema}
    and ${sql.raw(tableColumn)} ${names ? sql`in ${names}` : sql`<> 'ambit_receipts'`}`;
  const table = "table_name";
  const [tables, columns, indexes, keys, cascades, triggers] = await Promise.all([
    select(
      source,
      {
        table,
        type: "table_type",
        engine: "engine",
        options: "create_options",
        comment: "table_comment",
      },
      sql`${from("tables")} order by table_name`,
    ),
    select(
      source,
      {
        table,
        name: "column_name",
        native: "column_type",
        nullable: "is_nullable",
        hasDefault: "column_default is not null",
        extra: "extra",
        length: "character_maximum_length",
        collation: "collation_name",
        rights: "privileges",
        comment: "column_comment",
      },
      sql`${from("columns")} order by ordinal_position`,
    ),
    select(
      source,
      { table, name: "index_name", column: "column_name", nonUnique: "non_unique" },
      sql`${from("statistics")} order by index_name <> 'PRIMARY', index_name, seq_in_index`,
    ),
    select(
      source,
      {
        table,
        name: "constraint_name",
        column: "column_name",
        targetSchema: "referenced_table_schema",
        target: "referenced_table_name",
        targetColumn: "referenced_column_name",
      },
      sql`${from("key_column_usage")} and referenced_table_name is not null
        order by constraint_name, ordinal_position`,
    ),
    select(
      source,
      { table: "referenced_table_name", name: "constraint_name", child: table },
      sql`${from("referential_constraints", "unique_constraint_schema", "referenced_table_name")}
        and delete_rule in ('CASCADE', 'SET NULL', 'SET DEFAULT') order by constraint_name`,
    ),
    select(
      source,
      { table: "event_object_table", name: "trigger_name" },
      sql`${from("triggers", "event_object_schema", "event_object_table")}
        and event_manipulation = 'DELETE' order by trigger_name`,
    ),
  ]);
  return { tables, columns, indexes, keys, cascades, triggers };
}

function tablesOf(schema: string, rows: SchemaRows): CatalogTable[] {
  const columnsOf = byTable(rows.columns);
  const indexesOf = byTable(rows.indexes);
  const keysOf = byTable(rows.keys);
  const cascadesOf = byTable(rows.cascades);
  const triggersOf = byTable(rows.triggers);
  return rows.tables.map(({ table, type, engine, options, comment }) => {
    const stored = options.includes("partitioned") ? "partitioned" : "table";
    const kind = type.includes("VIEW") ? "view" : stored;
    const indexes = [...groupBy(indexesOf(table), ({ name }) => name).values()];
    return {
      schema,
      name: table,
      kind,
      columns: columnsOf(table).map(columnOf),
      // A part that is an expression has no column.
      uniqueKeys: indexes
        .filter((parts) => parts.every(({ column, nonUnique }) => column && nonUnique === "0"))
        .map((parts) => parts.map(({ column }) => column)),
      indexed: [...new Set(indexes.flatMap(([first]) => first?.column || []))],
      foreignKeys: [...groupBy(keysOf(table), ({ name }) => name).values()].map(foreignKeyOf),
      deleteEffects: [
        ...cascadesOf(table).map(({ name, child }) => `the foreign key ${name} of ${child}`),
        ...triggersOf(table).map(({ name }) => `the trigger ${name}`),
        ...hiddenDeleteEffects(kind),
      ],
      comment: kind === "view" ? "" : comment,
      columnComments: new Map(columnsOf(table).map((column) => [column.name, column.comment])),
      allowedValues: new Map(),
      rowSecurity: false,
      transactional: kind === "view" || engine === "InnoDB",
      unreadable: columnsOf(table)
        .filter(({ rights }) => !rights.includes("select"))
        .map(({ name }) => name),
    };
  });
}

function columnOf(row: SchemaRows["columns"][number]): Column {
  const generated = /(VIRTUAL|STORED) GENERATED/.test(row.extra);
  return {
    name: row.name,
    native: row.native,
    nullable: row.nullable === "YES",
    hasDefault: row.hasDefault === "1" || generated || row.extra.includes("auto_increment"),
    generated,
    ...mysqlType(row.native, Number(row.length), row.collation),
  };
}

function foreignKeyOf(parts: SchemaRows["keys"]): ForeignKey {
  const { targetSchema, target } = present(parts[0], "a column in a foreign key");
  return {
    columns: parts.map(({ column }) => column),
    table: { schema: targetSchema, name: target },
    targetColumns: parts.map(({ targetColumn }) => targetColumn),
  };
}

async function select<Key extends string>(
  source: Source,
  fields: Row<Key>,
  rest: SQL,
): Promise<Row<Key>[]> {
  const statement = sql`select ${sql.raw(Object.values(fields).join(", "))} ${rest}`;
  const { columns, rows } = await source.read(statement, CATALOG_READ);
  // Some of the catalog's text is typed as bytes.
  const textOf = (text: string, position: number): string =>
    columns[position]?.wireType === "binary" ? Buffer.from(text.slice(2), "hex").toString() : text;
  return rows.map((row) => {
    const entries = Object.keys(fields).map((key, i) => [key, textOf(row[i] ?? "", i)]);
    return Object.fromEntries(entries);
  });
}

function byTable<T extends { table: string }>(rows: T[]): (table: string) => T[] {
  const groups = groupBy(rows, ({ table }) => table);
  return (table) => groups.get(table) ?? [];
}
