import Big from "big.js";
import * as parser from "libpg-query";
import type { Value } from "../../shared/base/value.ts";
import { sqlQuestion } from "../../shared/query/sql/translate.ts";
import type { Asking, Reader } from "../plan/support/reader.ts";
import { CONTEXT } from "../support/context.ts";
import type { Rows } from "../support/engines.ts";

await parser.loadModule();

/** The start of a contract whose one boundary allows SQL. */
export const FIRM = `${CONTEXT}
CREATE BOUNDARY firm
  USING CONTEXT app
  SOURCE main
  ALLOW SQL
END`;

function planOf(reader: Reader, sql: string, asking?: Asking) {
  return sqlQuestion(sql, reader.boundariesFor(asking), parser).plan;
}

/** The plan of a SELECT in one of several boundaries. */
export function planIn(reader: Reader, boundary: string, sql: string, asking?: Asking) {
  const own = reader.boundariesFor(asking).filter(({ spec }) => spec.name === boundary);
  const { plan } = sqlQuestion(sql, own, parser);
  return { ...plan, from: `${boundary}.${plan.from}` };
}

export async function askSql(reader: Reader, sql: string, asking?: Asking) {
  return reader.ask(planOf(reader, sql, asking), asking);
}

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;

/** A value of an answer against Postgres's text. Fractions must agree to nine digits. */
export function isSame(value: Value | undefined, text: string | null | undefined) {
  if (value === null || text === null) return value === text;
  if (typeof value === "boolean") return text === (value ? "t" : "f");
  const [ours, theirs] = [String(value), String(text)];
  if (NUMBER.test(ours) && NUMBER.test(theirs)) {
    const isInexact = typeof value === "number" ? /[.e]/.test(ours + theirs) : /\.\d{6}/.test(ours);
    const margin = isInexact ? new Big(theirs).abs().times(1e-9).plus(1e-9) : 0;
    return new Big(ours).minus(theirs).abs().lte(margin);
  }
  return ours === theirs || ours === asShown(theirs);
}

/** Postgres's text for a time or for bytes, as an answer spells it. */
function asShown(text: string) {
  if (text.startsWith("\\x")) return Buffer.from(text.slice(2), "hex").toString("base64");
  const [, time, fraction = "", offset = "+00"] =
    /^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(\.\d+)?([+-]\d\d)?$/.exec(text) ?? [];
  return time && `${new Date(`${time}${offset}:00`).toISOString().slice(0, 19)}${fraction}Z`;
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
  if (up[0] && up[0].length !== width) return false;
  const spelled = (part: Rows) =>
    part
      .map((row) => JSON.stringify(row))
      .sort()
      .join();
  const endsRun = (first: number, end: number) =>
    spelled(up.slice(first, end)) === spelled(down.slice(first, end));
  return matches(rows, up, Number(limit ?? Infinity), endsRun);
}

/** Whether these are the first rows of `all`, in any order within each run of tied rows. */
export function matches(
  rows: Value[][],
  all: Rows,
  limit: number,
  endsRun: (first: number, end: number) => boolean,
) {
  if (rows.length !== Math.min(all.length, limit)) return false;
  for (let first = 0, end = 1; first < rows.length; end++) {
    if (end < all.length && !endsRun(first, end)) continue;
    const tied = all.slice(first, end);
    for (const row of rows.slice(first, end)) {
      const match = tied.findIndex((other) => other.every((text, i) => isSame(row[i], text)));
      if (match < 0) return false;
      tied.splice(match, 1);
    }
    first = end;
  }
  return true;
}
