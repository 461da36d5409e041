import type { Context, MiddlewareHandler } from "hono";
import { newId } from "../../shared/base/ids.ts";
import type { Env } from "./env.ts";

export interface App {
  Bindings: Env;
  Variables: { requestId: string };
}

export type RequestContext = Context<App>;

/** The id is ours, never the client's, so that nothing a client sends reaches the logs. */
export const withRequestId: MiddlewareHandler<App> = async (c, next) => {
  c.set("requestId", newId("rq", 8));
  await next();
  c.res.headers.set("X-Request-Id", c.var.requestId);
};
