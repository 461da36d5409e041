import { and, desc, eq, ne, type SQL } from "drizzle-orm";
import type { KeyView, keyOperations } from "../../../../shared/api/operations/keys.ts";
import { personActor } from "../../../../shared/audit/event.ts";
import { hashKey, newSecret } from "../../../../shared/auth/keys.ts";
import { present } from "../../../../shared/base/assert.ts";
import { attempt, refuse } from "../../../../shared/base/errors.ts";
import { newId } from "../../../../shared/base/ids.ts";
import { quote } from "../../../../shared/base/words.ts";
import { findAccount, findAccounts } from "../../../../shared/ledger/people.ts";
import { apiKeys } from "../../../../shared/ledger/tables/people.ts";
import { changeAndRecord, recordAct } from "../../base/record.ts";
import { DAY_MS, fromNow } from "../../base/services.ts";
import { standingIn } from "../../people/access.ts";
import { type Key, requireGrantable, rightsOf, whyStopped } from "../../people/keys.ts";
import { requireAccount } from "../../people/people.ts";
import type { Call } from "../../people/sessions.ts";
import type { Handlers } from "./handler.ts";

type KeyTerms = Omit<
  typeof apiKeys.$inferInsert,
  "id" | "hash" | "madeBy" | "state" | "createdAt" | "expiresAt"
>;

const EVENT_KINDS = { active: "key.resumed", paused: "key.paused", revoked: "key.revoked" };

export const keyHandlers: Handlers<typeof keyOperations> = {
  async listKeys(_, call) {
    return { keys: await viewsOf(call) };
  },

  async createKey({ tenant, principal, name = principal, owner, expires_in_days, ...rest }, call) {
    const { services } = call;
    await requireGrantable(call, rest.roles);
    const named = await findAccount(services.ledger, principal);
    const chosen = owner === undefined ? undefined : await requireAccount(services, owner);
    // A key of someone else's under a person's name would let that person approve their own agent.
    if (named && chosen && named.id !== chosen.id) {
      refuse("CONFLICT", `The principal ${quote(principal)} has an owner.`, "Name no other owner.");
    }
    // Noting that they are a member now lets the key end when they leave, even if it lies unused.
    const holder = chosen ?? named;
    if (holder) await attempt(() => standingIn(services, holder, tenant));
    const ownerId = (chosen ?? named)?.id ?? makerOf(call);
    const terms: KeyTerms = { kind: "agent", name, tenant, principal, ownerId, ...rest };
    return issue(call, terms, expires_in_days);
  },

  createServiceKey({ name, rights, expires_in_days }, call) {
    if (rights.includes("activate") && (rights.includes("keys") || rights.includes("people"))) {
      refuse(
        "INVALID_ARGUMENTS",
        "A key that may activate could loosen the rules of approval for the agents and people that it adds.",
        "Make one key with the right activate, and another with the rights keys and people.",
      );
    }
    return issueService(
      call,
      { kind: "service", name, scopes: [...new Set(rights)] },
      expires_in_days,
    );
  },

  createPipelineKey: ({ name, expires_in_days }, call) =>
    issueService(call, { kind: "pipeline", name, scopes: [] }, expires_in_days),

  pauseKey: ({ id }, call) => move(call, id, "paused"),
  resumeKey: ({ id }, call) => move(call, id, "active"),
  revokeKey: ({ id }, call) => move(call, id, "revoked"),
};

function issueService(
  call: Call,
  terms: Pick<KeyTerms, "kind" | "name" | "scopes">,
  days: number | undefined,
): Promise<KeyView & { secret: string }> {
  // A coding agent that reads the terminal could use the key to act with no confirmation.
  if (call.session?.kind === "terminal") {
    refuse("NOT_ALLOWED", "A service key is never shown to a terminal.", "Use the console.");
  }
  const unscoped = { tenant: null, principal: null, roles: [], claims: {} };
  return issue(call, { ...terms, ...unscoped, ownerId: call.person.id }, days);
}

