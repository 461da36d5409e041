import { present } from "../../base/assert.ts";
import { refuse } from "../../base/errors.ts";
import type { RecursiveStep } from "../../plan/steps.ts";
import { EVERY_USE } from "../fields/field.ts";
import { commonFacts, unified } from "../operators/coercion.ts";
import { operatorNamed } from "../operators/index.ts";
import { inWidestForm } from "../operators/recursion.ts";
import { rightsOf } from "../passes/field-rules.ts";
import { call, factsOf, field, literal, refuseType, unsupported } from "../tree/build.ts";
import type { Expr, Facts, LastLevel, Select, Table } from "../tree/tree.ts";
import { has, isExact } from "../tree/types.ts";
import { isNullable, isPlain, isRightOrFull, relsOf } from "../tree/walk.ts";
import type { Context } from "./names.ts";

/* The two sides of a recursion, and what holds of each of its columns at every level. */

/** One column of the caller's: what is known of it at any level, and whether it needs a cast. */
export interface Column {
  value: Expr;
  isComputed: boolean;
}

/** The two sides, each cut to the caller's columns. */
export interface Sides {
  first: Select;
  next: Select;
  columns: Column[];
  /** In `next`, the rows of the level before. */
  last: Table;
}

const MAX_PASSES = 10;

/**
 * A column's type and rights depend on those of the level before, as when two columns swap their
 * values. So the second side is lowered again until it changes them no more.
 */
export function lowerSides(
  first: Select,
  { name, names, next: step }: RecursiveStep & { name: string; names: string[] },
  context: Context,
): Sides {
  const counts = { ...context.counts };
  let columns = first.columns.map((value) => ({
    value: standIn(factsOf(value), value),
    isComputed: false,
  }));
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const of = `walk${counts.selects}`;
    const level: LastLevel = { kind: "last_level", of, columns: columns.map(({ value }) => value) };
    Object.assign(context.counts, counts);
    context.steps.set(name, { rel: level, names, order: [], isSummary: true, spread: 0 });
    const lowered = context.lowerSelect(step, { context, sources: [] });
    context.steps.delete(name);

    const next = { ...lowered.rel, columns: lowered.rel.columns.slice(0, names.length) };
    const last = lastLevelIn(next, level);
    if (lowered.names.length !== names.length) {
      const message = "The two sides of a recursion differ in their number of columns.";
      refuse("INVALID_ARGUMENTS", message, "Select the same columns on both sides.");
    }
    const merged = columns.map((known, index) => {
      const value = present(next.columns[index], "a column");
      return isCarried(value, index, last) ? known : widened(known, value, context.zone);
    });
    if (merged.every((each, index) => signature(each) === signature(columns[index] ?? each))) {
      return { first, next, columns, last };
    }
    columns = merged;
  }
  refuse("TOO_LARGE", "The recursion passes values between too many columns.", "Carry fewer.");
}

function lastLevelIn(next: Select, level: LastLevel): Table {
  const tables = relsOf(next).flatMap((rel) => (rel.kind === "select" ? rel.from : []));
  const [last, ...others] = tables.filter(({ rel }) => rel === level);
  const isJoined = last && others.length === 0 && next.from.includes(last);
  if (isJoined && isPlain(next) && !next.from.some(isRightOrFull) && !isNullable(last, next.from))
    return last;
  return unsupported(
    "A recursive part that groups, sorts, ranks or has an outer join to itself",
    "Join it once to its table with a plain JOIN, and do the rest in the query that reads it.",
  );
}

export function isCarried(value: Expr | undefined, index: number, last: Table): boolean {
  return value?.kind === "output" && value.alias === last.alias && value.index === index;
}

/** A placeholder for a column of the level before, with the rights of `restricted`. */
export function standIn(facts: Facts, restricted: Expr): Expr {
  const rights = rightsOf(restricted);
  const uses = EVERY_USE.filter((use) => rights.uses.includes(use));
  const unknown = { digits: undefined, decimals: undefined };
  return field(literal(facts.type, null, { ...unknown, ...facts }), { ...rights, uses });
}

function rightsSpelled(value: Expr): string {
  const { uses, withheld = false, testable = false, values } = rightsOf(value);
  return JSON.stringify([[...new Set(uses)].sort(), withheld, testable, values]);
}

function signature({ value, isComputed }: Column): string {
  return JSON.stringify([
    isComputed,
    value.type,
    value.decimals,
    !!value.quotient,
    value.unit,
    rightsSpelled(value),
  ]);
}

/** Widens a column's type and narrows its rights, so that it can hold this value too. */
function widened({ value: known, isComputed }: Column, value: Expr, zone: string): Column {
  const isAlike = rightsSpelled(known) === rightsSpelled(value);
  const both = unified([known, value], zone);
  const restricted = isAlike ? known : call(operatorNamed("coalesce"), known.type, both);
  if (
    !isComputed &&
    known.origin &&
    known.origin.column === value.origin?.column &&
    known.type === value.type
  ) {
    return { value: standIn(factsOf(known), restricted), isComputed };
  }
  // No cast makes one type of two that Ambit does not compute with.
  if (
    !has(value, "equality") &&
    (known.type !== "array" || known.storedAs?.native !== value.storedAs?.native)
  ) {
    refuseType(
      value,
      "differs between the sides of a recursion",
      "Give both the same field or type.",
    );
  }
  const common = commonFacts(both);
  const { name, type, unit, members, storedIn, quotient, width } = common;
  // A product gains decimals at each level.
  const isGrowing = isComputed && common.decimals !== known.decimals;
  const size = isExact(common) && {
    digits: Infinity,
    decimals: isGrowing ? Infinity : common.decimals,
    quotient: quotient || isGrowing,
  };
  const storedAs = type !== "array" && inWidestForm(value, common) ? undefined : known.storedAs;
  return {
    value: standIn({ name, type, unit, members, storedIn, storedAs, width, ...size }, restricted),
    isComputed: true,
  };
}
