import { present } from "../../base/assert.ts";
import { attemptSync, refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import type { Boundary } from "../../contract/model.ts";
import type { Formula, Step } from "../../plan/steps.ts";
import { calendarOf } from "../fields/calendar.ts";
import { asText } from "../operators/casts.ts";
import { unified } from "../operators/coercion.ts";
import { expansionOf } from "../operators/expansions.ts";
import { requireCount } from "../operators/index.ts";
import { coalesced } from "../operators/logic.ts";
import { seriesOf, valueAt } from "../operators/series.ts";
import { isOneRow } from "../passes/dependencies.ts";
import { isWithheld } from "../passes/field-rules.ts";
import { checkGrain } from "../passes/grain.ts";
import { tieBreaker } from "../passes/sorting.ts";
import {
  fixedText,
  integer,
  literal,
  numbers,
  output,
  outputsOf,
  refuseType,
  select,
  selectAll,
  table,
} from "../tree/build.ts";
import { ANSWER, type Lowered } from "../tree/query.ts";
import type { Expr, Select } from "../tree/tree.ts";
import { has, shownType, TIMES } from "../tree/types.ts";
import { expressionsOf, nodesOf, relsOf } from "../tree/walk.ts";
import { lowerFormula } from "./formulas.ts";
import type { Context, LoweredStep, Names } from "./names.ts";
import { lowerRecursion } from "./recursion.ts";
import { lowerSelect, nextAlias } from "./select.ts";

type Options = Pick<Context, "now" | "shuffleKey" | "reachesOnce">;

/** The front end of a plan's `steps`, and so of SQL. The last step's outputs are the answer's. */
export function lowerSteps(steps: Step[], boundary: Boundary, options: Options): Lowered {
  const lowered = lowerAll(steps, boundary, options);
  if (!steps.some(({ recursive }) => recursive)) return lowered;
  // A sum counts a row twice if one start lies under another, so only then is that checked at run
  // time.
  const needsCheck = !attemptSync(() => checkGrain(lowered.tree)).ok;
  return needsCheck ? lowerAll(steps, boundary, { ...options, reachesOnce: true }) : lowered;
}

function lowerAll(steps: Step[], boundary: Boundary, options: Options): Lowered {
  const { now, shuffleKey, reachesOnce } = options;
  const { zone } = calendarOf(boundary.spec);
  const counts = { tables: 0, selects: 0, spread: 0 };
  const context: Context = {
    boundary,
    zone,
    now,
    shuffleKey,
    reachesOnce,
    counts,
    lowerSelect,
    lowerStep,
    steps: new Map(),
  };
  const lowered = steps.map((step, index) => {
    counts.spread = 0;
    const each = lowerStep(step, { context, sources: [] });
    if (step.as === undefined) return each;
    if (context.steps.has(step.as)) {
      refuse("INVALID_ARGUMENTS", `Two steps are named ${quote(step.as)}.`, "Rename one.");
    }
    const rel = { ...each.rel, name: `w${index}` };
    context.steps.set(step.as, { ...each, rel, spread: counts.spread });
    return each;
  });

  const { rel, names, order } = present(lowered.at(-1), "a step");
  const tree = rel.kind === "select" ? rel : selectAll("q", rel);
  const values = outputsOf(ANSWER, tree);
  const columns = values.slice(0, names.length).map((value, term) => ({
    name: names[term] ?? "",
    type: shownType(value),
    ...(value.unit && { unit: value.unit }),
    withheld: isWithheld(value),
    term,
  }));
  return {
    ...{ tree, columns, order, zone, grain: "rows", having: [] },
    terms: values.map((value) => ({ role: "key", value })),
    maxRows: isOneRow(tree) ? 1 : (tree.limit ?? Infinity),
    notes: zone !== "UTC" && readsTimes(tree) ? [zoneNote(zone)] : [],
  };
}

function zoneNote(zone: string): string {
  return `Days, months and times without an offset are those of ${zone}. Instants are shown in UTC.`;
}

function readsTimes(tree: Select): boolean {
  return nodesOf(relsOf(tree).flatMap(expressionsOf)).some(({ type }) =>
    TIMES.slice(1).includes(type),
  );
}

function lowerStep(step: Step, names: Names): LoweredStep {
  const { context } = names;
  if (step.expand) return lowerExpansion(step, step.expand, names);
  const { as, combine, ...rest } = step;
  const others = Object.entries(rest).flatMap(([key, value]) => (value === undefined ? [] : key));
  if (combine) {
    const sides = (step.from ?? []).map((table) =>
      lowerSelect({ from: [table], select: [{ all: "*" }] }, { context, sources: [] }),
    );
    const [left, right] = sides;
    if (left && right?.names.length === left.names.length && `${others}` === "from" && !sides[2]) {
      return lowerSet(combine, [left, right], context);
    }
    refuse(
      "INVALID_ARGUMENTS",
      `${combine} takes two steps with the same number of columns.`,
      "Select the same columns on both sides. Filter and sort in a later step.",
    );
  }
  const { series, values, recursive } = step;
  if (!series && !values && !recursive) return lowerSelect(step, names);
  if (others.length === 1) {
    if (series) return lowerSeries(series, names);
    if (values) return lowerValues(values, names);
    if (recursive && as && !names.outer) return lowerRecursion(as, recursive, context);
  }
  refuse(
    "INVALID_ARGUMENTS",
    "A series, a list of values or a recursion is a step of its own.",
    "Name it, and read it in a later step.",
  );
}

function lowerSet(
  operation: NonNullable<Step["combine"]>,
  sides: [LoweredStep<Select>, LoweredStep<Select>],
  { zone }: Context,
): LoweredStep {
  const { names } = sides[0];
  const pairs = names.map((_, index) => {
    const values = sides.flatMap(({ rel }) =>
      rel.columns.slice(index, index + 1).map(untypedIfText),
    );
    const odd = values.find((value) => !has(value, "equality"));
    if (odd) refuseType(odd, `does not fit ${operation.replace("_", " ").toUpperCase()}`);
    // In a side of its own, a literal has no neighbour to take a type from.
    return unified(enumsAlike(values), zone).map((value) =>
      value.kind === "literal" ? { ...value, isBare: false } : value,
    );
  });
  return {
    rel: {
      ...{ kind: "set", operation },
      // A column holds either side's value, so it has the field rules of both, as `coalesce` does.
      columns: pairs.map((values) => coalesced(...values)),
      sides: sides.map(({ rel }, place) => ({
        ...rel,
        columns: pairs.flatMap((pair) => pair[place] ?? []),
      })),
    },
    names,
    order: names.map((_, index) => tieBreaker(index)),
    isSummary: true,
  };
}

/** An enum keeps its order beside its own type and members. Beside 'Total', say, it is text. */
function enumsAlike(values: Expr[]): Expr[] {
  const first = values.find(({ type }) => type === "enum");
  const fits = (value: Expr): boolean => {
    const text = fixedText(value);
    if (value.type === "unknown") return text === undefined || !!first?.members?.includes(text);
    return value.type === "enum" && value.storedAs?.native === first?.storedAs?.native;
  };
  if (values.every(fits)) return values;
  return values.map((value) => (value.type === "enum" ? asText(value) : value));
}

/** A NULL or a text that was selected as it is takes its type from the other side. */
function untypedIfText(value: Expr): Expr {
  const source = value.kind === "output" ? value.source : value;
  return source.kind === "literal" && source.type === "text"
    ? literal("unknown", source.value)
    : value;
}

/** Rows that are written out, as one number for each and a choice by that number for each column. */
function lowerValues(rows: Formula[][], names: Names): LoweredStep {
  const [first = []] = rows;
  if (rows.some((row) => row.length !== first.length)) {
    refuse("INVALID_ARGUMENTS", "The rows of VALUES differ in length.", "Fill them up with NULL.");
  }
  if (rows.length === 1) {
    // As a SELECT of no table, it is known to repeat no row that it is joined to.
    return lowerSelect({ select: first.map((is, n) => ({ is, as: `column${n + 1}` })) }, names);
  }
  const places = table(nextAlias(names), numbers(rows.length));
  const place = output(places.alias, 0, integer(rows.length));
  const columns = first.map((_, index) => {
    const values = rows.map((row) => lowerFormula(row[index] ?? {}, { names }));
    return valueAt(place, unified(values, names.context.zone));
  });
  return {
    rel: select([places], [...columns, place]),
    names: first.map((_, index) => `column${index + 1}`),
    order: [tieBreaker(columns.length)],
    isSummary: true,
  };
}

function lowerExpansion(step: Step, { fn = "", of = [] }: Formula, names: Names): LoweredStep {
  const { as: _, expand, ordinality, ...rest } = step;
  if (Object.values(rest).some((value) => value !== undefined)) {
    refuse(
      "INVALID_ARGUMENTS",
      "An expansion is a step of its own.",
      "Read it as a lateral table.",
    );
  }
  nextAlias(names);
  requireCount(fn, of, 1, 1);
  const expansion = expansionOf(fn, lowerFormula(present(of[0], "a value"), { names }));
  return {
    rel: expansion.rel,
    names: [...expansion.names, ...(ordinality ? ["ordinality"] : [])],
    order: [tieBreaker(expansion.names.length)],
    isSummary: true,
  };
}

function lowerSeries(series: Formula[], names: Names): LoweredStep {
  nextAlias(names);
  requireCount("series", series, 2, 3);
  const args = series.map((formula) => lowerFormula(formula, { names }));
  const { value, descending } = seriesOf(args, names.context.zone);
  const order = [{ ...tieBreaker(0), descending }];
  return { rel: { kind: "series", columns: [value] }, names: ["value"], order, isSummary: true };
}
