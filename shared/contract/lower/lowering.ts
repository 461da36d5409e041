import { choices, quote } from "../../base/words.ts";
import {
  type Diagnostic,
  type DiagnosticCode,
  diagnostic,
  type Span,
  suggestion,
} from "../diagnostic.ts";
import type { BoundarySpec, ResourceSpec } from "../schema.ts";
import type { Key, SourceMap } from "../source-map.ts";
import type { Block, Grammar, Keywords, ValueOf } from "../syntax/block.ts";
import type { SyntaxTree } from "../syntax/parse.ts";

/** Stands for a name that is missing and already reported. The checks pass over it. */
export const UNNAMED = "";

const DEFAULT_SOURCE = "main";

export interface Borrowed {
  boundary: BoundarySpec;
  resource: ResourceSpec;
}

/** What every step from blocks to a contract shares. */
export class Lowering {
  readonly diagnostics: Diagnostic[] = [];
  readonly sourceMap: SourceMap;
  /** How many columns capabilities have taken over from their resources so far. */
  inheritedColumns = 0;
  readonly #sources: Set<string>;
  readonly #resources = new Map<string, Borrowed[]>();

  constructor({ blocks, sourceMap }: SyntaxTree) {
    this.sourceMap = sourceMap;
    this.#sources = new Set([
      ...blocks.boundary.flatMap((block) => block.all("SOURCE")),
      ...blocks.capability.flatMap((block) => block.all("SOURCE")),
    ]);
  }

  report(code: DiagnosticCode, span: Span, message: string, remedy: string): void {
    this.diagnostics.push(diagnostic(code, span, message, remedy));
  }

  /** Remembers the block as the node's place, and the named clauses as its members' places. */
  place<T extends object, G extends Grammar>(
    node: T,
    block: Block<G>,
    members: Partial<Record<keyof T & Key, Keywords<G> | Keywords<G>[]>>,
  ): T {
    const spans = Object.entries(members).map(([key, clauses]) => [
      key,
      block.at(...([clauses].flat() as Keywords<G>[])),
    ]);
    return this.sourceMap.mark(node, block.span, Object.fromEntries(spans));
  }

  required<G extends Grammar, K extends Keywords<G>>(
    block: Block<G>,
    keywords: K,
  ): ValueOf<G[K]> | undefined {
    if (!block.has(keywords)) {
      const message = `The ${[block.noun, block.name].join(" ").trim()} has no ${keywords}.`;
      this.report("MISSING_CLAUSE", block.span, message, `Add: ${block.usage(keywords)}`);
    }
    return block.one(keywords);
  }

  /** Reports those of these clauses that the block has, since it lacks what they need. */
  needs<G extends Grammar>(block: Block<G>, clauses: Keywords<G>[], needed: string): void {
    for (const keywords of clauses.filter((candidate) => block.has(candidate))) {
      const message = `${keywords} has a meaning only with ${needed}.`;
      const remedy = `Remove this line, or use ${needed}.`;
      this.report("MISPLACED_CLAUSE", block.at(keywords), message, remedy);
    }
  }

  /** The first of these clauses that the block has. They exclude each other. */
  choose<G extends Grammar, K extends Keywords<G>>(block: Block<G>, clauses: K[]): K | undefined {
    const [first, ...others] = clauses
      .filter((keywords) => block.has(keywords))
      .sort((a, b) => block.at(a).line - block.at(b).line);
    for (const other of others) {
      const message = `${other} cannot stand beside ${first}.`;
      this.report("MISPLACED_CLAUSE", block.at(other), message, "Keep one of them.");
    }
    return first;
  }

  /** The source of a block that names none. */
  onlySource(span: Span): string {
    const [only = DEFAULT_SOURCE] = this.#sources;
    if (this.#sources.size <= 1) return only;
    const remedy = `Add SOURCE. ${suggestion(this.diagnostics, this.#sources, "", "")}`.trim();
    this.report("MISSING_CLAUSE", span, "The contract has several sources.", remedy);
    return UNNAMED;
  }

  addResource(boundary: BoundarySpec, resource: ResourceSpec): void {
    boundary.resources.push(resource);
    for (const name of [resource.name, `${boundary.name}.${resource.name}`]) {
      const namesakes = this.#resources.get(name) ?? [];
      if (namesakes.at(-1)?.boundary !== boundary) namesakes.push({ boundary, resource });
      this.#resources.set(name, namesakes);
    }
  }

  /** Finds `resource` or `boundary.resource`, and reports a name that fits none or several. */
  findResource(name: string, span: Span, nearBoundary?: string): Borrowed | undefined {
    const found = this.#resources.get(name) ?? [];
    const near = found.find(({ boundary }) => boundary.name === nearBoundary);
    if (near || found.length === 1) return near ?? found[0];
    if (found.length === 0) {
      const remedy = suggestion(this.diagnostics, this.#resources, name, "Create it first.");
      this.report("UNKNOWN_NAME", span, `There is no resource ${quote(name)}.`, remedy);
    } else {
      const names = choices(found.map(({ boundary }) => `${boundary.name}.${name}`));
      const message = `Several boundaries have a resource ${name}.`;
      this.report("DUPLICATE_NAME", span, message, `Use one of ${names}.`);
    }
    return undefined;
  }
}
