import * as z from "zod";
import { ValueType } from "../base/value.ts";
import type { TableName, WriteOperation } from "./schema.ts";

/* The lock: the catalog facts that a contract relied on when it was activated. */

export const LOCK_FORMAT = 1;

export const Engine = z.enum(["postgres", "mysql"]);
export type Engine = z.infer<typeof Engine>;

export const Column = z.object({
  name: z.string(),
  type: ValueType,
  /** The engine's own spelling, such as `numeric(12,2)`. A domain is spelled as its base type. */
  native: z.string(),
  /** How the engine tags this column in a result, so that drift shows with no extra query. */
  wireType: z.string(),
  nullable: z.boolean(),
  hasDefault: z.boolean(),
  /** The database computes it, so it cannot be written. */
  generated: z.boolean(),
  /** It is `generated` from a sequence, which an insert may overrule to put a deleted row back. */
  identity: z.boolean().optional(),
  /** For `text`: a string type, or one that is only shown as text. `other` is compared as its text. */
  textKind: z.enum(["string", "padded", "uuid", "enum", "other"]).optional(),
  /** An enum's members, in the database's order. */
  members: z.array(z.string()).optional(),
  /** The most characters, or bytes for `binary`. */
  maxLength: z.int().optional(),
  collation: z.string().optional(),
  /** Equality ignores case, accents or trailing spaces, so a scope key needs a stricter test. */
  looseEquality: z.boolean().optional(),
  /** The range of an `integer`, as exact text. */
  range: z.tuple([z.string(), z.string()]).optional(),
  /** All the digits of a `decimal`. */
  precision: z.int().optional(),
  /** The digits after the point of a `decimal`, or of a `timestamp`'s seconds. */
  scale: z.int().optional(),
  /** For `timestamp`: it stores an instant, not a wall-clock time. */
  zoned: z.boolean().optional(),
  /** For `array`. */
  elementType: ValueType.optional(),
  /** Its `native` at activation, if the column has been widened since. */
  widenedFrom: z.string().optional(),
});
export type Column = z.infer<typeof Column>;

const QualifiedName = z.object({ schema: z.string(), name: z.string() });

export const ForeignKey = z.object({
  columns: z.array(z.string()),
  table: QualifiedName,
  targetColumns: z.array(z.string()),
});
export type ForeignKey = z.infer<typeof ForeignKey>;

export const Table = QualifiedName.extend({
  kind: z.enum(["table", "partitioned", "view", "materialized_view", "foreign"]),
  columns: z.array(Column),
  /** Column sets that the catalog shows unique, the primary key first. */
  uniqueKeys: z.array(z.array(z.string())),
  foreignKeys: z.array(ForeignKey),
  /** The cascades, triggers and rules by which a delete here would reach other rows. */
  deleteEffects: z.array(z.string()),
  rowSecurity: z.boolean(),
  /** A failed transaction undoes its changes here. MySQL has storage engines where it does not. */
  transactional: z.boolean(),
  /** How far the contract's proposals go here, and so which later changes are drift. */
  written: z.enum(["changed", "deleted_from"]).optional(),
});
export type Table = z.infer<typeof Table>;

export const Posture = z.object({
  superuser: z.boolean(),
  bypassesRowSecurity: z.boolean(),
  ownsTables: z.boolean(),
  canWrite: z.boolean(),
});
export type Posture = z.infer<typeof Posture>;

export const SourceLock = z.object({
  name: z.string(),
  engine: Engine,
  version: z.string(),
  /** Where a table named without a schema is found. */
  defaultSchema: z.string(),
  /** What the read credential may do. */
  posture: Posture,
  tables: z.array(Table),
});
export type SourceLock = z.infer<typeof SourceLock>;

export const Lock = z.object({
  format: z.literal(LOCK_FORMAT),
  sources: z.array(SourceLock),
});
export type Lock = z.infer<typeof Lock>;

/** One way in which a database has moved from the lock. Without a column, it concerns the table. */
export const Drift = z.object({
  source: z.string(),
  schema: z.string(),
  table: z.string(),
  column: z.string().optional(),
  /** Completes a sentence about the table or column: "is gone". */
  change: z.string(),
  /** Reads are as safe as they were. */
  writesOnly: z.boolean().optional(),
});
export type Drift = z.infer<typeof Drift>;

/** A column that takes all the values that it took, and more: a longer text, a new enum value. */
export interface Widening extends Pick<Drift, "source" | "schema" | "table"> {
  widened: Column;
}

/** What a comparison of a lock with the catalogs finds. */
export type SchemaChange = Drift | Widening;

export function driftIn(changes: SchemaChange[]): Drift[] {
  return changes.filter((change) => "change" in change);
}

export function wideningsIn(changes: SchemaChange[]): Widening[] {
  return changes.filter((change) => "widened" in change);
}

/** The lock with each widened column as it is now. */
export function widenLock(lock: Lock, widenings: Widening[]): Lock {
  const widenTable = (source: string, table: Table): Table => {
    const own = widenings.filter(
      (each) => each.source === source && each.schema === table.schema && each.table === table.name,
    );
    const columns = table.columns.map(
      (column) => own.find(({ widened }) => widened.name === column.name)?.widened ?? column,
    );
    return { ...table, columns };
  };
  const sources = lock.sources.map((source) => ({
    ...source,
    tables: source.tables.map((table) => widenTable(source.name, table)),
  }));
  return { ...lock, sources };
}

/** Postgres's ids of `smallint`, `integer` and `varchar`, and of the types that they can grow to. */
const WIDER_WIRE_TYPES: Record<string, string[]> = {
  "21": ["23", "20"],
  "23": ["20"],
  "1043": ["25"],
};

/** Whether values that a result tags with this type can be read as the column's. */
export function fitsWireType(column: Column, wireType: string | undefined): boolean {
  return [column.wireType, ...(WIDER_WIRE_TYPES[column.wireType] ?? [])].includes(wireType ?? "");
}

/** What the database itself does when a table is written to. It is read afresh for each change. */
export interface WriteEffects {
  /** The columns whose change a foreign key carries into other rows. */
  cascadingColumns: string[];
  /** The catalog hides foreign keys until the reader has this grant, so any may cascade. */
  missingGrant?: string;
  /** Postgres's rules are among them. */
  triggers: { name: string; operation: WriteOperation }[];
  /** The table may have triggers that the reader cannot list. */
  hidesTriggers: boolean;
}

/** A table of a lock or of a catalog. */
export function findTable<T extends Table>(
  source: { defaultSchema: string; tables: T[] },
  wanted: TableName,
): T | undefined {
  const schema = wanted.schema ?? source.defaultSchema;
  return source.tables.find((table) => table.name === wanted.name && table.schema === schema);
}

/** A type without its schema, which may be named after the tenant that serves as the template. */
export function typeName({ native }: Pick<Column, "native">): string {
  return native.replace(/^("([^"]|"")*"|[^."(]+)\./, "");
}

/** Any set of columns that holds a unique key is unique too. */
export function isWithin(key: string[], columns: string[]): boolean {
  return key.every((column) => columns.includes(column));
}

const MEMBER_ESCAPES: Record<string, string> = { "0": "\0", n: "\n", r: "\r" };

/** The members that a type such as `enum('a','b')` or `set('a','b')` lists, in order. */
export function membersOf(native: string): string[] {
  return [...native.matchAll(/'((?:[^']|'')*)'/g)].map(([, member = ""]) =>
    member
      .replaceAll("''", "'")
      .replace(/\\(.)/gs, (_, letter) => MEMBER_ESCAPES[letter] ?? letter),
  );
}
