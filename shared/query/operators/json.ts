import { type SQL, sql } from "drizzle-orm";
import { parseJson } from "../../base/json.ts";
import { isStorable } from "../../base/value.ts";
import { quote } from "../../base/words.ts";
import { call, fixedText, integer, literal, unsupported } from "../tree/build.ts";
import type { Expr, Operator, Spelling } from "../tree/tree.ts";
import { isInteger, type Type } from "../tree/types.ts";
import { elementAt, MAX_INDEX, POSTGRES_INDEX } from "./arrays.ts";
import { asText } from "./casts.ts";
import { closed, flavorOf, opened, openedLeniently } from "./documents.ts";
import { PARSED_TYPES, parsed } from "./parsing.ts";
import { MYSQL_EXACT_TEXT } from "./storage.ts";
import { by, commas, define, fill, optionOf } from "./table.ts";
import { aText } from "./text.ts";

/* Reading the parts of a JSON value. None of these fails: what is not there is NULL. */

const MAX_KEYS = 32;

/** MySQL's names for each of Postgres's kinds. It keeps dates and bytes apart from other strings. */
const KINDS = {
  object: ["OBJECT"],
  array: ["ARRAY"],
  null: ["NULL"],
  boolean: ["BOOLEAN"],
  number: ["INTEGER", "UNSIGNED INTEGER", "DOUBLE", "DECIMAL"],
  string: ["STRING", "DATE", "TIME", "DATETIME", "TIMESTAMP", "BLOB", "BIT", "OPAQUE"],
};
type Kind = keyof typeof KINDS;

function listed(words: string[]): string {
  return words.map((word) => `'${word}'`).join(", ");
}

/**
 * A field that serves as a key or an index picks a part as a filter would, so it needs `FILTER`.
 */
function documentThenKeys(index: number): "plain" | "test" {
  return index === 0 ? "plain" : "test";
}

const ofKindOp = define({
  name: "json_of_kind",
  use: "plain",
  fails: false,
  postgres: by((node) => {
    const kinds = listed(optionOf(node).split(","));
    return `(case when ${flavorOf(node)}_typeof({0}) in (${kinds}) then {0} end)`;
  }),
  mysql: by((node) => {
    const kinds = (optionOf(node).split(",") as Kind[]).flatMap((kind) => KINDS[kind]);
    return `(case when json_type({0}) in (${listed(kinds)}) then {0} end)`;
  }),
});

/** An opened document if it is of one of these kinds, and otherwise NULL. */
export function ofKind(document: Expr, ...kinds: Kind[]): Expr {
  return call(ofKindOp, "json", [document], { storedAs: document.storedAs, option: `${kinds}` });
}

export function mysqlKeyPath(key: string): string {
  return `$.${JSON.stringify(key)}`;
}

/**
 * An array's elements as `c0`, and their places as `c1`. The array is selected first, since MySQL 8.4
 * resolves no subquery in JSON_TABLE's argument, and overlooks an outer query's column there: it
 * would give one row's elements for every row.
 */
export function mysqlElements(array: string, alias: string): string {
  return `(select ${array} as doc limit 1) as ${alias}_of
    join json_table(${alias}_of.doc, '$[*]' columns (c0 json path '$', c1 for ordinality)) as ${alias}`;
}

function mysqlPathTo(key: SQL | undefined, node: Expr): SQL {
  const fixed = fixedText(node);
  if (node.type === "text") {
    return fixed === undefined
      ? sql`concat('$.', json_quote(${key}))`
      : sql`${mysqlKeyPath(fixed)}`;
  }
  const index = "if({0} < 0, concat('last-', -1 - {0}), {0})";
  const path = `(case when {0} between -${MAX_INDEX} and ${MAX_INDEX} then concat('$[', ${index}, ']') end)`;
  return fill(path, [sql`${key}`]);
}

/**
 * MySQL's `$[0]` of a value that is no array gives that value. Postgres does so only for a scalar
 * under `->`.
 */
