import { describe, expect, test } from "vitest";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import { diffContracts } from "../../shared/contract/diff/diff.ts";
import { explainContract } from "../../shared/contract/explain.ts";
import { Contract } from "../../shared/contract/schema.ts";
import { EVERYTHING, edited } from "./samples.ts";

const ORIGINAL = contractOf(EVERYTHING);

const said = (before: Contract | undefined, after: Contract, effect: string) =>
  diffContracts(before, after)
    .filter((change) => change.effect === effect)
    .map(({ subject, text }) => `${subject}: ${text}`);

/** What the diff says, and the edit that widens the sample. Undoing the edit must not widen. */
const WIDENINGS: [string, ...string[]][] = [
  ["shop.tasks: The model can now read owner.", "READ id, title", "READ id, title, owner"],
  ["shop.customer: The model can now read phone.", "WITHHELD email, phone", "WITHHELD email"],
  [
    "Now allows filtering by phone.",
    "  KEEP OUT card",
    "  KEEP OUT card\n  FIELD phone ONLY SELECT, GROUP, MEASURE, FILTER",
  ],
  ["No longer requires of every row that deleted_at is NULL.", "deleted_at IS NULL AND ", ""],
  ["No longer requires a tie to the principal through", "  PRINCIPAL THROUGH task\n", ""],
  ["Now allows the value 'new' for a filter on group.", "'basic')", "'basic', 'new')"],
  ["The smallest group falls from 5 to 4.", "SIZE 5", "SIZE 4"],
  ["Now allows measuring id.", "MEASURE score", "MEASURE score, id"],
  ["Now allows agents to explore it freely.", "  NOT EXPLORABLE\n", ""],
  ["No longer requires the OAuth scope shop:read.", "  REQUIRE SCOPE 'shop:read'\n", ""],
  ["rows in an answer rises from 50 to 200.", "LIMITS ROWS 50 RANKED", "LIMITS RANKED"],
  ["A principal's number of queries a day rises from 500 to 501.", "QUERIES 500", "QUERIES 501"],
  [
    "The greatest step rises from 20 to 20.000000000000000001.",
    "MAX 20",
    "MAX 20.000000000000000001",
  ],
  ["Now allows leaving out state.", "'paid') REQUIRED", "'paid')"],
  ["The greatest total is no longer limited to 500.", " MAX 500", ""],
  ["No longer requires that fee ends at most 100.", "  BOUND fee ..100\n", ""],
  ["Now allows the database to store another status", "ADJUST fee", "ADJUST fee, status"],
  ["Now allows status to go from 'open' to 'lost'.", "held|paid", "held|paid|lost"],
  ["No longer requires of a changed row that fee is '0'.", " AND fee = 0", ""],
  ["The number of approvals falls from 2 to 1.", "  REQUIRE 2 APPROVALS\n", ""],
  ["No longer requires the role operator to apply it.", "  APPLY ROLE operator\n", ""],
  ["The amount that policy approves rises from 5 to 6.", "fee <= 5", "fee <= 6"],
  [
    "No longer requires that the daily count for each tenant is at most 10.",
    "  LIMIT 10 PER DAY\n",
    "",
  ],
  [
    "No longer requires an unchanged row of shop.customer",
    "  DEPENDS ON shop.customer BY ARG buyer\n",
    "",
  ],
  ["No longer requires that state is withheld from the model.", "  MODEL WITHHELD state\n", ""],
];

describe.each(WIDENINGS)("%s", (text, ...edits) => {
  const wider = contractOf(edited(...edits));
  test("is a widening, and undoing it is not", () => {
    expect(said(ORIGINAL, wider, "widens")).toContainEqual(expect.stringContaining(text));
    expect(said(wider, ORIGINAL, "widens")).toEqual([]);
    expect(said(wider, ORIGINAL, "narrows")).not.toEqual([]);
  });
});

