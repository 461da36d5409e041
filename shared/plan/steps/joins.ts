import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { Link, Resource } from "../../contract/model.ts";
import { EVERY_USE } from "../operand.ts";
import { isProtected } from "../protected.ts";
import { conditionsOf } from "./failure.ts";
import { makeNode, unsupported } from "./nodes.ts";
import type { Formula } from "./schema.ts";
import { leafAt, linkColumns, mergedPlaces, type Names, type Place, placeOf } from "./tables.ts";
import { isLeaf, isResource, keepsOwnRows, type Node, type Table } from "./tree.ts";

/* Which tables may be joined, and by what. */

type LinkNode = Extract<Node, { kind: "link" }>;

export function conjuncts(formula: Formula | undefined): Formula[] {
  return formula?.fn === "and" && formula.of?.length
    ? formula.of.flatMap(conjuncts)
    : [formula ?? []].flat();
}

/** Each column of a link, with the key column that it points at. */
export function pairsOf({ spec, to }: Link): [string, string][] {
  return spec.columns.map((column, index) => [column, to.spec.primaryKey[index] ?? ""]);
}

export function isTenantKey({ spec }: Resource, column: string): boolean {
  return spec.tenant.mode === "key" && spec.tenant.column === column;
}

/** Where two links have the same columns, a join means the one that keeps unmatched rows. */
function linksOf({ source }: Table): Link[] {
  const links = isResource(source) ? [...source.links.values()] : [];
  const drops = ({ spec }: Link): number => Number(spec.unmatched === "exclude");
  return links.sort((a, b) => drops(a) - drops(b));
}

function linkNode(link: Link, from: Table, to: Table, names: Names): LinkNode {
  const of = pairsOf(link).flatMap(([column, key]) => [
    leafAt({ table: from, name: column }, names),
    leafAt({ table: to, name: key }, names),
  ]);
  const facts = { name: link.spec.name, type: "boolean", uses: EVERY_USE } as const;
  return makeNode({ kind: "link", link, from, to }, facts, of, link.spec.name) as LinkNode;
}

/**
 * Takes out the equalities that spell a declared relationship. They may name its columns though
 * these be unlisted or withheld, since following a relationship shows no more than a path does.
 */
export function splitLinks(conditions: Formula[], names: Names): [LinkNode[], Formula[]] {
  const placed = ({ field }: Formula): Place | undefined => {
    if (field === undefined) return undefined;
    const place = placeOf(field, names);
    if (!place) return field.includes(".") ? placeOf(field, names, keyNames) : undefined;
    const [first, ...merged] = mergedPlaces(field, place, names);
    return merged.length === 0 ? first : undefined;
  };
  const equalities = conditions.flatMap((condition) => {
    const [a, b, extra] = condition.fn === "eq" ? (condition.of ?? []).map(placed) : [];
    if (!a || !b || extra || a.table === b.table) return [];
    return [
      { condition, from: a, to: b },
      { condition, from: b, to: a },
    ];
  });

  const links: LinkNode[] = [];
  const used = new Set<Formula>();
  for (const { from, to, condition } of equalities) {
    const between = equalities.filter(
      (e) => e.from.table === from.table && e.to.table === to.table,
    );
    for (const link of linksOf(from.table).filter((each) => each.to === to.table.source)) {
      const spelled = pairsOf(link).map(([column, key]) => ({
        condition: between.find((e) => e.from.name === column && e.to.name === key)?.condition,
        // Both rows are the caller's, so their tenants are equal whether or not that is said.
        isImplied: isTenantKey(link.from, column) && isTenantKey(link.to, key),
      }));
      const isWhole = spelled.every((pair) => pair.condition || pair.isImplied);
      if (!isWhole || used.has(condition) || !spelled.some((p) => p.condition === condition))
        continue;
      links.push(linkNode(link, from.table, to.table, names));
      for (const pair of spelled) if (pair.condition) used.add(pair.condition);
    }
  }
  return [links, conditions.filter((condition) => !used.has(condition))];
}

