import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import * as ambit from "../../index.ts";
import { canonicalJson } from "../../shared/base/digest.ts";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { printSavedPlan } from "../../shared/contract/print.ts";
import { CONTEXT, EVERYTHING, edited, wideContract } from "./samples.ts";

const { digest } = compileContract(EVERYTHING);
const outsideStrings = (change: (code: string) => string) =>
  EVERYTHING.split(/(--.*|'(?:[^']|'')*'|"[^"]*")/)
    .map((part, index) => (index % 2 === 0 ? change(part) : part))
    .join("");

const SPELLINGS = {
  "CRLF and a byte order mark": `\uFEFF${EVERYTHING.replaceAll("\n", "\r\n")}`,
  "lone carriage returns": EVERYTHING.replaceAll("\n", "\r"),
  "no final line break": EVERYTHING.trimEnd(),
  "keywords in lower case": outsideStrings((code) =>
    code.replace(/\b(?!APP_REGION)[A-Z_]{2,}\b/g, (word) => word.toLowerCase()),
  ),
  "tabs, no-break spaces and blank lines": outsideStrings((code) =>
    code.replaceAll(" ", "\t\u00A0").replaceAll("\n", " \n\n"),
  ),
  "no indent": outsideStrings((code) => code.replace(/\n +/g, "\n")),
  semicolons: outsideStrings((code) => code.replace(/(\w)\n/g, "$1;\n")),
  "clauses in another order": edited(
    "  ON orders\n",
    "",
    "  BAND size",
    "  ON orders\n  BAND size",
  ),
  "defaults written out": edited(
    "  ALLOW SUPERVISED",
    "  REQUIRE 1 APPROVALS\n  WRITEBACK CLOUD WORKER\n  ALLOW SUPERVISED",
  ),
  "a read's row limit above a set's own": edited(
    "  PROPOSE ACTION cancel",
    "  MAX ROWS 1\n  PROPOSE ACTION cancel",
  ),
  "Runner's later spellings": edited(
    ...["PROTECTED SINGLE", "ACTION SINGLE"],
    ...["LIMIT TOTAL 8", "LIMIT TOTAL 8 OF fee"],
  ),
  "a checkpoint on a capability": edited("  REVERSIBLE", "  REVERSIBLE\n  CHECKPOINT NONE"),
  "quoted resources": edited(
    ...["REFERENCES customers", 'REFERENCES "customers"'],
    ...["ON RESOURCE orders", 'ON RESOURCE "orders"'],
  ),
  "a longer spelling of a number": edited("fee ..100", "fee .. 0100.00"),
};

describe.each(Object.entries(SPELLINGS))("%s", (_, text) => {
  test("gives the same digest, also after formatting", () => {
    expect(compileContract(text)).toMatchObject({ digest, diagnostics: [] });
    const formatted = formatContract(text).text ?? "";
    expect(compileContract(formatted).digest).toBe(digest);
    expect(formatContract(formatted).text).toBe(formatted);
  });
});

test("the digest is the SHA-256 of the canonical JSON, and stays the same between releases", () => {
  const json = canonicalJson(contractOf(EVERYTHING));
  expect(digest).toBe(`sha256:${createHash("sha256").update(json).digest("hex")}`);
  const firstRelease = edited("  DATABASE MAY ADJUST fee\n", "", "  TITLE name\n", "");
  expect(compileContract(firstRelease).digest).toBe(
    "sha256:0e45c90b98caa77e609bebd457b9d2c52cd86a3be74124ea2a6f734191b35680",
  );
});

describe("formatting", () => {
  test("leaves a formatted file alone", () => {
    expect(formatContract(EVERYTHING).text).toBe(EVERYTHING);
    expect(formatContract(SPELLINGS["keywords in lower case"]).text).toBe(EVERYTHING);
  });

  test("keeps every comment, and the case of a column named like a keyword", () => {
    const text = [
      "\n\n   -- first",
      "create resource r in b   -- header\n",
      "-- own line",
      "allow read  end ,select,-- after a comma",
      "-- inside a list\n",
      "Order;\n\n",
      "band b on x edges( -1,2 ) ;-- last\n",
      "end;",
      "-- final",
    ].join("\n");
    expect(formatContract(text).text).toBe(
      [
        "-- first",
        "CREATE RESOURCE r IN b -- header",
        "  -- own line",
        "  ALLOW READ end, select, -- after a comma",
        "    -- inside a list",
        "    Order\n",
        "  BAND b ON x EDGES (-1, 2) -- last",
        "END\n",
        "-- final\n",
      ].join("\n"),
    );
  });

  test("gives no text for a file that it cannot read", () => {
    expect(formatContract(edited("AREA 'Sales'", "AREA Sales"))).toEqual({
      diagnostics: [expect.objectContaining({ code: "SYNTAX" })],
    });
  });
});

