import * as z from "zod";
import { ValueType } from "../base/value.ts";
import type { TableName } from "./schema.ts";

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

/** A table of a lock or of a catalog. */
export function findTable<T extends Table>(
  source: { defaultSchema: string; tables: T[] },
  wanted: TableName,
): T | undefined {
  const schema = wanted.schema ?? source.defaultSchema;
  return source.tables.find((table) => table.name === wanted.name && table.schema === schema);
}

/** Any set of columns that holds a unique key is unique too. */
export function isWithin(key: string[], columns: string[]): boolean {
  return key.every((column) => columns.includes(column));
}
