import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { Draft } from "../../cli/init/draft.ts";
import { printDraft } from "../../cli/init/print-draft.ts";
import { draftTables } from "../../cli/init/tables.ts";
import { evidentTenantKey, placeTables, tenantCandidates } from "../../cli/init/tenancy.ts";
import { recipeFor } from "../../cli/stack/recipe.ts";
import { checkWrites } from "../../shared/change/check.ts";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { buildModel } from "../../shared/contract/model.ts";
import { undecided } from "../../shared/contract/syntax/keep-out.ts";
import type { Catalog } from "../../shared/database/catalog.ts";
import { readCatalog } from "../../shared/source/catalog.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { scanContract } from "../../workers/approval/contracts/scan-contract.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { createDatabase, type TestDatabase } from "../support/databases.ts";

const SCHEMA = `
  create table organizations (id int primary key, name varchar(80), slug varchar(9) unique);
  create table plans (id int primary key, name varchar(80));
  create table customers (id int primary key, org_id int not null, plan_id int, name varchar(80),
    email varchar(80), deleted_at timestamp null, foreign key (org_id) references organizations (id));
  create table invoices (id int primary key, customer_id int not null, total decimal(12, 2),
    status varchar(9) check (status in ('open', 'it''s paid')), version int not null, notes text,
    foreign key (customer_id) references customers (id));
  create table agents (org_id int not null, id int not null, password varchar(80), primary key (org_id, id));
  create table calls (id int primary key, org_id int not null, agent_id int);
  create table refunds (id int primary key, invoice_id int, customer_id int,
    foreign key (invoice_id) references invoices (id), foreign key (customer_id) references customers (id));
  create table refund_lines (id int primary key, refund_id int, foreign key (refund_id) references refunds (id));
  create table reminders (id int primary key, invoice_id int);
  create table templates (id int primary key, created_by_id int, foreign key (created_by_id) references customers (id));
  create table imports (id int primary key, org_id varchar(9));
  create table badges (token varchar(40) primary key, org_id int);
  create table transfers (id int primary key, invoice_id int not null, payee varchar(9),
    foreign key (invoice_id) references invoices (id), foreign key (payee) references organizations (slug));
  create table domains (id int primary key, org_slug varchar(9), foreign key (org_slug) references organizations (slug));
  create table coupons (id int primary key, won_with_id int, foreign key (won_with_id) references invoices (id));
  create table __proto__ (id int primary key, org_id int, removed int not null, "a.b" date,
    call_id int,    a_name_that_is_nearly_as_long_as_any_name_can_ever_be_1_call_id int);
  create table schema_migrations (version int);
  create table "Odd Table" ("ID" int primary key, "orgId" int, "paid?" int, "end" int, "a""b" int);
  create view open_invoices as select id, org_id from customers;`;

const ENGINES = {
  postgres: `${SCHEMA}
    comment on table customers is 'Who''s billed.\nEND'; comment on column invoices.total is 'With tax'`,
  mysql: `set sql_mode = 'ANSI_QUOTES'; ${SCHEMA} alter table customers comment 'Who''s billed.\nEND';
    alter table invoices modify total decimal(12, 2) comment 'With tax'`,
};

