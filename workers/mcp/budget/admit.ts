import { present } from "../../../shared/base/assert.ts";
import { type Outcome, type Refusal, refusal } from "../../../shared/base/errors.ts";
import { expireDue } from "./expiry.ts";
import { type Claim, chargeOf, claimsOf, limitName, refusalOf, shortfalls } from "./limits.ts";
import type { CallStart, Failure, Grant, Reservation } from "./messages.ts";
import { MINUTE_MS } from "./storage.ts";
import { closeCall, type TenantState } from "./tenant-state.ts";

export const MAX_IN_FLIGHT = 64;

/** How long a reservation outlasts its query's own time limit. */
const GRACE_MS = MINUTE_MS;
const BUSY_RETRY_MS = 1000;

/** Records a call that reads nothing. It spends rate only. */
export function record(
  tenant: TenantState,
  start: CallStart,
  failure: Failure | undefined,
  now: number,
): Outcome<undefined> {
  expireDue(tenant, now);
  const reply = { ok: true, value: undefined } as const;
  if (tenant.journal.find(start.id)) return reply;

  const rate = claimsOf(start, undefined, { ratePerMinute: 1 }, now);
  const turnedAway = rejectWithoutEvent(tenant, start, rate, now);
  if (turnedAway) return turnedAway;

  const ending = { outcome: failure?.code ?? "ok", source_queried: failure?.source_queried };
  closeCall(tenant, { start, at: now }, { charges: rate.map(chargeOf), ending, reply }, now);
  return reply;
}

/**
 * Holds a call's worst case against every limit, or refuses it. Where only running calls are in
 * its way and it `canWait`, nothing is written and the answer is "busy".
 */
export function reserve(
  tenant: TenantState,
  start: CallStart,
  need: Reservation,
  now: number,
  canWait = false,
): Outcome<Grant> | "busy" {
  expireDue(tenant, now);
  const known = tenant.journal.find(start.id);
  if (known?.state === "open") return { ok: true, value: known.grant };
  if (known) return known.reply.ok ? ALREADY_ENDED : known.reply;

  const rate = claimsOf(start, need.capability, { ratePerMinute: 1 }, now);
  const turnedAway = rejectWithoutEvent(tenant, start, rate, now);
  if (turnedAway) return turnedAway;

  const { claims, grant } = claimsFor(tenant, start, need, now);
  const blocker = findBlocker(tenant, claims, now);
  if (blocker?.isTransient && canWait) return "busy";
  if (blocker) {
    const { reply, limit } = blocker;
    const ending = { outcome: reply.code, source_queried: false, limit };
    closeCall(tenant, { start, at: now }, { charges: rate.map(chargeOf), ending, reply }, now);
    return reply;
  }

  for (const { unit, account, expiresAt } of claims) {
    if (unit !== "differencing") continue;
    tenant.charged.set(["question", account, present(need.question, "a question")], "", expiresAt);
  }
  const { budget: _, ...intent } = start;
  tenant.journal.open({
    state: "open",
    start: intent,
    need,
    grant,
    charges: [...rate, ...claims].map(chargeOf),
    at: now,
    deadline: now + (need.timeoutMs ?? MINUTE_MS) + GRACE_MS,
  });
  return { ok: true, value: grant };
}

const ALREADY_ENDED = refusal("CONFLICT", "This call has already ended.", "Make a new call.");

const TRAIL_FULL = refusal(
  "UNAVAILABLE",
  "The audit ledger has been out of reach for too long, and nothing runs unaudited.",
  "Try again later, and tell the operator.",
  { retry_after_ms: MINUTE_MS },
);

/** Refuses, and only counts, a call that is over its rate or whose event would not fit the outbox. */
function rejectWithoutEvent(
  tenant: TenantState,
  start: CallStart,
  rate: Claim[],
  now: number,
): Refusal | undefined {
  const { journal, outbox } = tenant;
  const [tooFast] = shortfalls(rate, journal.accounts, now);
  if (!tooFast && outbox.hasRoom(journal.running.size)) return undefined;
  const reply = tooFast ? refusalOf(tooFast) : TRAIL_FULL;
  outbox.countTurnedAway(start, reply.code, now);
  return reply;
}

function claimsFor(
  { journal, charged }: TenantState,
  start: CallStart,
  { cells, capability, question, proposal }: Reservation,
  now: number,
): { claims: Claim[]; grant: Grant } {
  const reading = claimsOf(start, capability, { queries: 1, cells }, now);
  const asking = claimsOf(start, capability, { differencing: 1 }, now).filter(
    ({ account }) => question && charged.get(["question", account, question], now) === undefined,
  );
  const claims = [...reading, ...asking];
  if (proposal === undefined) return { claims, grant: {} };

  // Only the ledger knows whether a repeat will make a new proposal, so a unit is held if one is left.
  const proposing = claimsOf(start, undefined, { proposals: 1 }, now);
  const repeatOf = charged.get(["proposal call", start.actor.id, proposal], now);
  const noneLeft = shortfalls(proposing, journal.accounts, now).length > 0;
  if (repeatOf !== undefined && noneLeft) return { claims, grant: { repeatOf } };
  return { claims: [...claims, ...proposing], grant: {} };
}

interface Blocker {
  reply: Refusal;
  limit: string;
  /** It may be gone as soon as the running calls have settled. */
  isTransient: boolean;
}

function findBlocker({ journal }: TenantState, claims: Claim[], now: number): Blocker | undefined {
  const short = shortfalls(claims, journal.accounts, now);
  const lasting = short.find(({ claim, left }) => {
    const mayComeBack = claim.unit === "cells" || claim.unit === "proposals";
    return !mayComeBack || claim.amount > left + journal.held(claim);
  });
  if (lasting) return { reply: refusalOf(lasting), limit: limitName(lasting), isTransient: false };

  if (short[0]) {
    const reply = refusalOf({ ...short[0], waitMs: BUSY_RETRY_MS });
    return { reply, limit: limitName(short[0]), isTransient: true };
  }
  if (journal.running.size < MAX_IN_FLIGHT) return undefined;
  const reply = refusal(
    "RATE_LIMITED",
    `This tenant's limit of ${MAX_IN_FLIGHT} queries in flight is reached.`,
    "Send fewer calls at once, and try again in a second.",
    { retry_after_ms: BUSY_RETRY_MS },
  );
  return { reply, limit: "tenant.inFlight", isTransient: true };
}
