import { deflateRawSync, inflateRawSync } from "node:zlib";
import * as z from "zod";
import { type AppContext, type Draft, ONCE, pageOf, WAS } from "./request.ts";

/* A draft travels in a cookie, so that someone who is not signed in stores nothing with us. */

/** Browsers drop a cookie of more than 4,096 bytes, with its name. */
const MAX_PACKED_LENGTH = 3800;
const MAX_UNPACKED_BYTES = 256 * 1024;

const PASSWORDS = ["current", "password", "repeated"];

const Packed: z.ZodType<Draft> = z.object({
  page: z.string(),
  action: z.string(),
  fields: z.record(z.string(), z.string()),
  isCut: z.boolean(),
});

/** What was typed in the posted form. If it does not fit, its longest text goes, and then the rest. */
export async function packDraft(c: AppContext): Promise<string> {
  const form = new Map(new URLSearchParams(await c.req.text()));
  // A value that was not edited may have been changed by someone else before the person is back.
  const typed = [...form]
    .filter(([name]) => name !== ONCE && !name.startsWith(WAS) && !PASSWORDS.includes(name))
    .filter(([name, value]) => value !== form.get(WAS + name))
    .sort(([, a], [, b]) => b.length - a.length);
  const [page = "/"] = pageOf(c).split("?");
  for (const kept of [typed, typed.slice(1), []]) {
    const isCut = kept.length < typed.length;
    const fields = Object.fromEntries(kept);
    const json = Buffer.from(JSON.stringify({ page, action: c.req.path, fields, isCut }));
    if (json.length > MAX_UNPACKED_BYTES) continue;
    const packed = deflateRawSync(json).toString("base64url");
    if (packed.length <= MAX_PACKED_LENGTH) return packed;
  }
  return "";
}

export function unpackDraft(packed: string): Draft | undefined {
  try {
    const limit = { maxOutputLength: MAX_UNPACKED_BYTES };
    const json = inflateRawSync(Buffer.from(packed, "base64url"), limit);
    return Packed.parse(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
}