describe.each(["postgres", "mysql"] as const)("init on %s", (engine) => {
  let db: TestDatabase;
  let catalog: Catalog;
  beforeAll(async () => {
    db = await createDatabase(engine, ENGINES[engine]);
    catalog = await readCatalog(db.read);
  });
  afterAll(() => db.close());

  function draftOf(rows: boolean): Draft {
    const tenancy = { column: "org_id" };
    const placements = placeTables(draftTables(catalog, rows), tenancy);
    return { tenancy, placements, defaultSchema: catalog.defaultSchema };
  }

  /** The resources of a text that passes `--strict` and activates. */
  async function activated(text: string) {
    const { contract, diagnostics } = compileContract(text, { strict: true });
    expect(diagnostics).toEqual([]);
    if (!contract) throw new Error("no contract");
    checkWrites(buildModel(contract, await makeLock(contract, () => db.read)));
    return Object.fromEntries(
      contract.boundaries[0]?.resources.map((each) => [each.name, each]) ?? [],
    );
  }

  test("finds the tenant key, scopes, links, soft deletes and comments", async () => {
    expect(evidentTenantKey(tenantCandidates(draftTables(catalog, true)))).toMatch(/^org_?id$/i);
    const text = printDraft(draftOf(true));
    expect(formatContract(text).text).toBe(text);
    expect(await activated(text)).toMatchObject({
      organizations: { tenant: { mode: "key", column: "id" } },
      customers: {
        description: "Who's billed. END",
        always: [{ field: "deleted_at", op: "is_null" }],
        keptOut: ["name", "email"],
      },
      invoices: {
        tenant: { mode: "through", relationship: "customer" },
        relationships: [{ reverse: "invoices" }],
        keptOut: ["notes"],
      },
      Odd_Table: { tenant: { column: "orgId" }, read: ["ID", "orgId", "paid?", "end", 'a"b'] },
      badges: { keptOut: ["token"] },
      t__proto__: { always: [] },
    });
    expect(text).toMatch(/^ +RELATIONSHIP agent ON org_id, agent_id REFERENCES agents .*a guess/m);
    expect(text).toContain("FIELD total DESCRIPTION 'With tax'");
    expect(text.includes("VALUES ('open', 'it''s paid')")).toBe(engine === "postgres");
    expect(text).not.toContain("schema_migrations");
  });

  test("a deletion flag that may be NULL leaves out the deleted rows, and no others", async () => {
    const flagged = await createDatabase(
      engine,
      `create table posts (id int primary key, org_id int, deleted boolean, is_removed smallint);
      insert into posts values (1, 1, null, null), (2, 1, false, 0), (3, 1, true, 0), (4, 1, null, 2), (5, 2, null, null)`,
    );
    onTestFinished(flagged.close);
    const { defaultSchema, ...found } = await readCatalog(flagged.read);
    const tenancy = { column: "org_id" };
    const placements = placeTables(draftTables({ ...found, defaultSchema }, true), tenancy);
    const cwd = scratchFolder();
    writeFileSync(join(cwd, "c.ambit.sql"), printDraft({ tenancy, placements, defaultSchema }));
    const plan = { from: "posts", select: ["id"], order_by: ["id"] };
    const cases = [
      { name: "live", tool: "explore_data", arguments: plan, expect: "allow", rows: [[1], [2]] },
    ];
    const caller = { tenant: "1", principal: "agent" };
    writeFileSync(join(cwd, "c.tests.json"), JSON.stringify({ format: 1, caller, cases }));
    const source = `main=${flagged.targets.read}`;
    const { stdout, stderr } = await runCli(
      ["contract", "test", "c.ambit.sql", "--source", source],
      { cwd },
    );
    expect(stdout + stderr).toContain("1 passed, 0 failed");
  });

  test("leaves out, with the reason, whatever needs a person", async () => {
    const text = printDraft(draftOf(true));
    const reasons = {
      plans: "whether it is shared",
      refunds: "2 paths lead to a tenant",
      refund_lines: "takes its tenant from refunds",
      reminders: "path to a tenant is a guess",
      templates: "path to a tenant is a guess",
      coupons: "path to a tenant is a guess",
      transfers: "foreign key to organizations leads to a tenant",
      domains: "foreign key to organizations leads to a tenant",
      imports: "org_id is unlike the others",
      open_invoices: "its key is a guess",
    };
    const resources = await activated(text);
    for (const [name, reason] of Object.entries(reasons)) {
      expect(resources).not.toHaveProperty(name);
      expect(text).toMatch(new RegExp(`^-- ${name}: .*${reason}`, "m"));
    }
  });

  test.each([true, false])("a block works once uncommented (rows: %s)", async (rows) => {
    const text = printDraft(draftOf(rows));
    const served = text.replace(/^-- CREATE RESOURCE (?!domains).*?^-- END$/gms, (block) =>
      block.replace(/^-- /gm, "").replace(/(Uncomment one:\n +)-- /, "$1"),
    );
    expect(Object.keys(await activated(served))).toHaveLength(17);
  });

  test.each([true, false])("a rescan finds nothing new in a draft (rows: %s)", async (rows) => {
    const text = printDraft(draftOf(rows));
    const services = { readSource: () => db.read, now: () => new Date() };
    const { new_columns } = await scanContract(services, contractOf(text));
    const added = { boundary: "app", name: "calls", columns: ["added"] };
    expect(undecided(text, [...new_columns, added])).toEqual([added]);
  });

  test("protects each tenant's table unless rows are allowed", async () => {
    const resources = await activated(printDraft(draftOf(false)));
    for (const { read, protection } of Object.values(resources)) {
      expect([read, protection?.minGroupSize]).toEqual([[], 5]);
    }
    expect(resources.invoices?.protection).toMatchObject({
      groups: ["status"],
      measures: ["total"],
    });
  });

  test.each([0, 1, 2, 3])("activates whatever the review's answers (%i)", async (seed) => {
    const draft = draftOf(false);
    for (const [position, [each, { options }]] of [...draft.placements].entries()) {
      const scope = options[seed % options.length];
      if (scope) draft.placements.set(each, { scope, options: [scope] });
      each.rows = (position + seed) % 3 > 0;
      each.keyIsSure = true;
    }
    expect(Object.keys(await activated(printDraft(draft)))).toHaveLength(17);
  });

  test("as a command: drafts from .env, adds a proposal, and overwrites nothing", async () => {
    const cwd = scratchFolder();
    const path = join(cwd, "contract.ambit.sql");
    const init = (...words: string[]) =>
      runCli(["init", ...words], { cwd, env: { DATABASE_URL: "" } });
    expect(await init("--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/is set neither/),
    });
    expect(existsSync(path)).toBe(false);

    writeFileSync(join(cwd, ".env"), `\uFEFFREADER="${db.targets.read}" # SELECT only\r\n`);
    const drafted = await init("--yes", "--rows", "--from-env", "READER");
    expect(drafted).toMatchObject({ status: 0, stdout: expect.stringMatching(/8 resources/) });
    expect(existsSync(join(cwd, "workers/approval/wrangler.toml"))).toBe(true);
    const text = readFileSync(path, "utf8");
    expect(text + drafted.stdout).not.toContain(":secret@");
    const { sources } = recipeFor({ contract: path, state: join(cwd, ".ambit"), port: 8787 }, {});
    expect(sources).toEqual({ AMBIT_SOURCE_MAIN: db.targets.read });
    const raw = { contract: path, state: cwd, port: 8787, source: ["main=mysql://me:a#b@db/app"] };
    expect(recipeFor(raw, {}).sources).toEqual({ AMBIT_SOURCE_MAIN: "mysql://me:a%23b@db/app" });

    expect(await init("--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/exists already/),
    });
    const added = await init(
      "--action",
      "settle",
      "--on",
      "invoices",
      "--set",
      "status",
      "--set",
      "total",
    );
    expect(added).toMatchObject({ status: 0 });
    const after = readFileSync(path, "utf8");
    expect(after.slice(0, text.length)).toBe(text);
    expect(after).toMatch(/^CREATE CAPABILITY invoices\.settle$.*CONFLICT GUARD version/ms);
    await activated(after);
  });
});
