import { present } from "../../base/assert.ts";
import { extremeOf } from "../../query/operators/aggregates.ts";
import { ifItFits, MYSQL_DECIMALS, MYSQL_DIGITS } from "../../query/operators/casts.ts";
import { allOf, coalesced, equal } from "../../query/operators/logic.ts";
import { sizeOf } from "../../query/operators/numbers.ts";
import { exactText, FALSE, inForm } from "../../query/operators/storage.ts";
import { by, define } from "../../query/operators/table.ts";
import { FAILURES } from "../../query/passes/failure.ts";
import {
  aggregate,
  bare,
  behindBarrier,
  call,
  fixedText,
  integer,
  numbers,
  outputsOf,
  selectAll,
  subquery,
  table,
  unsupported,
} from "../../query/tree/build.ts";
import type {
  Derived,
  Expr,
  Node,
  Reducer,
  Rel,
  Select,
  SetOperation,
  Table,
} from "../../query/tree/tree.ts";
import { isExact, isInteger } from "../../query/tree/types.ts";
import {
  conditionsOf,
  hasWindow,
  isCall,
  isCut,
  isLateral,
  isLeaf,
  isNullable,
  isPlain,
  isRightOrFull,
  leavesOf,
  outerLeaves,
  rewriter,
  subqueriesIn,
} from "../../query/tree/walk.ts";

/* Where MySQL 8 or Vitess would give a wrong answer or none. Each case has the query that shows it. */

const SAME = { use: "same", fails: false } as const;
/** The same value, in a form that no index is searched for. */
const unindexed = define({ name: "unindexed", ...SAME, mysql: "coalesce({0})" });
/** `select round(-0.25e0) union select 0` would give both -0 and 0. */
const positiveZero = define({ name: "positive_zero", ...SAME, mysql: "({0} + 0e0)" });
const withRoom = define({ name: "with_room", mysql: by((node) => ifItFits(roomFor(node), "{0}")) });

export function rewriteForMysql(tree: Select): Select {
  const indexed = rewriter({
    select: (block) => ({ ...block, where: block.where.flatMap(withLookupIn) }),
  }).select(tree);
  return rewriter({ expr: rewriteExpr, select: rewriteSelect, input: rewriteInput }).select(
    indexed,
  );
}

function rewriteExpr(node: Expr): Expr {
  if (node.kind === "subquery") return { ...node, rel: subqueryRows(node) };
  if (node.kind === "window") return stored({ ...node, args: node.args.map(stored) });
  if (node.kind !== "call") return node;
  if (["eq", "in", "same"].includes(node.op.name)) return withLookup(withoutRounding(node));
  return node.type === "float" && node.op.name !== "as_float" ? inForm(positiveZero, node) : node;
}

/** The whole digits that a temporary table has room for, beside a number's decimals. */
function roomFor(value: Expr): number {
  return MYSQL_DIGITS - Math.min(MYSQL_DECIMALS, sizeOf(value).decimals);
}

/** `select x from (select vast / 3 as x …) s` stores 99…9 for a number that is too long. */
function stored(value: Expr): Expr {
  const isNumber = isExact(value) || value.type === "interval";
  const mayBeCut = isNumber && sizeOf(value).digits > roomFor(value) && FAILURES.mysql.in(value);
  return mayBeCut && !isCall(value, withRoom.name) ? inForm(withRoom, value) : value;
}

/** `id = (select 2.4)` finds the row 2: to search an index, MySQL rounds and does not compare again. */
function withoutRounding(node: Node<"call">): Node<"call"> {
  const mayHaveFraction = (value: Expr): boolean =>
    ["decimal", "float", "timestamp", "instant", "time"].includes(value.type) &&
    (value.kind !== "literal" || /\.\d*[1-9]|e-/i.test(String(value.value)));
  const args = node.args.map((side) => {
    const keepsFractions = side.kind === "column" && /^(decimal|float)$/.test(side.type);
    const isFiner = (other: Expr): boolean =>
      other !== side &&
      mayHaveFraction(other) &&
      !(other.origin && other.origin.column.native === side.origin?.column.native);
    const isRounded = side.kind !== "literal" && !keepsFractions && node.args.some(isFiner);
    return isRounded ? inForm(unindexed, side) : side;
  });
  return { ...node, args };
}

/** An exact test of text can use no index, so the looser one of the column's collation goes first. */
function withLookup(node: Node<"call">): Expr {
  const isExactColumn = (side: Expr): boolean =>
    isCall(side, exactText.name) && side.args[0]?.kind === "column";
  const [first, ...others] = node.args.filter((side) => fixedText(side) === undefined);
  const column = first && isExactColumn(first) && first.args[0];
  if (!column || others.length > 0 || node.op.name === "same") return node;
  const args = node.args.map((side) => (side === first ? column : bare(side, column)));
  return allOf([call(node.op, "boolean", args), node]);
}