describe("JSON", () => {
  const json = JSON.stringify(contractOf(EVERYTHING), null, 2);
  const faults = (text: string) =>
    compileContract(text).diagnostics.map(({ code, line }) => [
      code,
      text.split("\n")[line - 1]?.trim(),
    ]);

  test("has the digest of the text that it came from", () => {
    expect(compileContract(`\uFEFF${json.replaceAll("\n", "\r\n")}`).digest).toBe(digest);
    expect(compileContract(formatContract(canonicalJson(JSON.parse(json))).text ?? "").digest).toBe(
      digest,
    );
  });

  test("meets the same checks, at its own lines", () => {
    expect(faults(json.replace('"quorum": 2', '"quorum": 0'))).toEqual([
      ["INVALID_VALUE", '"quorum": 0,'],
    ]);
    expect(faults(json.replace('"card"', '"name"'))).toEqual([["KEPT_OUT", '"name"']]);
  });

  test("cannot say what the language cannot", () => {
    const unscoped = json.replace('"mode": "shared"', '"mode": "organization"');
    expect(faults(unscoped)).toEqual([["SCOPE", '"tenant": {']]);
    const exposed = JSON.parse(json);
    exposed.capabilities[0].withheld = ["phone"];
    expect(faults(JSON.stringify(exposed, null, 2))).toEqual([["NOT_READABLE", '"email",']]);
    expect(faults(json.replace('"op": "is_null"', '"op": "eq"'))).toEqual([["INVALID_VALUE", "{"]]);
  });

  test("names a stray key, and another product's format", () => {
    expect(faults(json.replace('"format": 1,', '"format": 1,\n"extra": 1,'))).toEqual([
      ["INVALID_JSON", '"extra": 1,'],
    ]);
    expect(compileContract('{"spec_version": "0.1"}').diagnostics).toMatchObject([
      { remedy: expect.stringContaining(".synapsor.sql") },
    ]);
  });

  test("fits the published schema", () => {
    const schema = z.fromJSONSchema(ambit.contractJsonSchema());
    expect(schema.safeParse(JSON.parse(json)).success).toBe(true);
    expect(schema.safeParse({ ...JSON.parse(json), format: 2 }).success).toBe(false);
  });
});

test("a printed plan compiles to that plan, whatever its text holds", () => {
  const nasty = "it's\r\nEND\n-- \u202E\u0085 \\";
  const plan = {
    from: "orders",
    select: ["id"],
    where: [{ field: "status", op: "eq", value: nasty }],
  };
  const saved = printSavedPlan({
    name: "shop.saved",
    context: "app",
    description: nasty,
    plan: { ...plan, cursor: "x" },
  });
  const capability = contractOf(EVERYTHING + saved).capabilities.at(-1);
  expect(capability).toMatchObject({ name: "shop.saved", requireScope: "shop:read" });
  expect(capability?.body).toEqual({ kind: "plan", plan });
});

test("a table may be called resource, and a set ignores its LOOKUP", () => {
  const [capability] = contractOf(`${CONTEXT}
    CREATE CAPABILITY a.b
      USING CONTEXT app
      ON resource
      TENANT KEY tenant_id
      LOOKUP reason BY id
      CONFLICT GUARD weak
      PROPOSE ACTION close DELETE SET
      SELECT WHERE note = 'this AND that' AND closed_at = NULL
      MAX ROWS 5
      MAX TOTAL amount ABSOLUTE DELTA 10
    END`).capabilities;
  expect(capability).not.toHaveProperty("lookup");
  expect(capability).toMatchObject({
    on: { source: "main", resources: [{ table: { name: "resource" }, primaryKey: ["id"] }] },
    body: {
      guard: { column: "weak" },
      approval: { role: "local_reviewer", quorum: 1, expiresAfterHours: 72 },
      where: [
        { field: "note", op: "eq", value: "this AND that" },
        { field: "closed_at", op: "is_null" },
      ],
    },
  });
});

test("an insert's LOOKUP declares the argument that it patches from", () => {
  const text = edited(
    "  PATCH placed_at",
    "  LOOKUP memo BY id\n  PATCH memo = ARG memo\n  PATCH placed_at",
  );
  const insert = contractOf(text).capabilities.find(({ name }) => name === "shop.import_orders");
  expect(insert?.args[0]).toMatchObject({ name: "memo", required: true });
  expect(insert).not.toHaveProperty("lookup");
});

test("sources that would share a credential's variable are refused", () => {
  const boundary = (name: string, source: string) =>
    `CREATE BOUNDARY ${name}\nUSING CONTEXT app\nSOURCE ${source}\nEND\n`;
  const text = CONTEXT + boundary("a", "shop-db") + boundary("b", "Shop.db");
  expect(() => contractOf(text)).toThrow("would share AMBIT_SOURCE_SHOP_DB");
});

test("a contract of 500 resources compiles", () => {
  expect(contractOf(wideContract(500)).boundaries[0]?.resources).toHaveLength(500);
});

test("the package exports a fixed set of names", () => {
  expect(Object.keys(ambit).sort().join(" ")).toBe(
    "Refused ambitSignInUrl compileContract contractJsonSchema createClient diffContracts explainContract " +
      "formatContract parseContract renderDiagnostics validateContract verifyHandlerRequest",
  );
  expect(ambit.validateContract(contractOf(CONTEXT))).toEqual({ valid: true, diagnostics: [] });
  expect(ambit.parseContract(CONTEXT).blocks).toEqual([
    {
      kind: "context",
      name: "app",
      line: 1,
      column: 22,
      lastLine: 3,
      clauses: [{ keywords: "BIND", line: 2, column: 3 }],
    },
  ]);
});
