import type { Arg, Literal, ScalarArg, TableName } from "../schema.ts";
import { ROLES } from "./access-grammar.ts";
import { COLUMN, COLUMNS, COUNT, FLAG, LABEL, many, once, TEXT } from "./block.ts";
import { CHECKPOINT, ORGANIZATION, REQUIRE_SCOPE, readConditions, readTable } from "./phrases.ts";
import { PROPOSAL } from "./proposal-grammar.ts";
import { PLAN_TERMS, PROTECTED_READ } from "./protected-grammar.ts";
import type { Reader } from "./reader.ts";

const ARG_TYPES = {
  STRING: "string",
  TEXT: "string",
  NUMBER: "number",
  BOOLEAN: "boolean",
  BOOL: "boolean",
} as const;

const ARG_USAGE =
  "STRING|NUMBER|BOOLEAN [ENUM(v, ...)] [REQUIRED] [MIN n] [MAX n] [MAX LENGTH n] " +
  "[DESCRIPTION 'text']";

export const CAPABILITY = {
  DESCRIPTION: TEXT,
  "RETURNS HINT": TEXT,
  "USING CONTEXT": LABEL,
  SOURCE: LABEL,
  "REQUIRE SCOPE": REQUIRE_SCOPE,
  "REQUIRE ROLE": ROLES,
  ON: once("[schema.]table, or ON RESOURCE name", readTarget),
  "PRIMARY KEY": COLUMNS,
  "TENANT KEY": COLUMN,
  "PROTECTED SINGLE ORGANIZATION": ORGANIZATION,
  "ACTION SINGLE ORGANIZATION": ORGANIZATION,
  "PRINCIPAL SCOPE KEY": COLUMN,
  ARG: many(`name ${ARG_USAGE}, or ARG name ROWS MAX n [REQUIRED]`, readArg),
  "ITEM FIELD": many(`arg.field ${ARG_USAGE}`, (reader) => {
    const start = reader.here;
    const arg = reader.name();
    reader.expect(".");
    const field = readScalarArg(reader, reader.name());
    return { arg, field: reader.sourceMap.mark(field, reader.since(start)) };
  }),
  LOOKUP: once("arg BY column", (reader) => {
    const arg = reader.name();
    reader.expect("BY");
    return { arg, column: reader.column() };
  }),
  "ALLOW READ": COLUMNS,
  "MODEL WITHHELD": COLUMNS,
  "KEEP OUT": COLUMNS,
  "REQUIRE EVIDENCE": FLAG,
  CHECKPOINT,
  "MAX ROWS": many("n", (reader) => ({ rows: reader.count() })),
  "CONFLICT GUARD": once("column, or CONFLICT GUARD WEAK ROW HASH ACKNOWLEDGED", (reader) =>
    reader.accept("WEAK ROW") && reader.expect("HASH ACKNOWLEDGED")
      ? ({ kind: "row_hash" } as const)
      : ({ kind: "column", column: reader.column() } as const),
  ),
  "SELECT WHERE": many("column = literal [AND column = literal]", readConditions),
  "MIN GROUP SIZE": COUNT,
  "AGGREGATE READ": once("COUNT ROWS|COUNT NON NULL column|SUM column|AVG column", (reader) => {
    if (reader.accept("COUNT ROWS")) return { fn: "count" };
    const fn = reader.oneOf({ "COUNT NON NULL": "count", SUM: "sum", AVG: "avg" });
    return { fn, field: reader.column() };
  }),
  PLAN: once(`'{"from": "resource", ...}'`, (reader) => {
    const span = reader.here;
    return { json: reader.text(), span };
  }),
  ...PLAN_TERMS,
  ...PROTECTED_READ,
  ...PROPOSAL,
};

function readTarget(reader: Reader): { resource: string } | { table: TableName } {
  // A table or a schema may itself be called "resource".
  const kind = reader.peek(1)?.kind;
  const namesResource = (kind === "word" || kind === "quoted") && reader.accept("RESOURCE");
  return namesResource ? { resource: reader.path() } : { table: readTable(reader) };
}

function readArg(reader: Reader): Arg {
  const name = reader.name();
  if (!reader.accept("ROWS")) return readScalarArg(reader, name);
  const options = reader.options({
    MAX: () => reader.count(),
    REQUIRED: () => true,
    DESCRIPTION: () => reader.text(),
  });
  return {
    name,
    type: "rows",
    required: options.REQUIRED ?? false,
    maxRows: options.MAX ?? reader.expected("MAX n"),
    fields: [],
    description: options.DESCRIPTION,
  };
}

function readScalarArg(reader: Reader, name: string): ScalarArg {
  const type = reader.oneOf(ARG_TYPES);
  const options = reader.options({
    ENUM: () => reader.parenthesized(() => readMember(reader, type)),
    REQUIRED: () => true,
    MIN: () => reader.decimal(),
    "MAX LENGTH": () => reader.count(),
    MAX: () => (type === "string" ? String(reader.count()) : reader.decimal()),
    DESCRIPTION: () => reader.text(),
  });
  const maxIsLength = type === "string" && options.MAX && options["MAX LENGTH"] === undefined;
  return {
    name,
    type,
    required: options.REQUIRED ?? false,
    values: options.ENUM,
    min: options.MIN,
    max: maxIsLength ? undefined : options.MAX,
    maxLength: maxIsLength ? Number(options.MAX) : options["MAX LENGTH"],
    description: options.DESCRIPTION,
  };
}

function readMember(reader: Reader, type: ScalarArg["type"]): Literal {
  if (type === "number") return reader.decimal();
  return type === "string" ? reader.text() : reader.oneOf({ TRUE: true, FALSE: false });
}
