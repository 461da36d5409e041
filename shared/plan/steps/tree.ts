import type { Link, Resource } from "../../contract/model.ts";
import type { FieldUse } from "../../contract/schema.ts";
import type { Aggregate, ColumnExpression, Expression, Literal } from "../query.ts";
import type { Step, StepTable } from "./schema.ts";

/* Steps with every name and type resolved. Like a `Query`, they hold no caller's name for SQL. */

/** Postgres's types, as far as they change an answer. */
export type StepType =
  | "int"
  | "bigint"
  /** A numeric with no fraction, such as a sum of bigints: dividing it keeps the remainder. */
  | "whole"
  | "decimal"
  | "float"
  | "boolean"
  | "text"
  | "enum"
  | "uuid"
  | "time"
  | "date"
  | "timestamp"
  | "instant"
  /** Held as a number of seconds. */
  | "interval"
  /** The two arguments of `age`, which can be shown, compared, or taken a part of. */
  | "age"
  /** It can be shown, counted and tested for NULL. */
  | "opaque"
  /** A literal that takes the type of whatever it meets. */
  | "unknown";

/** What is known of a value. It goes with the value from step to step. */
export interface Facts {
  /** For messages. */
  name: string;
  type: StepType;
  uses: readonly FieldUse[];
  withheld?: boolean;
  /** It is withheld, but its `ONLY` lists `FILTER`. */
  testable?: boolean;
  members?: string[];
  /** The column whose value this is, unchanged. */
  origin?: ColumnExpression;
  unit?: string;
  /** Division made it, so it is rounded when shown. */
  quotient?: boolean;
  /** An interval such as that between two times, whose whole days are days and not hours. */
  isDifference?: boolean;
  /** An interval that comes from `age`. Its seconds count 30 days a month, so they only sort it. */
  hasMonths?: boolean;
  /** How many times longer than a stored or given text it can be. */
  growth?: number;
  /** No two of its values fall in the same day, or month. */
  apart?: "day" | "month";
  /** A join repeated the row that it comes from. */
  isRepeated?: boolean;
}

export type Node = Facts & {
  /** Equal for equal formulas. */
  id: string;
  of: Node[];
  /** The columns under it, other than those of its own subqueries' tables. */
  leaves: Leaf[];
  size: number;
} & Shape;

export type Shape =
  | { kind: "column"; table: Table; value: Expression }
  | { kind: "output"; table: Table; term: number }
  /** A bare one is sent with no type, and takes that of its neighbour. */
  | { kind: "literal"; value: Literal | null; isBare?: boolean; months?: number }
  /** `operation` is a key of a dialect's operations. */
  | { kind: "call"; operation: string; word?: string }
  /** `of` is its columns in pairs: one of `from`, then one of `to`. */
  | { kind: "link"; link: Link; from: Table; to: Table }
  /** `of` is its input, which is NULL for the rows that it leaves out. */
  | { kind: "aggregate"; fn: AggregateFn; isDistinct: boolean; p?: string }
  | { kind: "window"; fn: string; args: Node[]; per: Node[]; order: Sort[]; rows?: Frame }
  | { kind: "subquery"; fn: "exists" | "in" | "scalar"; block: Block };

export type AggregateFn = Exclude<Aggregate["fn"], "count_distinct">;
export type Leaf = Extract<Node, { kind: "column" | "output" }>;
export type Frame = [number | null, number | null];

export interface Sort<By = Node> {
  by: By;
  descending: boolean;
  /** Undefined where the place of NULL does not matter. */
  nullsFirst?: boolean;
}

export interface Table {
  /** Ambit's name for it in a statement. */
  alias: string;
  /** The plan's name for it. */
  name: string;
  source: Resource | Block;
  /** The names of the columns that a plan may use. */
  names: string[];
  join: NonNullable<StepTable["join"]>;
  on: Node[];
  /** Columns that a name without a table does not mean, since `using` merged them. */
  merged: string[];
  /** The link that joined it. Whether its columns are NULL can be asked, though they be unlisted. */
  joinedBy: Extract<Node, { kind: "link" }>[];
  /** For a table that only a scoped row may lead to: the link from that row. */
  anchor?: Extract<Node, { kind: "link" }>;
  /** The columns of the resource that the statement reads. */
  read: Map<string, ColumnExpression>;
}

/** One resolved step. */
export interface Block {
  alias: string;
  tables: Table[];
  where: Node[];
  grouping?: { keys: Node[]; aggregates: Node[] };
  having: Node[];
  /** The outputs, and after them whatever is only sorted by, or was added for a later step. */
  terms: Node[];
  names: string[];
  isDistinct: boolean;
  /** Only rows where this term is 1 are kept. */
  firstBy?: number;
  /** By terms. Rows that tie on all of it are alike. */
  order: Sort<number>[];
  limit?: number;
  offset?: number;
  /** Its rows are those of two blocks. */
  combined?: { how: NonNullable<Step["combine"]>; sides: Block[] };
  /** Its rows are no longer those of a resource, so no relationship speaks of them. */
  isSummary: boolean;
  /** It names a column of a step around it, and so runs again for each of that one's rows. */
  isCorrelated?: boolean;
  isUniqueBy(terms: number[]): boolean;
  /** Adds a term for a later step to read, where one more would change no row. */
  addTerm?(node: Node): number;
}

export interface ResolvedSteps {
  /** In order. The last is the answer. */
  blocks: Block[];
  /** Those of subqueries too. */
  tables: Table[];
}

export function isResource(source: Resource | Block): source is Resource {
  return "spec" in source;
}

/** Its join keeps the rows that match none of the tables before it. */
export function keepsOwnRows({ join }: Table): boolean {
  return join === "right" || join === "full";
}

export function isLeaf(node: Node): node is Leaf {
  return node.kind === "column" || node.kind === "output";
}

/** It is the same in every row. */
export function isFixed(node: Node): boolean {
  return node.kind === "literal" || (node.kind === "call" && node.of.every(isFixed));
}

export function windowsIn(node: Node): Node[] {
  return node.kind === "window" ? [node] : node.of.flatMap(windowsIn);
}
