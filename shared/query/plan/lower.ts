import { refuse } from "../../base/errors.ts";
import { choices, plural } from "../../base/words.ts";
import type { Resource } from "../../contract/model.ts";
import type { AnswerLimits } from "../../contract/schema.ts";
import { PLAN_LIMITS } from "../../plan/limits.ts";
import type { Comparison, Filter, Plan } from "../../plan/schema.ts";
import { calendarOf } from "../fields/calendar.ts";
import { fieldOf, isProtected } from "../fields/field.ts";
import type { Timing } from "../fields/time-filter.ts";
import { anyOf, onlyIf } from "../operators/logic.ts";
import { roundAsShown } from "../operators/numbers.ts";
import { storedSpelling } from "../operators/storage.ts";
import { sorted, tieBreaker, withheldLast } from "../passes/sorting.ts";
import {
  call,
  factsOf,
  integer,
  output,
  placeIn,
  refuseType,
  select,
  table,
} from "../tree/build.ts";
import { Grouping } from "../tree/grouping.ts";
import { type Lowered, QUOTIENT_DECIMALS, type Term } from "../tree/query.ts";
import type { Expr, Now, Select, Sort } from "../tree/tree.ts";
import { has } from "../tree/types.ts";
import { unwrapped } from "../tree/walk.ts";
import { addCalculation, addCompared, checkSeries, filledGroup } from "./calculations.ts";
import {
  addDerivation,
  distancesOf,
  lowerFilters,
  lowerPeriods,
  lowerRowFilter,
} from "./filters.ts";
import { isAutomatic, lowerGroup } from "./groups.ts";
import { Measures } from "./measures.ts";
import { Outputs } from "./outputs.ts";
import { Paths } from "./paths.ts";
import { checkNarrowGrammar } from "./protected.ts";

export interface PlanOptions {
  now: Now;
  limits: AnswerLimits;
  shuffleKey: () => string;
  /** The rows that earlier pages have shown. */
  offset: number;
  /** The outputs to show, in this order. By default all are. */
  outputs?: string[];
  /** Outputs that a capability withholds, besides those that its resource does. */
  withheld?: string[];
  /** Selected columns are spelled as the database shows them, which is how a change set holds them. */
  asStored?: boolean;
}

/** The alias of the listed rows, where children are joined to them. */
const LISTED = "listed";

