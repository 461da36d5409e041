import type { Context, MiddlewareHandler } from "hono";
import * as z from "zod";
import { newId } from "../../shared/base/ids.ts";
import { parseJson } from "../../shared/base/json.ts";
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

export const MAX_REQUEST_BYTES = 1_048_576;

const ToolCallMessage = z.object({
  method: z.literal("tools/call"),
  params: z.object({ name: z.string() }),
});

/** The 2025-03-26 protocol allowed several messages in a batch. */
function partsOf(message: unknown): unknown[] {
  return Array.isArray(message) ? message : [message];
}

/** Undefined if it is not JSON. Some clients send null where a call has no arguments. */
export function messageOf(body: string): unknown {
  const message = parseJson(body);
  for (const one of partsOf(message)) {
    const { params } = Object(one);
    if (params?.arguments === null) params.arguments = {};
  }
  return message;
}

/** A batch's stream ends once every id has an answer, so a second call with one id would get none. */
export function repeatsAnId(message: unknown): boolean {
  const requests = partsOf(message)
    .map(Object)
    .filter((one) => "method" in one && "id" in one);
  return new Set(requests.map(({ id }) => id)).size < requests.length;
}

export function calledTools(message: unknown): string[] {
  return partsOf(message).flatMap((one) => ToolCallMessage.safeParse(one).data?.params.name ?? []);
}
