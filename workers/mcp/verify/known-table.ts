import { SQL, type SQLChunk, StringChunk, sql } from "drizzle-orm";
import { memberScope } from "../../../shared/auth/scope.ts";
import { present } from "../../../shared/base/assert.ts";
import { attempt, refuse, unwrap } from "../../../shared/base/errors.ts";
import type { Report } from "../../../shared/base/findings.ts";
import type { Value } from "../../../shared/base/value.ts";
import { type Column, type Engine, LOCK_FORMAT } from "../../../shared/contract/lock.ts";
import { type Boundary, buildModel } from "../../../shared/contract/model.ts";
import {
  BOUNDARY_DEFAULTS,
  BUDGET_DEFAULTS,
  CONTRACT_FORMAT,
  type Contract,
  type ResourceSpec,
} from "../../../shared/contract/schema.ts";
import { type ColumnType, integerType } from "../../../shared/database/catalog.ts";
import type { Source } from "../../../shared/database/source.ts";
import { ENGINES } from "../../../shared/engines/reads.ts";
import { commas } from "../../../shared/query/operators/table.ts";
import { Protection } from "../../../shared/query/protection.ts";
import { resolvePlan } from "../../../shared/query/resolve.ts";
import { type Parser, sqlQuestion } from "../../../shared/query/sql/translate.ts";
import { runQuery } from "../../../shared/source/run.ts";
import { exploringQuestion } from "../../../shared/tools/question.ts";
import type { Known } from "./known-values.ts";

/*
 * A table of five fixed rows, which each statement carries within itself. So the whole read path
 * can be tried on any database, with no right to create anything and whatever rows a tenant has.
 */

const SCHEMA = "ambit_known";
const NOW = new Date("2024-06-15T12:00:00Z");
const MYSQL_COLLATION = "utf8mb4_0900_ai_ci";

interface KnownColumn {
  facts: ColumnType;
  /** Its type, and that type's id in a result. */
  postgres?: [native: string, oid: number];
  /** Its type, and how a text is turned into that. */
  mysql?: [native: string, conversion: string];
  /** From the first row on. The rest are NULL. */
  values: (string | null)[];
}

type Kind = Omit<KnownColumn, "values">;

const INT: Kind = {
  facts: integerType(32, true),
  postgres: ["integer", 23],
  mysql: ["int", "signed"],
};
const TEXT: Kind = {
  facts: { type: "text", textKind: "string", looseEquality: true },
  postgres: ["text", 25],
  mysql: ["text", "char(100) character set utf8mb4"],
};
const STATE: ColumnType = { type: "text", textKind: "enum", members: ["open", "paid"] };
const DOCUMENT = '{"a": {"b": 7}, "list": [1, 2, 3], "sent": "2024-01-05T10:00:00Z"}';

