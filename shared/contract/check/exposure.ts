import { attemptSync } from "../../base/errors.ts";
import { type Filter, type Plan, parsePlan } from "../../plan/schema.ts";
import { namesIn, sidesOf, usesOf } from "../implied.ts";
import { allBoundaries } from "../model.ts";
import { slotsOf } from "../placeholders.ts";
import type {
  BoundarySpec,
  CapabilitySpec,
  Contract,
  PlanBody,
  ProposalBody,
  ResourceSpec,
} from "../schema.ts";
import { type At, byName } from "./checker.ts";
import { Graph } from "./graph.ts";

/*
 * What each tool lets an agent learn of each column. The compiler holds it against KEEP OUT and
 * MODEL WITHHELD, and the console's Model page shows it.
 */

/** The ways in which a tool uses a column, from the most revealing. Each precedes a list of columns. */
export const EXPOSURE_KINDS = {
  shows: "shows",
  computes: "compares, sorts or computes with",
  matches: "finds rows by the value of",
  tokens: "gives tokens for",
  counts: "counts, or tests for NULL,",
  checks: "refuses a change by the stored value of",
  sends: "sends to the application",
  writes: "proposes to write",
} as const;
export type ExposureKind = keyof typeof EXPOSURE_KINDS;

interface Test {
  op: string;
  value?: unknown;
}

export interface Exposure {
  /** Without one, agents explore `start`. */
  capability?: CapabilitySpec;
  boundary: BoundarySpec;
  start: ResourceSpec;
  /** The resource whose table has the column: `start`, or one that a path leads to. */
  resource: ResourceSpec;
  column: string;
  kind: ExposureKind;
  /** The filter in which the column stands, if it does. */
  condition?: Test;
  at: At;
}

type Tool = Pick<Exposure, "boundary" | "capability">;
type Use = Pick<Exposure, "kind" | "condition" | "at">;

/** Tokens have these unless someone takes them away, so they restrict nothing. */
const DEFAULT_SCOPES = ["ambit.read", "ambit.propose"];

const NULL_TESTS = ["is_null", "not_null"];
const EQUALITIES = ["eq", "neq", "in", "not_in"];
const COUNTS = ["count", "count_distinct", "null_count", "completion_rate"];

/** It passes over names that do not resolve, so it also takes a contract that has other errors. */
export function exposuresOf(contract: Contract): Exposure[] {
  const all = allBoundaries(contract).map((boundary) => new Graph(boundary));
  const graphs = new Map(all.map((graph) => [graph.boundary.resources, graph]));
  const boundaries = byName(contract.boundaries);
  const explored = all
    .filter(({ boundary }) => boundary.explorable)
    .flatMap((graph) =>
      graph.boundary.resources.flatMap((resource) => new Tracer(graph, resource).explore()),
    );
  const served = contract.capabilities.flatMap((capability) => {
    const { on } = capability;
    const owner = on.kind === "table" ? on : boundaries.get(on.boundary);
    const graph = owner && graphs.get(owner.resources);
    const start = on.kind === "table" ? on.resources[0] : graph?.resources.get(on.resource);
    return graph && start ? new Tracer(graph, start, capability).serve(capability) : [];
  });
  return [...explored, ...served];
}

/** The OAuth scopes that a token needs for this, besides those that every tool needs. */
export function scopesOf({ boundary, capability }: Tool): string[] {
  const scopes = [boundary.requireScope, capability?.requireScope];
  return [...new Set(scopes.filter((scope) => scope !== undefined))];
}

/** Whether the tool needs an OAuth scope that a caller of this boundary may lack. */
export function needsFurtherScope(tool: Tool, { requireScope }: BoundarySpec): boolean {
  return scopesOf(tool).some((scope) => scope !== requireScope && !DEFAULT_SCOPES.includes(scope));
}

/** Follows the names that one tool uses, through links and derived fields, down to columns. */
class Tracer {
  readonly #found: Exposure[] = [];

  constructor(
    private readonly graph: Graph,
    private readonly start: ResourceSpec,
    private readonly capability?: CapabilitySpec,
  ) {}

  explore(): Exposure[] {
    const { start } = this;
    const { read, withheld, derived, metrics, bands, protection } = start;
    for (const [index, column] of read.entries()) {
      this.#add(start, column, { kind: "shows", at: [read, index] });
      if (withheld.includes(column) && usesOf(start, column).includes("filter")) {
        this.#add(start, column, { kind: "matches", at: [read, index] });
      }
    }
    // One set for all, so that a chain of derived fields is walked once.
    const walked = new Set<object>();
    for (const each of derived) {
      this.#path(start, each.name, { kind: "computes", at: [each] }, walked);
    }
    for (const each of [...metrics, ...bands]) this.#metricOrBand(start, each, [each]);
    for (const paths of protection ? [protection.groups, protection.measures] : []) {
      for (const [index, path] of paths.entries()) {
        this.#path(start, path, { kind: "computes", at: [paths, index] });
      }
    }
    return this.#found;
  }