/** What a service key makes rests on its administrator, and so outlives a change of that key. */
function makerOf({ service, person }: Call): string {
  return service?.ownerId ?? person.id;
}

async function issue(
  call: Call,
  terms: KeyTerms,
  days: number | undefined,
): Promise<KeyView & { secret: string }> {
  const { services } = call;
  const id = newId("key");
  const secret = newSecret(terms.kind);
  const { name, kind, tenant, principal, scopes, roles, ownerId: owner } = terms;
  await services.ledger.batch([
    services.ledger.insert(apiKeys).values({
      ...terms,
      id,
      hash: hashKey(secret),
      madeBy: makerOf(call),
      state: "active",
      createdAt: services.now(),
      expiresAt: days === undefined ? null : fromNow(services, days * DAY_MS),
    }),
    recordAct(call, {
      kind: "key.created",
      tenant: tenant ?? undefined,
      subject: id,
      details: { name, kind, principal, scopes, roles, owner },
    }),
  ]);
  return { ...(await requireKey(call, id)), secret };
}

/** Asking for the state that a key is in changes nothing. No move leads away from `revoked`. */
async function move(call: Call, id: string, state: Key["state"]): Promise<KeyView> {
  const { services, person } = call;
  const { ledger } = services;
  const before = await requireKey(call, id);
  if (state !== "revoked") requireUnended(before);
  const { name, tenant } = before;
  const movable = and(eq(apiKeys.id, id), ne(apiKeys.state, state), ne(apiKeys.state, "revoked"));
  const update = ledger.update(apiKeys).set({ state }).where(movable).returning({ id: apiKeys.id });
  await changeAndRecord(services, update, {
    kind: EVENT_KINDS[state],
    tenant: tenant ?? undefined,
    actor: personActor(person),
    subject: id,
    details: { name },
  });

  const key = await requireKey(call, id);
  if (state !== "revoked") requireUnended(key);
  return key;
}

function requireUnended({ state, stopped_because = "" }: KeyView): void {
  if (state !== "revoked" && state !== "expired") return;
  refuse("CONFLICT", `That key is ${state} for good. ${stopped_because}`.trim(), "Make a new key.");
}

async function requireKey(call: Call, id: string): Promise<KeyView> {
  const [key] = await viewsOf(call, eq(apiKeys.id, id));
  // The text is not repeated, since it may be the key's secret.
  return key ?? refuse("NOT_FOUND", "No key has that id.", "See `ambit keys list`.");
}

/** A service key knows of no other, so it cannot resume a wider one or stop a pipeline's. */
async function viewsOf({ services, service }: Call, which?: SQL): Promise<KeyView[]> {
  const where = and(which, service && eq(apiKeys.kind, "agent"));
  const { ledger, env } = services;
  const keys = await ledger.select().from(apiKeys).where(where).orderBy(desc(apiKeys.createdAt));
  const accounts = await findAccounts(ledger);
  const ifEnabled = accounts.map((account) => ({ ...account, disabled: false }));
  return keys.map((key) => {
    const { hash, ownerId, madeBy, createdAt, expiresAt, ...shown } = key;
    const isOpen = key.state !== "revoked";
    const isExpired = isOpen && expiresAt !== null && expiresAt <= services.now();
    const [ending, pause] = [ifEnabled, accounts].map((people) =>
      isOpen && !isExpired ? whyStopped(env, key, people) : undefined,
    );
    const state = ending ? "revoked" : pause ? "paused" : key.state;
    const owner = accounts.find(({ id }) => id === ownerId);
    return {
      ...shown,
      scopes: key.kind === "agent" ? key.scopes : [],
      rights: rightsOf(key),
      owner: present(owner, "a key's owner").name,
      state: isExpired ? "expired" : state,
      stopped_because: ending ?? pause,
      created_at: createdAt.toISOString(),
      expires_at: expiresAt?.toISOString() ?? null,
    };
  });
}
