import { type SQL, sql } from "drizzle-orm";
import type { Column } from "../../shared/contract/lock.ts";
import { type Source, SourceError } from "../../shared/database/source.ts";
import { snakeCase } from "./names.ts";
import { isCategory, reasonToKeepOut } from "./sensitive.ts";
import { type Drafted, isCode, type JsonKey } from "./tables.ts";
import { isOptional } from "./tenancy.ts";

/* The only part of `init` that reads rows. They are any tenant's, and a contract is shown to all, so
 * nothing is kept of them but plain words that look like an application's own vocabulary. */

export const SAMPLE_ROWS = 1000;
const TIMEOUT_MS = 3000;
/** With `SAMPLE_ROWS`, this keeps a reply under its limit of 10 MB. */
const MAX_VALUE_BYTES = 4000;
const MAX_VALUES = 16;
const MAX_KEYS = 20;
const MAX_DEPTH = 3;
/** A key in fewer of the documents is likely to be data, such as a user's name. */
const MIN_KEY_SHARE = 0.02;

/** Besides categories. These are labels only if their values repeat. */
const MAYBE_LABEL = /(^|_)(code|event(_name)?|action|topic|industry|reason|result|outcome|model)$/;
/** No sample shows all of these. */
const OPEN_ENDED = /(^|_)(country(_code)?|time_?zone|locale|language|brand|screen)$|^utm_/;
const WORD = /^\p{L}[\p{L}\p{N}_ .:/-]{0,39}$/u;
const KEY = /^[A-Za-z_]\w{0,39}$/;
/** What a word seldom has, and an id or a token often does. */
const RANDOM = /\d{3}|\d\p{L}+\d|[\p{L}\d]{24}|^[a-z]{2,4}_(live|test)_/u;

/** Fills in each table's suggestions, and returns the tables that could not be read. */
export async function sampleTables(source: Source, tables: Drafted[]): Promise<Drafted[]> {
  const failed: Drafted[] = [];
  const read = async (each: Drafted, value: SQL): Promise<(string | null)[]> => {
    const { rows } = await source.read(sampleSql(each, value), { timeoutMs: TIMEOUT_MS });
    return rows.map(([text]) => text ?? null);
  };
  // A limit does not bound the work behind a view or a foreign table.
  for (const each of tables.filter(({ table }) => !["view", "foreign"].includes(table.kind))) {
    try {
      for (const column of each.columns.filter((one) => isWorthSampling(each, one))) {
        const rows = await read(each, shortTextSql(source, column));
        const texts = rows.filter((text) => text !== null);
        each.suggestions.set(
          column.name,
          column.type === "json"
            ? { keys: keysOf(each, column, texts) }
            : { values: valuesOf(column, texts) },
        );
      }
      for (const link of each.links.filter((one) => one.guessed && isOptional(each, one))) {
        const isSet = link.columns.map((name) => sql`t.${sql.identifier(name)} is not null`);
        const rows = await read(each, sql`case when ${sql.join(isSet, sql` and `)} then 1 end`);
        link.isUnused = rows.length > 0 && rows.every((row) => row === null);
      }
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      failed.push(each);
    }
  }
  return failed;
}

function isWorthSampling(each: Drafted, column: Column): boolean {
  const { name, type, textKind } = column;
  const reason = each.keptOut.get(name);
  if (type === "json") return each.rows && (reason === undefined || reason === "unstructured");
  if (reason || each.table.allowedValues.has(name) || OPEN_ENDED.test(snakeCase(name)))
    return false;
  // Beside a `name`, a `code` is what a tenant calls that one row, such as a coupon.
  const isOwnCode =
    snakeCase(name) === "code" && each.columns.some((one) => /^(name|title)$/i.test(one.name));
  const isLabel = isCategory(column) || (MAYBE_LABEL.test(snakeCase(name)) && !isOwnCode);
  return isCode(each, column) || (textKind === "string" && isLabel);
}

