import { nestsDeeperThan, parseJsonKeepingDigits } from "../../../shared/base/json.ts";
import { HandlerReply } from "../../../shared/change/handler-request.ts";
import type { Returned } from "../../../shared/contract/schema.ts";
import { ActionResult, type Receipt } from "../../../shared/tools/proposal.ts";
import type { Ending } from "./ending.ts";
import type { Executor, Reply } from "./executor.ts";

/* What the application's reply means for a proposal, and how much of it is kept. */

const MAX_REASON_LENGTH = 500;
const MAX_WORDS_LENGTH = 2000;
const MAX_RESULT_BYTES = 16 * 1024;
const MAX_LEVELS = 32;
const TOO_DEEP = `was nested more than ${MAX_LEVELS} levels deep`;

export interface Exchange {
  executor: Executor;
  /** Undefined if none came. */
  reply: Reply | undefined;
  returns: Returned[] | undefined;
  /** An earlier request may have arrived. */
  isRetry: boolean;
  receipt: Receipt;
}

/** An API that knows nothing of Ambit is judged by its status alone. */
export function endingOfRequest(exchange: Exchange): Ending {
  const { executor, reply, returns, isRetry } = exchange;
  if (!reply) return { state: "unknown", reason: "The application's reply was lost, or too late." };
  const { status } = reply;
  const answered = `The application answered ${status}`;
  if (status >= 200 && status < 300) {
    const json = parseJsonKeepingDigits(reply.text);
    if (!returns || json !== undefined) return applied(exchange, [json]);
    const reason = `${answered}, but its reply ${reply.unread ?? "was not JSON"}, so there is no result.`;
    return { state: "applied", receipt: exchange.receipt, reason };
  }

  const ending = (state: "conflict" | "failed" | "unknown", more: string): Ending => ({
    state,
    reason: answered + more,
    reply: wordsOf(executor, reply),
  });
  if (status === 401 || status === 403) return denied(executor, reply, "_HEADERS");
  if (status === 429) {
    const seconds = /^\d{1,9}$/.exec(reply.headers.get("retry-after") ?? "")?.[0];
    const reason = `${answered}: it has had too many requests.`;
    const waitMs = Number(seconds ?? 0) * 1000;
    return { state: "postponed", reason, reply: wordsOf(executor, reply), waitMs };
  }
  if (status === 409 && isRetry) return ending("unknown", ": the first try may still be running.");
  if (status === 409 || status === 412) return ending("conflict", ": its data is in conflict.");
  if (status < 400) return ending("unknown", ", a redirect, which is never followed.");
  // A gateway may give a 408 or a 5xx while the work goes on behind it.
  if (status === 408 || status >= 500) return ending("unknown", ", and may have acted.");
  return ending("failed", ", and so refused it.");
}

/** A handler says how it ended. A server error may come from halfway through the work, and proves nothing. */
export function endingOfEnvelope(exchange: Exchange): Ending {
  const { executor, reply } = exchange;
  if (!reply) return { state: "unknown", reason: "The handler gave no clear answer." };
  const { status } = reply;
  const json = parseJsonKeepingDigits(reply.text);
  const said = HandlerReply.safeParse(json).data;
  const isOk = status >= 200 && status < 300;
  if (said?.status === "applied" && isOk) return applied(exchange, [json, said.result]);
  if (said && said.status !== "applied" && (isOk || (status >= 400 && status < 500))) {
    const reason = storable(executor, said.reason ?? "", MAX_REASON_LENGTH);
    return { state: said.status, reason: reason || `The handler answered ${said.status}.` };
  }
  if (status === 401 || status === 403) return denied(executor, reply, "_SECRET");
  const body = reply.unread ? `, and its reply ${reply.unread}` : "";
  const reason = `The handler gave no clear answer: its status was ${status}${body}.`;
  return { state: "unknown", reason, reply: wordsOf(executor, reply) };
}

function denied(executor: Executor, reply: Reply, credential: "_HEADERS" | "_SECRET"): Ending {
  const setting = (credential === "_HEADERS" ? executor.variable : "AMBIT_HANDLER") + credential;
  const reason = `The application answered ${reply.status}, and so did not accept the credential. An operator must check ${setting}.`;
  return { state: "postponed", reason, reply: wordsOf(executor, reply) };
}

/** `roots` are the reply and, from a handler, its `result`, which is kept whole where there is no `RETURN`. */
function applied({ executor, returns, receipt }: Exchange, roots: unknown[]): Ending {
  const parts = returns
    ? returns.map(({ name, path }): [string, unknown] => [
        name,
        roots.map((root) => partAt(root, path)).find((part) => part !== undefined),
      ])
    : Object.entries(ActionResult.safeParse(roots[1]).data ?? {});
  const kept: [string, unknown][] = [];
  const faults = new Set<string>();
  let bytes = 0;
  for (const [name, part] of parts) {
    const called = returns ? name : "a part of its result";
    if (nestsDeeperThan(MAX_LEVELS, part)) {
      faults.add(`In the reply, ${called} ${TOO_DEEP}.`);
      continue;
    }
    const json = JSON.stringify({ [name]: part });
    const size = Buffer.byteLength(json);
    // A part is kept as it came or not at all, so that no one takes an altered value for the real one.
    if (part === undefined) faults.add(`The reply did not hold ${called}.`);
    else if (bytes + size > MAX_RESULT_BYTES) faults.add(`In the reply, ${called} was too large.`);
    else if (executor.redact(json) !== json) faults.add(`In the reply, ${called} held a secret.`);
    else {
      kept.push([name, part]);
      bytes += size;
    }
  }
  const result = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  const reason = [...faults].join(" ") || undefined;
  return { state: "applied", receipt: { ...receipt, result }, reason };
}

function partAt(json: unknown, path: string[]): unknown {
  return path.reduce<unknown>((part, step) => {
    const holds = typeof part === "object" && part !== null && Object.hasOwn(part, step);
    return holds && !(Array.isArray(part) && step === "length")
      ? Reflect.get(part, step)
      : undefined;
  }, json);
}

/** JSON is written anew, since an escape such as `\u0061` would hide a secret from the search for it. */
function wordsOf(executor: Executor, { text, unread }: Reply): string | undefined {
  if (unread) return `(The reply ${unread}.)`;
  const json = parseJsonKeepingDigits(text);
  if (nestsDeeperThan(MAX_LEVELS, json)) return `(The reply ${TOO_DEEP}.)`;
  const plain = JSON.stringify(json) ?? text;
  return storable(executor, plain, MAX_WORDS_LENGTH).trim() || undefined;
}

function storable(executor: Executor, text: string, maxLength: number): string {
  const clean = (part: string): string => part.replace(/[\0\p{Surrogate}]/gu, "");
  return clean(executor.redact(clean(text)).slice(0, maxLength));
}
