import { afterAll, describe, expect, test } from "vitest";
import { attempt } from "../../shared/base/errors.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../shared/contract/model.ts";
import {
  membersTable,
  readMember,
  searchHolders,
  searchTenants,
} from "../../shared/members/table.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { createDatabase } from "../support/databases.ts";

const UUID = "0a1b2c3d-0000-4000-8000-00000000000f";

const setup = (isMysql: boolean) => `
  create table orgs (id varchar(9) primary key, name varchar(20));
  create table users (id int primary key, email varchar(40), name varchar(20));
  create table titles (id int primary key, org varchar(9), name varchar(9));
  create table members (id int primary key, org varchar(9), user_id int, login varchar(9),
    role varchar(9), level int, title_id int, active boolean);
  create table teams (id int primary key, org varchar(9));
  create table seats (id int primary key, team_id int, login varchar(9), role varchar(9));
  create table guests (id int primary key, org ${isMysql ? "binary(16)" : "uuid"}, login varchar(9), role varchar(9));
  insert into orgs values ('a', 'Acme'), ('b', 'Bolt');
  insert into users values (1, 'ada@example.com', 'Ada'), (2, 'mo@example.com', 'Mo');
  insert into titles values (1, 'a', 'member'), (2, 'b', 'admin');
  insert into members values
    (1, 'a', 1, 'ada', 'member', 0, 1, true), (2, 'a', 1, 'ada', 'admin', 1, 2, true),
    (3, 'a', 1, 'ada', 'member', 0, null, true), (4, 'b', 1, 'ada', 'member', 7, 2, true),
    (5, 'a', 2, 'mo', 'admin', 1, 1, false), (6, 'a', 2, 'mo', 'finance', 7, null, true),
    (7, 'A', 2, 'mo', 'admin', 1, null, true), (8, 'a', null, 'MO', 'admin', 1, null, true),
    (9, 'a', null, 'mo ', 'admin', 1, null, true), (10, 'a', 2, 'mo', 'Admin', null, null, true);
  insert into teams values (1, 'a'), (2, 'b');
  insert into seats values (1, 1, 'ada', 'member'), (2, 2, 'ada', 'admin'), (3, 9, 'ada', 'admin');
  insert into guests values (1, ${isMysql ? `uuid_to_bin('${UUID}')` : `'${UUID}'`}, 'ada', 'admin')`;

const resource = (name: string, ...lines: string[]) =>
  `CREATE RESOURCE ${name} IN app\nON ${name}\nPRIMARY KEY id\nALLOW READ id\nGRANT ALL TO admin\n${lines.join("\n")}\nEND\n`;

const contract = (members: string) => `
  CREATE AGENT CONTEXT app
    BIND tenant_id FROM HTTP_CLAIM tenant_id REQUIRED
    TENANT BINDING tenant_id
  END
  CREATE BOUNDARY app
    USING CONTEXT app
    SOURCE main
    LIMITS ROWS 1
  END
  CREATE MEMBERS
    ${members.replaceAll(" / ", "\n")}
    ROLES admin, member
  END
  ${resource("orgs", "TENANT KEY id")}
  ${resource("users", "SCOPED BY REFERENCE")}
  ${resource("titles", "TENANT KEY org")}
  ${resource("teams", "TENANT KEY org")}
  ${resource("guests", "TENANT KEY org")}
  ${resource("seats", "RELATIONSHIP team ON team_id REFERENCES teams", "TENANT THROUGH team")}
  ${resource(
    "members",
    "TENANT KEY org",
    "ALWAYS WHERE active = TRUE",
    members.includes("level") ? "FIELD level VALUES (0 AS 'member', 1 AS 'admin')" : "",
    "RELATIONSHIP organization ON org REFERENCES orgs",
    "RELATIONSHIP user ON user_id REFERENCES users",
    "RELATIONSHIP title ON title_id REFERENCES titles",
  )}`;

