import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Formula, Step } from "../../plan/steps.ts";
import { fieldOf } from "../fields/field.ts";
import { typed } from "../operators/coercion.ts";
import { operatorNamed } from "../operators/index.ts";
import { equal } from "../operators/logic.ts";
import { sorted, tieBreaker } from "../passes/sorting.ts";
import {
  integer,
  placeIn,
  select,
  selectAll,
  unique,
  unsupported,
  windowed,
} from "../tree/build.ts";
import { Grouping } from "../tree/grouping.ts";
import type { Expr, Select, Sort } from "../tree/tree.ts";
import { hasWindow } from "../tree/walk.ts";
import {
  completed,
  groupKey,
  hasAggregate,
  lowerCondition,
  lowerFormula,
  type Setting,
  sortOf,
} from "./formulas.ts";
import { lowerFrom } from "./from.ts";
import { GroupingSets } from "./grouping-sets.ts";
import { allValues, type LoweredStep, locate, type Names, outputAt, type Source } from "./names.ts";

interface Output {
  name: string;
  lower(setting: Setting): Expr;
}

/** Lowers one SELECT, in the order in which its clauses run. */
export function lowerSelect(step: Step, names: Names): LoweredStep<Select> {
  const { context, sources, isInFormula } = names;
  if (step.combine || step.series || step.expand || step.values || step.recursive) {
    unsupported("combine, series, expand, values or recursive here", "Make it a step of its own.");
  }
  const alias = nextAlias(names);
  let rows = lowerFrom(step, names);
  const outputs = outputsOf(step, names);

  // A name means a field first in GROUP BY, and an output first in ORDER BY.
  const keys = (step.group_by ?? []).map((key) => {
    const isField = key.field !== undefined && locate(key.field, { ...names, outer: undefined });
    const named = isField ? undefined : outputFor(key, outputs, { names });
    return groupKey(named ?? lowerFormula(key, { names }));
  });
  const grouping = isGrouped(step)
    ? new GroupingSets(`${alias}_g`, rows.from, keys, step.grouping_sets)
    : undefined;
  const admit = grouping?.admit ?? ((value: Expr): Expr => value);
  let ties = (): Sort[] => grouping?.identity.map(tieBreaker) ?? sources.flatMap(ownOrder);
  const setting = { names, allowsAggregates: true, groups: grouping, ties };
  const outputOr = (formula: Formula): Expr =>
    admit(outputFor(formula, outputs, setting) ?? lowerFormula(formula, setting));

  const having = step.having && admit(lowerCondition(step.having, { ...setting, ties: undefined }));
  let shown = outputs.map(({ lower }) => admit(typed(lower(setting))));
  let asked = (step.order_by ?? []).map((each) => sortOf(outputOr(each.by), each));
  const per = step.distinct_on?.map((formula) => groupKey(outputOr(formula)));
  if (grouping) rows = { from: [grouping.table(rows.where)], where: having ? [having] : [] };

  if (per && (step.distinct || hasWindow([...per, ...asked.map(({ by }) => by)]))) {
    unsupported("DISTINCT ON with a window or DISTINCT", "Compute that in a subquery first.");
  }
  if (step.distinct) {
    if (asked.some(({ by }) => !shown.some(({ id }) => id === by.id))) {
      unsupported("DISTINCT sorted by what it does not select", "Select it too, or use GROUP BY.");
    }
    const distinct = new Grouping(`${alias}_d`, [], shown.map(groupKey));
    shown = shown.map(distinct.admit);
    asked = asked.map((sort) => ({ ...sort, by: distinct.admit(sort.by) }));
    ties = () => distinct.keys.map(tieBreaker);
    rows = { from: [distinct.table(rows.where, rows.from)], where: [] };
  }

  const { limit, offset } = step;
  const isCut = limit !== undefined || offset !== undefined;
  const sorts = isCut || !isInFormula ? [...asked, ...ties()] : [];
  if (sorts.length > PLAN_LIMITS.stepSorts) {
    refuse("TOO_LARGE", "A step has too many keys to sort by.", "Join or group fewer values.");
  }
  const columns = [...shown];
  const order = sorts.map((sort) => ({ ...sort, by: placeIn(columns, sort.by) }));
  let rel = select(rows.from, columns, { where: rows.where });
  if (per) rel = firstOfEach(rel, { per, order: asked }, ties, names);
  if (isCut || (asked.length > 0 && !isInFormula)) {
    rel = sorted(rel, order, context.shuffleKey, { limit, offset });
  }
  const isSummary = Boolean(grouping || step.distinct || per || limit !== undefined);
  return {
    rel: isInFormula ? { ...rel, columns: rel.columns.slice(0, shown.length) } : rel,
    names: outputs.map(({ name }) => name),
    order,
    isSummary: isSummary || sources.every((source) => source.step?.isSummary),
  };
}

