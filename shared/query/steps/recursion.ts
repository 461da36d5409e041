import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import type { Resource } from "../../contract/model.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { RecursiveStep } from "../../plan/steps.ts";
import { EVERY_USE } from "../fields/field.ts";
import { unified } from "../operators/coercion.ts";
import { operatorNamed } from "../operators/index.ts";
import {
  allOf,
  among,
  anyOf,
  coalesced,
  equal,
  isNull,
  negated,
  RELATIONS,
} from "../operators/logic.ts";
import {
  type Check,
  failingIf,
  inWidestForm,
  nextLevel,
  TIMES_REACHED,
} from "../operators/recursion.ts";
import { FALSE, shownText, TRUE } from "../operators/storage.ts";
import { isKeyOf } from "../passes/dependencies.ts";
import { tieBreaker } from "../passes/sorting.ts";
import {
  call,
  column,
  factsOf,
  field,
  integer,
  literal,
  outputsOf,
  pairsOf,
  placeIn,
  select,
  selectAll,
  subquery,
  table,
  unsupported,
  windowed,
} from "../tree/build.ts";
import { isTenantKey } from "../tree/grouping.ts";
import type { Expr, LastLevel, Recursion, Select, SetOperation } from "../tree/tree.ts";
import { has } from "../tree/types.ts";
import { conditionsOf, equalitiesOf, leavesOf, unwrapped } from "../tree/walk.ts";
import { groupKey } from "./formulas.ts";
import type { Context, LoweredStep } from "./names.ts";
import { type Column, isCarried, lowerSides, type Sides, standIn } from "./recursive-sides.ts";

/*
 * WITH RECURSIVE, up or down a relationship from a resource to itself. Both sides are selects like
 * any other, so every level is scoped.
 *
 * After the caller's columns, each row has its depth, the number of the row that it started from,
 * the key of the row that it stands for, and the key of an earlier row on its way. That last one is
 * renewed at each power of two, as in Brent's algorithm, so a walk stops soon after it enters a
 * cycle. No row is given out until all of them have been checked.
 */

/** The table that a level takes its rows from, and the columns of the last level that lead there. */
interface Walk {
  alias: string;
  resource: Resource;
  by: number[];
}

const { recursionDepth, textLength } = PLAN_LIMITS;
const RENEWED_AT = [0, 1, 3, 7, 15, 31, 63].map(integer);
const COUNTED = { name: "depth", type: "bigint", digits: 10, decimals: 0 } as const;

export function lowerRecursion(name: string, step: RecursiveStep, context: Context): LoweredStep {
  const start = context.lowerSelect(step.first, { context, sources: [] });
  if (context.steps.has(name) || (step.columns?.length ?? 0) > start.names.length) {
    refuse("INVALID_ARGUMENTS", `${quote(name)} cannot take those names.`, "Use others.");
  }
  const names = start.names.map((own, index) => step.columns?.[index] ?? own);
  const first = { ...start.rel, columns: start.rel.columns.slice(0, names.length) };
  const sides = lowerSides(first, { ...step, name, names }, context);
  const set = unionOf(sides, walkOf(sides), context);

  const outputs = outputsOf("q", set);
  const { own, depth } = partsOf<Expr>(outputs, names.length);
  const columns = step.distinct ? own.map(groupKey) : [...own];
  // A JSON document has no order, but its text has.
  const ties = own.map((value) =>
    has(value, "equality") ? value : call(shownText, "text", [value]),
  );
  const places = (step.distinct ? own : [depth, ...ties]).map((value) => placeIn(columns, value));
  const rows = select([table("q", set)], columns, { where: checksOf(set, sides.columns, context) });
  return {
    rel: step.distinct ? selectAll("q", rows, () => ({ groupBy: names.length })) : rows,
    names,
    order: places.map(tieBreaker),
    isSummary: true,
  };
}

