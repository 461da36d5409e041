import { groupBy } from "../../base/group-by.ts";
import { quote } from "../../base/words.ts";
import { tableInWords } from "../prose.ts";
import type { Grant, GrantComparison, ResourceSpec } from "../schema.ts";
import { type At, byName, type Checker } from "./checker.ts";
import { type Exposure, exposuresOf, needsFurtherScope } from "./exposure.ts";
import { checkConditions, checkLinks } from "./fields.ts";
import { type Graph, MAX_PATH_LINKS, type ResourceNode } from "./graph.ts";

/** `CAN SEE` nests a copy of the related resource's grants in the statement, so these bound its size. */
const MAX_CAN_SEE_LINKS = 8;
const MAX_EXPANDED_CONDITIONS = 500;

export function checkGrants(checker: Checker): void {
  const granting = checker.graphs.filter(({ boundary }) =>
    boundary.resources.some((r) => r.grants),
  );
  for (const graph of granting) {
    for (const resource of graph.boundary.resources) checkResource(checker, { graph, resource });
    checkCanSeeChains(checker, graph);
  }
  if (granting.length > 0) checkWaysAround(checker);
}

function checkResource(checker: Checker, node: ResourceNode): void {
  const { graph, resource } = node;
  if (!checker.contract.boundaries.includes(graph.boundary)) {
    if (!resource.grants) return;
    const message = "Only a boundary's resource takes grants.";
    checker.report("MISPLACED_CLAUSE", [resource, "grants"], message, "Use ON RESOURCE.");
  } else if (!resource.grants) {
    const message = `${resource.name} has no GRANT, and other resources of ${graph.boundary.name} have.`;
    const owner = resource.relationships.find((link) => link.resource !== resource.name);
    const follows = owner ? `GRANT ALL TO ANYONE WHERE CAN SEE ${owner.name}, or ` : "";
    const remedy = `Say who sees it, as in ${follows}GRANT ALL TO ANYONE for the whole tenant.`;
    checker.report("MISSING_CLAUSE", [resource], message, remedy);
  }
  for (const grant of resource.grants ?? []) {
    checkGrantedFields(checker, resource, grant);
    for (const [index, condition] of grant.where.entries()) {
      const at: At = [grant.where, index];
      if ("canSee" in condition) {
        checkCanSee(checker, node, condition.canSee, at);
      } else if ("has" in condition) {
        const child = followHas(checker, node, condition.has, at);
        for (const [inner, each] of condition.where.entries()) {
          if (child) checkComparison(checker, child, each, [condition.where, inner]);
        }
      } else {
        checkComparison(checker, node, condition, at);
      }
    }
  }
}

function checkGrantedFields(checker: Checker, resource: ResourceSpec, { fields }: Grant): void {
  if (!fields) return;
  const { read, derived, metrics, bands, protection } = resource;
  const offered = new Set([
    ...read,
    ...[...derived, ...metrics, ...bands].map(({ name }) => name),
    ...(protection ? [...protection.groups, ...protection.measures] : []),
  ]);
  checker.unique(fields, "field");
  for (const [index, field] of fields.entries()) {
    if (offered.has(field)) continue;
    const message = `${quote(field)} is not a field of ${resource.name}, and a grant only narrows.`;
    const isLinked = resource.relationships.some(({ name }) => field.startsWith(`${name}.`));
    const remedy = isLinked
      ? "Grant it on the resource that it belongs to. Following a relationship needs no field."
      : `${checker.suggest(offered, field, "")} Or list it in ALLOW READ.`.trim();
    checker.report("NOT_READABLE", [fields, index], message, remedy);
  }
}

function checkCanSee(checker: Checker, node: ResourceNode, name: string, at: At): void {
  const { graph, resource } = node;
  const links = graph.linksOf(resource);
  if (!links.has(name) && (name.includes(".") || graph.childrenOf(resource).has(name))) {
    const message = `CAN SEE takes one of ${resource.name}'s own relationships, and ${name} is not one.`;
    const remedy = "Give each resource on the way its own CAN SEE. For a REVERSE, use HAS.";
    checker.report("GRANT", at, message, remedy);
  } else if (checker.find(links, "relationship", name, at)) {
    checkLinks(checker, node, `${name}.key`, at);
  }
}

