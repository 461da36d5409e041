import { and, eq, exists } from "drizzle-orm";
import * as z from "zod";
import { hashPassword } from "../../../shared/auth/password.ts";
import { refuse } from "../../../shared/base/errors.ts";
import { newId } from "../../../shared/base/ids.ts";
import { type Account, findAccounts } from "../../../shared/ledger/people.ts";
import { people } from "../../../shared/ledger/tables/people.ts";
import { consoleUrl } from "../base/paths.ts";
import { recordAct } from "../base/record.ts";
import { DAY_MS, fromNow, type Services } from "../base/services.ts";
import { personWithAccess } from "./access.ts";
import { providerOf } from "./provider.ts";
import { sealAs, unsealAs } from "./sealed.ts";
import { type Call, signOutEverywhere } from "./sessions.ts";

const SETUP_LINK_MS = 3 * DAY_MS;

const SETUP_LINK = { purpose: "setup-link-1", schema: z.object({ setupId: z.string() }) };

export async function makeSetupLink(
  call: Call,
  account: Account,
): Promise<{ url: string; expiresAt: Date }> {
  const { services } = call;
  const setupId = newId("set");
  const expiresAt = fromNow(services, SETUP_LINK_MS);
  const setup = { setupId, setupBy: call.person.id, setupAt: services.now() };
  await services.ledger.batch([
    services.ledger.update(people).set(setup).where(eq(people.id, account.id)),
    recordAct(call, { kind: "setup_link.created", subject: account.id }),
  ]);
  const token = await sealAs(services, SETUP_LINK, { setupId }, expiresAt);
  return { url: consoleUrl(services.env, `/setup/${token}`), expiresAt };
}

/** Whose link this is. It changes nothing, since mail scanners open links. */
export async function openSetupLink(services: Services, token: string): Promise<Account> {
  const sealed = await unsealAs(services, SETUP_LINK, token);
  if (!sealed || providerOf(services.env)) refuseSpent();
  const [account] = await findAccounts(services.ledger, eq(people.setupId, sealed.setupId));
  if (!account?.setupBy || !account.setupAt) refuseSpent();
  const access = { sinceMs: account.setupAt.getTime(), signIn: true };
  const both = await Promise.all([
    personWithAccess(services, account.id, access),
    // Its maker has seen the link, and could set the password themselves.
    personWithAccess(services, account.setupBy, { ...access, admin: true }),
  ]);
  return both.every(Boolean) ? account : refuseSpent();
}

/** Spends the link. Of several posts at once, only the first sets its password. */
export async function completeSetup(
  services: Services,
  account: Account,
  password: string,
): Promise<void> {
  const { ledger } = services;
  const passwordHash = await hashPassword(password);
  const isSet = exists(ledger.select().from(people).where(eq(people.passwordHash, passwordHash)));
  const [changed] = await ledger.batch([
    ledger
      .update(people)
      .set({ passwordHash, setupId: null })
      .where(and(eq(people.id, account.id), eq(people.setupId, account.setupId ?? "")))
      .returning({ id: people.id }),
    ...signOutEverywhere(services, account.id, isSet),
    recordAct({ services, person: account }, { kind: "password.set", subject: account.id }, isSet),
  ]);
  if (changed.length === 0) refuseSpent();
}

function refuseSpent(): never {
  return refuse(
    "NOT_FOUND",
    "This link has expired, has been withdrawn, or was already used.",
    "Ask an administrator for a new one.",
  );
}
