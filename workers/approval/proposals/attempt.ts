import { attempt, Refused } from "../../../shared/base/errors.ts";
import { checkBounds } from "../../../shared/change/bounds.ts";
import { changeDigest } from "../../../shared/change/change-set.ts";
import { lockOf } from "../../../shared/change/tables.ts";
import type { Write } from "../../../shared/change/write.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { findDrift } from "../../../shared/source/drift.ts";
import { asRefusal } from "../../../shared/source/failure.ts";
import type { Authority } from "../authority.ts";
import type { Services } from "../services.ts";
import { CAPABILITY_CHANGED, refuseDriftOf, unchangedWrite } from "./active-write.ts";
import { callHandler } from "./app-handler.ts";
import { commitChange } from "./commit.ts";
import type { Ending } from "./ending.ts";
import { probeChange } from "./freshness.ts";
import { findLapsedApproval } from "./lapsed-approval.ts";
import { approvalsOf } from "./lifecycle.ts";
import { ensureReceiptTable, findReceipt, receiptsMode } from "./receipts.ts";

/** A commit is not begun with less than this left of its lease. */
const COMMIT_TIME_MS = 30_000;

/** Checks everything again and then writes, for a proposal whose attempt the caller has claimed. */
export async function runAttempt(
  services: Services,
  authority: Authority | undefined,
  proposal: Proposal,
): Promise<Ending> {
  const ending = await checkAndWrite(services, unchangedWrite(authority, proposal), proposal);
  if (proposal.proof !== "source" || ending.state === "applied") return ending;

  // An earlier commit of this proposal looks like a conflict, and a lost reply may hide this one.
  const found = await attempt(() => findReceipt(services, proposal));
  if (found.ok && found.value) return { state: "applied", receipt: found.value };
  const isDoubtful = !found.ok && proposal.state === "unknown" && ending.state !== "unknown";
  return isDoubtful ? { state: "postponed", reason: found.message } : ending;
}

async function checkAndWrite(
  services: Services,
  write: Write | undefined,
  proposal: Proposal,
): Promise<Ending> {
  if (!write) return stopped(proposal, "conflict", CAPABILITY_CHANGED);
  const scoped = { write, scope: proposal.scope, change: proposal.change };
  try {
    const flaw = await flawIn(services, write, proposal);
    if (flaw) return stopped(proposal, "failed", flaw);
    checkBounds(write, proposal.change);
    refuseDriftOf(write, await findDrift(lockOf(write), services.readSource).catch(asRefusal));

    // On a retry the handler's own work would look stale, so only the handler can judge then.
    const isFirstCall = proposal.proof === "handler" && proposal.state === "applying";
    const stale = isFirstCall && (await probeChange(services, scoped));
    if (stale) return { state: "conflict", reason: stale.reason };
    if (proposal.proof === "source" && receiptsMode(services.env) === "auto") {
      await ensureReceiptTable(services.writeSource(proposal.terms.source)).catch(asRefusal);
    }

    const leftMs = (proposal.leaseUntil?.getTime() ?? 0) - services.now().getTime();
    if (leftMs < COMMIT_TIME_MS) return { state: "postponed", reason: "The checks took too long." };
    const send = proposal.proof === "handler" ? callHandler : commitChange;
    return await send(services, scoped, proposal);
  } catch (error) {
    // Both writers return their ending, and refuse only before they have sent anything.
    if (!(error instanceof Refused)) throw error;
    const { code, message, next } = error.refusal;
    const isLasting = ["DRIFT", "OUT_OF_BOUNDS", "NOT_ALLOWED"].includes(code);
    if (isLasting) return stopped(proposal, "failed", message);
    return { state: "postponed", reason: `${message} ${next}` };
  }
}

/** What is wrong with the approvals, or with the change that they were given for. */
async function flawIn(
  services: Services,
  write: Write,
  proposal: Proposal,
): Promise<string | undefined> {
  const { change, scope, capabilityDigest } = proposal;
  if (changeDigest(change, scope, capabilityDigest) !== proposal.digest) {
    return "The stored change is not the one that was approved.";
  }
  if (approvalsOf(proposal).have < write.body.approval.quorum) return "It lacks its approvals.";
  return findLapsedApproval(services, proposal);
}

/** A handler that may have acted, and may not be asked again, leaves only a person to find out. */
function stopped(proposal: Proposal, state: "conflict" | "failed", reason: string): Ending {
  const isBlind = proposal.state === "unknown" && proposal.proof === "handler";
  return isBlind ? { state: "unknown", reason, isBlind } : { state, reason };
}
