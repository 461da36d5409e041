import { SQL, StringChunk, sql } from "drizzle-orm";
import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { refuse } from "../base/errors.ts";
import type { Resource } from "../contract/model.ts";
import type { Query } from "../plan/query.ts";
import { canFail, canFailEarly, conditionsOf, subqueriesIn } from "../plan/steps/failure.ts";
import {
  type Block,
  isResource,
  keepsOwnRows,
  type Node,
  type Table,
  windowsIn,
} from "../plan/steps/tree.ts";
import { isInteger } from "../plan/steps/types.ts";
import { commas, type Dialect, numberSql } from "./dialects/dialect.ts";
import { dialectOf } from "./dialects/index.ts";
import { allOf, columnSql, termSql } from "./expression.ts";
import { aggregateSql, placeSql } from "./grouped.ts";
import { linkSql, scopedTable } from "./scope.ts";
import {
  heldSql,
  inputSql,
  meanSql,
  operationSql,
  type Place,
  sortSql,
  valueSql,
} from "./step-values.ts";

type Aggregate = Extract<Node, { kind: "aggregate" }>;
type Subquery = Extract<Node, { kind: "subquery" }>;

/** No engine moves a condition below a limit, so what reads such rows sees only the caller's. */
const FENCE = sql.raw(`limit ${2n ** 62n}`);

/** Some operations spell an argument twice, which nesting would double again and again. */
const MAX_LENGTH = 2_000_000;

/** The statement of a plan with steps. Its columns are those of `compileSelect`. */
export function stepsSql(query: Query, scope: Scope, probes: SQL[]): SQL {
  const dialect = dialectOf(query.resource);
  const { blocks } = present(query.steps, "steps");
  const place: Place = {
    dialect,
    computed: new Map(),
    isFenced: canFailEarly(blocks),
    subquery: (node, outer) => subquerySql(node, scope, outer),
  };
  const last = present(blocks.at(-1), "a step");
  const named = blocks.slice(0, -1).map((block) => {
    const rows = sql`select * from (${blockSql(block, scope, place)}) as f ${FENCE}`;
    return sql`${sql.identifier(block.alias)} as (${rows})`;
  });
  const shown = query.columns.map(({ term }) => {
    const value = columnSql("r", `c${term}`);
    const isInterval = last.terms[term]?.type === "interval";
    const text = isInterval ? operationSql("interval_as_text", [value], dialect) : value;
    return sql`${text} as ${termSql(term)}`;
  });
  const page = sql`limit ${numberSql(query.limit + 1)} offset ${numberSql(query.offset)}`;
  const rows = sql`(${blockSql(last, scope, place)}) as r ${orderSql(last, "r", dialect)} ${page}`;
  const head = named.length > 0 ? sql`with ${commas(named)} ` : sql``;
  return requireShort(sql`${head}select ${commas([...shown, ...probes])} from ${rows}`);
}

function subquerySql({ fn, block, of }: Subquery, scope: Scope, place: Place): SQL {
  const rows = blockSql(block, scope, place);
  // To look a value up in an index, MySQL cuts it to fit: it finds 2.4 at 2, and 'ashen' at 'ash'.
  const mayBeCut = fn === "in" && ![of[0], block.terms[0]].every((side) => side && isInteger(side));
  const value = mayBeCut ? operationSql("unindexed", [termSql(0)], place.dialect) : termSql(0);
  // Under IN, MySQL looks a value up in a subquery's stored rows and skips the WHERE on them.
  const isStored = fn === "in" && readsStoredRows(block, place);
  // It could run a subquery again for each row, though it name none of their columns.
  if (isStored || (fn !== "scalar" && !block.isCorrelated && isUnsafeToRerun(block))) {
    return sql`select ${value} from (select * from (${rows}) as f ${FENCE}) as q`;
  }
  const isPlain = !isCut(block) && !mayBeCut && block.terms.length === block.names.length;
  return isPlain ? rows : sql`select ${value} from (${rows}) as q`;
}

