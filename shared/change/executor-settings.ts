import * as z from "zod";
import { refuse } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { HEADER_NAME, isHeaderValue } from "../contract/schema.ts";

/** Ambit or the runtime sets these for each request. */
const RESERVED = /^(host|content-length|transfer-encoding|connection|upgrade|idempotency-key)$/;

const Given = z.record(z.string(), z.string());

/** The variable or service binding of an executor: `AMBIT_HANDLER_BILLING` for `billing`. */
export function handlerVariable(executor = "default"): string {
  return `AMBIT_HANDLER_${executor.toUpperCase().replace(/[^A-Z0-9]/g, "_")}`;
}

/** Reads `AMBIT_HANDLER_<NAME>_HEADERS`. A refusal quotes none of it, since any part may be a secret. */
export function parseExecutorHeaders(variable: string, setting: unknown): Record<string, string> {
  const invalid = (problem: string): never =>
    refuse(
      "UNAVAILABLE",
      `${variable} ${problem}.`,
      'An operator must set it to JSON such as {"authorization": "Bearer …"}.',
    );
  const json = typeof setting === "string" ? parseJson(setting.trim() || "{}") : (setting ?? {});
  const given = Given.safeParse(json).data ?? invalid("is not a JSON object of texts");
  const headers = new Map<string, string>();
  for (const [written, text] of Object.entries(given)) {
    const [name, value] = [written.trim().toLowerCase(), text.trim()];
    if (!HEADER_NAME.test(name)) invalid("has a key that is no header's name");
    if (RESERVED.test(name)) invalid(`sets ${name}, which is set for each request`);
    if (headers.has(name)) invalid("names a header twice");
    if (!isHeaderValue(value)) invalid("has a value with a line break or a letter outside ASCII");
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}