const COLUMNS: Record<string, KnownColumn> = {
  id: { ...INT, values: ["1", "2", "3", "4", "5"] },
  // The last row is another tenant's, whose id differs only in its case.
  org: { ...TEXT, values: ["a", "a", "a", "a", "A"] },
  parent_id: { ...INT, values: [null, "1", "1", "2"] },
  name: { ...TEXT, values: ["Café Noir", "Tea", "Milk", "Water", "Other"] },
  note: { ...TEXT, values: ["it's a \\ 😀"] },
  digits: { ...TEXT, values: ["42"] },
  secret: { ...TEXT, values: ["x", "x", "x", "x"] },
  code: { ...INT, values: ["1", "2", "2", "1"] },
  state: {
    ...TEXT,
    facts: STATE,
    values: ["open", "paid", "paid", "open"],
  },
  // Another type with the same members.
  stage: {
    facts: STATE,
    postgres: ["character varying", 1043],
    mysql: ["varchar(100)", "char(100) character set utf8mb4"],
    values: ["paid"],
  },
  opens: {
    facts: { type: "text", textKind: "other" },
    postgres: ["time without time zone", 1083],
    mysql: ["time", "time"],
    values: ["09:30:00"],
  },
  big: {
    facts: integerType(64, true),
    postgres: ["bigint", 20],
    mysql: ["bigint", "signed"],
    values: ["9007199254740993"],
  },
  amount: {
    facts: { type: "decimal", precision: 12, scale: 2 },
    postgres: ["numeric(12,2)", 1700],
    mysql: ["decimal(12,2)", "decimal(12,2)"],
    values: ["12.50", "2.50", "7.50", "17.50", "1000"],
  },
  vast: {
    facts: { type: "decimal", precision: 65, scale: 0 },
    postgres: ["numeric(65,0)", 1700],
    mysql: ["decimal(65,0)", "decimal(65,0)"],
    values: ["30000000000000000000003"],
  },
  ratio: {
    facts: { type: "float" },
    postgres: ["double precision", 701],
    mysql: ["double", "double"],
    values: ["0.25", "0.5", "0.75", "1.5"],
  },
  due: {
    facts: { type: "date" },
    postgres: ["date", 1082],
    mysql: ["date", "date"],
    values: ["2024-02-29"],
  },
  // In New York it is half an hour after the clocks went forward.
  seen: {
    facts: { type: "timestamp", scale: 6, zoned: true },
    postgres: ["timestamp with time zone", 1184],
    mysql: ["timestamp(6)", "datetime(6)"],
    values: ["2024-03-10 07:30:15"],
  },
  wall: {
    facts: { type: "timestamp", scale: 6, zoned: false },
    postgres: ["timestamp without time zone", 1114],
    mysql: ["datetime(6)", "datetime(6)"],
    values: ["2024-03-08 09:00:00.123456"],
  },
  doc: {
    facts: { type: "json" },
    postgres: ["jsonb", 3802],
    mysql: ["json", "json"],
    values: [DOCUMENT],
  },
  raw: {
    facts: { type: "json" },
    postgres: ["json", 114],
    mysql: ["json", "json"],
    values: [DOCUMENT],
  },
  bytes: {
    facts: { type: "binary" },
    postgres: ["bytea", 17],
    mysql: ["blob", "binary"],
    values: ["hi"],
  },
  built: { facts: INT.facts, mysql: ["year", "signed"], values: ["2024"] },
  cash: { facts: { type: "text", textKind: "other" }, postgres: ["money", 790], values: ["12"] },
  host: {
    facts: { type: "text", textKind: "other" },
    postgres: ["inet", 869],
    values: ["10.0.0.1"],
  },
  tags: {
    facts: { type: "array", elementType: "text" },
    postgres: ["text[]", 1009],
    values: ["{a,b}"],
  },
};

/** Asks one known question of a database, and reports each value that is not the known one. */
export async function checkKnownValues(
  known: Known,
  source: Source,
  parser: Parser,
  report: Report,
): Promise<void> {
  const fix =
    "Check the server's version and settings against docs/sources.md. Until it passes, an answer that uses this may be wrong or refused.";
  const read = await attempt(() => answer(known, source, parser));
  if (!read.ok && read.code === "NOT_ALLOWED") return report.warn(read.message, read.next);
  const isAboutStatement =
    !read.ok && read.source_queried && !read.retry_after_ms && read.code !== "TIMEOUT";
  if (isAboutStatement) refuse("CONFLICT", read.message, fix);

  const rows = unwrap(read);
  const found = known.formulas
    ? (rows[0] ?? []).map(String)
    : [rows.map((row) => row.map(String)).join("; ")];
  for (const [index, expected] of known.expected.entries()) {
    if (found[index] === expected) continue;
    const asked = known.formulas?.[index] ?? "The query";
    report.fail(`${asked} gave ${found[index] ?? "no row"}, and not ${expected}.`, fix);
  }
}

async function answer({ question }: Known, source: Source, parser: Parser): Promise<Value[][]> {
  const boundary = knownBoundary(source.engine);
  const { plan, resource } =
    typeof question === "string"
      ? sqlQuestion(question, [boundary], parser)
      : exploringQuestion([boundary], question);
  const query = {
    ...resolvePlan(plan, resource, { now: NOW, shuffleKey: () => SCHEMA }),
    showsTokens: true,
  };
  const scope = memberScope({ tenant: "a", principal: "" }, boundary, {});
  // Nothing here is anyone's, so each group is released whose sketches the database could make.
  const protection =
    query.minGroupSize > 1
      ? new Protection(query, scope, SCHEMA, async ({ cells }) => ({
          cells: cells.filter(({ sketches }) => sketches.every((sums) => sums.some(Boolean))),
          ...{ withheld: 0, asOf: "", newestAsOf: "" },
        }))
      : undefined;
  return (await runQuery(query, scope, withKnownRows(source), protection)).rows;
}

