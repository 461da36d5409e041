import { readFileSync } from "node:fs";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { impactOf } from "../../cli/contract/impact.ts";
import { compareScratch } from "../../cli/contract/scratch-database.ts";
import { packagePath } from "../../cli/paths.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../shared/contract/model.ts";
import { activations } from "../../shared/ledger/tables/contracts.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { runCli, scratchFile, scratchFolder } from "../support/cli.ts";
import { createDatabase } from "../support/databases.ts";
import { demoSetup, startStack, WHOLE_DEMO } from "../support/stack.ts";

const NOTHING = { resources: [], fields: [], capabilities: [], members: false };
const CONTEXT = WHOLE_DEMO.match(/CREATE AGENT CONTEXT.*?END/s)?.[0];

const tablesOfDemo = (engine) => demoSetup(engine).replace(/^insert into .*?;$/gims, "");

async function database(engine, setup: string) {
  const made = await createDatabase(engine, setup);
  onTestFinished(made.close);
  return made;
}

/** Locks a contract on one database, and compares it with another after each migration. */
async function comparing(text: string, production, scratch, tenantSchema?: string) {
  const contract = contractOf(text);
  const model = buildModel(contract, await makeLock(contract, () => production.read));
  return async (migration = "") => {
    if (migration) await scratch.sql(migration);
    const [locked] = model.lock.sources;
    return impactOf(model, [await compareScratch(model, locked, scratch.read, tenantSchema)]);
  };
}

describe.each(["postgres", "mysql"] as const)("on %s", (engine) => {
  test("an empty database of another name survives, until a migration stops something", async () => {
    const setup = tablesOfDemo(engine);
    const [production, scratch] = [await database(engine, setup), await database(engine, setup)];
    const after = await comparing(WHOLE_DEMO, production, scratch);
    const retype = (table: string, column: string, type: string) =>
      `alter table ${table} ${engine === "mysql" ? `modify ${column}` : `alter ${column} type`} ${type}`;
    const whileRenamed = async (table: string, column: string) => {
      const { stops } = await after(`alter table ${table} rename column ${column} to renamed`);
      await scratch.sql(`alter table ${table} rename column renamed to ${column}`);
      return stops;
    };

    expect(
      await after(`alter table customers add notes text; alter table customers drop card_token;
        ${retype("tickets", "subject", "text")}`),
    ).toEqual({ changes: [], warnings: [], stops: NOTHING });
    expect(await whileRenamed("invoice_lines", "unit_price")).toEqual({
      ...NOTHING,
      fields: ["billing.invoice_lines.unit_price", "billing.invoice_lines.amount"],
    });
    expect(await whileRenamed("customers", "region")).toEqual({
      ...NOTHING,
      fields: ["billing.customers.region", "billing.survey_answers.customer.region"],
    });
    expect((await whileRenamed("payments", "amount")).fields).toContain(
      "billing.payments.collected",
    );
    expect(await whileRenamed("staff", "role")).toEqual({ ...NOTHING, members: true });
    expect((await whileRenamed("assignments", "user_id")).resources).toEqual(
      expect.arrayContaining(["billing.customers", "billing.invoice_lines"]),
    );
    expect(await after("alter table credits add batch int not null")).toMatchObject({
      changes: [{ column: "batch", change: expect.stringContaining("needs a value") }],
      stops: { ...NOTHING, capabilities: ["billing.propose_credit"] },
    });
    expect((await after(retype("plans", "seat_price", "numeric(14, 1)"))).stops.fields).toEqual([
      "billing.plans.seat_price",
    ]);
  });

  test("a delete stops for a new cascade, and a reversible one for a new column", async () => {
    const setup = "create table notes (id int primary key, org int not null, version int not null)";
    const deleting = (name: string, more = "") => `
      CREATE CAPABILITY app.${name}
        USING CONTEXT app
        ON notes
        PRIMARY KEY id
        TENANT KEY org
        ARG id NUMBER REQUIRED
        LOOKUP id BY id
        ALLOW READ id, version
        PROPOSE ACTION ${name} DELETE
        CONFLICT GUARD version
        APPROVAL ROLE lead
        ${more}
      END`;
    const text = `${CONTEXT}${deleting("drop")}${deleting("bin", "REVERSIBLE")}`;
    const after = await comparing(
      text,
      await database(engine, setup),
      await database(engine, setup),
    );
    expect((await after("alter table notes add body text")).stops.capabilities).toEqual([
      "app.bin",
    ]);
    const { stops } = await after(`create table pins (note int,
      foreign key (note) references notes (id) on delete cascade)`);
    expect(stops.capabilities).toEqual(["app.drop", "app.bin"]);
  });
});

const jobsIn = (schema: string) => `create schema ${schema};
  create type ${schema}.state as enum ('open', 'done');
  create table ${schema}.jobs (id int primary key, state ${schema}.state)`;
const JOBS = `${CONTEXT}
  CREATE BOUNDARY work
    USING CONTEXT app
    SCHEMA PER TENANT
  END
  CREATE RESOURCE jobs IN work
    ON template.jobs
    PRIMARY KEY id
    ALLOW READ id, state
  END`;

test("a tenant's schema stands in for the template, with its own types and grants", async () => {
  const production = await database("postgres", jobsIn("template"));
  const scratch = await database("postgres", jobsIn("ci"));
  expect((await (await comparing(JOBS, production, scratch))()).stops.resources).toEqual([
    "work.jobs",
  ]);
  const after = await comparing(JOBS, production, scratch, "ci");
  expect((await after("alter type ci.state add value 'late'")).changes).toEqual([]);
  expect((await after("alter type ci.state rename value 'done' to 'over'")).stops.fields).toEqual([
    "work.jobs.state",
  ]);
  const revoked = await after(`revoke select on ci.jobs from ${scratch.roles.reader}`);
  expect(revoked.stops.resources).toEqual(["work.jobs"]);
});

