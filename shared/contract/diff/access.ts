import { isDeepStrictEqual } from "node:util";
import { grantInWords } from "../prose.ts";
import type { Grant, Members } from "../schema.ts";
import { fixed, grants, members, narrows, prose, type Rule, widens } from "./rules.ts";

/** Any one of the roles is enough, so each further one widens. */
export const requiredRolesRule: Rule<string[] | undefined> = (before = [], after = []) => {
  if (after.length === 0) return [widens(`No longer requires the role ${before.join(" or ")}.`)];
  if (before.length === 0) return [narrows(`Now requires the role ${after.join(" or ")}.`)];
  return grants((role: string) => `callers with the role ${role}`)(before, after);
};

/** Compares role by role, so that splitting or merging `GRANT` lines is no change. */
export const grantsRule: Rule<Grant[] | undefined> = (before, after) => {
  const [old, current] = [byRole(before), byRole(after)];
  const beyond = (some: Grant[], others: Grant[]): string[] =>
    some.filter((grant) => !others.some((other) => includes(other, grant))).map(grantInWords);
  return [
    ...beyond(current, old).map((grant) => widens(`Now grants ${grant}.`)),
    ...beyond(old, current).map((grant) => narrows(`No longer grants ${grant}.`)),
  ];
};

/** A resource with no `GRANT` shows everything to anyone. */
function byRole(all: Grant[] = [{ where: [] }]): Grant[] {
  return all.flatMap((grant) => grant.roles?.map((role) => ({ ...grant, roles: [role] })) ?? grant);
}

function includes(wide: Grant, narrow: Grant): boolean {
  const holds = (key: "roles" | "fields"): boolean =>
    !wide[key] || Boolean(narrow[key]?.every((name) => wide[key]?.includes(name)));
  return (
    holds("roles") &&
    holds("fields") &&
    wide.where.every((one) => narrow.where.some((other) => isDeepStrictEqual(one, other)))
  );
}

export const membersRule = members<Members>({
  resource: fixed("The table of members", ({ boundary, resource }) => `${boundary}.${resource}`),
  principalKey: fixed("A member's principal"),
  roleKey: fixed("A member's role"),
  roles: grants((role) => `customers to hold the role ${role}`),
  administrators: grants((role) => `the role ${role} to administer its tenant`),
  // Notices of proposals go there.
  email: fixed("A member's email"),
  name: prose("The field with a member's name"),
  tenantName: prose("The field with a tenant's name"),
});
