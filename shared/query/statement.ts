import { type SQL, sql } from "drizzle-orm";
import { placeholderScope, type Scope } from "../auth/scope.ts";
import { scopeKeys } from "../contract/implied.ts";
import { isWithin } from "../contract/lock.ts";
import type { Resource } from "../contract/model.ts";
import type { Condition, Grant } from "../contract/schema.ts";
import { lowerConditions } from "./fields/comparison.ts";
import { columnValue } from "./fields/field.ts";
import { bounded, type Caps, firstCaps, isWithheldTerm } from "./long-values.ts";
import { operatorNamed } from "./operators/index.ts";
import { allOf, equal, negated } from "./operators/logic.ts";
import { asSent, FALSE, storedSpelling, TRUE } from "./operators/storage.ts";
import { expand, simplify } from "./passes/expand.ts";
import { isWithheld } from "./passes/field-rules.ts";
import { conditionsOfGrant, type FieldsUsed, grantConditions } from "./passes/grants.ts";
import { scopeConditions } from "./passes/ownership.ts";
import { pushFilters } from "./passes/push-filters.ts";
import { applyScope } from "./passes/scope.ts";
import { orderOf, sortKeys, tieBreaker } from "./passes/sorting.ts";
import { collatedTests } from "./release/having.ts";
import {
  aggregate,
  call,
  column,
  factsOf,
  integer,
  literal,
  outputsOf,
  select,
  selectAll,
  subquery,
  table,
  windowed,
} from "./tree/build.ts";
import { ANSWER, type Query, type Term } from "./tree/query.ts";
import type { Expr, Facts, Select } from "./tree/tree.ts";
import { shownType } from "./tree/types.ts";
import {
  expressionsOf,
  leavesOf,
  memoized,
  nodesOf,
  relsOf,
  rewriter,
  unwrapped,
} from "./tree/walk.ts";
import type { Dialect } from "./writer/dialect.ts";
import { TEMPLATE_NAMES, withNames } from "./writer/placed-names.ts";
import { writeExpression, writeStatement } from "./writer/writer.ts";

/** The one statement that answers a query, and where each thing stands among its columns. */
export interface Statement {
  sql: SQL;
  /** By term. */
  values: (number | undefined)[];
  /** By term: the size or the digest of a value that may have been left out. */
  standIns: (number | undefined)[];
  /** For sorting in the Worker: a term's rank under the database's own collation. */
  ranks: (number | undefined)[];
  /** For filtering in the Worker: whether a test of text holds under that collation. */
  verdicts: Map<Expr, number>;
  /** The columns that the tree has beyond its terms. */
  extras: number[];
  /** Always NULL, but of the present type of each column that the query reads. */
  probes: Map<NonNullable<Facts["origin"]>, number>;
  /** True if the key of a joined resource repeats, which no index forbids. */
  repeats: Map<Resource, number>;
}

/** It asks for one row more than the answer may use, so that a cut shows. */
export function compile(
  query: Query,
  scope: Scope,
  dialect: Dialect,
  caps: Caps = firstCaps(query),
): Statement {
  const { tree, terms, maxFetched, shuffleKey } = query;
  const isPage = maxFetched === undefined;
  const columns: Expr[] = [];
  const add = (value: Expr): number => columns.push(value) - 1;
  const isFetched = ({ calculation }: Term, index: number): boolean =>
    isPage ? query.columns.some(({ term }) => term === index) : !calculation;
  const sent = terms.map((term, index): Expr[] => {
    if (!isFetched(term, index)) return [];
    const [value, cap] = [asSent(term.value), caps.get(index)];
    return cap === undefined ? [value] : bounded(value, cap, isWithheldTerm(query, index));
  });
  const layout = {
    values: sent.map(([value]) => value && add(value)),
    standIns: sent.map(([, standIn]) => standIn && add(standIn)),
    ranks: terms.map((term) =>
      !isPage && isRanked(term) ? add(rankOf(term, shuffleKey)) : undefined,
    ),
    verdicts: new Map((isPage ? [] : collatedTests(query)).map((test) => [test, add(test)])),
    extras: outputsOf(ANSWER, tree).slice(terms.length).map(add),
    probes: new Map(columnsRead(tree).map((origin) => [origin, add(probeOf(origin, dialect))])),
    repeats: new Map(looseTargets(tree).map((resource) => [resource, add(repeatsIn(resource))])),
  };
  const order = sortKeys(
    orderOf(
      query.order,
      terms.map(({ value }) => value),
    ),
    shuffleKey,
  );
  const cut = isPage
    ? { where: query.having, order, limit: query.limit + 1, offset: query.offset }
    : { limit: maxFetched + 1 };

  const answer = pushFilters(simplify(select([table(ANSWER, tree)], columns, cut)), dialect.engine);
  return { ...layout, sql: scopedSql(answer, scope, query.fieldsUsed, dialect) };
}

function scopedSql(tree: Select, scope: Scope, used: FieldsUsed, dialect: Dialect): SQL {
  const scoped = applyScope(tree, scope, used, dialect.engine);
  return writeStatement(dialect.rewrite(expand(scoped, dialect.engine)), dialect);
}

