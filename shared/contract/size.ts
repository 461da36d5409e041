import { type Diagnostic, diagnostic, START } from "./diagnostic.ts";

export const MAX_CONTRACT_BYTES = 2 * 1024 * 1024;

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