function mysqlGet([document, key]: SQL[], { args: [, given] }: Expr): SQL | undefined {
  const part = given && sql`json_extract(${document}, ${mysqlPathTo(key, given)})`;
  if (given?.type === "text") return part;
  return sql`(case when json_type(${document}) <> 'OBJECT' then ${part} end)`;
}

/** A step of a path is an index in an array, and a key anywhere else. */
function mysqlPath([document = sql``]: SQL[], { args }: Expr): SQL | undefined {
  const keys = args.slice(1).flatMap((key) => fixedText(key) ?? []);
  if (keys.length < args.length - 1) return undefined;
  return keys.reduce((part, key) => {
    const member = mysqlKeyPath(key);
    const index = /^[ \t-\r]*[+-]?\d+$/.test(key) ? Number(key) : Infinity;
    if (Math.abs(index) > MAX_INDEX) return sql`json_extract(${part}, ${member})`;
    const element = index < 0 ? `$[last-${-1 - index}]` : `$[${index}]`;
    return sql`json_extract(${part}, if(json_type(${part}) = 'ARRAY', ${element}, ${member}))`;
  }, document);
}

const MYSQL_UNQUOTED = MYSQL_EXACT_TEXT.replace(
  "{0}",
  "(case when json_type({0}) <> 'NULL' then json_unquote({0}) end)",
);

/** An operator that gives a part as JSON, and its twin that gives the part as text. */
function extracting(
  name: string,
  arity: [number, number],
  postgres: (more: string) => Spelling,
  mysql: typeof mysqlGet,
): [Operator, Operator] {
  const twin = (isText: boolean): Operator => {
    const more = isText ? "_text" : "";
    const op: Operator = define({
      name: name + more,
      functions:
        name === "json_path" ? `json_extract_path${more} jsonb_extract_path${more}` : undefined,
      arity,
      lower({ args: [value, ...keys] }) {
        const checked = keys.map((key) =>
          name === "json_get" && isInteger(key) ? key : aText(key, "a JSON key"),
        );
        const document = opened(value, op.name);
        return isText
          ? call(op, "text", [document, ...checked])
          : closed(partOf(op, document, checked));
      },
      use: documentThenKeys,
      fails: false,
      postgres: postgres(isText ? ">" : ""),
      mysql(args, node) {
        const part = mysql(args, node);
        return part && isText ? fill(MYSQL_UNQUOTED, [part]) : part;
      },
    });
    return op;
  };
  return [twin(false), twin(true)];
}

function partOf(op: Operator, document: Expr, keys: Expr[]): Expr {
  return call(op, "json", [document, ...keys], { storedAs: document.storedAs });
}

const [get] = extracting(
  "json_get",
  [2, 2],
  (more) =>
    by(({ args }) => `({0} ->${more} ${args[1]?.type === "text" ? "{1}" : POSTGRES_INDEX})`),
  mysqlGet,
);

const [path, pathText] = extracting(
  "json_path",
  [1, 1 + MAX_KEYS],
  (more) =>
    ([document, ...keys]) =>
      sql`(${document} #>${sql.raw(more)} cast(array[${commas(keys)}] as text[]))`,
  mysqlPath,
);

/** Of an opened document, and opened too. */
export function memberOf(document: Expr, key: Expr): Expr {
  return partOf(get, document, [key]);
}

export function partAt(document: Expr, keys: string[]): Expr {
  return partOf(
    path,
    document,
    keys.map((key) => literal("text", key)),
  );
}

/** `tags[1]`, or `facts['model']`. */
define({
  name: "subscript",
  arity: [2, 2],
  lower({ args: [value, index] }) {
    if (value.type !== "json") return elementAt(value, index);
    const fixed = fixedText(index);
    const key = fixed === undefined ? asText(index) : literal("text", fixed);
    return closed(partOf(path, opened(value, "a subscript"), [key]));
  },
});

/** The text of an opened document's part, or with no keys its own. JSON's null has none. */
export function textAt(document: Expr, keys: string[] = []): Expr {
  return call(pathText, "text", [document, ...keys.map((key) => literal("text", key))]);
}

