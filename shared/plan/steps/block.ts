import { refuse } from "../../base/errors.ts";
import { quote } from "../../base/words.ts";
import { PLAN_LIMITS } from "../limits.ts";
import { windowed } from "./aggregates.ts";
import {
  groupKey,
  hasAggregate,
  resolveCondition,
  resolveFormula,
  type Setting,
  sortOf,
} from "./formula.ts";
import { resolveFrom } from "./from.ts";
import { Grouping } from "./grouping.ts";
import { withoutAge } from "./interval.ts";
import { shownInterval } from "./kept-interval.ts";
import { requirePlain, tieBreakers, uniqueNodes, unsupported } from "./nodes.ts";
import { Repeats } from "./repeats.ts";
import type { Formula, Step } from "./schema.ts";
import { resolveSeries } from "./series.ts";
import { allLeaves, type Names, placeOf, rowKeys } from "./tables.ts";
import { type Block, isResource, type Node, type Sort, type Table, windowsIn } from "./tree.ts";
import { typed } from "./types.ts";

interface Output {
  name: string;
  resolve(setting: Setting): Node;
}

/** Resolves one SELECT, in the order in which its clauses run. */
export function resolveBlock(step: Step, names: Names): Block {
  const { reading, tables } = names;
  if (++reading.blockCount > PLAN_LIMITS.steps) {
    refuse("TOO_LARGE", `There are more than ${PLAN_LIMITS.steps} steps.`, "Ask less at once.");
  }
  if (step.combine) unsupported("combine inside a formula", "Make it a step of its own.");
  const alias = `s${reading.blockCount}`;
  if (step.series) return resolveSeries(step, step.series, names, alias);
  const where = resolveFrom(step, names);
  const outputs = outputsOf(step, names);

  // A name means a field first in GROUP BY, and an output first in ORDER BY.
  const keys = (step.group_by ?? []).map((key) => {
    const isField = key.field !== undefined && placeOf(key.field, { ...names, outer: undefined });
    const output = isField ? undefined : outputFor(key, outputs, { names });
    return groupKey(output ?? resolveFormula(key, { names }));
  });
  const grouping = isGrouped(step) ? new Grouping(keys, tables) : undefined;
  const admit = (node: Node): Node => grouping?.admit(node) ?? node;
  const rowOrder = (): Sort[] =>
    grouping
      ? tieBreakers(uniqueNodes(keys), reading.shuffleKey)
      : tables.flatMap((table) => tableOrder(table, reading.shuffleKey));
  const setting = { names, block: alias, ties: rowOrder };
  const outputOr = (formula: Formula): Node =>
    admit(outputFor(formula, outputs, setting) ?? resolveFormula(formula, setting));

  const having = step.having ? [admit(resolveCondition(step.having, { names, block: alias }))] : [];
  const asShown = (node: Node): Node =>
    withoutAge(names.isAnswer && !step.distinct ? shownInterval(node) : node);
  let shown = outputs.map(({ resolve }) => admit(requirePlain(asShown(typed(resolve(setting))))));
  const sorted = (step.order_by ?? []).map((each) => ({ each, node: outputOr(each.by) }));
  const asked = sorted.map(({ each, node }) => sortOf(node, each));
  if (step.distinct) {
    if (sorted.some(({ node }) => !shown.some(({ id }) => id === typed(node).id))) {
      unsupported("DISTINCT sorted by what it does not select", "Select it too, or use GROUP BY.");
    }
    const distinct = new Grouping(shown.map(groupKey), []);
    shown = shown.map((node) => distinct.admit(node));
  }
  const per = step.distinct_on?.map((formula) => groupKey(outputOr(formula)));
  const place = per && firstOfEach(per, asked, rowOrder, step);

  const repeats = new Repeats(tables, where);
  const windows = [...shown, ...asked.map(({ by }) => by)].flatMap(windowsIn);
  for (const node of grouping?.aggregates ?? windows) {
    const isOnce = node.kind === "aggregate" && node.isDistinct;
    const fn = node.kind === "aggregate" || node.kind === "window" ? node.fn : "";
    if (isOnce || !node.of[0] || !/^(count|sum|avg|percentile|stddev|variance)/.test(fn)) continue;
    const note = repeats.check(fn, node.of[0], node.kind === "window" ? node.per : keys);
    if (note) reading.notes.add(note);
  }
  const isSummary = Boolean(grouping || step.distinct || per || step.limit !== undefined);
  if (!isSummary && windows.length === 0) {
    shown = shown.map((node) => ({ ...node, isRepeated: repeats.countsTwice(node, []) }));
  }

  const terms = [...shown];
  const termOf = (node: Node): number => {
    const index = terms.findIndex(({ id }) => id === node.id);
    return index >= 0 ? index : terms.push(node) - 1;
  };
  const isOrdered = !names.outer || step.limit !== undefined || step.offset !== undefined;
  const ties = (): Sort[] => (step.distinct ? tieBreakers(shown, reading.shuffleKey) : rowOrder());
  const sorts = isOrdered ? [...asked, ...ties()] : [];
  if (sorts.length > PLAN_LIMITS.stepSorts) {
    refuse("TOO_LARGE", "A step has too many keys to sort by.", "Join or group fewer values.");
  }
  const order = sorts.map((sort) => ({ ...sort, by: termOf(sort.by) }));

  const isUniqueBy = (indexes: number[]): boolean => {
    const values = shown.filter((_, index) => indexes.includes(index));
    const known = repeats.given(values);
    const numbered = values.flatMap((n) =>
      n.kind === "window" && n.fn === "row_number" ? [n.per] : [],
    );
    const keySets = [grouping && keys, step.distinct && shown, per, ...numbered];
    const isKeyed = keySets.some((set) => Array.isArray(set) && set.every(known.has));
    return step.limit === 1 || isKeyed || repeats.isOneRow(known);
  };
  return {
    ...{ alias, tables, where, grouping, having, terms, order },
    names: outputs.map(({ name }) => name),
    isDistinct: step.distinct ?? false,
    firstBy: place && termOf(place),
    limit: step.limit,
    offset: step.offset,
    isSummary: isSummary || tables.every(({ source }) => !isResource(source) && source.isSummary),
    isCorrelated: names.borrowed.length > 0,
    isUniqueBy: remembering(isUniqueBy),
    addTerm: step.distinct ? undefined : (node) => termOf(admit(node)),
  };
}