/** The same for `code in (select code …)`, where both are columns of one type. */
function withLookupIn(condition: Expr): Expr[] {
  if (condition.kind !== "subquery" || condition.test !== "in") return [condition];
  const { rel, args } = condition;
  const sides = [...args, ...rel.columns].map((side) =>
    isCall(side, exactText.name) ? side.args[0] : undefined,
  );
  const [sought, listed] = sides;
  if (!sought || !listed || !isPlain(rel) || !isOneType([sought, listed])) return [condition];
  return [subquery("in", { ...rel, columns: [listed] }, [sought]), condition];
}

/** Each is a column, whose values would fit the others unchanged. */
function isOneType(values: Expr[]): boolean {
  const types = values.map(
    (value) => value.kind === "column" && `${value.column.native} ${value.column.collation}`,
  );
  return types.every((type) => type && type === types[0]);
}

function subqueryRows({ test, rel, args }: Node<"subquery">): Select {
  // `2.4 in (select id …)` finds 2, and `'ashen' in (select code …)` finds 'ash': it cuts them to fit.
  const sides = [...args, ...rel.columns];
  const mayBeCut = test === "in" && !sides.every(isInteger) && !isOneType(sides);
  const reading = (rows: Select): Select =>
    selectAll("q", rows, (outputs) => ({
      columns: outputs.map((value) => (mayBeCut ? inForm(unindexed, value) : value)),
    }));
  // Under IN, it looks a value up in the stored rows of a FROM, and skips the WHERE on them.
  const skipsWhere = test === "in" && readsStoredRows(rel);
  // It may run a subquery again for each row, though that names none of their columns.
  const mayRerun = test !== "scalar" && !isCorrelated(rel) && layersOf(rel).some(isUnsafeToRerun);
  if (skipsWhere || mayRerun) return reading(behindBarrier(selectAll("f", rel)));
  return mayBeCut || isCut(rel) ? reading(rel) : rel;
}

function rewriteSelect(given: Select): Select {
  const { from } = given;
  if (from.some(({ join }) => join === "full")) {
    unsupported("FULL JOIN on this database", "Use a LEFT JOIN, and UNION ALL the unmatched rows.");
  }
  const block = hasWindow(given.columns) ? withSpareJoin(given) : given;
  // A hash join over another can keep a row of its last run, so this joins in nested loops.
  const loops = isCorrelated(block) && isUnsafeToRerun(block);
  const isOuter = from.some(({ join }) => join !== "inner");
  // In `from a, lateral (…) l where 5 in (select …)`, the IN would become a join that repeats rows.
  // MySQL weeds those out by their places, which change each time that it stores `l` again.
  const isBesideLateral = hasLateral(block);

  /** MySQL makes a join of a bare IN or EXISTS, and of none inside a function. */
  const unjoined = (condition: Expr, isInOuterJoin: boolean): Expr => {
    const subqueries = subqueriesIn([condition]).map(({ rel }) => rel);
    const becomesJoin = condition.kind === "subquery" || deniesSubquery(condition);
    // As a join, it would repeat an outer join's row for each match, or read rows that are stored
    // for each outer row before they have been stored again.
    const isUnsafe = isInOuterJoin
      ? subqueries.length > 0
      : becomesJoin &&
        (loops ||
          isBesideLateral ||
          subqueries.some((rel) => hasLateral(rel) || (isCorrelated(rel) && readsStoredRows(rel))));
    return isUnsafe ? coalesced(condition, FALSE) : condition;
  };
  // From its second run on, it puts all rows in one group unless the keys are stored columns.
  const storesKeys =
    block.groupBy !== undefined && block.columns.some(isLeaf) && isCorrelated(block);
  const rewritten = {
    ...block,
    from: block.from.map((each) => ({
      ...each,
      rel:
        storesKeys && each.rel.kind !== "scan"
          ? behindBarrier(each.rel)
          : isBesideLateral && hasSemijoin(each.rel)
            ? behindBarrier(selectAll("q", each.rel))
            : withRealNulls(each, from),
      on: each.on.map((condition) => unjoined(condition, isOuter)),
    })),
    where: block.where.map((condition) => unjoined(condition, false)),
    columns: block.columns.map(stored),
  };
  return loops ? inNestedLoops(rewritten) : rewritten;
}

/**
 * In `a left join (select date '2024-03-01' as day from b) s`, MySQL may work out a formula of `day`
 * only once, and so miss that it is NULL in the rows with no match. Stored rows have real NULLs.
 */
function withRealNulls(given: Table, from: Table[]): Rel {
  const { rel } = given;
  if (!isPlain(rel) || !isNullable(given, from)) return rel;
  const hasConstant = rel.columns.some((value) => isConstant(value, rel));
  return hasConstant ? behindBarrier(selectAll("q", rel)) : rel;
}

/** It reads no column of the select's tables, once those have been merged into it. */
function isConstant(value: Expr, { from }: Select): boolean {
  return leavesOf([value]).every((leaf) => {
    const rel = from.find(({ alias }) => alias === leaf.alias)?.rel;
    if (!rel || leaf.kind === "column" || !isPlain(rel)) return !rel;
    return isConstant(present(rel.columns[leaf.index], "a column"), rel);
  });
}

