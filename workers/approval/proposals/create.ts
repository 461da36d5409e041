import type { Actor } from "../../../shared/audit/event.ts";
import type { Scope } from "../../../shared/auth/scope.ts";
import { present } from "../../../shared/base/assert.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { capabilityDigest } from "../../../shared/change/capability-digest.ts";
import {
  type ChangeSet,
  changeDigest,
  MAX_CHANGE_BYTES,
} from "../../../shared/change/change-set.ts";
import { outlineOf } from "../../../shared/change/outline.ts";
import type { Step } from "../../../shared/change/step.ts";
import { termsOf } from "../../../shared/change/terms.ts";
import type { Write } from "../../../shared/change/write.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { placeOf } from "../../../shared/source/place.ts";
import { HOUR_MS, type Services } from "../base/services.ts";
import type { TenantAuthority } from "../tenants/places.ts";
import { insertProposal, latestRepeat } from "./store.ts";
import { readTitles } from "./titles.ts";

type Origin = "id" | "principal" | "requester" | "repeatKey" | "callDigest";

export interface Draft extends Pick<Proposal, Origin> {
  write: Write;
  authority: TenantAuthority;
  scope: Scope;
  change: ChangeSet;
  actor: Actor;
  /** The latest proposal with the same repeat key, which the caller has found not to stand. */
  follows: Proposal | undefined;
  evidenceId?: string;
  reverts?: string;
  by?: Step["by"];
}

/** Stores a pending proposal. Of several parallel repeats one is stored, and each returns that. */
export async function createProposal(services: Services, draft: Draft): Promise<Proposal> {
  const { write, authority, actor, follows, by, ...kept } = draft;
  const { scope, change } = kept;
  if (Buffer.byteLength(JSON.stringify(change)) > MAX_CHANGE_BYTES) {
    refuse(
      "TOO_LARGE",
      `A proposal holds at most ${MAX_CHANGE_BYTES} bytes of rows and values.`,
      "Change fewer rows, or smaller values.",
    );
  }

  const now = services.now();
  const expiresAt = new Date(now.getTime() + write.body.approval.expiresAfterHours * HOUR_MS);
  const terms = termsOf(write, change, scope.roles);
  // A reviewer and an app handler are told the tenant's own schema.
  const { schema } = placeOf(authority.places, write.resource.boundary)?.names ?? {};
  if (schema?.template === terms.schema) terms.schema = schema.own;
  const capability = capabilityDigest(write);
  const scoped = { write, scope, change };
  const { titles, tenantName } = await readTitles(services, authority, scoped, terms);
  const proposal: Omit<Proposal, "position"> = {
    ...kept,
    tenant: scope.tenant,
    evidenceId: kept.evidenceId ?? null,
    reverts: kept.reverts ?? null,
    repeatNumber: (follows?.repeatNumber ?? 0) + 1,
    contractDigest: authority.digest,
    capability: write.spec.name,
    capabilityDigest: capability,
    terms,
    roles: terms.roles,
    applyRole: terms.applyRole ?? null,
    operation: change.operation,
    rowCount: change.rows.length,
    digest: changeDigest(change, scope, capability),
    titles,
    outline: outlineOf(terms, change, titles, tenantName),
    createdAt: now,
    expiresAt,
    revision: 0,
    state: "pending",
    steps: [{ at: now.toISOString(), action: "proposed", state: "pending", by }],
    attempts: 0,
    proof: null,
    leaseUntil: null,
    dueAt: expiresAt,
    receipt: null,
  };
  const stored = await insertProposal(services, proposal, actor);
  return stored ?? present(await latestRepeat(services, draft.repeatKey), "the parallel repeat");
}
