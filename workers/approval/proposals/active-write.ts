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
import { TENANT_MOVED, type TenantAuthority, tenantAuthority } from "../tenants/places.ts";

const CAPABILITY_CHANGED = "Its capability has changed, or is no longer active.";

export async function requireAuthority(
  services: Services,
  tenant: string,
): Promise<TenantAuthority> {
  return (
    (await tenantAuthority(services, tenant)) ??
    refuse("UNAVAILABLE", "No contract is active.", "Ask an administrator to activate one.")
  );
}

/** The proposal's capability in the active contract, if it still means what it meant, in the same place. */
export function unchangedWrite(
  authority: TenantAuthority | undefined,
  proposal: Proposal,
): Write | undefined {
  const write = authority && findWrite(authority.model, proposal.capability);
  const isUnchanged = write && capabilityDigest(write) === proposal.capabilityDigest;
  return isUnchanged && !hasMoved(authority, proposal) ? write : undefined;
}

/** Why `unchangedWrite` found none. */
export function whatChanged(authority: TenantAuthority | undefined, proposal: Proposal): string {
  return authority?.layouts.length && hasMoved(authority, proposal)
    ? TENANT_MOVED
    : CAPABILITY_CHANGED;
}

/** A place that cannot be used just now has not moved for that. Whoever opens it is refused. */
function hasMoved({ places }: TenantAuthority, { scope, terms }: Proposal): boolean {
  const place = places.get(terms.source);
  return scope.place !== undefined && (!place || (place.ok && place.value.id !== scope.place));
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
      : !write.resource.spec.grants && isShownIn(write.resource.boundary, found, column),
  );
}
