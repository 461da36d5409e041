import { type SQL, sql } from "drizzle-orm";
import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import type { Branch, Expression, Predicate, Query, Rows, TableRef } from "../plan/query.ts";
import { computes, scopeLinks } from "../plan/uses.ts";
import { numberSql } from "./dialects/dialect.ts";
import { dialectOf } from "./dialects/index.ts";
import { allOf, columnSql, heldSql, keySql, predicateSql, type Writer } from "./expression.ts";
import { linkSql, scopedTable } from "./scope.ts";

/** The rows that a statement reads. */
export interface From {
  /** FROM and WHERE. */
  clauses: SQL;
  writer: Writer;
  /** A value to show, group or sort by. */
  key(value: Expression): SQL;
  /** What holds of the joined rows that stand for one child, or else for one of the query's own. */
  standsFor(over: Branch | undefined): SQL[];
}

/**
 * Every table is scoped inside its own join, so another tenant's row looks like no row.
 *
 * Children would multiply their parent and each other. So each parent is repeated once for each
 * `lane`, a kind of children is joined in its own lane alone, and a measure reads only its lane.
 */
export function fromSql(query: Query, scope: Scope, lanes: (Branch | undefined)[]): From {
  const writer: Writer = {
    dialect: dialectOf(query.resource),
    exists({ branch, where }) {
      const child = scopedTable(branch.rows.root.resource, scope, branch.rows.root.alias);
      const conditions = [
        childOf(branch),
        child.inScope,
        ...matched(branch.rows),
        ...where.map((predicate) => tested(predicate, branch.rows)),
      ];
      const tables = sql`${child.table}${joinsSql(branch.rows, scope)}`;
      return sql`exists (select 1 from ${tables} where ${allOf(conditions)})`;
    },
  };
  const tested = (predicate: Predicate, rows: Rows): SQL => {
    const test = predicateSql(predicate, writer);
    return predicate.kind !== "exists" && computes(predicate) ? onOwnRows(test, rows, scope) : test;
  };
  const inLane = (over: Branch | undefined): SQL[] =>
    lanes.length > 1 ? [sql`lanes.lane = ${numberSql(lanes.indexOf(over))}`] : [];

  const root = scopedTable(query.resource, scope, query.from.root.alias);
  const tables = [root.table, joinsSql(query.from, scope)];
  if (lanes.length > 1) {
    const numbers = lanes.map((_, lane) => sql`select ${numberSql(lane)} as lane`);
    tables.push(sql` cross join (${sql.join(numbers, sql` union all `)}) as lanes`);
  }
  for (const branch of query.branches) {
    const join = leftJoinSql(branch.rows.root, [...inLane(branch), childOf(branch)], scope);
    tables.push(join, joinsSql(branch.rows, scope));
  }
  const where = query.where.map((predicate) => tested(predicate, query.from));
  return {
    clauses: sql`from ${sql.join(tables)} where ${allOf([root.inScope, ...matched(query.from), ...where])}`,
    writer,
    key(value) {
      const key = heldSql(value, keySql(value, writer), writer.dialect);
      return computes(value) ? onOwnRows(key, query.from, scope) : key;
    },
    standsFor(over) {
      if (!over) return inLane(over);
      const [column] = over.link.spec.columns;
      const link = columnSql(over.rows.root.alias, present(column, "a link's column"));
      return [sql`${link} is not null`, ...matched(over.rows)];
    },
  };
}

/**
 * A database may filter or sort a row before it has tested its scope. Arithmetic can overflow, and
 * whether it did would tell of another tenant's row, so there it is not done.
 */
function onOwnRows(value: SQL, { root, joins }: Rows, scope: Scope): SQL {
  const inScope = ({ resource, alias }: TableRef): SQL =>
    scopedTable(resource, scope, alias).inScope;
  const reached = joins.map(({ link, from, to }) => {
    const isReached = allOf([linkSql(link, from.alias, to.alias), inScope(to)]);
    return sql`(${keyOf(to)} is null or ${isReached})`;
  });
  return sql`(case when ${allOf([inScope(root), ...reached])} then ${value} end)`;
}

function joinsSql({ joins }: Rows, scope: Scope): SQL {
  return sql.join(
    joins.map(({ link, from, to }) =>
      leftJoinSql(to, [linkSql(link, from.alias, to.alias)], scope),
    ),
  );
}

function leftJoinSql({ resource, alias }: TableRef, on: SQL[], scope: Scope): SQL {
  const { table, inScope } = scopedTable(resource, scope, alias);
  const hasSubquery = scopeLinks(resource).length > 0;
  const scoped = hasSubquery ? dialectOf(resource).unjoined(inScope) : inScope;
  return sql` left join ${table} on ${allOf([...on, scoped])}`;
}

function childOf({ link, parent, rows }: Branch): SQL {
  return linkSql(link, rows.root.alias, parent.alias);
}

/** `UNMATCHED EXCLUDE`: a row that has the link must have its match. */
function matched({ root, joins }: Rows): SQL[] {
  return joins
    .filter(({ link }) => link.spec.unmatched === "exclude")
    .map(({ from, to }) => {
      const isMatched = sql`${keyOf(to)} is not null`;
      return from === root ? isMatched : sql`(${keyOf(from)} is null or ${isMatched})`;
    });
}

function keyOf({ alias, resource }: TableRef): SQL {
  return columnSql(alias, present(resource.spec.primaryKey[0], "a primary key"));
}