describe("taking something away widens", () => {
  test.each([
    [
      "a workflow's role",
      "an approver to hold the role finance",
      "  ALLOW CAPABILITY shop.raise_fee\n",
      "",
    ],
    [
      "a written link",
      "the check on what is written there",
      "  RELATIONSHIP customer ON customer_id REFERENCES customers REVERSE orders UNMATCHED KEEP NULL\n",
      "",
    ],
    [
      "a column that a dependency compares",
      "name of shop.customer is unchanged",
      "  MAX ROWS 1\n",
      "  MAX ROWS 1\n  ALLOW READ id\n",
    ],
  ])("%s", (_, text, ...edits) => {
    const widenings = said(ORIGINAL, contractOf(edited(...edits)), "widens");
    expect(widenings).toContainEqual(expect.stringContaining(text));
  });
});

test("words for people widen nothing", () => {
  const reworded = contractOf(
    edited("'Who buys.'", "'Buyers.'", "'Tier'", "'Level'", "'In EUR.'", "'Euros.'"),
  );
  expect(diffContracts(ORIGINAL, reworded).map(({ effect }) => effect)).toEqual([
    "neutral",
    "neutral",
    "neutral",
  ]);
  expect(diffContracts(ORIGINAL, ORIGINAL)).toEqual([]);
});

test("a first contract widens by all that it grants, and says what that is", () => {
  const widenings = said(undefined, ORIGINAL, "widens");
  expect(widenings).toHaveLength(2 + 8 + 11 + 1);
  const lines = explainContract(ORIGINAL).find(
    ({ title }) => title === "Capability shop.raise_fee",
  )?.lines;
  expect(lines).toContain("Needs 1 approval from the role finance, within 72 hours.");
  expect(widenings).toContain(`Capability shop.raise_fee: Is new. ${lines?.join(" ")}`);
});

const HARMLESS =
  /\.(description|label|unit|caveat|area|notes|terms\.\d+(\.\w+)?|returnsHint|action|provenance(\.\w+)?)$/;

/** A context that nothing can name, a field with only a unit, and a group size of 1. */
const INERT =
  /^contexts\.0(\.name)?=|resources\.3\.fields\.0(\.column)?=|\.title=|body\.minGroupSize=undefined/;

/** Each way to change or remove one value of the JSON. */
function* mutations(node: unknown, path: string[] = []): Generator<[string[], unknown]> {
  if (path.length > 0) yield [path, undefined];
  if (typeof node === "boolean") yield [path, !node];
  if (typeof node === "number") yield [path, node + 1];
  if (typeof node === "string") yield [path, `${node}1`];
  if (typeof node !== "object" || node === null) return;
  for (const [key, value] of Object.entries(node)) yield* mutations(value, [...path, key]);
}

function mutated(path: string[], value: unknown) {
  const copy = JSON.parse(JSON.stringify(ORIGINAL));
  const holder = path.slice(0, -1).reduce((node, key) => node[key], copy);
  const key = path.at(-1) ?? "";
  if (value !== undefined) holder[key] = value;
  else if (Array.isArray(holder)) holder.splice(Number(key), 1);
  else delete holder[key];
  return Contract.safeParse(copy).data;
}

test("any change to any value but prose widens in one direction or the other", () => {
  const missed: string[] = [];
  let tried = 0;
  for (const [path, value] of mutations(ORIGINAL)) {
    const changed = HARMLESS.test(path.join(".")) ? undefined : mutated(path, value);
    if (!changed) continue;
    tried += 1;
    const widens = (a: Contract, b: Contract) => diffContracts(a, b)[0]?.effect === "widens";
    if (!widens(ORIGINAL, changed) && !widens(changed, ORIGINAL))
      missed.push(`${path.join(".")}=${value}`);
  }
  expect(tried).toBeGreaterThan(700);
  expect(missed.filter((change) => !INERT.test(change))).toEqual([]);
});
