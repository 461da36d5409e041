import { sql } from "drizzle-orm";
import type { Scope } from "../../auth/scope.ts";
import { refuse } from "../../base/errors.ts";
import { choices, quote } from "../../base/words.ts";
import type { Column } from "../../contract/lock.ts";
import {
  type Boundary,
  columnOf,
  type Link,
  type Resource,
  scopeLinks,
} from "../../contract/model.ts";
import { lowerConditions } from "../fields/comparison.ts";
import type { Row } from "../fields/field.ts";
import { equal } from "../operators/logic.ts";
import { binaryText, FALSE, shownText, TRUE } from "../operators/storage.ts";
import { define, optionOf } from "../operators/table.ts";
import { bare, call, column, linked, literal, select, subquery, table } from "../tree/build.ts";
import { type Literal, readLiteral } from "../tree/literal.ts";
import type { Expr, Node, Select, Table } from "../tree/tree.ts";
import { isLeaf, isRightOrFull, relsOf } from "../tree/walk.ts";

/* Whose a row is: by its own keys, through its owner, or by the row that points at it. */

/** For a statement that is only shown. It is written as a placeholder that no database accepts. */
export const NOBODY = {} as Scope;

const placeholder = define({
  name: "placeholder",
  fails: false,
  sql: (_, node) => sql.raw(`:${optionOf(node)}`),
});

/**
 * What holds of the caller's rows alone: the tenant, the principal and `ALWAYS WHERE`. An owner
 * that the statement joins anyway is left out, if `joined` has the link to it.
 */
export function scopeConditions(row: Row, scope: Scope, joined: Link[] = []): Expr[] {
  const { resource, alias } = row;
  const keyed = (["tenant", "principal"] as const).flatMap((owner) => {
    const rule = resource.spec[owner];
    return rule?.mode === "key" ? ownedBy(column(alias, resource, rule.column), scope, owner) : [];
  });
  const through = scopeLinks(resource).flatMap((link, index) => {
    if (joined.includes(link)) return [];
    const owner = { alias: `${alias}_${index}`, resource: link.to };
    return exists(owner, [linked(link, alias, owner.alias)], scope);
  });
  return [...keyed, ...lowerConditions(resource.spec.always, row), ...through];
}

function exists(row: Row, conditions: Expr[], scope: Scope): Expr {
  const from = [table(row.alias, { kind: "scan", resource: row.resource, isScoped: true })];
  const where = [...conditions, ...scopeConditions(row, scope)];
  return subquery("exists", select(from, [TRUE], { where }));
}

function ownedBy(key: Node<"column">, scope: Scope, owner: "tenant" | "principal"): Expr[] {
  const { textKind, looseEquality } = key.column;
  const type = textKind === "other" ? "text" : key.type;
  const value =
    scope === NOBODY
      ? call(placeholder, type, [], { option: owner })
      : bare(literal(type, scopeValue(key.column, scope[owner])), key);
  if (textKind === "other") return [exactlyEqual(call(shownText, type, [key]), value)];
  // The plain test can use an index, and the exact one then tells acme from ACME.
  return looseEquality ? [equal(key, value), exactlyEqual(key, value)] : [equal(key, value)];
}

export function exactlyEqual(a: Expr, b: Expr): Expr {
  return equal(call(binaryText, "text", [a]), call(binaryText, "text", [b]));
}

/**
 * A tenant or a principal as a value of its key column. Only the value's one spelling is taken:
 * if `1`, `01` and `1abc` all reached the same rows, each would have a budget of its own.
 */
export function scopeValue(key: Column, id: string): Literal {
  const isUuidBytes = key.type === "binary" && key.maxLength === 16;
  const value = readLiteral(id, isUuidBytes ? { ...key, type: "text", textKind: "uuid" } : key);
  const isWhole = key.type !== "integer" || /^-?\d+$/.test(id);
  if (value === undefined || String(value) !== id || !isWhole) {
    refuse(
      "NOT_ALLOWED",
      `The token's id ${quote(id)} is not a key of this data.`,
      "Use a token that spells the id as the database does: a plain number, or a lower-case UUID.",
    );
  }
  return isUuidBytes ? Buffer.from(id.replaceAll("-", ""), "hex").toString("base64") : value;
}