  serve({ body, read, withheld, lookup }: CapabilitySpec): Exposure[] {
    const { start } = this;
    if (body.kind === "plan") {
      const at: At = [body, "plan"];
      const plan = parseSavedPlan(body);
      if (plan?.steps) this.#steps(plan, at);
      else if (plan) this.#plan(plan, withheld, at);
      return this.#found;
    }
    const tokens = new Set(withheld);
    for (const [index, column] of read.entries()) {
      this.#add(start, column, {
        kind: tokens.has(column) ? "tokens" : "shows",
        at: [read, index],
      });
    }
    if (lookup) this.#add(start, lookup.column, { kind: "matches", at: [lookup] });
    if (body.kind === "proposal") this.#proposal(body);
    return this.#found;
  }

  #proposal(body: ProposalBody): void {
    const { where, patches, dedupKey, bounds, transitions, maxTotals, itemTotals = [] } = body;
    const { start } = this;
    for (const { value } of slotsOf(body)) {
      if (value.from === "field") this.#add(start, value.column, { kind: "sends", at: [value] });
    }
    for (const { max } of itemTotals) {
      if (max.from === "field") this.#add(start, max.column, { kind: "checks", at: [max] });
    }
    for (const condition of where)
      this.#add(start, condition.field, tested(condition, [condition]));
    for (const part of [...patches, ...dedupKey]) {
      this.#add(start, part.column, { kind: "writes", at: [part] });
    }
    const increments = new Set(
      patches.filter(({ value }) => value.from === "increment").map(({ column }) => column),
    );
    for (const rule of [
      ...bounds.filter(({ column }) => increments.has(column)),
      ...dedupKey.filter(({ value }) => value.from === "item"),
      ...maxTotals,
    ]) {
      this.#add(start, rule.column, { kind: "checks", at: [rule] });
    }
    for (const rule of transitions) {
      const { column, fromColumn, allow } = rule;
      // On another column than the written one, a transition is a filter like any other.
      const filter = tested({ op: "in", value: allow.map(({ from }) => from) }, [rule]);
      this.#add(start, fromColumn, fromColumn === column ? { kind: "checks", at: [rule] } : filter);
    }
  }

  #plan(plan: Plan, withheld: string[], at: At): void {
    const { start } = this;
    const shown = (output: string | undefined, otherwise: ExposureKind): Use => ({
      kind: withheld.some((name) => name === output) ? "tokens" : otherwise,
      at,
    });
    const computed: Use = { kind: "computes", at };
    for (const name of plan.select ?? []) this.#field(start, name, shown(name, "shows"));
    for (const { field, band, as = field } of plan.group_by ?? []) {
      this.#field(start, field, shown(as, "shows"));
      this.#metricOrBand(start, named(start.bands, band), at);
    }
    this.#filters(start, plan.where, at);
    // Groups that are ranked by a withheld sum still show how the sums compare.
    const reusesMeasures = [plan.order_by, plan.calculate, plan.having].some(Boolean);
    for (const { over, fn = "count", field, metric, where, as } of plan.measures ?? []) {
      const subject = over === undefined ? start : this.graph.childrenOf(start).get(over);
      if (!subject) continue;
      const use = reusesMeasures ? computed : shown(as, "computes");
      this.#field(subject, field, COUNTS.includes(fn) ? { kind: "counts", at } : use);
      this.#metricOrBand(subject, named(subject.metrics, metric), at);
      this.#filters(subject, where, at);
    }
    const operands = (plan.derive ?? []).flatMap(({ of }) => of.map(String));
    const sortKeys = (plan.select && plan.order_by?.map(({ field }) => field)) ?? [];
    for (const name of [...operands, ...sortKeys, plan.compare?.field]) {
      this.#field(start, name, computed);
    }
  }

  #filters(resource: ResourceSpec, filters: Filter[] | undefined, at: At): void {
    for (const filter of filters ?? []) {
      if ("any" in filter) {
        this.#filters(resource, filter.any, at);
      } else if ("field" in filter) {
        const use: Use = filter.value_of ? { kind: "computes", at } : tested(filter, at);
        for (const name of [filter.field, filter.value_of]) this.#field(resource, name, use);
      } else {
        const name = "has" in filter ? filter.has : filter.has_no;
        const child = this.graph.childrenOf(resource).get(name);
        if (child) this.#filters(child, filter.where, at);
      }
    }
  }

  /** Steps resolve only against a lock. So whatever they mention by name is taken to be shown. */
  #steps(plan: Plan, at: At): void {
    const words = new Set<string>();
    let selectsAll = false;
    JSON.stringify(plan, (key, value: unknown) => {
      selectsAll ||= key === "all" || value === "*";
      if (typeof value !== "string") return value;
      const text = value.toLowerCase();
      for (const word of [text, text.replace(/^.*?\./, ""), ...text.split(".")]) words.add(word);
      return value;
    });
    const isNamed = (name = ""): boolean => words.has(name.toLowerCase());
    const { resources } = this.graph.boundary;
    const linked = new Set(
      resources.flatMap(({ name, relationships }) =>
        relationships
          .filter((link) => isNamed(link.name) || isNamed(link.reverse))
          .flatMap((link) => [name, link.resource]),
      ),
    );
    for (const resource of resources.filter(({ name }) => isNamed(name) || linked.has(name))) {
      const { read, derived, metrics, bands } = resource;
      for (const name of [...read, ...derived.map((each) => each.name)]) {
        if (selectsAll || isNamed(name)) this.#path(resource, name, { kind: "shows", at });
      }
      for (const each of [...metrics, ...bands]) {
        if (isNamed(each.name)) this.#metricOrBand(resource, each, at);
      }
    }
  }

  /** A field as a plan spells it: in any case, and perhaps after its resource's name. */
  #field(from: ResourceSpec, path: string | undefined, use: Use): void {
    if (path === undefined) return;
    const { read, protection } = from;
    const grant = [...(protection?.groups ?? []), ...(protection?.measures ?? [])].find((each) =>
      isSpelled(each, path, from),
    );
    if (grant !== undefined && read.length === 0) {
      this.#path(from, grant, use.kind === "shows" ? { ...use, kind: "computes" } : use);
      return;
    }
    const { resource, name } = this.graph.follow(from, path);
    const offered = [...resource.read, ...resource.derived.map((each) => each.name)];
    const field = offered.includes(name)
      ? name
      : offered.find((each) => isSpelled(each, name, resource));
    if (field !== undefined) this.#path(resource, field, use);
  }

  #metricOrBand(
    from: ResourceSpec,
    spec: ResourceSpec["metrics" | "bands"][number] | undefined,
    at: At,
  ): void {
    if (!spec) return;
    if ("column" in spec) {
      this.#path(from, spec.column, { kind: "computes", at });
      return;
    }
    for (const { fn, field, where } of sidesOf(spec)) {
      const kind = COUNTS.includes(fn) ? "counts" : "computes";
      if (field !== undefined) this.#path(from, field, { kind, at });
      for (const condition of where) this.#path(from, condition.field, tested(condition, at));
    }
  }

  /** A path as the contract spells it. A derived field stands for the columns that it is made from. */
  #path(from: ResourceSpec, path: string, use: Use, walked = new Set<object>()): void {
    const pending: [ResourceSpec, string, Use][] = [[from, path, use]];
    for (const [origin, each, how] of pending) {
      const { resource, name } = this.graph.follow(origin, each);
      const derived = resource.derived.find((field) => field.name === name);
      if (!derived) {
        this.#add(resource, name, how);
      } else if (!walked.has(derived)) {
        walked.add(derived);
        const kind = how.kind === "tokens" ? "tokens" : "computes";
        for (const operand of namesIn(derived.expression)) {
          pending.push([resource, operand, { kind, at: how.at }]);
        }
      }
    }
  }

  #add(resource: ResourceSpec, column: string, use: Use): void {
    const { capability, start } = this;
    // What is computed from a withheld column is withheld too.
    const isToken = ["shows", "computes"].includes(use.kind) && resource.withheld.includes(column);
    const kind = isToken && !use.condition ? "tokens" : use.kind;
    const { boundary } = this.graph;
    this.#found.push({ ...use, kind, capability, boundary, start, resource, column });
  }
}

function tested({ op, value }: Test, at: At): Use {
  const condition = { op, value };
  if (NULL_TESTS.includes(op)) return { kind: "counts", condition, at };
  return { kind: EQUALITIES.includes(op) ? "matches" : "computes", condition, at };
}

function isSpelled(field: string, written: string, resource: ResourceSpec): boolean {
  return [field, `${resource.name}.${field}`].some(
    (each) => each.toLowerCase() === written.toLowerCase(),
  );
}

function named<T extends { name: string }>(items: T[], name?: string): T | undefined {
  return items.find((item) => item.name.toLowerCase() === name?.toLowerCase());
}

/** With a number for each argument, which fits the grammar anywhere and is no contract's literal. */
function parseSavedPlan({ plan }: PlanBody): Plan | undefined {
  const sample: unknown = JSON.parse(JSON.stringify(plan), (_, node) =>
    typeof node?.arg === "string" ? "000000001" : node,
  );
  const parsed = attemptSync(() => parsePlan(sample));
  return parsed.ok ? parsed.value : undefined;
}