/** The columns by which a join may say how a table is linked. */
export function keyNames(table: Table): string[] {
  return [...new Set([...table.names, ...linkColumns(table)])];
}

/** The link that `via` names: a relationship of an earlier table, or its `REVERSE`. */
export function linkVia(via: string, table: Table, names: Names): LinkNode {
  const found = names.tables.slice(0, -1).flatMap((other) => {
    const name = via.startsWith(`${other.name}.`) ? via.slice(other.name.length + 1) : via;
    if (!isResource(other.source)) return [];
    const [up, down] = [other.source.links.get(name), other.source.children.get(name)];
    if (up?.to === table.source) return [linkNode(up, other, table, names)];
    return down?.from === table.source ? [linkNode(down, table, other, names)] : [];
  });
  if (found[0] && found.length === 1) return found[0];
  refuse(
    "UNKNOWN_FIELD",
    `No one relationship ${quote(via)} leads to ${table.name}.`,
    "Give table.relationship, with a link or children name from describe_data.",
  );
}

/** The pairs of values that these conditions hold equal. */
export function equalitiesOf(conditions: Node[]): [Node, Node][] {
  return conditions.flatMap((node) => {
    if (node.kind !== "link" && (node.kind !== "call" || node.operation !== "eq")) return [];
    return node.of.flatMap((a, index): [Node, Node][] => {
      const b = node.of[index + 1];
      return b && index % 2 === 0 ? [[a, b]] : [];
    });
  });
}

export function checkJoins(tables: Table[], where: Node[]): void {
  anchorTables(tables, where);
  tables.forEach(checkUnmatched);
  const conditions = conditionsOf({ where, tables });
  const isSummary = ({ source }: Table): boolean =>
    !isResource(source) && (source.isSummary || source.isUniqueBy([]));
  const areJoined = (a: Table, b: Table): boolean =>
    alwaysHolds(conditions, (equalities) => {
      const between = equalities.filter((sides) =>
        [a, b].every((table) => sides.some(({ leaves }) => leaves.some((l) => l.table === table))),
      );
      return isSummary(a) || isSummary(b) ? between.length > 0 : shareKey(between);
    });

  const [first, ...rest] = tables.filter((table) => !isSummary(table));
  const reached = new Set(first ? [first] : []);
  for (const table of reached) {
    for (const other of tables) if (other !== table && areJoined(table, other)) reached.add(other);
  }
  const apart = rest.find((table) => !reached.has(table));
  if (!apart) return;
  refuse(
    "NOT_ALLOWED",
    `The join to ${apart.name} does not follow a declared relationship.`,
    `Join on ${choices(joinsOf(apart)) || "a relationship"}; or use IN, EXISTS or a grouped subquery.`,
  );
}

/** Whether the conditions' equalities pass a test, or else those of every branch of an OR or an IN. */
function alwaysHolds(conditions: Node[], test: (equalities: [Node, Node][]) => boolean): boolean {
  if (test(equalitiesOf(conditions))) return true;
  return conditions.some((node) => {
    if (node.kind !== "call") return false;
    const [subject, ...values] = node.of;
    if (node.operation === "in" && subject)
      return values.every((value) => test([[subject, value]]));
    if (node.operation === "and") return alwaysHolds(node.of, test);
    return node.operation === "or" && node.of.every((branch) => alwaysHolds([branch], test));
  });
}

/** An outer join would keep the very rows that `UNMATCHED EXCLUDE` drops. */
function checkUnmatched(table: Table): void {
  for (const { link, from } of table.join === "inner" ? [] : table.on.flatMap(linksIn)) {
    if (link.spec.unmatched !== "exclude") continue;
    if (table.join === (from === table ? "left" : "right")) continue;
    refuse(
      "NOT_ALLOWED",
      `The relationship ${link.spec.name} drops the rows of ${from.name} that have no match.`,
      "Use an inner join.",
    );
  }
}

