import { refuse } from "../../../shared/base/errors.ts";
import type { FrozenRequest } from "../../../shared/change/change-set.ts";
import { handlerVariable } from "../../../shared/change/executor-settings.ts";
import {
  HANDLER_FORMAT,
  type HandlerRequest,
  MIN_HANDLER_SECRET_LENGTH,
  signHandlerRequest,
} from "../../../shared/change/handler-request.ts";
import type { ScopedChange } from "../../../shared/change/statements/rows.ts";
import { handlerOf } from "../../../shared/contract/placeholders.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { type Env, fromNow, HOUR_MS, type Services } from "../base/services.ts";
import { hasTimeToCommit } from "./commit.ts";
import type { Ending } from "./ending.ts";
import { executorOf } from "./executor.ts";
import { resendDeadline, stepsOf } from "./lifecycle.ts";
import { receiptOf } from "./receipts.ts";
import { endingOfEnvelope, endingOfRequest } from "./reply.ts";
import { tryMove } from "./store.ts";

/** Sends the application the approved request, or else the change in a signed envelope. */
export async function callHandler(
  services: Services,
  scoped: ScopedChange,
  proposal: Proposal,
): Promise<Ending> {
  const { request } = proposal.change;
  const executor = executorOf(services.env, handlerVariable(proposal.terms.executor));
  const send = executor.prepare(request ?? signedEnvelope(services, scoped, proposal));
  if (request && !(await recordSending(services, proposal))) {
    return { state: "postponed", reason: "The checks took too long." };
  }
  const reply = await send();

  return (request ? endingOfRequest : endingOfEnvelope)({
    executor,
    reply,
    returns: handlerOf(scoped.write.body)?.returns,
    isRetry: proposal.state === "unknown",
    receipt: receiptOf(proposal, "handler", services.now()),
  });
}

/**
 * Records that the request is about to be sent. The move fails if the proposal has moved since this
 * attempt claimed it, so an attempt that was given up for dead can no longer send.
 */
async function recordSending(services: Services, proposal: Proposal): Promise<boolean> {
  const { state, dueAt, terms } = proposal;
  const hours = terms.request?.idempotentHours;
  const until =
    state === "unknown" ? resendDeadline(proposal) : hours && fromNow(services, hours * HOUR_MS);
  const step = {
    action: "sending",
    resend_until: until ? until.toISOString() : undefined,
  } as const;
  const recorded = await tryMove(services, proposal, { ...step, state, dueAt });
  return recorded !== undefined && hasTimeToCommit(services, proposal);
}

function signedEnvelope(
  services: Services,
  { write, scope, change }: ScopedChange,
  proposal: Proposal,
): FrozenRequest {
  const { action, schema, table } = proposal.terms;
  const { advance } = write.body;
  const increments = advance?.using === "increment" && change.operation === "update";
  const envelope: HandlerRequest = {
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
    arguments: change.arguments,
    approved_by: stepsOf(proposal, "approved").flatMap(({ by }) => by?.id ?? []),
  };
  const signed = signHandlerRequest(envelope, secretOf(services.env), services.now());
  return { ...signed, method: "POST", path: "" };
}

function secretOf({ AMBIT_HANDLER_SECRET: secret = "" }: Env): string {
  if (secret.length >= MIN_HANDLER_SECRET_LENGTH) return secret;
  return refuse(
    "UNAVAILABLE",
    `AMBIT_HANDLER_SECRET is missing, or shorter than ${MIN_HANDLER_SECRET_LENGTH} characters.`,
    "An operator must set it.",
  );
}
