import { eq } from "drizzle-orm";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../shared/api/client.ts";
import { urlBehind } from "../../shared/database/gateway-url.ts";
import { events } from "../../shared/ledger/tables/events.ts";
import { proposals } from "../../shared/ledger/tables/proposals.ts";
import { tenants } from "../../shared/ledger/tables/tenants.ts";
import { servicesOf } from "../../workers/approval/base/services.ts";
import { tenantAuthority } from "../../workers/approval/tenants/places.ts";
import { CONTEXT } from "../support/context.ts";
import { type Provisioned, provisionMysql, provisionPostgres } from "../support/engines.ts";
import { startStack, type TestStack } from "../support/stack.ts";
import { boundaryText, tablesSql } from "./world.ts";

const IN_SCHEMAS = Array.from({ length: 50 }, (_, i) => `t${i}`);
const IN_DATABASES = ["big0", "big1"];
const refusedWith = (code: string, words = "") => ({
  refusal: { code, message: expect.stringContaining(words) },
});

describe.each(["postgres", "mysql"] as const)("on %s", (engine) => {
  const isPostgres = engine === "postgres";
  const contract = `${CONTEXT}
${boundaryText(engine, "s", "main", "SCHEMA")}
${boundaryText(engine, "d", "vault", "DATABASE")}
CREATE RESOURCE s_versions IN s
  ON invoices
  PRIMARY KEY id
  MIN GROUP SIZE 2
  ALLOW MEASURE version
END
CREATE BOUNDARY c
  USING CONTEXT app
  SOURCE guarded
  CREDENTIAL PER TENANT
END
CREATE RESOURCE c_notes IN c
  ON notes
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id
END
CREATE BOUNDARY common
  USING CONTEXT app
  SOURCE main
END
CREATE RESOURCE notes IN common
  ON notes
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id
END`;

  let stack: TestStack;
  let admin: Awaited<ReturnType<TestStack["admin"]>>;
  const databases: Record<string, Provisioned> = {};
  const schemas: string[] = [];

  const schemaOf = (owner: string) => `${stack.database.roles.reader.slice(0, 17)}_${owner}`;
  async function makeSchema(owner: string) {
    const schema = schemaOf(owner);
    const { reader, writer } = stack.database.roles;
    const grants = `grant select on ${schema}.* to ${reader}; grant select, update on ${schema}.* to ${writer};`;
    schemas.push(schema);
    await stack.sql(
      `create schema ${schema} ${isPostgres ? ";" : `character set utf8mb4; ${grants}`} ${tablesSql(engine, schema, owner)}`.replace(
        /;$/,
        "",
      ),
    );
    return schema;
  }
  const urlsOf = (owner: string) => {
    const { read, write } = databases[owner].targets;
    return { sources: { vault: String(read) }, write_sources: { vault: String(write) } };
  };
  const owners = (tenant: string, boundary = "s") =>
    stack.agent(tenant).explore({
      from: `${boundary}_invoices`,
      group_by: ["owner", "customer.name"],
      measures: [{ fn: "count" }],
    });
  const settle = (tenant: string, boundary = "s", id = 1) =>
    stack.agent(tenant).call(`${boundary}_settle`, { id, memo: `by ${tenant}`, customer: 2 });
  /** An isolate's copy of a tenant's place lasts 5 s. */
  const soon = (ask: () => Promise<unknown>) =>
    expect.poll(ask, { timeout: 30_000, interval: 500 });

  beforeAll(async () => {
    const own = isPostgres ? "public" : "";
    const local = (owner: string) =>
      tablesSql(engine, own, owner)
        .replace(/(?<= )\./g, "")
        .replace(/;$/, "");
    const notes =
      "create table notes (id int primary key, org varchar(20) not null); insert into notes values (1, 't0'), (2, 't1');";
    stack = await startStack({ engine, contract, setup: notes + local("template") });
    admin = await stack.admin();
    for (const tenant of IN_SCHEMAS)
      await admin.setTenant({ tenant, schema: await makeSchema(tenant) });
    for (const owner of [...IN_DATABASES, "spare"]) {
      databases[owner] = await (isPostgres ? provisionPostgres() : provisionMysql());
      await databases[owner].sql(local(owner));
    }
    for (const tenant of IN_DATABASES) await admin.setTenant({ tenant, ...urlsOf(tenant) });
  }, 300_000);

  afterAll(async () => {
    for (const schema of isPostgres ? [] : schemas) await stack.sql(`drop schema ${schema}`);
    await stack.stop();
    for (const database of Object.values(databases)) await database.drop();
  }, 120_000);

  test("fifty tenants in schemas and two in databases read and commit at once, each in its own place", async () => {
    const all = [
      ...IN_SCHEMAS.map((tenant) => [tenant, "s"]),
      ...IN_DATABASES.map((tenant) => [tenant, "d"]),
    ];
    await Promise.all(
      all.map(async ([tenant, boundary]) => {
        expect((await owners(tenant, boundary)).rows).toEqual([[tenant, tenant, 3]]);
        const sql = `select distinct owner from ${boundary}_owners`;
        expect((await stack.agent(tenant).call("query_sql", { sql })).rows).toEqual([[tenant]]);
        expect(await stack.approve((await settle(tenant, boundary)).proposal_id)).toMatchObject({
          state: "applied",
        });
      }),
    );
    for (const [tenant, boundary] of all) {
      const [run, prefix] =
        boundary === "s" ? [stack.sql, `${schemaOf(tenant)}.`] : [databases[tenant].sql, ""];
      expect(await run(`select id, status, memo from ${prefix}invoices where version > 1`)).toEqual(
        [["1", "paid", `by ${tenant}`]],
      );
    }
    expect(await stack.sql("select count(*) from invoices where version > 1")).toEqual([["0"]]);
  }, 300_000);

  test("a tenant with no record, or none for that source, is refused and the template is not asked", async () => {
    stack.database.traffic.requests = [];
    for (const answer of [
      await owners("nobody"),
      await owners("t0", "d"),
      await owners("big0"),
      await settle("nobody"),
    ]) {
      expect(answer).toMatchObject({
        code: "NOT_ALLOWED",
        message: expect.stringContaining("not registered"),
      });
    }
    expect(stack.database.traffic.requests.filter(({ database }) => database === "read")).toEqual(
      [],
    );
  });

  test("a boundary without PER TENANT reads the shared table of the same schema", async () => {
    expect((await stack.agent("t1").explore({ from: "notes", select: ["id"] })).rows).toEqual([
      [2],
    ]);
  });

  if (isPostgres)
    test("an enum, an array of it and a domain are the tenant's own", async () => {
      const sql =
        "select id from s_invoices where history = '{open}' and status = 'open' order by 1";
      expect(await stack.agent("t2").call("query_sql", { sql })).toMatchObject({ rows: [[2]] });
      const empty = await stack.agent("t2").call("s_settle", { id: 2, memo: "", customer: 1 });
      expect(empty.code).toBe("INVALID_ARGUMENTS");
    });

  test("a place that another tenant has is refused, however it is spelled", async () => {
    const { read, write } = databases.big0.targets;
    const respelled = `${String(write).replace("127.0.0.1", "localhost")}?application_name=x`;
    for (const input of [
      { schema: ` ${schemaOf("t0")} ` },
      { sources: { vault: String(read) } },
      { sources: { vault: respelled } },
    ]) {
      await expect(admin.setTenant({ tenant: "thief", ...input })).rejects.toMatchObject(
        refusedWith("CONFLICT", "already"),
      );
    }
    const mixed = { ...urlsOf("spare"), write_sources: urlsOf("big0").write_sources };
    await expect(admin.setTenant({ tenant: "thief", ...mixed })).rejects.toMatchObject(
      refusedWith("INVALID_ARGUMENTS", "another database"),
    );
    await expect(admin.getTenant({ tenant: "thief" })).rejects.toMatchObject(
      refusedWith("NOT_FOUND"),
    );

    const schema = await makeSchema("contested");
    const race = await Promise.allSettled(
      ["r1", "r2", "r3"].map((tenant) => admin.setTenant({ tenant, schema })),
    );
    expect(race.map((one) => one.reason?.refusal.code ?? "won").sort()).toEqual([
      "CONFLICT",
      "CONFLICT",
      "won",
    ]);
  });

  test("a credential for each tenant keeps the scopes, and is one tenant's", async () => {
    const { read, write } = stack.database.targets;
    await admin.setTenant({ tenant: "t0", sources: { guarded: String(read) } });
    await expect(
      admin.setTenant({ tenant: "t1", sources: { guarded: String(read) } }),
    ).rejects.toMatchObject(refusedWith("CONFLICT"));
    await admin.setTenant({ tenant: "t1", sources: { guarded: String(write) } });
    await soon(() => stack.agent("t1").explore({ from: "c_notes", select: ["id"] })).toMatchObject({
      rows: [[2]],
    });
    expect(
      stack.database.traffic.requests.findLast(({ database }) => database !== "ledger")?.database,
    ).toBe("tenant");
  });

  test("a place that does not fit the lock is not registered", async () => {
    const schema = await makeSchema("odd");
    const set = (name = schema) => admin.setTenant({ tenant: "odd", schema: name });
    await expect(set('no"such`schema')).rejects.toMatchObject(
      refusedWith("DRIFT", "invoices is gone"),
    );
    await stack.sql(
      `create or replace view ${schema}.owners as select 1 as id, owner from ${schema}.invoices`,
    );
    await expect(set()).rejects.toMatchObject(
      refusedWith("DRIFT", engine === "mysql" ? "" : "several rows"),
    );
    await stack.sql(`alter table ${schema}.invoices drop ${isPostgres ? "constraint invoices_customer_id_fkey" : "foreign key invoices_ibfk_1"};
      alter table ${schema}.invoices add foreign key (customer_id) references ${schemaOf("t49")}.customers (id)`);
    await expect(set()).rejects.toMatchObject(refusedWith("DRIFT", "leads out"));
    await stack.sql(`drop view ${schema}.owners; drop table ${schema}.invoices`);
  });

  test("no URL is shown, logged or stored in the clear, and the MCP Worker never has a write URL", async () => {
    const { sources, write_sources } = urlsOf("big0");
    const wrong = `${sources.vault}_missing`;
    const outputs = [
      await stack.cli(
        "tenants",
        "set",
        "big0",
        "--source",
        `vault=${sources.vault}`,
        "--write-source",
        `vault=${write_sources.vault}`,
      ),
      await stack.cli("tenants", "set", "big0", "--source", `vault=${wrong}`),
      await stack.cli("tenants", "set", "big0", "--source", sources.vault),
      await stack.cli("tenants", "show", "big0", "--json"),
      await stack.cli("tenants", "list"),
    ];
    expect(outputs.map(({ status }) => status)).toEqual([0, 1, 2, 0, 0]);
    const stored = [
      await stack.ledger.select().from(tenants),
      await stack.ledger.select().from(events),
    ];
    expect(JSON.stringify([outputs, stored, stack.logs])).not.toMatch(/secret@|_writer/);
    const env = stack.variables().approval;
    const { places } = await tenantAuthority(servicesOf(env, "rq_test"), "big0");
    const handed = JSON.stringify([...places]).match(/(?<=tenant:)[^@"]+/g);
    const key = new URL(env.AMBIT_GATEWAY_URL).password;
    expect(await Promise.all(handed.map((one) => urlBehind(one, key)))).toEqual([sources.vault]);
    expect(Object.keys(stack.variables().mcp).join()).not.toMatch(/TENANT_KEY|GATEWAY/);
    expect(
      stored[1].filter(({ event }) => event.kind === "tenant.set" && event.tenant === "big0"),
    ).toHaveLength(2);
  });

  test("drift stops one tenant's calls that use it, and the template's stops nobody's", async () => {
    const rename = (table: string, from: string, to: string) =>
      stack.sql(`alter table ${table} rename column ${from} to ${to}`);
    const totals = (tenant: string) =>
      stack
        .agent(tenant)
        .explore({ from: "s_invoices", measures: [{ fn: "sum", field: "total" }] });
    await rename(`${schemaOf("t3")}.invoices`, "total", "amount");
    await rename("invoices", "total", "amount");
    const longAgo = new Date(Date.now() - 2 * 86_400_000);
    await stack.ledger.update(tenants).set({ checkedAt: longAgo }).where(eq(tenants.id, "t3"));
    await stack.ledger.execute(
      "update ambit_ledger.activations set drift_checked_at = '2020-01-01'",
    );
    await stack.cron();
    await rename("invoices", "amount", "total");

    expect((await admin.getModel({})).active.drift).not.toEqual([]);
    const listed = (await admin.listTenants({})).tenants.filter(({ places }) =>
      places.some(({ state }) => state === "drifted"),
    );
    expect(listed.map(({ tenant }) => tenant)).toEqual(["t3"]);
    await soon(() => totals("t3")).toMatchObject({ code: "DRIFT", source_queried: false });
    expect((await owners("t3")).rows).toEqual([["t3", "t3", 3]]);
    expect((await totals("t4")).rows).toEqual([[60]]);
    await rename(`${schemaOf("t3")}.invoices`, "amount", "total");
    await admin.getTenant({ tenant: "t3" });
    await soon(() => totals("t3")).toMatchObject({ rows: [[60]] });
  });

  test("a column that is widened for one tenant is wider for that tenant alone", async () => {
    const schema = await makeSchema("wide");
    await stack.sql(
      isPostgres
        ? `alter type ${schema}.status add value 'void'`
        : `alter table ${schema}.invoices modify status enum('open', 'paid', 'void') not null`,
    );
    await admin.setTenant({ tenant: "wide", schema });
    const plan = {
      from: "s_invoices",
      where: [{ field: "status", op: "eq", value: "void" }],
      select: ["id"],
    };
    expect(await stack.agent("wide").explore(plan)).toMatchObject({ rows: [] });
    expect(await stack.agent("t5").explore(plan)).toMatchObject({ code: "INVALID_ARGUMENTS" });
  });

  test("proposals, reverts, cursors, views and protected answers do not cross a move", async () => {
    const tenant = "mover";
    const person = "mover@example.com";
    await admin.setTenant({ tenant, schema: await makeSchema("before") });
    const reviewer = await stack.reviewer({ tenant, name: person });
    const agent = stack.agent(tenant, person);
    const plan = { from: "s_customers", select: ["name", "email"], limit: 1 };
    const { cursor, view_url } = await agent.explore(plan);
    const view = { id: view_url.split("/").at(-1) };
    expect((await reviewer.openView(view)).rows).toEqual([["before", "before@example.com"]]);
    const versions = () =>
      agent.explore({ from: "s_versions", measures: [{ fn: "sum", field: "version" }] });
    expect((await versions()).rows).toEqual([[3]]);
    const applied = await stack.approve((await settle(tenant)).proposal_id);
    expect((await versions()).rows).toEqual([[3]]);
    const open = await settle(tenant, "s", 2);
    const [stored] = await stack.ledger
      .select()
      .from(proposals)
      .where(eq(proposals.id, open.proposal_id));
    expect(stored.terms.schema).toBe(schemaOf("before"));

    // A faithful copy, in which every guard would hold.
    const schema = await makeSchema("after");
    await stack.sql(
      `update ${schema}.invoices set status = 'paid', memo = 'by mover', customer_id = 2, version = 2 where id = 1`,
    );
    await admin.setTenant({ tenant, schema });
    const again = await settle(tenant, "s", 2);
    expect(again.proposal_id).not.toBe(open.proposal_id);
    expect(await stack.approve(open.proposal_id)).toMatchObject({
      state: "conflict",
      reason: expect.stringContaining("moved"),
    });
    await expect(admin.revertProposal({ id: applied.proposal_id })).rejects.toMatchObject(
      refusedWith("CONFLICT", "moved"),
    );
    await expect(reviewer.openView(view)).rejects.toMatchObject(refusedWith("CONFLICT", "moved"));
    await soon(() => owners(tenant)).toMatchObject({ rows: [["after", "after", 3]] });
    expect((await agent.explore({ ...plan, cursor })).code).toBe("INVALID_ARGUMENTS");
    // The stored 3 is not this place's, and 4 would tell of the one row in which the copy differs.
    expect(await versions()).toMatchObject({ rows: [], withheld: { groups: 1 } });

    await admin.removeTenant({ tenant });
    expect((await stack.approve(again.proposal_id)).state).toBe("conflict");
    await soon(() => owners(tenant)).toMatchObject({ code: "NOT_ALLOWED" });
    await admin.setTenant({ tenant: "heir", schema });
  });

  test("a commit in doubt is settled only by the database where it was made", async () => {
    const tenant = "big1";
    const { proposal_id: id } = await settle(tenant, "d", 2);
    // The same place under another spelling: the proposal and the write URL stand.
    await admin.setTenant({
      tenant,
      sources: { vault: urlsOf(tenant).sources.vault.replace("127.0.0.1", "localhost") },
    });
    let isCut = false;
    stack.database.traffic.intercept = async ({ database, statements }, run) => {
      if (isCut && database === "tenant") throw new Error("dropped");
      const reply = await run();
      isCut ||=
        database === "tenant" &&
        statements.some((text) => /^(commit|insert into ambit\.)/.test(text.trim()));
      if (isCut && database === "tenant") throw new Error("dropped");
      return reply;
    };
    expect((await stack.approve(id)).state).toBe("unknown");
    stack.database.traffic.intercept = undefined;

    const recover = async () => {
      await stack.ledger
        .update(proposals)
        .set({ dueAt: new Date(0), leaseUntil: null })
        .where(eq(proposals.id, id));
      await stack.cron();
      return (await admin.getProposal({ id })).state;
    };
    await admin.setTenant({ tenant, ...urlsOf("spare") });
    expect(await recover()).toBe("unknown");
    expect(await databases.spare.sql("select count(*) from invoices where version > 1")).toEqual([
      ["0"],
    ]);
    await admin.setTenant({ tenant, ...urlsOf(tenant) });
    expect(await recover()).toBe("applied");
  });

  test("a tenant with no write URL cannot propose, and never uses the shared one", async () => {
    await admin.setTenant({ tenant: "reader", sources: urlsOf("spare").sources });
    expect(await settle("reader", "d")).toMatchObject({
      code: "SOURCE_UNAVAILABLE",
      message: expect.stringContaining("no write credential"),
    });
  });

  test("under a new contract, a place is compared with the new lock before it serves", async () => {
    await stack.sql(`alter table invoices add tax int; alter table ${schemaOf("t6")}.invoices add tax int;
      alter table ${schemaOf("t7")}.invoices add tax varchar(9)`);
    await stack.activate(contract.replace("id, owner, status", "id, tax, owner, status"));
    const tax = (tenant: string) =>
      stack
        .agent(tenant)
        .explore({ from: "s_invoices", measures: [{ fn: "count", field: "tax" }] });
    expect((await tax("t6")).rows).toEqual([[0]]);
    for (const tenant of ["t7", "t8"])
      expect(await tax(tenant)).toMatchObject({ code: "DRIFT", source_queried: false });
    expect((await owners("t8")).rows).toEqual([["t8", "t8", 3]]);
  });

  test("a database that tenants share is not given to one of them whole", async () => {
    await stack.activate(`${contract}
      CREATE BOUNDARY small\nUSING CONTEXT app\nSOURCE vault\nEND
      CREATE RESOURCE small_invoices IN small
        ON invoices\nPRIMARY KEY id\nTENANT KEY owner\nALLOW READ id
      END`);
    const sources = { vault: String(stack.database.targets.read) };
    await expect(admin.setTenant({ tenant: "tiny", sources })).rejects.toMatchObject(
      refusedWith("CONFLICT", "other tenants' rows"),
    );
    expect((await owners("big0", "d")).ok).toBe(true);
  });

  test("a table of members in each tenant's place gives roles there, for reads and commits", async () => {
    const members = `CREATE MEMBERS ON RESOURCE s_customers PRINCIPAL KEY email ROLE KEY name ROLES t10, t11 END`;
    await stack.activate(`${contract}\n${members.replace(/ (?=ON |PRINCIPAL|ROLE|END)/g, "\n")}`);
    const member = stack.agent("t10", "t10@example.com");
    expect((await member.explore({ from: "s_owners", select: ["owner"], limit: 1 })).rows).toEqual([
      ["t10"],
    ]);
    const { proposal_id } = await member.call("s_settle", { id: 2, memo: "m", customer: 1 });
    expect((await stack.approve(proposal_id)).state).toBe("applied");
    for (const tenant of ["t11", "nobody"]) {
      expect((await stack.agent(tenant, "t10@example.com").post("tools/list")).status).toBe(403);
    }

    const key = await admin.createServiceKey({
      name: "signups",
      rights: ["people", "keys", "proposals"],
    });
    const backend = createClient({ url: stack.consoleUrl, credential: key.secret });
    await backend.addPerson({ email: "new@example.com", roles: [{ tenant: "t10", role: "t10" }] });
    const vendors = { tenant: "t10", role: "manager" };
    for (const refused of [
      () => backend.grantRole({ person: "new@example.com", ...vendors }),
      () => backend.addPerson({ email: "other@example.com", roles: [vendors] }),
      () => backend.createKey({ tenant: "t10", principal: "p", roles: ["manager"] }),
    ]) {
      await expect(refused()).rejects.toMatchObject(refusedWith("NOT_ALLOWED", "MEMBERS lists"));
    }
    expect((await backend.listProposals({ limit: 1 })).proposals).toMatchObject([
      { proposal_id, may: [] },
    ]);
  });
});
