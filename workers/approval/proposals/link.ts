import type { Person } from "../../../shared/auth/person.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { quote } from "../../../shared/base/words.ts";
import { recordAct } from "../base/record.ts";
import { DAY_MS, type Services } from "../base/services.ts";
import { standingIn } from "../people/access.ts";
import { findOrEnrol } from "../people/enrol.ts";
import { makePersonalLink } from "../people/links.ts";
import { personOf } from "../people/people.ts";
import type { Call } from "../people/sessions.ts";
import { permit, refusalFor, visibleProposal } from "./access.ts";

const LINK_LIFE_MS = DAY_MS;

/** Makes a personal link, unless it is plain already that its approval would not count. */
export async function linkProposal(
  { id, reviewer: name }: { id: string; reviewer: string },
  call: Call,
): Promise<{ url: string; reviewer: string; expires_at: string }> {
  const { services, person: maker } = call;
  const proposal = await visibleProposal(services, maker, id);
  permit("link", maker, proposal);
  const reviewer =
    (await findReviewer(services, name, proposal.tenant)) ??
    refuse(
      "NOT_FOUND",
      `No active person is registered as ${quote(name)}.`,
      "See `ambit users list`.",
    );
  const denied = refusalFor("approve", reviewer, proposal, { id: "", maker });
  if (denied) {
    const message = `A link would tell ${quote(reviewer.name)}: ${denied.message}`;
    refuse(denied.code, message, denied.next);
  }

  const lastsUntil = services.now().getTime() + LINK_LIFE_MS;
  const expiresAt = new Date(Math.min(lastsUntil, proposal.expiresAt.getTime()));
  const link = await makePersonalLink(services, {
    personId: reviewer.id,
    proposalId: id,
    digest: proposal.digest,
    tenant: proposal.tenant,
    roles: proposal.terms.roles,
    madeBy: maker.id,
    expiresAt,
  });
  await recordAct(call, {
    kind: "proposal.linked",
    tenant: proposal.tenant,
    subject: id,
    details: { link: link.id, reviewer: reviewer.id },
  });
  return { url: link.url, reviewer: reviewer.name, expires_at: expiresAt.toISOString() };
}

async function findReviewer(
  services: Services,
  name: string,
  tenant: string,
): Promise<Person | undefined> {
  const stored = await findOrEnrol(services, { tenant, principal: name });
  if (!stored) return undefined;
  const { account, roles } = await standingIn(services, stored, tenant);
  return personOf(services.env, account, roles);
}
