import { readFileSync } from "node:fs";
import { packagePath } from "../../cli/paths.ts";
import { generateRows, type Row } from "./generate.ts";

/** What `ambit dev` serves when it is given no contract. */
export const DEMO = {
  contractPath: packagePath("examples/billing/contract.ambit.sql"),
  tenant: "acme",
  /** The principals in `staff.sql` that see less than all. */
  narrowed: ["manager-1", "manager-2", "support-1"],
  /** The role that sees all of a tenant. */
  fullRole: "admin",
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
  return (script("schema.sql") + staffSql()).includes(`create table ${name} (`);
}

/** A Postgres script that creates the demo's tables and fills them, with dates up to `today`. */
export function demoSql(today = new Date()): string {
  const inserts = [...generateRows(today)].map(([table, rows]) => insertInto(table, rows));
  return [script("schema.sql"), ...inserts, staffSql()].join("\n");
}

/** The last part of that script, which a state folder made by release 0.1.0 lacks. */
export function staffSql(): string {
  return script("staff.sql");
}

function script(name: string): string {
  return readFileSync(packagePath(`examples/billing/${name}`), "utf8");
}

function insertInto(table: string, rows: Row[]): string {
  const columns = Object.keys(rows[0] ?? {}).join(", ");
  const tuples = rows.map((row) => `(${Object.values(row).map(literal).join(", ")})`);
  return `insert into ${table} (${columns}) values\n${tuples.join(",\n")};`;
}

function literal(value: Row[string]): string {
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
}
