import type { Value, ValueType } from "../../base/value.ts";
import type { FieldUsed } from "../../contract/coverage.ts";
import type { Resource } from "../../contract/model.ts";
import type { AnswerLimits } from "../../contract/schema.ts";
import type { Bucket, CalculationFn } from "../../plan/vocabulary.ts";
import type { Expr, Select, Sort } from "./tree.ts";

/** The alias under which an answer reads the tree's rows. */
export const ANSWER = "r";

/** A quotient is shown to this many decimals. */
export const QUOTIENT_DECIMALS = 12;

/** What a front end makes of a question: the tree, and how its rows become an answer. */
export interface Lowered {
  /** It has a column for each term. */
  tree: Select;
  /** Every value of a result row, shown or not. Other parts name a term by its index here. */
  terms: Term[];
  columns: OutputColumn[];
  /** `rows`: one for each source row. `groups`: one for each combination of a plan's keys. */
  grain: "rows" | "groups";
  /** The term whose empty time buckets are added. */
  fill?: number;
  /** Conditions on the terms' values. */
  having: Expr[];
  /** Complete: no two rows tie on all of it. */
  order: Sort<number>[];
  /**
   * Set if all rows are fetched, to be filled, calculated, filtered and sorted in the Worker: the
   * most that there may be. Otherwise the database does that, and returns one page.
   */
  maxFetched?: number;
  /** The most rows that there can be. */
  maxRows: number;
  zone: string;
  notes: string[];
}

/** A question that has passed every rule which does not depend on who asks it. */
export interface Query extends Omit<Lowered, "maxRows"> {
  resource: Resource;
  offset: number;
  limit: number;
  limits: AnswerLimits;
  /** The page ends before its rows pass this size, though its first may do so alone. */
  pageBytes?: number;
  /** Withheld values will be swapped for tokens, so they need only be told apart. */
  showsTokens?: boolean;
  /** Above 1, groups may be released only through protection. */
  minGroupSize: number;
  /** The secret under which withheld values are hashed where they must break a tie. */
  shuffleKey: () => string;
  /** The most cells that the answer can have. */
  worstCaseCells: number;
  /** Every table and column that the statement depends on, those of scopes and joins included. */
  uses: TableUse[];
  /** The fields that it uses of each table, by alias, which decide the grants that apply. */
  fieldsUsed: Map<string, FieldUsed[]>;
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

export interface Term {
  /** A key is a selected, grouped or sorted value. The Worker works out a calculation. */
  role: "key" | "measure" | "calculation";
  /** The tree's column for it, under the alias `ANSWER`. */
  value: Expr;
  /** The value is an index into these. */
  labels?: string[];
  bucket?: Bucket;
  /** A measure's value over no rows, if that is not NULL. */
  ofNothing?: Value;
  calculation?: Calculation;
}

export interface Calculation {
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
