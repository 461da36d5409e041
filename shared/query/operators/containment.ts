import { type SQL, sql } from "drizzle-orm";
import { call, fixedText, unsupported } from "../tree/build.ts";
import type { Expr } from "../tree/tree.ts";
import { arraysAlike } from "./arrays.ts";
import { type Document, opened, readDocument } from "./documents.ts";
import { mysqlElements, mysqlKeyPath } from "./json.ts";
import { define, fill, numberSql } from "./table.ts";

/*
 * `@>`, of arrays and of JSON. MySQL's JSON_CONTAINS looks through arrays at any depth: to it
 * {"a": [1]} contains {"a": 1}, and [[1]] contains [1]. So there the fixed side is spelled out.
 */

const ofArrays = define({
  name: "array_contains",
  construct: "arrays",
  fails: false,
  postgres: "({0} @> {1})",
});

const ofJson = define({
  name: "json_contains",
  construct: "@> of two fields",
  fails: false,
  postgres: "({0} @> {1})",
  mysql([whole = sql``, part = sql``], { args }) {
    const [fixedWhole, fixedPart] = args.map((side) => {
      const text = side.args[0] && fixedText(side.args[0]);
      return text === undefined ? undefined : readDocument(text);
    });
    const known = (value: SQL, test: SQL): SQL =>
      sql`(case when ${value} is not null then ${test} is true end)`;
    // Only at the top does an array contain a bare scalar.
    if (typeof fixedPart === "string") return sql`json_overlaps(${whole}, ${part})`;
    if (fixedPart) return known(whole, holds(whole, fixedPart, 0));
    if (fixedWhole === undefined) {
      unsupported("@> between two fields on this database", "Compare their keys with ->>.");
    }
    const scalars = Array.isArray(fixedWhole) ? fixedWhole.filter(isScalar) : [];
    return known(part, any([fixedWhole, ...scalars].map((each) => fitsIn(part, each, 0))));
  },
});

export function contains(whole: Expr, part: Expr, fn: string): Expr {
  const sides = [whole, part];
  if (sides.some(({ type }) => type === "array")) {
    return call(ofArrays, "boolean", arraysAlike(sides, fn));
  }
  const documents = sides.map((side) => opened(side, fn, "jsonb"));
  return call(ofJson, "boolean", documents);
}

define({ name: "contains", arity: [2, 2], lower: ({ args }) => contains(args[0], args[1], "@>") });

function isScalar(document: Document): document is string {
  return typeof document === "string";
}

function scalar(text: string): SQL {
  return sql`cast(${text} as json)`;
}

function all(tests: SQL[]): SQL {
  return sql`(${sql.join(tests, sql` and `)})`;
}

function any(tests: SQL[]): SQL {
  return sql`(${sql.join([sql`false`, ...tests], sql` or `)})`;
}

/** As `where exists (select 1 from json_table(t.doc, …))`, MySQL 8.4 would find none in any row. */
function countWhere(array: SQL, depth: number, test: (element: SQL) => SQL): SQL {
  const rows = fill(mysqlElements("{0}", `j${depth}`), [array]);
  // JSON_TABLE gives NULL for JSON's null.
  const element = sql.raw(`coalesce(j${depth}.c0, cast('null' as json))`);
  return sql`(select count(*) from ${rows} where ${test(element)})`;
}

/** True if a value contains a fixed one, and otherwise false or NULL. */
function holds(value: SQL, fixed: Document, depth: number): SQL {
  if (isScalar(fixed)) return sql`(${value} = ${scalar(fixed)})`;
  if (Array.isArray(fixed)) {
    const elements = fixed.map((each) =>
      isScalar(each)
        ? sql`json_overlaps(${value}, ${scalar(each)})`
        : sql`${countWhere(value, depth, (element) => holds(element, each, depth + 1))} > 0`,
    );
    return all([sql`json_type(${value}) = 'ARRAY'`, ...elements]);
  }
  const members = [...fixed].map(([key, each]) =>
    holds(sql`json_extract(${value}, ${mysqlKeyPath(key)})`, each, depth),
  );
  return all([sql`json_type(${value}) = 'OBJECT'`, ...members]);
}

/** True if a fixed value contains this one, and otherwise false or NULL. */
function fitsIn(value: SQL, fixed: Document, depth: number): SQL {
  if (isScalar(fixed)) return sql`(${value} = ${scalar(fixed)})`;
  const fitting = Array.isArray(fixed)
    ? [countWhere(value, depth, (part) => any(fixed.map((each) => fitsIn(part, each, depth + 1))))]
    : [...fixed].map(([key, each]) => {
        const member = sql`json_extract(${value}, ${mysqlKeyPath(key)})`;
        return sql`(${fitsIn(member, each, depth)} is true)`;
      });
  return all([
    sql`json_type(${value}) = ${Array.isArray(fixed) ? "ARRAY" : "OBJECT"}`,
    sql`json_length(${value}) = ${sql.join([numberSql(0), ...fitting], sql` + `)}`,
  ]);
}
