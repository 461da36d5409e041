// drizzle-cube is a library, so this is the least server around it. It runs in the peers' folder.
import { serve } from "@hono/node-server";
import { createCubeApp } from "drizzle-cube/adapters/hono";
import { defineCube } from "drizzle-cube/server";
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { numeric, pgTable, text } from "drizzle-orm/pg-core";

const [url, port] = process.argv.slice(2);

function cubeOf(name) {
  const table = pgTable(name, { tenant_id: text(), region: text(), amount: numeric() });
  return defineCube(name, {
    sql: ({ securityContext }) => ({
      from: table,
      where: eq(table.tenant_id, securityContext.tenant),
    }),
    dimensions: { region: { name: "region", type: "string", sql: table.region } },
    measures: { total: { name: "total", type: "sum", sql: table.amount } },
  });
}

const app = createCubeApp({
  cubes: ["orders", "orders_10x"].map(cubeOf),
  drizzle: drizzle({ connection: { connectionString: url, max: 16 } }),
  engineType: "postgres",
  extractSecurityContext: () => ({ tenant: "t1" }),
});
serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(port) });
