import * as z from "zod";
import { Refusal, Refused, refusal } from "../shared/base/errors.ts";
import { parseJson } from "../shared/base/json.ts";

const MAX_REASON_LENGTH = 300;

const RefusalBody = z.object({ error: z.object({ data: Refusal }) });
const ChallengeBody = z.object({ error_description: z.string() });

/** Why an MCP server answered with an HTTP error, in its own words where it gave any. */
export function httpFailure(status: number, body: string, server: string): Refused {
  const json = parseJson(body);
  const own = RefusalBody.safeParse(json).data?.error.data;
  if (own) return new Refused({ ...own, message: oneLine(own.message), next: oneLine(own.next) });

  const reason = oneLine(ChallengeBody.safeParse(json).data?.error_description ?? "");
  const message = `${server} answered HTTP ${status}. ${reason}`.trim();
  return new Refused(
    status === 401 || status === 403
      ? refusal("NOT_ALLOWED", message, "Give a key or token that it accepts.")
      : refusal("UNAVAILABLE", message, "Check the URL, which usually ends in /mcp."),
  );
}

/** Explains what the MCP client or `fetch` threw. */
export function failureOf(error: unknown, server: string): Refused {
  if (error instanceof Refused) return error;
  const { code, message, cause } = Object(error);
  const body = /^Streamable HTTP error: [^:]*: (.*)/s.exec(message)?.[1];
  if (body !== undefined && code >= 300) return httpFailure(code, body, server);
  const reason = oneLine(String(cause?.code ?? message));
  return new Refused(
    refusal(
      "UNAVAILABLE",
      `${server} did not answer as an MCP server (${reason}).`,
      "Check that it is running, and that this is how to reach it.",
    ),
  );
}

/** A server's words, which must not pass for lines of ours. */
export function oneLine(text: string): string {
  return text.slice(0, MAX_REASON_LENGTH).replace(/\s+/g, " ").trim();
}
