import type { Scope } from "../../auth/scope.ts";
import { present } from "../../base/assert.ts";
import type { Engine } from "../../contract/lock.ts";
import { type Link, type Resource, scopeLinks } from "../../contract/model.ts";
import type { Row } from "../fields/field.ts";
import { allOf, anyOf, coalesced, isNull } from "../operators/logic.ts";
import { FALSE, TRUE } from "../operators/storage.ts";
import { define } from "../operators/table.ts";
import {
  behindBarrier,
  call,
  column,
  factsOf,
  output,
  select,
  subquery,
  table,
  unique,
} from "../tree/build.ts";
import type { Derived, Expr, Leaf, Node, Scan, Select, Table } from "../tree/tree.ts";
import {
  conditionsOf,
  expressionsOf,
  hasWindow,
  isCall,
  isLateral,
  isNullable,
  isPlain,
  isRightOrFull,
  isWindow,
  lateralLeaves,
  leavesOf,
  mapRel,
  memoized,
  nodesOf,
  outerLeaves,
  sharedSteps,
  subqueriesIn,
} from "../tree/walk.ts";
import { FAILURES, type Failure } from "./failure.ts";
import { type FieldsUsed, grantConditions } from "./grants.ts";
import {
  type Anchor,
  anchorsOf,
  endsOf,
  isReached,
  readsNoRow,
  scopeConditions,
} from "./ownership.ts";

/*
 * Keeps a tree to the caller's rows. Each table gets its scope in its own join, so that another
 * tenant's row looks like no row.
 *
 * A database tests conditions in whatever order it likes, and may sort a table before it joins it.
 * If a formula failed on a row whose scope had not been tested yet, the error would tell of that
 * row. So a formula that can fail, and can run that early, is guarded: it is computed only where
 * the scopes hold, and joins keep their indexes. Where no guard can see the scopes, the table is
 * cut to the caller's rows behind a barrier instead.
 */

const guarded = define({
  name: "guarded",
  use: "plain",
  fails: false,
  postgres: "(case when {0} then {1} end)",
  // Given `org = 1` in WHERE, MySQL would put 1 for `org` in a plain CASE, and so drop the guard.
  mysql: "(case when exists (select 1 from dual where {0}) then {1} end)",
});

/** What the reader of a derived table needs of it. */
interface Demand {
  /** The columns that may be computed before every scope has been tested. By default, all. */
  early?: Set<number>;
  /** One more column, which is false in any row that is not the caller's. */
  mark?: boolean;
}

/** One table of a select, scoped. */
interface Scoped {
  table: Table;
  /** The conditions that must still be placed in its join. */
  scope: Expr[];
  /** What holds of its row in every row of the result, and of no stranger's row. */
  isOwn: Expr[];
  /** Its scope may be tested only after it has been joined to other tables. */
  isLate: boolean;
}

export function applyScope(tree: Select, scope: Scope, used: FieldsUsed, engine: Engine): Select {
  return new ScopePass(tree, scope, used, FAILURES[engine]).select(tree, { early: new Set() });
}

class ScopePass {
  private readonly anchors: Map<string, Anchor>;
  private readonly shared: Set<string | undefined>;
  private readonly sharedStep = memoized((rel: Derived) => behindBarrier(this.derived(rel, {})));

  /** A subquery runs for its reader's row, so its own columns are computed after its scopes. */
  private readonly withSubqueries: (expr: Expr) => Expr = memoized((expr: Expr): Expr => {
    if (expr.args.length === 0 && expr.kind !== "subquery") return expr;
    const mapped = { ...expr, args: expr.args.map(this.withSubqueries) };
    if (mapped.kind !== "subquery") return mapped;
    return {
      ...mapped,
      rel: this.select(mapped.rel, mapped.test === "in" ? {} : { early: new Set() }),
    };
  });

  /** All that limits a row which stands for the table under `alias`. */
  private readonly inScope = (row: Row, alias: string): Expr[] => [
    ...scopeConditions(row, this.scope),
    ...grantConditions(row, this.used.get(alias) ?? [], this.scope),
  ];

