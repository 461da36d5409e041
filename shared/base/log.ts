import { Bug } from "./assert.ts";

type Fields = Record<string, string | number | boolean | undefined>;

/** Writes one JSON line. Fields are ids, codes and counts: never a credential or a row's value. */
export function log(level: "info" | "warn" | "error", event: string, fields: Fields = {}): void {
  console[level](JSON.stringify({ level, event, ...fields }));
}

/** Logs where a fault happened. Drivers put parameters in their messages, so only ours are kept. */
export function logFault(event: string, error: unknown, fields: Fields = {}): void {
  const fault = error instanceof Error ? error : new Error();
  const trace = fault.stack?.replace(fault.message, "") ?? "";
  log("error", event, {
    ...fields,
    fault: fault instanceof Bug ? fault.message : fault.name,
    stack: trace.match(/^ +at .*$/gm)?.join("\n"),
  });
}