/** Counts one more SELECT, and gives a name for it. */
export function nextAlias({ context: { counts } }: Names): string {
  if (++counts.selects > PLAN_LIMITS.steps) {
    refuse("TOO_LARGE", `There are more than ${PLAN_LIMITS.steps} steps.`, "Ask less at once.");
  }
  return `s${counts.selects}`;
}

function outputsOf({ select: items = [] }: Step, names: Names): Output[] {
  const outputs = items.flatMap(({ is, as, all }, index): Output[] => {
    if (is && all === undefined) {
      const name = as ?? is.field?.split(".").at(-1) ?? is.fn ?? `column_${index + 1}`;
      // Each formula is lowered once: a subquery gets new aliases each time, and would not match
      // itself.
      let value: Expr | undefined;
      return [{ name, lower: (setting) => (value ??= lowerFormula(is, setting)) }];
    }
    const sources = names.sources.filter(({ name }) => all === "*" || name === all);
    if (is || sources.length === 0) {
      refuse("INVALID_ARGUMENTS", `No table here is ${quote(all)}.`, "Name the fields to select.");
    }
    return all === "*" ? joinedOutputs(sources) : sources.flatMap(ownOutputs);
  });
  if (outputs.length > 0 && outputs.length <= PLAN_LIMITS.selected) return outputs;
  const next = `Select from 1 to ${PLAN_LIMITS.selected} values.`;
  refuse("INVALID_ARGUMENTS", `A step selects ${outputs.length} values.`, next);
}

function ownOutputs(source: Source): Output[] {
  return allValues(source).map((value) => ({ name: value.name, lower: () => value }));
}

/** Each USING puts its columns first, and once. */
function joinedOutputs(sources: Source[]): Output[] {
  let outputs: Output[] = [];
  for (const [index, source] of sources.entries()) {
    const { merged } = source;
    // A comma would end the tables that USING speaks of, and a cross join would not.
    const hasCross = sources.slice(1, index).some(({ on }) => on.length === 0);
    const isUnlisted = merged.some((name) => !outputs.some((output) => output.name === name));
    if (merged.length > 0 && (hasCross || isUnlisted)) {
      unsupported("* beside that USING", "Name the fields to select.");
    }
    const first = merged.map((name) => ({
      name,
      lower: (setting: Setting) => lowerFormula({ field: name }, setting),
    }));
    const rest = [...outputs, ...ownOutputs(source)].filter(({ name }) => !merged.includes(name));
    outputs = [...first, ...rest];
  }
  return outputs;
}

/** The output that a position or a bare name stands for. */
function outputFor(
  { position, field }: Formula,
  all: Output[],
  setting: Setting,
): Expr | undefined {
  const named = all.filter(({ name }, index) => name === field || index + 1 === position);
  const [value, ...others] = unique(named.map(({ lower }) => lower(setting)));
  if (others.length === 0 && (value || position === undefined)) return value;
  const message = `No one output is ${quote(position ?? field)}.`;
  refuse("INVALID_ARGUMENTS", message, "Give it a name of its own, and use that.");
}

function isGrouped(step: Step): boolean {
  const { group_by = [], having, select: items = [], order_by = [], distinct_on = [] } = step;
  const formulas = [...items.flatMap(({ is }) => is ?? []), ...order_by.map(({ by }) => by)];
  const isAsked = group_by.length > 0 || !!having || !!step.grouping_sets;
  return isAsked || [...formulas, ...distinct_on].some(hasAggregate);
}

/** A resource's rows go by their key, and a step that reads another keeps its order. */
function ownOrder(source: Source): Sort[] {
  const { alias, resource, step } = source;
  if (resource)
    return resource.spec.primaryKey.map((key) => tieBreaker(fieldOf({ alias, resource }, key)));
  return (step?.order ?? []).flatMap((sort) =>
    outputAt(source, sort.by).map((by) => ({ ...sort, by, isTieBreaker: true })),
  );
}

/** DISTINCT ON: the first row of those with the same values of `per`. */
function firstOfEach(
  rel: Select,
  window: { per: Expr[]; order: Sort[] },
  ties: () => Sort[],
  names: Names,
): Select {
  const op = operatorNamed("row_number");
  const place = windowed(
    op,
    { name: op.name, type: "bigint" },
    [],
    completed(op, window, ties, names),
  );
  return selectAll("q", { ...rel, columns: [...rel.columns, place] }, (outputs) => ({
    columns: outputs.slice(0, -1),
    where: outputs.slice(-1).map((each) => equal(each, integer(1))),
  }));
}
