import type { SQL } from "drizzle-orm";
import type { FieldUsed } from "../../contract/coverage.ts";
import type { Column, Engine } from "../../contract/lock.ts";
import type { Link, Resource } from "../../contract/model.ts";
import type { FieldUse, Literal as ListedValue } from "../../contract/schema.ts";
import type { Literal } from "./literal.ts";
import type { Type } from "./types.ts";

/*
 * The tree to which plans and SQL both lower. It is immutable, is never stored, and holds no name
 * of a caller's that could reach a statement. docs/architecture.md has a worked example.
 */

/** A relation: rows with columns. */
export type Rel = Scan | Derived;

/** A relation whose columns are numbered, and are read through `Output`s. */
export type Derived = Select | SetOperation | Series | Numbers | LastLevel;

export interface Scan {
  kind: "scan";
  resource: Resource;
  /** Only the scope pass sets it, and the writer names no table without it. */
  isScoped?: true;
}

interface Step {
  columns: Expr[];
  /** It is written once under this name, in WITH, however many tables read it. */
  name?: string;
}

/** Joins, then filters, then groups or projects, then sorts and cuts. */
export interface Select extends Step {
  kind: "select";
  from: Table[];
  where: Expr[];
  /**
   * If set, each column is an aggregate or a key. This many of the first were asked for as keys,
   * and the other keys follow from those.
   */
  groupBy?: number;
  /** Only `sorted` makes it. Without a limit it changes no row, and is not written. */
  order?: Sort[];
  limit?: number;
  offset?: number;
  /** The database may not merge it into the query that reads it, or move a condition into it. */
  isBarrier?: boolean;
  /** Instead of `c0`, `c1`, …, where it stands in for a scan. */
  columnNames?: string[];
  /** An engine's own advice to its optimizer. */
  hint?: string;
}

export interface SetOperation extends Step {
  kind: "set";
  operation: "union" | "union_all" | "intersect" | "except";
  sides: Select[];
  /** Its sides are grouping sets, each of which takes the same rows. */
  hasSubtotals?: boolean;
  /** Its second side reads a `LastLevel`, and is run again for as long as it gives rows. */
  recursion?: Recursion;
}

export interface Recursion {
  /** In a statement. */
  name: string;
  /** The columns that hold the key of the row which was reached. */
  key: number[];
  /** Its functional dependencies: in each pair, the first columns determine the second. */
  dependencies: [number[], number[]][];
}

/** The rows that a recursion gave last. */
export interface LastLevel extends Step {
  kind: "last_level";
  /** The recursion's name. */
  of: string;
}

/** Rows that a call gives, each different. Without `rows`, that call is its one column. */
export interface Series extends Step {
  kind: "series";
  /** A call that stands in FROM, such as `unnest`. The columns read its outputs under `ELEMENT`. */
  rows?: Expr;
  /** Its first column has no value twice, as with the keys of one JSON object. */
  isKeyed?: boolean;
}

/** The numbers from 0, one in each row. */
export interface Numbers extends Step {
  kind: "numbers";
  count: number;
}

/**
 * One appearance of a relation in FROM, with how it is joined to the tables before it. It is
 * lateral if the relation, which then has no name, reads their columns.
 */
export interface Table {
  /** Ambit's name for it in a statement. */
  alias: string;
  /** The caller's name for it, for messages. */
  name: string;
  rel: Rel;
  join: "inner" | "left" | "right" | "full";
  on: Expr[];
}

export interface Direction {
  descending: boolean;
  /** Undefined where the place of NULL does not matter. */
  nullsFirst?: boolean;
  /** Ambit added it to make the order complete, so it needs no right to sort. */
  isTieBreaker?: boolean;
}

export interface Sort<By = Expr> extends Direction {
  by: By;
}

/** What is known of a value. It goes with the value from one relation to the next. */
export interface Facts {
  /** For messages. */
  name: string;
  type: Type;
  /** The column whose value this is, unchanged. */
  origin?: { resource: Resource; column: Column };
  /** A column of the same database type, which says how a literal beside it is read. */
  storedAs?: Column;
  /** Text is compared under this collation of its column's. */
  collation?: string;
  /** An enum's members, in order. */
  members?: string[];
  /** For an instant that is stored without a zone: the clocks that the stored value is on. */
  storedIn?: string;
  unit?: string;
  /** The most digits that an exact number has before its point, and after it, if that is known. */
  digits?: number;
  decimals?: number;
  /** Division made it, so it is rounded when shown. */
  quotient?: boolean;
  /** An interval between two times, in which each 24 hours count as a day. */
  isDifference?: boolean;
  /** How many times longer than a stored or given text it can be. */
  growth?: number;
  /** The text of a key that a plan named, which each use reads as the type that it calls for. */
  isJsonKey?: boolean;
  /** It was cast to `char` of this length. It is held without its padding, and shown with it. */
  width?: number;
  /** No two of its values fall in the same day, or month. */
  apart?: "day" | "month";
}

/** What the contract lets a caller do with a value. */
export interface Rights {
  /** The field that they come from, for messages. */
  name: string;
  uses: readonly FieldUse[];
  /** The model may see only tokens for it. */
  withheld?: boolean;
  /** It is withheld, but its `ONLY` lists `FILTER`. */
  testable?: boolean;
  /** The only values that it may be tested for. */
  values?: ListedValue[];
  /** What it uses of each table that has grants. */
  cells?: (FieldUsed & { alias: string })[];
}

