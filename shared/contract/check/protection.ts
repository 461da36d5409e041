import type { Protection } from "../schema.ts";
import type { At, Checker } from "./checker.ts";
import { checkPath } from "./fields.ts";
import type { ResourceNode } from "./graph.ts";

export const MAX_GROUP_SIZE = 32;

export function checkProtection(checker: Checker, node: ResourceNode): void {
  const { resource } = node;
  const { protection } = resource;
  if (!protection) return;
  const { minGroupSize, groups, measures } = protection;
  checker.within(minGroupSize, [2, MAX_GROUP_SIZE], "A protected group's size", [protection]);
  if (resource.read.length > 0) {
    const message = `${resource.name} is protected, so it cannot be read row by row.`;
    const remedy = "Move its columns from ALLOW READ to ALLOW GROUP or ALLOW MEASURE.";
    checker.report("PROTECTION", [resource, "read"], message, remedy);
  }
  for (const paths of [groups, measures]) {
    checker.unique(paths, "field");
    for (const [index, path] of paths.entries()) checkGrant(checker, node, path, [paths, index]);
  }
  checkNotVoid(checker, node, protection);
}

function checkGrant(checker: Checker, node: ResourceNode, path: string, at: At): void {
  const { resource, name } = checkPath(checker, node, path, at);
  if (!resource.withheld.includes(name)) return;
  const message = `${path} is withheld, and a protected resource cannot use a withheld field.`;
  checker.report("PROTECTION", at, message, "Remove it from this list.");
}

function checkNotVoid(
  checker: Checker,
  { graph, resource }: ResourceNode,
  protection: Protection,
): void {
  const { source, context } = graph.boundary;
  const guarded = new Set([...protection.measures, ...protection.groups]);
  for (const other of checker.resourcesOn(source, resource.table)) {
    const { boundary } = other.graph;
    if (other.resource.protection || boundary.context !== context) continue;
    // A capability's private resource has the capability's name, and may serve aggregates only.
    const owner = checker.capabilities.get(boundary.name);
    if (owner?.body.kind === "plan" && (owner.body.minGroupSize ?? 1) > 1) continue;
    const exposed = other.resource.read.filter((column) => guarded.has(column));
    if (exposed.length === 0) continue;
    const reader = owner?.name ?? `${boundary.name}.${other.resource.name}`;
    const message = `${reader} shows ${exposed.join(", ")} row by row, which voids this protection.`;
    const remedy = `Remove those columns from ${reader}, or remove MIN GROUP SIZE.`;
    checker.report("VOID_PROTECTION", [protection], message, remedy);
    return;
  }
}
