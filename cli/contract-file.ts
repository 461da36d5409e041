import { readFileSync, statSync } from "node:fs";
import { refuse } from "../shared/base/errors.ts";
import { type CompileOptions, compileContract } from "../shared/contract/compile.ts";
import { renderDiagnostics } from "../shared/contract/diagnostic.ts";
import type { Contract } from "../shared/contract/schema.ts";
import { MAX_CONTRACT_BYTES, TOO_LARGE } from "../shared/contract/size.ts";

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

/** Reads UTF-8, or the UTF-16 with a byte order mark that Windows programs write. */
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
  const bytes = readFileSync(path);
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    return refuse("INVALID_ARGUMENTS", `${path} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}
