import { attemptSync } from "../../base/errors.ts";
import { groupBy } from "../../base/group-by.ts";
import { OAUTH_SCOPE } from "../../base/oauth-scope.ts";
import { quote } from "../../base/words.ts";
import { planZone } from "../../base/zones.ts";
import { type Diagnostic, type DiagnosticCode, diagnostic, suggestion } from "../diagnostic.ts";
import { UNNAMED } from "../lower/lowering.ts";
import { allBoundaries } from "../model.ts";
import type {
  AnswerLimits,
  CapabilitySpec,
  Context,
  Contract,
  ResourceName,
  TableName,
} from "../schema.ts";
import type { Key, SourceMap } from "../source-map.ts";
import { ANSWER_LIMITS } from "../syntax/phrases.ts";
import { Graph, type ResourceNode } from "./graph.ts";

/** An object of the contract, and the member of it that a diagnostic points to. */
export type At = [node: object, key?: Key];

const IDENTIFIER = /^[\p{L}_][\p{L}\p{M}\p{N}_$]{0,62}$/u;

/** What every check shares: the contract by name, and a way to report. */
export class Checker {
  readonly diagnostics: Diagnostic[] = [];
  readonly contexts: Map<string, Context>;
  readonly capabilities: Map<string, CapabilitySpec>;
  /** Every boundary, the private ones of capabilities included. */
  readonly graphs: Graph[];
  readonly #byOwner = new Map<object, Graph>();
  readonly #boundaries = new Map<string, Graph>();
  readonly #byTable: Map<string, ResourceNode[]>;

  constructor(
    readonly contract: Contract,
    private readonly sourceMap: SourceMap,
  ) {
    this.contexts = byName(contract.contexts);
    this.capabilities = byName(contract.capabilities);
    this.graphs = allBoundaries(contract).map((boundary) => new Graph(boundary, contract.members));
    for (const [index, graph] of this.graphs.entries()) {
      const { name, resources } = graph.boundary;
      this.#byOwner.set(resources, graph);
      if (index < contract.boundaries.length) this.#boundaries.set(name, graph);
    }
    const nodes = this.graphs.flatMap((graph) =>
      graph.boundary.resources.map((resource) => ({ graph, resource })),
    );
    this.#byTable = groupBy(nodes, ({ resource }) => resource.table.name);
  }

  report(code: DiagnosticCode, [node, key]: At, message: string, remedy: string): void {
    this.diagnostics.push(diagnostic(code, this.sourceMap.of(node, key), message, remedy));
  }

  /** The thing of that name. A name that fits nothing is reported. */
  find<T>(known: Map<string, T>, noun: string, name: string, at: At): T | undefined {
    if (!known.has(name) && name !== UNNAMED) {
      const remedy = this.suggest(known, name, `Define the ${noun} first.`);
      this.report("UNKNOWN_NAME", at, `There is no ${noun} ${quote(name)}.`, remedy);
    }
    return known.get(name);
  }

  suggest(known: Pick<Set<string>, "size" | "keys">, wanted: string, otherwise: string): string {
    return suggestion(this.diagnostics, known, wanted, otherwise);
  }

  findResource(name: ResourceName, at: At): ResourceNode | undefined {
    const graph = this.find(this.#boundaries, "boundary", name.boundary, at);
    const resource = graph && this.find(graph.resources, "resource", name.resource, at);
    return graph && resource && { graph, resource };
  }

  /** The resource that a capability works on, whether its own or borrowed. */
  targetOf(capability: CapabilitySpec): ResourceNode | undefined {
    const { on } = capability;
    if (on.kind === "resource") return this.findResource(on, [capability, "on"]);
    const graph = this.#byOwner.get(on.resources);
    const [resource] = on.resources;
    return graph && resource && { graph, resource };
  }

  /** Every resource that may be on this table. Only the lock knows the default schema. */
  resourcesOn(source: string, { schema, name }: TableName): ResourceNode[] {
    return (this.#byTable.get(name) ?? []).filter(({ graph, resource }) => {
      const other = resource.table.schema;
      return graph.boundary.source === source && (!schema || !other || schema === other);
    });
  }

  /** Reports each item whose name an earlier one has. */
  unique<T>(items: T[], noun: string, nameOf: (item: T) => string = String): void {
    const seen = new Set<string>();
    for (const [index, item] of items.entries()) {
      const name = nameOf(item);
      if (seen.has(name) && name !== UNNAMED) {
        const at: At = typeof item === "object" && item !== null ? [item] : [items, index];
        const message = `The ${noun} ${quote(name)} is given twice.`;
        this.report("DUPLICATE_NAME", at, message, "Remove or rename one of them.");
      }
      seen.add(name);
    }
  }

  /** Things that plans name: each name is an identifier, and no two are the same. */
  named(items: { name: string }[], noun: string): void {
    this.unique(items, noun, ({ name }) => name);
    for (const item of items) {
      if (IDENTIFIER.test(item.name) && item.name !== "__proto__") continue;
      const remedy = "Use up to 63 letters, digits and underscores, and begin with a letter.";
      this.report("INVALID_NAME", [item], `${quote(item.name)} cannot name a ${noun}.`, remedy);
    }
  }

  within(value: number | undefined, [min, max]: [number, number], what: string, at: At): void {
    if (value === undefined || (value >= min && value <= max)) return;
    const range = max === Infinity ? `at least ${min}` : `from ${min} to ${max}`;
    this.report("INVALID_VALUE", at, `${what} cannot be ${value}.`, `Make it ${range}.`);
  }

  timeZone(zone: string | undefined, at: At): void {
    if (zone !== undefined) this.refusal("INVALID_VALUE", at, () => planZone(zone));
  }

  oauthScope(scope: string | undefined, at: At): void {
    if (scope === undefined || OAUTH_SCOPE.test(scope)) return;
    const remedy = "Name one scope, in ASCII, with no space, quote or backslash.";
    this.report("INVALID_VALUE", at, `${quote(scope)} is not an OAuth scope.`, remedy);
  }

  /** Runs a check that belongs to another stage, and reports its refusal. */
  refusal<T>(code: DiagnosticCode, at: At, work: () => T): T | undefined {
    const outcome = attemptSync(work);
    if (outcome.ok) return outcome.value;
    this.report(code, at, outcome.message, outcome.next);
    return undefined;
  }
}

export function byName<T extends { name: string }>(items: T[]): Map<string, T> {
  return new Map(items.map((item) => [item.name, item]));
}

const MAX_TIMEOUT_MS = 600_000;

/** A limit of 0 would refuse every answer, and to a database a timeout of 0 means none. */
export function checkLimits(checker: Checker, limits: AnswerLimits): void {
  for (const [keywords, key] of Object.entries(ANSWER_LIMITS)) {
    const max = key === "timeoutMs" ? MAX_TIMEOUT_MS : Infinity;
    checker.within(limits[key], [1, max], keywords, [limits, key]);
  }
}
