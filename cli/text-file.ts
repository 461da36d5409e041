import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { refuse } from "../shared/base/errors.ts";

export const BOM = "\uFEFF";

export function readText(path: string): string {
  return decodeText(readFileSync(path), path);
}

/** Reads UTF-8, or the UTF-16 with a byte order mark that Windows programs write. */
export function decodeText(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    return refuse("INVALID_ARGUMENTS", `${source} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

/** Writes a person's file. One that exists keeps its encoding, byte order mark and line endings. */
export function saveText(path: string, text: string): void {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  const encoding = encodingOf(bytes);
  const before = new TextDecoder(encoding, { fatal: false, ignoreBOM: true }).decode(bytes);
  const mark = before.startsWith(BOM) ? BOM : "";
  const after = mark + (before.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
  const encoded = Buffer.from(after, encoding === "utf-8" ? "utf8" : "utf16le");
  writeFileSync(path, encoding === "utf-16be" ? encoded.swap16() : encoded);
}

/** Replaces a file in one step, so that a crash leaves the old one or the new. */
export function replaceFile(path: string, text: string, mode = 0o600): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode, flush: true });
  renameSync(draft, path);
}

function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}
