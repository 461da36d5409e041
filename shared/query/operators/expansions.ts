import { choices, quote } from "../../base/words.ts";
import { call, factsOf, output, unsupported } from "../tree/build.ts";
import type { Expr, Facts, Series } from "../tree/tree.ts";
import { ELEMENT } from "../tree/walk.ts";
import { elementOf } from "./arrays.ts";
import { closed, flavorOf, opened } from "./documents.ts";
import { memberOf, mysqlElements, ofKind, textAt } from "./json.ts";
import { MYSQL_EXACT_TEXT } from "./storage.ts";
import { by, define } from "./table.ts";

/* The functions that make rows of one value. A value of another kind, or NULL, gives no row. */

const ROWS = { use: "plain", fails: false } as const;
const NUMBERED = `with ordinality as ${ELEMENT}(c0, c1)`;

const arrayRows = define({ name: "unnest", ...ROWS, postgres: `unnest({0}) ${NUMBERED}` });
const elementRows = define({
  ...{ name: "json_elements", ...ROWS, mysql: mysqlElements("{0}", ELEMENT) },
  postgres: by((_, array) => `${flavorOf(array)}_array_elements({0}) ${NUMBERED}`),
});
const keyRows = define({
  ...{ name: "json_keys", ...ROWS, mysql: mysqlElements("json_keys({0})", ELEMENT) },
  postgres: by((_, object) => `${flavorOf(object)}_object_keys({0}) ${NUMBERED}`),
});

/** JSON_TABLE gives NULL for JSON's null, and a key as a JSON string. */
const fromRow = define({
  ...{ name: "from_json_row", ...ROWS, postgres: "{0}" },
  mysql: by(({ type }) =>
    type === "text"
      ? MYSQL_EXACT_TEXT.replace("{0}", "json_unquote({0})")
      : "coalesce({0}, cast('null' as json))",
  ),
});

interface Expansion {
  /** Without names, the one column goes by the table's. */
  names?: string[];
  rows(value: Expr, fn: string): Expr;
  columns(element: Expr, value: Expr): Expr[];
}

function asIs(element: Expr): Expr {
  return call(fromRow, element.type, [element], factsOf(element));
}

function elements(shown: (document: Expr) => Expr): Expansion {
  return {
    names: ["value"],
    rows(value, fn) {
      const array = ofKind(opened(value, fn), "array");
      return call(elementRows, "json", [array], { storedAs: array.storedAs });
    },
    columns: (element) => [shown(asIs(element))],
  };
}

const KEYS: Expansion = {
  rows: (value, fn) => call(keyRows, "text", [ofKind(opened(value, fn), "object")]),
  columns: (key) => [asIs(key)],
};

/** A `json` may hold a key twice, and no lookup would find the first. */
function members(shown: (document: Expr) => Expr): Expansion {
  const binary = (value: Expr): Expr => opened(value, "jsonb_each", "jsonb");
  return {
    names: ["key", "value"],
    rows: (value) => call(keyRows, "text", [ofKind(binary(value), "object")]),
    columns: (key, value) => [asIs(key), shown(memberOf(binary(value), asIs(key)))],
  };
}

export const EXPANSIONS = new Map<string, Expansion>(
  Object.entries({
    unnest: {
      rows(array: Expr, fn: string): Expr {
        const facts = elementOf(array, fn);
        return call(arrayRows, facts.type, [array], facts);
      },
      columns: (element: Expr) => [element],
    },
    ...{ jsonb_array_elements: elements(closed), jsonb_array_elements_text: elements(textAt) },
    ...{ json_array_elements: elements(closed), json_array_elements_text: elements(textAt) },
    ...{ jsonb_object_keys: KEYS, json_object_keys: KEYS },
    ...{ jsonb_each: members(closed), jsonb_each_text: members(textAt) },
  }),
);

const PLACE: Facts = { name: "ordinality", type: "bigint", digits: 10, decimals: 0 };

/** The rows that a function makes of a value. Their last column is their place, from 1. */
export function expansionOf(fn: string, value: Expr): { rel: Series; names: string[] } {
  const expansion =
    EXPANSIONS.get(fn) ??
    unsupported(`Expanding by ${quote(fn)}`, `Use one of ${choices(EXPANSIONS.keys(), fn)}.`);
  const rows = expansion.rows(value, fn);
  const place = output(ELEMENT, 1, call(fromRow, PLACE.type, [rows], PLACE));
  const columns = [...expansion.columns(output(ELEMENT, 0, rows), value), place];
  // Only a `json` keeps a key that was given twice.
  const isKeyed =
    expansion.names?.[0] === "key" || (expansion === KEYS && value.storedAs?.native === "jsonb");
  return { rel: { kind: "series", rows, columns, isKeyed }, names: expansion.names ?? ["value"] };
}