/** The relationships that a condition follows, in any branch of an OR or an IN. */
function linksIn(node: Node): Pick<LinkNode, "link" | "from">[] {
  if (node.kind !== "call") return node.kind === "link" ? [node] : [];
  if (/^(and|or)$/.test(node.operation)) return node.of.flatMap(linksIn);
  const columns = /^(eq|in)$/.test(node.operation) ? node.of.filter(isLeaf) : [];
  return columns.flatMap(({ table: from, name }) => {
    const isFollowed = (link: Link): boolean =>
      pairsOf(link).some(
        ([column, key]) =>
          column === name &&
          !isTenantKey(link.to, key) &&
          columns.some((other) => other.table.source === link.to && other.name === key),
      );
    const link = linksOf(from).find(isFollowed);
    return link ? { link, from } : [];
  });
}

/** Whether these equalities say that two rows are, or point at, the same row of some resource. */
function shareKey(equalities: [Node, Node][]): boolean {
  const shared = equalities.flatMap(([a, b]) =>
    keysBehind(a).filter(([resource, key]) =>
      keysBehind(b).some((other) => other[0] === resource && other[1] === key),
    ),
  );
  return shared.some(([resource]) =>
    resource.spec.primaryKey.every(
      (key) => isTenantKey(resource, key) || shared.some(([r, k]) => r === resource && k === key),
    ),
  );
}

function keysBehind(node: Node): [Resource, string][] {
  if (!isLeaf(node) || !node.origin) return [];
  const { resource } = node.origin.table;
  const { name } = node.origin.column;
  const own: [Resource, string][] = resource.spec.primaryKey.includes(name)
    ? [[resource, name]]
    : [];
  const linked = [...resource.links.values()].flatMap((link) =>
    pairsOf(link).flatMap(([column, key]): typeof own => (column === name ? [[link.to, key]] : [])),
  );
  return [...own, ...linked];
}

/** A relationship as a join. SQL has no way to follow one whose columns are kept out. */
export function joinInWords(link: Link): string {
  const { from, to, spec } = link;
  const pairs = pairsOf(link).filter(([a, b]) => !(isTenantKey(from, a) && isTenantKey(to, b)));
  if (pairs.some(([a, b]) => from.spec.keptOut.includes(a) || to.spec.keptOut.includes(b))) {
    return `via ${from.name}.${spec.name} (in explore_data)`;
  }
  return pairs.map(([column, key]) => `${from.name}.${column} = ${to.name}.${key}`).join(" and ");
}

function joinsOf({ source }: Table): string[] {
  if (!isResource(source)) return [];
  return [...source.boundary.resources.values()]
    .flatMap(({ links }) => [...links.values()])
    .filter(({ from, to }) => [from, to].includes(source) && ![from, to].some(isProtected))
    .map(joinInWords);
}

/** A row that is `SCOPED BY REFERENCE` must be one that an earlier, scoped row points at. */
function anchorTables(tables: Table[], where: Node[]): void {
  const keepsStrangers = tables.some(keepsOwnRows);
  const anchored = new Set<Table>();
  for (const table of tables) {
    if (!isResource(table.source)) continue;
    const { mode } = table.source.spec.tenant;
    const links = [...table.on, ...where].filter((node) => node.kind === "link");
    table.anchor = links.find(({ from, to }) => to === table && anchored.has(from));
    if (table.anchor || (mode !== "shared" && mode !== "by_reference")) anchored.add(table);
    if (mode !== "by_reference") continue;
    if (keepsStrangers) unsupported(`A RIGHT or FULL join beside ${table.name}`, "Use LEFT JOIN.");
    if (anchored.has(table)) continue;
    refuse(
      "NOT_ALLOWED",
      `${table.source.name} can be reached only from a tenant's own rows that point at it.`,
      `Start from such a resource, and then join it: ${choices(joinsOf(table))}.`,
    );
  }
}
