import { pgSchema } from "drizzle-orm/pg-core";

/** The ledger has a schema of its own, so it can share a database with other things. */
export const ledgerSchema = pgSchema("ambit_ledger");
