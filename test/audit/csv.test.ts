import { expect, test } from "vitest";
import { csvHeader, csvLine } from "../../workers/approval/activity/export.ts";
import { eventAt } from "./events.ts";

function lineFor(question, forExcel = false) {
  const event = eventAt(1, { call: { tool: "explore_data", trace: { question } } });
  return csvLine({ chain: "calls:a1", sequence: 1, previous: "", hash: "", event }, forExcel);
}

test.each([
  ["=1+1", `"'=1+1"`],
  ["+1", `"'+1"`],
  ["-1", `"'-1"`],
  ["@SUM(A1)", `"'@SUM(A1)"`],
  ["  =1", `"'  =1"`],
  ["＝1", `"'＝1"`],
  ["\t=1", `"'\t'=1"`],
  ["a;=1", `"a;'=1"`],
  ['say "hi", then\r\nleave', `"say ""hi"", then\r\nleave"`],
  ["2 - 1 = 1", `"2 - 1 = 1"`],
])("%j stays text in a spreadsheet", (question, field) => {
  expect(lineFor(question)).toContain(`,${field},`);
});

test("a line has a field for each heading", () => {
  expect(lineFor("plain").split(",")).toHaveLength(csvHeader().split(",").length);
});

test("for Excel, the file says that it is UTF-8, and an id is not made a number or a date", () => {
  expect([csvHeader(true).slice(0, 3), csvHeader().slice(0, 2)]).toEqual(["\uFEFFat", "at"]);
  for (const id of ["007", "1e5", "3-4", "1.10", "1234567890123456789"]) {
    expect(lineFor(id, true)).toContain(`,"'${id}",`);
    expect(lineFor(id)).toContain(`,"${id}",`);
  }
  for (const text of ["42", "café", "3 invoices"])
    expect(lineFor(text, true)).toContain(`,"${text}",`);
});
