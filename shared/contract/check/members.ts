import { quote } from "../../base/words.ts";
import type { Members } from "../schema.ts";
import type { At, Checker } from "./checker.ts";
import { checkLinks } from "./fields.ts";

const PATH_CLAUSES = {
  principalKey: "PRINCIPAL KEY",
  roleKey: "ROLE KEY",
  email: "EMAIL",
  name: "NAME",
  tenantName: "TENANT NAME",
} as const;

const PATH_KEYS = Object.keys(PATH_CLAUSES) as (keyof typeof PATH_CLAUSES)[];

/** The `MEMBERS` block, and every list of roles in the contract. */
export function checkMembers(checker: Checker): void {
  const { members, boundaries, capabilities, workflows } = checker.contract;
  if (members) checkBlock(checker, members);
  const grants = boundaries.flatMap(({ resources }) => resources.flatMap((r) => r.grants ?? []));
  const lists = [
    ...[...boundaries, ...capabilities].map(({ requireRoles }) => requireRoles),
    ...grants.map(({ roles }) => roles),
  ];
  for (const roles of lists) if (roles) checkRoles(checker, roles);
  for (const { body } of capabilities) {
    if (body.kind !== "proposal") continue;
    checkSpelling(checker, body.approval.role, [body.approval, "role"]);
    checkSpelling(checker, body.approval.applyRole, [body.approval, "applyRole"]);
  }
  for (const each of workflows) checkSpelling(checker, each.approvalRole, [each, "approvalRole"]);
}

function checkBlock(checker: Checker, members: Members): void {
  const { roles, administrators } = members;
  checkRoles(checker, roles);
  checker.unique(administrators, "role");
  for (const [index, role] of administrators.entries()) {
    if (roles.includes(role) || roles.length === 0) continue;
    const remedy = `${checker.suggest(new Set(roles), role, "")} Or list it in ROLES.`.trim();
    checker.report(
      "UNKNOWN_NAME",
      [administrators, index],
      `${quote(role)} is not in ROLES.`,
      remedy,
    );
  }
  if (members.resource) {
    checkTable(checker, members, members.resource);
    return;
  }
  for (const key of PATH_KEYS.filter((each) => members[each] !== undefined)) {
    const message = `${PATH_CLAUSES[key]} has a meaning only with ON RESOURCE.`;
    checker.report(
      "MISPLACED_CLAUSE",
      [members, key],
      message,
      "Remove this line, or add ON RESOURCE.",
    );
  }
}

function checkTable(
  checker: Checker,
  members: Members,
  name: NonNullable<Members["resource"]>,
): void {
  for (const key of ["principalKey", "roleKey"] as const) {
    if (members[key] !== undefined) continue;
    const message = `The MEMBERS block has no ${PATH_CLAUSES[key]}.`;
    checker.report("MISSING_CLAUSE", [members], message, `Add: ${PATH_CLAUSES[key]} column`);
  }
  const node = checker.findResource(name, [members, "resource"]);
  if (!node) return;
  const { tenant } = node.resource;
  if (tenant.mode === "shared" || tenant.mode === "by_reference") {
    const message = `${name.resource} does not say which tenant a member belongs to.`;
    checker.report(
      "SCOPE",
      [members, "resource"],
      message,
      "Give it a TENANT KEY or TENANT THROUGH.",
    );
  }
  for (const key of PATH_KEYS) {
    const path = members[key];
    const end = path === undefined ? undefined : checkLinks(checker, node, path, [members, key]);
    const isOwnColumn =
      end?.through.length === 0 && !end.resource.derived.some((f) => f.name === path);
    if (key !== "principalKey" || !end || isOwnColumn) continue;
    const message = `PRINCIPAL KEY is one of the stored columns of ${name.resource}.`;
    checker.report(
      "INVALID_VALUE",
      [members, key],
      message,
      "Name the column that holds the user's id, or use a view.",
    );
  }
}

function checkRoles(checker: Checker, roles: string[]): void {
  checker.unique(roles, "role");
  for (const [index, role] of roles.entries()) {
    if (role === role.trim() && !role.includes(",")) {
      checkSpelling(checker, role, [roles, index]);
    } else {
      const message = `${quote(role)} has a comma, or a space at one end.`;
      checker.report("INVALID_NAME", [roles, index], message, "Quote each role on its own.");
    }
  }
}

/** A role outside `ROLES` is the vendor's own, unless it is a slip for one that is listed. */
function checkSpelling(checker: Checker, role: string | undefined, at: At): void {
  const listed = checker.contract.members?.roles ?? [];
  if (role === undefined || listed.includes(role)) return;
  const meant = listed.find((each) => isSlipFor(role, each));
  if (meant === undefined) return;
  const message = `${quote(role)} is not in ROLES, so no customer can hold it.`;
  const remedy = `Write ${meant}, if you meant that. Roles are compared exactly, letter case included.`;
  checker.report("UNLISTED_ROLE", at, message, remedy);
}

/** Alike but for case, punctuation, and one letter that is added, dropped, changed or swapped. */
function isSlipFor(written: string, role: string): boolean {
  const [a = "", b = ""] = [written, role].map((each) =>
    each.toLowerCase().replace(/[\s_.:-]/g, ""),
  );
  let start = 0;
  while (start < a.length && a[start] === b[start]) start += 1;
  let end = 0;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end += 1;
  const [ours = "", theirs = ""] = [a, b].map((each) => each.slice(start, each.length - end));
  if (ours + theirs === "") return true;
  // tier_1 and tier_2 are two roles, and so are hr and pr.
  if (/\d/.test(ours + theirs) || b.length < 4) return false;
  return (
    Math.max(ours.length, theirs.length) === 1 ||
    (ours.length === 2 && ours === [...theirs].reverse().join(""))
  );
}
