import { StringDecoder } from "node:string_decoder";
import { replyCounter } from "./reply-memory.ts";
import { SourceError } from "./source.ts";

/** Time beyond the database's own limit, for the network and for a database that is waking up. */
const GRACE_MS = 10_000;

/** How long to wait for statements that the database itself stops after `timeoutMs` each. */
export function patienceMs(timeoutMs: number, statements: number): number {
  return timeoutMs * Math.min(statements, 3) + GRACE_MS;
}

/** What the drivers use of a `Response`. A real one costs more than reading a short reply does. */
type Reply = Pick<Response, "ok" | "status" | "statusText" | "text" | "json">;

/** Fetches a whole reply, or throws a `SourceError`. */
export async function fetchReply(url: string, init: RequestInit): Promise<Reply> {
  const count = replyCounter();
  try {
    // A redirect would carry the credential to another host.
    const { ok, status, statusText, body } = await fetch(url, { ...init, redirect: "manual" });
    const decoder = new StringDecoder();
    let text = "";
    for await (const chunk of body ?? []) {
      await count(chunk.byteLength);
      text += decoder.write(chunk);
    }
    return { ok, status, statusText, text: async () => text, json: async () => JSON.parse(text) };
  } catch (error) {
    throw error instanceof SourceError ? error : new SourceError("no_reply");
  }
}