/** Finds the relationship that the second side follows. Each level then has a row once at most for each start. */
function walkOf({ next, last }: Sides): Walk {
  const inner = next.from.filter(({ join }) => join === "inner");
  const equalities = equalitiesOf(conditionsOf({ from: inner, where: next.where }))
    .map((pair) => pair.map(unwrapped))
    .flatMap((pair) => [pair, pair.toReversed()]);
  for (const { alias, rel } of inner) {
    if (rel.kind !== "scan") continue;
    const { resource } = rel;
    const isOwn = (value: Expr | undefined, name: string): boolean =>
      !!value && unwrapped(value).id === column(alias, resource, name).id;
    /** The column of the last level that holds `held` of its row, and is equal to `joined` of this one. */
    const placeOf = (joined: string, held: string): number[] =>
      equalities
        .flatMap(([own, other]) => {
          const isLast = other?.kind === "output" && other.alias === last.alias;
          return isLast && isOwn(own, joined) && isOwn(next.columns[other.index], held)
            ? other.index
            : [];
        })
        .slice(0, 1);
    for (const link of [...resource.links.values()].filter(({ to }) => to === resource)) {
      const pairs = pairsOf(link).filter(
        (pair) => !pair.every((name) => isTenantKey(resource, name)),
      );
      const down = pairs.flatMap(([name, key]) => placeOf(name, key));
      const up = pairs.flatMap(([name, key]) => placeOf(key, name));
      const by = [down, up].find((places) => places.length === pairs.length);
      if (!by) continue;
      if (isKeyOf(next, [], [alias, last.alias])) return { alias, resource, by };
      unsupported("A join that repeats the rows of a recursion", "Join that table afterwards.");
    }
  }
  refuse(
    "NOT_ALLOWED",
    "The recursion does not follow a declared relationship from a resource to itself.",
    "Select a table's key and join its children on that, or select its link and join its parent. For numbers or dates, use generate_series or VALUES.",
  );
}

/** The key of the row that each side gives, as columns that need no right. */
function keysOf({ first, next, columns }: Sides, { alias, resource, by }: Walk): [Expr, Expr][] {
  const source = unwrapped(present(first.columns[by[0] ?? 0], "a column"));
  const names = resource.spec.primaryKey.filter((name) => !isTenantKey(resource, name));
  return names.map((name) => {
    const own = column(alias, resource, name);
    const place = next.columns.findIndex((value) => unwrapped(value).id === own.id);
    const isOfResource = source.origin?.resource === resource;
    let start = first.columns[place];
    if (!start && isOfResource && source.kind === "column")
      start = column(source.alias, resource, name);
    if (!start && isOfResource)
      unsupported(`A recursion without ${name}`, "Select it on both sides.");
    const isStored = start?.origin?.column === own.column && !columns[place]?.isComputed;
    const facts = { name, type: own.type, decimals: own.decimals };
    const [a = own, b = own] = [start ?? literal(own.type, null), next.columns[place] ?? own].map(
      (value) => {
        const open = field(value, { name, uses: EVERY_USE });
        return isStored ? open : (inWidestForm(open, facts) ?? open);
      },
    );
    return [a, b];
  });
}

function unionOf(sides: Sides, walk: Walk, { zone, reachesOnce }: Context): SetOperation {
  const { first, next, columns, last } = sides;
  const level = last.rel as LastLevel;
  const keys = keysOf(sides, walk);
  const [firstKey, nextKey] = [keys.map(([key]) => key), keys.map(([, key]) => key)];
  const typedAs = (value: Expr, index: number): Expr => {
    const { value: known, isComputed } = columns[index] ?? { value };
    const [, own = value] = isComputed ? unified([known, value], zone) : [];
    return (isComputed && inWidestForm(own, factsOf(known))) || value;
  };

  const starts = { ...first, columns: [...first.columns.map(typedAs), ...firstKey] };
  const number = windowed(operatorNamed("row_number"), COUNTED, [], { per: [], order: [] });
  const top = selectAll("q", starts, (outputs) => {
    const key = outputs.slice(columns.length);
    return { columns: [...outputs.slice(0, columns.length), integer(0), number, ...key, ...key] };
  });
  const all = [
    ...level.columns,
    ...top.columns.slice(columns.length).map((own) => standIn(factsOf(own), TRUE)),
  ];
  const full = { ...level, columns: all };
  const before = partsOf(outputsOf(last.alias, full), columns.length);

  const isRenewed = call(among, "boolean", [before.depth, ...RENEWED_AT]);
  const marks = before.key.map((key, index) =>
    call(
      operatorNamed("case"),
      key.type,
      [isRenewed, key, before.mark[index] ?? key],
      factsOf(key),
    ),
  );
  const isBack = allOf(before.key.map((key, index) => equal(key, before.mark[index] ?? key)));
  const goesOn = [
    call(RELATIONS.lte, "boolean", [before.depth, integer(recursionDepth)]),
    anyOf([equal(before.depth, integer(0)), negated(coalesced(isBack, FALSE))]),
    ...tooLong(before.own, columns).map((isLong) => negated(coalesced(isLong, FALSE))),
  ];
  const below = select(
    next.from.map((each) => (each === last ? { ...last, rel: full } : each)),
    [...next.columns.map(typedAs), nextLevel(before.depth), before.start, ...nextKey, ...marks],
    { where: [...next.where, ...goesOn] },
  );
  const recursion = { name: level.of, ...dependenciesOf(sides, walk, all.length, reachesOnce) };
  return { kind: "set", operation: "union_all", sides: [top, below], columns: all, recursion };
}

