import { readFileSync } from "node:fs";
import { refuse } from "../shared/base/errors.ts";

/** Reads UTF-8, or the UTF-16 with a byte order mark that Windows programs write. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    return refuse("INVALID_ARGUMENTS", `${path} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}
