import { inArray, or } from "drizzle-orm";
import type { Access } from "../../../shared/auth/access.ts";
import { principalId } from "../../../shared/auth/caller.ts";
import { OWN_ISSUER } from "../../../shared/auth/token.ts";
import { refuse } from "../../../shared/base/errors.ts";
import type { Write } from "../../../shared/change/write.ts";
import { findAccounts } from "../../../shared/ledger/people.ts";
import { people } from "../../../shared/ledger/tables/people.ts";
import type { Proposal } from "../../../shared/ledger/tables/proposals.ts";
import { strangerRefusal } from "../../../shared/members/roles.ts";
import { roleDenial } from "../../../shared/tools/access.ts";
import type { Services } from "../base/services.ts";
import type { Authority } from "../contracts/authority.ts";
import { lostAccess, standingIn } from "../people/access.ts";
import { rolesNow } from "../people/members.ts";
import { identitiesOf } from "../people/people.ts";
import { stepsOf } from "./lifecycle.ts";

/** A person on whose word a commit goes ahead, and the access with which they gave it. */
interface Backer {
  identity: string;
  who: string;
  access: Access;
}

/** Why the word that a commit rests on is void, if one who gave it has lost access since. */
export async function findLapsedApproval(
  services: Services,
  proposal: Proposal,
): Promise<string | undefined> {
  const { ledger, env } = services;
  const backers = backersOf(proposal);
  const names = backers.map(({ identity }) => identity);
  const columns = [people.id, people.principal, people.providerIdentity];
  const accounts = await findAccounts(ledger, or(...columns.map((one) => inArray(one, names))));
  for (const { identity, who, access } of backers) {
    const stored = accounts.find((one) => identitiesOf(one).includes(identity));
    if (!stored) continue;
    const { account } = await standingIn(services, stored, access.tenant);
    const loss = lostAccess(env, account, access);
    if (loss) return `${who} ${loss} afterwards.`;
  }
  return undefined;
}

/**
 * The proposer's roles of this moment, from every origin. It refuses if they have left the tenant
 * or lost a role that the capability requires. A revert has no proposing agent, and so no roles.
 */
export async function proposerRoles(
  services: Services,
  authority: Authority,
  { spec, resource }: Write,
  { tenant, reverts, requester, scope, principal }: Proposal,
): Promise<string[] | undefined> {
  if (reverts) return undefined;
  // In a proposal from 0.1.0 the owner may be the administrator who made its key.
  const person =
    principal === principalId(OWN_ISSUER, requester.name) ? requester.name : requester.owner;
  const { origins = { tenant, person, principal: scope.principal, given: [], claimed: [] } } =
    requester;
  const roles = await rolesNow(services, authority, origins);
  const hasLeft = strangerRefusal({ tenant, roles }, authority.model);
  const required = [resource.boundary.spec.requireRoles, spec.requireRoles];
  if (!hasLeft && !required.some((any) => roleDenial(roles, any))) return roles;
  return refuse(
    "NOT_ALLOWED",
    `Whoever proposed it has ${hasLeft ? "left the tenant" : "lost the role that it requires"}.`,
    "Someone who has that access can propose it again.",
  );
}

function backersOf(proposal: Proposal): Backer[] {
  const { tenant, terms, requester, createdAt } = proposal;
  const backers: Backer[] = [];
  for (const { by, link, at } of stepsOf(proposal, "approved")) {
    const sinceMs = Date.parse(at);
    const access = { sinceMs, tenant, roles: terms.roles };
    if (by) backers.push({ identity: by.id, who: "A person who approved it", access });
    const who = "The maker of a link that approved it";
    if (link) backers.push({ identity: link.made_by, who, access: { sinceMs, admin: true } });
  }

  // An attempt that was put off is made again later, on the word of whoever last asked for it.
  const order = stepsOf(proposal, "attempted").findLast(({ by }) => by);
  if (order?.by) {
    const roles = terms.applyRole ? [terms.applyRole] : terms.roles;
    const access = { sinceMs: Date.parse(order.at), tenant, roles };
    backers.push({ identity: order.by.id, who: "The person who asked to apply it", access });
  }
  if (backers.length > 0) return backers;

  // Policy alone approved it, so nobody stands behind it but the agent's owner.
  const access = { sinceMs: createdAt.getTime() };
  return [{ identity: requester.owner, who: "The person whose agent proposed it", access }];
}
