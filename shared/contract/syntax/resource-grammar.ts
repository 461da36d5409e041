import type { FieldSpec, MeasureSpec, Metric, Relationship } from "../schema.ts";
import { GRANT } from "./access-grammar.ts";
import { COLUMN, COLUMNS, FLAG, many, once, TEXT } from "./block.ts";
import { readExpression } from "./expression.ts";
import { isSymbol } from "./lines.ts";
import { readConditions, readTable, UNMATCHED } from "./phrases.ts";
import type { Reader } from "./reader.ts";

const FIELD_USES = {
  SELECT: "select",
  FILTER: "filter",
  SORT: "sort",
  GROUP: "group",
  MEASURE: "measure",
} as const;

const MEASURES = {
  "COUNT DISTINCT": "count_distinct",
  COUNT_DISTINCT: "count_distinct",
  "COUNT NON NULL": "count",
  NON_NULL_COUNT: "count",
  COUNT: "count",
  SUM: "sum",
  AVG: "avg",
  MIN: "min",
  MAX: "max",
  MEDIAN: "median",
  STDDEV: "stddev",
  STDDEV_SAMP: "stddev",
  STDDEV_POP: "stddev_pop",
  VARIANCE: "variance",
  VAR_SAMP: "variance",
  VARIANCE_POP: "variance_pop",
  VAR_POP: "variance_pop",
  NULL_COUNT: "null_count",
  COMPLETION_RATE: "completion_rate",
} as const;

const RELATIONSHIP_NAME = once("relationship", (reader) => reader.column());

export const RESOURCE = {
  DESCRIPTION: TEXT,
  AREA: TEXT,
  CAVEAT: TEXT,
  TITLE: once("field", (reader) => reader.column()),
  ON: once("[schema.]table", readTable),
  "PRIMARY KEY": COLUMNS,
  "TENANT KEY": COLUMN,
  "TENANT THROUGH": RELATIONSHIP_NAME,
  "SHARED REFERENCE": FLAG,
  "SCOPED BY REFERENCE": FLAG,
  "PRINCIPAL SCOPE KEY": COLUMN,
  "PRINCIPAL THROUGH": RELATIONSHIP_NAME,
  "ALWAYS WHERE": once("condition [AND condition]", readConditions),
  RELATIONSHIP: many(
    "name ON column, ... REFERENCES resource [REVERSE name] [UNMATCHED KEEP NULL|EXCLUDE]",
    readRelationship,
  ),
  "ALLOW READ": COLUMNS,
  "MODEL WITHHELD": COLUMNS,
  "KEEP OUT": COLUMNS,
  FIELD: many(
    "column [LABEL 'text'] [DESCRIPTION 'text'] [UNIT 'text'] [CAVEAT 'text'] " +
      "[VALUES ('a', 'b') | VALUES (0 AS 'a', 1 AS 'b')] [STORED IN 'Area/City'] " +
      "[ONLY SELECT, FILTER, SORT, GROUP, MEASURE [ACKNOWLEDGED]]",
    readField,
  ),
  DERIVE: many(
    "name = formula, as in SQL, and in parentheses if it takes several lines",
    (reader) => {
      const name = reader.name();
      reader.expect("=");
      return { name, expression: readExpression(reader) };
    },
  ),
  METRIC: many(
    "name = SUM column [WHERE condition] [/ COUNT ROWS] [DESCRIPTION 'text'] [UNIT 'text']",
    readMetric,
  ),
  BAND: many("name ON column EDGES (10, 50, 100)", (reader) => {
    const name = reader.name();
    reader.expect("ON");
    const column = reader.path();
    reader.expect("EDGES");
    return { name, column, edges: reader.parenthesized(() => reader.decimal()) };
  }),
  "MIN GROUP SIZE": once("n [BY column]", (reader) => ({
    minGroupSize: reader.count(),
    entity: reader.accept("BY") ? reader.column() : undefined,
  })),
  "ALLOW GROUP": once("path, ...", (reader) => reader.list(() => reader.path())),
  "ALLOW MEASURE": COLUMNS,
  GRANT,
};

/** A function and its field, such as `SUM amount`, in the shape of a plan's measure. */
export function readMeasure(reader: Reader): Omit<MeasureSpec, "where"> {
  if (reader.accept("COUNT ROWS")) return { fn: "count" };
  return { fn: reader.oneOf(MEASURES), field: reader.path() };
}

function readRelationship(reader: Reader): Relationship {
  const name = reader.column();
  reader.expect("ON");
  const columns = reader.list(() => reader.column());
  reader.expect("REFERENCES");
  const target = reader.here;
  const resource = reader.column();
  const { REVERSE: reverse, UNMATCHED: unmatched = "keep_null" } = reader.options({
    REVERSE: () => reader.name(),
    UNMATCHED: () => reader.oneOf(UNMATCHED),
  });
  const relationship = { name, columns, resource, reverse, unmatched };
  return reader.sourceMap.mark(relationship, target, { resource: target });
}

function readField(reader: Reader): FieldSpec {
  const column = reader.column();
  const options = reader.options({
    LABEL: () => reader.text(),
    DESCRIPTION: () => reader.text(),
    UNIT: () => reader.text(),
    CAVEAT: () => reader.text(),
    VALUES: () => readValues(reader),
    "STORED IN": () => reader.filledText(),
    ONLY: () =>
      reader.list(() => ({
        use: reader.oneOf(FIELD_USES),
        acknowledged: reader.accept("ACKNOWLEDGED"),
      })),
  });
  return {
    column,
    label: options.LABEL,
    description: options.DESCRIPTION,
    unit: options.UNIT,
    caveat: options.CAVEAT,
    values: options.VALUES?.values,
    labels: options.VALUES?.labels,
    storedIn: options["STORED IN"],
    only: options.ONLY?.map(({ use }) => use),
    acknowledged: options.ONLY?.some(({ acknowledged }) => acknowledged) || undefined,
  };
}

/** The first entry decides whether the list holds values, or codes with their labels. */
function readValues(reader: Reader): Pick<FieldSpec, "values" | "labels"> {
  const afterFirst = reader.peek(isSymbol(reader.peek(1), "-") ? 3 : 2);
  if (afterFirst?.value !== "AS") return { values: reader.parenthesized(() => reader.literal()) };
  const labels = reader.parenthesized(() => {
    if (!reader.seesNumber() && reader.peek()?.kind !== "string") {
      reader.expected("a code, which is an integer or a 'string'");
    }
    const code = reader.seesNumber() ? reader.decimal() : reader.text();
    reader.expect("AS");
    return { code, label: reader.filledText() };
  });
  return { labels };
}

function readMetric(reader: Reader): Metric {
  const name = reader.name();
  reader.expect("=");
  const measure = readFilteredMeasure(reader);
  const dividedBy = reader.accept("/") ? readFilteredMeasure(reader) : undefined;
  const options = reader.options({ DESCRIPTION: () => reader.text(), UNIT: () => reader.text() });
  return { name, measure, dividedBy, description: options.DESCRIPTION, unit: options.UNIT };
}

function readFilteredMeasure(reader: Reader): MeasureSpec {
  return { ...readMeasure(reader), where: reader.accept("WHERE") ? readConditions(reader) : [] };
}
