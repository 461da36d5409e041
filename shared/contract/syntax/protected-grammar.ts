import type { Literal, MeasureSpec, Relationship, TableName } from "../schema.ts";
import { many, once } from "./block.ts";
import { ANSWER_LIMITS, readCounts, UNMATCHED } from "./phrases.ts";
import type { Reader } from "./reader.ts";
import { readMeasure } from "./resource-grammar.ts";

type Operand = Literal | { arg: string };
export type Measure = Omit<MeasureSpec, "where">;

export interface TimeRange {
  field: string;
  range: { from: Operand; until: Operand };
}

export interface ProtectedLink {
  name: string;
  link: number;
  column: string;
  table: TableName;
  targetColumn: string;
  tenantKey?: string;
  principalKey?: string;
  unmatched?: Relationship["unmatched"];
}

type ProtectedMeasure = { as: string } & (
  | { kind: "plain"; measure: Measure }
  | { kind: "derived"; fn: "ratio" | "percent"; numerator: Measure; denominator: Measure }
  | { kind: "post"; fn: string; dir?: "asc" | "desc"; n?: number; measure: Measure }
);

const DIRECTIONS = { ASC: "asc", DESC: "desc" } as const;
const OPERATORS = { EQ: "eq", NEQ: "neq", LT: "lt", LTE: "lte", GT: "gt", GTE: "gte", IN: "in" };
const RATIOS = { RATIO: "ratio", PERCENTAGE: "percent", PER_UNIT_AVERAGE: "ratio" } as const;

const CALCULATIONS = {
  RUNNING_TOTAL: "running_total",
  RANK: "rank",
  LAG_ABSOLUTE_CHANGE: "change",
  LAG_PERCENTAGE_CHANGE: "percent_change",
  MOVING_AVERAGE: "moving_average",
  SHARE_OF_RELEASED_TOTAL: "percent_share",
};

const BUCKETS = {
  HOUR: "hour",
  DAY: "day",
  WEEK: "week",
  MONTH: "month",
  QUARTER: "quarter",
  YEAR: "year",
  DAY_OF_WEEK: "day_of_week",
};

const SPENDING = {
  QUERIES: "queries",
  "EXTRACTED CELLS": "extracted",
  DIFFERENCING: "differencing",
  "RATE PER MINUTE": "ratePerMinute",
} as const;

const DIGEST = once("sha256:hex", (reader) => reader.label().toLowerCase());

/** The clauses that only `PROTECTED READ AGGREGATE` takes. */
export const PROTECTED_AGGREGATE = {
  MEASURE: many(
    "alias SUM field, MEASURE alias DERIVED RATIO NUMERATOR m DENOMINATOR m, " +
      "or MEASURE alias POST RUNNING_TOTAL OF m",
    readProtectedMeasure,
  ),
  "GROUP DIMENSION": many(
    "alias BY field, or BY BAND OF field EDGES (n, ...) LABELS ('text', ...)",
    readDimension,
  ),
  "TIME DIMENSION": once(
    "alias BY HOUR|DAY|WEEK|MONTH|QUARTER|YEAR|DAY_OF_WEEK OF field",
    (reader) => {
      const as = reader.name();
      reader.expect("BY");
      const by = reader.oneOf(BUCKETS);
      reader.expect("OF");
      return { field: reader.path(), by, as };
    },
  ),
  "COMPARE RANGE": many("field FROM FIXED 'utc'|ARG name TO FIXED 'utc'|ARG name", readRange),
  "AGGREGATE ORDER BY": once(
    "MEASURE|ABSOLUTE CHANGE|PERCENTAGE CHANGE alias ASC|DESC, or TIME BUCKET ASC|DESC",
    (reader) => {
      const of = reader.oneOf({
        MEASURE: "value",
        "ABSOLUTE CHANGE": "change",
        "PERCENTAGE CHANGE": "percent_change",
        "TIME BUCKET": "time",
      });
      return { of, alias: of === "time" ? "" : reader.name(), dir: reader.oneOf(DIRECTIONS) };
    },
  ),
  TOP: once("n GROUPS", (reader) => {
    const groups = reader.count();
    reader.expect("GROUPS");
    return groups;
  }),
};

/** The clauses that a saved `PLAN` takes too. */
export const PLAN_TERMS = {
  "PROTECTED LIMITS": once(
    "ROWS n GROUPS n [RANKED GROUPS n] CELLS n BYTES n TIMEOUT MS n QUERIES n " +
      "EXTRACTED CELLS n DIFFERENCING n RATE PER MINUTE n",
    (reader) => readCounts(reader, { ...ANSWER_LIMITS, ...SPENDING }),
  ),
  "BOUNDARY DIGEST": DIGEST,
  "GENERATION LOCK": DIGEST,
};

