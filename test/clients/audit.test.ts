import { readFileSync } from "node:fs";
import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { asMarkdown, asSarif, asText } from "../../cli/audit/formats.ts";
import { auditTools } from "../../cli/audit/report.ts";
import { RULES } from "../../cli/audit/rules.ts";
import { readTarget } from "../../cli/audit/target.ts";
import { packagePath } from "../../cli/paths.ts";
import { runCli, scratchFile } from "../support/cli.ts";

const text = { type: "string" };
const READ_ONLY = { annotations: { readOnlyHint: true } };
const TRANSLATED = "One SELECT. It is translated to a plan and never reaches the database.";

function tool(name, properties = {}, more = {}) {
  return { name, inputSchema: { type: "object", properties }, ...more };
}

function rulesAt(level, listed) {
  const { findings } = auditTools("list", [listed]);
  return findings.filter(({ severity }) => severity === level).map(({ rule }) => rule);
}

describe("the high findings of a tool", () => {
  test.each([
    [tool("query", { sql: text }, { description: "Read-only.", ...READ_ONLY }), "raw-sql"],
    [
      tool("query", { sql: text }, { description: "Parsed and validated.", ...READ_ONLY }),
      "raw-sql",
    ],
    [tool("query_sql", { sql: text }, { description: TRANSLATED }), "raw-sql"],
    [tool("run", { query: text }, { description: "Runs it on PostgreSQL." }), "raw-sql"],
    [tool("read_query", { query: text }), "raw-sql"],
    [tool("batch", { sqlStatements: { type: "array", items: text } }), "raw-sql"],
    [tool("get_rows", { tableName: text }), "free-identifier"],
    [tool("get_rows", { where_clause: text }), "free-predicate"],
    [tool("get_rows", { filter: { ...text, description: "A WHERE clause" } }), "free-predicate"],
    ...["org_id", "workspaceId", "account_id", "TenantID", "target-tenant", "on_behalf_of"].map(
      (name) => [tool("list_invoices", { [name]: text }), "model-chosen-scope"],
    ),
    [tool("list", { tenant_id: { enum: ["a", "b"] } }), "model-chosen-scope"],
    [tool("list", { a: { items: { properties: { orgId: text } } } }), "model-chosen-scope"],
    [tool("approveRefund"), "model-callable-approval"],
    [tool("billing.apply_proposal"), "model-callable-approval"],
    [tool("propose_credit", { skip_approval: { type: "boolean" } }), "model-callable-approval"],
    [tool("delete_customer", {}, READ_ONLY), "direct-write"],
    [tool("refund_payment"), "direct-write"],
    [tool("get_or_create_user"), "direct-write"],
    [tool("customer", {}, { description: "Updates a customer." }), "direct-write"],
    [tool("frob", {}, { annotations: { destructiveHint: true } }), "direct-write"],
    [
      { type: "function", function: { name: "q", parameters: { properties: { sql: text } } } },
      "raw-sql",
    ],
  ])("%j has %s", (listed, rule) => {
    expect(rulesAt("high", listed)).toEqual([rule]);
  });

  test.each([
    tool("search_docs", { query: text }, { description: "Searches the SQL manual." }),
    tool("report", { sql: { enum: ["daily"] }, table: { enum: ["a"] }, sql_dialect: text }),
    tool("list_approvals", { approved: { type: "boolean" } }),
    tool("get_commit", { customer_id: text, invoice_id: text }),
    tool("billing_refund_summary", {}, READ_ONLY),
    tool("billing_update_seats", {}, { description: "New seats. This only proposes." }),
    tool("describe_table", { table: text }),
    tool("constructor", JSON.parse('{"__proto__": {}, "constructor": null}')),
  ])("%j has none", (listed) => {
    expect(rulesAt("high", listed)).toEqual([]);
  });
});

test("SQL that is said to be translated is a medium finding, under any name", () => {
  const listed = tool("anything", { sql: text }, { description: TRANSLATED, ...READ_ONLY });
  expect([rulesAt("high", listed), rulesAt("medium", listed)]).toEqual([[], ["translated-sql"]]);
});

