import { expect, test } from "vitest";
import { CSV_HEADER, csvLine } from "../../workers/approval/activity/export.ts";
import { eventAt } from "./events.ts";

function lineFor(question) {
  const event = eventAt(1, { call: { tool: "explore_data", trace: { question } } });
  return csvLine({ chain: "calls:a1", sequence: 1, previous: "", hash: "", event });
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
  expect(lineFor("plain").split(",")).toHaveLength(CSV_HEADER.split(",").length);
});