/** Refuses a tenant that one of the boundary's keys does not spell so, whatever a plan reads. */
export function checkScope(boundary: Boundary, scope: Scope): void {
  for (const resource of boundary.resources.values()) {
    const { tenant } = resource.spec;
    if (tenant.mode === "key") scopeValue(columnOf(resource, tenant.column), scope.tenant);
  }
}

/** For a table with no tenant of its own: the link by which a row of the caller's leads to it. */
export interface Anchor {
  condition: Node<"link">;
  /** The table at the link's other end. */
  partner: string;
  /** The partner points at it, and not it at the partner. */
  isPointedAt: boolean;
}

export function isTenantless({ spec }: Resource): boolean {
  return spec.tenant.mode === "shared" || spec.tenant.mode === "by_reference";
}

/** The aliases at the two ends of a link: the one that points, and the one pointed at. */
export function endsOf({ args }: Node<"link">): string[] {
  return args.slice(0, 2).map((side) => (isLeaf(side) ? side.alias : ""));
}

/** Such as the probe of a column's type. It needs no scope. */
export function readsNoRow({ from, where }: Select): boolean {
  return from.length === 1 && where.includes(FALSE);
}

/** Each table's anchor, by its alias. It refuses a `SCOPED BY REFERENCE` table that has none. */
export function anchorsOf(tree: Select): Map<string, Anchor> {
  const anchors = new Map<string, Anchor>();
  for (const block of relsOf(tree).filter((rel) => rel.kind === "select")) {
    if (readsNoRow(block)) continue;
    for (const [index, { alias, rel, on }] of block.from.entries()) {
      if (rel.kind !== "scan" || !isTenantless(rel.resource)) continue;
      const isShared = rel.resource.spec.tenant.mode === "shared";
      const later = block.from.slice(index).map((each) => each.alias);
      const [anchor] = [...on, ...block.where].flatMap((condition): Anchor[] => {
        if (condition.kind !== "link") return [];
        const { from, to } = condition.link;
        const [child = "", parent = ""] = endsOf(condition);
        const isLedTo = parent === alias && (!isTenantless(from) || anchors.has(child));
        if (!isLedTo && !(child === alias && isShared && !isTenantless(to))) return [];
        const partner = isLedTo ? child : parent;
        return later.includes(partner) ? [] : [{ condition, partner, isPointedAt: isLedTo }];
      });
      if (anchor) anchors.set(alias, anchor);
      if (!isShared) requireAnchor(rel.resource, anchor, block.from);
    }
  }
  return anchors;
}

function requireAnchor(
  { name, boundary }: Resource,
  anchor: Anchor | undefined,
  from: Table[],
): void {
  if (from.some(isRightOrFull)) {
    refuse(
      "INVALID_ARGUMENTS",
      `A RIGHT or FULL join beside ${name} is not supported.`,
      "Use LEFT JOIN.",
    );
  }
  if (anchor) return;
  const paths = [...boundary.resources.values()].flatMap((start) =>
    [...start.links].flatMap(([link, { to }]) =>
      to.name === name ? `${link} from ${start.name}` : [],
    ),
  );
  refuse(
    "NOT_ALLOWED",
    `${name} can be reached only from a tenant's own rows that point at it.`,
    `Start from such a resource, and follow its link: ${choices(paths) || "the contract declares none"}.`,
  );
}

/** That some row of the caller's leads to the one under `alias`, by the way that its anchors take. */
export function isReached(
  alias: string,
  anchor: Anchor | undefined,
  anchors: Map<string, Anchor>,
  scope: Scope,
): Expr[] {
  if (!anchor) return [];
  const { condition, partner, isPointedAt } = anchor;
  const { link } = condition;
  const other = { alias: `${alias}_r`, resource: isPointedAt ? link.from : link.to };
  const joins = isPointedAt ? linked(link, other.alias, alias) : linked(link, alias, other.alias);
  const further = isReached(other.alias, anchors.get(partner), anchors, scope);
  return [exists(other, [joins, ...further], scope)];
}