function shortTextSql({ engine }: Source, { name }: Column): SQL {
  const text = sql`cast(t.${sql.identifier(name)} as ${sql.raw(engine === "mysql" ? "char" : "text")})`;
  return sql`case when octet_length(${text}) <= ${sql.raw(`${MAX_VALUE_BYTES}`)} then ${text} end`;
}

/** The highest keys are usually the newest rows, and the key's index finds them without a sort. */
function sampleSql({ table, key }: Drafted, value: SQL): SQL {
  const isIndexed = table.uniqueKeys.some((unique) => `${unique}` === `${key}`);
  const newest = key.map((part) => sql`t.${sql.identifier(part)} desc`);
  return sql`
    select ${value}
    from ${sql.identifier(table.schema)}.${sql.identifier(table.name)} as t
    ${isIndexed ? sql`order by ${sql.join(newest, sql`, `)}` : sql``}
    limit ${sql.raw(`${SAMPLE_ROWS}`)}`;
}

/** All of the values or none: a filter can name only what `VALUES` lists. */
function valuesOf(column: Column, texts: string[]): string[] | undefined {
  const values = [...new Set(texts)];
  if (values.length === 0 || values.length > MAX_VALUES) return undefined;
  if (column.type === "integer") {
    const codes = values.map(Number).sort((a, b) => a - b);
    return codes.every((code) => Math.abs(code) < 1000) ? codes.map(String) : undefined;
  }
  const repeats = isCategory(column) || texts.length >= 2 * values.length;
  const areWords = values.every((value) => WORD.test(value) && !RANDOM.test(value));
  return repeats && areWords ? values.sort() : undefined;
}

/** The commonest keys that hold one kind of scalar, each judged as a column of that name would be. */
function keysOf(each: Drafted, column: Column, texts: string[]): JsonKey[] {
  const found = new Map<string, unknown[]>();
  const collect = (value: unknown, path: string[]): void => {
    if (value === null || Array.isArray(value)) return;
    if (typeof value !== "object") {
      const seen = found.get(path.join(".")) ?? [];
      seen.push(value);
      if (path.length > 0) found.set(path.join("."), seen);
    } else if (path.length < MAX_DEPTH) {
      for (const [key, inner] of Object.entries(value)) {
        if (KEY.test(key) && !RANDOM.test(key)) collect(inner, [...path, key]);
      }
    }
  };
  for (const text of texts) collect(JSON.parse(text), []);

  return [...found]
    .filter(([, values]) => values.length >= MIN_KEY_SHARE * texts.length)
    .sort(([, a], [, b]) => b.length - a.length)
    .flatMap(([dotted, values]): JsonKey[] => {
      const type = commonType(values);
      const key = type && { path: dotted.split("."), type };
      // An address or a URL under a plain name.
      const isLocator = values.some((value) => /@|:\/\//.test(String(value)));
      return key && !isLocator && !isSensitive(each, column, key) ? [key] : [];
    })
    .slice(0, MAX_KEYS);
}

/** Every number is `numeric`: as `bigint`, a later 1.5 would silently drop out of a sum. */
function commonType(values: unknown[]): JsonKey["type"] | undefined {
  const kinds = new Set(values.map((value) => typeof value));
  if (kinds.size > 1) return undefined;
  return kinds.has("number") ? "numeric" : kinds.has("boolean") ? "boolean" : "text";
}

function isSensitive({ table }: Drafted, column: Column, { path, type }: JsonKey): boolean {
  const leaf: Column = { ...column, native: "", type: type === "numeric" ? "decimal" : type };
  // A bare `name` in a document is taken for a person's.
  const around = { table: table.name, comment: "", columns: ["email"], textIsLong: false };
  const reasonFor = (name: string, within = table.name) =>
    reasonToKeepOut({ ...leaf, name }, { ...around, table: within });
  // `data.plan` is no free text for being under `data`, but `address.state` is personal for being under `address`.
  const outer = [...path.slice(0, -1), path.join("_")].map((name) => reasonFor(name, ""));
  return (
    reasonFor(path.at(-1) ?? "", path.at(-2)) !== undefined ||
    outer.some((reason) => reason !== undefined && reason !== "free text")
  );
}
