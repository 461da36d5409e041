import { refuse } from "../../../shared/base/errors.ts";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import { tablesOf } from "../../../shared/change/tables.ts";
import { findWrite, type Write } from "../../../shared/change/write.ts";
import { mayDelete } from "../../../shared/contract/grants.ts";
import type { Drift } from "../../../shared/contract/lock.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { concernsOnlyDeletes } from "../../../shared/source/drift.ts";
import { refuseDrifted } from "../../../shared/tools/drifted.ts";
import { type Authority, activeAuthority } from "../authority.ts";
import type { Services } from "../services.ts";

export const CAPABILITY_CHANGED = "Its capability has changed, or is no longer active.";

export async function requireAuthority(services: Services): Promise<Authority> {
  return (
    (await activeAuthority(services)) ??
    refuse("UNAVAILABLE", "No contract is active.", "Ask an administrator to activate one.")
  );
}

/** The proposal's capability in the active contract, if it still means what it meant. */
export function unchangedWrite(
  authority: Authority | undefined,
  proposal: Proposal,
): Write | undefined {
  const write = authority && findWrite(authority.model, proposal.capability);
  return write && capabilityDigest(write) === proposal.capabilityDigest ? write : undefined;
}

export function refuseDriftOf(write: Write, drift: Drift[]): void {
  const { name } = write.resource.table;
  const matters = (found: Drift): boolean => {
    if (!found.writesOnly) return true;
    return found.table === name && (mayDelete(write.body) || !concernsOnlyDeletes(found));
  };
  if (drift.length > 0) refuseDrifted(drift.filter(matters), tablesOf(write));
}
