import type { Scope } from "../auth/scope.ts";
import { Refused, refuse } from "../base/errors.ts";
import type { Value } from "../base/value.ts";
import { fitsWireType } from "../contract/lock.ts";
import { asRefusal } from "../database/failure.ts";
import { MAX_REPLY_BYTES, type ResultSet, type Source } from "../database/source.ts";
import { decodeValue } from "../database/values.ts";
import { dialectOf } from "../engines/reads.ts";
import { type Protection, refuseUnprotected } from "../query/protection.ts";
import { finishRows, type Page, pageOf } from "../query/release/page.ts";
import type { Row } from "../query/release/row.ts";
import { compile, type Statement } from "../query/statement.ts";
import type { OutputColumn, Query } from "../query/tree/query.ts";
import type { Expr } from "../query/tree/tree.ts";
import { isReal, shownType } from "../query/tree/types.ts";

/** A page of real values. Whoever shows it to a model swaps the withheld ones for tokens. */
export interface QueryResult extends Page {
  columns: OutputColumn[];
  notes: string[];
}

/** One read: one statement, one round trip, one page. */
export async function runQuery(
  query: Query,
  scope: Scope,
  source: Source,
  protection?: Protection,
): Promise<QueryResult> {
  if (query.minGroupSize > 1 && !protection) refuseUnprotected(query);
  const statement = compile(
    { ...query, tree: protection?.tree ?? query.tree },
    scope,
    dialectOf(query.resource),
  );
  const options = { timeoutMs: query.limits.timeoutMs, settings: new Map(scope.settings) };
  let result: ResultSet;
  try {
    result = await source.read(statement.sql, options).catch(asRefusal);
  } catch (error) {
    const limit = shorterPage(query, error);
    if (limit === undefined) throw error;
    return runQuery({ ...query, limit }, scope, source);
  }
  checkTypes(result, statement);
  checkKeys(result, statement);
  let rows = decodeRows(result, statement, query);
  if (query.maxFetched !== undefined) {
    if (rows.length > query.maxFetched) refuseTooMany(query);
    rows = finishRows(protection ? await protection.release(rows) : rows, query);
  }
  return { columns: query.columns, ...pageOf(rows, query), notes: query.notes };
}

/** A value of another type than the lock's could be decoded, compared or summed wrongly. */
function checkTypes({ columns }: ResultSet, { probes }: Statement): void {
  for (const [{ resource, column }, place] of probes) {
    if (fitsWireType(column, columns[place]?.wireType)) continue;
    const { fields, name } = resource;
    const what = fields.has(column.name) ? `${column.name} of ${name}` : `A column of ${name}`;
    refuse(
      "DRIFT",
      `${what} has another type than when the contract was activated.`,
      "Leave it out, or ask an operator to run `ambit contract rescan` and activate the result.",
      { source_queried: true },
    );
  }
}

/** A join to a key that repeats would count each row that points at it twice. */
function checkKeys({ rows: [row] }: ResultSet, { repeats }: Statement): void {
  for (const [{ name }, place] of repeats) {
    if (!decodeValue(row?.[place] ?? null, { type: "boolean" })) continue;
    refuse(
      "DRIFT",
      `Several rows of ${name} have the same key, so a join to it would repeat rows.`,
      "Leave it out, or ask an operator to mend its rows or declare a key that is unique.",
      { source_queried: true },
    );
  }
}

function decodeRows({ rows }: ResultSet, statement: Statement, { terms }: Query): Row[] {
  const { values, ranks, verdicts, extras } = statement;
  const decoders = terms.map(({ value }) => decoderFor(value));
  return rows.map((cells) => {
    const at = (place: number | undefined): string | null => cells[place ?? -1] ?? null;
    const decided = [...verdicts].map(
      ([test, place]) => [test, /^[t1]/.test(`${at(place)}`)] as const,
    );
    return {
      values: decoders.map((decode, term) => decode(at(values[term]))),
      ranks: ranks.map((place) => (place === undefined ? undefined : Number(at(place)))),
      extras: extras.map(at),
      verdicts: decided.length > 0 ? new Map(decided) : undefined,
    };
  });
}

function decoderFor(value: Expr): (text: string | null) => Value {
  const facts = { type: shownType(value), elementType: value.storedAs?.elementType };
  const decode = (text: string | null): Value => decodeValue(text, facts);
  return value.type === "float" && isReal(value) ? (text) => asReal(decode(text)) : decode;
}

/** A float of four bytes with the fewest digits that tell it apart: 0.1, not 0.10000000149011612. */
function asReal(value: Value): Value {
  if (typeof value !== "number") return value;
  const shorter = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return shorter.find((number) => Math.fround(number) === value) ?? value;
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
