import type { ChainedEvent } from "../../../shared/api/operations/activity.ts";
import { unmetInWords } from "../../../shared/audit/unmet.ts";

type Field = string | number | boolean | undefined;

const COLUMNS: Record<string, (entry: ChainedEvent) => Field> = {
  at: ({ event }) => event.at,
  id: ({ event }) => event.id,
  kind: ({ event }) => event.kind,
  tenant: ({ event }) => event.tenant,
  actor_kind: ({ event }) => event.actor.kind,
  actor: ({ event }) => event.actor.id,
  actor_name: ({ event }) => event.actor.name,
  outcome: ({ event }) => event.outcome,
  subject: ({ event }) => event.subject,
  tool: ({ event }) => event.call?.tool,
  source: ({ event }) => event.call?.source,
  resource: ({ event }) => event.call?.resource,
  words: ({ event }) => event.call?.words,
  rows: ({ event }) => event.call?.rows,
  cells: ({ event }) => event.call?.spent?.cells,
  withheld_groups: ({ event }) => event.call?.withheld?.groups,
  duration_ms: ({ event }) => event.call?.duration_ms,
  limit: ({ event }) => event.call?.limit,
  question: ({ event }) => event.call?.trace?.question,
  thread_id: ({ event }) => event.call?.trace?.thread_id,
  turn_id: ({ event }) => event.call?.trace?.turn_id,
  details: ({ event }) => event.details && JSON.stringify(event.details),
  request_id: ({ event }) => event.request_id,
  chain: ({ chain }) => chain,
  sequence: ({ sequence }) => sequence,
  hash: ({ hash }) => hash,
  unmet: ({ event }) => event.call?.unmet && unmetInWords(event.call.unmet),
};

/**
 * Where a spreadsheet could see a formula begin: at the start of a cell, and after a semicolon,
 * tab or line break, at which it splits cells in some locales whatever the quotes say.
 */
const FORMULA_START = /(?<=^|[;\t\r\n])(?=[ "\u00A0\u3000]{0,64}[=+\-@＝＋－＠])|^(?=\s)/gu;

/** Text that Excel would change, whatever the quotes say: `007`, `1e5`, `3-4`, `1.10`, a long id. */
const NUMBER_LIKE = /^(?![1-9]\d{0,10}$|0$)(?=\.?\d)[\d.,:/ eE+%-]+$/;

/** Without a byte order mark, Excel reads the file in the system's code page: é becomes Ã©. */
export function csvHeader(forExcel = false): string {
  return `${forExcel ? "\uFEFF" : ""}${Object.keys(COLUMNS).join(",")}\r\n`;
}

export function csvLine(entry: ChainedEvent, forExcel = false): string {
  const fields = Object.values(COLUMNS).map((read) => csvField(read(entry), forExcel));
  return `${fields.join(",")}\r\n`;
}

export function jsonLine(entry: ChainedEvent): string {
  return `${JSON.stringify(entry)}\n`;
}

function csvField(field: Field, forExcel: boolean): string {
  if (typeof field !== "string") return String(field ?? "");
  const text = forExcel && NUMBER_LIKE.test(field) ? `'${field}` : field;
  return `"${text.replace(FORMULA_START, "'").replaceAll('"', '""')}"`;
}
