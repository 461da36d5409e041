import * as z from "zod";
import type { Person } from "../../../shared/auth/person.ts";
import { newId } from "../../../shared/base/ids.ts";
import { consoleUrl } from "../base/paths.ts";
import type { Services } from "../base/services.ts";
import { personWithAccess } from "./access.ts";
import { sealAs, unsealAs } from "./sealed.ts";

const PERSONAL_LINK = {
  purpose: "personal-link-1",
  schema: z.object({
    id: z.string(),
    personId: z.string(),
    proposalId: z.string(),
    digest: z.string(),
    madeBy: z.string(),
    // A link from 0.1.0 has none of these. It counts as older than every withdrawal.
    madeAtMs: z.number().optional(),
    tenant: z.string().optional(),
    roles: z.array(z.string()).optional(),
  }),
};

export interface LinkRequest {
  /** The reviewer's id. */
  personId: string;
  proposalId: string;
  digest: string;
  /** The proposal's tenant, and the roles that deciding it takes. */
  tenant: string;
  roles: string[];
  /** The administrator's id. */
  madeBy: string;
  expiresAt: Date;
}

export interface CheckedLink {
  /** The reviewer as they are now. A link never carries an administrator's power. */
  person: Person;
  proposalId: string;
  digest: string;
  link: { id: string; madeBy: string };
}

/** A link that lets one reviewer decide one proposal without signing in. Nothing is stored. */
export async function makePersonalLink(
  services: Services,
  { expiresAt, ...bound }: LinkRequest,
): Promise<{ id: string; url: string }> {
  const id = newId("lnk");
  const madeAtMs = services.now().getTime();
  const token = await sealAs(services, PERSONAL_LINK, { id, madeAtMs, ...bound }, expiresAt);
  return { id, url: consoleUrl(services.env, `/l/${token}`) };
}

/**
 * Changes nothing. Undefined if the link is altered or expired, or if its reviewer or its maker
 * has lost access since it was made. The decision checks the role again, and the digest.
 */
export async function checkPersonalLink(
  services: Services,
  token: string,
): Promise<CheckedLink | undefined> {
  const sealed = await unsealAs(services, PERSONAL_LINK, token);
  if (!sealed) return undefined;
  const { id, personId, proposalId, digest, madeBy, madeAtMs = 0, tenant, roles } = sealed;
  const access = { sinceMs: madeAtMs, signIn: true };
  const [person, maker] = await Promise.all([
    personWithAccess(services, personId, { ...access, tenant, roles }),
    personWithAccess(services, madeBy, { ...access, admin: true }),
  ]);
  if (!person || !maker) return undefined;
  return { person: { ...person, admin: false }, proposalId, digest, link: { id, madeBy } };
}
