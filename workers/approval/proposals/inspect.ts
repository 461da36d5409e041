import { present } from "../../../shared/base/assert.ts";
import { lockOf } from "../../../shared/change/tables.ts";
import { findWrite, type Write } from "../../../shared/change/write.ts";
import { driftIn, findTable, wideningsIn, widenLock } from "../../../shared/contract/lock.ts";
import { buildModel } from "../../../shared/contract/model.ts";
import type { CatalogTable } from "../../../shared/database/catalog.ts";
import { readCatalog } from "../../../shared/source/catalog.ts";
import { schemaChanges } from "../../../shared/source/drift.ts";
import { refuseDriftOf } from "./active-write.ts";
import type { Reader } from "./read-rows.ts";

/** A capability with its columns as wide as they are now, and its table as the catalog shows it. */
export interface Inspected {
  write: Write;
  table: CatalogTable;
}

/** Reads the catalog for a capability's tables, and refuses if they have drifted. */
export async function inspectWrite(services: Reader, write: Write): Promise<Inspected> {
  const locked = lockOf(write);
  const catalog = await readCatalog(services.readSource(locked.name), locked.tables);
  const changes = schemaChanges(locked, catalog);
  refuseDriftOf(write, driftIn(changes));
  const table = present(findTable(catalog, write.resource.table), "a table that has not drifted");

  const widenings = wideningsIn(changes);
  if (widenings.length === 0) return { write, table };
  const model = buildModel(write.model.contract, widenLock(write.model.lock, widenings));
  return { write: present(findWrite(model, write.spec.name), "the same capability"), table };
}
