import { isSecureUrl } from "../../../shared/auth/urls.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { readJson } from "../../../shared/base/json.ts";
import {
  HANDLER_FORMAT,
  HandlerReply,
  type HandlerRequest,
  MIN_HANDLER_SECRET_LENGTH,
  signHandlerRequest,
} from "../../../shared/change/handler-request.ts";
import type { ScopedChange } from "../../../shared/change/statements/rows.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import type { Env, Services } from "../base/services.ts";
import type { Ending } from "./ending.ts";
import { stepsOf } from "./lifecycle.ts";
import { receiptOf } from "./receipts.ts";

const TIMEOUT_MS = 20_000;
const MAX_REPLY_BYTES = 64 * 1024;
const MAX_REASON_LENGTH = 500;

type Send = (init: RequestInit) => Promise<Response>;

/** The variable or service binding of an executor: `AMBIT_HANDLER_BILLING` for `billing`. */
export function handlerVariable(executor = "default"): string {
  return `AMBIT_HANDLER_${executor.toUpperCase().replace(/[^A-Z0-9]/g, "_")}`;
}

/** Sends the approved change to the application. Only one of the three replies settles it. */
export async function callHandler(
  services: Services,
  scoped: ScopedChange,
  proposal: Proposal,
): Promise<Ending> {
  const { env } = services;
  const send = senderOf(env, handlerVariable(proposal.terms.executor));
  const signed = signHandlerRequest(requestOf(scoped, proposal), secretOf(env), services.now());
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  // A redirect would carry the change to an address that no operator chose.
  const reply = await send({ ...signed, method: "POST", redirect: "manual", signal })
    .then(replyIn)
    .catch(() => undefined);

  if (!reply) return { state: "unknown", reason: "The handler gave no clear answer." };
  if (reply.status === "applied") {
    return { state: "applied", receipt: receiptOf(proposal, "handler", services.now()) };
  }
  const reason = reply.reason?.slice(0, MAX_REASON_LENGTH).replace(/[\0\p{Surrogate}]/gu, "");
  return { state: reply.status, reason: reason || `The handler answered ${reply.status}.` };
}

function requestOf({ write, scope, change }: ScopedChange, proposal: Proposal): HandlerRequest {
  const { action, schema, table } = proposal.terms;
  const { advance } = write.body;
  const increments = advance?.using === "increment" && change.operation === "update";
  return {
    format: HANDLER_FORMAT,
    proposal_id: proposal.id,
    digest: proposal.digest,
    capability: proposal.capability,
    action,
    operation: change.operation,
    tenant: scope.tenant,
    principal: scope.principal,
    schema,
    table,
    changes: change.rows.map(({ key, guard, before, after }) => ({ key, guard, before, after })),
    increment: increments ? advance.column : undefined,
    depends_on: change.dependencies,
    remarks: change.remarks,
    approved_by: stepsOf(proposal, "approved").flatMap(({ by }) => by?.id ?? []),
  };
}

/** A server error may come from a proxy, or from halfway through the work, so it proves nothing. */
async function replyIn(response: Response): Promise<HandlerReply | undefined> {
  const { ok, status } = response;
  const reply = HandlerReply.safeParse(await readJson(response, MAX_REPLY_BYTES)).data;
  const isRefusal = status >= 400 && status < 500 && reply?.status !== "applied";
  return ok || isRefusal ? reply : undefined;
}

function senderOf(env: Env, variable: string): Send {
  const target = env[variable];
  if (isBinding(target)) return (init) => target.fetch("https://handler.invalid/", init);
  if (typeof target === "string" && isSecureUrl(target)) return (init) => fetch(target, init);
  return refuse(
    "UNAVAILABLE",
    `${variable} is not an https URL or a service binding.`,
    "An operator must set it.",
  );
}

function isBinding(target: unknown): target is Pick<Fetcher, "fetch"> {
  return typeof Object(target).fetch === "function";
}

function secretOf({ AMBIT_HANDLER_SECRET: secret = "" }: Env): string {
  if (secret.length >= MIN_HANDLER_SECRET_LENGTH) return secret;
  return refuse(
    "UNAVAILABLE",
    `AMBIT_HANDLER_SECRET is missing, or shorter than ${MIN_HANDLER_SECRET_LENGTH} characters.`,
    "An operator must set it.",
  );
}
