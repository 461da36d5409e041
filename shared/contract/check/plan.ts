import { quote } from "../../base/words.ts";
import type { Plan } from "../../plan/schema.ts";
import { type Filter, parsePlan } from "../../plan/schema.ts";
import { SINGLING_MEASURES } from "../../plan/vocabulary.ts";
import { UNNAMED } from "../lower/lowering.ts";
import { PERIOD_SUFFIXES } from "../lower/protected-read.ts";
import type { CapabilitySpec, PlanBody, ResourceSpec } from "../schema.ts";
import type { Key } from "../source-map.ts";
import { findScalar } from "./args.ts";
import type { At, Checker } from "./checker.ts";
import { byName, checkLimits } from "./checker.ts";
import type { ResourceNode } from "./graph.ts";
import { MAX_GROUP_SIZE } from "./protection.ts";
import { unnamedScopeKeys } from "./scope.ts";

/** The keys under which an argument stands for a value. Under any other it would be a name. */
const VALUE_KEYS = new Set<Key>(["value", "window", "to", "limit", "n", "p", "bands", "time_zone"]);
const DIGEST = /^sha256:[0-9a-f]{64}$/;

/** The shape and the names of a saved plan. Its types wait for the lock, at activation. */
export function checkPlan(
  checker: Checker,
  capability: CapabilitySpec,
  body: PlanBody,
  target: ResourceNode,
): void {
  const at: At = [body, "plan"];
  checkTerms(checker, body);
  if (body.plan.from === UNNAMED) return;
  const sample = withSamples(checker, capability, body.plan, unnamedScopeKeys(target));
  const plan = checker.refusal("INVALID_PLAN", at, () => parsePlan(sample));
  if (!plan) return;

  const { graph, resource } = target;
  if (![resource.name, `${graph.boundary.name}.${resource.name}`].includes(plan.from)) {
    const message = `The plan is from ${quote(plan.from)}, and the capability on ${resource.name}.`;
    checker.report("INVALID_PLAN", at, message, "Name the same resource in both.");
  }
  if (plan.cursor !== undefined) {
    checker.report("INVALID_PLAN", at, "A cursor belongs to one answer.", "Remove it.");
  }
  const singling = plan.measures?.find(({ fn = "" }) => SINGLING_MEASURES.includes(fn));
  if (singling && (body.minGroupSize ?? 1) > 1) {
    const message = `${singling.fn} shows one row's value, whatever the size of its group.`;
    checker.report(
      "PROTECTION",
      at,
      message,
      "Use counts, sums and averages, or MIN GROUP SIZE 1.",
    );
  }
  if (plan.steps) {
    const { keptOut, read, withheld } = capability;
    if (keptOut.length + read.length + withheld.length === 0) return;
    const message = "A capability cannot narrow the fields of a plan with steps.";
    checker.report("INVALID_PLAN", at, message, "Put that rule on the resource.");
    return;
  }
  new FieldNames(checker, capability, target, at).check(plan);
  checkOutputs(checker, capability, body, plan);
}

function checkTerms(checker: Checker, body: PlanBody): void {
  checker.within(body.minGroupSize, [1, MAX_GROUP_SIZE], "MIN GROUP SIZE", [body, "minGroupSize"]);
  if (body.limits) checkLimits(checker, body.limits);
  if (body.plan.select !== undefined && (body.minGroupSize ?? 1) > 1) {
    const message = "A plan that selects rows has no groups to protect.";
    checker.report("PROTECTION", [body, "minGroupSize"], message, "Use measures, or remove this.");
  }
  for (const digest of Object.values(body.provenance ?? {})) {
    if (digest === undefined || DIGEST.test(digest)) continue;
    const remedy = "Write sha256: and 64 hex digits, or remove the line.";
    checker.report("INVALID_VALUE", [body, "provenance"], `${quote(digest)} is no digest.`, remedy);
  }
}

