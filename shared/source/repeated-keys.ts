import { type SQL, sql } from "drizzle-orm";
import { canonicalJson } from "../base/digest.ts";
import { Refused } from "../base/errors.ts";
import { scopeKeys } from "../contract/implied.ts";
import { isWithin } from "../contract/lock.ts";
import { columnOf, type Model, type Resource } from "../contract/model.ts";
import { refusalFor } from "../database/failure.ts";
import { type Source, SourceError } from "../database/source.ts";
import { decodeValue } from "../database/values.ts";
import { dialectOf } from "../engines/reads.ts";
import { binaryTextSql } from "../query/operators/storage.ts";
import { commas } from "../query/operators/table.ts";
import { conditionSql } from "../query/statement.ts";
import { allOfSql, columnSql, tableSql } from "../query/writer/writer.ts";
import { namedResources } from "./fit.ts";

const KEYS_PER_QUERY = 20;
const TIMEOUT_MS = 20_000;

interface Check {
  name: string;
  resource: Resource;
}

/** Looks in the rows for repeats of each declared key that the catalog does not show unique. */
export async function repeatedKeys(
  model: Model,
  readSource: (name: string) => Source,
  isWanted: (resource: Resource) => boolean = () => true,
): Promise<string[]> {
  const problems: string[] = [];
  for (const { name: source } of model.lock.sources) {
    const checks = checksOf(model, source, isWanted);
    for (let start = 0; start < checks.length; start += KEYS_PER_QUERY) {
      const batch = checks.slice(start, start + KEYS_PER_QUERY);
      problems.push(...(await runChecks(readSource(source), batch)));
    }
  }
  return problems;
}

function checksOf(
  model: Model,
  source: string,
  isWanted: (resource: Resource) => boolean,
): Check[] {
  const checks = new Map<string, Check>();
  for (const [name, resource] of namedResources(model)) {
    const { table, spec, boundary } = resource;
    const key = [...spec.primaryKey, ...scopeKeys(spec)];
    // A unique index lets NULL repeat.
    const neverNull = spec.primaryKey.filter((column) => !columnOf(resource, column).nullable);
    const isShown = table.uniqueKeys.some((unique) =>
      isWithin(unique, [...neverNull, ...scopeKeys(spec)]),
    );
    const identity = canonicalJson([table.schema, table.name, key, spec.always]);
    if (
      boundary.source.name === source &&
      isWanted(resource) &&
      !isShown &&
      !checks.has(identity)
    ) {
      checks.set(identity, { name, resource });
    }
  }
  return [...checks.values()];
}

async function runChecks(source: Source, checks: Check[]): Promise<string[]> {
  try {
    const statement = sql`select ${commas(checks.map(({ resource }) => repeatsSql(resource)))}`;
    const { rows } = await source.read(statement, { timeoutMs: TIMEOUT_MS });
    return checks
      .filter((_, position) => decodeValue(rows[0]?.[position] ?? null, { type: "boolean" }))
      .map((check) => `${about(check)} is the same in several rows. Declare a key that is unique.`);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    if (["no_reply", "unreachable"].includes(error.failure)) throw new Refused(refusalFor(error));
    const [check] = checks;
    if (check && checks.length === 1) return failedCheck(check, error);
    const alone = await Promise.all(checks.map((each) => runChecks(source, [each])));
    return alone.flat();
  }
}

function failedCheck(check: Check, error: SourceError): string[] {
  // A policy that reads a caller's setting fails without one, and there is no caller here.
  const needsCaller = check.resource.boundary.context.rowSecurity.length > 0;
  if (needsCaller && ["schema", "data"].includes(error.failure)) return [];
  const reason = refusalFor(error).message;
  return [
    `${about(check)} is not shown unique by the catalog, and could not be checked by query. ${reason}`,
  ];
}

function about({ name, resource }: Check): string {
  return `${name}: the key (${resource.spec.primaryKey.join(", ")}) of ${resource.table.name}`;
}

/** The only statement that spans tenants. It answers yes or no, to the operator who activates. */
function repeatsSql(resource: Resource): SQL {
  const { spec } = resource;
  const dialect = dialectOf(resource);
  const scope = scopeKeys(spec);
  const key = [...new Set([...spec.primaryKey, ...scope])].map((name) => {
    const { looseEquality } = columnOf(resource, name);
    const column = columnSql("t", name);
    return scope.includes(name) && looseEquality ? binaryTextSql(dialect.engine, column) : column;
  });
  const isOwned = scope.map((name) => sql`${columnSql("t", name)} is not null`);
  return sql`exists (
    select 1 from ${tableSql(resource)} as t
    where ${allOfSql([...isOwned, conditionSql(resource, "t", spec.always, dialect)])}
    group by ${commas(key)} having count(*) > 1)`;
}
