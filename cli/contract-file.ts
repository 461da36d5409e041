import { statSync } from "node:fs";
import { refuse } from "../shared/base/errors.ts";
import { type CompileOptions, compileContract } from "../shared/contract/compiler/compile.ts";
import { isJsonContract } from "../shared/contract/compiler/json-contract.ts";
import { normalizeText, renderDiagnostics } from "../shared/contract/diagnostic.ts";
import type { Contract } from "../shared/contract/schema.ts";
import { MAX_CONTRACT_BYTES, TOO_LARGE } from "../shared/contract/size.ts";
import { readText, saveText } from "./text-file.ts";

export interface ContractFile {
  text: string;
  contract: Contract;
  digest: string;
}

/** A contract that compiles, or a refusal that shows each faulty line. */
export function readContract(path: string, options?: CompileOptions): ContractFile {
  const text = readContractText(path);
  const { contract, digest, diagnostics } = compileContract(text, options);
  if (contract && digest) return { text, contract, digest };
  return refuse(
    "INVALID_ARGUMENTS",
    `The contract does not compile.\n\n${renderDiagnostics(diagnostics, text, path)}\n`,
    "Fix these lines, and run this again.",
  );
}

export function readContractText(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || found.isDirectory()) {
    refuse(
      "NOT_FOUND",
      `There is no file ${path}.`,
      "Name a contract, such as contract.ambit.sql.",
    );
  }
  if (found.size > 2 * MAX_CONTRACT_BYTES) {
    refuse("TOO_LARGE", `${path} is too large. ${TOO_LARGE.message}`, TOO_LARGE.remedy);
  }
  return readText(path);
}

/**
 * Changes a contract's text, and keeps the file's encoding and line endings. `change` sees plain
 * line breaks. The file stays as it is unless the result compiles.
 */
export function editContract(
  path: string,
  change: (text: string) => string,
  options?: CompileOptions,
): Contract {
  const before = readContractText(path);
  if (isJsonContract(before)) {
    refuse("NOT_ALLOWED", `${path} is JSON, so it is unchanged.`, "Name its .ambit.sql file.");
  }
  const after = change(normalizeText(before));
  const { contract, diagnostics } = compileContract(after, options);
  if (!contract) {
    refuse(
      "INVALID_ARGUMENTS",
      `${path} is unchanged, since the result would not compile.\n\n${renderDiagnostics(diagnostics, after, path)}\n`,
      "Correct the option or the line that this points to, and run this again.",
    );
  }
  saveText(path, after);
  return contract;
}