function columnsOn(engine: Engine): [string, KnownColumn][] {
  return Object.entries(COLUMNS).filter(([, column]) => column[engine]);
}

function collationOf(engine: Engine, { type, textKind }: ColumnType): string | undefined {
  return engine === "mysql" && type === "text" && textKind !== "other"
    ? MYSQL_COLLATION
    : undefined;
}

/** The source, with the rows written out wherever a statement names their table. */
function withKnownRows(source: Source): Source {
  const { engine } = source;
  const rows = present(COLUMNS.id, "a key").values.map((_, row) => {
    const cells = columnsOn(engine).map(([name, { values, postgres, mysql, facts }]) => {
      const type = engine === "postgres" ? postgres?.[0] : mysql?.[1];
      const collation = collationOf(engine, facts);
      const clause = collation ? ` collate ${collation}` : "";
      const value = values[row] ?? sql`null`;
      return sql`cast(${value} as ${sql.raw(`${type})${clause}`)} as ${sql.identifier(name)}`;
    });
    return sql`select ${commas(cells)}`;
  });
  const table = sql`(${sql.join(rows, sql` union all `)})`;
  const { dialect } = ENGINES[engine];
  const name = `${dialect.name(SCHEMA)}.${dialect.name("things")}`;
  const fill = (chunk: SQLChunk): SQLChunk => {
    const parts = chunk instanceof StringChunk ? chunk.value.join("").split(name) : [];
    return parts.length > 1 ? sql.join(parts.map(sql.raw), table) : chunk;
  };
  return {
    ...source,
    read: (statement, options) => source.read(new SQL(statement.queryChunks.map(fill)), options),
  };
}

function knownBoundary(engine: Engine): Boundary {
  const columns = columnsOn(engine).map(([name, { facts, postgres, mysql }]): Column => {
    const [native = "", wireType] =
      engine === "postgres" ? (postgres ?? []) : [mysql?.[0], facts.type];
    const collation = collationOf(engine, facts);
    const traits = { nullable: name !== "id", hasDefault: false, generated: false };
    return { name, native, wireType: String(wireType), collation, ...traits, ...facts };
  });
  const things: ResourceSpec = {
    name: "things",
    table: { name: "things" },
    primaryKey: ["id"],
    tenant: { mode: "key", column: "org" },
    relationships: [
      {
        name: "parent",
        columns: ["parent_id"],
        resource: "things",
        reverse: "children",
        unmatched: "keep_null",
      },
    ],
    read: columns.map(({ name }) => name),
    withheld: ["secret"],
    fields: [
      { column: "wall", storedIn: "Asia/Tokyo" },
      {
        column: "code",
        labels: [
          { code: "1", label: "one" },
          { code: "2", label: "two" },
        ],
      },
    ],
    ...{ always: [], keptOut: [], derived: [], metrics: [], bands: [] },
  };
  const protection = { minGroupSize: 2, entity: "name", groups: ["state"], measures: ["amount"] };
  const guarded = { ...things, name: "guarded", relationships: [], withheld: [], protection };
  const names = { name: "known", context: "known", source: "known" };
  const contract: Contract = {
    format: CONTRACT_FORMAT,
    contexts: [
      { name: "known", bindings: [], tenantBinding: "", principalBinding: "", rowSecurity: [] },
    ],
    boundaries: [
      {
        ...BOUNDARY_DEFAULTS,
        ...names,
        allowSql: true,
        timeZone: "America/New_York",
        resources: [things, guarded],
      },
    ],
    ...{ capabilities: [], workflows: [], budget: BUDGET_DEFAULTS },
  };
  const table = {
    ...{ schema: SCHEMA, name: "things", kind: "table" as const, columns, uniqueKeys: [["id"]] },
    ...{ foreignKeys: [], deleteEffects: [], rowSecurity: false, transactional: true },
  };
  const posture = {
    superuser: false,
    bypassesRowSecurity: false,
    ownsTables: false,
    canWrite: false,
  };
  const source = {
    name: "known",
    engine,
    version: "",
    defaultSchema: SCHEMA,
    posture,
    tables: [table],
  };
  const model = buildModel(contract, { format: LOCK_FORMAT, sources: [source] });
  return present(model.boundaries.get("known"), "the known boundary");
}
