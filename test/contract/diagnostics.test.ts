import { describe, expect, test } from "vitest";
import { compileContract } from "../../shared/contract/compile.ts";
import { DIAGNOSTICS, renderDiagnostics } from "../../shared/contract/diagnostic.ts";
import { MAX_CONTRACT_BYTES } from "../../shared/contract/size.ts";
import { CONTEXT, EVERYTHING, edited } from "./samples.ts";

const RAISE = "  PATCH status = 'held'";
const CANCEL = "  PATCH status = 'canceled'";
const LONG_NAME = `shop.${"x".repeat(44)}`;

/** What is wrong, its code, text on the line that is blamed, and the edits that make it so. */
const FAULTS: [string, keyof typeof DIAGNOSTICS, string, ...string[]][] = [
  ["typographic quotes", "BAD_CHARACTER", "AREA", "'Sales'", "‘Sales’"],
  ["a comment that reorders text", "BAD_CHARACTER", "DESCRIPTION", "-- shown", "-- \u202Eshown"],
  ["NUL in a string", "BAD_CHARACTER", "AREA", "'Sales'", "'Sa\0les'"],
  ["an open string", "UNCLOSED_QUOTE", "AREA", "'Sales'", "'Sales"],
  ["a lone apostrophe", "UNCLOSED_QUOTE", "AREA", "'Sales'", "'Bob's sales'"],
  ["two clauses on a line", "SYNTAX", "AREA", "AREA 'Sales'", "AREA 'Sales'; ALLOW SQL"],
  ["a thousands separator", "SYNTAX", "QUERIES 5", "QUERIES 500", "QUERIES 5,000"],
  ["a range with no end", "SYNTAX", "BOUND fee", "fee ..100", "fee .."],
  ["an increment of another column", "SYNTAX", "PATCH fee", "fee + ARG", "total + ARG"],
  [
    "parentheses in a selection",
    "SYNTAX",
    "SELECT WHERE (",
    "WHERE status = 'open'\n",
    "WHERE (status = 'open')\n",
  ],
  [
    "a deep expression",
    "TOO_DEEP",
    "DERIVE net",
    "(total - fee)",
    `${"(".repeat(40)}1${")".repeat(40)}`,
  ],
  [
    "a long path",
    "TOO_DEEP",
    "METRIC buyers",
    "DISTINCT customer_id",
    "DISTINCT up.up.up.up.up.id",
    "  FIELD total",
    "  RELATIONSHIP up ON id REFERENCES orders\n  FIELD total",
  ],
  ["a plan that is not JSON", "INVALID_JSON", '"group_by"', '"count"}]}', '"count"},]}'],
  ["a number that JSON rounds", "INVALID_JSON", "PLAN", '{"arg": "least"}', "9007199254740993"],
  [
    "a repeated key",
    "INVALID_JSON",
    "PLAN",
    '"from": "orders"',
    '"from": "orders", "from": "tasks"',
  ],
  ["an unknown block", "UNKNOWN_BLOCK", "CREATE TABLE", "CREATE BUDGET", "CREATE TABLE"],
  ["a missing END", "UNCLOSED_BLOCK", "CREATE BUDGET", "DIFFERENCING 40\nEND", "DIFFERENCING 40"],
  ["an unknown clause", "UNKNOWN_CLAUSE", "KEEP OFF", "KEEP OUT card", "KEEP OFF card"],
  ["a workflow step", "UNSUPPORTED", "AUTO MERGE", "CHECKPOINT PROPOSAL ONLY", "AUTO MERGE"],
  ["OR in a selection", "UNSUPPORTED", "OR fee", "AND fee = 0", "OR fee = 0"],
  [
    "a repeated list",
    "REPEATED_CLAUSE",
    "KEEP OUT pin",
    "KEEP OUT card",
    "KEEP OUT card\n  KEEP OUT pin",
  ],
  ["a repeated option", "REPEATED_CLAUSE", "ARG step", "MAX 20", "MAX 20 MAX 30"],
  ["a resource with no scope", "MISSING_CLAUSE", "RESOURCE regions", "  SHARED REFERENCE\n", ""],
  ["a lookup with no LOOKUP", "MISSING_CLAUSE", "shop.raise_fee", "  LOOKUP order_id BY id\n", ""],
  [
    "an aggregate with no group size",
    "MISSING_CLAUSE",
    "shop.open_total",
    "'open'\n  MIN GROUP SIZE 1",
    "'open'",
  ],
  [
    "two scopes",
    "MISPLACED_CLAUSE",
    "SHARED",
    "  SCOPED BY REFERENCE",
    "  SCOPED BY REFERENCE\n  SHARED REFERENCE",
  ],
  ["a patch on a read", "MISPLACED_CLAUSE", "PATCH", "  MAX ROWS 1\n", "  PATCH name = 'x'\n"],
  [
    "a patch on a delete",
    "MISPLACED_CLAUSE",
    "PATCH x",
    "GUARD title",
    "GUARD title\n  PATCH x = 1",
  ],
  [
    "an argument to an aggregate",
    "MISPLACED_CLAUSE",
    "ARG x",
    "  AGGREGATE READ",
    "  ARG x TEXT\n  AGGREGATE READ",
  ],
  [
    "a key on a borrowed resource",
    "MISPLACED_CLAUSE",
    "TENANT KEY x",
    "  MAX ROWS 1\n",
    "  TENANT KEY x\n",
  ],
  ["a column listed twice", "DUPLICATE_NAME", "KEEP OUT", "KEEP OUT card", "KEEP OUT card, card"],
  [
    "two reverses of one name",
    "DUPLICATE_NAME",
    "RELATIONSHIP payer",
    "  FIELD total",
    "  RELATIONSHIP payer ON id REFERENCES customers REVERSE orders\n  FIELD total",
  ],
  [
    "a derived name that is a column",
    "DUPLICATE_NAME",
    "DERIVE",
    "DERIVE days_to_ship",
    "DERIVE status",
  ],
  [
    "two outputs of one name",
    "DUPLICATE_NAME",
    "PROTECTED READ",
    "MEASURE so_far",
    "MEASURE month",
  ],
  [
    "an unknown resource",
    "UNKNOWN_NAME",
    "REFERENCES place",
    "REFERENCES addresses",
    "REFERENCES places",
  ],
  ["an unknown boundary", "UNKNOWN_NAME", "IN book", "IN handbook", "IN book"],
  ["an unknown argument", "UNKNOWN_NAME", "PATCH fee", "+ ARG step", "+ ARG stride"],
  ["an unknown argument in a plan", "UNKNOWN_NAME", "PLAN", '"least"}', '"most"}'],
  ["a bound on an unwritten column", "UNKNOWN_NAME", "BOUND fees", "BOUND fee", "BOUND fees"],
  [
    "a misspelled withheld output",
    "UNKNOWN_NAME",
    "WITHHELD status",
    "WITHHELD state",
    "WITHHELD status",
  ],
  ["a field derived from itself", "UNKNOWN_NAME", "DERIVE net", "(total - fee)", "net"],
  ["a name without an area", "INVALID_NAME", "CAPABILITY sizes", "shop.sizes", "sizes"],
  ["a server's own setting", "INVALID_NAME", "ROW SECURITY", "'app.org'", "'role'"],
  ["an argument named __proto__", "INVALID_NAME", "__proto__", "ARG urgent", "ARG __proto__"],
  ["a zone's abbreviation", "INVALID_VALUE", "TIME ZONE", "ZONE 'Europe/Berlin'", "ZONE 'EST'"],
  ["a timeout of 0", "INVALID_VALUE", "LIMITS ROWS", "TIMEOUT MS 3000", "TIMEOUT MS 0"],
  ["edges out of order", "INVALID_VALUE", "BAND size", "(10, 50.5)", "(50.5, 10)"],
  ["a quorum of 11", "INVALID_VALUE", "APPROVALS", "REQUIRE 2", "REQUIRE 11"],
  ["a quorum of 0", "INVALID_VALUE", "APPROVALS", "REQUIRE 2", "REQUIRE 0"],
  ["a group size of 33", "INVALID_VALUE", "SIZE 33", "SIZE 5", "SIZE 33"],
  ["an inequality in a selection", "INVALID_VALUE", "fee > 0", "fee = 0", "fee > 0"],
  ["nine terms", "INVALID_VALUE", "SELECT WHERE", " AND fee = 0", " AND fee = 0".repeat(8)],
  [
    "65 members",
    "INVALID_VALUE",
    "ENUM",
    "ENUM('open', 'paid')",
    `ENUM(${Array.from({ length: 65 }, (_, i) => `'${i}'`)})`,
  ],
  ["a long tool name", "TOOL_NAME", LONG_NAME, "shop.sizes", LONG_NAME],
  [
    "names that collide when published",
    "TOOL_NAME",
    "shop_by.status",
    "shop.sizes",
    "shop_by.status",
  ],
  ["a built-in tool's name", "TOOL_NAME", "explore.data", "shop.sizes", "explore.data"],
  ["a built-in tool's dotted name", "TOOL_NAME", "app.explore", "shop.sizes", "app.explore_data"],
  ...["trace", "idempotency_key", "tenantId", "org_id", "member", "table_name"].map(
    (name): (typeof FAULTS)[number] => [
      `an argument ${name}`,
      "RESERVED_ARGUMENT",
      `ARG ${name}`,
      "ARG urgent",
      `ARG ${name}`,
    ],
  ),
  [
    "the guard as an argument",
    "RESERVED_ARGUMENT",
    "ARG version",
    RAISE,
    `${RAISE}\n  ARG version TEXT`,
  ],
  ["a lookup by the tenant", "RESERVED_ARGUMENT", "LOOKUP task", "task BY id", "task BY org_id"],
  [
    "an argument as a field",
    "RESERVED_ARGUMENT",
    "PLAN",
    '"from": "orders",',
    '"from": "orders", "derive": [{"as": {"arg": "least"}, "fn": "add", "of": [1, 2]}],',
  ],
  ["MIN on text", "ARGUMENT_TYPE", "ARG until", "REQUIRED MAX 32", "REQUIRED MIN 3"],
  ["text as an increment", "ARGUMENT_TYPE", "PATCH fee", "NUMBER REQUIRED MIN 0.01 MAX 20", "TEXT"],
  ["a session binding", "SESSION_BINDING", "SESSION", "FROM ENV", "FROM SESSION"],
  [
    "two tenants",
    "TENANT_MISMATCH",
    "BIND tenant_id",
    "CREATE BUDGET",
    `${CONTEXT.replace("app", "other")}CREATE BUDGET`,
  ],
  [
    "a scope through shared rows",
    "SCOPE",
    "TENANT THROUGH",
    "  TENANT THROUGH customer",
    "  RELATIONSHIP r ON id REFERENCES regions\n  TENANT THROUGH r",
  ],
  [
    "a scope in a circle",
    "SCOPE",
    "TENANT THROUGH",
    "  TENANT THROUGH customer",
    "  RELATIONSHIP r ON id REFERENCES ratings\n  TENANT THROUGH r",
  ],
  [
    "a principal in place of the tenant",
    "SCOPE",
    "PRINCIPAL",
    "  SHARED REFERENCE",
    "  SHARED REFERENCE\n  PRINCIPAL SCOPE KEY id",
  ],
  [
    "a reverse from an address",
    "SCOPE",
    "REVERSE people",
    "REFERENCES addresses",
    "REFERENCES addresses REVERSE people",
  ],
  [
    "a scope in a single organization",
    "SCOPE",
    "TENANT KEY",
    "IN handbook",
    "IN handbook\n  TENANT KEY x",
  ],
  [
    "half a composite key",
    "RELATIONSHIP",
    "REFERENCES steps",
    "REFERENCES addresses",
    "REFERENCES steps",
  ],
  [
    "a withheld column that is not read",
    "NOT_READABLE",
    "WITHHELD",
    "email, phone\n",
    "email, fax\n",
  ],
  ["a misspelled FIELD", "NOT_READABLE", "FIELD emial", "FIELD email", "FIELD emial"],
  [
    "showing more than the resource",
    "NOT_READABLE",
    "ALLOW READ",
    "id, status, fee",
    "id, version",
  ],
  [
    "a plan on an unlisted column",
    "NOT_READABLE",
    "PLAN",
    '"field": "status"',
    '"field": "customer.card"',
  ],
  ["readable and kept out", "KEPT_OUT", "KEEP OUT", "KEEP OUT card", "KEEP OUT name"],
  [
    "a metric of a kept-out column",
    "KEPT_OUT",
    "METRIC",
    "DISTINCT customer_id",
    "DISTINCT customer.card",
  ],
  [
    "rows of a protected resource",
    "PROTECTION",
    "ALLOW READ",
    "ALLOW MEASURE score",
    "ALLOW READ score",
  ],
  ["a withheld group path", "PROTECTION", "ALLOW GROUP", "customer.region.name", "customer.email"],
  ["an unknown key in a plan", "INVALID_PLAN", "PLAN", '"group_by"', '"grouped"'],
  [
    "a patch outside ALLOW WRITE",
    "NOT_WRITABLE",
    "PATCH total",
    RAISE,
    `${RAISE}\n  PATCH total = 1`,
  ],
  ...["id", "org_id", "version"].map((column): (typeof FAULTS)[number] => [
    `a patch of ${column}`,
    "NOT_WRITABLE",
    `PATCH ${column}`,
    CANCEL,
    `  PATCH ${column} = 1`,
  ]),
  ...["regions", "addresses", "ratings"].map((name): (typeof FAULTS)[number] => [
    `a proposal on ${name}`,
    "NOT_WRITABLE",
    `ON RESOURCE ${name}`,
    "cancel_open\n  ON RESOURCE orders",
    `cancel_open\n  ON RESOURCE ${name}`,
  ]),
  [
    "a patch of a link to an address",
    "NOT_WRITABLE",
    "PATCH address_id",
    "cancel_open\n  ON RESOURCE orders",
    "cancel_open\n  USING CONTEXT app\n  ON customers\n  TENANT KEY org_id",
    CANCEL,
    "  PATCH address_id = 7",
  ],
  [
    "a principal from an item",
    "NOT_WRITABLE",
    "DEDUP",
    "import_orders\n  ON RESOURCE orders",
    "import_orders\n  ON RESOURCE tasks",
    "status = FIXED 'open'",
    "owner = ITEM buyer",
  ],
  ["no guard", "GUARD", "drop DELETE", "  CONFLICT GUARD title\n", ""],
  ["a weak guard on a delete", "GUARD", "WEAK", "GUARD title", "GUARD WEAK ROW HASH ACKNOWLEDGED"],
  [
    "a weak guard on a set",
    "GUARD",
    "WEAK",
    `version\n${CANCEL}`,
    `WEAK ROW HASH ACKNOWLEDGED\n${CANCEL}`,
  ],
  ["advancing another column", "GUARD", "ADVANCE", "VERSION version", "VERSION total"],
  ["no tenant in the dedup key", "DEDUP_KEY", "DEDUP", "org_id = TRUSTED TENANT, ", ""],
  ["no identity in the dedup key", "DEDUP_KEY", "DEDUP", "id = ITEM id", "id = PROPOSAL ID"],
  ["a set with no row limit", "UNBOUNDED_SET", "UPDATE SET", "  MAX ROWS 20\n", ""],
  ["a set of 101", "UNBOUNDED_SET", "MAX ROWS 101", "MAX ROWS 20", "MAX ROWS 101"],
  ["a set with no total", "UNBOUNDED_SET", "UPDATE SET", "  MAX TOTAL total BEFORE 1000\n", ""],
  [
    "a set with no selection",
    "UNBOUNDED_SET",
    "UPDATE SET",
    "  SELECT WHERE status = 'open' AND fee = 0\n",
    "",
  ],
  [
    "policy on a set",
    "AUTO_APPROVAL",
    "AUTO",
    "  PATCH placed_at = NOW",
    "  AUTO APPROVE WHEN total <= 1",
  ],
  [
    "policy on a delete",
    "AUTO_APPROVAL",
    "WHEN x",
    "GUARD title",
    "GUARD title\n  AUTO APPROVE WHEN x <= 1",
  ],
  ["policy on a reversible change", "AUTO_APPROVAL", "AUTO", RAISE, `${RAISE}\n  REVERSIBLE`],
  ["policy above the bound", "AUTO_APPROVAL", "AUTO", "fee <= 5", "fee <= 100.01"],
  [
    "reverting a handler's change",
    "NOT_REVERSIBLE",
    "REVERSIBLE",
    "  REVERSIBLE",
    "  REVERSIBLE\n  WRITEBACK NONE",
  ],
  [
    "a weak guard",
    "WEAK_GUARD",
    "WEAK",
    "version\n  ADVANCE VERSION version USING INTEGER INCREMENT",
    "WEAK ROW HASH ACKNOWLEDGED",
  ],
  ["an unbounded number", "UNBOUNDED_NUMBER", "PATCH total", " MIN 0 MAX 500", ""],
  [
    "protected columns shown elsewhere",
    "VOID_PROTECTION",
    "SIZE 5",
    "  ON tasks",
    "  ON public.ratings",
    "READ id, title",
    "READ id, score",
  ],
  ["a total of another column", "AUTO_APPROVAL", "OF total", "TOTAL 8", "TOTAL 8 OF total"],
  ["a second row limit", "REPEATED_CLAUSE", "ROWS 30", CANCEL, `${CANCEL}\n  MAX ROWS 30`],
  ["a window that is no time", "INVALID_VALUE", "WINDOW", "'2026-01-01T00:00:00Z'", "'soon'"],
  ["a window that runs backwards", "INVALID_VALUE", "WINDOW", "'2026-01-01T", "'2027-01-01T"],
  ["too few labels", "INVALID_VALUE", "LABELS", "'small', 'large'", "'small'"],
  ["a total that runs backwards", "SYNTAX", "so_far", "RUNNING_TOTAL", "RUNNING_TOTAL DESC"],
  [
    "a series with no time",
    "MISSING_CLAUSE",
    "POST",
    "orders COUNT",
    "n POST RUNNING_TOTAL OF COUNT",
  ],
  [
    "an argument for the tenant",
    "RESERVED_ARGUMENT",
    "READ ROWS",
    "status EQ ARG",
    "org_id EQ ARG",
  ],
  [
    "a protected maximum",
    "PROTECTION",
    "READ AGGREGATE",
    ...["orders COUNT ROWS", "most MAX total"],
    ...["state\n  MIN GROUP SIZE 1", "state\n  MIN GROUP SIZE 5"],
  ],
  ["policy under a quorum", "NO_EFFECT", "AUTO", RAISE, `${RAISE}\n  REQUIRE 3 APPROVALS`],
];

