import type { Scope } from "../auth/scope.ts";
import { Refused, refuse } from "../base/errors.ts";
import type { OutputColumn, Query } from "../plan/query.ts";
import { finishRows, type Page, pageOf } from "../release/page.ts";
import type { Row } from "../release/row.ts";
import { refusalFor } from "../source/failure.ts";
import { type ResultSet, type Source, SourceError } from "../source/source.ts";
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
  const result = await read(query, scope, source, guard?.extras);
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

function refuseTooMany({ grain, maxFetched = 0, limits }: Query): never {
  const ranking =
    limits.rankedGroups > maxFetched
      ? ` With order_by, up to ${limits.rankedGroups} are ranked.`
      : "";
  refuse(
    "TOO_LARGE",
    `The plan works on more than ${maxFetched} ${grain}.`,
    grain === "rows"
      ? "Filter the rows first, or leave calculate out."
      : `Filter the rows first, or use fewer or coarser groups.${ranking}`,
    { source_queried: true },
  );
}
