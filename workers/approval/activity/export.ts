import type { ChainedEvent } from "../../../shared/api/operations/activity.ts";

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
};

/**
 * Where a spreadsheet could see a formula begin: at the start of a cell, and after a semicolon,
 * tab or line break, at which it splits cells in some locales whatever the quotes say.
 */
const FORMULA_START = /(?<=^|[;\t\r\n])(?=[ "\u00A0\u3000]{0,64}[=+\-@＝＋－＠])|^(?=\s)/gu;

export const CSV_HEADER = `${Object.keys(COLUMNS).join(",")}\r\n`;

export function csvLine(entry: ChainedEvent): string {
  const fields = Object.values(COLUMNS).map((read) => csvField(read(entry)));
  return `${fields.join(",")}\r\n`;
}

export function jsonLine(entry: ChainedEvent): string {
  return `${JSON.stringify(entry)}\n`;
}

function csvField(field: Field): string {
  if (typeof field !== "string") return String(field ?? "");
  return `"${field.replace(FORMULA_START, "'").replaceAll('"', '""')}"`;
}
