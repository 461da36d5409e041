import { expect, test } from "vitest";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { buildModel } from "../../shared/contract/model.ts";
import { parsePlan } from "../../shared/plan/schema.ts";
import { resolvePlan } from "../../shared/query/resolve.ts";
import { describeAll } from "../../shared/tools/describe/overview.ts";
import { type Description, pageOf } from "../../shared/tools/describe/page.ts";
import { describeResource } from "../../shared/tools/describe/resource.ts";
import { searchCatalog } from "../../shared/tools/describe/search.ts";
import { CONTEXT } from "../support/context.ts";

const WIDE = Array.from({ length: 300 }, (_, n) => `column_${n}`);
const NAMES = [...Array.from({ length: 499 }, (_, n) => `table_${n}`), "invoice_lines"];
// Quotes and backslashes grow most when the page is repeated as text.
const LONG = '"\\ü'.repeat(600);

const EXTRAS = `MODEL WITHHELD id
  DERIVE twice = id * 2
  BAND tier ON column_1 EDGES (10)`;

const resourceText = (name: string, index: number) => `
CREATE RESOURCE ${name} IN big
  DESCRIPTION '${index < 3 ? LONG : `Rows of ${name}.`}'
  ON ${name}
  PRIMARY KEY id
  TENANT KEY tenant_id
  ALLOW READ id, amount, sold_at${index === 0 ? `, ${WIDE.join(", ")}` : ""}
  KEEP OUT margin
  FIELD amount LABEL '${name === "table_7" ? "Umsatz für Größen" : "Amount"}'
  METRIC sales = SUM amount
  ${index === 9 ? EXTRAS : ""}
END`;

const contract = contractOf(`${CONTEXT}
CREATE BOUNDARY big
  USING CONTEXT app
  SOURCE main
  TERM 'churned' MEANS 'Has canceled.'
  NOTES '${LONG}'
END
${NAMES.map(resourceText).join("\n")}`);

const column = (name: string, type: string) => ({ name, type, native: type, wireType: "0" });
const tables = NAMES.map((name) => ({
  schema: "public",
  name,
  uniqueKeys: [["id"]],
  columns: [
    ...["id", "tenant_id", ...WIDE].map((each) => column(each, "integer")),
    ...["amount", "margin"].map((each) => column(each, "decimal")),
    column("sold_at", "timestamp"),
  ],
}));
const source = { name: "main", engine: "postgres", defaultSchema: "public", tables };
const boundaries = [...buildModel(contract, { sources: [source] }).boundaries.values()];
const resource = (name: string) => boundaries[0].resources.get(name);

function pagesOf(description: Description) {
  const pages = [pageOf(description, 0)];
  while (pages.at(-1).nextOffset) pages.push(pageOf(description, pages.at(-1).nextOffset));
  return pages.map(({ body }) => body);
}

function resultBytes(body: object) {
  const page = { ok: true, ...body, more: true, cursor: "c".repeat(250) };
  const content = [{ type: "text", text: JSON.stringify(page) }];
  return Buffer.byteLength(JSON.stringify({ content, structuredContent: page }));
}

test("every page of 500 tables is under 16 KB, and the pages hold everything", () => {
  const index = pagesOf(describeAll(boundaries));
  const wide = pagesOf(describeResource(resource("table_0"), boundaries));
  const found = pagesOf(searchCatalog(boundaries, "table"));

  expect(Math.max(...[...index, ...wide, ...found].map(resultBytes))).toBeLessThan(16_000);
  expect(index.flatMap((page) => page.resources ?? []).map(({ name }) => name)).toEqual(
    expect.arrayContaining(NAMES),
  );
  expect(index.flatMap((page) => page.notes ?? []).join("")).toBe(LONG);
  expect(wide.flatMap((page) => page.fields ?? [])).toHaveLength(303);
});

test.each([
  ["Invoice line", "invoice_lines"],
  ["table_41", "table_41"],
  ["umsatz fur", "table_7"],
])("a search for %j puts %s first", (text, name) => {
  expect(pagesOf(searchCatalog(boundaries, text))[0].resources[0].name).toBe(name);
});

test("a search finds a term, and never a kept-out column", () => {
  expect(pagesOf(searchCatalog(boundaries, "Churned"))[0].terms).toHaveLength(1);
  expect(pagesOf(searchCatalog(boundaries, "margin"))[0].resources).toEqual([]);
});

test("a resource's example is a plan that resolves", () => {
  const [{ example }] = pagesOf(describeResource(resource("table_9"), boundaries));
  const query = resolvePlan(parsePlan(example), resource("table_9"), { now: new Date() });
  expect(query.columns.map(({ name }) => name)).toEqual(["sold_at", "sales"]);
});

test("a derived field has its type and restrictions, and a band hides an unlisted column", () => {
  const [{ fields, bands }] = pagesOf(describeResource(resource("table_9"), boundaries));
  expect(fields.at(-1)).toMatchObject({ name: "twice", type: "integer", withheld: true });
  expect(bands).toEqual([{ name: "tier", edges: ["10"] }]);

  const plan = parsePlan({ from: "table_9", group_by: [{ field: "column_1", band: "tier" }] });
  expect(() => resolvePlan(plan, resource("table_9"), { now: new Date() })).toThrow("no field");
});
