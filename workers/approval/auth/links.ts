import * as z from "zod";
import type { Person } from "../../../shared/auth/person.ts";
import { newId } from "../../../shared/base/ids.ts";
import { consoleUrl } from "../paths.ts";
import type { Services } from "../services.ts";
import { findPerson } from "./people.ts";
import { sealAs, unsealAs } from "./sealed.ts";

const PERSONAL_LINK = {
  purpose: "personal-link-1",
  schema: z.object({
    id: z.string(),
    personId: z.string(),
    proposalId: z.string(),
    digest: z.string(),
    madeBy: z.string(),
  }),
};

export interface LinkRequest {
  /** The reviewer's id. */
  personId: string;
  proposalId: string;
  digest: string;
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
  const token = await sealAs(services, PERSONAL_LINK, { id, ...bound }, expiresAt);
  return { id, url: consoleUrl(services.env, `/l/${token}`) };
}

/**
 * Changes nothing. Undefined if the link is altered or expired, its reviewer is disabled, or its
 * maker is no longer an administrator. The decision checks the role and the digest.
 */
export async function checkPersonalLink(
  services: Services,
  token: string,
): Promise<CheckedLink | undefined> {
  const sealed = await unsealAs(services, PERSONAL_LINK, token);
  if (!sealed) return undefined;
  const { id, personId, proposalId, digest, madeBy } = sealed;
  const [person, maker] = await Promise.all([
    findPerson(services, personId),
    findPerson(services, madeBy),
  ]);
  if (!person || !maker?.admin) return undefined;
  return { person: { ...person, admin: false }, proposalId, digest, link: { id, madeBy } };
}
