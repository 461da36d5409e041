import { expect, onTestFinished, test } from "vitest";
import { tenants } from "../../shared/ledger/tables/tenants.ts";
import { CONTEXT } from "../support/context.ts";
import { startStack } from "../support/stack.ts";
import { boundaryText, tablesSql } from "../tenants/world.ts";

test("after a quiet time, a tenant's own place is checked before its first call or view, and once", async () => {
  const owners = ["acme", "globex"];
  const stack = await startStack({
    engine: "postgres",
    contract: `${CONTEXT}\n${boundaryText("postgres", "s", "main", "SCHEMA")}`,
    setup: tablesSql("postgres", "public", "template"),
  });
  onTestFinished(stack.stop);
  const admin = await stack.admin();
  for (const tenant of owners) {
    await stack.sql(`create schema ${tenant}; ${tablesSql("postgres", tenant, tenant)}`);
    await admin.setTenant({ tenant, schema: tenant });
  }
  await stack.ledger.update(tenants).set({ checkedAt: new Date(Date.now() - 60_000) });
  await stack.sql("alter table globex.invoices alter total type real");
  const total = (tenant) =>
    stack.agent(tenant).explore({ from: "s_invoices", measures: [{ fn: "sum", field: "total" }] });

  for (const requests of [2, 1]) {
    const counts = await stack.count(async () =>
      expect((await total("acme")).rows).toEqual([[60]]),
    );
    expect(counts.source).toBe(requests);
  }
  expect(await total("globex")).toMatchObject({ code: "DRIFT", source_queried: false });
  const states = async () =>
    (await admin.listTenants({})).tenants.map(({ places }) => places[0].state);
  await expect.poll(states, { timeout: 30_000 }).toContain("drifted");

  const plan = { from: "s_customers", select: ["name", "email"] };
  const view = { id: (await stack.agent("acme", "dana").explore(plan)).view_url.split("/v/")[1] };
  await stack.sql("alter table acme.customers alter name type varchar(4)");
  await stack.ledger.update(tenants).set({ checkedAt: new Date(Date.now() - 60_000) });
  const dana = await stack.reviewer({ tenant: "acme", name: "dana" });
  await expect(dana.openView(view)).rejects.toThrow("DRIFT");
});
