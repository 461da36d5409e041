import type { Scope } from "../auth/scope.ts";
import { attempt, refuse, unwrap } from "../base/errors.ts";
import type { Value } from "../base/value.ts";
import { fitsWireType } from "../contract/lock.ts";
import { asRefusal } from "../database/failure.ts";
import { forgetReplies, roomFor } from "../database/reply-memory.ts";
import type { ResultSet, Source } from "../database/source.ts";
import { decodeValue } from "../database/values.ts";
import { dialectOf } from "../engines/reads.ts";
import { type Caps, firstCaps, isWithheldTerm } from "../query/long-values.ts";
import { type Protection, refuseUnprotected } from "../query/protection.ts";
import { finishRows, type Page, pageOf } from "../query/release/page.ts";
import type { Row } from "../query/release/row.ts";
import { compile, type Statement } from "../query/statement.ts";
import type { OutputColumn, Query } from "../query/tree/query.ts";
import type { Expr } from "../query/tree/tree.ts";
import { isReal, shownType } from "../query/tree/types.ts";

/** The first, one for long values, one if that reply is too large, and one if a row has grown. */
const MAX_STATEMENTS = 4;

/** A page of real values. Whoever shows it to a model swaps the withheld ones for tokens. */
export interface QueryResult extends Page {
  columns: OutputColumn[];
  notes: string[];
}

/** The statement with which a read begins. */
export function firstStatement(query: Query, scope: Scope, protection?: Protection): Statement {
  if (query.minGroupSize > 1 && !protection) refuseUnprotected(query);
  return compile(
    { ...query, tree: protection?.tree ?? query.tree },
    scope,
    dialectOf(query.resource),
  );
}

/** One read. It is one statement, unless a page turns out to have room for long values. */
export async function runQuery(
  query: Query,
  scope: Scope,
  source: Source,
  protection?: Protection,
  first: Statement = firstStatement(query, scope, protection),
): Promise<QueryResult> {
  const tree = protection?.tree ?? query.tree;
  const isPage = query.maxFetched === undefined;
  const startMs = Date.now();
  let {
    limit,
    limits: { timeoutMs },
  } = query;
  let caps = firstCaps(query);

  /**
   * The answer, or nothing if another statement is needed. A waiting function keeps all its
   * variables, so in the loop itself these rows would outlast their turn at the memory.
   */
  async function fetchPage(known?: Statement): Promise<QueryResult | undefined> {
    const asked = { ...query, tree, limit };
    const statement = known ?? compile(asked, scope, dialectOf(query.resource), caps);
    const options = { timeoutMs, settings: new Map(scope.settings) };
    const result = await attempt(() => source.read(statement.sql, options).catch(asRefusal));
    timeoutMs = Math.max(1, query.limits.timeoutMs - (Date.now() - startMs));
    // Escapes and hex can make a reply several times as long as its values.
    if (!result.ok && result.code === "TOO_LARGE" && isPage && limit > 1) {
      limit = 1;
      return undefined;
    }
    const rows = await rowsOf(unwrap(result), statement, asked, protection);
    const { unfetched, ...page } = pageOf(rows, query, limit);
    if (unfetched.length === 0) return { columns: query.columns, ...page, notes: query.notes };
    limit = page.rows.length + unfetched.length;
    caps = capsFor(unfetched, caps);
    return undefined;
  }

  for (let statements = 0; statements < MAX_STATEMENTS; statements++) {
    forgetReplies();
    const answer = await fetchPage(statements === 0 ? first : undefined);
    if (answer) return answer;
  }
  refuse("CONFLICT", "The rows kept growing while they were read.", "Ask again.", {
    source_queried: true,
  });
}

async function rowsOf(
  result: ResultSet,
  statement: Statement,
  query: Query,
  protection: Protection | undefined,
): Promise<Row[]> {
  checkTypes(result, statement);
  checkKeys(result, statement);
  const rows = decodeRows(result, statement, query);
  if (query.maxFetched === undefined) return rows;
  if (rows.length > query.maxFetched) refuseTooMany(query);
  if (protection) await roomFor(protection.sketchBytes(rows)).catch(asRefusal);
  return finishRows(protection ? await protection.release(rows) : rows, query);
}

/** Caps that let these rows' values through. */
function capsFor(rows: Row[], caps: Caps): Caps {
  const raised = (term: number, cap: number): number =>
    rows.reduce((most, { omitted }) => Math.max(most, omitted?.[term] ?? 0), cap);
  return new Map([...caps].map(([term, cap]) => [term, raised(term, cap)]));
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

function decodeRows({ rows }: ResultSet, statement: Statement, query: Query): Row[] {
  const { values, standIns, ranks, verdicts, extras } = statement;
  const decoders = query.terms.map(({ value }) => decoderFor(value));
  const bounded = standIns.flatMap((place, term) =>
    place === undefined ? [] : { place, term, isDigest: isWithheldTerm(query, term) },
  );
  return rows.map((cells) => {
    const at = (place: number | undefined): string | null => cells[place ?? -1] ?? null;
    const decided = [...verdicts].map(
      ([test, place]) => [test, /^[t1]/.test(`${at(place)}`)] as const,
    );
    const row: Row = {
      values: decoders.map((decode, term) => decode(at(values[term]))),
      ranks: ranks.map((place) => (place === undefined ? undefined : Number(at(place)))),
      extras: extras.map(at),
      verdicts: decided.length > 0 ? new Map(decided) : undefined,
    };
    for (const { place, term, isDigest } of bounded) {
      const standIn = at(place);
      if (standIn === null || row.values[term] !== null) continue;
      row.values[term] = isDigest ? [standIn] : "";
      if (isDigest) continue;
      row.omitted ??= [];
      row.omitted[term] = Number(standIn);
    }
    return row;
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
