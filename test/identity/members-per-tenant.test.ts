import { afterAll, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { servicesOf } from "../../workers/approval/base/services.ts";
import { admitFromApplication } from "../../workers/approval/people/enrol.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";

const schema = (name: string, rows: string) => `create schema ${name};
  create table ${name}.users (id int primary key, role text);
  insert into ${name}.users values ${rows};`;

const stack = await startStack({
  setup: `create table users (id int primary key, role text);
    insert into users values (1, 'admin'), (2, 'admin'), (3, 'admin');
    ${schema("acme", "(1, 'admin'), (2, 'member')")} ${schema("bolt", "(1, 'member')")}
    ${schema("corp", "(1, 'admin'), (7, 'admin')")} ${schema("dune", "(1, 'admin')")}`,
  contract: `${CONTEXT}
    CREATE BOUNDARY app
      USING CONTEXT app
      SOURCE main
      SCHEMA PER TENANT
    END
    CREATE MEMBERS
      ON RESOURCE users
      PRINCIPAL KEY id
      ROLE KEY role
      ROLES admin, member
    END
    CREATE RESOURCE users IN app
      ON users
      PRIMARY KEY id
      ALLOW READ id
      GRANT ALL TO admin
      GRANT ALL TO member WHERE id = PRINCIPAL
    END`,
});
afterAll(stack.stop);
const admin = await stack.admin();
for (const tenant of ["acme", "bolt", "corp", "dune"])
  await admin.setTenant({ tenant, schema: tenant });
const USERS = { from: "users", select: ["id"] };

test("roles are read in the tenant's own schema, and never in the template", async () => {
  expect(await stack.agent("acme", "1").explore(USERS)).toMatchObject({ rows: [[1], [2]] });
  expect(await stack.agent("acme", "2").explore(USERS)).toMatchObject({ rows: [[2]] });
  expect((await stack.agent("bolt", "2").post("tools/list")).status).toBe(403);
  expect(await stack.agent("unknown", "3").explore(USERS)).toMatchObject({ code: "NOT_ALLOWED" });
});

test("user 1 of one tenant is not user 1 of the next, unless the application says so", async () => {
  const services = servicesOf(stack.variables().approval, "req_test");
  async function signIn(...named: string[]) {
    const tenants = Object.fromEntries(named.map((tenant) => [tenant, []]));
    const { account } = await admitFromApplication(services, { sub: "1", tenants });
    const { people } = await admin.listPeople({});
    return people.find(({ id }) => id === account.id);
  }
  const inAcme = { tenant: "acme", role: "admin" };
  const inBolt = { tenant: "bolt", role: "member" };
  const first = await signIn("acme");
  expect(first).toMatchObject({ sign_in: "application", member_roles: [inAcme] });
  expect(await signIn("bolt")).toMatchObject({ member_roles: [inBolt] });
  expect(await signIn("acme")).toEqual(first);
  expect(await attempt(() => signIn())).toMatchObject({ code: "NOT_ALLOWED" });
  expect(await signIn("acme", "bolt")).toMatchObject({ member_roles: [inAcme, inBolt] });

  const another = await signIn("corp");
  const grown = await signIn("dune", "corp");
  expect(grown.id).toBe(another.id);
  expect(grown.member_roles.map(({ tenant }) => tenant)).toEqual(["corp", "dune"]);
  await admin.disablePerson({ person: first.id });
  expect(await attempt(() => signIn("bolt", "acme"))).toMatchObject({ code: "NOT_ALLOWED" });
});

test("a key for one tenant's user gives nothing to a person who has that id in another", async () => {
  const roles = [{ tenant: "acme", role: "member" }];
  const { id } = await admin.addPerson({ email: "seven@acme.example", principal: "7", roles });
  const { secret } = await admin.createKey({ tenant: "corp", principal: "7" });
  expect(await stack.agentWith(secret).explore(USERS)).toMatchObject({ rows: [[1], [7]] });
  const { people } = await admin.listPeople({});
  expect(people.find((one) => one.id === id)).toMatchObject({ roles, member_roles: [] });
});