/** The front end of a plan's keys other than `steps`, in the order in which they apply. */
export function lowerPlan(plan: Plan, resource: Resource, options: PlanOptions): Lowered {
  if (isProtected(resource)) checkNarrowGrammar(plan, resource);
  checkShape(plan, resource);
  checkSeries(plan);
  checkSize(plan);

  const calendar = calendarOf(resource.boundary.spec, plan.time_zone);
  const timing: Timing = { clock: { ...calendar, now: options.now }, notes: new Set() };
  const paths = new Paths(resource, options.now);
  const outputs = new Outputs();
  for (const derivation of plan.derive ?? []) addDerivation(derivation, paths, timing);
  const where = lowerFilters(plan.where, paths, timing);

  const listed: Expr[] = [];
  const list = (value: Expr): Expr => output(LISTED, placeIn(listed, value), value);
  const measures = new Measures(paths, timing, {
    overs: [
      ...(plan.group_by?.some(isAutomatic) ? [undefined] : []),
      ...(plan.measures ?? []).map(({ over }) => over),
    ],
    placeKey: plan.select && list,
  });
  const mark = onlyIf(measures.inLane(), integer(1));
  const groups = (plan.group_by ?? []).map((group) => lowerGroup(group, paths, calendar, mark));
  const grouping = new Grouping(
    "groups",
    [],
    groups.map(({ value }) => value),
  );
  const isPagedByDatabase = !!plan.select && !plan.calculate;
  const asTerm = (value: Expr): Expr => (isPagedByDatabase ? roundedAsShown(value) : value);
  const rowTerm = (value: Expr): Term => ({
    role: "key",
    value: plan.measures ? grouping.carry(list(asTerm(value))) : asTerm(value),
  });

  for (const name of plan.select ?? []) {
    const value = paths.find(name);
    outputs.show(
      name,
      rowTerm(options.asStored ? storedSpelling(unwrapped(value)) : value),
      value.name,
    );
  }
  for (const { name, source, value, ...group } of groups) {
    outputs.show(name, { ...group, role: "key", value: grouping.admit(value) }, source);
  }
  const keys = outputs.columns.map(({ term }) => term);

  const periods = plan.compare && lowerPeriods(plan.compare, paths, timing);
  if (periods) where.push(anyOf(periods));
  for (const { name, over } of (plan.measures ?? []).map((measure) => measures.lower(measure))) {
    const term = (...conditions: Expr[]): Term => {
      const { value, ofNothing } = over(conditions);
      return { role: "measure", value: asTerm(grouping.admit(value)), ofNothing };
    };
    if (periods) addCompared(name, term(periods[0]), term(periods[1]), outputs);
    else outputs.show(name, term());
  }

  const fill = plan.fill ? filledGroup(outputs.terms) : undefined;
  for (const calculation of plan.calculate ?? []) addCalculation(calculation, outputs, keys);
  const having = (plan.having ?? []).map((each) => lowerRowFilter(each, outputs.find, timing));
  outputs.withhold(options.withheld ?? []);
  const closest = distancesOf(plan.order_by || plan.fill ? [] : plan.where, (name) => {
    const value = paths.find(name);
    return plan.select || groups.some((group) => group.value.id === value.id) ? value : undefined;
  }).map((value) =>
    plan.select ? rowTerm(value) : { role: "measure" as const, value: grouping.admit(value) },
  );
  const order = lowerOrder(plan, paths, outputs, rowTerm, closest);

  const rows = select(paths.tables(), [], { where: [...paths.matched(), ...where] });
  let tree: Select = { ...rows, columns: outputs.computed };
  if (plan.select && plan.measures) {
    const isPageKnown = isPagedByDatabase && !plan.having && !options.withheld?.length;
    const page = listedRows(
      { ...rows, columns: listed },
      isPageKnown ? order : [],
      outputs,
      plan,
      options,
    );
    tree = select(
      [grouping.table([], [table(LISTED, page), ...measures.tables()])],
      outputs.computed,
    );
  } else if (!plan.select) {
    tree = select(
      [grouping.table(rows.where, [...rows.from, ...measures.tables()])],
      outputs.computed,
    );
  }
  return {
    ...{ tree, fill, having, order, zone: calendar.zone, notes: [...timing.notes] },
    terms: outputs.terms,
    columns: options.outputs?.map((name) => outputs.column(name)) ?? outputs.columns,
    grain: plan.select ? "rows" : "groups",
    maxFetched: isPagedByDatabase ? undefined : maxFetched(plan, outputs.terms, options.limits),
    maxRows: keys.length === 0 ? 1 : Infinity,
  };
}

/** Where the database filters and sorts a quotient, it must see what the answer will show. */
function roundedAsShown(value: Expr): Expr {
  if (!value.quotient || value.type !== "decimal") return value;
  const facts = { ...factsOf(value), decimals: QUOTIENT_DECIMALS };
  return call(roundAsShown, value.type, [value, integer(QUOTIENT_DECIMALS)], facts);
}

