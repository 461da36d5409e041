import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compileContract } from "../../shared/contract/compiler/compile.ts";
import { DIAGNOSTICS } from "../../shared/contract/diagnostic.ts";
import { MEMBERS } from "../../shared/contract/syntax/access-grammar.ts";
import { CAPABILITY } from "../../shared/contract/syntax/capability-grammar.ts";
import { BOUNDARY, BUDGET, CONTEXT, WORKFLOW } from "../../shared/contract/syntax/grammar.ts";
import { RESOURCE } from "../../shared/contract/syntax/resource-grammar.ts";

const page = readFileSync(new URL("../../docs/contract.md", import.meta.url), "utf8");

test("the reference's examples together are one contract without warnings", () => {
  const examples = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) => text).join("\n");
  expect(compileContract(examples, { strict: true }).diagnostics).toEqual([]);
});

test("the reference has every clause and every code", () => {
  const clauses = [CONTEXT, BOUNDARY, RESOURCE, MEMBERS, BUDGET, CAPABILITY, WORKFLOW].flatMap(
    Object.keys,
  );
  expect(clauses.filter((keywords) => !page.includes(`\`${keywords}`))).toEqual([]);
  const rows = Object.entries(DIAGNOSTICS).map(([code, means]) => `| \`${code}\` | ${means} |`);
  expect(rows.filter((row) => !page.includes(row))).toEqual([]);
});
