import { refuse } from "../base/errors.ts";
import { choices, plural, quote } from "../base/words.ts";
import type { Boundary, Resource } from "../contract/model.ts";
import type { AnswerLimits } from "../contract/schema.ts";
import { addCalculation, checkSeries, resolveFill } from "./calculations.ts";
import { calendarOf } from "./calendar.ts";
import { addCompared, resolvePeriods } from "./compare.ts";
import { resolveDerivation } from "./derive.ts";
import { Fields } from "./fields.ts";
import { comparisonsOf, resolveFilters, resolveRowFilter } from "./filters.ts";
import { addGroup } from "./groups.ts";
import { PLAN_LIMITS } from "./limits.ts";
import { Measures } from "./measures.ts";
import { requireUse } from "./operand.ts";
import { resolveOrder } from "./order.ts";
import { fetched, Outputs } from "./outputs.ts";
import { checkNarrowGrammar, isProtected } from "./protected.ts";
import type { Query, Term } from "./query.ts";
import type { Plan } from "./schema.ts";
import { resolveSteps } from "./steps/resolve.ts";
import type { Step } from "./steps/schema.ts";
import { tablesUsed, zoneConversions } from "./uses.ts";

export type { Query } from "./query.ts";

const BESIDE_STEPS = ["from", "steps", "limit", "cursor"];

export interface ResolveOptions {
  now: Date;
  /** The rows that earlier pages have shown. */
  offset?: number;
  /** Instead of the boundary's. */
  limits?: AnswerLimits;
  /** The outputs to show, in this order. By default all are. */
  outputs?: string[];
  /** Outputs that a capability withholds, besides those that its resource does. */
  withheld?: string[];
  /** A capability's own `MIN GROUP SIZE`. */
  minGroupSize?: number;
  /** A secret that is the same for every page of an answer. See `Query.shuffleKey`. */
  shuffleKey?: string;
}

/** The resource that a plan's `from` names: `resource`, or `boundary.resource`. */
export function findResource(boundaries: Boundary[], from: string): Resource {
  const all = boundaries.flatMap((boundary) => [...boundary.resources.values()]);
  const fullName = ({ boundary, name }: Resource): string => `${boundary.spec.name}.${name}`;
  const namedBy = (spell: (name: string) => string): Resource[] =>
    all.filter((each) => [each.name, fullName(each)].map(spell).includes(spell(from)));
  const exact = namedBy((name) => name);
  const [resource, ...others] = exact.length > 0 ? exact : namedBy((name) => name.toLowerCase());
  if (resource && others.length === 0) return resource;
  if (resource) {
    refuse(
      "INVALID_ARGUMENTS",
      `More than one resource is named ${quote(from)}.`,
      `Use one of ${choices([resource, ...others].map(fullName))}.`,
    );
  }
  const starts = all.filter(({ spec }) => spec.tenant.mode !== "by_reference");
  refuse(
    "UNKNOWN_RESOURCE",
    `There is no resource ${quote(from)}.`,
    `Use one of ${choices(new Set(starts.map(({ name }) => name)), from)}.`,
  );
}

/** Checks a plan against what the contract allows, in the order in which its steps run. */
export function resolvePlan(plan: Plan, resource: Resource, options: ResolveOptions): Query {
  checkStart(resource);
  if (plan.steps) return resolveStepped(plan, plan.steps, resource, options);
  if (isProtected(resource)) checkNarrowGrammar(plan, resource);
  checkShape(plan, resource);
  checkSeries(plan);
  checkSize(plan);

  const calendar = calendarOf(resource.boundary.spec, plan.time_zone);
  const timing = { clock: { ...calendar, now: options.now }, notes: new Set<string>() };
  const fields = new Fields(resource);
  const outputs = new Outputs();
  const measures = new Measures(fields, timing);

  for (const derivation of plan.derive ?? []) {
    if (fields.hasOwn(derivation.as)) {
      refuse("INVALID_ARGUMENTS", `${derivation.as} is a field already.`, "Derive another name.");
    }
    fields.derived.set(derivation.as, resolveDerivation(derivation, fields.find, timing));
  }
  const where = resolveFilters(plan.where, fields, timing);

  for (const name of plan.select ?? []) {
    const source = requireUse(fields.find(name), "select");
    const term = { ...fetched("key", source.value), withheld: source.withheld };
    outputs.show(name, term, { unit: source.unit, source });
  }
  for (const group of plan.group_by ?? []) addGroup(group, fields, outputs, calendar);
  const keys = outputs.columns.map(({ term }) => term);
  const groups = plan.select ? [] : keys;

  const periods = plan.compare && resolvePeriods(plan.compare, fields, timing);
  if (periods) where.push({ kind: "or", of: [periods.current, periods.before] });
  for (const measure of plan.measures ?? []) {
    const resolved = measures.resolve(measure);
    if (periods) addCompared(resolved, periods, outputs);
    else outputs.show(resolved.name, resolved.term, resolved);
  }

  const fill = plan.fill ? resolveFill(outputs.terms, groups) : undefined;
  for (const calculation of plan.calculate ?? []) addCalculation(calculation, outputs, keys);
  const having = (plan.having ?? []).map((each) => resolveRowFilter(each, outputs.find, timing));
  outputs.withhold(options.withheld ?? []);
  const order = resolveOrder(plan, fields, outputs, groups);

  const columns = options.outputs?.map((name) => outputs.column(name)) ?? outputs.columns;
  const limits = limitsOf(resource, options);
  const limit = pageSize(plan, limits, columns.length);
  const parts = { from: fields.rows, where, branches: measures.branches, terms: outputs.terms };
  if (zoneConversions(parts) > PLAN_LIMITS.zoneConversions) {
    refuse(
      "TOO_LARGE",
      `The plan converts a time from its stored zone more than ${PLAN_LIMITS.zoneConversions} times.`,
      "Use ranges instead of lists of times, or split the question into smaller plans.",
    );
  }
  return {
    ...parts,
    resource,
    grain: plan.select ? "rows" : "groups",
    columns,
    fill,
    having,
    order,
    maxFetched: maxFetched(plan, outputs.terms, limits),
    offset: options.offset ?? 0,
    limit,
    limits,
    calendar,
    minGroupSize: Math.max(resource.spec.protection?.minGroupSize ?? 1, options.minGroupSize ?? 1),
    shuffleKey: options.shuffleKey ?? "",
    notes: [...timing.notes],
    worstCaseCells: (keys.length === 0 ? 1 : limit) * columns.length,
    uses: tablesUsed(parts),
  };
}