/** Checks each `{"arg": name}`, and puts in its place a value that fits the grammar anywhere. */
function withSamples(
  checker: Checker,
  capability: CapabilitySpec,
  plan: PlanBody["plan"],
  scopes: string[],
): unknown {
  const args = byName(capability.args);
  function fill(node: unknown, keys: Key[]): unknown {
    if (typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map((item) => fill(item, keys));
    const entries = Object.entries(node);
    const [[key, name] = []] = entries;
    if (entries.length !== 1 || key !== "arg" || typeof name !== "string") {
      const { field, value } = Object(node);
      const isOwnFilter = keys.filter((each) => each !== "any").join() === "where";
      if (isOwnFilter && scopes.includes(field) && JSON.stringify([value]).includes('{"arg":')) {
        const message = `An argument would let the model choose ${field}, which scopes the rows.`;
        checker.report("RESERVED_ARGUMENT", [node], message, "Remove it: Ambit adds that filter.");
      }
      return Object.fromEntries(
        entries.map(([each, value]) => [each, fill(value, [...keys, each])]),
      );
    }
    findScalar(checker, args, name, [node]);
    if (!keys.some((each) => VALUE_KEYS.has(each))) {
      const message = `${name} would let the model choose the plan's ${keys.at(-1)}.`;
      checker.report("RESERVED_ARGUMENT", [node], message, "Use an argument only as a value.");
    }
    return "1";
  }
  return fill(plan, []);
}

class FieldNames {
  readonly #derived = new Set<string>();

  constructor(
    private readonly checker: Checker,
    private readonly capability: CapabilitySpec,
    private readonly target: ResourceNode,
    private readonly at: At,
  ) {}

  check(plan: Plan): void {
    const { resource } = this.target;
    for (const { as, of } of plan.derive ?? []) {
      const names = of.filter((operand) => typeof operand === "string" && operand !== "now");
      for (const name of names.filter((each) => Number.isNaN(Number(each)))) {
        this.#field(resource, String(name));
      }
      this.#derived.add(as);
    }
    this.#filters(resource, plan.where);
    const groups = (plan.group_by ?? []).map(({ field }) => field);
    for (const field of [...(plan.select ?? []), ...groups, plan.compare?.field]) {
      this.#field(resource, field);
    }
    for (const { over, field, metric, where } of plan.measures ?? []) {
      const subject = over === undefined ? resource : this.#child(resource, over);
      if (!subject) continue;
      this.#field(subject, field);
      this.#filters(subject, where);
      if (metric !== undefined) {
        this.checker.find(byName(subject.metrics), "metric", metric, this.at);
      }
    }
  }

  #filters(resource: ResourceSpec, filters: Filter[] = []): void {
    for (const filter of filters) {
      if ("any" in filter) {
        this.#filters(resource, filter.any);
      } else if ("field" in filter) {
        this.#field(resource, filter.field);
        this.#field(resource, filter.value_of);
      } else {
        const child = this.#child(resource, "has" in filter ? filter.has : filter.has_no);
        if (child) this.#filters(child, filter.where);
      }
    }
  }

  #child(resource: ResourceSpec, name: string): ResourceSpec | undefined {
    const children = this.target.graph.childrenOf(resource);
    return this.checker.find(children, "reverse relationship", name, this.at);
  }

  #field(start: ResourceSpec, path: string | undefined): void {
    if (path === undefined || this.#derived.has(path)) return;
    const isRoot = start === this.target.resource;
    if (isRoot && this.capability.keptOut.includes(path)) {
      if (this.capability.read.includes(path)) return;
      const message = `The plan uses ${path}, which is kept out.`;
      this.checker.report(
        "KEPT_OUT",
        this.at,
        message,
        "Remove it from the plan or from KEEP OUT.",
      );
      return;
    }
    const { protection } = start;
    const { resource, name } = protection
      ? { resource: start, name: path }
      : this.target.graph.follow(start, path);
    const offered = protection
      ? [...protection.groups, ...protection.measures, protection.entity ?? []].flat()
      : [...resource.read, ...resource.derived.map((each) => each.name)];
    // A plan that a model wrote may differ in case, or begin a field with its own resource's name.
    const spellings = [name, name.replace(`${resource.name}.`, "")].map((each) =>
      each.toLowerCase(),
    );
    if (offered.some((each) => spellings.includes(each.toLowerCase()))) return;
    const remedy = this.checker.suggest(new Set(offered), name, "Grant it on the resource.");
    this.checker.report(
      "NOT_READABLE",
      this.at,
      `${start.name} has no field ${quote(path)}.`,
      remedy,
    );
  }
}

/** Whatever names a plan's output must name a real one. A misspelled withheld name would be shown. */
function checkOutputs(
  checker: Checker,
  capability: CapabilitySpec,
  body: PlanBody,
  plan: Plan,
): void {
  const at: At = [body, "plan"];
  const outputs = new Map<string, true>();
  for (const name of outputNames(plan)) {
    if (outputs.has(name)) {
      const message = `Two outputs are named ${quote(name)}.`;
      checker.report("DUPLICATE_NAME", at, message, "Give one of them another alias.");
    }
    outputs.set(name, true);
  }
  const { withheld, read } = capability;
  for (const [index, name] of withheld.entries()) {
    checker.find(outputs, "output", name, [withheld, index]);
  }
  for (const name of body.outputs ?? []) checker.find(outputs, "output", name, at);
  if (plan.select) {
    const isSame = read.length === 0 || read.join() === plan.select.join();
    if (isSame) return;
  } else {
    for (const { field } of plan.order_by ?? []) checker.find(outputs, "output", field, at);
    if (read.length === 0) return;
  }
  const message = "The plan decides what is shown, so ALLOW READ would restrict nothing.";
  checker.report("MISPLACED_CLAUSE", [capability, "read"], message, "Remove it.");
}

function outputNames({
  select = [],
  group_by = [],
  measures = [],
  calculate = [],
  compare,
}: Plan): string[] {
  const suffixes = compare ? PERIOD_SUFFIXES : [""];
  return [
    ...select,
    ...group_by.flatMap(({ as, field, band }) => as ?? field ?? band ?? []),
    ...measures
      .map(({ as, metric, fn = "count", field }) => as ?? metric ?? (field ? `${fn}_${field}` : fn))
      .flatMap((name) => suffixes.map((suffix) => name + suffix)),
    ...calculate.map(({ as }) => as),
  ];
}
