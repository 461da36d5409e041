import { describe, expect, test } from "vitest";
import { exposuresOf } from "../../shared/contract/check/exposure.ts";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { CONTEXT } from "./samples.ts";

/** Clauses are separated by semicolons. */
const block = (head: string, clauses: string) =>
  `CREATE ${head}\n${clauses.replaceAll(";", "\n")}\nEND\n`;
const boundary = (name: string, clauses = "") =>
  block(`BOUNDARY ${name}`, `USING CONTEXT app; SOURCE main; ${clauses}`);
const resource = (name: string, clauses: string) =>
  block(`RESOURCE ${name}`, `ON public.people; PRIMARY KEY id; TENANT KEY org; ${clauses}`);
const tool = (clauses: string) => block("CAPABILITY hr.tool", clauses);

const PEOPLE = `ALWAYS WHERE deleted_at IS NULL; ALLOW READ id, name, email, badge, pay
  MODEL WITHHELD email, badge, pay; FIELD badge ONLY SELECT, FILTER; KEEP OUT card, deleted_at`;
const BASE = CONTEXT + boundary("hr") + resource("people IN hr", PEOPLE);

const OWN = "USING CONTEXT app; SOURCE main; ON people; TENANT KEY org";
const LOOKUP = `${OWN}; LOOKUP id BY id`;
const ROWS = `${OWN}; ARG x STRING REQUIRED; PROTECTED READ ROWS`;
const GROUPS = `${OWN}; PROTECTED READ AGGREGATE; MIN GROUP SIZE 5; MEASURE n COUNT ROWS`;
const CHANGE = "PROPOSE ACTION change; CONFLICT GUARD version; PATCH name = 'x'";
const LINKED = `USING CONTEXT app; SOURCE main; ON tasks; TENANT KEY org; PROTECTED READ AGGREGATE
  PROTECTED RELATIONSHIP owner ON owner_id REFERENCES public.people.id PRIMARY KEY id TENANT KEY org
  MIN GROUP SIZE 5; MEASURE n COUNT ROWS`;
const BACK_OFFICE =
  boundary("back", "NOT EXPLORABLE") +
  resource("staff IN back", "ALLOW READ id, card; DERIVE a = pay * 1; DERIVE b = a * 1");
const saved = (plan: object) => tool(`PLAN '${JSON.stringify({ from: "staff", ...plan })}'`);

const codesOf = (text: string) => compileContract(text).diagnostics.map(({ code }) => code);

/** The column that is revealed, and the blocks that reveal it. */
const LEAKS: Record<string, [string, string]> = {
  "a lookup that shows it": ["card", tool(`${LOOKUP}; ALLOW READ id, card`)],
  "a lookup that gives tokens for it": [
    "card",
    tool(`${LOOKUP}; ALLOW READ card; MODEL WITHHELD card`),
  ],
  "a lookup that does not withhold it": ["email", tool(`${LOOKUP}; ALLOW READ email`)],
  "a lookup by it": ["card", tool(`${OWN}; LOOKUP x BY card; ALLOW READ id`)],
  "a lookup by a withheld one": ["email", tool(`${OWN}; LOOKUP x BY email; ALLOW READ id`)],
  "a quoted table with its schema": [
    "card",
    tool(`${LOOKUP.replace("people", '"public"."people"')}; ALLOW READ card`),
  ],
  "a scope that every token has": [
    "card",
    tool(`${LOOKUP}; ALLOW READ card; REQUIRE SCOPE 'ambit.read'`),
  ],
  "a proposal that shows it": ["email", tool(`${LOOKUP}; ALLOW READ email; ${CHANGE}`)],
  "a proposal that filters on it": [
    "card",
    tool(`ON RESOURCE people; LOOKUP id BY id; ${CHANGE}; SELECT WHERE card = '1'`),
  ],
  "a transition from it": [
    "card",
    tool(`${LOOKUP}; ${CHANGE}; TRANSITION name FROM card ALLOW a -> x`),
  ],
  "a sum": ["pay", tool(`${OWN}; AGGREGATE READ SUM pay; MIN GROUP SIZE 1`)],
  "an aggregate's condition": [
    "card",
    tool(`${OWN}; AGGREGATE READ COUNT ROWS; SELECT WHERE card = '1'; MIN GROUP SIZE 5`),
  ],
  "protected rows": ["email", tool(`${ROWS}; ALLOW READ email`)],
  "a filter on tokens": [
    "email",
    tool(`${ROWS}; ALLOW READ email; MODEL WITHHELD email; PROTECTED FILTER email EQ ARG x`),
  ],
  "a range on one that may be matched": [
    "badge",
    tool(`${ROWS}; ALLOW READ id; PROTECTED FILTER badge GT ARG x`),
  ],
  "an order": ["pay", tool(`${ROWS}; ALLOW READ id; ROW ORDER BY pay DESC`)],
  "a group": ["email", tool(`${GROUPS}; GROUP DIMENSION who BY email`)],
  bands: [
    "pay",
    tool(`${GROUPS}; GROUP DIMENSION size BY BAND OF pay EDGES (9) LABELS ('a', 'b')`),
  ],
  "a linked table": ["card", tool(`${LINKED}; GROUP DIMENSION who BY owner.card`)],
  "a lookup on a second resource": [
    "card",
    BACK_OFFICE + tool("ON RESOURCE staff; LOOKUP id BY id"),
  ],
  "a plan, in another case": ["card", BACK_OFFICE + saved({ select: "CARD" })],
  "a plan whose filters are JSON text": [
    "card",
    BACK_OFFICE + saved({ select: ["id"], where: '[{"field": "card", "op": "not_null"}]' }),
  ],
  "a field derived from a derived one": ["pay", BACK_OFFICE + saved({ select: ["b"] })],
  steps: [
    "card",
    BACK_OFFICE + saved({ steps: [{ from: [{ name: "staff", as: "s" }], select: ["s.card"] }] }),
  ],
  "exploring a second resource": ["card", resource("staff IN hr", "ALLOW READ id, card")],
  "exploring some of its rows": [
    "email",
    resource("staff IN hr", "ALWAYS WHERE active = TRUE; ALLOW READ email"),
  ],
  "a second resource's metric": [
    "card",
    resource("staff IN hr", "ALLOW READ id; METRIC top = MAX card"),
  ],
};

