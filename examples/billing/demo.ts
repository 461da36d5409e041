import { readFileSync } from "node:fs";
import { packagePath } from "../../cli/paths.ts";
import { generateRows, type Row } from "./generate.ts";

/** What `ambit dev` serves when it is given no contract. */
export const DEMO = {
  contractPath: packagePath("examples/billing/contract.ambit.sql"),
  tenant: "acme",
  question: "Who owes us the most?",
  plan: {
    from: "invoices",
    where: [{ field: "status", op: "eq", value: "overdue" }],
    group_by: [{ field: "customer.name", as: "customer" }],
    measures: [
      { fn: "count", as: "overdue_invoices" },
      { metric: "billed", as: "owed" },
    ],
    order_by: [{ field: "owed", dir: "desc" }],
    limit: 3,
  },
};

export function isDemoTable(name: string): boolean {
  return schemaSql().includes(`create table ${name} (`);
}

/** A Postgres script that creates the demo's tables and fills them, with dates up to `today`. */
export function demoSql(today = new Date()): string {
  const inserts = [...generateRows(today)].map(([table, rows]) => insertInto(table, rows));
  return [schemaSql(), ...inserts].join("\n");
}

function schemaSql(): string {
  return readFileSync(packagePath("examples/billing/schema.sql"), "utf8");
}

function insertInto(table: string, rows: Row[]): string {
  const columns = Object.keys(rows[0] ?? {}).join(", ");
  const tuples = rows.map((row) => `(${Object.values(row).map(literal).join(", ")})`);
  return `insert into ${table} (${columns}) values\n${tuples.join(",\n")};`;
}

function literal(value: Row[string]): string {
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
}
