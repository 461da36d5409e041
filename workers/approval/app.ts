import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { routePath } from "hono/route";
import { Refused, refusal, refuse } from "../../shared/base/errors.ts";
import { newId } from "../../shared/base/ids.ts";
import { log, logFault } from "../../shared/base/log.ts";
import { API_PATH } from "../../shared/client/client.ts";
import { apiRoutes } from "./api/router.ts";
import {
  keepCredentialsOutOfLogs,
  requireOwnHost,
  requireOwnOrigin,
  secureResponses,
} from "./auth/guards.ts";
import { authRoutes } from "./auth/routes.ts";
import { consoleRoutes } from "./console/routes.ts";
import type { AppEnv } from "./context.ts";
import { consentRoutes } from "./oauth/consent.tsx";
import { oauthRoutes } from "./oauth/routes.ts";
import { refusalResponse } from "./refusal-response.ts";
import { servicesOf } from "./services.ts";

/** Room for the largest contract, even when a form has encoded it. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;

const serveRequest: MiddlewareHandler<AppEnv> = async (c, next) => {
  const startedAt = Date.now();
  const requestId = newId("req");
  c.set("services", servicesOf(c.env, requestId));
  await next();
  c.header("X-Request-Id", requestId);
  log("info", "request", {
    request_id: requestId,
    method: c.req.method,
    route: routePath(c),
    status: c.res.status,
    duration_ms: Date.now() - startedAt,
  });
};

const limitBody = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: () => refuse("TOO_LARGE", "The request is larger than 4 MB.", "Send less."),
});

export const app = new Hono<AppEnv>();

app.use(keepCredentialsOutOfLogs, serveRequest, secureResponses, requireOwnHost, limitBody);
app.get("/health", (c) => c.json({ ok: true }));
app.route(API_PATH, apiRoutes);
app.route("/", oauthRoutes);

// Everything below may read a cookie, and so takes a post only from its own pages.
app.use(requireOwnOrigin);
app.route("/", authRoutes);
app.route("/", consentRoutes);
app.route("/", consoleRoutes);

app.notFound((c) =>
  refusalResponse(c, refusal("NOT_FOUND", "There is nothing at this address.", "Check the link.")),
);

app.onError((error, c) => {
  if (error instanceof Refused) return refusalResponse(c, error.refusal);
  logFault("request_failed", error, { request_id: c.var.services?.requestId });
  const next = "Try again. If it lasts, give the operator the request's id.";
  return refusalResponse(c, refusal("INTERNAL", "Ambit could not finish this request.", next));
});
