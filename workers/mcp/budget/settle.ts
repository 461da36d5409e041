import { assert, present } from "../../../shared/base/assert.ts";
import { type Outcome, type Refusal, refusal } from "../../../shared/base/errors.ts";
import type { Release } from "../../../shared/release/protection/disclosure.ts";
import type { Charge, Unit } from "./accounts.ts";
import { type Books, closeCall } from "./books.ts";
import type { OpenCall } from "./journal.ts";
import type { Delivery, Failure } from "./messages.ts";
import { DAY_MS } from "./storage.ts";
import { EXPIRED, tidy } from "./tidy.ts";

/** How long a repeated call is known to be one. */
const PROPOSAL_MEMORY_MS = 30 * DAY_MS;

/** Checks what a protected answer may show, charges its actual cost, and writes its event. */
export function settle(
  books: Books,
  id: string,
  delivery: Delivery,
  now: number,
): Outcome<Release | undefined> {
  tidy(books, now);
  const call = books.journal.find(id);
  if (!call) return EXPIRED;
  if (call.state === "closed") {
    if (!call.reply.ok || call.question === undefined) return call.reply;
    return { ok: true, value: books.disclosures.lastRelease(call.question, now) };
  }

  const { disclosure, columns, proposalId, attachment } = delivery;
  const question = disclosure && present(call.need.question, "a question for a disclosure");
  const check = disclosure && question && books.disclosures.check(question, disclosure, now);
  if (check && !check.ok) return closeRefused(books, call, check, now);

  const verdict = check ? check.value : undefined;
  const rows = Math.min(delivery.rows, verdict?.release.cells.length ?? delivery.rows);
  assert(Number.isSafeInteger(rows * columns) && rows * columns >= 0, "a count of cells");
  const proposals = isNewProposal(books, call, proposalId, now) ? 1 : 0;
  const ending = {
    outcome: "ok",
    subject: proposalId,
    source_queried: true,
    rows,
    duration_ms: Math.max(0, now - call.at),
    withheld: verdict && { groups: verdict.release.withheld, too_near: verdict.tooNear },
  };
  const charges = cutTo(call.charges, { cells: rows * columns, proposals });
  const reply = { ok: true, value: undefined } as const;
  closeCall(books, call, { charges, ending, reply, question, attachment }, now);
  return { ok: true, value: verdict?.release };
}

/** Ends a reserved call that showed nothing. */
export function fail(books: Books, id: string, failure: Failure, now: number): Outcome<undefined> {
  tidy(books, now);
  const call = books.journal.running.get(id);
  const reply = refusal(failure.code, "This call has failed.", "Make a new call.", failure);
  if (call) closeRefused(books, call, reply, now);
  return { ok: true, value: undefined };
}

/** It gets back its cells and its proposal, and its query too if the source was never asked. */
function closeRefused(books: Books, call: OpenCall, reply: Refusal, now: number): Refusal {
  const { code, source_queried } = reply;
  const charges = cutTo(call.charges, { cells: 0, proposals: 0, queries: source_queried ? 1 : 0 });
  const ending = { outcome: code, source_queried, duration_ms: Math.max(0, now - call.at) };
  closeCall(books, call, { charges, ending, reply }, now);
  return reply;
}

/** A charge can only shrink, so that settling never passes a limit that reserving kept. */
function cutTo(charges: Charge[], most: Partial<Record<Unit, number>>): Charge[] {
  return charges
    .map((charge) => ({
      ...charge,
      amount: Math.min(charge.amount, most[charge.unit] ?? charge.amount),
    }))
    .filter((charge) => charge.amount > 0);
}

function isNewProposal(
  { marks }: Books,
  { start, need }: OpenCall,
  proposalId: string | undefined,
  now: number,
): boolean {
  if (proposalId === undefined || need.proposal === undefined) return false;
  if (marks.get(["proposal", proposalId], now) !== undefined) return false;
  marks.set(["proposal", proposalId], "", now + PROPOSAL_MEMORY_MS);
  marks.set(["proposal call", start.actor.id, need.proposal], proposalId, now + PROPOSAL_MEMORY_MS);
  return true;
}
