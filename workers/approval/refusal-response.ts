import { ERRORS, type Refusal } from "../../shared/base/errors.ts";
import { API_PATH } from "../../shared/client/client.ts";
import { ErrorPage } from "./console/components/error-page.tsx";
import type { AppContext } from "./context.ts";

/** A refusal as JSON under `/api/v1`, and as a page anywhere else. */
export function refusalResponse(c: AppContext, refusal: Refusal): Response | Promise<Response> {
  const { status } = ERRORS[refusal.code];
  if (refusal.retry_after_ms) {
    c.header("Retry-After", `${Math.ceil(refusal.retry_after_ms / 1000)}`);
  }
  if (c.req.path.startsWith(`${API_PATH}/`)) return c.json(refusal, status);

  // Without an id, the page for a hidden thing is byte for byte the page for a missing one.
  const requestId = status >= 500 ? c.var.services?.requestId : undefined;
  return c.html(ErrorPage({ refusal, requestId }), status);
}
