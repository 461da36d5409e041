import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findTenantSchemas } from "../../cli/init/tenant-schemas.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { scanContract } from "../../workers/approval/contracts/scan-contract.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { CONTEXT } from "../support/context.ts";
import { createDatabase } from "../support/databases.ts";
import { startDev } from "../support/dev.ts";
import { provisionMysql } from "../support/engines.ts";
import { boundaryText, tablesSql } from "./world.ts";

test.each([
  [
    { public: "u", a: "x y z", b: "x y z", c: "x y z w" },
    { template: "a", tenants: ["a", "b", "c"] },
  ],
  [
    { public: "x y", acme: "x y", globex: "x y" },
    { template: "public", tenants: ["acme", "globex"] },
  ],
  [
    { a: "x", b: "x", z_template: "x" },
    { template: "z_template", tenants: ["a", "b"] },
  ],
  [{ public: "x y", audit: "x y", reports: "x y" }, undefined],
  [{ app: "x y", app_test: "x y", app_development: "x y" }, undefined],
  [{ sales: "x y z", hr: "x v w" }, undefined],
])("of the schemas %j, init takes %j for tenants'", (schemas, found) => {
  const bySchema = new Map(
    Object.entries(schemas).map(([name, tables]) => [name, tables.split(" ")]),
  );
  expect(findTenantSchemas({ engine: "postgres", bySchema, defaultSchema: "public" })).toEqual(
    found,
  );
});

describe.each(["postgres", "mysql"] as const)("on %s", (engine) => {
  test("init drafts SCHEMA PER TENANT for schemas of one shape, with the commands to register them", async () => {
    const db = await createDatabase(engine, "create table signups (id int primary key)");
    const schemas = ["acme", "globex", "initech"].map(
      (name) => `tenant_${name}${db.roles.reader.slice(5, 11)}`,
    );
    onTestFinished(async () => {
      for (const schema of engine === "mysql" ? schemas : []) await db.sql(`drop schema ${schema}`);
      await db.close();
    });
    for (const schema of schemas) {
      const grant = engine === "mysql" ? `grant select on ${schema}.* to ${db.roles.reader}` : "";
      await db.sql(`create schema ${schema}; ${tablesSql(engine, schema, "x")} ${grant}`);
    }
    const cwd = scratchFolder();
    const init = (...words: string[]) =>
      runCli(["init", "--yes", "--rows", ...words], {
        cwd,
        env: { DATABASE_URL: String(db.targets.read) },
      });
    if (engine === "postgres") {
      expect(await init("--single-organization", "acme")).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("--schema-per-tenant"),
      });
    }

    const { status, stdout, stderr } = await init();
    expect(status, stderr).toBe(0);
    expect(stdout + stderr).not.toMatch(/single.organization/i);
    expect(stdout.match(/ambit tenants set .*/g)).toEqual(
      schemas.map((schema) => `ambit tenants set ${schema.slice(7)} --schema ${schema}`),
    );
    const contract = contractOf(readFileSync(join(cwd, "contract.ambit.sql"), "utf8"));
    const [{ perTenant, resources }] = contract.boundaries;
    expect([perTenant, resources.map(({ table }) => `${table.schema}.${table.name}`)]).toEqual([
      "schema",
      [`${schemas[0]}.customers`, `${schemas[0]}.invoices`],
    ]);
    const scan = await scanContract({ readSource: () => db.read, now: () => new Date() }, contract);
    expect([scan.misfit, scan.other_tables]).toEqual([undefined, [`${schemas[0]}.owners`]]);

    if (engine === "mysql") return;
    for (const schema of schemas) {
      await db.sql(
        `alter table ${schema}.customers add org_id int; alter table ${schema}.invoices add org_id int`,
      );
    }
    const doubtful = await init("--contract", "other.ambit.sql");
    expect(doubtful).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("or --tenant-key org_id"),
    });
  });
});

test("`ambit dev` serves a tenant's database by its plain URL, and still does after a restart", async () => {
  const [template, acme] = [await provisionMysql(), await provisionMysql()];
  onTestFinished(async () => void (await Promise.all([template.drop(), acme.drop()])));
  const local = (owner: string) =>
    tablesSql("mysql", "", owner)
      .replace(/(?<= )\./g, "")
      .replace(/;$/, "");
  await template.sql(local("template"));
  await acme.sql(local("acme"));
  const state = scratchFolder();
  const path = join(scratchFolder(), "c.ambit.sql");
  writeFileSync(path, CONTEXT + boundaryText("mysql", "d", "main", "DATABASE"));
  const words = ["--contract", path, "--source", `main=${template.targets.read}`];
  const set = (url: unknown) =>
    runCli(["tenants", "set", "acme", "--source", `main=${url}`, "--state", state]);

  const first = await startDev(words, { state });
  expect(await set(String(acme.targets.read).replace("mysql:", "postgres:"))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not a mysql://"),
  });
  expect(await set(acme.targets.read)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("ready"),
  });
  first.child.kill();
  await first.ended;
  const second = await startDev(words, { state });
  const answer = await second
    .agent("acme")
    .explore({ from: "d_owners", select: ["owner"], limit: 1 });
  expect(answer).toMatchObject({ rows: [["acme"]] });
}, 300_000);
