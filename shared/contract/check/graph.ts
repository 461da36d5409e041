import { comparisonsOf, memberPaths } from "../implied.ts";
import type { BoundarySpec, Members, Relationship, ResourceSpec } from "../schema.ts";

export interface ResourceNode {
  graph: Graph;
  resource: ResourceSpec;
}

/** Where a dotted path ends: the resources that it enters, and the name that is left. */
export interface PathEnd {
  through: ResourceSpec[];
  resource: ResourceSpec;
  name: string;
}

export const MAX_PATH_LINKS = 4;

/** One boundary's resources and the links between them, as far as their names resolve. */
export class Graph {
  readonly resources: Map<string, ResourceSpec>;
  readonly #links = new Map<ResourceSpec, Map<string, Relationship>>();
  readonly #children = new Map<string, Map<string, ResourceSpec>>();
  readonly #reached = new Set<string>();

  constructor(
    readonly boundary: BoundarySpec,
    members?: Members,
  ) {
    this.resources = new Map(boundary.resources.map((resource) => [resource.name, resource]));
    for (const resource of boundary.resources) {
      this.#links.set(resource, new Map(resource.relationships.map((link) => [link.name, link])));
      for (const { resource: target, reverse } of resource.relationships) {
        if (reverse === undefined || resource.protection) continue;
        const children = this.#children.get(target) ?? new Map();
        this.#children.set(target, children.set(reverse, resource));
      }
    }
    const reach = (from: ResourceSpec, path: string): void => {
      const end = this.follow(from, path);
      this.#reached.add(`${end.resource.name}.${end.name}`);
    };
    const { boundary: owner, resource: table } = members?.resource ?? {};
    for (const resource of boundary.resources) {
      const holdsMembers = members && owner === boundary.name && table === resource.name;
      for (const path of holdsMembers ? memberPaths(members) : []) reach(resource, path);
      for (const path of resource.protection?.groups ?? []) reach(resource, path);
      for (const grant of resource.grants ?? []) {
        for (const { from, comparison } of comparisonsOf(boundary, resource, grant)) {
          reach(from, comparison.field);
        }
      }
    }
  }

  /** Whether a path of `ALLOW GROUP`, `GRANT` or `MEMBERS` ends at this column. */
  isReached(resource: ResourceSpec, column: string): boolean {
    return this.#reached.has(`${resource.name}.${column}`);
  }

  linksOf(resource: ResourceSpec): Map<string, Relationship> {
    return this.#links.get(resource) ?? new Map();
  }

  /** The resources that point here, by their `REVERSE` name. */
  childrenOf(resource: ResourceSpec): Map<string, ResourceSpec> {
    return this.#children.get(resource.name) ?? new Map();
  }

  parentOf(resource: ResourceSpec, relationship: string): ResourceSpec | undefined {
    const link = this.linksOf(resource).get(relationship);
    return link && this.resources.get(link.resource);
  }

  /** Follows a path while its first part is a relationship, at most one link past the limit. */
  follow(start: ResourceSpec, path: string): PathEnd {
    const end: PathEnd = { through: [], resource: start, name: path };
    while (end.through.length <= MAX_PATH_LINKS) {
      const dot = end.name.indexOf(".");
      if (dot === -1 || end.resource.read.includes(end.name)) break;
      const parent = this.parentOf(end.resource, end.name.slice(0, dot));
      if (!parent) break;
      end.through.push(parent);
      end.resource = parent;
      end.name = end.name.slice(dot + 1);
    }
    return end;
  }
}
