import { existsSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { PGlite } from "@electric-sql/pglite";
import { demoSql, staffSql } from "../../examples/billing/demo.ts";
import { refuse } from "../../shared/base/errors.ts";

/** One database holds the ledger and the demo, and these roles keep them apart. */
export const ROLES = { ledger: "keeper", read: "reader", write: "writer" };

const SETUP = `
  create role ${ROLES.ledger}; create role ${ROLES.read}; create role ${ROLES.write};
  grant create on database postgres to ${ROLES.ledger};
  create schema ambit authorization ${ROLES.write}`;

const DEMO_GRANTS = `
  grant select on all tables in schema public to ${ROLES.read};
  grant select, insert, update, delete on all tables in schema public to ${ROLES.write};
  analyze`;

/** Opens the state folder's PGlite, and makes it on first use. The caller holds the folder's lock. */
export async function openEmbedded(state: string): Promise<PGlite> {
  // Optimizing PGlite's code would double the time that it takes to start, and gain little after.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  const folder = resolve(state, "pglite");
  // A database that was cut off while it was being made holds nothing, and cannot be opened.
  const unfinished = `${folder}.unfinished`;
  if (existsSync(folder) && !existsSync(unfinished)) {
    return PGlite.create(folder).catch(() =>
      refuse(
        "UNAVAILABLE",
        `The embedded database in ${folder} could not be opened.`,
        "Move that folder away, and an empty one will be made.",
      ),
    );
  }

  writeFileSync(unfinished, "");
  rmSync(folder, { recursive: true, force: true });
  const pglite = await PGlite.create(folder);
  await pglite.exec(SETUP);
  rmSync(unfinished);
  return pglite;
}

/** Fills in the demo's tables, in one transaction, unless an earlier start did. */
export async function seedDemo(pglite: PGlite): Promise<void> {
  const { rows } = await pglite.query<{ tablename: string }>(
    "select tablename from pg_tables where schemaname = 'public'",
  );
  if (rows.some(({ tablename }) => tablename === "staff")) return;
  await pglite.exec(`${rows.length === 0 ? demoSql() : staffSql()}\n${DEMO_GRANTS}`);
}