function partsOf<Part>(
  all: Part[],
  width: number,
): Record<"own" | "key" | "mark", Part[]> & Record<"depth" | "start", Part> {
  const [depth, start, ...keys] = all.slice(width);
  return {
    own: all.slice(0, width),
    depth: present(depth, "a depth"),
    start: present(start, "a start"),
    key: keys.slice(0, keys.length / 2),
    mark: keys.slice(keys.length / 2),
  };
}

function tooLong(values: Expr[], columns: Column[]): Expr[] {
  return values.flatMap((value, index) => {
    if (!["text", "array"].includes(value.type) || !columns[index]?.isComputed) return [];
    const open = field(value, { name: value.name, uses: EVERY_USE });
    const length = call(operatorNamed("length"), "int", [call(shownText, "text", [open])]);
    return call(RELATIONS.gt, "boolean", [length, integer(textLength)]);
  });
}

/** What the rule that no row counts twice may rely on, once `checksOf` has passed. */
function dependenciesOf(
  { first, next, columns, last }: Sides,
  { alias, resource }: Walk,
  count: number,
  reachesOnce = false,
): Omit<Recursion, "name"> {
  const all = Array.from({ length: count }, (_, index) => index);
  const { own, start, key } = partsOf(all, columns.length);
  const at = (side: Select, places: number[]): Expr[] =>
    places.flatMap((place) => side.columns[place] ?? []);
  const keyPlaces = resource.spec.primaryKey
    .filter((name) => !isTenantKey(resource, name))
    .map((name) =>
      next.columns.findIndex((value) => unwrapped(value).id === column(alias, resource, name).id),
    );
  // The table of the first side that gives the same rows, if the key shows which that is.
  const [twin] = leavesOf(at(first, keyPlaces)).filter(
    (leaf) => leaf.origin?.resource === resource,
  );
  const ofRow = own.filter((place) => {
    const [a, b] = [first, next].flatMap((side) => at(side, [place]).map(unwrapped));
    const isOwn = leavesOf(at(next, [place])).every((leaf) => leaf.alias === alias);
    return isOwn && twin && a?.id === b?.id.replaceAll(`${alias}.`, `${twin.alias}.`);
  });
  const carried = own.filter((place) => isCarried(next.columns[place], place, last));
  const ofStart = [...carried.map((place) => [place]), carried].filter(
    (places) => first.groupBy === undefined && isKeyOf(first, at(first, places)),
  );
  return {
    key,
    dependencies: [
      [reachesOnce ? key : [...key, start], all],
      [key, ofRow],
      ...(keyPlaces.includes(-1) ? [] : [[keyPlaces, key] satisfies [number[], number[]]]),
      ...ofStart.map((places): [number[], number[]] => [places, [start]]),
    ],
  };
}

/** Conditions on all the rows at once, which hold or else end the statement. */
function checksOf(set: SetOperation, columns: Column[], { reachesOnce }: Context): Expr[] {
  const { own, depth, start, key } = partsOf<Expr>(outputsOf("walked", set), columns.length);
  const from = [table("walked", set)];
  const some = (condition: Expr): Expr =>
    subquery("exists", select(from, [TRUE], { where: [condition] }));
  const repeats = (keys: Expr[]): Expr => {
    const where = key.map((part) => negated(isNull(part)));
    const groups = select(from, [...keys, TIMES_REACHED], { where, groupBy: keys.length });
    return subquery(
      "exists",
      selectAll("q", groups, (outputs) => ({
        where: [call(RELATIONS.gt, "boolean", [...outputs.slice(-1), integer(1)])],
      })),
    );
  };
  const faults: [Expr, Check][] = [
    [repeats([start, ...key]), "ambit_check_cycle"],
    [some(call(RELATIONS.gt, "boolean", [depth, integer(recursionDepth)])), "ambit_check_depth"],
    ...tooLong(own, columns).map((isLong): [Expr, Check] => [some(isLong), "ambit_check_length"]),
  ];
  if (reachesOnce) faults.push([repeats(key), "ambit_check_repeat"]);
  return [failingIf(faults)];
}
