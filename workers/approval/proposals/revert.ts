import { personActor } from "../../../shared/audit/event.ts";
import type { Person } from "../../../shared/auth/person.ts";
import { present } from "../../../shared/base/assert.ts";
import { digest } from "../../../shared/base/digest.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { checkBounds } from "../../../shared/change/bounds.ts";
import { checkReach } from "../../../shared/change/reach.ts";
import { reverseChange } from "../../../shared/change/reverse.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import type { Services } from "../base/services.ts";
import { readingIn } from "../tenants/places.ts";
import { permit, visibleProposal } from "./access.ts";
import { requireAuthority, unchangedWrite, whatChanged } from "./active-write.ts";
import { createProposal } from "./create.ts";
import { probeChange } from "./freshness.ts";
import { inspectWrite } from "./inspect.ts";
import { isOpen } from "./lifecycle.ts";
import { latestRepeat } from "./store.ts";

const ROWS_CHANGED = "The rows have changed since this proposal was applied.";
const INSTEAD = "Make the opposite change as a new proposal.";

/** Proposes to undo an applied change. While that proposal stands, asking again returns it. */
export async function revertProposal(
  services: Services,
  person: Person,
  { id, reason }: { id: string; reason?: string },
): Promise<Proposal> {
  const original = await visibleProposal(services, person, id);
  permit("revert", person, original);
  const repeatKey = digest(["revert", id]);
  const earlier = await latestRepeat(services, repeatKey);
  if (earlier && (isOpen(earlier) || earlier.state === "applied")) return earlier;

  const authority = await requireAuthority(services, original.tenant);
  const active =
    unchangedWrite(authority, original) ??
    refuse("CONFLICT", whatChanged(authority, original), INSTEAD);
  const placed = readingIn(services, authority, active.resource.boundary);
  const { write, table } = await inspectWrite(placed, active);
  const { scope } = original;
  const change = reverseChange(write, original.change, present(original.receipt, "a receipt"));
  checkBounds(write, change);
  checkReach(write, change, table);
  const stale = await probeChange(placed, { write, scope, change });
  if (stale) {
    const message = stale.about === "row" ? ROWS_CHANGED : stale.reason;
    refuse("CONFLICT", message, INSTEAD, { source_queried: true });
  }

  return createProposal(services, {
    id: newId("pr"),
    write,
    authority,
    scope,
    change,
    repeatKey,
    callDigest: repeatKey,
    follows: earlier,
    reverts: id,
    principal: person.id,
    requester: {
      name: person.name,
      owner: person.id,
      aliases: person.sponsors,
      question: reason || undefined,
    },
    actor: personActor(person),
    by: { id: person.id, name: person.name },
  });
}
