import Big from "big.js";
import * as parser from "libpg-query";
import type { Value } from "../../shared/base/value.ts";
import { sqlQuestion } from "../../shared/query/sql/translate.ts";
import { type Asking, CONTEXT, type Reader } from "../plan/support/reader.ts";
import type { Rows } from "../support/engines.ts";

await parser.loadModule();

/** The start of a contract whose one boundary allows SQL. */
export const FIRM = `${CONTEXT}
CREATE BOUNDARY firm
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END`;

function planOf({ model }: Reader, sql: string) {
  return sqlQuestion(sql, [...model.boundaries.values()], parser).plan;
}

export async function askSql(reader: Reader, sql: string, asking?: Asking) {
  return reader.ask(planOf(reader, sql), asking);
}

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;

/** A value of an answer against Postgres's text. Fractions must agree to nine digits. */
function isSame(value: Value | undefined, text: string | null | undefined) {
  if (value === null || text === null) return value === text;
  if (typeof value === "boolean") return text === (value ? "t" : "f");
  const [ours, theirs] = [String(value), String(text)];
  if (NUMBER.test(ours) && NUMBER.test(theirs)) {
    const isInexact = typeof value === "number" || /\.\d{6}/.test(ours);
    const margin = isInexact ? new Big(theirs).abs().times(1e-9).plus(1e-9) : 0;
    return new Big(ours).minus(theirs).abs().lte(margin);
  }
  const asTime = theirs.replace(/^(\d{4}-\d\d-\d\d) (\d\d:[\d:.]+)(\+00)?$/, "$1T$2Z");
  return ours === theirs || ours === asTime;
}

/**
 * Whether these rows are an answer that Postgres may give. SQL leaves the order of ties open, so
 * Postgres sorts them both ways, and any of a run of tied rows may stand at any place in the run.
 */
export async function agrees(
  rows: Value[][],
  width: number,
  sql: string,
  run: (sql: string) => Promise<Rows>,
) {
  const [, body = "", limit] = /^(.*?)(?:\s+limit (\d+))?\s*$/is.exec(sql) ?? [];
  let outermost = body;
  while (/\([^()]*\)/.test(outermost)) outermost = outermost.replace(/\([^()]*\)/g, "");
  const start = /order by/i.test(outermost) ? "," : " order by";
  const sorted = (direction: string) =>
    run(`${body}${start} ${Array.from({ length: width }, (_, i) => `${i + 1} ${direction}`)}`);
  const [up, down] = [await sorted("asc"), await sorted("desc")];
  if (rows.length !== Math.min(up.length, Number(limit ?? Infinity))) return false;
  if (up[0] && up[0].length !== width) return false;

  const spelled = (part: Rows) =>
    part
      .map((row) => JSON.stringify(row))
      .sort()
      .join();
  for (let first = 0, end = 1; first < rows.length; end++) {
    const tied = up.slice(first, end);
    if (end < up.length && spelled(tied) !== spelled(down.slice(first, end))) continue;
    for (const row of rows.slice(first, end)) {
      const match = tied.findIndex((other) => other.every((text, i) => isSame(row[i], text)));
      if (match < 0) return false;
      tied.splice(match, 1);
    }
    first = end;
  }
  return true;
}
