import { expect, test } from "vitest";
import { ProposalState } from "../../shared/tools/proposal.ts";
import { ReviewPage } from "../../workers/approval/console/review/review-page.tsx";
import { sampleProposal, visibleText } from "./samples.ts";

const page = (changed?) =>
  String(ReviewPage({ proposal: sampleProposal(changed), path: "/r/pr_1" }));
const within = (html, tag) =>
  [...html.matchAll(new RegExp(`<${tag}[ >].*?</${tag}>`, "g"))].map(([part]) => visibleText(part));

test("an update shows each side, and the rest of the row", () => {
  expect(visibleText(page())).toContain("id 7 Field Before After Late fee (USD) 55.00 0.00");
  expect(visibleText(page())).toContain("proposed due 2026-03-01");
});

test("a row, the rows that it points to and the tenant are named, each beside its id", () => {
  const html = page({
    tenant_name: "Acme Inc",
    changes: [{ key: { id: 7 }, before: { payer: 1 }, after: { payer: 2 } }],
    titles: [{ title: "March", before: { payer: "Alder" }, after: { payer: "Birch" } }],
  });
  expect(visibleText(html)).toMatch(/Acme Inc \(acme\).*March id 7 .* Alder \(1\) Birch \(2\)/);
});

test("it tells of an earlier rejection, and who sees a reason or approves a revert", () => {
  const earlier = { proposal_id: "pr_0", at: "2026-03-30T09:00:00Z", by: "Kim", reason: "No." };
  expect(visibleText(page({ rejected_before: [earlier] }))).toMatch(/rejected before.*by Kim: No/);
  expect(page({ may: ["cancel"] })).toContain("The agent sees this reason.");
  expect(page({ state: "applied", may: ["revert"] })).toContain(
    "another person with the role lead",
  );
});

test("an argument that reaches no column is shown too", () => {
  expect(visibleText(page({ remarks: { ticket: "T-9" } }))).toContain("ticket T-9");
});

test("triggers are named, or said to be hidden, with what they may adjust", () => {
  const textOf = (names, hidden, adjustable?) =>
    visibleText(page({ triggers: { names, hidden }, adjustable }));
  expect(textOf([], false)).not.toContain("trigger");
  expect(textOf([], true)).toContain("cannot see whether this table has triggers");
  expect(textOf(["tidy"], false, ["fee"])).toMatch(/has triggers.*runs tidy.*exception is fee/);
});

test("an insert has only new values, and a delete only old ones", () => {
  const row = { key: { id: 7 } };
  const insert = page({
    operation: "insert",
    changes: [{ ...row, before: null, after: { fee: "1.00" } }],
  });
  const remove = page({
    operation: "delete",
    changes: [{ ...row, before: { fee: null }, after: null }],
  });
  expect([within(insert, "del"), within(insert, "ins")]).toEqual([[], ["1.00"]]);
  expect([within(remove, "del"), within(remove, "ins")]).toEqual([["NULL"], []]);
  expect(remove).toContain("Delete 1 row from invoices");
});

test("a set shows all 100 rows, its totals, and which rows are stale", () => {
  const changes = Array.from({ length: 100 }, (_, id) => ({
    key: { id },
    before: { fee: `${id}.50` },
    after: { fee: "0.00" },
  }));
  const html = page({
    changes,
    fields: changes.map(({ key }) => ({ constructor: `name ${key.id}` })),
    totals: [{ column: "fee", before: "5000.00", after: "0.00", change: "-5000.00" }],
    freshness: { status: "stale", stale_rows: [99] },
  });
  expect(within(html, "del")).toEqual(changes.map(({ before }) => before.fee));
  expect(visibleText(html)).toContain("before 5000.00 After 0.00 Change -5000.00");
  expect(within(html, "li").filter((row) => row.includes("Stale"))).toEqual([
    "id 99 Stale Late fee (USD) 99.50 → 0.00 constructor name 99",
  ]);
});

test("the buttons are what the person may do, and the decision names the digest", () => {
  expect(within(page(), "button")).toEqual(["Approve", "Reject"]);
  expect(page()).toContain(`name="digest" value="${sampleProposal().digest}"`);
  expect(within(page({ may: [] }), "form")).toEqual([]);
  expect(within(page({ state: "approved", may: ["apply"] }), "button")).toEqual(["Apply"]);
});

test.each([
  [{}, "applies the change at once"],
  [{ approvals: { have: 1, need: 3 } }, "it needs 1 more approval"],
  [{ apply_role: "ops" }, "the role ops then applies it"],
  [{ writeback: "none" }, "changes no data"],
])("it says what an approval does: %j", (changed, words) => {
  expect(page(changed)).toContain(words);
});

test("an unknown outcome shows the present rows beside the proposal", () => {
  const html = page({ state: "unknown", may: ["reconcile"], present: [{ fee: "12.00" }] });
  expect(visibleText(html)).toContain("Proposed Now id 7 Late fee (USD) 55.00 0.00 12.00");
  expect(within(html, "button")).toEqual(["Record the outcome"]);
});

test("no state that may have changed the data says that nothing changed", () => {
  const silent = ProposalState.options.filter(
    (state) => !page({ state }).includes("changed nothing"),
  );
  expect(silent).toEqual(["pending", "approved", "applying", "applied", "unknown"]);
});