  constructor(
    tree: Select,
    private readonly scope: Scope,
    private readonly used: FieldsUsed,
    private readonly failure: Failure,
  ) {
    this.anchors = anchorsOf(tree);
    this.shared = sharedSteps(tree);
  }

  select(given: Select, demand: Demand): Select {
    const block = this.withFailingJoinsInWhere(given);
    const isEarly = (value: Expr, index: number): boolean =>
      value.kind !== "aggregate" &&
      (block.groupBy !== undefined || (demand.early?.has(index) ?? true));
    const early = [
      ...conditionsOf(block),
      ...readLaterally(block),
      ...(block.order ?? []).map(({ by }) => by),
      ...block.columns.filter(isEarly),
      ...nodesOf(block.columns).flatMap((node) => (isWindow(node) ? node.args : [])),
    ];
    const needsGuard = !!demand.mark || early.some(this.failure.in);
    const parts = block.from.map((each) => this.table(each, block, early, needsGuard));

    const guard = this.guard(parts);
    const inWindows: (expr: Expr) => Expr = memoized((expr: Expr) =>
      hasWindow([expr])
        ? { ...expr, args: expr.args.map(isWindow(expr) ? guard : inWindows) }
        : this.withSubqueries(expr),
    );

    // A scope waits for the first place that leaves out the rows which fail it.
    let waiting: Expr[] = [];
    const from = parts.map(({ table: each, scope }, index): Table => {
      const on = each.on.map(this.guard(parts.slice(0, index + 1)));
      const placed = each.join === "left" ? scope : each.join === "right" ? waiting : [];
      if (each.join !== "left") waiting = each.join === "right" ? scope : [...waiting, ...scope];
      return { ...each, on: [...placed, ...on] };
    });
    const mark = demand.mark ? [coalesced(allOf(parts.flatMap(({ isOwn }) => isOwn)), FALSE)] : [];
    const where = block.where.flatMap((condition) => this.withLookup(condition));
    return {
      ...block,
      from,
      where: readsNoRow(block) ? [FALSE] : [...waiting, ...where.map(guard)],
      columns: [
        ...block.columns.map((c, index) => (isEarly(c, index) ? guard : inWindows)(c)),
        ...mark,
      ],
      order: block.order?.map((sort) => ({ ...sort, by: guard(sort.by) })),
    };
  }

  /** In WHERE, a guard can see every table. */
  private withFailingJoinsInWhere(block: Select): Select {
    const isMoved = (condition: Expr, { join }: Table): boolean =>
      join === "inner" && this.failure.in(condition) && !block.from.some(isRightOrFull);
    const moved = block.from.flatMap((each) => each.on.filter((on) => isMoved(on, each)));
    const from = block.from.map((each) => ({
      ...each,
      on: each.on.filter((on) => !isMoved(on, each)),
    }));
    return { ...block, from, where: [...block.where, ...moved] };
  }

  /** Behind its guard, `id = (select …)` would use no index, and `id in (select …)` cannot fail. */
  private withLookup(condition: Expr): Expr[] {
    const [key, value] = condition.args.toSorted(
      (a, b) => Number(a.kind === "subquery") - Number(b.kind === "subquery"),
    );
    if (!isCall(condition, "eq") || !key || value?.kind !== "subquery") return [condition];
    const { rel, test } = value;
    const isLookup = test === "scalar" && outerLeaves(rel).length === 0 && !this.failure.inRel(rel);
    const needsOne = isLookup && this.failure.at(value) && !this.failure.in(key);
    return needsOne ? [subquery("in", rel, [key]), condition] : [condition];
  }

