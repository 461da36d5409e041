import { present } from "../base/assert.ts";
import type { Link, Resource } from "../contract/model.ts";
import type {
  Aggregate,
  ColumnExpression,
  Expression,
  FetchedTerm,
  Predicate,
  Query,
  Rows,
  TableUse,
} from "./query.ts";
import { isResource } from "./steps/tree.ts";

/* What a query depends on. */

type Node = Expression | Predicate;
type Parts = Pick<Query, "from" | "where" | "branches" | "terms" | "steps">;

/** The links through which a resource's rows belong to a tenant or a principal. */
export function scopeLinks({ spec, links }: Resource): Link[] {
  const names = [spec.tenant, spec.principal].flatMap((rule) =>
    rule?.mode === "through" ? [rule.relationship] : [],
  );
  return [...new Set(names)].map((name) => present(links.get(name), `the relationship ${name}`));
}

/** A node of an expression tree, and all the nodes under it. */
export function nodesOf(node: Node): Node[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

/** Whether there is arithmetic in it, which can fail or give a very long number. */
export function computes(node: Node): boolean {
  return nodesOf(node).some(({ kind }) => kind === "arithmetic" || kind === "elapsed");
}

function childrenOf(node: Node): Node[] {
  switch (node.kind) {
    case "column":
    case "literal":
    case "term":
      return [];
    case "arithmetic":
    case "compare":
      return [node.left, node.right];
    case "elapsed":
      return [node.from, node.to];
    case "aggregate":
      return [node.aggregate.of ?? [], node.aggregate.where].flat();
    case "exists":
      return node.where;
    default:
      return [node.of].flat();
  }
}

function allNodes(query: Parts): Node[] {
  return [...query.where, ...fetchedTerms(query).map(([, { value }]) => value)].flatMap(nodesOf);
}

/** The terms that the database computes, each with its index. */
export function fetchedTerms({ terms }: Parts): [number, FetchedTerm][] {
  return terms.flatMap((term, index) => (term.role === "calculation" ? [] : [[index, term]]));
}

/** Every aggregate of a query: a ratio has two, and `compare` doubles them. */
export function aggregatesOf(query: Parts): Aggregate[] {
  return allNodes(query).flatMap((node) => (node.kind === "aggregate" ? [node.aggregate] : []));
}

/** How often a query reads a `STORED IN` field. Each time may spell out the zone's history. */
export function zoneConversions(query: Parts): number {
  return allNodes(query).filter((node) => node.kind === "column" && node.storedIn).length;
}

/** The tests of `having` that set text against a value. Only its collation can decide those. */
export function textTests({ having, terms }: Query): Predicate[] {
  const isText = (subject: Expression): boolean =>
    subject.kind === "term" && terms[subject.term]?.type === "text";
  return having.flatMap(nodesOf).flatMap((node): Predicate[] => {
    if (node.kind === "in") return isText(node.of) ? [node] : [];
    const isTest = node.kind === "compare" && node.right.kind === "literal" && isText(node.left);
    return isTest ? [node] : [];
  });
}

/** The columns whose values a query shows, tests or computes with, each once. */
export function columnsRead(query: Parts): ColumnExpression[] {
  const inSteps = query.steps?.tables.flatMap(({ read }) => [...read.values()]) ?? [];
  const columns = [...allNodes(query).filter((node) => node.kind === "column"), ...inSteps];
  return [...new Map(columns.map((node) => [node.column, node])).values()];
}

export function tablesUsed(query: Parts): TableUse[] {
  const used = new Map<Resource["table"], Set<string>>();
  const add = ({ table }: Resource, columns: string[]): void => {
    used.set(table, new Set([...(used.get(table) ?? []), ...columns]));
  };
  const addScope = (resource: Resource): void => {
    const { primaryKey, tenant, principal, always } = resource.spec;
    const keys = [tenant, principal].flatMap((rule) => (rule?.mode === "key" ? [rule.column] : []));
    add(resource, [...primaryKey, ...keys, ...always.map(({ field }) => field)]);
    scopeLinks(resource).forEach(addLink);
  };
  const addLink = (link: Link): void => {
    add(link.from, link.spec.columns);
    addScope(link.to);
  };
  const addRows = ({ root, joins }: Rows): void => {
    addScope(root.resource);
    for (const { link } of joins) addLink(link);
  };

  addRows(query.from);
  for (const { source } of query.steps?.tables ?? []) if (isResource(source)) addScope(source);
  const tested = allNodes(query).flatMap((node) => (node.kind === "exists" ? [node.branch] : []));
  for (const { link, rows } of [...query.branches, ...tested]) {
    addLink(link);
    addRows(rows);
  }
  for (const { table, column } of columnsRead(query)) add(table.resource, [column.name]);

  const source = query.from.root.resource.boundary.source.name;
  return [...used].map(([{ schema, name }, columns]) => ({
    source,
    schema,
    table: name,
    columns: [...columns],
  }));
}