test("the sample compiles with nothing to report", () => {
  expect(compileContract(EVERYTHING, { strict: true }).diagnostics).toEqual([]);
});

describe("each fault is reported once, on its own line, with a remedy", () => {
  test.each(FAULTS)("%s", (_, code, blamed, ...edits) => {
    const text = edited(...edits);
    const { contract, diagnostics } = compileContract(text);
    const found = diagnostics.map((each) => [each.code, text.split("\n")[each.line - 1]]);
    expect(found).toEqual([[code, expect.stringContaining(blamed)]]);
    expect(diagnostics[0]?.remedy).not.toBe("");
    expect(contract === undefined).toBe(diagnostics[0]?.severity === "error");
    expect(compileContract(text, { strict: true }).contract).toBeUndefined();
  });

  test("and no code goes untested", () => {
    const tested = ["FILE_TOO_LARGE", "EMPTY_CONTRACT", ...FAULTS.map(([, code]) => code)];
    expect(new Set(tested)).toEqual(new Set(Object.keys(DIAGNOSTICS)));
  });
});

test("one run reports faults of every stage, in the order of their lines", () => {
  const text = edited(
    ...[
      "'Europe/Berlin'",
      "'Berlin'",
      "AREA 'Sales'",
      "AREA Sales",
      "KEEP OUT card",
      "KEEP OUT name",
    ],
    ...["  SCOPED BY REFERENCE\n", "", "REQUIRE 2", "REQUIRE 12"],
  );
  const codes = compileContract(text).diagnostics.map(({ code }) => code);
  expect(codes).toEqual(["INVALID_VALUE", "MISSING_CLAUSE", "SYNTAX", "KEPT_OUT", "INVALID_VALUE"]);
});