function followHas(
  checker: Checker,
  node: ResourceNode,
  path: string,
  at: At,
): ResourceNode | undefined {
  const { graph } = node;
  const end = checkLinks(checker, node, path, at);
  if (!end) return undefined;
  const { resource: parent, name, through } = end;
  const children = graph.childrenOf(parent);
  if (graph.linksOf(parent).has(name)) {
    const message = `HAS ends at a REVERSE, and ${name} is a relationship of ${parent.name}.`;
    const remedy = children.has(name)
      ? "Rename the REVERSE that has the same name."
      : `Compare a path, as in ${path}.owner_id = PRINCIPAL, or use CAN SEE.`;
    checker.report("GRANT", at, message, remedy);
  } else if (through.length === MAX_PATH_LINKS) {
    const message = `A path has at most ${MAX_PATH_LINKS} links.`;
    checker.report("TOO_DEEP", at, message, "Add a view that shortens it.");
  } else if (!children.has(name)) {
    const message = `No unprotected resource points at ${parent.name} with REVERSE ${quote(name)}.`;
    const remedy = `Add REVERSE ${name} to the RELATIONSHIP that references ${parent.name}.`;
    checker.report("UNKNOWN_NAME", at, message, checker.suggest(children, name, remedy));
  }
  const resource = children.get(name);
  return resource && { graph, resource };
}

function checkComparison(
  checker: Checker,
  node: ResourceNode,
  comparison: GrantComparison,
  at: At,
): void {
  const { field, op, value, principal, binding } = comparison;
  const end = checkLinks(checker, node, field, at);
  if (end && [...end.resource.derived, ...end.resource.bands].some((f) => f.name === end.name)) {
    // A formula that fails on a row would tell of that row, before the grant has ruled it out.
    const message = `A grant tests stored columns, and ${field} is computed.`;
    checker.report("GRANT", at, message, "Test the columns that it is made from, or use a view.");
  }
  if (!principal && binding === undefined) {
    checkConditions(checker, [comparison]);
    return;
  }
  const isBare = /null|true/.test(op);
  if (isBare || value !== undefined || (principal && (binding !== undefined || op === "in"))) {
    const message = `The operator ${op} does not take that operand.`;
    checker.report("INVALID_VALUE", at, message, "Give it one of value, principal and binding.");
  }
  const context = checker.contexts.get(node.graph.boundary.context);
  if (context && binding !== undefined)
    checker.find(byName(context.bindings), "binding", binding, at);
}

interface Expansion {
  links: number;
  conditions: number;
}

function checkCanSeeChains(checker: Checker, graph: Graph): void {
  const none: Expansion = { links: 0, conditions: 0 };
  const known = new Map<ResourceSpec, Expansion>();
  const expand = (resource: ResourceSpec, above: ResourceSpec[]): Expansion => {
    const chain = [...above, resource];
    const size = { ...none };
    for (const { where } of resource.grants ?? []) {
      for (const [index, condition] of where.entries()) {
        size.conditions += 1;
        const parent = "canSee" in condition && graph.parentOf(resource, condition.canSee);
        if (!parent) continue;
        if (chain.includes(parent)) {
          const circle = [...chain.slice(chain.indexOf(parent)), parent].map(({ name }) => name);
          const message = `CAN SEE goes round in a circle: ${circle.join(", ")}.`;
          const remedy =
            "Compare a path, as in parent.owner_id = PRINCIPAL, or use HAS on a table of ancestors.";
          checker.report("GRANT", [where, index], message, remedy);
          continue;
        }
        const isTooFar = chain.length > MAX_CAN_SEE_LINKS;
        const inner =
          known.get(parent) ?? (isTooFar ? { ...none, links: Infinity } : expand(parent, chain));
        size.links = Math.max(size.links, inner.links + 1);
        size.conditions += inner.conditions;
      }
    }
    const isTooLarge = size.links > MAX_CAN_SEE_LINKS || size.conditions > MAX_EXPANDED_CONDITIONS;
    if (isTooLarge) {
      const message = `Grants hold at most ${MAX_EXPANDED_CONDITIONS} conditions, through ${MAX_CAN_SEE_LINKS} links of CAN SEE.`;
      checker.report("TOO_DEEP", [resource, "grants"], message, "Merge grants, or add a view.");
    }
    known.set(resource, isTooLarge ? none : size);
    return isTooLarge ? none : size;
  };
  for (const resource of graph.boundary.resources) if (!known.has(resource)) expand(resource, []);
}

