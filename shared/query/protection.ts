import type { Scope } from "../auth/scope.ts";
import { present } from "../base/assert.ts";
import { keyedDigest } from "../base/digest.ts";
import { refuse } from "../base/errors.ts";
import type { Value } from "../base/value.ts";
import { heldGrants } from "../contract/coverage.ts";
import { type Resource, scopeLinks } from "../contract/model.ts";
import type { Grant } from "../contract/schema.ts";
import { type Evidence, withEvidence } from "./passes/protection.ts";
import { entitiesIn, readSketch } from "./passes/sketches.ts";
import { checkSketchCount } from "./release/protection/decide.ts";
import {
  type Cell,
  type Disclosure,
  type Release,
  SKETCH_BYTES,
} from "./release/protection/disclosure.ts";
import type { Row } from "./release/row.ts";
import type { Query } from "./tree/query.ts";
import type { Select } from "./tree/tree.ts";
import { relsOf } from "./tree/walk.ts";

const SKETCH_KEY_DIGITS = 15;

/** Guards one protected read: it applies the entity threshold, and lets `decide` do the rest. */
export class Protection {
  /** The query's tree, with the evidence for each group as further columns. */
  readonly tree: Select;
  /** Names the question. Sorting it, paging it or calculating on it makes no new one. */
  readonly question: string;
  private readonly evidence: Evidence;
  private released: Release | undefined;

  constructor(
    private readonly query: Query,
    scope: Scope,
    secret: string,
    private readonly decide: (disclosure: Disclosure) => Promise<Release>,
  ) {
    const key = keyedDigest(secret, "sketch", scope.tenant).slice(0, SKETCH_KEY_DIGITS);
    if (query.grain !== "groups") refuseUnprotected(query);
    this.evidence = withEvidence(query.tree, query.resource, key);
    this.tree = this.evidence.tree;

    // The tree holds every window as the times that it stood for.
    const read = relsOf(query.tree).flatMap((rel) => (rel.kind === "scan" ? [rel.resource] : []));
    const source = query.resource.boundary.source.name;
    const rows = read.map((resource) => rowsSeen(resource, scope));
    const asked = [
      scope.place ? [source, scope.place] : source,
      scope.tenant,
      scope.settings,
      rows,
      query.minGroupSize,
      this.evidence.question,
      ...(read.some(({ spec }) => spec.grants) ? [grantedTo(read, scope)] : []),
    ];
    this.question = keyedDigest(secret, "question", asked);
  }

  /** The memory that `release` will take for these groups' sketches, however short their text is. */
  sketchBytes(groups: Row[]): number {
    return this.largeOf(groups).length * this.evidence.fields.length * SKETCH_BYTES;
  }

  /** The groups to release. Every later step sees only these. */
  async release(groups: Row[]): Promise<Row[]> {
    const { minGroupSize } = this.query;
    const large = this.largeOf(groups);
    this.released = await this.decide({
      minGroupSize,
      fields: this.evidence.fields,
      cells: large.map((group) => this.cellOf(group)),
      belowThreshold: groups.length - large.length,
    });
    return rowsOf(this.released, groups, this.query);
  }

  /** What the answer says of all this. */
  remarks(): { withheld: { groups: number }; as_of?: string; notes: string[] } {
    const { withheld = 0, asOf, newestAsOf } = this.released ?? {};
    const { fill, terms } = this.query;
    const calculates = fill !== undefined || terms.some(({ role }) => role === "calculation");
    const notes = [
      ...(withheld > 0 ? [WITHHELD_NOTE] : []),
      ...(withheld > 0 && calculates ? [CALCULATED_NOTE] : []),
      ...(newestAsOf === asOf ? [] : [`Each row is exact as of a time up to ${newestAsOf}.`]),
    ];
    return { withheld: { groups: withheld }, as_of: asOf, notes };
  }

  private largeOf(groups: Row[]): Row[] {
    const large = groups.filter((group) => this.entitiesOf(group) >= this.query.minGroupSize);
    checkSketchCount(large.length, this.evidence.fields.length);
    return large;
  }

  /** A group is as small as its smallest measure. */
  private entitiesOf({ extras }: Row): number {
    const { counts } = this.evidence;
    return Math.min(...(counts > 0 ? extras.slice(0, counts) : extras).map(entitiesIn));
  }

  private cellOf(group: Row): Cell {
    const valuesOf = (role: string): Value[] =>
      termsOf(this.query, role).map((term) => group.values[term] ?? null);
    return {
      labels: valuesOf("key"),
      values: valuesOf("measure"),
      entities: this.entitiesOf(group),
      sketches: group.extras.slice(this.evidence.counts).map(readSketch),
    };
  }
}

const WITHHELD_NOTE =
  "Withheld groups are too small, or too near an earlier answer. Try wider groups or periods.";
const CALCULATED_NOTE = "Calculations leave withheld groups out, and fill shows them as empty.";

export function refuseUnprotected({ minGroupSize }: Query): never {
  refuse(
    "NOT_ALLOWED",
    `Answers here must cover at least ${minGroupSize} entities, which this call cannot check.`,
    "Ask for an aggregate through the MCP endpoint.",
  );
}

/** What decides which of a table's rows a caller sees. The principal counts only where it narrows them. */
function rowsSeen(resource: Resource, scope: Scope): unknown {
  const { table, tenant, principal, always, protection } = resource.spec;
  const owners = scopeLinks(resource).map(({ spec, to }) => [spec.columns, rowsSeen(to, scope)]);
  const own = principal ? [principal, scope.principal] : null;
  return [table, tenant, own, always, protection?.entity ?? null, owners];
}

/** The same for grants. A condition may lead to the principal, and to any other resource's rows and grants. */
function grantedTo(read: Resource[], scope: Scope): unknown {
  const { roles = [], bindings, principal } = scope;
  const held = ({ spec }: Resource): Grant[] => heldGrants(spec, roles) ?? [];
  const hasConditions = read.flatMap(held).some(({ where }) => where.length > 0);
  const { resources } = present(read[0]?.whole ?? read[0], "a resource").boundary;
  const others = [...resources.values()].map((each) => [
    rowsSeen(each, scope),
    each.spec.relationships,
    held(each),
  ]);
  return [read.map(held), roles, bindings ?? null, hasConditions ? [principal, others] : null];
}

function termsOf({ terms }: Query, role: string): number[] {
  return terms.flatMap((term, index) => (term.role === role ? [index] : []));
}

/** A repeat's cells are stored ones, so they take their places in the order from today's groups. */
function rowsOf({ cells }: Release, groups: Row[], query: Query): Row[] {
  const [keys, measures] = [termsOf(query, "key"), termsOf(query, "measure")];
  const rankers = new Map(keys.map((term) => [term, rankerOf(groups, term)]));
  return cells.map(({ labels, values: measured }) => {
    const values = query.terms.map(
      (_, term) => labels[keys.indexOf(term)] ?? measured[measures.indexOf(term)] ?? null,
    );
    return { values, ranks: values.map((value, term) => rankers.get(term)?.(value)), extras: [] };
  });
}

/** A label that no row has any longer goes last. */
function rankerOf(groups: Row[], term: number): ((label: Value) => number) | undefined {
  if (groups[0]?.ranks[term] === undefined) return undefined;
  const ranks = new Map(groups.map((row) => [JSON.stringify(row.values[term]), row.ranks[term]]));
  return (label) => {
    const rank = ranks.get(JSON.stringify(label)) ?? groups.length + ranks.size;
    ranks.set(JSON.stringify(label), rank);
    return rank;
  };
}
