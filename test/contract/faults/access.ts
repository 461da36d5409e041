import type { Fault } from "./fault.ts";

/* These edit access.ambit.sql. */

const SEATS = "  GRANT ALL TO admin\n";
const LAST = "CREATE CAPABILITY work.reset";
const before = (block: string) => [LAST, `${block}\nEND\n${LAST}`];

export const RAW_LOOKUP = `CREATE CAPABILITY work.peek
  USING CONTEXT app
  ON projects
  TENANT KEY org
  LOOKUP id BY id
  ALLOW READ budget`;

const RAW_COUNT = `CREATE CAPABILITY work.count
  USING CONTEXT app
  ON public.projects
  TENANT KEY org
  AGGREGATE READ COUNT ROWS
  MIN GROUP SIZE 2`;

export const SECOND_BOUNDARY = `CREATE BOUNDARY reports
  USING CONTEXT app
END
CREATE RESOURCE budgets IN reports
  ON projects
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ budget`;

/** A boundary on a source of its own, so every other block has to name its source. */
const perTenant = (boundary: string, resource: string, after = "") => [
  ...["  NOT EXPLORABLE", "  NOT EXPLORABLE\n  SOURCE main"],
  ...["  REQUIRE ROLE admin, m", "  SOURCE main\n  REQUIRE ROLE admin, m"],
  ...before(`CREATE BOUNDARY own\n  USING CONTEXT app\n  SOURCE shards\n  ${boundary}\nEND
CREATE RESOURCE notes IN own\n  PRIMARY KEY id\n  ${resource}${after && `\nEND\n${after}`}`),
];

