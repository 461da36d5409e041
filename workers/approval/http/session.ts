import type { MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { pathWith } from "../base/paths.ts";
import { findSession, requireRolesRead, type Session } from "../people/sessions.ts";
import type { AppContext, AppEnv } from "./request.ts";

type Purpose = "session" | "oidc" | "app";

export function readCookie(c: AppContext, purpose: Purpose): string | undefined {
  return getCookie(c, cookieOf(c, purpose).name);
}

export function writeCookie(c: AppContext, purpose: Purpose, value: string, ms: number): void {
  const { name, secure } = cookieOf(c, purpose);
  // Lax, so that a reviewer who follows a link from a chat arrives signed in.
  setCookie(c, name, value, { secure, httpOnly: true, sameSite: "Lax", maxAge: ms / 1000 });
}

export function clearCookie(c: AppContext, purpose: Purpose): void {
  writeCookie(c, purpose, "", 0);
}

/** `__Host-` stops a sibling domain from setting the cookie. The port is in its name since browsers share cookies between ports. */
function cookieOf(c: AppContext, purpose: Purpose): { name: string; secure: boolean } {
  const { protocol, port } = new URL(c.env.AMBIT_CONSOLE_URL);
  const secure = protocol === "https:";
  return { name: `${secure ? "__Host-" : ""}ambit_${purpose}${port}`, secure };
}

/** Only a browser's session counts. Otherwise a terminal could send its secret as a cookie, and confirm its own commands. */
export async function browserSession(c: AppContext): Promise<Session | undefined> {
  const secret = readCookie(c, "session");
  const session = secret ? await findSession(c.var.services, secret, c.req.method) : undefined;
  return session?.kind === "browser" ? session : undefined;
}

/** Sets `c.var.person`, or sends the visitor to sign in and then back to this page. */
export const requirePerson: MiddlewareHandler<AppEnv> = async (c, next) => {
  const session = await browserSession(c);
  if (!session) return c.redirect(pathWith("/sign-in", { next: pageOf(c) }), 303);
  requireRolesRead(session.person);
  c.set("session", session);
  c.set("person", session.person);
  return next();
};

/** Where to return after sign-in. A form's action may not answer a GET, so a POST returns to its referrer. */
function pageOf(c: AppContext): string {
  const referrer = c.req.method === "POST" ? c.req.header("referer") : undefined;
  const { pathname, search } = new URL(referrer && URL.canParse(referrer) ? referrer : c.req.url);
  return pathname + search;
}
