import { defineConfig } from "drizzle-kit";

export default defineConfig({
  dialect: "postgresql",
  schema: "./shared/ledger/tables/*.ts",
  out: "./migrations/ledger",
});