function outputsOf({ select = [] }: Step, names: Names): Output[] {
  const outputs = select.flatMap(({ is, as, all }, index): Output[] => {
    if (is && all === undefined) {
      const name = as ?? is.field?.split(".").at(-1) ?? is.fn ?? `column_${index + 1}`;
      // A subquery that was resolved again would be another subquery.
      let node: Node | undefined;
      return [{ name, resolve: (setting) => (node ??= resolveFormula(is, setting)) }];
    }
    const tables = names.tables.filter(({ name }) => all === "*" || name === all);
    if (is || tables.length === 0) {
      refuse("INVALID_ARGUMENTS", `No table here is ${quote(all)}.`, "Name the fields to select.");
    }
    return all === "*" ? joinedOutputs(tables) : tables.flatMap(ownOutputs);
  });
  if (outputs.length > 0 && outputs.length <= PLAN_LIMITS.selected) return outputs;
  const next = `Select from 1 to ${PLAN_LIMITS.selected} values.`;
  refuse("INVALID_ARGUMENTS", `A step selects ${outputs.length} values.`, next);
}

function ownOutputs(table: Table): Output[] {
  return allLeaves(table).map((leaf) => ({ name: leaf.name, resolve: () => leaf }));
}

/** Each USING puts its columns first, and once. */
function joinedOutputs(tables: Table[]): Output[] {
  let outputs: Output[] = [];
  for (const [index, table] of tables.entries()) {
    const { merged } = table;
    // A comma would end the tables that USING speaks of, and a cross join would not.
    const hasCross = tables.slice(1, index).some(({ on }) => on.length === 0);
    const isUnlisted = merged.some((name) => !outputs.some((output) => output.name === name));
    if (merged.length > 0 && (hasCross || isUnlisted)) {
      unsupported("* beside that USING", "Name the fields to select.");
    }
    const first = merged.map((name) => ({
      name,
      resolve: (setting: Setting) => resolveFormula({ field: name }, setting),
    }));
    const rest = [...outputs, ...ownOutputs(table)].filter(({ name }) => !merged.includes(name));
    outputs = [...first, ...rest];
  }
  return outputs;
}

/** The output that a position or a bare name stands for. */
function outputFor(
  { position, field }: Formula,
  all: Output[],
  setting: Setting,
): Node | undefined {
  const named = all.filter(({ name }, index) => name === field || index + 1 === position);
  const [node, ...others] = uniqueNodes(named.map(({ resolve }) => resolve(setting)));
  if (others.length === 0 && (node || position === undefined)) return node;
  const message = `No one output is ${quote(position ?? field)}.`;
  refuse("INVALID_ARGUMENTS", message, "Give it a name of its own, and use that.");
}

function isGrouped({
  group_by = [],
  having,
  select = [],
  order_by = [],
  distinct_on,
}: Step): boolean {
  const formulas = [...select.flatMap(({ is }) => is ?? []), ...order_by.map(({ by }) => by)];
  return (
    group_by.length > 0 || !!having || [...formulas, ...(distinct_on ?? [])].some(hasAggregate)
  );
}

/** A step that reads another keeps its order. */
function tableOrder(table: Table, shuffleKey: string): Sort[] {
  const { source } = table;
  const keys = rowKeys(table);
  if (isResource(source)) return tieBreakers(keys, shuffleKey);
  return keys.map((by, index) => ({ descending: false, ...source.order[index], by }));
}

/** A row's place among those with the same values of `per`. */
function firstOfEach(per: Node[], order: Sort[], ties: () => Sort[], step: Step): Node {
  if (step.distinct || [...per, ...order.map(({ by }) => by)].flatMap(windowsIn).length > 0) {
    unsupported("DISTINCT ON with a window or DISTINCT", "Compute that in a subquery first.");
  }
  return windowed("row_number", { of: [], isDistinct: false }, { per, order, ties });
}

/** Each step asks those that it reads many times over. */
function remembering(test: Block["isUniqueBy"]): Block["isUniqueBy"] {
  const answers = new Map<string, boolean>();
  return (terms) => {
    const answer = answers.get(`${terms}`) ?? test(terms);
    answers.set(`${terms}`, answer);
    return answer;
  };
}