/** A step's rows, with its terms as `c0`, `c1`, … */
function blockSql(block: Block, scope: Scope, outer: Place, isCompared = false): SQL {
  const { dialect } = outer;
  if (block.combined) {
    const { how, sides } = block.combined;
    const both = sides.map((side) => blockSql(side, scope, outer, !how.startsWith("union")));
    return operationSql(how, both, dialect);
  }
  const source = rowsSql(block, scope, outer);
  const { select, from, test, place } = block.grouping ? groupsSql(block, source, outer) : source;
  const clauses = sql`from ${hasWindow(block) ? dialect.windowInput(from) : from} where ${test}`;
  const terms = block.terms.map((node, index) => {
    const value = heldSql(node, valueSql(node, place), dialect);
    const term = isCompared ? operationSql("nullable", [value], dialect) : value;
    return sql`${term} as ${termSql(index)}`;
  });
  const rows = sql`${select} ${sql.raw(block.isDistinct ? "distinct " : "")}${commas(terms)} ${clauses}`;

  const { firstBy, limit, offset } = block;
  const isCut = limit !== undefined || offset !== undefined;
  if (firstBy === undefined && !isCut) return rows;
  const where = firstBy === undefined ? sql`` : sql` where ${termSql(firstBy)} = 1`;
  const count = limit === undefined ? FENCE : sql`limit ${numberSql(limit)}`;
  const cut = sql` ${orderSql(block, "q", dialect)} ${count} offset ${numberSql(offset ?? 0)}`;
  return sql`select * from (${rows}) as q${where}${isCut ? cut : sql``}`;
}

/** Its rows are stored again for each outer row. As a join, MySQL may not do so in time. */
function isStoredAnew(block: Block, place: Place): boolean {
  return (
    !!block.isCorrelated && (isCut(block) || block.isDistinct || readsStoredRows(block, place))
  );
}

/** Whether its FROM has anything but plain tables. */
function readsStoredRows(block: Block, { isFenced }: Place): boolean {
  const isStored = (table: Table): boolean => !isResource(table.source) || keepsOwnRows(table);
  return isFenced || !!block.grouping || hasWindow(block) || block.tables.some(isStored);
}

/**
 * MySQL can answer with a row of the last run when it runs these joins again: several of them, or
 * one that keeps unmatched rows.
 */
function isUnsafeToRerun(block: Block): boolean {
  return hasOuterJoin(block) || conditionsOf(block).some(deniesSubquery) || joinCount(block) > 1;
}

/** With the one that windows bring, and those that MySQL makes of IN and EXISTS. */
function joinCount(block: Block): number {
  const joined = conditionsOf(block).filter((node) => node.kind === "subquery");
  const own = block.tables.length - 1 + Number(!block.grouping && hasWindow(block));
  return joined.reduce((sum, node) => sum + 1 + joinCount(node.block), own);
}

function deniesSubquery(node: Node): boolean {
  return node.kind === "call" && node.operation === "not" && subqueriesIn(node).length > 0;
}

function isCut({ limit, offset }: Block): boolean {
  return limit !== undefined || offset !== undefined;
}

function hasOuterJoin({ tables }: Block): boolean {
  return tables.some(({ join }) => join !== "inner");
}

function hasWindow({ terms }: Block): boolean {
  return terms.some((node) => windowsIn(node).length > 0);
}