const KIND_CASES = Object.entries(KINDS).flatMap(([kind, names]) =>
  names.map((name) => `when '${name}' then '${kind}'`),
);

define({
  name: "json_typeof",
  functions: "jsonb_typeof json_typeof",
  arity: [1, 1],
  takes: [(value, fn) => opened(value, fn)],
  returns: "text",
  fails: false,
  postgres: by((_, document) => `${flavorOf(document)}_typeof({0})`),
  mysql: MYSQL_EXACT_TEXT.replace("{0}", `(case json_type({0}) ${KIND_CASES.join(" ")} end)`),
});

define({
  name: "json_length",
  functions: "jsonb_array_length json_array_length",
  arity: [1, 1],
  takes: [(value, fn) => ofKind(opened(value, fn), "array")],
  returns: "int",
  fails: false,
  postgres: by((_, document) => `${flavorOf(document)}_array_length({0})`),
  mysql: "json_length({0})",
});

/** `?`: a key of an object, a string in an array, or that string itself. */
define({
  name: "json_has",
  functions: "jsonb_exists",
  arity: [2, 2],
  takes: [(value, fn) => opened(value, fn, "jsonb"), aText],
  returns: "boolean",
  fails: false,
  postgres: "({0} ? {1})",
  mysql: `(json_contains_path({0}, 'one', concat('$.', json_quote({1})))
    or json_overlaps({0}, cast(json_quote({1}) as json)))`,
});

const PATH_STEP =
  /\s*(?:\.\s*(?:([\p{L}\p{M}\p{N}_$]+)|("(?:[^"\\]|\\.)*"))|\[\s*(\d{1,9}|last)\s*\])/guy;

/** The keys and indexes of an SQL/JSON path that leads to one value. */
function stepsOf(path: string): (string | number)[] {
  const [, rest] = /^\s*(?:(?:lax|strict)\s+)?\$(.*)$/s.exec(path.trimEnd()) ?? [];
  const found = [...(rest ?? "").matchAll(PATH_STEP)];
  const steps = found.flatMap(([, word, quoted, index]): (string | number)[] => {
    if (index) return [index === "last" ? -1 : Number(index)];
    const key = word ?? parseJson(quoted ?? "");
    return typeof key === "string" && isStorable(key) ? [key] : [];
  });
  const isWhole = found.map(([text]) => text).join("") === rest && steps.length === found.length;
  if (isWhole && steps.length <= MAX_KEYS) return steps;
  return unsupported(
    `The JSON path ${quote(path)}`,
    `Give a fixed path to one value, such as '$.usage.tokens', '$.items[0]' or '$."a key"'.`,
  );
}

/** Every scalar has a text. Any other type is read only from JSON's own kind for it. */
function kindsFor(type: Type): Kind[] {
  if (type === "text") return ["string", "number", "boolean"];
  if (type === "boolean") return ["boolean"];
  return ["int", "bigint", "decimal", "float"].includes(type) ? ["number"] : ["string"];
}

/** `JSON_VALUE(document, path RETURNING option)`. A time is an instant, as a stored one is. */
define({
  name: "json_value",
  arity: [2, 2],
  lower({ args: [value, route], option }) {
    const wanted = { "": "text", real: "float", timestamp: "instant" }[option] ?? option;
    const type =
      [...PARSED_TYPES, "text" as const].find((each) => each === wanted) ??
      unsupported(
        `JSON_VALUE returning ${quote(option)}`,
        "Return text, integer, bigint, numeric, float, boolean, uuid, date or timestamp.",
      );
    const part = stepsOf(fixedText(route) ?? "").reduce<Expr>(
      (document, step) =>
        typeof step === "string"
          ? memberOf(document, literal("text", step))
          : memberOf(ofKind(document, "array"), integer(step)),
      openedLeniently(value, "JSON_VALUE"),
    );
    const text = textAt(ofKind(part, ...kindsFor(type)));
    return type === "text" ? text : parsed(text, type, "UTC");
  },
});
