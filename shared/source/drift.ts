import { canonicalJson } from "../base/digest.ts";
import {
  type Column,
  type Drift,
  findTable,
  isWithin,
  type Lock,
  type SourceLock,
  type Table,
} from "../contract/lock.ts";
import { type CatalogTable, readCatalog } from "./catalog/catalog.ts";
import type { Source } from "./source.ts";

const WIDENS_DELETE = "would now widen a delete";

type Change = Pick<Drift, "column" | "change" | "writesOnly">;

/** Compares the lock with the catalogs. To check a few tables, pass a lock that holds only those. */
export async function findDrift(
  lock: Lock,
  readSource: (name: string) => Source,
): Promise<Drift[]> {
  const found = lock.sources.map((locked) => sourceDrift(locked, readSource(locked.name)));
  return (await Promise.all(found)).flat();
}

/** A new cascade or trigger matters only to what deletes from its table. */
export function concernsOnlyDeletes({ change }: Drift): boolean {
  return change.startsWith(WIDENS_DELETE);
}

async function sourceDrift(locked: SourceLock, source: Source): Promise<Drift[]> {
  const catalog = await readCatalog(source, locked.tables);
  const [unusable] =
    source.engine === locked.engine ? catalog.unsupported : [`It is no longer ${locked.engine}.`];
  return locked.tables.flatMap((table) => {
    const changes = unusable
      ? [{ change: `is in a source that cannot be used. ${unusable.replace(/\.$/, "")}` }]
      : [...tableChanges(table, findTable(catalog, table))];
    const place = { source: locked.name, schema: table.schema, table: table.name };
    return changes.map((change) => ({ ...place, ...change }));
  });
}

function* tableChanges(was: Table, now: CatalogTable | undefined): Generator<Change> {
  if (!now) return yield { change: "is gone, or hidden from the reader" };
  if (now.kind !== was.kind) yield { change: `changed in kind from ${was.kind} to ${now.kind}` };
  if (now.rowSecurity !== was.rowSecurity) {
    yield { change: `has had row security turned ${now.rowSecurity ? "on" : "off"}` };
  }
  for (const key of was.uniqueKeys) {
    if (now.uniqueKeys.some((unique) => isWithin(unique, key))) continue;
    yield { change: `has lost its unique key (${key.join(", ")})` };
  }
  for (const column of was.columns) {
    const change = columnChange(column, now);
    if (change) yield { column: column.name, ...change };
  }
  if (was.written && was.transactional && !now.transactional) {
    yield { change: "can no longer undo a failed change", writesOnly: true };
  }
  for (const effect of was.written === "deleted_from" ? now.deleteEffects : []) {
    if (was.deleteEffects.includes(effect)) continue;
    yield { change: `${WIDENS_DELETE}, through ${effect}`, writesOnly: true };
  }
}

function columnChange(was: Column, table: CatalogTable): Change | undefined {
  const now = table.columns.find(({ name }) => name === was.name);
  if (!now) return { change: "is gone, or hidden from the reader" };
  if (now.native !== was.native && !isLongerText(was, now)) {
    return { change: `changed in type from ${was.native} to ${now.native}` };
  }
  if (
    now.type !== was.type ||
    canonicalJson(now.members ?? []) !== canonicalJson(was.members ?? [])
  ) {
    return { change: "has other values in its type" };
  }
  if (now.collation !== was.collation) return { change: "has another collation" };
  if (now.nullable && !was.nullable) return { change: "may now be NULL" };
  if (now.generated !== was.generated) {
    return { change: `is ${now.generated ? "now" : "no longer"} generated`, writesOnly: true };
  }
  return undefined;
}

/** More room for text changes no answer, and the lock's tighter limit still holds for writes. */
function isLongerText(was: Column, now: Column): boolean {
  const areStrings = was.textKind === "string" && now.textKind === "string";
  const hasGrown = (now.maxLength ?? Infinity) >= (was.maxLength ?? Infinity);
  return areStrings && hasGrown && was.wireType === now.wireType;
}
