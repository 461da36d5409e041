import type { MiddlewareHandler } from "hono";
import type { AppContext, AppEnv } from "../context.ts";
import { pathWith } from "../paths.ts";
import { readCookie } from "./cookies.ts";
import { findSession, type Session } from "./sessions.ts";

/** Only a browser's session counts here: a terminal's secret in a cookie could confirm itself. */
export async function browserSession(c: AppContext): Promise<Session | undefined> {
  const secret = readCookie(c, "session");
  const session = secret ? await findSession(c.var.services, secret) : undefined;
  return session?.kind === "browser" ? session : undefined;
}

/** Sets `c.var.person`, or sends the visitor to sign in and then back to this page. */
export const requirePerson: MiddlewareHandler<AppEnv> = async (c, next) => {
  const session = await browserSession(c);
  if (!session) return c.redirect(pathWith("/sign-in", { next: pageOf(c) }), 303);
  c.set("session", session);
  c.set("person", session.person);
  return next();
};

/** A form's address may have no page, so a post returns to the page that sent it. */
function pageOf(c: AppContext): string {
  const referrer = c.req.method === "POST" ? c.req.header("referer") : undefined;
  const { pathname, search } = new URL(referrer && URL.canParse(referrer) ? referrer : c.req.url);
  return pathname + search;
}
