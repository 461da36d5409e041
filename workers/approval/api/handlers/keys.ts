import { and, desc, eq, ne, type SQL } from "drizzle-orm";
import type { KeyView, keyOperations } from "../../../../shared/api/operations/keys.ts";
import { personActor } from "../../../../shared/audit/event.ts";
import { hashKey, newSecret } from "../../../../shared/auth/keys.ts";
import { present } from "../../../../shared/base/assert.ts";
import { refuse } from "../../../../shared/base/errors.ts";
import { newId } from "../../../../shared/base/ids.ts";
import { quote } from "../../../../shared/base/words.ts";
import { findAccount, findAccounts } from "../../../../shared/ledger/people.ts";
import { apiKeys } from "../../../../shared/ledger/tables/people.ts";
import { changeAndRecord, recordAct } from "../../base/record.ts";
import { DAY_MS, fromNow, type Services } from "../../base/services.ts";
import { type Key, whyStopped } from "../../people/keys.ts";
import { requireAccount } from "../../people/people.ts";
import type { Call } from "../../people/sessions.ts";
import type { Handlers } from "./handler.ts";

type KeyTerms = Omit<Key, "id" | "hash" | "madeBy" | "state" | "createdAt" | "expiresAt">;

const EVENT_KINDS = { active: "key.resumed", paused: "key.paused", revoked: "key.revoked" };

export const keyHandlers: Handlers<typeof keyOperations> = {
  async listKeys(_, { services }) {
    return { keys: await viewsOf(services) };
  },

  async createKey({ tenant, principal, name = principal, owner, expires_in_days, ...rest }, call) {
    const { services, person } = call;
    const named = await findAccount(services.ledger, principal);
    const chosen = owner === undefined ? undefined : await requireAccount(services, owner);
    // A key of someone else's under a person's name would let that person approve their own agent.
    if (named && chosen && named.id !== chosen.id) {
      refuse("CONFLICT", `The principal ${quote(principal)} has an owner.`, "Name no other owner.");
    }
    const ownerId = (chosen ?? named ?? person).id;
    const terms: KeyTerms = { kind: "agent", name, tenant, principal, ownerId, ...rest };
    return issue(call, terms, expires_in_days);
  },

  async createPipelineKey({ name, expires_in_days }, call) {
    // A coding agent that reads the terminal could use the key to activate contracts with no confirmation.
    if (call.session?.kind === "terminal") {
      refuse("NOT_ALLOWED", "A pipeline key is never shown to a terminal.", "Use the console.");
    }
    const unscoped = { tenant: null, principal: null, scopes: [], claims: {} };
    const terms: KeyTerms = { kind: "pipeline", name, ownerId: call.person.id, ...unscoped };
    return issue(call, terms, expires_in_days);
  },

  pauseKey: ({ id }, call) => move(call, id, "paused"),
  resumeKey: ({ id }, call) => move(call, id, "active"),
  revokeKey: ({ id }, call) => move(call, id, "revoked"),
};

async function issue(
  call: Call,
  terms: KeyTerms,
  days: number | undefined,
): Promise<KeyView & { secret: string }> {
  const { services } = call;
  const id = newId("key");
  const secret = newSecret(terms.kind);
  const { name, kind, tenant, principal, scopes, ownerId: owner } = terms;
  await services.ledger.batch([
    services.ledger.insert(apiKeys).values({
      ...terms,
      id,
      hash: hashKey(secret),
      madeBy: call.person.id,
      state: "active",
      createdAt: services.now(),
      expiresAt: days === undefined ? null : fromNow(services, days * DAY_MS),
    }),
    recordAct(call, {
      kind: "key.created",
      tenant: tenant ?? undefined,
      subject: id,
      details: { name, kind, principal, scopes, owner },
    }),
  ]);
  return { ...(await requireKey(services, id)), secret };
}

/** Asking for the state that a key is in changes nothing. No move leads away from `revoked`. */
async function move({ services, person }: Call, id: string, state: Key["state"]): Promise<KeyView> {
  const { ledger } = services;
  const before = await requireKey(services, id);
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

  const key = await requireKey(services, id);
  if (state !== "revoked") requireUnended(key);
  return key;
}

function requireUnended({ state, stopped_because = "" }: KeyView): void {
  if (state !== "revoked" && state !== "expired") return;
  refuse("CONFLICT", `That key is ${state} for good. ${stopped_because}`.trim(), "Make a new key.");
}

async function requireKey(services: Services, id: string): Promise<KeyView> {
  const [key] = await viewsOf(services, eq(apiKeys.id, id));
  // The text is not repeated, since it may be the key's secret.
  return key ?? refuse("NOT_FOUND", "No key has that id.", "See `ambit keys list`.");
}

async function viewsOf(services: Services, where?: SQL): Promise<KeyView[]> {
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
      owner: present(owner, "a key's owner").name,
      state: isExpired ? "expired" : state,
      stopped_because: ending ?? pause,
      created_at: createdAt.toISOString(),
      expires_at: expiresAt?.toISOString() ?? null,
    };
  });
}
