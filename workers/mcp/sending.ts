import { keepingTurn } from "../../shared/database/reply-memory.ts";
import type { Background } from "./ledger-copy.ts";

/** A client that reads slowly may keep other calls waiting this long, which is less than they will wait. */
const MOST_SENDING_MS = 5000;

/** Sends the answer to one call. A large one keeps its turn at the isolate's memory until it has left. */
export async function sendInTurn(
  respond: () => Promise<Response>,
  background: Background,
): Promise<Response> {
  const { response, onSent } = await keepingTurn(respond);
  if (!onSent) return response;
  // A write to this stream ends only once its reader has taken all of it.
  const { readable, writable } = new IdentityTransformStream();
  const timer = setTimeout(onSent, MOST_SENDING_MS);
  const end = (): void => {
    clearTimeout(timer);
    onSent();
  };
  // The pipe fails if the client hangs up.
  background((response.body?.pipeTo(writable) ?? writable.close()).then(end, end));
  return new Response(readable, response);
}
