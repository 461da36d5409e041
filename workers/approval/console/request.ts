import {
  attempt,
  ERRORS,
  type Outcome,
  type Refusal,
  refuse,
} from "../../../shared/base/errors.ts";
import { quote } from "../../../shared/base/words.ts";
import type { AppContext } from "../http/request.ts";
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

export async function formOf(c: AppContext): Promise<Fields> {
  return filledIn(new URLSearchParams(await c.req.text()));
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

/** A count as it was typed. Anything but digits is refused, since `Number` would guess. */
export function countOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  return refuse("INVALID_ARGUMENTS", `${quote(text)} is not a whole number.`, "Use digits only.");
}

function filledIn(values: URLSearchParams): Fields {
  return Object.fromEntries(
    [...values]
      .filter(([, value]) => value !== "")
      // A browser sends each line break of a form as CRLF.
      .map(([name, value]) => [name, value.replaceAll("\r\n", "\n")]),
  );
}