describe.each(Object.entries(LEAKS))("a hidden column is revealed by %s", (_, [column, blocks]) => {
  test("which is an error, and only a warning in a stored contract", () => {
    const message = expect.stringMatching(`people\\.${column}, which the resource hr\\.people`);
    expect(compileContract(BASE + blocks)).toEqual({
      diagnostics: [expect.objectContaining({ severity: "error", code: "KEPT_OUT", message })],
    });
    const { contract, diagnostics } = compileContract(BASE + blocks, { stored: true });
    expect(diagnostics).toMatchObject([{ severity: "warning", code: "KEPT_OUT", message }]);
    expect(diagnostics[0]?.line).toBeGreaterThan(BASE.split("\n").length);
    expect(codesOf(JSON.stringify(contract))).toEqual(["KEPT_OUT"]);
  });
});

test.each(
  Object.entries({
    "a stricter scope": tool(`${LOOKUP}; ALLOW READ card, email; REQUIRE SCOPE 'hr:cards'`),
    "a boundary with a stricter scope":
      boundary("pay", "REQUIRE SCOPE 'pay'") + resource("staff IN pay", "ALLOW READ card"),
    "tokens for a withheld column": tool(`${LOOKUP}; ALLOW READ email; MODEL WITHHELD email`),
    "a withheld group": tool(`${GROUPS}; GROUP DIMENSION who BY email; MODEL WITHHELD who`),
    "a count of a withheld column": tool(`${GROUPS}; MEASURE m COUNT DISTINCT email`),
    "a lookup by one that may be matched": tool(`${OWN}; LOOKUP x BY badge; ALLOW READ id`),
    "the resource's own ALWAYS WHERE": tool(`${LOOKUP}; ${CHANGE}; SELECT WHERE deleted_at = NULL`),
    "a write that shows nothing": tool(`${LOOKUP}; ${CHANGE}; PATCH card = NULL`),
    "a table of another schema": tool(
      `${LOOKUP.replace("people", "archive.people")}; ALLOW READ card`,
    ),
    "a table of another source": tool(`${LOOKUP.replace("main", "other")}; ALLOW READ card`),
    "a plan that leaves it alone": BACK_OFFICE + saved({ select: ["id"] }),
    "a protected resource": resource("totals IN hr", "MIN GROUP SIZE 5; ALLOW MEASURE card"),
    "a person's own rows": resource("me IN hr", "PRINCIPAL SCOPE KEY login; ALLOW READ email"),
    "the other half of the table": resource(
      "gone IN hr",
      "ALWAYS WHERE deleted_at IS NOT NULL; ALLOW READ email",
    ),
  }),
)("%s is no leak", (_, blocks) => {
  expect(codesOf(BASE + blocks)).toEqual([]);
});

test("the scope that the resource needs anyway is not a stricter one", () => {
  const scoped = CONTEXT + boundary("hr", "REQUIRE SCOPE 'hr'") + resource("people IN hr", PEOPLE);
  const behind = (scope: string) => codesOf(scoped + tool(`${LOOKUP}; ALLOW READ card; ${scope}`));
  expect(["", "REQUIRE SCOPE 'hr'", "REQUIRE SCOPE 'cards'"].map(behind)).toEqual([
    ["KEPT_OUT"],
    ["KEPT_OUT"],
    [],
  ]);
});

test("a proposal's uses of columns that it does not show are traced too", () => {
  const raise = `${LOOKUP}; ALLOW READ name; ${CHANGE}; PATCH card = card + ARG by; ARG by NUMBER; BOUND card 0..9`;
  const traced = exposuresOf(contractOf(BASE + tool(raise))).filter((each) => each.capability);
  expect(traced.map(({ kind, column }) => `${kind} ${column}`)).toEqual([
    "shows name",
    "matches id",
    "writes name",
    "writes card",
    "checks card",
  ]);
});

describe("ONLY MEASURE", () => {
  const withOnly = (only: string, more = "") =>
    CONTEXT +
    boundary("hr") +
    resource("people IN hr", `ALLOW READ id, pay; FIELD pay ${only}; ${more}`);

  test.each(["ONLY MEASURE", "only filter, measure"])("%s must be acknowledged", (only) => {
    expect(compileContract(withOnly(only)).diagnostics).toMatchObject([
      {
        severity: "error",
        code: "ONLY_MEASURE",
        remedy: expect.stringContaining("MIN GROUP SIZE"),
      },
    ]);
    expect(compileContract(withOnly(only), { stored: true }).contract).toBeDefined();

    const text = withOnly(`${only} acknowledged UNIT 'USD'`);
    const { contract, digest } = compileContract(text, { strict: true });
    expect(digest).toBeDefined();
    expect(compileContract(JSON.stringify(contract)).digest).toBe(digest);
    expect(formatContract(text).text).toContain("MEASURE ACKNOWLEDGED UNIT");
  });

  test("needs no acknowledgement where it hides the value, or does not seem to", () => {
    expect(codesOf(withOnly("ONLY MEASURE", "MODEL WITHHELD pay"))).toEqual([]);
    expect(codesOf(withOnly("ONLY SELECT, MEASURE"))).toEqual([]);
  });
});