  /** Gives an expression with each formula that can fail behind a guard on these tables. */
  private guard(visible: Scoped[]): (expr: Expr) => Expr {
    const guard: (expr: Expr) => Expr = memoized((expr: Expr): Expr => {
      if (!this.failure.in(expr)) return this.withSubqueries(expr);
      const isWhole = this.failure.at(expr) && !hasWindow([expr]);
      if (!isWhole) return this.ownSubquery({ ...expr, args: expr.args.map(guard) });
      // Whether it runs at all can depend on a row of a table that it does not read.
      const aliases = leavesOf([expr]).map(({ alias }) => alias);
      const read = visible.filter((each) => aliases.includes(each.table.alias));
      const needed = read.length === 0 || visible.some(({ isLate }) => isLate) ? visible : read;
      const conditions = needed.flatMap(({ isOwn }) => isOwn);
      const value = this.withSubqueries(expr);
      if (conditions.length === 0) return value;
      return call(guarded, expr.type, [allOf(conditions), value], factsOf(expr));
    });
    return guard;
  }

  /** Scopes a node's own subquery, once its arguments have been. */
  private ownSubquery(expr: Expr): Expr {
    return { ...this.withSubqueries({ ...expr, args: [] }), args: expr.args };
  }

  private table(given: Table, block: Select, early: Expr[], needsGuard: boolean): Scoped {
    const { alias, rel } = given;
    if (rel.kind === "scan") return this.scan(given, rel, block, needsGuard);
    const done = (scoped: Derived): Scoped => ({
      table: { ...given, rel: scoped },
      scope: [],
      isOwn: [],
      // Its rows are made from those of other tables, so they are the caller's only if those are.
      isLate: isLateral(given, block.from),
    });
    if (rel.kind === "numbers" || rel.kind === "last_level") return done(rel);
    if (this.shared.has(rel.name)) return done(this.sharedStep(rel));

    // Under an outer join, Postgres computes a column right where its table is read.
    const read = leavesOf(early).flatMap((l) =>
      l.kind === "output" && l.alias === alias ? l.index : [],
    );
    const demand = { early: isNullable(given, block.from) ? undefined : new Set(read) };
    const isExposed = this.isExposed(given, [], block);
    if (!needsGuard && !isExposed) return done(this.derived(rel, demand));
    if (!isPlain(rel) || isExposed) return done(behindBarrier(this.derived(rel, demand)));
    const marked = this.select(rel, { ...demand, mark: true });
    const mark = output(alias, rel.columns.length, TRUE);
    return { ...done(marked), isOwn: [coalesced(mark, TRUE)], isLate: true };
  }

  private derived(rel: Derived, demand: Demand): Derived {
    if (rel.kind === "select") return this.select(rel, demand);
    // The sides of a set are compared or sorted by all their columns.
    return mapRel(rel, this.withSubqueries, (side) => this.derived(side, {}) as typeof side);
  }

  private scan(given: Table, rel: Scan, block: Select, needsGuard: boolean): Scoped {
    const { alias } = given;
    const { resource } = rel;
    const row = { alias, resource };
    const scan = { ...given, rel: { ...rel, isScoped: true } as const };
    const anchor = this.anchors.get(alias);
    const isByReference = resource.spec.tenant.mode === "by_reference";
    const granted = grantConditions(row, this.used.get(alias) ?? [], this.scope);
    const isLate =
      isByReference || scopeLinks(resource).length > 0 || subqueriesIn(granted).length > 0;
    const owners = joinedOwners(given, resource, block);
    const partners = [...owners.values()].flatMap(endsOf);

    // A FULL join keeps the rows that fail its condition, on both sides.
    const isFull = block.from.some(({ join }) => join === "full");
    // No guard inside a lateral table can test the scope of the row that it is run for.
    const feedsFailure =
      readLaterally(block).some((leaf) => leaf.alias === alias) &&
      block.from.some((each) => isLateral(each, block.from) && this.failure.inRel(each.rel));
    if (isFull || feedsFailure || (isLate && this.isExposed(given, partners, block))) {
      const reached = isByReference ? isReached(alias, anchor, this.anchors, this.inScope) : [];
      const conditions = [...this.inScope(row, alias), ...reached];
      const rows = this.fenced(scan, resource, conditions, block);
      return { table: { ...given, rel: rows }, scope: [], isOwn: [], isLate: false };
    }

    const scope = [...scopeConditions(row, this.scope, [...owners.keys()]), ...granted];
    const links = [...owners.values(), ...(anchor && leadsOn(block) ? [anchor.condition] : [])];
    const conditions = needsGuard ? [...scope, ...links] : [];
    if (conditions.length === 0 || !isNullable(given, block.from)) {
      return { table: scan, scope, isOwn: conditions, isLate };
    }
    const key = column(alias, resource, present(resource.spec.primaryKey[0], "a primary key"));
    return { table: scan, scope, isOwn: [anyOf([isNull(key), allOf(conditions)])], isLate };
  }

