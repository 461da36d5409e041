import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { compileContract } from "../../shared/contract/compiler/compile.ts";
import { createReader } from "../plan/support/reader.ts";
import { createDatabase } from "../support/databases.ts";

const page = readFileSync(new URL("../../docs/access.md", import.meta.url), "utf8");
const contract = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) => text).join("\n");
const view = page.match(/create view .*?;/s)?.[0];

const table = (name: string, columns: string, rows: string) =>
  `create table ${name} (id int primary key, org_id varchar(9), ${columns});
   insert into ${name} values ${rows};`;

const SCHEMA = [
  "create table users (id int primary key, email varchar(40), name varchar(40));",
  table("memberships", "user_id int, role varchar(9), left_at date", "(1,'acme',1,'admin',null)"),
  table(
    "notes",
    "title varchar(9), author_id int, shared boolean",
    "(1,'acme','a',2,false), (2,'acme','b',3,false), (3,'acme','c',3,true), (4,'other','d',2,true)",
  ),
  table("projects", "name varchar(9)", "(1,'acme','one'), (2,'acme','two')"),
  table(
    "seats",
    "project_id int, user_id int, active boolean",
    "(1,'acme',1,2,true), (2,'acme',1,2,true), (3,'acme',2,2,false)",
  ),
  table("tasks", "project_id int, hours int", "(1,'acme',1,5), (2,'acme',2,7)"),
  table(
    "invoices",
    "status varchar(9), amount int, region varchar(9), owner_id int",
    "(1,'acme','open',10,'eu',9), (2,'acme','open',20,'us',2), (3,'acme','paid',40,'us',9)",
  ),
  table(
    "employees",
    "name varchar(9), user_id int, manager_id int",
    "(1,'acme','top',1,null), (2,'acme','mid',2,1), (3,'acme','low',3,2), (4,'acme','lowest',4,3)",
  ),
  table(
    "expenses",
    "employee_id int, amount int",
    "(1,'acme',1,1), (2,'acme',2,2), (3,'acme',3,4), (4,'acme',4,8)",
  ),
  view,
].join("\n");

test("the how-tos together are one contract without warnings", () => {
  expect(compileContract(contract, { strict: true }).diagnostics).toEqual([]);
});

describe.each(["postgres", "mysql"] as const)("on %s", async (kind) => {
  const database = await createDatabase(kind, SCHEMA);
  afterAll(database.close);
  const reader = await createReader(database, contract, { principal: "2" });
  const support = { roles: ["support"], claims: { regions: ["eu"] } };

  test.each([
    ["notes", ["id"], { roles: ["member"] }, [1, 3]],
    ["notes", ["id"], { roles: ["admin"] }, [1, 2, 3]],
    ["projects", ["id"], { roles: ["member"] }, [1]],
    ["tasks", ["id"], { roles: ["member"] }, [1]],
    ["tasks", ["id"], { roles: ["admin"] }, [1, 2]],
    ["invoices", ["id"], support, [1, 2]],
    ["invoices", ["id", "amount"], support, [2]],
    ["invoices", ["id", "amount"], { roles: ["finance"] }, [1, 2, 3]],
    ["expenses", ["id"], { roles: ["member"] }, [2, 3, 4]],
  ])("%s: %j as %j", async (from, select, asking, ids) => {
    const rows = await reader.rows({ from, select }, asking);
    expect(rows.map(([id]) => id)).toEqual(ids);
  });
});
