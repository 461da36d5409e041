import type { Random } from "../plan/oracle/random.ts";
import type { Field } from "./generate-formulas.ts";

/* Random formulas and tables over the world's JSON (`facts`) and arrays (`labels`, `sizes`, `levels`). */

const PARTS = [
  ...['{"word": "ash"}', '{"n": 3}', '{"list": ["ash"]}', '{"list": "ash"}', '{"v": null}', "{}"],
  ...['{"v": [1]}', '{"v": [[1]]}', '{"v": 1}', '{"lines": [{"qty": 2}]}', '{"lines": [{}]}'],
];
const KEYS = ["word", "n", "v", "list", "none", "0"];

/** Postgres 15 has no JSON_VALUE. Only `v` holds values of several kinds. */
export function withoutJsonValue(sql: string) {
  return sql.replace(/json_value\((\S+), '\$\.(\w+)' returning (\w+)\)/g, (_, doc, key, type) => {
    const kinds = { text: "'string', 'number', 'boolean'", boolean: "'boolean'", date: "'string'" };
    const wanted = kinds[type as keyof typeof kinds] ?? "'number'";
    return `(case when jsonb_typeof(${doc}::jsonb -> '${key}') in (${wanted}) then (${doc} ->> '${key}')::${type} end)`;
  });
}

/** Options by the type that they give. `small` makes an integer from -6 to 6. */
export function collections(random: Random, fields: Field[], small: () => string) {
  const { pick } = random;
  /** Options for each column of this name. Three at most, lest they crowd out all others. */
  const given = (name: string, ...options: ((column: string) => string)[]) =>
    fields.flatMap(({ column, sql }) =>
      column === name ? options.slice(0, 3).map(() => () => pick(options)(sql)) : [],
    );
  const key = () => `'${pick(KEYS)}'`;
  const document = (facts: string) =>
    pick([
      `(${facts} -> ${key()})`,
      `(${facts} -> 'v' -> ${small()})`,
      `(${facts} #> '{${pick(["v,0", "v,-1", "lines,0,qty", "list,1"])}}')`,
      `(${facts})['v'][0]`,
      `coalesce(${facts} -> 'v', '[1]')`,
      `(${facts}::text::jsonb -> 'v')`,
    ]);
  const words = () => pick(["array['ash']", "'{ash,elm}'", "'{}'", "array['elm', 'dash']::text[]"]);

  const tables = [
    ...given(
      "facts",
      (facts) => `jsonb_array_elements_text(${facts} -> 'list') with ordinality @(t, n)`,
      (facts) => `jsonb_object_keys(${facts}) with ordinality @(t, n)`,
      (facts) => `jsonb_array_elements(${facts} -> 'lines') with ordinality @(line, n)`,
      (facts) =>
        `jsonb_array_elements(${facts}::text::jsonb -> 'lines') with ordinality @(line, n)`,
    ),
    ...given("labels", (labels) => `unnest(${labels}) with ordinality @(t, n)`),
    ...given("sizes", (sizes) => `unnest(${sizes}) with ordinality @(size, n)`),
  ];
  return {
    integer: [
      ...given(
        "facts",
        (facts) => `(${facts} ->> 'n')::${pick(["int", "bigint"])}`,
        (facts) => `(${facts} -> 'n')::int`,
        (facts) => `jsonb_array_length(${facts} -> '${pick(["list", "lines"])}')`,
        (facts) => `json_value(${facts}, '$.${pick(["n", "v", "word"])}' returning bigint)`,
      ),
      ...given(
        "sizes",
        (sizes) => pick([`cardinality(${sizes})`, `array_length(${sizes}, 1)`]),
        (sizes) => `(${sizes})[${small()}]`,
      ),
    ],
    decimal: given("facts", (facts) => `(${facts} ->> 'price')::numeric`),
    text: [
      ...given(
        "facts",
        (facts) => `(${facts} ->> ${key()})`,
        (facts) => `(${document(facts)} #>> '{}')`,
        (facts) => `(${facts}::json ->> 'word')`,
        (facts) => `json_value(${facts}::json, '$.word' returning text)`,
        (facts) => `jsonb_typeof(${document(facts)})`,
        (facts) => `json_value(${facts}, '$.${pick(["word", "v"])}' returning text)`,
      ),
      ...given("labels", (labels) => `(${labels})[${small()}]`),
    ],
    date: given(
      "facts",
      (facts) => `(${facts} ->> 'at')::${pick(["date", "timestamp::date", "timestamptz::date"])}`,
      (facts) => `json_value(${facts}, '$.at' returning date)`,
    ),
    comparison: [
      ...given(
        "facts",
        (facts) => `${facts} @> '${pick(PARTS)}'`,
        (facts) =>
          `${document(facts)} ${pick(["@>", "<@", "="])} '${pick(["1", "[1]", "[[1], 1]", "{}"])}'`,
        (facts) => `${pick([facts, document(facts)])} ? '${pick([...KEYS, "ash"])}'`,
        (facts) => `${facts} ${pick(["?|", "?&"])} array[${key()}, ${key()}]`,
        (facts) => `json_value(${facts}, '$.v' returning boolean)`,
      ),
      ...given(
        "labels",
        (labels) => pick([`'ash' = any(${labels})`, `'elm' <> all(${labels})`]),
        (labels) => `${labels} ${pick(["@>", "<@", "&&", "="])} ${words()}`,
      ),
      ...given("sizes", (sizes) => `${sizes} && array[${small()}, 2]`),
      ...given("levels", (levels) =>
        pick([`'gold' < any(${levels})`, `${levels}::text[] @> '{gold}'`]),
      ),
    ],
    /** A function in FROM under this alias, and the values that it gives. */
    expansion(alias: string) {
      if (tables.length === 0) return undefined;
      const sql = pick(tables)().replace("@", alias);
      const value = sql.includes("(t,")
        ? { sql: `${alias}.t`, kind: "text" as const }
        : {
            sql: sql.includes("(size,") ? `${alias}.size` : `(${alias}.line ->> 'qty')::int`,
            kind: "integer" as const,
          };
      const place = { sql: `${alias}.n`, kind: "integer" as const };
      // Listed several times, so that formulas often draw them.
      const own = [value, value, value, place].map((each) => ({ ...each, column: "", native: {} }));
      return { sql, fields: own };
    },
  };
}