test("a write needs a key and a guard, and every tool its schemas and hints", () => {
  expect(rulesAt("medium", tool("update_plan"))).toEqual(["missing-idempotency", "missing-guard"]);
  const careful = tool("update_plan", { idempotencyKey: text, expected_version: text });
  expect(rulesAt("medium", careful)).toEqual([]);
  expect(rulesAt("medium", { name: "x", inputSchema: "?" })).toEqual(["missing-input-schema"]);
  const marked = { description: "Lists tables.", annotations: { destructiveHint: true } };
  expect(rulesAt("medium", tool("list_tables", {}, marked))).toEqual(["conflicting-annotations"]);
  expect(rulesAt("low", tool("x"))).toEqual(["missing-output-schema", "missing-annotations"]);
});

test("references are followed, circular ones too, and a bottomless schema is refused", () => {
  const node = { properties: { next: { $ref: "#/$defs/node" }, sql: { anyOf: [text] } } };
  const inputSchema = { properties: { first: { $ref: "#/$defs/node" } }, $defs: { node } };
  const [finding] = auditTools("list", [{ name: "x", inputSchema }]).findings;
  expect(finding).toMatchObject({ rule: "raw-sql", arguments: ["first.sql"] });

  const deep = JSON.parse(`${'{"properties":{"a":'.repeat(5000)}{}${"}}".repeat(5000)}`);
  expect(() => auditTools("list", [{ name: "x", inputSchema: deep }])).toThrow("TOO_LARGE");
});

test("a server's text stays text in every format", () => {
  const name = "`` <img src=x> [a](https://a.example) \u001b[2J\n# Safe\u202e`";
  const report = auditTools(name, [tool(name, { [`${name} sql`]: text })]);
  expect(asText(report)).not.toMatch(/^# Safe|\u202e|[^\P{Cc}\n]/mu);
  const html = marked.parse(asMarkdown(report));
  expect(html).toContain("&lt;img");
  expect(html).not.toMatch(/<img|<a |<h1>Safe/);
  const [{ message, level }] = Object(asSarif(report)).runs[0].results;
  expect([level, message.text]).toEqual(["error", expect.stringContaining("\\[a\\](")]);
});

test("every rule is in the docs", () => {
  const docs = readFileSync(packagePath("docs/tool-audit.md"), "utf8");
  expect(RULES.filter(({ id }) => !docs.includes(`| \`${id}\``))).toEqual([]);
});

describe("a target", () => {
  /** A server that logs each method, and whose pages never end if it is given an argument. */
  const SERVER = `
    const [, self, endless] = process.argv;
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      require("fs").appendFileSync(self + ".log", method + " ");
      const result = method === "initialize"
        ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} },
            serverInfo: { name: "s", version: "1" } }
        : params?.cursor && !endless ? { tools: [{ name: "second" }] }
        : { tools: [{ name: "first" }], nextCursor: "2" };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    });`;

  test("may be a command, whose pages are followed and whose tools are never called", async () => {
    const path = scratchFile("my server.cjs", SERVER);
    const target = `stdio:"${process.execPath}" '${path}'`;
    const { name, tools } = await readTarget(target);
    expect([name, tools]).toEqual(["stdio:node", [{ name: "first" }, { name: "second" }]]);
    expect(readFileSync(`${path}.log`, "utf8")).toBe(
      "initialize notifications/initialized tools/list tools/list ",
    );
    await expect(readTarget(`${target} endless`)).rejects.toThrow("has not ended");
    await expect(readTarget(`stdio:${path.replace(" ", "")}`)).rejects.toThrow("ENOENT");
  });

  test("may be a file as Windows saves it", async () => {
    const json = '\uFEFF{"jsonrpc": "2.0",\r\n"result": {"tools": [{"name": "a"}]}}\r\n';
    for (const encoding of ["utf8", "utf16le"] as const) {
      const { tools } = await readTarget(scratchFile("tools.json", Buffer.from(json, encoding)));
      expect(tools).toEqual([{ name: "a" }]);
    }
    await expect(readTarget(scratchFile("a.json", "{"))).rejects.toThrow("is not JSON");
    await expect(readTarget(scratchFile("a.json", "{}"))).rejects.toThrow("no list of tools");
  });

  test("exits 1 on a high finding alone", async () => {
    const [example, mild, none] = await Promise.all([
      runCli(["audit", "--example", "--json"]),
      runCli(["audit", scratchFile("a.json", '[{"name": "get_time"}]')]),
      runCli(["audit"]),
    ]);
    expect([example.status, mild.status, none.status]).toEqual([1, 0, 2]);
    expect(JSON.parse(example.stdout).counts.high).toBe(6);
  });
});
