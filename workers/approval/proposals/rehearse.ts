import { type SQL, sql } from "drizzle-orm";
import { refuse } from "../../../shared/base/errors.ts";
import type { Report } from "../../../shared/base/findings.ts";
import { groupBy } from "../../../shared/base/group-by.ts";
import { advancersOf, advancingGuard } from "../../../shared/change/guard.ts";
import { writtenLinks } from "../../../shared/change/links.ts";
import { selectReceiptSql } from "../../../shared/change/statements/receipts.ts";
import {
  dependencyColumns,
  dependencyNamed,
  findWrite,
  receiptColumns,
  settableColumns,
  versionColumn,
  type Write,
} from "../../../shared/change/write.ts";
import { scopeKeys } from "../../../shared/contract/implied.ts";
import { type Boundary, type Resource, scopeLinks } from "../../../shared/contract/model.ts";
import { refusalFor } from "../../../shared/database/failure.ts";
import { type Source, SourceError, type SourceFailure } from "../../../shared/database/source.ts";
import type { WriteDialect } from "../../../shared/database/write-dialect.ts";
import { WRITE_DIALECTS, writeDialectOf } from "../../../shared/engines/writes.ts";
import { commas } from "../../../shared/query/operators/table.ts";
import { tableSql } from "../../../shared/query/writer/writer.ts";
import { placeKey } from "../../../shared/source/place.ts";
import type { Probe } from "../../../shared/tools/probes.ts";
import type { Services } from "../base/services.ts";
import { type TenantAuthority, writingIn } from "../tenants/places.ts";
import { missingReceiptParts, receiptsMode } from "./receipts.ts";

/*
 * Asks a database whether the write credential may do what a commit does. Each statement matches
 * no row, so the database checks its rights, roles and passwords included, and changes nothing.
 */

const TIMEOUT_MS = 5000;
/** Postgres casts a policy's settings even when no row matches. This text casts to a number and to a UUID. */
const ANY_SETTING = "0".repeat(32);
const UNANSWERED: SourceFailure[] = ["unreachable", "no_reply", "timeout", "contention", "busy"];
const UNDONE_BY = { insert: "delete", delete: "insert", update: "update" } as const;

/** One right, in the words of a GRANT, and statements that fail without it. */
type Need = [right: string, statements: SQL[]];

export function commitProbes(services: Services, authority: TenantAuthority): Probe[] {
  const { model, tenant } = authority;
  const writes = [...model.capabilities.keys()]
    .flatMap((name) => findWrite(model, name) ?? [])
    .filter(({ resource }) => (resource.boundary.spec.organization ?? tenant) === tenant);
  const bySql = writes.filter(({ body }) => body.writeback.via === "sql");
  const writerFor = async (boundary: Boundary): Promise<Source> =>
    (await writingIn(services, authority, boundary)).writeSource(boundary.spec.source);

  const grants = writes.map(
    (write): Probe => ({
      check: "commit's grants",
      subject: write.spec.name,
      passed: "The write credential has each right that a commit needs.",
      async run(report) {
        if (!bySql.includes(write)) {
          return report.skip("Your application applies it, and a trial call could change a row.");
        }
        await checkGrants(await writerFor(write.resource.boundary), write, tenant, report);
      },
    }),
  );
  const places = groupBy(bySql, ({ resource }) => placeKey(resource.boundary));
  const receipts = [...places.values()]
    .flatMap((sharing) => sharing.slice(0, 1))
    .map(
      ({ resource: { boundary } }): Probe => ({
        check: "receipt table",
        subject: boundary.spec.source,
        passed: "The write credential can read it and insert into it.",
        run: async (report) => checkReceipts(await writerFor(boundary), services.env, report),
      }),
    );
  return [...receipts, ...grants];
}

export async function checkReceipts(
  writer: Source,
  settings: { AMBIT_RECEIPTS?: string },
  report: Report,
): Promise<void> {
  const mode = receiptsMode(settings);
  if (mode === "ledger") return report.skip("AMBIT_RECEIPTS is ledger, so none is used.");
  const { receipts, rehearsal } = WRITE_DIALECTS[writer.engine];
  const fix = `Run what \`ambit receipts sql --engine ${writer.engine}\` prints, as the owner.`;
  const fail = (what: string): void =>
    report.fail(`It cannot ${what} the receipt table, so no change can be applied.`, fix);
  const select = [selectReceiptSql(writer.engine, "")];
  const insert = rehearsal(
    sql`insert into ${receipts.table} select * from ${receipts.table} where false`,
  );

  const [missing] = mode === "auto" ? await missingReceiptParts(writer).catch(refuseFor) : [];
  if (!missing) {
    if (await failureOf(writer, select)) fail("read");
    else if (await failureOf(writer, insert)) fail("insert into");
    return;
  }
  const creating = await failureOf(writer, [missing.rehearsal]);
  if (creating && creating.code !== receipts.mayCreateCode) return fail("create");
  // MySQL gives a table's creator no right on it, and checks rights before it looks for the table.
  if ((await failureOf(writer, insert))?.failure === "denied") return fail("use");
  report.pass("The write credential can create the receipt table, as the first commit will.");
}

