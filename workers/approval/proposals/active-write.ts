import { refuse } from "../../../shared/base/errors.ts";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import { tablesOf } from "../../../shared/change/tables.ts";
import { columnInWords } from "../../../shared/change/terms.ts";
import { findWrite, type Write } from "../../../shared/change/write.ts";
import type { Drift } from "../../../shared/contract/lock.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { concernsOnlyDeletes } from "../../../shared/source/drift.ts";
import { isShownIn, refuseDrifted } from "../../../shared/tools/drifted.ts";
import type { Services } from "../base/services.ts";
import { type Authority, activeAuthority } from "../contracts/authority.ts";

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

/** What would widen a delete is left to `checkReach`, which knows whether the change is one. */
export function refuseDriftOf(write: Write, drift: Drift[]): void {
  if (drift.length === 0) return;
  const { schema, name } = write.resource.table;
  const isWritten = (found: Drift): boolean => found.table === name && found.schema === schema;
  const matters = (found: Drift): boolean =>
    !found.writesOnly || (isWritten(found) && !concernsOnlyDeletes(found));
  refuseDrifted(drift.filter(matters), tablesOf(write), (found, column) =>
    isWritten(found)
      ? columnInWords(write, column) === column
      : isShownIn(write.resource.boundary, found, column),
  );
}