/** A hint covers the tables of its own SELECT, so each that MySQL merges into this one has it too. */
function inNestedLoops(block: Select): Select {
  const joined = (condition: Expr): Expr => {
    if (condition.kind === "subquery") return { ...condition, rel: inNestedLoops(condition.rel) };
    const isConnective = isCall(condition, "not") || isCall(condition, "and");
    return isConnective ? { ...condition, args: condition.args.map(joined) } : condition;
  };
  const from = block.from.map(({ rel, on, ...each }) => ({
    ...{ ...each, on: on.map(joined) },
    // Its other readers keep the step that has no hint.
    rel: isPlain(rel) ? inNestedLoops({ ...rel, name: undefined }) : rel,
  }));
  return { ...block, from, where: block.where.map(joined), hint: "/*+ NO_BNL() */" };
}

/**
 * In `select rank() over (order by n), sum(n) over () from (select count(*) as n …) w`, MySQL knows
 * beforehand that there is one row, and the second window counts it twice. This join hides that.
 */
function withSpareJoin(block: Select): Select {
  const spare = behindBarrier(numbers(2));
  const isFirst = outputsOf("spare", spare).map((n) => equal(inForm(unindexed, n), integer(0)));
  return {
    ...block,
    from: [...block.from, table("spare", spare)],
    where: [...block.where, ...isFirst],
  };
}

/** Its optimizer merges only the simplest tables rightly, and moves conditions into no other. */
function rewriteInput(rel: Derived): Derived {
  if (rel.kind === "set")
    return rel.operation.startsWith("union") ? behindBarrier(rel) : byGrouping(rel);
  if (rel.kind !== "select") return rel;
  const isSimple =
    isPlain(rel) &&
    rel.from.every(({ join }) => join === "inner") &&
    subqueriesIn(rel.columns).length === 0;
  const isStored = rel.groupBy !== undefined || (rel.name !== undefined && !isSimple);
  return isStored ? behindBarrier(rel) : rel;
}

/** Vitess has no INTERSECT or EXCEPT, so both sides are grouped together, each row with its side. */
function byGrouping({ operation, sides, columns, name }: SetOperation): Select {
  const marked = sides.map((side, place) => ({
    ...side,
    columns: [...side.columns, integer(place)],
  }));
  const all = behindBarrier({
    ...{ kind: "set", operation: "union_all", sides: marked },
    columns: [...columns, integer(0)],
  });
  const reduce: Reducer = (op, facts, inputs) => aggregate(op, facts, inputs, {});
  const groups = selectAll("u", all, (outputs) => {
    const ends = outputs
      .slice(-1)
      .flatMap((side) => [extremeOf("min", side, reduce), extremeOf("max", side, reduce)]);
    return {
      columns: [...outputs.slice(0, -1), ...ends],
      groupBy: columns.length,
      isBarrier: true,
    };
  });
  const wanted = [0, operation === "intersect" ? 1 : 0];
  return selectAll("u", groups, (outputs) => ({
    ...{ name, isBarrier: true, columns: outputs.slice(0, -2) },
    where: outputs.slice(-2).map((end, index) => equal(end, integer(wanted[index] ?? 0))),
  }));
}

/** Among its own tables, or those that it merges. */
function hasLateral({ from }: Select): boolean {
  return from.some((each) => isLateral(each, from) || (isPlain(each.rel) && hasLateral(each.rel)));
}

/** Merging it would bring along an IN or EXISTS that MySQL makes a join of. */
function hasSemijoin(rel: Rel): rel is Select {
  if (!isPlain(rel)) return false;
  const isBare = conditionsOf(rel).some(({ kind }) => kind === "subquery");
  return isBare || rel.from.some((each) => hasSemijoin(each.rel));
}

function isCorrelated(rel: Select): boolean {
  return outerLeaves(rel).length > 0;
}

/** A select, and those that it is built on. An earlier step is not one of them. */
function layersOf(block: Select): Select[] {
  const inner = block.from.flatMap(({ rel }) =>
    rel.kind === "select" && rel.name === undefined ? layersOf(rel) : [],
  );
  return [block, ...inner];
}

function readsStoredRows({ from }: Select): boolean {
  return from.some((each) => each.rel.kind !== "scan" || isRightOrFull(each));
}

/**
 * MySQL can answer with a row of the last run when it runs these joins again: several of them, or
 * one that keeps unmatched rows.
 */
function isUnsafeToRerun(block: Select): boolean {
  const isOuter = block.from.some(
    ({ join, rel }) => join !== "inner" || (isPlain(rel) && isUnsafeToRerun(rel)),
  );
  return isOuter || conditionsOf(block).some(deniesSubquery) || joinCount(block) > 1;
}

/** With those of the tables that it merges, and those that it makes of IN and EXISTS. */
function joinCount(block: Select): number {
  const merged = block.from.flatMap(({ rel }) => (isPlain(rel) ? joinCount(rel) : []));
  const made = conditionsOf(block).flatMap((c) =>
    c.kind === "subquery" ? 1 + joinCount(c.rel) : [],
  );
  return [...merged, ...made].reduce((total, joins) => total + joins, block.from.length - 1);
}

function deniesSubquery(condition: Expr): boolean {
  return isCall(condition, "not") && subqueriesIn([condition]).length > 0;
}
