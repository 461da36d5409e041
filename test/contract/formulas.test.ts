import { expect, test } from "vitest";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { diffContracts } from "../../shared/contract/diff/diff.ts";
import { explainContract } from "../../shared/contract/explain.ts";
import { expressionInWords } from "../../shared/contract/prose.ts";
import { CONTEXT } from "../support/context.ts";

const deriving = (formula: string) => `${CONTEXT}
CREATE BOUNDARY shop
  USING CONTEXT app
END
CREATE RESOURCE orders IN shop
  ON orders
  PRIMARY KEY id
  TENANT KEY org
  ALLOW READ id
  KEEP OUT card
  DERIVE d = ${formula}
END`;

const read = (formula: string) =>
  contractOf(deriving(formula)).boundaries[0]?.resources[0]?.derived[0]?.expression;

test.each([
  ["a OR NOT b = 1 AND c IS NOT NULL", "(a or (not((b = 1)) and not(is_null(c))))"],
  ["a || b + 1 || 'x' NOT LIKE 'y%'", "not(((a || (b + 1) || 'x') like 'y%'))"],
  ["-a ^ 2 * - -1 % 3", "mod((power(negate(a), 2) * negate(-1)), 3)"],
  ["days BETWEEN 1 AND 2", "((days >= 1) and (days <= 2))"],
  ["CASE a WHEN 1 THEN NULL ELSE end END", "case when (a = 1) then null else end end"],
  ["a::NUMERIC(9, 2) IS DISTINCT FROM b", "not(same(round(cast(a as decimal), 2), b))"],
  ["JSON_VALUE(a, '$.b' RETURNING BIGINT)", "json_value(a, '$.b' as bigint)"],
  ["a -> 'b' #>> '{c,0}'", "json_path_text((a -> 'b'), 'c', '0')"],
  ["'x' <> ALL(a) AND b = ANY(ARRAY[1, 2])", "(('x' <> all(a)) and ((b = 1) or (b = 2)))"],
  ["a[1] <@ b::TEXT[]", "(cast(b as text[]) @> subscript(a, 1))"],
  ["a ?& '{b,c}'", "((a ? 'b') and (a ? 'c'))"],
  ["CAST(a AS CHAR(3)) || MAKE_INTERVAL(days => 1)", "(char(a as 3) || make_interval(1 as days))"],
  ["+a * 1e3 - .5 + 2.5e-2", "(((a * 1000) - 0.5) + 0.025)"],
  ["(a, b) >= (1, 2)", "(row(a, b) >= row(1, 2))"],
  ["MAKE_INTERVAL(1, days => a)", "(make_interval(1 as years) + make_interval(a as days))"],
  [
    "a::CHAR NOT LIKE ALL('{x%,y}')",
    "(not((char(a as 1) like 'x%')) and not((char(a as 1) like 'y')))",
  ],
  ["SUBSTRING(a FROM POSITION('x' IN a) FOR 2)", "substring(a, strpos(a, 'x'), 2)"],
  ["a AT TIME ZONE 'UTC' > DATE '2026-01-01'", "(timezone('UTC', a) > cast('2026-01-01' as date))"],
])("%s is read as Postgres reads it, and keeps its form", (formula, words) => {
  const expression = read(formula);
  expect(expression && expressionInWords(expression)).toBe(words);
  const lower = formula.replace(/'.*?'|\w+/g, (part) =>
    part[0] === "'" ? part : part.toLowerCase(),
  );
  expect(read(lower)).toEqual(expression);
  expect(formatContract(deriving(lower)).text).toContain(`  DERIVE d = ${formula}\n`);
  const { contract, digest } = compileContract(deriving(formula));
  expect(compileContract(JSON.stringify(contract)).digest).toBe(digest);
});

test.each(["case", "not", "null", "True", "current_date", "cast", "date", "interval", "select"])(
  "in arithmetic, %s is still a column",
  (column) => {
    const formula = `(${column}) * ${column} - ${column}`;
    const product = { fn: "multiply", of: [{ column }, { column }] };
    expect(read(formula)).toEqual({ fn: "subtract", of: [product, { column }] });
    expect(formatContract(deriving(formula)).text).toContain(formula);
  },
);

test.each([
  ["CASE WHEN lower(card) = 'x' THEN 1 END", "KEPT_OUT"],
  ["JSON_VALUE(card, '$.last4')", "KEPT_OUT"],
  ["coalesce(d, 0)", "UNKNOWN_NAME"],
  ["(SELECT 1)", "UNSUPPORTED"],
  ["CASE WHEN a THEN 1", "SYNTAX"],
  ["a::money", "SYNTAX"],
  [`a${" + 1".repeat(30)}`, "TOO_DEEP"],
  [`${"NOT ".repeat(5000)}a`, "TOO_DEEP"],
  [`${"(".repeat(10)}a${" BETWEEN 1 AND 2)".repeat(10)}`, "TOO_DEEP"],
])("a faulty formula is reported (%#)", (formula, code) => {
  expect(compileContract(deriving(formula)).diagnostics.map((each) => each.code)).toEqual([code]);
});

test("the deepest formula's JSON can be read back", () => {
  const { contract, digest } = compileContract(deriving(`a${" + 1".repeat(24)}`));
  expect([digest, compileContract(JSON.stringify(contract)).diagnostics]).toEqual([
    expect.any(String),
    [],
  ]);
});

test("a reviewer is told of a formula, of labels and of a title, and when they change", () => {
  const [before, after] = [0, 1].map((n) =>
    contractOf(deriving(`lower(a) = '${n}'\nFIELD id VALUES (${n} AS 'first')\nTITLE d`)),
  );
  expect(explainContract(before).flatMap(({ lines }) => lines)).toEqual(
    expect.arrayContaining([
      "A person knows a row by its d.",
      "id shows 0 as 'first'.",
      "Derives d as (lower(a) = '0').",
    ]),
  );
  expect(diffContracts(before, after)).toMatchObject([
    { effect: "widens", text: "What id shows is now 1 as 'first', and was 0 as 'first'." },
    { effect: "widens", text: "d is now (lower(a) = '1'), and was (lower(a) = '0')." },
  ]);
});
