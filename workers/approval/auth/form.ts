import { refuse } from "../../../shared/base/errors.ts";
import type { AppContext } from "../context.ts";

const MAX_BODY_LENGTH = 16 * 1024;

/** A small URL-encoded form. Anything else that is sent reads as a form without these fields. */
export async function readForm(c: AppContext): Promise<URLSearchParams> {
  return new URLSearchParams(await readShortBody(c));
}

export async function readShortBody(c: AppContext): Promise<string> {
  const text = await c.req.text();
  if (text.length > MAX_BODY_LENGTH) refuse("TOO_LARGE", "The request is too long.", "Send less.");
  return text;
}

/** A page of this site to go on to. Any other address becomes the first page. */
export function ownPath(next: string | null | undefined): string {
  const base = "https://ambit.invalid";
  const url = next && URL.canParse(next, base) ? new URL(next, base) : undefined;
  return url?.origin === base ? url.pathname.replace(/^\/+/, "/") + url.search : "/";
}