test("a line that cannot be read hides only the faults that it may have caused", () => {
  const codes = (...edits: string[]) =>
    compileContract(edited(...edits)).diagnostics.map(({ code }) => code);
  const guard = "  CONFLICT GUARD title";
  expect(codes(guard, "  CONFLICT GAURD title")).toEqual(["UNKNOWN_CLAUSE"]);
  expect(codes(guard, "  FROBNICATE title")).toEqual(["GUARD", "UNKNOWN_CLAUSE"]);
  expect(codes(guard, "  DESCRIPTION title\n  MODEL WITHHELD pin")).toEqual([
    "GUARD",
    "SYNTAX",
    "NOT_READABLE",
  ]);
});

test("a diagnostic is shown with its line, a caret and its remedy", () => {
  const text = `${CONTEXT}CREATE BOUNDARY shop\r\n\tUSING CONTEXT app\r\n\tWEEK STARTS \u001b[2J\r\n\tALLOW SQL now\r\nEND`;
  expect(renderDiagnostics(compileContract(text).diagnostics, text, "shop.ambit.sql")).toBe(
    [
      "shop.ambit.sql:6:14: error BAD_CHARACTER: The character U+001B cannot stand in a contract.",
      " 6 |  WEEK STARTS \uFFFD[2J",
      "   |              ^^^^",
      "   = Remove it, or save the file as UTF-8.",
      "",
      'shop.ambit.sql:7:12: error SYNTAX: Expected the end of the line, but found "now".',
      " 7 |  ALLOW SQL now",
      "   |            ^^^",
      "   = Write: ALLOW SQL",
    ].join("\n"),
  );
});

test("the canonical target accepts a session binding", () => {
  const text = edited("FROM ENV", "FROM SESSION");
  expect(compileContract(text, { target: "canonical" }).diagnostics).toEqual([]);
});

test.each(["", " \n-- nothing yet\n"])("an empty file is no contract", (text) => {
  expect(compileContract(text).diagnostics).toMatchObject([{ code: "EMPTY_CONTRACT" }]);
});

test("the size limit counts bytes, and a file at the limit compiles", () => {
  const padded = (bytes: number) => `${CONTEXT}--${"x".repeat(bytes - CONTEXT.length - 2)}`;
  expect(compileContract(padded(MAX_CONTRACT_BYTES)).diagnostics).toEqual([]);
  const tooLarge = `${padded(MAX_CONTRACT_BYTES - 1)}é`;
  expect(compileContract(tooLarge).diagnostics).toMatchObject([{ code: "FILE_TOO_LARGE" }]);
});
