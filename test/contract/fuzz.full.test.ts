import { expect, test } from "vitest";
import { compileContract, contractOf } from "../../shared/contract/compiler/compile.ts";
import { formatContract } from "../../shared/contract/compiler/format.ts";
import { normalizeText, renderDiagnostics } from "../../shared/contract/diagnostic.ts";
import { diffContracts } from "../../shared/contract/diff/diff.ts";
import { explainContract } from "../../shared/contract/explain.ts";
import { seeded } from "../support/random.ts";
import { ACCESS, CALLS, CONTEXT, EVERYTHING } from "./samples.ts";

const RUNS = Number(process.env.AMBIT_TEST_CONTRACT_RUNS ?? 100);
const ORIGINAL = contractOf(EVERYTHING);
const GRANTING = contractOf(ACCESS);
const CALLING = contractOf(CALLS);
const ODD = [
  "'",
  '"',
  "(",
  ")",
  ",",
  "--",
  ";",
  "..",
  "\n",
  "\0",
  "😀",
  "\ud800",
  "-",
  "0",
  "''",
  '""',
  "9".repeat(30),
  "__proto__",
  "constructor",
  "END",
  "CREATE",
];
const ODD_JSON = [
  null,
  "",
  "__proto__",
  "constructor",
  "a.b",
  -1,
  0,
  1.5,
  true,
  [],
  {},
  [[]],
  { arg: "x" },
];

type Random = ReturnType<typeof seeded>;

function mutateText(random: Random) {
  const byLine = random.chance(0.4);
  const sample = random.pick([ACCESS, CALLS, EVERYTHING, EVERYTHING]);
  const parts = sample.split(byLine ? /(?<=\n)/ : /(?<=[^\w])|(?=[^\w])/);
  const words = sample.match(/\w+/g) ?? [];
  for (let edits = 1 + random.below(3); edits > 0; edits--) {
    const insert = byLine ? random.pick(parts) : random.pick(random.chance(0.3) ? ODD : words);
    parts.splice(
      random.below(parts.length),
      random.below(2),
      ...(random.chance(0.7) ? [insert] : []),
    );
  }
  return parts.join("");
}

function mutateJson(random: Random) {
  const contract = structuredClone(random.pick([GRANTING, CALLING, ORIGINAL, ORIGINAL]));
  const slots: [Record<string, unknown>, string][] = [];
  JSON.stringify(contract, function (key, value) {
    if (key !== "") slots.push([this, key]);
    return value;
  });
  for (let edits = 1 + random.below(2); edits > 0; edits--) {
    const [holder, key] = random.pick(slots);
    const alike = slots.filter(
      ([other, name]) =>
        name === key || (typeof holder[key] === "string" && typeof other[name] === "string"),
    );
    const [donor, donorKey] = random.pick(alike);
    const replacement = random.chance(0.8) ? donor[donorKey] : random.pick(ODD_JSON);
    holder[key] = random.chance(0.1) ? undefined : structuredClone(replacement);
  }
  return JSON.stringify(contract, null, 1);
}

/** Whatever the text, it gives a contract that every stage can use, or errors that can be shown. */
function exercise(text: string) {
  const { contract, digest, diagnostics } = compileContract(text);
  const lines = normalizeText(text).split("\n");
  const misplaced = diagnostics.filter(
    ({ line, column, remedy }) =>
      !remedy || column < 1 || column > (lines[line - 1]?.length ?? -1) + 1,
  );
  expect(misplaced).toEqual([]);
  expect(renderDiagnostics(diagnostics, text)).not.toMatch(/[^\P{Cc}\n]|\[object /u);
  expect(contract === undefined).toBe(diagnostics.some(({ severity }) => severity === "error"));
  const formatted = formatContract(text).text;
  if (!contract) return false;
  expect(compileContract(formatted ?? "").digest).toBe(digest);
  expect(compileContract(JSON.stringify(contract)).digest).toBe(digest);
  expect(
    JSON.stringify([explainContract(contract), diffContracts(ORIGINAL, contract)]),
  ).not.toMatch(/undefined|\[object /);
  return true;
}

test.each([
  ["text", mutateText],
  ["JSON", mutateJson],
])(
  "damaged %s never crashes the compiler",
  (_, mutate) => {
    const outcomes = new Set<boolean>();
    for (let seed = 0; seed < RUNS; seed++) {
      try {
        outcomes.add(exercise(mutate(seeded(seed))));
      } catch (cause) {
        throw new Error(`Seed ${seed} failed`, { cause });
      }
    }
    expect(outcomes).toEqual(new Set([true, false]));
  },
  RUNS * 1000,
);

const inResource = (line: string) => `${CONTEXT}CREATE RESOURCE r IN b\n${line}\nEND`;
const N = 20_000;

test.each(
  Object.entries({
    parentheses: inResource(`DERIVE x = ${"(".repeat(N)}`),
    "a long sum": inResource(`DERIVE x = 1${" + 1".repeat(N)}`),
    "a long path": inResource(`METRIC x = SUM a${".a".repeat(N)}`),
    "nested JSON": "[".repeat(N),
    "a nested plan": `${CONTEXT}CREATE CAPABILITY a.b\nPLAN '${'{"a":'.repeat(N)}'\nEND`,
    quotes: "'a\n".repeat(N),
    "open blocks": "CREATE BUDGET\n".repeat(N),
    "list items": inResource(`ALLOW READ a${", a".repeat(N)}`),
    clauses: inResource("FIELD a\n".repeat(N)),
    blocks: CONTEXT.repeat(N),
    commas: `${",\n".repeat(N)}`,
  }),
)("%s without end are refused", (_, text) => {
  expect(exercise(text)).toBe(false);
});
