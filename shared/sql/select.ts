import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { type FetchedTerm, QUOTIENT_DECIMALS, type Query, type Term } from "../plan/query.ts";
import { columnsRead, fetchedTerms, textTests } from "../plan/uses.ts";
import { commas, numberSql } from "./dialects/dialect.ts";
import { dialectOf } from "./dialects/index.ts";
import { allOf, columnSql, predicateSql, termSql } from "./expression.ts";
import { fromSql } from "./from.ts";
import { type Extra, extraSql, groupedSql } from "./grouped.ts";
import { scopedTable } from "./scope.ts";
import { stepsSql } from "./steps.ts";

/**
 * The one statement that answers a query. It asks for one row more than it may use, so that a cut
 * shows. Its columns are:
 *
 * - `c0`, `c1`, …: the terms, by index.
 * - `r0`, `r1`, …: for sorting in memory, a term's rank under the database's own collation.
 * - `h0`, `h1`, …: for filtering in memory, 1 where a test of text holds under that collation.
 * - `x0`, `x1`, …: the extras.
 * - `p0`, `p1`, …: always NULL, but of the present type of each column that the query reads.
 */
export function compileSelect(query: Query, scope: Scope, extras: Extra[] = []): SQL {
  const probes = columnsRead(query).map(({ table, column }, index) => {
    const { table: named } = scopedTable(table.resource, scope, "p");
    const probe = sql`select ${columnSql("p", column.name)} from ${named} where false`;
    return sql`(${probe}) as ${sql.raw(`p${index}`)}`;
  });
  if (query.steps) return stepsSql(query, scope, probes);

  const terms = fetchedTerms(query);
  const isGrouped = query.grain === "groups" || query.branches.length > 0;
  const rows = isGrouped ? groupedSql(query, scope, extras) : listedSql(query, scope);
  if (query.maxFetched === undefined) {
    const shown = [...new Set(query.columns.map(({ term }) => term))].map(termSql);
    return sql`select ${commas([...shown, ...probes])} from (${rows}) as r ${pageSql(query)}`;
  }
  const ranks = terms
    .filter(([, term]) => isRanked(term))
    .map(([i]) => sql`dense_rank() over (order by ${sortedSql(query, i)}) as ${sql.raw(`r${i}`)}`);
  const writer = { dialect: dialectOf(query.resource), term: termSql };
  const tests = textTests(query).map(
    (test, i) => sql`case when ${predicateSql(test, writer)} then 1 end as ${sql.raw(`h${i}`)}`,
  );
  const columns = [
    ...terms.map(([index]) => termSql(index)),
    ...ranks,
    ...tests,
    ...extras.map((_, index) => extraSql(index)),
    ...probes,
  ];
  return sql`select ${commas(columns)} from (${rows}) as r limit ${numberSql(query.maxFetched + 1)}`;
}

function isRanked({ type, withheld, role }: Term): boolean {
  return type === "text" || type === "binary" || (role === "key" && withheld === true);
}

function listedSql(query: Query, scope: Scope): SQL {
  const { clauses, key } = fromSql(query, scope, []);
  const values = fetchedTerms(query).map(
    ([index, { value }]) => sql`${key(value)} as ${termSql(index)}`,
  );
  return sql`select ${commas(values)} ${clauses}`;
}

function pageSql(query: Query): SQL {
  const dialect = dialectOf(query.resource);
  const writer = { dialect, term: (index: number): SQL => shownSql(query, index) };
  const having = allOf(query.having.map((predicate) => predicateSql(predicate, writer)));
  const order = query.order.map(({ term, descending }) =>
    dialect.sortKey(sortedSql(query, term), descending, isNullable(query, term)),
  );
  const page = sql`limit ${numberSql(query.limit + 1)} offset ${numberSql(query.offset)}`;
  return sql`where ${having} order by ${commas(order)} ${page}`;
}

/** A term as the answer shows it, which is also how it is filtered and sorted. */
function shownSql(query: Query, index: number): SQL {
  const term = termSql(index);
  return query.terms[index]?.quotient ? sql`round(${term}, ${numberSql(QUOTIENT_DECIMALS)})` : term;
}

/** The order of withheld values would tell of them, so a keyed hash is sorted in their place. */
function sortedSql(query: Query, index: number): SQL {
  const shown = shownSql(query, index);
  if (!query.terms[index]?.withheld) return shown;
  return dialectOf(query.resource).hash(query.shuffleKey, shown);
}

/** Without a test for NULL in the way, an index can give the order. */
function isNullable(query: Query, index: number): boolean {
  const { value } = present(query.terms[index], "a term for each sort key") as FetchedTerm;
  return value.kind !== "column" || value.table !== query.from.root || value.column.nullable;
}
