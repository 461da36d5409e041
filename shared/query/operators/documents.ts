import { sql } from "drizzle-orm";
import { refuse } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { isStorable } from "../../base/value.ts";
import { quote } from "../../base/words.ts";
import type { Column } from "../../contract/lock.ts";
import { call, fixedText, literal, refuseType } from "../tree/build.ts";
import { readDecimal } from "../tree/literal.ts";
import type { Expr, Facts, Node, Operator } from "../tree/tree.ts";
import { isCall } from "../tree/walk.ts";
import { shownText } from "./storage.ts";
import { by, define } from "./table.ts";

/*
 * A value of the type `json` is its text, which can be sorted, grouped and chosen among on every
 * engine. An operator opens that as the engine's own JSON, and closes its result again.
 */

const MAX_DEPTH = 32;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"[\]{}:,]+/g;

/** Postgres's `jsonb`, or its `json`, which keeps the text as it was given. MySQL treats them alike. */
export type Flavor = "json" | "jsonb";

/** A parsed literal. Each scalar stays as its own text, so that a number keeps every digit. */
export type Document = string | Document[] | Map<string, Document>;

export function flavorOf({ storedAs }: Facts): Flavor {
  return storedAs?.native === "jsonb" ? "jsonb" : "json";
}

/** The facts of a value of a database type that no column need have. */
export function storedAs(
  type: Column["type"],
  native: string,
  elementType?: Column["type"],
): Pick<Facts, "storedAs"> {
  const traits = { nullable: true, hasDefault: false, generated: false };
  const column: Column = { name: native, native, type, elementType, wireType: type, ...traits };
  return { storedAs: column };
}

/** Reads JSON text, and refuses any for which either engine would raise an error. */
export function readDocument(text: string): Document {
  const refuseIt = (): never =>
    refuse(
      "INVALID_ARGUMENTS",
      `${quote(text)} is not JSON that can be compared.`,
      `Compare text with ->>, or write JSON such as {"plan": "pro"}, of at most ${MAX_DEPTH} levels and 65 digits, with no NUL.`,
    );
  const scalar = (token: string): string => {
    const value = parseJson(token);
    const isSound =
      typeof value === "number" ? readDecimal(token) !== undefined : isStorable(String(value));
    return isSound ? JSON.stringify(token) : refuseIt();
  };
  const read = (part: unknown, depth: number): Document => {
    if (typeof part === "string") return part;
    if (depth >= MAX_DEPTH) refuseIt();
    if (Array.isArray(part)) return part.map((each) => read(each, depth + 1));
    const members = Object.entries(Object(part));
    return new Map(members.map(([key, each]) => [JSON.parse(key), read(each, depth + 1)]));
  };
  if (parseJson(text) === undefined) refuseIt();
  return read(JSON.parse(text.replace(TOKEN, scalar)), 0);
}

export function jsonLiteral(text: string | null, flavor: Flavor = "jsonb"): Expr {
  if (text !== null) readDocument(text);
  return literal("json", text, storedAs("json", flavor));
}

const close = define({
  name: "json_close",
  use: "same",
  fails: false,
  postgres: "cast({0} as text)",
  mysql: "convert({0} using utf8mb4)",
});

/** Skips the trip from JSON to text and back, so that a JSON column keeps its index. */
function withoutText(node: Node<"call">): Expr | undefined {
  let [text] = node.args;
  while (text?.kind === "field") [text] = text.args;
  const isClosed = text && (isCall(text, close.name) || isCall(text, shownText.name));
  return isClosed && text?.type === "json" ? { ...node, args: text.args } : undefined;
}

function opening(name: string, fails: Operator["fails"]): Operator {
  const postgres = by((node) => `cast({0} as ${flavorOf(node)})`);
  const mysql = "cast({0} as json)";
  return define({ name, use: "plain", fails, simplify: withoutText, postgres, mysql });
}

const openBinary = opening("json_open", false);
/** A `json` column takes "\u0000", and then each operator fails on it. A guard here covers them. */
const openStoredText = opening("json_open_stored_text", "postgres");
const openText = opening("json_open_text", true);

/** A JSON value as the engine's own. */
export function opened(given: Expr, fn: string, wanted?: Flavor): Expr {
  const value = given.type === "unknown" ? jsonLiteral(fixedText(given) ?? null) : given;
  if (value.type !== "json") {
    refuseType(value, `does not fit ${fn}`, "Use a JSON value, or cast text with ::jsonb.");
  }
  const flavor = wanted ?? flavorOf(value);
  const op = flavorOf(value) === "jsonb" ? openBinary : openStoredText;
  return call(op, "json", [value], { ...storedAs("json", flavor), option: flavor });
}

/** An escaped backslash or a whole surrogate pair, to keep; or else an escape that is no character. */
const ESCAPES = String.raw`(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u(?:0000|d[89a-f]..)`;

const withoutBadEscapes = define({
  name: "json_without_bad_escapes",
  use: "plain",
  fails: false,
  postgres: ([json]) =>
    sql`cast(regexp_replace(cast(${json} as text), ${ESCAPES}, ${"\\1"}, 'gi') as json)`,
  mysql: "{0}",
});

/** As `opened`, but one key's "\u0000" in a `json` does not make the others unreadable. */
export function openedLeniently(value: Expr, fn: string): Expr {
  const document = opened(value, fn);
  const { storedAs } = document;
  if (flavorOf(document) === "jsonb") return document;
  return call(withoutBadEscapes, "json", [document], { storedAs });
}

export function closed(document: Expr): Expr {
  return call(close, "json", [document], { storedAs: document.storedAs });
}

export function castToJson(value: Expr, flavor: Flavor): Expr {
  if (value.type === "unknown") return jsonLiteral(fixedText(value) ?? null, flavor);
  if (value.type !== "text") return closed(opened(value, `a cast to ${flavor}`, flavor));
  return closed(call(openText, "json", [value], { ...storedAs("json", flavor), option: flavor }));
}