  /**
   * Whether something can fail for this table's row in a place where no guard can test its scope:
   * in a derived table, which is run only once some row asks for it, or in the ON of an outer join
   * that comes before this table or one of its `partners`.
   */
  private isExposed(given: Table, partners: string[], { from, where }: Select): boolean {
    const own = from.indexOf(given);
    const last = Math.max(
      own,
      from.findLastIndex(({ alias }) => partners.includes(alias)),
    );
    const narrowing = [
      ...where,
      ...from.slice(own + 1).flatMap((t) => (t.join === "left" ? [] : t.on)),
    ];
    const staysOuter =
      given.join === "left" && !leavesOf(narrowing).some((l) => l.alias === given.alias);
    return from.some(({ rel, on }, index) => {
      if (index < own && staysOuter) return false;
      return (
        (index !== own && this.failure.inRel(rel)) || (index < last && on.some(this.failure.in))
      );
    });
  }

  /** A table cut to the caller's rows. Its own harmless conditions go along, to use its indexes. */
  private fenced(scan: Table, resource: Resource, scope: Expr[], block: Select): Select {
    const { alias, join, on } = scan;
    const isOwnFilter = (condition: Expr): boolean => {
      const joined = leavesOf([condition]).filter((l) =>
        block.from.some((t) => t.alias === l.alias),
      );
      const isOwn = joined.length > 0 && joined.every((leaf) => leaf.alias === alias);
      return isOwn && !this.failure.in(condition) && subqueriesIn([condition]).length === 0;
    };
    const applied = block.from.some(isRightOrFull)
      ? []
      : [...on, ...(join === "inner" ? block.where : [])];
    const keys = resource.spec.primaryKey.map((name) => column(alias, resource, name));
    const read = leavesOf([...expressionsOf(block), ...readLaterally(block)]).filter(
      (leaf) => leaf.kind === "column",
    );
    const columns = unique([...keys, ...read.filter((leaf) => leaf.alias === alias)]);
    return select([table(alias, scan.rel)], columns, {
      where: [...scope, ...applied.filter(isOwnFilter)],
      columnNames: columns.map((each) => each.column.name),
      isBarrier: true,
    });
  }
}

function readLaterally({ from }: Select): Leaf[] {
  return from.flatMap((each) => lateralLeaves(each, from));
}

/** The owners that every row of a table is joined to. Their scope is then its own, at no cost. */
function joinedOwners(given: Table, resource: Resource, block: Select): Map<Link, Node<"link">> {
  const { from, where } = block;
  const inner = from.flatMap(({ join, on }) => (join === "inner" ? on : []));
  const holding = from.some(isRightOrFull) ? [] : [...given.on, ...inner, ...where];
  const links = holding.filter((each) => each.kind === "link");
  const found = scopeLinks(resource).flatMap((link): [Link, Node<"link">][] => {
    const joins = links.find(
      (each) =>
        endsOf(each)[0] === given.alias &&
        each.link.to.name === link.to.name &&
        `${each.link.spec.columns}` === `${link.spec.columns}`,
    );
    return joins ? [[link, joins]] : [];
  });
  return new Map(found);
}

/** Whether a shared row's anchor matters, since a row that is `SCOPED BY REFERENCE` may hang on it. */
function leadsOn({ from }: Select): boolean {
  return from.some(
    ({ rel }) => rel.kind === "scan" && rel.resource.spec.tenant.mode === "by_reference",
  );
}
