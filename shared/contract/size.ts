import { type Diagnostic, diagnostic, type Span, START } from "./diagnostic.ts";

export const MAX_CONTRACT_BYTES = 2 * 1024 * 1024;

/** Blocks in a file, repeats of a clause, and items in a list. It bounds the checks' work too. */
export const MAX_ITEMS = 3000;

/** Words, numbers and signs in a file. Each takes memory, of which a Worker has little. */
export const MAX_TOKENS = 500_000;

/** A file with more syntax errors than this is not a contract, and is read no further. */
export const MAX_SYNTAX_ERRORS = 500;

export const MAX_CHANGED_ROWS = 100;
export const MAX_ENUM_VALUES = 64;

export function tooMany(what: string, span: Span, most = MAX_ITEMS): Diagnostic {
  const message = `There can be at most ${most} ${what}.`;
  return diagnostic("FILE_TOO_LARGE", span, message, "Grant only what agents need.");
}

export const TOO_LARGE: Diagnostic = diagnostic(
  "FILE_TOO_LARGE",
  START,
  `A contract is at most ${MAX_CONTRACT_BYTES / 1024 / 1024} MiB.`,
  "Check that this is the contract's file, or shorten its notes and descriptions.",
);

export function sizeFault(text: string): Diagnostic | undefined {
  const fits = text.length <= MAX_CONTRACT_BYTES && Buffer.byteLength(text) <= MAX_CONTRACT_BYTES;
  return fits ? undefined : TOO_LARGE;
}