describe("in CI, with a service key", async () => {
  const contract = `${WHOLE_DEMO.replace("  NOT EXPLORABLE", "  SOURCE main\n$&")}
    CREATE BOUNDARY prices
      USING CONTEXT app
      SOURCE shop
    END
    CREATE RESOURCE price_list IN prices
      ON plans
      PRIMARY KEY id
      SHARED REFERENCE
      ALLOW READ id, name
    END`;
  const stack = await startStack({ engine: "postgres", contract });
  const scratch = await createDatabase("postgres", tablesOfDemo("postgres"));
  afterAll(() => Promise.all([stack.stop(), scratch.close()]));
  const admin = await stack.admin();
  const { secret } = await admin.createServiceKey({ name: "ci", rights: ["check"] });
  const env = { AMBIT_CONSOLE_URL: stack.consoleUrl, AMBIT_SERVICE_KEY: secret };
  const ci = (...words: string[]) => runCli(["contract", ...words], { env, cwd: scratchFolder() });
  const check = (...more: string[]) =>
    ci("check", "--active", "--source", `main=${scratch.targets.read}`, ...more);

  test("the key may diff and rescan, and may not push or activate", async () => {
    const path = scratchFile("contract.ambit.sql", contract);
    expect(await ci("diff", path)).toMatchObject({ status: 0 });
    expect(await ci("rescan", path, "--dry-run")).toMatchObject({ status: 0 });
    const refused = { status: 1, stderr: expect.stringContaining("NOT_ALLOWED") };
    expect(await ci("push", path)).toMatchObject(refused);
    expect(await ci("activate", stack.digest)).toMatchObject(refused);
  });

  test("a wrong source is named, and its password is not", async () => {
    const unknown = await check("--source", "other=postgres://a:hunter2@127.0.0.1/b");
    expect(unknown).toMatchObject({ status: 2, stderr: expect.stringContaining("main, shop") });
    const denied = await check("--source", `shop=${scratch.targets.read}`.replace("/ambit", "/no"));
    expect(denied).toMatchObject({ status: 1, stderr: expect.stringContaining("--source shop") });
    expect(unknown.stderr + denied.stderr).not.toMatch(/hunter2|secret/);
  });

  test("the manual's order renames a column while reads and writes go on", async () => {
    const page = readFileSync(packagePath("docs/migrations.md"), "utf8");
    const [expand, drop] = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
    const agent = stack.agent("acme", "agent", { roles: ["admin"] });
    const overdue = "select id from invoices where tenant_id = 'acme' and status = 'overdue'";
    const invoices = (await stack.sql(overdue)).flat();
    async function waiveAndRead(column: string) {
      await stack.ledger.update(activations).set({ driftCheckedAt: new Date(0) });
      await stack.cron();
      const invoice_id = invoices.pop();
      const reason = `For ${invoice_id}`;
      const made = await agent.call("billing_propose_late_fee_waiver", { invoice_id, reason });
      expect((await stack.approve(made.proposal_id)).state).toBe("applied");
      const where = [{ field: "id", op: "eq", value: invoice_id }];
      const { rows } = await agent.explore({ from: "invoices", select: [column], where });
      expect(rows).toEqual([[reason]]);
    }
    await waiveAndRead("waiver_reason");

    await scratch.sql(expand);
    expect(JSON.parse((await check("--json")).stdout)).toMatchObject({
      survives: true,
      digest: stack.digest,
      checked: ["main"],
      unchecked: ["shop"],
      stops: NOTHING,
    });
    await stack.sql(expand);
    await waiveAndRead("waiver_reason");

    // The next lock has this column, as it has every one of a table that is inserted into.
    await stack.sql("alter table credits add unused text");
    await scratch.sql(drop);
    const early = await check();
    expect(early.status).toBe(1);
    expect(early.stdout).toContain(page.match(/^Changed:.*?(?=The active)/ms)?.[0]);

    const renamed = contract.replaceAll("waiver_reason", "waiver_note");
    await admin.activateContract(await admin.pushContract({ text: renamed }));
    const read = () => agent.explore({ from: "invoices", select: ["waiver_note"] });
    await expect.poll(read, { timeout: 30_000, interval: 500 }).toHaveProperty("rows");
    await waiveAndRead("waiver_note");
    const unequal = "select id from invoices where waiver_note is distinct from waiver_reason";
    expect(await stack.sql(unequal)).toEqual([]);

    const late = await check();
    expect(late).toMatchObject({ status: 0, stdout: expect.stringContaining("unused is gone") });
    await stack.sql(`${drop} alter table credits drop unused`);
    await waiveAndRead("waiver_note");
    const credit = { customer_id: 1, amount: 30, reason: "Late" };
    const { proposal_id } = await agent.call("billing_propose_credit", credit);
    expect((await stack.approve(proposal_id)).state).toBe("applied");
  });

  test("--tenant-schema names what stands for the template, and only for such a source", async () => {
    const tenantSchema = (pair: string) => check("--tenant-schema", pair);
    expect(await tenantSchema("main=ci")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("a --source that has SCHEMA PER TENANT"),
    });

    await stack.sql(jobsIn("template"));
    await scratch.sql(jobsIn("ci"));
    await admin.activateContract(await admin.pushContract({ text: JOBS }));
    expect(await check()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("add --tenant-schema main=SCHEMA"),
    });
    expect(await tenantSchema(" main = ci\r")).toMatchObject({ status: 0 });
    expect(await tenantSchema("main=cj")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("The schema cj of main has none"),
    });
  });
});
