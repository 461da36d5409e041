import { plural } from "../../base/words.ts";
import { holdsOneTenant, scopeKeys } from "../implied.ts";
import { UNNAMED } from "../lower/lowering.ts";
import type { Relationship, ResourceSpec } from "../schema.ts";
import type { At, Checker } from "./checker.ts";
import type { Graph, ResourceNode } from "./graph.ts";

type Owner = "tenant" | "principal";

/** A scope becomes one nested subquery for each link, and databases limit that nesting. */
const MAX_SCOPE_LINKS = 32;

/** Each row must be tied to its tenant, and each link must keep it so. */
export function checkScopes(checker: Checker, graph: Graph): void {
  const reverses = new Set<string>();
  for (const resource of graph.boundary.resources) {
    const node = { graph, resource };
    checkMode(checker, node);
    checkChain(checker, node, "tenant");
    checkChain(checker, node, "principal");
    checker.named(resource.relationships, "relationship");
    for (const link of resource.relationships) {
      const target = checker.find(graph.resources, "resource", link.resource, [link, "resource"]);
      if (!target) continue;
      checkLink(checker, link, target);
      checkReverse(checker, resource, link, target, reverses);
    }
  }
}

/** The columns whose values decide whose a row is. */
export function scopeColumns({ graph, resource }: ResourceNode): string[] {
  return [resource.tenant, resource.principal].flatMap((scope) => {
    if (scope?.mode === "key") return [scope.column];
    if (scope?.mode !== "through") return [];
    return graph.linksOf(resource).get(scope.relationship)?.columns ?? [];
  });
}

/** The scope keys that no argument may fill. Where a row is the tenant itself, its key names it. */
export function unnamedScopeKeys({ resource }: ResourceNode): string[] {
  return scopeKeys(resource).filter((column) => !resource.primaryKey.includes(column));
}

function checkMode(checker: Checker, { graph, resource }: ResourceNode): void {
  const { name, tenant, principal } = resource;
  const isOneTenant = holdsOneTenant(graph.boundary);
  if (isOneTenant && tenant.mode !== "organization") {
    const { perTenant } = graph.boundary;
    const [reason, clause] = perTenant
      ? [`each tenant has a ${perTenant} of its own`, `${perTenant.toUpperCase()} PER TENANT`]
      : ["the whole database is one organization's", "SINGLE ORGANIZATION"];
    const message = `${name} names a scope, but ${reason}.`;
    const remedy = `Remove this scope, or remove ${clause}.`;
    checker.report("SCOPE", [resource, "tenant"], message, remedy);
  }
  if (!isOneTenant && tenant.mode === "organization") {
    const remedy = "Give it a tenant key, or acknowledge a single organization.";
    checker.report("SCOPE", [resource, "tenant"], `${name} has no scope.`, remedy);
  }
  if (principal && tenant.mode === "shared") {
    const message = "A principal scope narrows a tenant's rows, and cannot replace the tenant.";
    const remedy = "Use TENANT KEY or TENANT THROUGH in place of SHARED REFERENCE.";
    checker.report("SCOPE", [resource, "principal"], message, remedy);
  }
}

/** A scope through relationships must end at a key. */
function checkChain(checker: Checker, { graph, resource }: ResourceNode, owner: Owner): void {
  const at: At = [resource, owner];
  const own = resource[owner];
  if (own?.mode !== "through") return;
  checker.find(graph.linksOf(resource), "relationship", own.relationship, at);

  let current: ResourceSpec | undefined = resource;
  for (let links = 0; current && links <= MAX_SCOPE_LINKS; links += 1) {
    const scope: ResourceSpec[Owner] = current[owner];
    if (scope?.mode === "key") return;
    if (scope?.mode !== "through") {
      const message = `${resource.name} takes its ${owner} from ${current.name}, which has none.`;
      checker.report("SCOPE", at, message, `Go through a resource with a ${owner} key.`);
      return;
    }
    current = graph.parentOf(current, scope.relationship);
  }
  if (!current) return;
  const message = `The ${owner} of ${resource.name} goes round in a circle, or too far.`;
  checker.report("SCOPE", at, message, `Reach a ${owner} key within ${MAX_SCOPE_LINKS} links.`);
}

function checkLink(checker: Checker, link: Relationship, to: ResourceSpec): void {
  checker.unique(link.columns, "column");
  if (link.columns.length !== to.primaryKey.length && !to.primaryKey.includes(UNNAMED)) {
    const size = plural(to.primaryKey.length, "column");
    const remedy = `List one column for each of ${to.primaryKey.join(", ")}, in that order.`;
    checker.report("RELATIONSHIP", [link], `The primary key of ${to.name} has ${size}.`, remedy);
  }
}

function checkReverse(
  checker: Checker,
  from: ResourceSpec,
  link: Relationship,
  to: ResourceSpec,
  taken: Set<string>,
): void {
  if (link.reverse === undefined) return;
  const fullName = `${to.name}.${link.reverse}`;
  if (taken.has(fullName)) {
    const message = `${to.name} already has a REVERSE named ${link.reverse}.`;
    checker.report("DUPLICATE_NAME", [link], message, "Rename one of them.");
  }
  taken.add(fullName);
  const unscoped = [from, to].find(({ tenant }) => tenant.mode === "by_reference");
  if (unscoped) {
    const message = `No REVERSE leads to or from ${unscoped.name}, which is SCOPED BY REFERENCE.`;
    checker.report("SCOPE", [link], message, `Remove REVERSE ${link.reverse}.`);
  } else if (from.protection) {
    const message = `No plan on ${to.name} can reach ${from.name}, which is protected.`;
    checker.report("NO_EFFECT", [link], message, `Remove REVERSE ${link.reverse}.`);
  }
}
