import { Refused } from "../../shared/base/errors.ts";
import { contractOf } from "../../shared/contract/compiler/compile.ts";
import type { Source } from "../../shared/database/source.ts";
import { makeLock } from "../../shared/source/make-lock.ts";
import { CONTEXT } from "../support/context.ts";

const PREAMBLE = `${CONTEXT}
CREATE BOUNDARY shop
  USING CONTEXT app
  SOURCE main
END`;

export function resource(name: string, ...clauses: string[]) {
  const defaults = [`ON ${name}`, "PRIMARY KEY id", "TENANT KEY tenant", "ALLOW READ id"];
  const isGiven = (clause: string) => clauses.some((c) => c.startsWith(`${clause.split(" ")[0]} `));
  const all = [...defaults.filter((clause) => !isGiven(clause)), ...clauses];
  return `CREATE RESOURCE ${name} IN shop\n${all.join("\n")}\nEND`;
}

export function capability(name: string, on: string, ...clauses: string[]) {
  const all = ["USING CONTEXT app", `ON RESOURCE ${on}`, ...clauses];
  return `CREATE CAPABILITY shop.${name}\n${all.join("\n")}\nEND`;
}

export function lockOf(source: Source, ...blocks: string[]) {
  return makeLock(contractOf([PREAMBLE, ...blocks].join("\n")), () => source);
}

/** The lines of the refusal with which these blocks fail to activate. */
export async function problemsOf(source: Source, ...blocks: string[]) {
  const contract = contractOf([PREAMBLE, ...blocks].join("\n"));
  try {
    await makeLock(contract, () => source);
    return [];
  } catch (error) {
    if (!(error instanceof Refused) || error.refusal.code !== "INVALID_ARGUMENTS") throw error;
    return error.refusal.message.match(/(?<=^- ).*/gm);
  }
}
