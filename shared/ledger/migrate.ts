import { type SQL, sql } from "drizzle-orm";
import { readMigrationFiles } from "drizzle-orm/migrator";
import { digest } from "../base/digest.ts";
import { refuse } from "../base/errors.ts";
import { type Ledger, LedgerError } from "./ledger.ts";

const APPLIED = sql`ambit_migrations.applied`;
const ONE_AT_A_TIME = sql`select pg_advisory_xact_lock(hashtext('ambit_migrations'))`;

/**
 * Applies the migrations in `folder` that the ledger lacks, and returns their number. They commit
 * together or not at all, which drizzle's own migrator does not manage over HTTP.
 */
export async function migrateLedger(ledger: Ledger, folder: string): Promise<number> {
  const applied = await appliedDigests(ledger);
  const pending: SQL[] = [];
  const migrations = readMigrations(folder);
  if (applied.length > migrations.length) {
    refuse(
      "CONFLICT",
      "A newer Ambit has migrated this ledger.",
      "Upgrade Ambit, or restore a backup of the ledger from before that upgrade.",
    );
  }
  for (const [position, statements] of migrations.entries()) {
    const hash = digest(statements);
    if (position >= applied.length) {
      pending.push(sql`insert into ${APPLIED} (position, digest) values (${position}, ${hash})`);
      pending.push(...statements.map((statement) => sql.raw(statement)));
    } else if (applied[position] !== hash) {
      refuse(
        "CONFLICT",
        `The ledger was made by another build of Ambit: its migration ${position} differs.`,
        "Use that build, or start from an empty ledger (locally, remove the state folder).",
      );
    }
  }
  if (pending.length === 0) return 0;
  try {
    await ledger.batch([ledger.execute(ONE_AT_A_TIME), ...pending.map((s) => ledger.execute(s))]);
    return migrations.length - applied.length;
  } catch (error) {
    const lostRace = error instanceof LedgerError && error.reason.constraint === "applied_pkey";
    if (lostRace) return migrateLedger(ledger, folder);
    throw error;
  }
}

/** Line endings are left out of a digest, since a checkout may change them. */
function readMigrations(folder: string): string[][] {
  return readMigrationFiles({ migrationsFolder: folder }).map((migration) =>
    migration.sql.map((statement) => statement.replaceAll("\r\n", "\n").trim()).filter(Boolean),
  );
}

async function appliedDigests(ledger: Ledger): Promise<string[]> {
  try {
    const [, , , { rows }] = await ledger.batch([
      ledger.execute(ONE_AT_A_TIME),
      ledger.execute(sql`create schema if not exists ambit_migrations`),
      ledger.execute(sql`
        create table if not exists ${APPLIED} (
          position integer primary key,
          digest text not null,
          applied_at timestamptz not null default now()
        )`),
      ledger.execute<{ digest: string }>(sql`select digest from ${APPLIED} order by position`),
    ]);
    return rows.map((row) => row.digest);
  } catch (error) {
    if (!(error instanceof LedgerError) || error.reason.failure !== "denied") throw error;
    refuse(
      "UNAVAILABLE",
      "The ledger's role may not create Ambit's schemas.",
      "Make it the owner of the ledger's database, or grant it CREATE on that database.",
    );
  }
}