describe.each(["postgres", "mysql"] as const)("the members table on %s", async (engine) => {
  const database = await createDatabase(engine, setup(engine === "mysql"));
  afterAll(database.close);
  const connection = { open: () => database.read, drift: [], variables: {} };

  async function tableOf(members: string) {
    const compiled = contractOf(contract(members));
    const table = membersTable(buildModel(compiled, await makeLock(compiled, () => database.read)));
    const read = (tenant: string, principal: string, withNames = false) =>
      readMember(table, { tenant, principal }, connection, { withNames });
    return {
      read,
      holders: (tenant: string, role: string) => searchHolders(table, tenant, [role], connection),
      roles: async (tenant: string, principal: string) => (await read(tenant, principal)).roles,
      tenants: async (principal: string) =>
        (await searchTenants(table, principal, connection)).sort(),
    };
  }

  test("finds a role's holders in one tenant, on any page of the table", async () => {
    const byId = await tableOf("ON RESOURCE members / PRINCIPAL KEY user_id / ROLE KEY role");
    expect(await byId.holders("a", "admin")).toEqual(["1"]);
    expect(await byId.holders("b", "admin")).toEqual([]);

    const rows = Array.from({ length: 2100 }, (_, n) => {
      const role = n % 1000 === 50 ? "admin" : "member";
      return `(${100 + n}, 3, 'u${n}', '${role}')`;
    });
    await database.sql("insert into teams values (3, 'large')");
    await database.sql(`insert into seats values ${rows.join()}`);
    const { holders } = await tableOf("ON RESOURCE seats / PRINCIPAL KEY login / ROLE KEY role");
    expect(await holders("large", "admin")).toEqual(["u50", "u1050", "u2050"]);
  });

  test("gives each listed role once, and matches tenant, principal and role exactly", async () => {
    const { roles } = await tableOf("ON RESOURCE members / PRINCIPAL KEY login / ROLE KEY role");
    expect(await roles("a", "ada")).toEqual(["admin", "member"]);
    expect(await roles("b", "ada")).toEqual(["member"]);
    expect(await roles("a", "mo")).toEqual([]);
    expect(await roles("a", "ADA")).toEqual([]);
    expect(await roles("B", "ada")).toEqual([]);
  });

  test("a role may be a label, or lie at the end of a path within the tenant", async () => {
    const byLabel = await tableOf("ON RESOURCE members / PRINCIPAL KEY login / ROLE KEY level");
    expect(await byLabel.roles("a", "ada")).toEqual(["admin", "member"]);
    expect(await byLabel.roles("b", "ada")).toEqual([]);
    const byPath = await tableOf("ON RESOURCE members / PRINCIPAL KEY login / ROLE KEY title.name");
    expect(await byPath.roles("a", "ada")).toEqual(["member"]);
    expect(await byPath.roles("b", "ada")).toEqual(["admin"]);
  });

  test("gives names from columns that no agent can read, and no row to an id of another spelling", async () => {
    const { read, roles, tenants } = await tableOf(
      "ON RESOURCE members / PRINCIPAL KEY user_id / ROLE KEY role / EMAIL user.email / NAME user.name / TENANT NAME organization.name",
    );
    expect(await read("b", "1", true)).toMatchObject({
      email: "ada@example.com",
      name: "Ada",
      tenantName: "Bolt",
    });
    for (const principal of ["01", "1abc", "ada@example.com"]) {
      expect([await roles("a", principal), await tenants(principal)]).toEqual([[], []]);
    }
    expect(await tenants("1")).toEqual(["a", "b"]);
    expect(await tenants("2")).toEqual(["A", "a"]);
  });

  test("a person's tenants are found through an owner, and by a UUID", async () => {
    const seats = await tableOf("ON RESOURCE seats / PRINCIPAL KEY login / ROLE KEY role");
    expect(await seats.tenants("ada")).toEqual(["a", "b"]);
    expect(await seats.roles("a", "ada")).toEqual(["member"]);
    const guests = await tableOf("ON RESOURCE guests / PRINCIPAL KEY login / ROLE KEY role");
    expect(await guests.tenants("ada")).toEqual([UUID]);
    expect(await guests.roles(UUID, "ada")).toEqual(["admin"]);
  });

  test("a table that cannot be read is a refusal that does not name it", async () => {
    const { roles } = await tableOf("ON RESOURCE guests / PRINCIPAL KEY login / ROLE KEY role");
    await database.sql("alter table guests rename to visitors");
    const outcome = await attempt(() => roles(UUID, "ada"));
    await database.sql("alter table visitors rename to guests");
    expect(outcome).toMatchObject({ ok: false, message: expect.stringContaining("Your roles") });
    expect(JSON.stringify(outcome)).not.toContain("guests");
  });
});