/** FROM and WHERE. Each table is scoped inside its own join, or else before it. */
function rowsSql(block: Block, scope: Scope, place: Place): Layer {
  const { tables, where } = block;
  const loops = block.isCorrelated && isUnsafeToRerun(block);
  const conditions: SQL[] = [];
  // In an outer join, MySQL may repeat a row for each match that a bare subquery finds.
  const testSql = (node: Node, isOuter: boolean): SQL => {
    const test = valueSql(node, place);
    const becomesJoin = node.kind === "subquery" || deniesSubquery(node);
    const blocks = subqueriesIn(node);
    const isApart = isOuter
      ? blocks.length > 0
      : becomesJoin && (loops || blocks.some((inner) => isStoredAnew(inner, place)));
    return isApart ? place.dialect.unjoined(test) : test;
  };
  const joined = tables.map((table, index) => {
    const { rows, inScope } = tableSql(table, block, scope, place);
    const on = [
      ...(inScope ? [inScope] : []),
      ...table.on.map((node) => testSql(node, hasOuterJoin(block))),
    ];
    if (index === 0) conditions.push(...on);
    if (index === 0) return rows;
    return sql` ${operationSql(`${table.join}_join`, [], place.dialect)} ${rows} on ${allOf(on)}`;
  });
  conditions.push(...where.map((node) => testSql(node, false)));
  const from = tables.length > 0 ? sql.join(joined) : sql`(select 1 as one) as one`;
  const select = loops ? operationSql("select_again", [], place.dialect) : sql`select`;
  return { select, from, test: allOf(conditions), place };
}

interface Layer {
  /** The keyword, with any hint on how to join. */
  select: SQL;
  from: SQL;
  test: SQL;
  place: Place;
}

function tableSql(
  table: Table,
  block: Block,
  scope: Scope,
  place: Place,
): { rows: SQL; inScope?: SQL } {
  const { source, alias } = table;
  const name = sql.identifier(alias);
  if (!isResource(source)) return { rows: sql`${sql.identifier(source.alias)} as ${name}` };
  const { table: rows, inScope } = scopedTable(source, scope, alias);
  // These joins keep a row that fails their ON, so the scope cannot stand there.
  const keepsStrangers = block.tables.some(keepsOwnRows);
  if (!keepsStrangers && !place.isFenced) return { rows, inScope };

  const filters = keepsStrangers ? [] : ownFilters(table, block).map((n) => valueSql(n, place));
  const way =
    source.spec.tenant.mode === "by_reference" ? reachedSql(table, source, alias, scope) : [];
  const columns = [...new Set([...source.spec.primaryKey, ...table.read.keys()])];
  const list = commas(columns.map((column) => columnSql(alias, column)));
  const test = allOf([inScope, ...way, ...filters]);
  return { rows: sql`(select ${list} from ${rows} where ${test} ${FENCE}) as ${name}` };
}

/** The harmless conditions on this table alone. Inside its fence, they can use its indexes. */
function ownFilters(table: Table, { tables, where }: Block): Node[] {
  return [...table.on, ...(table.join === "inner" ? where : [])].filter((node) => {
    const joined = node.leaves.filter((leaf) => tables.includes(leaf.table));
    const isOwn = joined.length > 0 && joined.every((leaf) => leaf.table === table);
    return isOwn && !canFail(node) && subqueriesIn(node).length === 0;
  });
}

/** For a row with no scope of its own: that a row of the caller's leads to it. */
function reachedSql({ anchor }: Table, { spec }: Resource, alias: string, scope: Scope): SQL[] {
  if (!anchor || !["shared", "by_reference"].includes(spec.tenant.mode)) return [];
  const { link, from } = anchor;
  const fromAlias = `${from.alias}_r`;
  const { table, inScope } = scopedTable(link.from, scope, fromAlias);
  const further = reachedSql(from, link.from, fromAlias, scope);
  const test = allOf([linkSql(link, fromAlias, alias), inScope, ...further]);
  return [sql`exists (select 1 from ${table} where ${test})`];
}