/** A query's statement for an operator to read, with placeholders for the caller and for text. */
export function explain(query: Query, dialect: Dialect, roles: string[] = []): string {
  return dialect
    .print(withNames(compile(query, placeholderScope(roles), dialect).sql, TEMPLATE_NAMES))
    .replace(/\s+/g, " ")
    .replace(/(-?\d+,){20,}-?\d+/g, "/* the zone's history */")
    .replace(/ (from \(select|where (?!false)|(?:left|inner) join|group by|limit)/g, "\n$1");
}

function isRanked({ value, role }: Term): boolean {
  return ["text", "binary"].includes(shownType(value)) || (role === "key" && isWithheld(value));
}

function rankOf({ value }: Term, shuffleKey: () => string): Expr {
  const order = sortKeys([tieBreaker(value)], shuffleKey);
  // On MySQL, members that an enum has gained since the lock all have one place.
  if (value.type === "enum") order.push(tieBreaker(value));
  const facts = { name: "rank", type: "bigint" } as const;
  return windowed(operatorNamed("dense_rank"), facts, [], { per: [], order });
}

/** The columns whose values a query shows, tests or computes with, each once. */
function columnsRead(tree: Select): NonNullable<Facts["origin"]>[] {
  const isRead = (node: Expr): boolean => node.kind !== "link";
  const nodes = nodesOf(relsOf(tree).flatMap(expressionsOf).filter(isRead));
  const origins = nodes.flatMap(({ kind, origin }) => (kind === "column" && origin) || []);
  return [...new Map(origins.map((origin) => [origin.column, origin])).values()];
}

const probesOf = memoized((_resource: Resource) => new Map<string, Expr>());

/** It reads no row, so it is the same for every caller, and is written once. */
function probeOf(
  { resource, column: { name } }: NonNullable<Facts["origin"]>,
  dialect: Dialect,
): Expr {
  const known = probesOf(resource).get(name);
  if (known) return known;
  const from = [table("p", { kind: "scan", resource })];
  const none = select(from, [column("p", resource, name)], { where: [FALSE] });
  const written = sql`(${scopedSql(none, placeholderScope([]), new Map(), dialect)})`;
  const op = { name: "probe", fails: false, sql: () => written };
  const probe = call(op, "opaque", [], { option: `${resource.name}.${name}` });
  probesOf(resource).set(name, probe);
  return probe;
}

/**
 * The joined resources, such as views, whose key was unique at activation and need not be since.
 * A partitioned table is trusted: Postgres lets no index hold a key without the partition's column.
 */
function looseTargets(tree: Select): Resource[] {
  const nodes = nodesOf(relsOf(tree).flatMap(expressionsOf));
  const targets = new Set(nodes.flatMap((node) => (node.kind === "link" ? [node.link.to] : [])));
  return [...targets].filter(({ table, spec }) => {
    const key = [...spec.primaryKey, ...scopeKeys(spec)];
    const isIndexed = table.uniqueKeys.some((unique) => isWithin(unique, key));
    return !isIndexed && table.kind !== "partitioned" && spec.tenant.mode !== "by_reference";
  });
}

function repeatsIn(resource: Resource): Expr {
  const key = resource.spec.primaryKey.map((name) => column("k", resource, name));
  const rows = aggregate(operatorNamed("count"), { name: "rows", type: "bigint" }, [TRUE], {});
  const groups = select([table("k", { kind: "scan", resource })], [...key, rows], {
    groupBy: key.length,
  });
  const repeated = selectAll("n", groups, (outputs) => ({
    where: outputs.slice(-1).map((count) => negated(equal(count, integer(1)))),
  }));
  return subquery("exists", repeated);
}

/* The parts of the engine that a commit's statements use, on one row under `alias`. */

/** True of the caller's rows alone: the tenant, the principal and `ALWAYS WHERE`. */
export function scopeSql(resource: Resource, alias: string, scope: Scope, dialect: Dialect): SQL {
  return rowSql(allOf(scopeConditions({ alias, resource }, scope)), dialect);
}

/** True of the rows on which the caller may see these fields, given `scopeSql`. */
export function visibleSql(
  resource: Resource,
  alias: string,
  fields: string[],
  scope: Scope,
  dialect: Dialect,
): SQL[] {
  const used = fields.map((name) => ({ name }));
  return grantConditions({ alias, resource }, used, scope).map((each) => rowSql(each, dialect));
}

/** One grant's conditions, and the row's own columns that they read. */
export function grantSql(
  resource: Resource,
  alias: string,
  grant: Grant,
  scope: Scope,
  dialect: Dialect,
): { holds: SQL; columns: string[] } {
  const holds = allOf(conditionsOfGrant({ alias, resource }, grant, scope));
  const columns = leavesOf([holds]).flatMap((leaf) =>
    leaf.kind === "column" ? leaf.column.name : [],
  );
  return { holds: rowSql(holds, dialect), columns };
}

/** A contract's fixed conditions. */
export function conditionSql(
  resource: Resource,
  alias: string,
  all: Condition[],
  dialect: Dialect,
): SQL {
  return rowSql(allOf(lowerConditions(all, { alias, resource })), dialect);
}

/** A column as a change set holds it. */
export function storedSql(resource: Resource, alias: string, name: string, dialect: Dialect): SQL {
  return rowSql(storedSpelling(unwrapped(columnValue({ alias, resource }, name))), dialect);
}

/** Refuses a value that the engine cannot compute or send. */
export function requireSupported(value: Expr, dialect: Dialect): void {
  const replace = (part: Expr): Expr | undefined =>
    part.kind === "subquery" ? literal(part.type, null, factsOf(part)) : undefined;
  rowSql(rewriter({ replace }).expr(asSent(value)), dialect);
}

function rowSql(value: Expr, dialect: Dialect): SQL {
  const [rewritten = value] = dialect.rewrite(expand(select([], [value]), dialect.engine)).columns;
  return writeExpression(rewritten, dialect);
}