/** The plan's order, and after it the keys that break every tie: its groups, or the primary key. */
function lowerOrder(
  plan: Plan,
  paths: Paths,
  outputs: Outputs,
  rowTerm: (value: Expr) => Term,
  closest: Term[],
): Sort<number>[] {
  const groups = outputs.terms.flatMap(({ role }, index) => (role === "key" ? index : []));
  const asked = (plan.order_by ?? []).map(({ field, dir }): Sort<number> => {
    const isHidden = plan.select !== undefined && !outputs.lookUp(field);
    const by = isHidden ? outputs.hide(rowTerm(paths.find(field))) : outputs.column(field).term;
    const { value } = outputs.term(by);
    if (!has(value, "order")) refuseType(value, "has no order", "Sort by another field.");
    return { by, descending: dir === "desc" };
  });
  const { primaryKey } = paths.resource.spec;
  const ties = plan.select
    ? primaryKey.map((key) => outputs.hide(rowTerm(fieldOf(paths.root, key))))
    : groups;
  const order = [
    ...asked,
    ...[...closest.map((term) => outputs.hide(term)), ...ties].map(tieBreaker),
  ].map((sort) => ({ ...sort, nullsFirst: false }));
  return withheldLast(order, (by) => outputs.term(by).value);
}

/** Cuts the list to its page before children are joined, unless a measure sorts or filters it. */
function listedRows(
  rows: Select,
  order: Sort<number>[],
  outputs: Outputs,
  plan: Plan,
  options: PlanOptions,
): Select {
  const own = order.flatMap((sort) => {
    const carried = outputs.computed[sort.by];
    const source = carried?.kind === "output" && carried.source;
    return source && source.kind === "output" ? { ...sort, by: source.index } : [];
  });
  if (own.length === 0 || own.length < order.length) return rows;
  const limit = options.offset + Math.min(plan.limit ?? Infinity, options.limits.rows) + 1;
  return sorted(rows, own, options.shuffleKey, { limit });
}

function checkShape(plan: Plan, resource: Resource): void {
  const { select, group_by, measures, compare } = plan;
  const fail = (message: string, next: string): never => refuse("INVALID_ARGUMENTS", message, next);
  if (!select && !group_by && !measures) {
    const names = choices(resource.fields.keys());
    fail(
      "The plan asks for nothing.",
      `Give measures, such as [{"fn": "count"}]${names && `, or select from ${names}`}.`,
    );
  }
  if (select && group_by) {
    fail("select does not go with group_by.", "Groups are shown without it: leave select out.");
  }
  if (select && measures?.some(({ over }) => over === undefined)) {
    fail(
      "Beside select, a measure must be over a reverse relationship.",
      "To measure these rows, move the selected fields to group_by.",
    );
  }
  if (
    plan.having?.some((each) =>
      ("op" in each ? [each] : each.any).some(({ op }) => op === "resembles"),
    )
  ) {
    fail("resembles does not go in having.", "Put it in where.");
  }
  if (compare && (select || !measures)) {
    fail("compare needs measures, and does not go with select.", "Use measures and group_by.");
  }
}

function checkSize(plan: Plan): void {
  const inside = (filter: Filter): Comparison[] => {
    if ("op" in filter) return [filter];
    return "any" in filter ? filter.any : (filter.where ?? []).flatMap(inside);
  };
  const lists = [plan.where, plan.having, ...(plan.measures ?? []).map(({ where }) => where)];
  const comparisons = lists.flatMap((filters): Filter[] => filters ?? []).flatMap(inside);
  const values = comparisons.flatMap(({ value }) => value ?? []);
  for (const [count, max, noun] of [
    [comparisons.length, PLAN_LIMITS.comparisons, "filter"],
    [values.length, PLAN_LIMITS.values, "value"],
  ] as const) {
    if (count > max) {
      refuse(
        "TOO_LARGE",
        `The plan has ${plural(count, noun)}, and the most is ${max}.`,
        "Split the question into smaller plans.",
      );
    }
  }
}

function maxFetched(plan: Plan, terms: Term[], limits: AnswerLimits): number {
  const isRanked = plan.select || plan.order_by || plan.having;
  const most = isRanked ? Math.max(limits.groups, limits.rankedGroups) : limits.groups;
  return Math.min(most, Math.floor(PLAN_LIMITS.heldValues / terms.length));
}