async function checkGrants(
  writer: Source,
  write: Write,
  tenant: string,
  report: Report,
): Promise<void> {
  const { rowSecurity, tenantBinding } = write.resource.boundary.context;
  const settings = new Map(
    rowSecurity.map(({ setting, binding }) => [
      setting,
      binding === tenantBinding ? tenant : ANY_SETTING,
    ]),
  );
  const dialect = writeDialectOf(write.resource);
  const needs = needsOf(write, dialect);
  const all = needs.flatMap(([, statements]) => statements);
  if (!(await failureOf(writer, all, settings))) return;
  const lacking: string[] = [];
  for (const [right, statements] of new Map(needs)) {
    const error = await failureOf(writer, statements, settings);
    if (error?.failure === "denied" || error?.code === dialect.abortCode) lacking.push(right);
    else if (error && error.failure !== "data") refuseFor(error);
  }
  if (lacking.length === 0) {
    return report.skip("Its row security takes no stand-in for a real caller.");
  }
  report.fail(
    `The write credential may not ${lacking.join(", or ")}.`,
    "Grant that to its role, and check that its URL is the primary's. docs/sources.md has the grants.",
  );
}

function needsOf(write: Write, dialect: WriteDialect): Need[] {
  const { resource, body } = write;
  const settable = settableColumns(write);
  const selecting = body.where.map(({ field }) => field);
  const shown = [...receiptColumns(write), ...settable, ...selecting];
  const linked = writtenLinks(write, settable).flatMap(({ target, targetColumns }) =>
    target ? reading(target, targetColumns) : [],
  );
  const depended = body.dependsOn.flatMap(({ capability }): Need[] => {
    const dependency = dependencyNamed(write, capability);
    const rows = { table: tableSql(dependency.resource), where: sql`false`, count: 0 };
    return [
      ...reading(dependency.resource, dependencyColumns(write, dependency)),
      [`lock rows of ${dependency.resource.table.name}`, [dialect.hold(rows)]],
    ];
  });
  const { operation } = body;
  const operations =
    operation === "call" ? [] : [operation, ...(body.reversible ? [UNDONE_BY[operation]] : [])];
  const changes = [...new Set(operations)].flatMap((each) => changing(write, each, dialect));
  return [...reading(resource, shown), ...linked, ...depended, ...changes];
}

/** A row is found through its scope, which may lead to other tables. */
function reading(resource: Resource, columns: string[]): Need[] {
  const { spec, table } = resource;
  const owners = scopeLinks(resource);
  const keys = [...spec.primaryKey, ...scopeKeys(spec), ...spec.always.map(({ field }) => field)];
  const wanted = [...keys, ...owners.flatMap((link) => link.spec.columns), ...columns];
  const names = table.columns.map(({ name }) => name).filter((name) => wanted.includes(name));
  const statement = sql`select ${listOf(names)} from ${tableSql(resource)} where false`;
  return [
    [`SELECT (${names.join(", ")}) ON ${table.name}`, [statement]],
    ...owners.flatMap(({ to }) => reading(to, [])),
  ];
}

function changing(write: Write, operation: keyof typeof UNDONE_BY, dialect: WriteDialect): Need[] {
  const { resource, body } = write;
  const [table, { name }] = [tableSql(resource), resource.table];
  const need = (right: string, statement: SQL): Need => [
    `${right} ON ${name}`,
    dialect.rehearsal(sql`${statement} where false`),
  ];
  if (operation === "delete") return [need("DELETE", sql`delete from ${table}`)];
  if (operation === "update") {
    const [advancer] = advancersOf(write, {
      triggers: [],
      cascadingColumns: [],
      hidesTriggers: false,
    });
    const guard = advancer === "ambit" && advancingGuard(write) ? versionColumn(write) : undefined;
    const names = [...new Set([...settableColumns(write), ...(guard ? [guard] : [])])];
    const same = names.map((each) => sql`${sql.identifier(each)} = ${sql.identifier(each)}`);
    return [need(`UPDATE (${names.join(", ")})`, sql`update ${table} set ${commas(same)}`)];
  }
  const isNew = body.operation === "insert";
  const given = isNew
    ? [...settableColumns(write), ...scopeKeys(resource.spec)]
    : resource.spec.primaryKey;
  const names = listOf([...new Set(given)]);
  const copy = sql`insert into ${table} (${names}) ${dialect.overridingIdentity} select ${names} from ${table}`;
  const sequences = isNew ? dialect.sequencesRehearsal?.(table) : undefined;
  return [
    need("INSERT", copy),
    ...(sequences ? [[`use the sequences of ${name}`, [sequences]] as Need] : []),
  ];
}

function listOf(names: string[]): SQL {
  return commas(names.map((name) => sql`${sql.identifier(name)}`));
}

/** The error with which the database rejected the statements, if any. Refuses if it gave no verdict. */
async function failureOf(
  writer: Source,
  statements: SQL[],
  settings?: Map<string, string>,
): Promise<SourceError | undefined> {
  try {
    await writer.transact(statements, { timeoutMs: TIMEOUT_MS, settings });
    return undefined;
  } catch (error) {
    if (error instanceof SourceError && !UNANSWERED.includes(error.failure)) return error;
    return refuseFor(error);
  }
}

function refuseFor(error: unknown): never {
  if (!(error instanceof SourceError)) throw error;
  const { code, message, next } = refusalFor(error);
  const check = "Check the write credential's host, user, password and database, and try again.";
  return refuse(code, message, ["schema", "unsupported"].includes(error.failure) ? next : check);
}