function resolveStepped(
  plan: Plan,
  steps: Step[],
  resource: Resource,
  options: ResolveOptions,
): Query {
  const { now, shuffleKey = "", offset = 0 } = options;
  const limits = limitsOf(resource, options);
  const other = Object.entries(plan).find(([key, value]) => value && !BESIDE_STEPS.includes(key));
  if (other)
    refuse("INVALID_ARGUMENTS", `${other[0]} does not go with steps.`, "Put it in a step.");
  if (options.outputs || options.withheld?.length || (options.minGroupSize ?? 1) > 1) {
    const message = "A capability cannot withhold or protect the outputs of steps.";
    refuse("NOT_ALLOWED", message, "Put that rule on the resource.");
  }
  const { maxRows, ...answer } = resolveSteps(steps, resource.boundary, { now, shuffleKey });
  const limit = pageSize(plan, limits, answer.columns.length);
  const parts = { ...answer, from: new Fields(resource).rows, where: [], branches: [] };
  return {
    ...parts,
    resource,
    grain: "rows",
    having: [],
    order: [],
    offset,
    limit,
    limits,
    calendar: calendarOf(resource.boundary.spec),
    minGroupSize: 1,
    shuffleKey,
    worstCaseCells: Math.max(1, Math.min(limit, maxRows)) * answer.columns.length,
    uses: tablesUsed(parts),
  };
}

function checkStart({ name, spec, boundary }: Resource): void {
  if (spec.tenant.mode !== "by_reference") return;
  const paths = [...boundary.resources.values()].flatMap((from) =>
    [...from.links].flatMap(([link, { to }]) =>
      to.name === name ? `${link} from ${from.name}` : [],
    ),
  );
  refuse(
    "NOT_ALLOWED",
    `No plan starts from ${name}, whose rows belong to whoever points at them.`,
    `Reach its fields by a path: ${choices(paths) || "the contract declares none"}.`,
  );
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
  if (compare && (select || !measures)) {
    fail("compare needs measures, and does not go with select.", "Use measures and group_by.");
  }
}

function checkSize(plan: Plan): void {
  const comparisons = comparisonsOf(plan);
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

function limitsOf(
  { boundary }: Resource,
  { limits = boundary.spec.limits }: ResolveOptions,
): AnswerLimits {
  const cells = Math.min(limits.cells, PLAN_LIMITS.answerCells);
  return { ...limits, cells, bytes: Math.min(limits.bytes, PLAN_LIMITS.answerBytes) };
}

/** A limit above the boundary's gets a shorter page, with `more`. */
function pageSize({ limit = Infinity }: Plan, limits: AnswerLimits, columns: number): number {
  const size = Math.min(limit, limits.rows, Math.floor(limits.cells / columns));
  if (size > 0) return size;
  refuse(
    "TOO_LARGE",
    `One row has ${plural(columns, "cell")}, and an answer holds ${limits.cells}.`,
    "Ask for fewer columns.",
  );
}

/** Listed rows are paged by the database, unless a step that needs them all comes first. */
function maxFetched(plan: Plan, terms: Term[], limits: AnswerLimits): number | undefined {
  const isListing =
    plan.select && !terms.some((term) => term.role === "calculation" || term.labels);
  if (isListing) return undefined;
  const isRanked = plan.select || plan.order_by || plan.having;
  const most = isRanked ? Math.max(limits.groups, limits.rankedGroups) : limits.groups;
  return Math.min(most, Math.floor(PLAN_LIMITS.heldValues / terms.length));
}