export type Expr = Facts & {
  /** Equal for equal formulas. */
  id: string;
  /** How many nodes it has when it is written out. */
  size: number;
  args: Expr[];
} & Shape;

export type Shape =
  /** A column of a scan. It carries no rights, so only the contract or Ambit names one bare. */
  | { kind: "column"; alias: string; column: Column }
  /** A column of a derived table, which computes it as `source`. */
  | { kind: "output"; alias: string; index: number; source: Expr; isGroup?: boolean }
  /** Its one argument, as a field that a caller named. */
  | { kind: "field"; rights: Rights; wholeDays?: boolean }
  /** A bare one is sent with no type, and takes that of its neighbour. */
  | { kind: "literal"; value: Literal | null; isBare?: boolean }
  | { kind: "call"; op: Operator; option?: string }
  /** A declared relationship holds. Its arguments are pairs: a column, and the key it points at. */
  | { kind: "link"; link: Link }
  /** Its arguments are its `inputs`, and then the conditions on the rows that it takes. */
  | {
      kind: "aggregate";
      op: Operator;
      inputs: number;
      isDistinct?: boolean;
      option?: string;
      /** The alias of the table whose rows a plan's measure is taken over. */
      over?: string;
    }
  /** Its arguments are its `inputs`, the keys of its partitions, and one for each of `order`. */
  | { kind: "window"; op: Operator; inputs: number; order: Direction[]; rows?: Frame }
  /** Under `in`, its argument is the value to look for. */
  | { kind: "subquery"; test: "exists" | "in" | "scalar"; rel: Select };

export type Node<Kind extends Shape["kind"]> = Extract<Expr, { kind: Kind }>;
export type Leaf = Node<"column" | "output">;

/** The first and the last row, counted from the current one. Null is the partition's end. */
export type Frame = [number | null, number | null];

/** One entry of the operator table: all that Ambit knows of a function. */
export interface Operator {
  name: string;
  /** How many arguments a step may give it. Without this, only Ambit's own code calls it. */
  arity?: [least: number, most: number];
  /** The functions of Postgres that mean it, with spaces between. */
  functions?: string;
  /** In SQL's words, what of it an engine may lack. The default is its function's name. */
  construct?: string;
  /** In SQL, the argument at this place is a fixed word: a unit, a format or a zone. */
  optionAt?: 0 | 1;
  /** The signature: a check for each argument, of which the last repeats, and the result's type. */
  takes?: Parameter[];
  returns?: Type;
  /** In place of a signature, where the result depends on the arguments. */
  lower?: (request: Request) => Expr;
  /** It takes many rows. */
  over?: "groups" | "windows" | "both";

  /** What it does with a field. The default is `test`. */
  use?: Use | ((index: number, count: number) => Use);
  /** It can raise an error, on one engine or on all. The default is that it can. */
  fails?: boolean | Engine | ((node: Expr) => boolean);
  /** A row that it meets twice counts twice. */
  addsUp?: boolean;
  /** With its other arguments fixed, different values of `input` give different results. */
  isOneToOne?: (input: Expr, node: Node<"call">) => boolean;
  /** Its result for fixed arguments, if Ambit can work that out itself. */
  fold?: (values: string[], option: string) => string | undefined;
  /** A better formula for the same value. It is applied once the rules have been checked. */
  simplify?: (node: Node<"call">) => Expr | undefined;
  /** Its spelling holds windows over all rows. */
  hasWindow?: boolean;
  /** For an aggregate: a last input, which needs a window over the other inputs and the keys. */
  prepare?: (inputs: Expr[], keys: Expr[], option: string, engine: Engine) => Expr | undefined;

  /** Its spelling on every engine that has none of its own here. With neither, it is refused. */
  sql?: Spelling;
  postgres?: Spelling;
  mysql?: Spelling;
}

/** How an operator treats a field, which decides the right that the field needs. */
export type Use =
  /** It gives the same value in another form, so even a withheld one may pass. */
  | "same"
  /** It computes with the value, and its result is as restricted. */
  | "plain"
  /** It could stand in for a filter. */
  | "test"
  /** A test for a given value, which a withheld field may allow. */
  | "equality"
  /** A test for NULL, which any withheld field allows. */
  | "presence"
  | "measure"
  /** A measure that says how many, and nothing about what. */
  | "count";

/** In a template, `{0}` is the first argument, `{*}` all of them, and `{option}` the option. */
export type Spelling = string | ((args: SQL[], node: Expr) => SQL | undefined);

/** Checks an argument of the function `fn`, and gives it the type that the function needs. */
export type Parameter = (argument: Expr, fn: string) => Expr;

/** The time of a call. The engine reads it only for a question that depends on it. */
export type Now = Pick<Date, "getTime">;

/** One use of an operator by a step. `arity` has been checked. */
export interface Request {
  args: [Expr, Expr, ...Expr[]];
  option: string;
  /** The clocks on which times are read. */
  zone: string;
  now: Now;
  /** For a function of many rows: applies an operator to the same rows, in a group or a window. */
  reduce: Reducer;
}

export type Reducer = (op: Operator, facts: Facts, inputs: Expr[], option?: string) => Expr;
