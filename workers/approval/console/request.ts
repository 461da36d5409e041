import {
  attempt,
  ERRORS,
  type Outcome,
  type Refusal,
  refuse,
} from "../../../shared/base/errors.ts";
import { parseCount, quote } from "../../../shared/base/words.ts";
import { type AppContext, WAS } from "../http/request.ts";
import type { Markup } from "./components/markup.ts";

/** A form's or a query's values. One that was left blank is absent. */
export type Fields = Partial<Record<string, string>>;

/** A form that was refused. The page shows why, and keeps what was typed. */
export interface Retry {
  sent?: Fields;
  refusal?: Refusal;
}

export function queryOf(c: AppContext): Fields {
  return filledIn(new URL(c.req.url).searchParams);
}

/**
 * A line that was typed loses the spaces at its ends. A tenant keeps them, for the operation to
 * judge, and so does a stored value that the form only sends back.
 */
export async function formOf(c: AppContext): Promise<Fields> {
  const form = new Map(new URLSearchParams(await c.req.text()));
  return filledIn(
    [...form].map(([name, value]) => {
      const isStored = name.startsWith(WAS) || form.get(WAS + name) === value;
      const isExact = isStored || name === "tenant" || value.includes("\n");
      return [name, isExact && value.trim() ? value : value.trim()];
    }),
  );
}

/** Whether the person changed this field from the stored value that the form began with. */
export function isEdited(sent: Fields, name: string): boolean {
  return sent[name] !== sent[WAS + name];
}

/** A field's properties for editing `stored`. A form that was refused keeps what was edited. */
export function editing(
  name: string,
  stored: string | number | undefined,
  sent?: Fields,
): { name: string; was: string; value?: string } {
  const was = String(stored ?? "");
  return { name, was, value: sent && isEdited(sent, name) ? sent[name] : was };
}

/**
 * Refuses an edit of a value that someone else has changed since the form was opened. Save only the
 * fields that `isEdited`, and an old form undoes nothing.
 */
export function requireUnchanged(
  sent: Fields,
  { name, label }: { name: string; label: string },
  stored: string | number | undefined,
): void {
  const now = stored?.toString() || undefined;
  if (!isEdited(sent, name) || now === sent[WAS + name] || now === sent[name]) return;
  refuse(
    "CONFLICT",
    `${label} was ${now ? `set to ${quote(stored)}` : "cleared"} after you opened this page.`,
    "Nothing was saved. Save again to replace that with yours.",
  );
}

/** Sends a page, with the status of the refusal that it shows, if any. */
export async function render(c: AppContext, page: Markup, refusal?: Refusal): Promise<Response> {
  return c.html(page, refusal ? ERRORS[refusal.code].status : 200);
}

type Actions<Result> = Record<string, (sent: Fields) => Promise<Result>>;

/** Does what the form's `action` names. */
export function dispatch<Result>(sent: Fields, actions: Actions<Result>): Promise<Outcome<Result>> {
  return attempt(() => {
    const action = new Map(Object.entries(actions)).get(sent.action ?? "");
    if (!action) {
      refuse("INVALID_ARGUMENTS", "The form names no action.", "Use a button of the page.");
    }
    return action(sent);
  });
}

/** The count that was typed in the field with this label. */
export function countOf(text: string | undefined, label: string): number | undefined {
  if (text === undefined) return undefined;
  return (
    parseCount(text) ??
    refuse(
      "INVALID_ARGUMENTS",
      `${label}: ${quote(text)} is not a whole number.`,
      "Write it as 1000 or 1,000.",
    )
  );
}

function filledIn(values: Iterable<[string, string]>): Fields {
  return Object.fromEntries(
    [...values]
      .filter(([, value]) => value !== "")
      // A browser sends each line break of a form as CRLF.
      .map(([name, value]) => [name, value.replaceAll("\r\n", "\n")]),
  );
}