export const PROTECTED_READ = {
  "PROTECTED READ": once("ROWS|AGGREGATE", (reader) =>
    reader.oneOf({ ROWS: "rows", AGGREGATE: "aggregate" }),
  ),
  "PROTECTED RELATIONSHIP": many(
    "name [LINK n] ON column REFERENCES schema.table.column PRIMARY KEY column " +
      "[TENANT KEY column] [PRINCIPAL SCOPE KEY column] [UNMATCHED EXCLUDE|KEEP NULL]",
    readLink,
  ),
  "PROTECTED FILTER": many(
    "field EQ|NEQ|LT|LTE|GT|GTE FIXED literal|ARG name, or field IN (literal, ...)",
    readFilter,
  ),
  "PROTECTED TIME WINDOW": once("field FROM FIXED 'utc' TO FIXED 'utc'", (reader) =>
    readRange(reader, () => reader.expect("FIXED") && reader.text()),
  ),
  "ROW ORDER BY": many("field ASC|DESC", (reader) => ({
    field: reader.path(),
    dir: reader.oneOf(DIRECTIONS),
  })),
  ...PROTECTED_AGGREGATE,
};

function readLink(reader: Reader): ProtectedLink {
  const name = reader.name();
  const link = reader.accept("LINK") ? reader.count() : 1;
  reader.expect("ON");
  const column = reader.column();
  reader.expect("REFERENCES");
  const schema = reader.column();
  reader.expect(".");
  const table = { schema, name: reader.column() };
  reader.expect(".");
  const targetColumn = reader.column();
  // The referenced column is the key that must be unique, and activation checks that it is.
  reader.expect("PRIMARY KEY");
  reader.column();
  const options = reader.options({
    "TENANT KEY": () => reader.column(),
    "PRINCIPAL SCOPE KEY": () => reader.column(),
    UNMATCHED: () => reader.oneOf(UNMATCHED),
  });
  const { "TENANT KEY": tenantKey, "PRINCIPAL SCOPE KEY": principalKey } = options;
  const unmatched = options.UNMATCHED;
  return { name, link, column, table, targetColumn, tenantKey, principalKey, unmatched };
}

function readFilter(reader: Reader): { field: string; op: string; value?: Operand | Literal[] } {
  const field = reader.path();
  const op = reader.oneOf(OPERATORS);
  if (op === "in") return { field, op, value: reader.parenthesized(() => reader.literal()) };
  if (op === "eq" && reader.accept("FIXED NULL")) return { field, op: "is_null" };
  if (op === "neq" && reader.accept("FIXED NULL")) return { field, op: "not_null" };
  return { field, op, value: readOperand(reader) };
}

function readOperand(reader: Reader): Operand {
  return reader.oneOf({ FIXED: true, ARG: false }) ? reader.literal() : { arg: reader.name() };
}

function readRange(reader: Reader, readEnd: (reader: Reader) => Operand = readOperand): TimeRange {
  const field = reader.path();
  reader.expect("FROM");
  const from = readEnd(reader);
  reader.expect("TO");
  return { field, range: { from, until: readEnd(reader) } };
}

function readProtectedMeasure(reader: Reader): ProtectedMeasure {
  const as = reader.name();
  if (reader.accept("DERIVED")) {
    const fn = reader.oneOf(RATIOS);
    reader.expect("NUMERATOR");
    const numerator = readMeasure(reader);
    reader.expect("DENOMINATOR");
    return { as, kind: "derived", fn, numerator, denominator: readMeasure(reader) };
  }
  if (!reader.accept("POST")) return { as, kind: "plain", measure: readMeasure(reader) };
  const fn = reader.oneOf(CALCULATIONS);
  const start = reader.here;
  const options = reader.options({
    ASC: () => "asc" as const,
    DESC: () => "desc" as const,
    WINDOW: () => reader.count(),
  });
  const { ASC, DESC, WINDOW: n } = options;
  // Whatever follows the time runs forwards, so ASC says nothing new and DESC cannot be met.
  if (DESC && (ASC || fn !== "rank")) {
    const remedy = "Remove it. AGGREGATE ORDER BY orders the answer.";
    reader.fail("SYNTAX", "Only RANK has a direction, and it has one.", remedy, start);
  }
  if ((n !== undefined) !== (fn === "moving_average")) {
    const message = "MOVING_AVERAGE needs a WINDOW, and no other calculation takes one.";
    reader.fail("SYNTAX", message, "Write: POST MOVING_AVERAGE WINDOW n OF m", start);
  }
  reader.expect("OF");
  const dir = fn === "rank" ? (ASC ?? DESC) : undefined;
  return { as, kind: "post", fn, dir, n, measure: readMeasure(reader) };
}

function readDimension(reader: Reader): {
  field: string;
  as: string;
  bands?: string[];
  labels?: string[];
} {
  const as = reader.name();
  reader.expect("BY");
  if (!reader.accept("BAND OF")) return { field: reader.path(), as };
  const field = reader.path();
  reader.expect("EDGES");
  const bands = reader.parenthesized(() => reader.decimal());
  reader.expect("LABELS");
  return { field, as, bands, labels: reader.parenthesized(() => reader.text()) };
}
