import { afterAll, expect, test } from "vitest";
import { printDraft } from "../../cli/init/print-draft.ts";
import { draftTables } from "../../cli/init/tables.ts";
import { placeTables } from "../../cli/init/tenancy.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { createDatabase } from "../support/databases.ts";

const OF_ORG = "id int primary key, org_id int not null references orgs";
const database = await createDatabase(
  "pglite",
  `create type rank as enum ('owner', 'Billing admin', 'guest');
  create table orgs (id int primary key, name text);
  create table users (${OF_ORG}, email text, name text, is_admin boolean);
  create table projects (${OF_ORG});
  create table roles (${OF_ORG}, name text);
  create table memberships (${OF_ORG}, invited_by_id int references users,
    user_id int references users, role rank, status text);
  create table org_users (${OF_ORG}, user_id int references users, role int);
  create table user_roles (${OF_ORG}, user_id int references users, role_id int references roles);
  create table users_orgs (${OF_ORG}, user_id int references users);
  create table staff (${OF_ORG}, role text, manager_id int references staff);
  create table project_members (${OF_ORG}, project_id int references projects, user_id int, role text);
  create table messages (${OF_ORG}, user_id int, role text);
  create table invitations (${OF_ORG}, user_id int, role text);`,
);
afterAll(database.close);
const catalog = await readCatalog(database.read);

function draftOf(names: string, rows = true) {
  const chosen = catalog.tables.filter(({ name }) => `orgs ${names}`.split(" ").includes(name));
  const tables = draftTables({ ...catalog, tables: chosen }, rows);
  const tenancy = { column: "org_id" };
  return printDraft({ tenancy, placements: placeTables(tables, tenancy), defaultSchema: "public" });
}

/** Does what the comments say, and activates the result. */
async function membersOf(draft: string) {
  expect(contractOf(draft).members).toBeUndefined();
  const [, table, clause] = draft.match(/First add to (\w+): (DERIVE.*)/) ?? [];
  const text = draft
    .replace(/^-- CREATE MEMBERS.*?^-- END$/ms, (block) => block.replace(/^-- /gm, ""))
    .replace(`RESOURCE ${table} IN app`, `$&\n${clause}`);
  const contract = contractOf(text);
  await makeLock(contract, () => database.read);
  return contract.members;
}

test("a join table is drafted with its enum's roles, and its paths to names", async () => {
  const draft = draftOf("users memberships");
  expect(draft).toContain("If status marks people who are invited or suspended");
  expect(await membersOf(draft)).toEqual({
    resource: { boundary: "app", resource: "memberships" },
    principalKey: "user_id",
    roleKey: "role",
    roles: ["owner", "Billing admin", "guest"],
    administrators: ["owner"],
    email: "user.email",
    name: "user.name",
    tenantName: "org.name",
  });
});

test("a path into a protected resource stays a comment", async () => {
  const members = await membersOf(draftOf("users memberships", false));
  expect([members?.roleKey, members?.email]).toEqual(["role", undefined]);
});

test.each([
  ["users", { principalKey: "id", roles: ["admin", "member"], email: "email" }],
  ["staff", { principalKey: "id", roleKey: "role" }],
  ["users roles user_roles", { principalKey: "user_id", roleKey: "role.name" }],
  ["users_orgs", { principalKey: "user_id", roles: ["member"] }],
])("members are found in %s", async (names, expected) => {
  expect(await membersOf(draftOf(names))).toMatchObject(expected);
});

test("a role's number gets no name by a guess", () => {
  expect(draftOf("users org_users")).toMatch(/First add to org_users: FIELD role VALUES \(n AS/);
});

test("a project's members, a chat's messages and invitations are not a tenant's members", () => {
  expect(draftOf("projects project_members messages invitations")).not.toContain("MEMBERS");
});
