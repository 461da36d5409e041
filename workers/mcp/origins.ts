import {
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
} from "@modelcontextprotocol/server";
import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import type { Env } from "./env.ts";

const LOOPBACK_NAMES = localhostAllowedHostnames();

/** Stops DNS rebinding, where a page on another name reaches this Worker under that name. */
export const checkHost: MiddlewareHandler<{ Bindings: Env }> = async (c, next) => {
  const names = [new URL(c.env.AMBIT_MCP_URL).hostname, ...LOOPBACK_NAMES];
  return hostHeaderValidationResponse(c.req.raw, names) ?? next();
};

/** Only browsers send an Origin. Those that are allowed get CORS headers, on a 401 too. */
export const checkOrigin: MiddlewareHandler<{ Bindings: Env }> = async (c, next) => {
  const origin = c.req.header("origin");
  if (origin === undefined) return next();
  if (isAllowed(origin, c.env)) return withCors(c, next);
  const message = "This origin is not in AMBIT_ALLOWED_ORIGINS.";
  return c.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, 403);
};

const withCors = cors({
  origin: (origin) => origin,
  allowMethods: ["POST", "GET", "DELETE"],
  exposeHeaders: ["WWW-Authenticate", "X-Request-Id"],
  maxAge: 7200,
});

function isAllowed(origin: string, env: Env): boolean {
  const own = new URL(env.AMBIT_MCP_URL);
  const listed = (env.AMBIT_ALLOWED_ORIGINS ?? "").split(",").map((entry) => originOf(entry));
  const asked = originOf(origin);
  if (asked === undefined) return false;
  const hosts = [own.hostname, new URL(origin).hostname];
  return [own.origin, ...listed].includes(asked) || hosts.every((h) => LOOPBACK_NAMES.includes(h));
}

/** Unlike `URL.origin`, this tells the origins of apps and extensions apart. */
function originOf(text: string): string | undefined {
  const url = URL.parse(text);
  return url ? `${url.protocol}//${url.host}` : undefined;
}