/** One tool's use of a resource. With no column, it can still count the rows. */
type Reach = Pick<Exposure, "capability" | "boundary" | "resource"> & { column?: string };

/** A tool that reads a granted table through a resource with no grants would show every row to anyone. */
function checkWaysAround(checker: Checker): void {
  const { contract, graphs } = checker;
  const boundaries = byName(contract.boundaries);
  const starts = [
    ...contract.boundaries
      .filter(({ explorable }) => explorable)
      .flatMap((boundary) => boundary.resources.map((resource) => ({ boundary, resource }))),
    ...contract.capabilities.flatMap((capability) => {
      const { on } = capability;
      if (on.kind === "table") {
        const own = graphs.find(({ boundary }) => boundary.resources === on.resources);
        return own
          ? on.resources.map((resource) => ({ capability, boundary: own.boundary, resource }))
          : [];
      }
      const boundary = boundaries.get(on.boundary);
      const resource = boundary?.resources.find(({ name }) => name === on.resource);
      return boundary && resource ? [{ capability, boundary, resource }] : [];
    }),
  ];
  const ungranted = new Set(
    graphs.flatMap(({ boundary: { resources } }) =>
      resources.some((r) => r.grants) ? [] : resources,
    ),
  );
  const reaches: Reach[] = [...starts, ...exposuresOf(contract)];
  const byResource = groupBy(
    reaches.filter(({ resource }) => ungranted.has(resource)),
    (r) => r.resource,
  );
  for (const [resource, all] of byResource) {
    const tools = [...groupBy(all, ({ capability }) => capability).values()];
    const [{ boundary } = {}] = all;
    const granted = checker
      .resourcesOn(boundary?.source ?? "", resource.table)
      .find((other) => tools.some((uses) => walksAround(uses, other)));
    if (granted && all[0]) reportWayAround(checker, all[0], granted);
  }
}

/** It does not if each role that may call the tool is granted those columns of every row. */
function walksAround(uses: Reach[], { graph, resource: { grants } }: ResourceNode): boolean {
  const [tool] = uses;
  if (!grants || !tool || needsFurtherScope(tool, graph.boundary)) return false;
  const whole = grants.filter(
    ({ fields, where }) =>
      where.length === 0 &&
      uses.every(({ column }) => column === undefined || (fields?.includes(column) ?? true)),
  );
  if (whole.some(({ roles }) => !roles)) return false;
  const trusted = new Set(whole.flatMap(({ roles = [] }) => roles));
  return ![tool.boundary.requireRoles, tool.capability?.requireRoles].some((required) =>
    required?.every((role) => trusted.has(role)),
  );
}

function reportWayAround(checker: Checker, reach: Reach, granted: ResourceNode): void {
  const { capability, boundary, resource } = reach;
  const owner = `${granted.graph.boundary.name}.${granted.resource.name}`;
  const isRaw = capability?.on.kind === "table";
  const tool = isRaw ? capability.name : `${boundary.name}.${resource.name}`;
  checker.report(
    "GRANT",
    isRaw ? [capability, "on"] : [resource],
    `${tool} reaches ${tableInWords(resource.table)} without the grants of ${owner}.`,
    `${isRaw ? `Use ON RESOURCE ${owner}` : "Give it grants of its own"}, or put it behind a REQUIRE ROLE whose roles are granted every row there, or a REQUIRE SCOPE.`,
  );
}
