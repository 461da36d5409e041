import type { Scope } from "../auth/scope.ts";
import { Refused, refuse } from "../base/errors.ts";
import type { OutputColumn, Query } from "../plan/query.ts";
import { finishRows, type Page, pageOf } from "../release/page.ts";
import type { Row } from "../release/row.ts";
import { refusalFor } from "../source/failure.ts";
import { MAX_REPLY_BYTES, type ResultSet, type Source, SourceError } from "../source/source.ts";
import type { Extra } from "../sql/grouped.ts";
import { compileSelect } from "../sql/select.ts";
import { checkTypes, decodeRows } from "./decode.ts";

/** A page of real values. Whoever shows it to a model swaps the withheld ones for tokens. */
export interface QueryResult extends Page {
  columns: OutputColumn[];
  notes: string[];
}

/** What decides which groups of a protected query may be released. */
export interface Guard {
  /** Carried by the same statement, and returned in each row's `extras`. */
  extras: Extra[];
  /** The groups to release. Every later step sees only these. */
  release(groups: Row[]): Promise<Row[]>;
}

/** One read: one statement, one round trip, one page. */
export async function runQuery(
  query: Query,
  scope: Scope,
  source: Source,
  guard?: Guard,
): Promise<QueryResult> {
  if (query.minGroupSize > 1 && (!guard || query.grain !== "groups")) {
    refuse(
      "NOT_ALLOWED",
      `Answers here must cover at least ${query.minGroupSize} entities, which this call cannot check.`,
      "Ask for an aggregate through the MCP endpoint.",
    );
  }
  let result: ResultSet;
  try {
    result = await read(query, scope, source, guard?.extras);
  } catch (error) {
    const limit = shorterPage(query, error);
    if (limit === undefined) throw error;
    return runQuery({ ...query, limit }, scope, source);
  }
  checkTypes(result, query);
  let rows = decodeRows(result, query);
  if (query.maxFetched !== undefined) {
    if (rows.length > query.maxFetched) refuseTooMany(query);
    rows = finishRows(guard ? await guard.release(rows) : rows, query);
  }
  return { columns: query.columns, ...pageOf(rows, query), notes: query.notes };
}

async function read(
  query: Query,
  scope: Scope,
  source: Source,
  extras?: Extra[],
): Promise<ResultSet> {
  const statement = compileSelect(query, scope, extras);
  const options = { timeoutMs: query.limits.timeoutMs, settings: new Map(scope.settings) };
  try {
    return await source.read(statement, options);
  } catch (error) {
    throw error instanceof SourceError ? new Refused(refusalFor(error)) : error;
  }
}

/** Where long rows made a page too large to fetch, as many as fit even if each fills an answer. */
function shorterPage({ maxFetched, limit, limits }: Query, error: unknown): number | undefined {
  const isTooLarge = error instanceof Refused && error.refusal.code === "TOO_LARGE";
  // On the wire a value can be twice as long as in an answer, and one more row is always fetched.
  const rows = Math.max(1, Math.floor(MAX_REPLY_BYTES / limits.bytes / 4));
  return isTooLarge && maxFetched === undefined && rows < limit ? rows : undefined;
}

function refuseTooMany({ grain, maxFetched = 0, limits }: Query): never {
  const ranking =
    maxFetched === limits.groups && limits.rankedGroups > maxFetched
      ? ` With order_by, up to ${limits.rankedGroups} are ranked.`
      : "";
  refuse(
    "TOO_LARGE",
    `The plan works on more than ${maxFetched} ${grain}.`,
    grain === "rows"
      ? "Filter the rows first, select fewer fields, or leave calculate out."
      : `Filter the rows first, or use fewer measures, or fewer or coarser groups.${ranking}`,
    { source_queried: true },
  );
}
