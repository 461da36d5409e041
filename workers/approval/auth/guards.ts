import type { MiddlewareHandler } from "hono";
import { refuse } from "../../../shared/base/errors.ts";
import { API_PATH } from "../../../shared/client/client.ts";
import type { AppEnv } from "../context.ts";

const POLICY =
  "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS = {
  // With `no-referrer`, Chromium would send our own forms with `Origin: null`.
  "Referrer-Policy": "same-origin",
  "Strict-Transport-Security": "max-age=31536000",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
};

/** No page runs a script, loads from another site, or can be framed or cached. */
export const secureResponses: MiddlewareHandler<AppEnv> = async (c, next) => {
  await next();
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  // Chromium applies `form-action` to every redirect that follows a post.
  const formAction = c.var.formLeavesSite ? "" : "; form-action 'self'";
  c.header("Content-Security-Policy", POLICY + formAction);
  if (!c.res.headers.has("Cache-Control")) c.header("Cache-Control", "no-store");
};

export const requireOwnOrigin: MiddlewareHandler<AppEnv> = async (c, next) => {
  const own = [c.env.AMBIT_CONSOLE_URL, c.req.url].map((url) => new URL(url).origin);
  const isRead = c.req.method === "GET" || c.req.method === "HEAD";
  // What gets here under the API's path matches no operation, and is on its way to a 404.
  const isPage = !c.req.path.startsWith(`${API_PATH}/`);
  if (isPage && !isRead && !own.includes(c.req.header("origin") ?? "")) {
    refuse("NOT_ALLOWED", "This form was not sent from Ambit's own page.", "Open the page again.");
  }
  return next();
};