/** In layers: the rows with each aggregate's input, their places for a percentile, the groups. */
function groupsSql(block: Block, source: Layer, outer: Place): Layer {
  const { select, from, test, place: inner } = source;
  const { keys, aggregates: nodes } = present(block.grouping, "a grouping");
  const aggregates = nodes.filter((node) => node.kind === "aggregate");
  const held = (node: Node, value: SQL): SQL => heldSql(node, value, outer.dialect);
  const keyNames = keys.map((_, index) => sql.raw(`k${index}`));
  const inputs = [
    sql`1 as one`,
    ...keys.map((key, index) => sql`${held(key, valueSql(key, inner))} as ${keyNames[index]}`),
    ...aggregates.map(({ fn, of }, index) => {
      const input = present(of[0], "an aggregate's input");
      return sql`${held(input, inputSql(fn, input, inner))} as ${sql.raw(`a${index}`)}`;
    }),
  ];
  let rows = sql`${select} ${commas(inputs)} from ${from} where ${test}`;
  // From its second run on, MySQL puts all rows in one group unless the keys are stored columns.
  if (block.isCorrelated && keys.length > 0) rows = sql`${rows} ${FENCE}`;
  const places = aggregates.flatMap(({ p }, index) =>
    p ? sql`${placeSql(sql.raw(`a${index}`), p, keyNames)} as ${sql.raw(`d${index}`)}` : [],
  );
  if (places.length > 0) {
    rows = sql`select w.*, ${commas(places)} from ${outer.dialect.windowInput(sql`(${rows}) as w`)}`;
  }

  const results = aggregates.map(
    (node, index) =>
      sql`${held(node, reducedSql(node, index, outer.dialect))} as ${sql.raw(`m${index}`)}`,
  );
  const groupBy = keys.length > 0 ? sql` group by ${commas(keyNames)}` : sql``;
  const columns = commas([...keyNames, ...results, sql`count(*) as size`]);
  const groups = sql`select ${columns} from (${rows}) as g${groupBy} ${FENCE}`;

  const alias = `${block.alias}_g`;
  const computed = new Map([
    ...outer.computed,
    ...keys.map(({ id }, index) => [id, columnSql(alias, `k${index}`)] as const),
    ...aggregates.map(({ id }, index) => [id, columnSql(alias, `m${index}`)] as const),
  ]);
  const place = { ...outer, computed };
  const having = allOf(block.having.map((node) => valueSql(node, place)));
  return {
    select: sql`select`,
    from: sql`(${groups}) as ${sql.identifier(alias)}`,
    test: having,
    place,
  };
}

function reducedSql(node: Aggregate, index: number, dialect: Dialect): SQL {
  const [input, distance] = [sql.raw(`a${index}`), sql.raw(`d${index}`)];
  const reduce = (fn: SQL): SQL =>
    sql`${fn}(${sql.raw(node.isDistinct ? "distinct " : "")}${input})`;
  switch (node.fn) {
    case "count":
    case "sum":
    case "min":
    case "max":
      return reduce(sql.raw(node.fn));
    case "avg":
      return meanSql(node, reduce, dialect);
    case "percentile": {
      const near = sql`case when ${distance} < 1 then ${input} end`;
      const weight = sql`mod(${numberSql(node.p ?? 0)} * (count(${input}) - 1), 1)`;
      return sql`(min(${near}) + (max(${near}) - min(${near})) * ${weight})`;
    }
    default: {
      const of = {
        kind: "term",
        type: node.type === "float" ? "float" : "decimal",
        term: 0,
      } as const;
      return aggregateSql({ fn: node.fn, of, where: [] }, input, distance, dialect);
    }
  }
}

function orderSql({ order, terms, tables }: Block, alias: string, dialect: Dialect): SQL {
  const isWhole = !tables.some(keepsOwnRows);
  const keys = order.map((sort) => {
    const node = terms[sort.by];
    // Without a test for NULL in the way, an index can give the order.
    const isFirsts = isWhole && node?.kind === "column" && node.table === tables[0];
    const nullsFirst =
      isFirsts && node.origin?.column.nullable === false ? undefined : sort.nullsFirst;
    return sortSql(columnSql(alias, `c${sort.by}`), { ...sort, nullsFirst }, dialect);
  });
  return keys.length > 0 ? sql`order by ${commas(keys)}` : sql``;
}

function requireShort(statement: SQL): SQL {
  const waiting: unknown[] = [statement];
  for (let length = 0; waiting.length > 0; length += 4) {
    if (length > MAX_LENGTH) {
      refuse("TOO_LARGE", "The steps are too long when they are written out.", "Nest less deeply.");
    }
    const piece = waiting.pop();
    if (piece instanceof SQL) waiting.push(...piece.queryChunks);
    else length += String(piece instanceof StringChunk ? piece.value : piece).length;
  }
  return statement;
}
