import { sql } from "drizzle-orm";
import { refuse } from "../../shared/base/errors.ts";
import type { Ledger } from "../../shared/ledger/ledger.ts";
import { migrateLedger } from "../../shared/ledger/migrate.ts";
import { packagePath } from "../paths.ts";

/** An empty schema, made before the first migration. A migrated ledger without it is not ours. */
const LOCAL_MARK = "ambit_local_stack";

export async function ledgerOwner(ledger: Ledger): Promise<"local" | "deployment" | "nobody"> {
  const { rows } = await ledger.execute<{ nspname: string }>(
    sql`select nspname from pg_namespace where nspname in (${LOCAL_MARK}, 'ambit_migrations')`,
  );
  if (rows.some(({ nspname }) => nspname === LOCAL_MARK)) return "local";
  return rows.length > 0 ? "deployment" : "nobody";
}

/** Marks and migrates a ledger. The local stack makes up people, so it must not touch a real one. */
export async function prepareLocalLedger(ledger: Ledger): Promise<void> {
  const owner = await ledgerOwner(ledger);
  if (owner === "deployment") {
    refuse(
      "NOT_ALLOWED",
      "That ledger belongs to a deployment, and the local stack would add people to it.",
      "Leave out --ledger, or name an empty database.",
    );
  }
  if (owner === "nobody") {
    await ledger
      .execute(sql`create schema ${sql.identifier(LOCAL_MARK)}`)
      .catch(() =>
        refuse(
          "UNAVAILABLE",
          "The ledger's role may not create Ambit's schemas.",
          "Make it the owner of the ledger's database, or grant it CREATE on that database.",
        ),
      );
  }
  await migrateLedger(ledger, packagePath("migrations/ledger"));
}
