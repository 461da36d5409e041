import { isLoopback } from "../../../shared/auth/urls.ts";

const MAX_URI_LENGTH = 1000;

/** Schemes that a browser runs, reads or sends in the clear. Any other belongs to an app. */
const BROWSER_SCHEMES =
  /^(javascript|vbscript|data|blob|file|filesystem|about|view-source|intent|mailto|ftp|wss?|http):$/;

/** HTTPS, loopback HTTP, or an app's own scheme such as `cursor://` (RFC 8252). */
export function isRedirectUri(text: string): boolean {
  if (text.length > MAX_URI_LENGTH || /[#\s\p{C}]/u.test(text) || !URL.canParse(text)) return false;
  const url = new URL(text);
  return !url.username && !url.password && (isLoopback(url) || !BROWSER_SCHEMES.test(url.protocol));
}

/** Exact, but for the port of a loopback address, which an app picks anew each time. */
export function redirectMatches(registered: string, asked: string): boolean {
  if (!isRedirectUri(asked)) return false;
  const portless = (text: string): string => Object.assign(new URL(text), { port: "" }).href;
  return isLoopback(new URL(asked))
    ? portless(registered) === portless(asked)
    : registered === asked;
}

/** Where a code would go, in words for the person who consents. */
export function destinationOf(redirectUri: string): string {
  const url = new URL(redirectUri);
  if (isLoopback(url)) return `a program on this computer (${url.host})`;
  return url.protocol === "https:" ? url.host : `the app on this device that opens ${url.protocol}`;
}