// biome-ignore format: one fault to a line
export const ACCESS_FAULTS: Fault[] = [
  ["a resource that lacks a grant beside others", "MISSING_CLAUSE", "RESOURCE seats", SEATS, ""],
  ["a grant that cannot be read, and no more", "SYNTAX", "GRANT ALL admin", SEATS, "  GRANT ALL admin\n"],
  ["ANYONE among roles", "SYNTAX", "ANYONE", SEATS, "  GRANT ALL TO admin, ANYONE\n"],
  ["OR in a grant", "UNSUPPORTED", " OR ", "regions AND", "regions OR"],
  ["a binding without its keyword", "SYNTAX", "region = regions", "region IN BINDING regions", "region = regions"],
  ["HAS inside HAS", "UNSUPPORTED", "(CAN SEE", "(active IS NOT TRUE)", "(CAN SEE project)"],
  ["a granted field that is not readable", "NOT_READABLE", "id, region", "id, name, spend", "id, region"],
  ["an unknown binding in a grant", "UNKNOWN_NAME", "BINDING areas", "BINDING regions", "BINDING areas"],
  ["an unknown link in a grant's path", "UNKNOWN_NAME", "projct.", "project.owner_id", "projct.owner_id"],
  ["an unknown link inside HAS", "UNKNOWN_NAME", "user.id", "(user_id =", "(user.id ="],
  ["a grant that tests a formula", "GRANT", "doubled >", "stage IN (1, 2)", "doubled > 1"],
  ["HAS with an unknown REVERSE", "UNKNOWN_NAME", "HAS seat ", "HAS seats", "HAS seat"],
  ["HAS along a relationship", "GRANT", "HAS project ", "HAS project.seats", "HAS project"],
  ["CAN SEE with an unknown relationship", "UNKNOWN_NAME", "SEE projects", "SEE project", "SEE projects"],
  ["CAN SEE along a path", "GRANT", "SEE project.org", "SEE project", "SEE project.org"],
  ["CAN SEE in a circle", "GRANT", "CAN SEE project", "  METRIC", "  RELATIONSHIP next ON task_id REFERENCES tasks\n  GRANT id TO member WHERE CAN SEE next\n  METRIC"],
  ["CAN SEE of the resource itself", "GRANT", "CAN SEE up", SEATS, "  RELATIONSHIP up ON up_id REFERENCES seats\n  GRANT ALL TO ANYONE WHERE CAN SEE up\n"],
  ["CAN SEE that copies too many conditions", "TOO_DEEP", "CAN SEE project", "CAN SEE project", Array(130).fill("CAN SEE project").join(" AND ")],
  ["a lookup on a granted table itself", "GRANT", "ON projects", ...before(RAW_LOOKUP)],
  ["a count of a granted table itself", "GRANT", "ON public.projects", ...before(RAW_COUNT)],
  ["a way round for a role that is granted less", "GRANT", "ON projects", ...before(`${RAW_LOOKUP}\n  REQUIRE ROLE admin, support`)],
  ["a second boundary on a granted table", "GRANT", "RESOURCE budgets", ...before(SECOND_BOUNDARY)],
  ["two MEMBERS blocks", "DUPLICATE_NAME", "CREATE MEMBERS", ...before("CREATE MEMBERS\n  ROLES admin")],
  ["members with no roles", "MISSING_CLAUSE", "CREATE MEMBERS", "  ROLES admin, member, support, 'Finance lead'\n", ""],
  ["members with no role key", "MISSING_CLAUSE", "CREATE MEMBERS", "  PRINCIPAL KEY user_id\n", ""],
  ["members on an unknown resource", "UNKNOWN_NAME", "RESOURCE members", "ON RESOURCE memberships", "ON RESOURCE members", "  FIELD role", "-- "],
  ["members whose rows are no tenant's", "SCOPE", "ON RESOURCE memberships", "  TENANT KEY org", "  SHARED REFERENCE"],
  ["a member's principal behind a link", "INVALID_VALUE", "KEY user.id", "KEY user_id", "KEY user.id"],
  ["an unknown link to a member's email", "UNKNOWN_NAME", "usr.email", "user.email", "usr.email"],
  ["a member's column with no table", "MISPLACED_CLAUSE", "TENANT NAME", ...["  ON RESOURCE memberships\n  PRINCIPAL KEY user_id\n  ROLE KEY role\n", ""], ...["  EMAIL user.email\n  NAME user.name\n", "", "  FIELD role", "-- "]],
  ["an administrator outside ROLES", "UNKNOWN_NAME", "ADMINISTRATORS", "ADMINISTRATORS admin", "ADMINISTRATORS owner"],
  ["two roles in one string", "INVALID_NAME", "'admin, member'", SEATS, "  GRANT ALL TO 'admin, member'\n"],
  ["a role in another case", "UNLISTED_ROLE", "TO Admin", SEATS, "  GRANT ALL TO Admin\n"],
  ["a role with two letters swapped", "UNLISTED_ROLE", "amdin", "ROLE admin\n  LOOKUP", "ROLE amdin\n  LOOKUP"],
  ["an approver's role in the plural", "UNLISTED_ROLE", "admins", "APPROVAL ROLE admin", "APPROVAL ROLE admins"],
  ["two template schemas", "PER_TENANT", "public.tags", ...perTenant("SCHEMA PER TENANT", "ON model.notes", "CREATE RESOURCE tags IN own\n  PRIMARY KEY id\n  ON public.tags")],
  ["a tenant key in a database of each tenant's", "SCOPE", "TENANT KEY t", ...perTenant("DATABASE PER TENANT", "ON notes\n  TENANT KEY t")],
  ["no scope under a credential of each tenant's", "MISSING_CLAUSE", "RESOURCE notes", ...perTenant("CREDENTIAL PER TENANT", "ON notes")],
  ["both a schema and a database for each tenant", "MISPLACED_CLAUSE", "DATABASE PER", ...perTenant("SCHEMA PER TENANT\n  DATABASE PER TENANT", "ON notes")],
  ["a single organization with a schema for each tenant", "PER_TENANT", "SINGLE", ...perTenant("SCHEMA PER TENANT\n  SINGLE ORGANIZATION 'a' ACKNOWLEDGED", "ON notes")],
  ["two kinds of place on one source", "PER_TENANT", "DATABASE PER", ...perTenant("SCHEMA PER TENANT", "ON notes", "CREATE BOUNDARY all\n  USING CONTEXT app\n  SOURCE shards\n  DATABASE PER TENANT")],
  ["a capability that reads the template", "PER_TENANT", "work.peek", ...perTenant("SCHEMA PER TENANT", "ON projects", `${RAW_LOOKUP}\n  SOURCE shards`)],
];
