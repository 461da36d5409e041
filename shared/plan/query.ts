import type { ValueType } from "../base/value.ts";
import type { Column } from "../contract/lock.ts";
import type { Link, Resource } from "../contract/model.ts";
import type { AnswerLimits } from "../contract/schema.ts";
import type { ResolvedSteps } from "./steps/tree.ts";
import type { Bucket, CalculationFn, MeasureFn } from "./vocabulary.ts";

/* A query: a plan with every name, value and window resolved. It holds no caller's name for SQL. */

export interface Query {
  resource: Resource;
  /** If set, these make the rows and their order, and the terms only describe their outputs. */
  steps?: ResolvedSteps;
  /** The rows that the query reads. */
  from: Rows;
  where: Predicate[];
  /** The children that `over` measures read. Each kind is joined apart, so none multiplies. */
  branches: Branch[];
  /** `rows`: one for each source row. `groups`: one for each combination of the keys. */
  grain: "rows" | "groups";
  /** Every value of a result row, shown or not. Other parts name a term by its index here. */
  terms: Term[];
  columns: OutputColumn[];
  /** The time bucket whose gaps are filled. */
  fill?: { term: number; bucket: Bucket };
  having: Predicate[];
  /** Complete: no two rows tie on all of it. */
  order: SortKey[];
  /**
   * Set if all rows are fetched, to be filled, calculated, filtered and sorted in memory: the most
   * that there may be. Otherwise the database does that, and returns one page.
   */
  maxFetched?: number;
  offset: number;
  limit: number;
  limits: AnswerLimits;
  calendar: Calendar;
  /** Above 1, groups may be released only through protection. */
  minGroupSize: number;
  /** The secret under which withheld values are hashed where they must break a tie. */
  shuffleKey: string;
  notes: string[];
  /** The most cells that the answer can have. */
  worstCaseCells: number;
  /** Every table and column that the statement depends on, those of scopes and joins included. */
  uses: TableUse[];
}

export interface TableUse {
  source: string;
  schema: string;
  table: string;
  columns: string[];
}

export interface OutputColumn {
  name: string;
  type: ValueType;
  unit?: string;
  /** The model may see only tokens for its values. */
  withheld: boolean;
  term: number;
}

export interface Calendar {
  zone: string;
  weekStarts: "monday" | "sunday";
  fiscalYearStarts: number;
}

/** One appearance of a resource in a statement, under an alias that Ambit chose. */
export interface TableRef {
  alias: string;
  resource: Resource;
}

/** A table, and the tables that its many-to-one paths reach. */
export interface Rows {
  root: TableRef;
  joins: Join[];
}

export interface Join {
  link: Link;
  from: TableRef;
  to: TableRef;
}

/** The rows whose `link` points at `parent`. */
export interface Branch {
  link: Link;
  parent: TableRef;
  rows: Rows;
}

export type Term = FetchedTerm | CalculatedTerm;

interface TermFacts {
  type: ValueType;
  /** Division made it, so it is rounded when shown. */
  quotient?: boolean;
  /** The value is an index into these. */
  labels?: string[];
  withheld?: boolean;
}

export interface FetchedTerm extends TermFacts {
  /** A key is a selected, grouped or sorted value. A measure's expression holds aggregates. */
  role: "key" | "measure";
  value: Expression;
}

export interface CalculatedTerm extends TermFacts {
  role: "calculation";
  /** `percent_difference` is `compare`'s: how far the first is from the second, out of 100. */
  fn: CalculationFn | "percent_difference";
  of: number[];
  /** It starts again for each combination of these keys. */
  per: number[];
  /** The time bucket that it follows. */
  along?: number;
  n?: number;
  ascending?: boolean;
}

export interface SortKey {
  term: number;
  descending: boolean;
}

/** A value that has passed `literalFor`: a number is exact text, a timestamp is ISO 8601 in UTC. */
export type Literal = string | boolean;

export type Arithmetic = "add" | "subtract" | "multiply" | "divide";

export type Expression = { type: ValueType } & (
  | { kind: "column"; table: TableRef; column: Column; storedIn?: string }
  | { kind: "literal"; value: Literal }
  | { kind: "arithmetic"; fn: Arithmetic; left: Expression; right: Expression }
  | { kind: "elapsed"; from: Expression; to: Expression; unitSeconds: number }
  /** The instant at which a date begins. */
  | { kind: "day_start"; of: Expression; zone: string }
  | { kind: "bucket"; of: Expression; bucket: Bucket; calendar: Calendar }
  /** The index of the first predicate that holds, or NULL. */
  | { kind: "first_true"; of: Predicate[] }
  | { kind: "auto_band"; of: Expression; method: "quantile" | "equal_width"; n: number }
  | { kind: "aggregate"; aggregate: Aggregate }
  | { kind: "term"; term: number }
);

export type ColumnExpression = Extract<Expression, { kind: "column" }>;

export interface Aggregate {
  fn: Exclude<MeasureFn, "median" | "null_count" | "completion_rate">;
  /** Without it, rows are counted. */
  of?: Expression;
  where: Predicate[];
  /** Without it, the query's own rows are measured. */
  over?: Branch;
  /** For `percentile`, as exact text. */
  p?: string;
}

export type Relation = "eq" | "neq" | "lt" | "lte" | "gt" | "gte";
export type TextMatch = "contains" | "starts_with" | "ends_with";

/** True, false or unknown, as in SQL. */
export type Predicate =
  | { kind: "compare"; op: Relation; left: Expression; right: Expression }
  | { kind: "in"; of: Expression; values: Literal[] }
  | { kind: "is_null"; of: Expression }
  | { kind: "match"; op: TextMatch; of: Expression; text: string }
  | { kind: "and" | "or"; of: Predicate[] }
  | { kind: "not"; of: Predicate }
  | { kind: "exists"; branch: Branch; where: Predicate[] };

/** A quotient is shown to this many decimals. */
export const QUOTIENT_DECIMALS = 12;

export function isNumeric(type: ValueType): boolean {
  return type === "integer" || type === "decimal" || type === "float";
}

export function isTime(type: ValueType): boolean {
  return type === "date" || type === "timestamp";
}

/** The type of a sum, difference or product of such numbers, or with `divides` of a quotient. */
export function numericType(types: ValueType[], divides = false): ValueType {
  if (types.includes("float")) return "float";
  return divides || types.includes("decimal") ? "decimal" : "integer";
}
